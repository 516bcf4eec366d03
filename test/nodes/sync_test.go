package nodes

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-testing/helper/resource"
	"github.com/hashicorp/terraform-plugin-testing/knownvalue"
	"github.com/hashicorp/terraform-plugin-testing/plancheck"
	"github.com/hashicorp/terraform-plugin-testing/statecheck"

	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

const address = "ekssg_node_sync.this"

func syncConfig(lines ...string) string {
	return "resource \"ekssg_node_sync\" \"this\" {\ncluster = \"demo\"\n" + strings.Join(lines, "\n") + "\n}\n"
}

func synced(instances ...ids) []statecheck.StateCheck {
	return []statecheck.StateCheck{
		kit.Attr(address, kit.IDs(slices.Concat(instances...)...), "synced_instance_ids"),
		kit.Attr(address, knownvalue.ListSizeExact(0), "pending_changes"),
	}
}

func plans(action plancheck.ResourceActionType) resource.ConfigPlanChecks {
	return resource.ConfigPlanChecks{PreApply: []plancheck.PlanCheck{plancheck.ExpectResourceAction(address, action)}}
}

func TestSyncAddsANewGroupAndKeepsTheInstances(t *testing.T) {
	c := kit.New(t)
	w := newWorld(t, c.Server)
	workers := w.stale("workers", 3)
	old, pods := workers.InstanceIDs(), w.VPC.Group("pods", nil)
	follower, custom := w.SecondaryInterface(old[0]), w.SecondaryInterface(old[0], pods)
	workers.Launch(1)
	all, grown := workers.InstanceIDs(), ids{w.node, w.extra}
	after := strings.Replace(lookupConfig, `"demo"`, address+".cluster_arn", 1)

	c.Run(resource.TestStep{
		Config: syncConfig() + after,
		ConfigStateChecks: wantPools(map[string]pool{"self_managed/workers": {count: 4, expected: grown, actual: grown}},
			append(synced(old), kit.Attr(address, knownvalue.StringExact(w.ARN), "id"))...),
	})
	c.WantWarning("Node changes", "self_managed/workers: add "+w.extra+" on 3 nodes")
	// The case has ended with a destroy, which must have changed nothing.
	w.wantGroups(append(all, follower), grown...)
	w.wantGroups(ids{custom}, pods)
	w.wantWrites(3)
}

func TestSyncRemovesOnlyWhenAskedAndNeverFirewallManagersGroup(t *testing.T) {
	c := kit.New(t)
	w := newWorld(t, c.Server)
	workers := w.latest("workers", 2)
	guarded, surplus := workers.Nodes[0].ID, workers.Nodes[1].ID
	w.SetInterfaceGroups(guarded, w.node, w.firewall)
	c.Run(resource.TestStep{
		Config: syncConfig(), ConfigStateChecks: synced(),
	}, resource.TestStep{
		PreConfig: func() { w.SetInterfaceGroups(surplus, w.node, w.firewall, w.extra) },
		Config:    syncConfig(), ConfigPlanChecks: plans(plancheck.ResourceActionNoop),
	}, resource.TestStep{
		Config: syncConfig("remove_extra = true"), ConfigPlanChecks: plans(plancheck.ResourceActionUpdate), ConfigStateChecks: synced(ids{surplus}),
	})
	w.wantGroups(workers.InstanceIDs(), w.node, w.firewall)
	w.wantWrites(1)
}

