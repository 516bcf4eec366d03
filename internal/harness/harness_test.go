package harness

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func newHarness(t *testing.T) *Harness {
	t.Helper()
	h, err := New(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = h.Close() })
	return h
}

func newWorkspace(t *testing.T, h *Harness, config string) *Workspace {
	t.Helper()
	w, err := h.NewWorkspace(map[string]string{"main.tf": config})
	if err != nil {
		t.Fatal(err)
	}
	return w
}

func TestUserSettingsReachOnlyRunsThatAskForThem(t *testing.T) {
	account := []string{"AWS_PROFILE=prod", "AWS_ENDPOINT_URL=http://127.0.0.1:1", "https_proxy=http://127.0.0.1:2"}
	cli := []string{"TF_VAR_cluster=prod", "TF_CLI_CONFIG_FILE=user.tfrc"}
	original := ambient
	t.Cleanup(func() { ambient = original })
	ambient = slices.Concat(account, cli, []string{"LANG=C"})

	h := &Harness{dir: t.TempDir()}
	clean, withAccount := h.Env(), h.EnvWithUserAccount()
	for _, entry := range account {
		if slices.Contains(clean, entry) || !slices.Contains(withAccount, entry) {
			t.Errorf("%s belongs in EnvWithUserAccount and not in Env", entry)
		}
	}
	for _, entry := range cli {
		if slices.Contains(clean, entry) || slices.Contains(withAccount, entry) {
			t.Errorf("%s was kept", entry)
		}
	}
	for _, entry := range []string{"LANG=C", "AWS_EC2_METADATA_DISABLED=true"} {
		if !slices.Contains(clean, entry) {
			t.Errorf("Env lacks %s", entry)
		}
	}
}

func TestAChosenCLIThatIsMissingIsAnError(t *testing.T) {
	t.Setenv(cliVariable, filepath.Join(t.TempDir(), "terraform"))
	if cli, err := FindCLI(t.Context()); err == nil || !strings.Contains(err.Error(), cliVariable) {
		t.Errorf("got %v, %v; want an error that names %s", cli, err, cliVariable)
	}
}

func TestWorkspaceFollowsALifecycleAndLeavesNoFiles(t *testing.T) {
	ctx, h := t.Context(), newHarness(t)
	w := newWorkspace(t, h, `
resource "terraform_data" "this" { input = ["a", "b"] }
output "letters" { value = terraform_data.this.output }
`)
	if _, err := w.Init(ctx); err != nil {
		t.Fatal(err)
	}
	if result, err := w.Plan(ctx, "-out=saved"); err != nil || !result.HasChanges {
		t.Fatalf("first plan: %+v, %v", result, err)
	}
	if plan, err := w.ShowPlan(ctx, "saved"); err != nil || len(plan.ResourceChanges) != 1 {
		t.Fatalf("saved plan: %+v, %v", plan, err)
	}
	if _, err := w.Apply(ctx, "saved"); err != nil {
		t.Fatal(err)
	}
	if result, err := w.Plan(ctx); err != nil || result.HasChanges {
		t.Fatalf("second plan: %+v, %v", result, err)
	}
	var letters []string
	if err := w.Output(ctx, "letters", &letters); err != nil || !slices.Equal(letters, []string{"a", "b"}) {
		t.Fatalf("output: %v, %v", letters, err)
	}
	if _, err := w.Destroy(ctx); err != nil {
		t.Fatal(err)
	}
	if state, err := w.ShowState(ctx); err != nil || state.Values != nil {
		t.Fatalf("state after destroy: %+v, %v", state, err)
	}
	if err := h.Close(); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(w.Dir); !os.IsNotExist(err) {
		t.Errorf("the workspace outlived its harness: %v", err)
	}
}

func TestAnInvalidConfigurationIsReportedNotMistakenForAChange(t *testing.T) {
	w := newWorkspace(t, newHarness(t), `output "x" { value = var.undeclared }`)
	report, err := w.Validate(t.Context())
	if err != nil || report.Valid || len(report.Diagnostics) != 1 {
		t.Errorf("validate: %+v, %v", report, err)
	}
	result, err := w.Plan(t.Context())
	if err == nil || result.HasChanges || !strings.Contains(err.Error(), "undeclared") {
		t.Errorf("plan: %+v, %v", result, err)
	}
}

func TestInitFindsAMirroredProviderByShortOrFullAddress(t *testing.T) {
	h := newHarness(t)
	binary := filepath.Join(t.TempDir(), "never-run")
	if err := os.WriteFile(binary, []byte("#!/bin/sh\n"), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := h.AddProvider("acme/thing", "1.2.3", binary); err != nil {
		t.Fatal(err)
	}
	for _, source := range []string{"acme/thing", "registry.terraform.io/acme/thing"} {
		w := newWorkspace(t, h, "terraform {\nrequired_providers {\nthing = { source = \""+source+"\" }\n}\n}\n")
		if result, err := w.Init(t.Context()); err != nil || !strings.Contains(result.Text(), "acme/thing v1.2.3") {
			t.Errorf("%s: %s, %v", source, result.Stdout, err)
		}
	}
}
