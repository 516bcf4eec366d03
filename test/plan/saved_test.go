package plan

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/awsapi"
	"github.com/ekssg/terraform-provider-ekssg/internal/harness"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

func TestEachSavedPlanGetsItsVerdictAndNamesOnlyItsCauses(t *testing.T) {
	for _, edit := range Edits {
		t.Run(edit.Name, func(t *testing.T) {
			t.Parallel()
			r := offline(t, saved(t, edit.Name), "--format", "json")
			if v := r.want(t, edit); v.OK != (edit.Exit == 0) || len(v.Resolved) > 0 {
				t.Errorf("want ok only with exit 0, and nothing resolved:\n%s", r)
			}
			if strings.Contains(r.out, "-fffff") || strings.Contains(r.out, `": null,
      "`) {
				t.Errorf("the answer has a stand-in for an ID, or a list that is null:\n%s", r)
			}
		})
	}
}

func TestAPlanThatCreatesEverythingIsJudgedWithoutAWS(t *testing.T) {
	t.Parallel()
	r := ekssg(t, awsapi.Settings{}, saved(t, "create"), "plan", "-", "--config", shop, "--format", "json")
	if v := r.want(t, Edit{}); !v.OK || v.Cluster != "shop" || v.Region != "us-west-2" {
		t.Errorf("want a cluster that is ok:\n%s", r)
	}
}

func TestAPlanThatDeletesTheClusterBreaksNothing(t *testing.T) {
	t.Parallel()
	if r := offline(t, saved(t, "destroy")); r.exit != 0 || !strings.HasPrefix(r.out, "DELETED: The plan deletes shop") {
		t.Errorf("got exit %d:\n%s", r.exit, r)
	}
}

func TestAPlanThatChangesNoPathPrintsOneLine(t *testing.T) {
	t.Parallel()
	for _, format := range []string{"text", "markdown"} {
		if r := offline(t, saved(t, "group_tagged"), "--format", format); r.exit != 0 || strings.Count(r.String(), "\n") != 1 {
			t.Errorf("%s, exit %d:\n%s", format, r.exit, r)
		}
	}
}

func TestTextAndMarkdownNameTheCause(t *testing.T) {
	t.Parallel()
	plan := saved(t, "route_removed")
	kit.WantPhrases(t, offline(t, plan).out, "BREAKS:", "error: blocked_path", `Caused by: aws_route.nat["default"]`, "Fix:")
	kit.WantPhrases(t, offline(t, plan, "--format", "markdown").out, "## BREAKS:", `**Caused by:** aws_route.nat\["default"\]`)
}

func TestTheAuditsFlagsApplyToAPlan(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		plan string
		exit int
		args []string
	}{
		{"route_removed", 0, []string{"--ignore", "blocked_path"}},
		{"route_removed", 0, []string{"--severity", "blocked_path=warning"}},
		{"route_removed", 1, []string{"--severity", "blocked_path=warning", "--fail-on", "warning"}},
		{"one_more_range", 1, []string{"--severity", "apply_gap=error"}},
		{"route_renamed", 0, []string{"--ignore", "apply_conflict"}},
		{"group_tagged", 0, []string{"--webhook-port", "15017"}},
	} {
		if r := offline(t, saved(t, c.plan), c.args...); r.exit != c.exit {
			t.Errorf("%s with %s exits with %d, want %d:\n%s", c.plan, c.args, r.exit, c.exit, r)
		}
	}
}

func TestWithoutItsSourcesAPlanIsJudgedOnlyAsFarAsItShows(t *testing.T) {
	t.Parallel()
	empty := t.TempDir()
	offline(t, saved(t, "route_removed"), "--config", empty, "--format", "json").want(t, blocks("", `aws_route.nat["default"]`))
	// Here the plan's own outline shows the one new list that the new rule can name.
	if v := offline(t, saved(t, "endpoint_admits_list"), "--config", empty, "--format", "json").only(t, 2); slices.ContainsFunc(v.Unjudged, func(u struct{ Address, Reason string }) bool {
		return strings.Contains(u.Reason, "prefix_list_id")
	}) {
		t.Errorf("a plain reference to a new list was not followed: %+v", v.Unjudged)
	}
	r := offline(t, saved(t, "group_renamed"), "--config", empty, "--format", "json")
	if v := r.only(t, 2); len(v.Unjudged) == 0 || len(v.Introduced)+len(v.Resolved)+len(v.Opened) > 0 || v.OK || !strings.Contains(v.Unjudged[0].Reason, "--config") {
		t.Errorf("want no guess in either direction, and the cure:\n%s", r)
	}
}

// shopWith copies the shop with some of its main.tf replaced.
func shopWith(t *testing.T, old, replacement string) string {
	t.Helper()
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS(shop)))
	text, err := os.ReadFile(filepath.Join(dir, "main.tf"))
	must(t, err)
	must(t, os.WriteFile(filepath.Join(dir, "main.tf"), []byte(strings.Replace(string(text), old, replacement, 1)), 0o644))
	return dir
}

func TestAModuleIsFoundWhereInitInstalledIt(t *testing.T) {
	t.Parallel()
	dir, plan := shopWith(t, `"./pool"`, `"example/pool/aws"`), saved(t, "pool_like_the_first")
	if r := offline(t, plan, "--config", dir); r.exit != 2 || !strings.Contains(strings.Join(strings.Fields(r.out), " "), "Run `terraform init`") {
		t.Errorf("want the cure for a missing module, got exit %d:\n%s", r.exit, r)
	}
	must(t, os.MkdirAll(filepath.Join(dir, ".terraform", "modules"), 0o755))
	must(t, os.WriteFile(filepath.Join(dir, ".terraform", "modules", "modules.json"), []byte(`{"Modules": [{"Key": "pool", "Dir": "pool"}]}`), 0o644))
	offline(t, plan, "--config", dir, "--format", "json").want(t, Edit{})
}

func TestSourcesThatDifferFromThePlansAreNotTrusted(t *testing.T) {
	t.Parallel()
	dir := shopWith(t, `var.edit == "latest_template_regrouped" ? aws_security_group.spare.id : aws_security_group.nodes.id`, `aws_security_group.control.id`)
	if r := offline(t, saved(t, "group_renamed"), "--config", dir); r.exit != 2 || !strings.Contains(r.out, "aws_launch_template.legacy") {
		t.Errorf("got exit %d:\n%s", r.exit, r)
	}
}

func TestTheProviderLinksNothingOfThePlanReader(t *testing.T) {
	t.Parallel()
	list := exec.CommandContext(t.Context(), "go", "list", "-deps", "../..")
	list.Env = harness.AmbientEnv()
	linked, err := harness.Run(list)
	must(t, err)
	kit.WantPhrases(t, linked.Stdout, "/internal/provider\n")
	for _, unwanted := range []string{"/internal/plan", "hashicorp/terraform-json", "go-cty-funcs", "go-cty-yaml", "hcl/v2/ext/typeexpr"} {
		if strings.Contains(linked.Stdout, unwanted) {
			t.Errorf("the provider imports %s", unwanted)
		}
	}
}