func TestPoolsNarrowTheSyncAndItsDrift(t *testing.T) {
	c := kit.New(t)
	w := newWorld(t, c.Server)
	chosen, other := w.latest("Chosen", 1), w.latest("other", 1)
	config := syncConfig(`pools = [" Self_Managed/Chosen ", null, "self_managed/Chosen", "self_managed/typo", "karpenter/spot"]`)
	c.Run(resource.TestStep{
		PreConfig: func() { w.revise(other, w.node, w.extra) },
		Config:    config, ConfigStateChecks: synced(),
	}, resource.TestStep{
		PreConfig: func() { w.revise(chosen, w.node, w.extra) },
		Config:    config, ConfigPlanChecks: plans(plancheck.ResourceActionUpdate), ConfigStateChecks: synced(chosen.InstanceIDs()),
	}, resource.TestStep{
		Config: syncConfig("pools = []"), ConfigStateChecks: synced(),
	})
	c.WantWarning("Pool left alone: self_managed/typo: no such pool", "self_managed/Chosen, self_managed/other")
	c.WantWarning("Pool left alone: karpenter/spot: only managed and self-managed")
	w.wantGroups(chosen.InstanceIDs(), w.node, w.extra)
	w.wantGroups(other.InstanceIDs(), w.node)
}

func TestSyncLeavesAlonePoolsThatOthersLookAfter(t *testing.T) {
	c := kit.New(t)
	w := newWorld(t, c.Server)
	spec := sandbox.PoolSpec{Nodes: 1, Groups: ids{w.node}}
	rolling, unreadable := w.Managed("rolling", spec), w.latest("unreadable", 1)
	rolling.SetStatus("UPDATING")
	w.DeleteTemplate(unreadable.Template)
	w.FargateProfile("default")
	others := slices.Concat(ids{w.FargatePod("default")}, unreadable.InstanceIDs(),
		w.Karpenter("spot", spec).InstanceIDs(), w.AutoMode("system", spec).InstanceIDs(), w.Standalone("pet", spec).InstanceIDs())
	for _, id := range slices.Concat(others, rolling.InstanceIDs()) {
		w.SetInterfaceGroups(id, w.extra)
	}
	config := syncConfig("remove_extra = true")
	c.Run(resource.TestStep{
		Config: config, ConfigStateChecks: synced(), Check: kit.Then(func() { w.wantWrites(0) }),
	}, resource.TestStep{
		PreConfig: func() { rolling.SetStatus("ACTIVE") },
		Config:    config, ConfigStateChecks: synced(rolling.InstanceIDs()),
	})
	c.WantWarning("Pool left alone: managed/rolling", "EKS is changing")
	c.WantWarning("Pool left alone: self_managed/unreadable", "cannot tell")
	w.wantGroups(rolling.InstanceIDs(), w.node)
	w.wantGroups(others, w.extra)
}

func TestTriggersSyncInTheApplyThatChangesTheTemplate(t *testing.T) {
	t.Parallel()
	w := newWorld(t, sandbox.New(t))
	workers := w.latest("workers", 2)
	config := func(version int) string {
		return w.ProviderBlock() + fmt.Sprintf(`resource "terraform_data" "template" { input = %d }`+"\n", version) + syncConfig(
			"triggers = { version = terraform_data.template.output }",
			`pools = [terraform_data.template.output > 0 ? "self_managed/workers" : null]`)
	}
	root := kit.NewRoot(t, config(1))
	root.MustApply()
	root.Configure(config(2))
	root.MustPlan(true, "-out=plan")
	w.revise(workers, w.node, w.extra)
	root.MustApply("plan")
	w.wantGroups(workers.InstanceIDs(), w.node, w.extra)
	root.MustPlan(false)
}

func TestSyncRefusesBeforehandToMakeTheClusterKeyAmbiguous(t *testing.T) {
	c := kit.New(t)
	w := newWorld(t, c.Server)
	harmless, swapped := w.stale("a-harmless", 1), w.latest("swapped", 1)
	w.revise(swapped, w.Primary)
	c.Run(resource.TestStep{
		Config:      syncConfig(),
		ExpectError: kit.Phrases("break load balancers", swapped.Nodes[0].ID, "2 tagged groups", "remove_extra = true", "No node was changed"),
	}, resource.TestStep{
		PreConfig: func() { w.wantWrites(0) },
		Config:    syncConfig("remove_extra = true"), ConfigStateChecks: synced(harmless.InstanceIDs(), swapped.InstanceIDs()),
	})
	c.WantWarning("This will fail at apply", "break load balancers")
	w.wantGroups(swapped.InstanceIDs(), w.Primary)
	// The swap is one write, so the node never has both groups or neither.
	w.wantWrites(2)
}

