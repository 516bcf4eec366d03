package nodes

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-testing/knownvalue"
	"github.com/hashicorp/terraform-plugin-testing/statecheck"

	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

const address = "ekssg_node_sync.this"

func syncConfig(lines ...string) string {
	return "resource \"ekssg_node_sync\" \"this\" {\ncluster = \"demo\"\n" + strings.Join(lines, "\n") + "\n}\n"
}

func synced(instances ...[]string) []statecheck.StateCheck {
	return []statecheck.StateCheck{
		kit.Attr(address, kit.IDs(slices.Concat(instances...)...), "synced_instance_ids"),
		kit.Attr(address, knownvalue.ListSizeExact(0), "pending_changes"),
	}
}

func TestSyncAddsANewGroupInTheChosenPoolsAndKeepsTheInstances(t *testing.T) {
	t.Parallel()
	w := newFleet(kit.NewWorld(t, fleetSpec))
	workers, other := w.stale("Workers", 3), w.stale("other", 1)
	old, pods := workers.InstanceIDs(), w.Group("pods")
	follower, custom := w.SecondaryInterface(old[0]), w.SecondaryInterface(old[0], pods)
	workers.Launch(1)
	root := w.Run(kit.Step{
		Config:            syncConfig(`pools = [" Self_Managed/Workers ", null, "self_managed/Workers", "self_managed/typo", "karpenter/spot"]`),
		ConfigStateChecks: append(synced(old), kit.Attr(address, knownvalue.StringExact(w.Cluster.ARN), "id")),
	}, kit.Step{Config: syncConfig("pools = []", "remove_extra = true"), ConfigStateChecks: synced()})
	root.WantWarning("Node changes", "self_managed/Workers: add "+w.extra+" on 3 nodes")
	root.WantWarning("Pool left alone", "self_managed/typo: no such pool", "self_managed/Workers, self_managed/other")
	root.WantWarning("Pool left alone", "karpenter/spot: only managed and self-managed")
	// The run has ended with a destroy, which must have changed nothing.
	w.WantGroups(append(workers.InstanceIDs(), follower), w.node, w.extra)
	w.WantGroups([]string{custom}, pods)
	w.WantGroups(other.InstanceIDs(), w.node)
	w.WantWrites(3)
}

func TestTriggersSyncInTheApplyThatChangesTheTemplate(t *testing.T) {
	t.Parallel()
	w := newFleet(kit.NewWorld(t, fleetSpec))
	workers := w.latest("workers", 2)
	config := func(version int) string {
		return fmt.Sprintf(`resource "terraform_data" "template" { input = %d }`+"\n", version) + syncConfig(
			"triggers = { version = terraform_data.template.output }",
			`pools = [terraform_data.template.output > 0 ? "self_managed/workers" : null]`)
	}
	root := w.Root(config(1))
	root.MustApply()
	root.Configure(config(2))
	root.MustPlan(true, "-out=plan")
	w.revise(workers, w.node, w.extra)
	root.MustApply("plan")
	w.WantGroups(workers.InstanceIDs(), w.node, w.extra)
	root.MustPlan(false)
}

func TestImportChangesNoNodeAndShowsWhatIsLeftToDo(t *testing.T) {
	t.Parallel()
	w := newFleet(kit.NewWorld(t, fleetSpec))
	workers := w.latest("workers", 1)
	root := w.Root(syncConfig())
	for _, try := range []struct {
		id, phrase string
		works      bool
	}{{"dem0", `Did you mean "demo"?`, false}, {"demo,workers", "Invalid import ID", false}, {" demo ", "Import successful", true}} {
		if result, err := root.Run(t.Context(), "import", "-no-color", address, try.id); (err == nil) != try.works || !strings.Contains(result.Text(), try.phrase) {
			t.Fatalf("importing %q: %s", try.id, result.Text())
		}
	}
	root.MustPlan(false)
	w.revise(workers, w.node, w.extra)
	want := fmt.Sprintf("self_managed/workers: add %s on 1 node (%s)", w.extra, workers.Nodes[0].ID)
	if plan := root.MustPlan(true).Text(); !strings.Contains(plan, want) || !strings.Contains(plan, "updated in-place") {
		t.Errorf("the plan lacks %q:\n%s", want, plan)
	}
	w.WantWrites(0)
}

func TestSyncFollowsItsClusterThroughDeletionAndRecreation(t *testing.T) {
	t.Parallel()
	w := newFleet(kit.NewWorld(t, fleetSpec))
	root := w.Root(syncConfig())
	root.MustApply()

	w.Cluster.Cluster = w.Cluster.Recreate()
	workers := w.stale("workers", 1)
	root.MustApply()
	w.WantGroups(workers.InstanceIDs(), w.node, w.extra)

	root.Configure(w.In("222222222222", w.Region).ProviderBlock() + syncConfig())
	root.MustFail("Wrong AWS account", w.AccountID, "222222222222")

	root.Configure(w.ProviderBlock() + syncConfig())
	w.Cluster.Delete()
	if plan := root.MustPlan(true).Text(); !strings.Contains(plan, "will be created") {
		t.Errorf("the refresh kept the resource:\n%s", plan)
	}
	root.MustDestroy("-refresh=false")
	w.WantWrites(1)
}
