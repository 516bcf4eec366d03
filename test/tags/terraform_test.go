package tags

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

func TestUnknownArgumentsPlanAndApplyInOneGo(t *testing.T) {
	w := withTerraform(t)
	w.SetTags(w.plain, tags{"Env": " Prod", "Old": "x"})
	restored := w.Unchanged()
	root := w.Run(step{
		Config: fmt.Sprintf(`
resource "terraform_data" "later" {
  input = { arn = %q, id = %q, value = "late", map = { Whole = "map" }, keys = ["Old"], roles = ["additional"], case = "lower", rules = { Env = { case = "upper" } } }
}
locals { later = terraform_data.later.output }
resource "ekssg_tags" "this" {
  cluster            = "demo"
  cluster_groups     = []
  security_group_ids = [local.later.id, null]
  tags               = { Part = local.later.value }
  normalize          = { Env = { case = local.later.case, allowed = ["x", local.later.value], fallback = "late" } }
}
resource "ekssg_tags" "triggered" {
  cluster        = "demo"
  cluster_groups = ["primary"]
  tags           = { Team = "a" }
  triggers       = { at = local.later.value }
}
resource "ekssg_tags" "whole" {
  cluster        = local.later.arn
  cluster_groups = local.later.roles
  tags           = local.later.map
  remove_keys    = local.later.keys
  normalize      = local.later.rules
}`, w.Cluster.ARN, w.plain),
		ConfigStateChecks: effective(map[string]tags{w.plain: {"Part": "late", "Env": "late"}}),
		Check: func() {
			w.WantTags(w.plain, tags{"Part": "late", "Env": "late", "Old": "x"})
			w.WantTags(w.additional, tags{"Whole": "map"})
		},
	})
	restored()
	root.WantWarning("Tag changes for cluster demo", w.primary+`: add "Team" = "a"`)
}

func TestATriggerActsOnWhatChangesAfterThePlan(t *testing.T) {
	w := withTerraform(t)
	config := func(version int) string {
		return w.config(onPrimary, "inherit_cluster_tags = true", fmt.Sprintf("triggers = { version = %d }", version))
	}
	root := w.Root(config(1))
	root.MustApply()
	root.Configure(config(2))
	plan := root.MustPlan(true, "-out=saved").Stdout
	for _, bookkeeping := range []string{"changed_tags", "account_id", "cluster_arn", "effective_region"} {
		if strings.Contains(plan, bookkeeping) {
			t.Errorf("the plan shows %s:\n%s", bookkeeping, plan)
		}
	}
	w.Cluster.SetTags(tags{"Team": "late"})
	root.MustApply("saved")
	w.WantTags(w.primary, tags{"Team": "late"})
	root.MustPlan(false)
	root.MustDestroy("-refresh=false")
	w.WantTags(w.primary, tags{"Team": absent})
}

func TestImportAdoptsTagsWithoutOwningThem(t *testing.T) {
	w := withTerraform(t)
	for _, id := range []string{w.primary, w.additional, w.plain} {
		w.SetTags(id, tags{"Team": "mine"})
	}
	restored := w.Unchanged()
	selection := fmt.Sprintf("%s\nsecurity_group_ids = [%q]", onBoth, w.plain)
	root := w.Root(w.config(selection))
	for id, phrase := range map[string]string{"demo,nodes": "Invalid import ID", "demi": `Did you mean "demo"`} {
		result, _ := root.Run(t.Context(), "import", "-no-color", address, id)
		kit.WantPhrases(t, result.Text(), phrase)
	}
	if _, err := root.Run(t.Context(), "import", address, w.Cluster.ARN+",primary, Additional,"+w.plain); err != nil {
		t.Fatal(err)
	}
	root.MustPlan(false)
	root.Configure(w.config(selection, `tags = { Team = "mine", Cost = "1" }`))
	root.MustApply()
	w.WantTags(w.plain, tags{"Team": "mine", "Cost": "1"})
	root.MustDestroy()
	restored()
}

func TestAnImportBlockWithOnlyTheClusterMeansItsPrimary(t *testing.T) {
	w := withTerraform(t)
	root := w.Root(block("demo", onPrimary) + "import {\nto = ekssg_tags.this\nid = \"demo\"\n}")
	kit.WantPhrases(t, root.MustApply().Text(), "1 imported, 0 added, 0 changed")
	w.WantWrites(0)
}

