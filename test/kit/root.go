// Package kit is what the end-to-end tests share. A Case runs the provider in
// process under terraform-plugin-testing. A Root runs the built binary, one
// command at a time, for tests that need flags, signals or several states.
package kit

import (
	"context"
	"os"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/harness"
)

// shared is set by Main before any test runs.
var shared *harness.Harness

// Main is the whole of a test package's TestMain.
func Main(m *testing.M) {
	os.Exit(harness.Main(m, func(_ context.Context, h *harness.Harness) error {
		shared = h
		return nil
	}))
}

const requiredProviders = `terraform {
  required_providers {
    ekssg = { source = "ekssg/ekssg" }
  }
}
`

// Root is an initialised root module. Its Must methods end the test on an unexpected outcome.
type Root struct {
	*harness.Workspace
	t *testing.T
}

// NewRoot makes a root module from config, which includes its provider block.
func NewRoot(t *testing.T, config string) *Root {
	t.Helper()
	if err := shared.BuildProvider(context.WithoutCancel(t.Context())); err != nil {
		t.Fatal(err)
	}
	w, err := shared.NewWorkspace(map[string]string{"versions.tf": requiredProviders, "main.tf": config})
	if err != nil {
		t.Fatal(err)
	}
	root := &Root{Workspace: w, t: t}
	root.must(w.Init(t.Context()))
	return root
}

func (r *Root) must(result harness.Result, err error) harness.Result {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
	return result
}

// Configure replaces the configuration.
func (r *Root) Configure(config string) {
	r.t.Helper()
	r.must(harness.Result{}, r.WriteFile("main.tf", config))
}

// MustApply applies.
func (r *Root) MustApply(args ...string) harness.Result {
	r.t.Helper()
	return r.must(r.Apply(r.t.Context(), args...))
}

// MustDestroy destroys.
func (r *Root) MustDestroy(args ...string) harness.Result {
	r.t.Helper()
	return r.must(r.Destroy(r.t.Context(), args...))
}

// MustFail applies, and wants an error with the phrases in order.
func (r *Root) MustFail(phrases ...string) harness.Result {
	r.t.Helper()
	result, err := r.Apply(r.t.Context())
	if err == nil || !Phrases(phrases...).MatchString(result.Stderr) {
		r.t.Fatalf("want an apply that fails with %q; got:\n%s%s", phrases, result.Stdout, result.Stderr)
	}
	return result
}

// MustPlan plans, and wants changes or none.
func (r *Root) MustPlan(changes bool, args ...string) harness.Result {
	r.t.Helper()
	plan, err := r.Plan(r.t.Context(), args...)
	if r.must(plan.Result, err); plan.HasChanges != changes {
		r.t.Fatalf("plan has changes = %t, want %t:\n%s", plan.HasChanges, changes, plan.Stdout)
	}
	return plan.Result
}

// Output decodes an output value into a T.
func Output[T any](r *Root, name string) T {
	r.t.Helper()
	var value T
	r.must(harness.Result{}, r.Output(r.t.Context(), name, &value))
	return value
}