func TestTooManyGroupsIsReportedByNodeAndTheRestAreSynced(t *testing.T) {
	c := kit.New(t)
	w := newWorld(t, c.Server)
	workers := w.stale("workers", 3)
	full := workers.Nodes[0]
	w.SetInterfaceGroups(full.ID, w.node, w.firewall)
	w.SetQuotas(sandbox.Quotas{GroupsPerInterface: 2})
	c.Run(resource.TestStep{
		Config:      syncConfig(),
		ExpectError: kit.Phrases("Too many groups", "refused 1 node and accepted 2", "per network interface", full.ID, full.Interface, "3 groups"),
	}, resource.TestStep{
		PreConfig: func() {
			w.wantGroups(ids{full.ID}, w.node, w.firewall)
			w.wantGroups(ids{workers.Nodes[1].ID, workers.Nodes[2].ID}, w.node, w.extra)
			w.SetQuotas(sandbox.Quotas{})
		},
		Config: syncConfig(), ConfigStateChecks: synced(ids{full.ID}),
	})
	w.wantGroups(ids{full.ID}, w.node, w.firewall, w.extra)
}

func TestNodesThatTerminateInMidRunAreNoError(t *testing.T) {
	c := kit.New(t)
	w := newWorld(t, c.Server)
	nodes := w.stale("workers", 5).Nodes
	editOf := func(node sandbox.Node) func(sandbox.Call) bool {
		return func(call sandbox.Call) bool { return call.Params.Get("NetworkInterfaceId") == node.Interface }
	}
	w.Before("ec2:DescribeNetworkInterfaces", func(sandbox.Call) { w.Terminate(nodes[0].ID) })
	w.Before(modify, func(sandbox.Call) {
		w.Terminate(nodes[1].ID)
		w.SetInstanceState(nodes[2].ID, "shutting-down")
	})
	w.Inject(sandbox.Fault{Action: modify, Match: editOf(nodes[2]), Kind: sandbox.Refused, Code: "IncorrectInstanceState"})
	w.After(modify, func(call sandbox.Call) {
		if editOf(nodes[3])(call) {
			w.Terminate(nodes[3].ID)
		}
	})
	c.Run(resource.TestStep{Config: syncConfig(), ConfigStateChecks: synced(ids{nodes[3].ID, nodes[4].ID})})
	w.wantGroups(ids{nodes[4].ID}, w.node, w.extra)
}

func TestImportChangesNoNodeAndShowsWhatIsLeftToDo(t *testing.T) {
	t.Parallel()
	w := newWorld(t, sandbox.New(t))
	workers := w.latest("workers", 1)
	root := kit.NewRoot(t, w.ProviderBlock()+syncConfig())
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
	w.wantWrites(0)
}

func TestSyncFollowsItsClusterThroughDeletionAndRecreation(t *testing.T) {
	t.Parallel()
	w := newWorld(t, sandbox.New(t))
	root := kit.NewRoot(t, w.ProviderBlock()+syncConfig())
	root.MustApply()

	w.Cluster = w.Recreate()
	workers := w.stale("workers", 1)
	root.MustApply()
	w.wantGroups(workers.InstanceIDs(), w.node, w.extra)

	root.Configure(w.In("222222222222", w.Region).ProviderBlock() + syncConfig())
	root.MustFail("Wrong AWS account", w.AccountID, "222222222222")

	root.Configure(w.ProviderBlock() + syncConfig())
	w.Delete()
	if plan := root.MustPlan(true).Text(); !strings.Contains(plan, "will be created") {
		t.Errorf("the refresh kept the resource:\n%s", plan)
	}
	root.MustDestroy("-refresh=false")
	w.wantWrites(1)
}