// Terraform composes every string of a state, keys included, and knows no difference between a null and a missing element.
func TestOriginalsComeBackByteForByteThroughTheState(t *testing.T) {
	w := withTerraform(t)
	const composed, decomposed = "caf\u00e9", "cafe\u0301"
	w.SetTags(w.plain, tags{
		"WasEmpty": "", "RemovedEmpty": "", "Emptied": "x", "Null": "stays", "Recased": decomposed,
		"Decomposed": decomposed, "Marked": `ekssg-escaped:"x"`, "Place": "first",
	})
	w.Cluster.SetTags(tags{decomposed: "1", composed: "2", "Place": decomposed})
	restored := w.Unchanged()
	w.Run(step{
		Config: w.config(only(w.plain), "inherit_cluster_tags = true", `remove_keys = ["RemovedEmpty", "Marked", null]`, `normalize = { Recased = { case = "upper" } }`,
			`tags = { New = "", WasEmpty = "x", Emptied = "", Null = null, Decomposed = "`+composed+`" }`),
		Check: func() {
			w.WantTags(w.plain, tags{
				"New": "", "WasEmpty": "x", "Emptied": "", "RemovedEmpty": absent, "Null": "stays", "Recased": "CAFE\u0301",
				"Decomposed": composed, decomposed: "1", composed: "2", "Place": decomposed,
			})
		},
	})
	restored()
}

func TestAFailedUpdateKeepsItsOriginalsAndIsTriedAgain(t *testing.T) {
	w := withTerraform(t)
	restored := w.withOriginals()
	root := w.Root(w.config(onPrimary, `tags = { Cost = "1" }`, `on_destroy = "keep"`, "allow_ambiguous_interfaces = true"))
	root.MustApply()
	w.Deny("ec2:DeleteTags")
	root.Configure(w.config(onPrimary, `tags = { Team = "second" }`, `remove_keys = ["Old"]`))
	kit.WantPhrases(t, root.MustFail("Access denied", "ec2:DeleteTags").Stdout, "updated in-place")
	w.WantTags(w.primary, tags{"Team": "second", "Old": "first", "Cost": "1"})
	w.ClearFaults()
	root.MustApply("-refresh=false")
	w.WantTags(w.primary, tags{"Team": "second", "Old": absent, "Cost": absent})
	w.SetTags(w.primary, tags{"Team": "drifted"})
	kit.WantPhrases(t, root.MustApply().Stdout, "updated in-place", "pending_changes", w.primary+": change")
	root.MustDestroy()
	restored()
}

// checkout returns what CI has in its next job: the configuration, the state and the saved plan, if there is one.
func (w *world) checkout(from *kit.Root) *kit.Root {
	to := w.Root()
	for _, name := range []string{"main.tf", "terraform.tfstate", "saved"} {
		if content, err := os.ReadFile(filepath.Join(from.Dir, name)); !errors.Is(err, fs.ErrNotExist) {
			w.Must(errors.Join(err, to.WriteFile(name, string(content))))
		}
	}
	return to
}

func TestEveryStepWorksInAFreshCheckout(t *testing.T) {
	w := withTerraform(t)
	restored := w.withOriginals()
	config := func(name, team string) string {
		return strings.Replace(w.config(onPrimary, fmt.Sprintf("tags = { Team = %q }", team), `remove_keys = ["Old"]`), `"this"`, strconv.Quote(name), 1) +
			fmt.Sprintf("resource \"terraform_data\" \"dependant\" {\ninput = ekssg_tags.%s.id\nlifecycle { create_before_destroy = true }\n}\n", name)
	}
	root := w.Root()
	for _, step := range []struct {
		config, team string
		flags        []string
	}{
		{config("this", "v1"), "v1", nil},
		{config("this", "v1"), "v1", []string{"-replace=" + address}},
		{config("renamed", "v2"), "v2", nil},
		// Two resources have the key, and then the one with the originals goes while the other has no change.
		{config("renamed", "v2") + w.config(onPrimary, `tags = { Team = "v2" }`, `remove_keys = ["Old"]`), "v2", nil},
		{w.config(onPrimary, `tags = { Team = "v2" }`, `remove_keys = ["Old"]`), "v2", nil},
	} {
		root = w.checkout(root)
		root.Configure(step.config)
		root.MustPlan(true, append(step.flags, "-out=saved")...)
		root = w.checkout(root)
		root.MustApply("saved")
		w.WantTags(w.primary, tags{"Team": step.team, "Old": absent})
	}
	w.checkout(root).MustPlan(false)
	w.checkout(root).MustDestroy()
	restored()
}

// With one operation at a time, no two refreshes overlap. The last count of the heir's users includes the guest that has gone.
func TestARemovedResourceLeavesAKeyOnlyWhileAnotherUsesIt(t *testing.T) {
	w := withTerraform(t)
	restored := w.withOriginals()
	named := func(name string, more ...string) string {
		return strings.Replace(w.config(append(more, onPrimary, `tags = { Team = "mine" }`)...), `"this"`, strconv.Quote(name), 1)
	}
	root := w.Root()
	for _, config := range []string{
		named("first"),
		named("first", "depends_on = [ekssg_tags.heir, ekssg_tags.guest]") + named("heir") + named("guest"),
		named("heir") + named("guest"),
		named("heir", "depends_on = [ekssg_tags.guest]") + named("guest"),
		named("heir"),
	} {
		root.Configure(config)
		root.MustApply("-parallelism=1")
		w.WantTags(w.primary, tags{"Team": "mine"})
	}
	root.Configure()
	root.MustApply()
	restored()
}
