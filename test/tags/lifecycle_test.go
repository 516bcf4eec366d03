package tags

import (
	"fmt"
	"testing"

	"github.com/hashicorp/terraform-plugin-testing/knownvalue"

	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

func TestClusterTagsAreInheritedAndFollowed(t *testing.T) {
	w := newWorld(t)
	w.cluster.SetTags(tags{"Team": "a", "Cost": "1", "Secret": "x", "Name": "demo", "aws:cloudformation:stack-name": "eksctl"})
	restored := w.unchanged()
	config := w.config(onBoth, "inherit_cluster_tags = true", `tags = { Cost = "2" }`, `remove_keys = ["Secret"]`)
	first, second := tags{"Team": "a", "Cost": "2"}, tags{"Owner": "b", "Cost": "2"}
	w.Run(step{
		Config: config, ConfigStateChecks: effective(map[string]tags{w.primary: first, w.additional: first}),
		Check: w.has(w.additional, merged(first, tags{"Secret": absent, "Name": absent})),
	}, step{
		PreConfig: func() { w.cluster.SetTags(tags{"Owner": "b"}) },
		Config:    config, ConfigPlanChecks: inPlace(), ConfigStateChecks: effective(map[string]tags{w.primary: second, w.additional: second}),
		Check: w.has(w.primary, merged(second, tags{"Team": absent})),
	})
	restored()
}

func TestAnEmptyValueIsNotAnAbsentTag(t *testing.T) {
	w := newWorld(t)
	w.SetTags(w.plain, tags{"WasEmpty": "", "RemovedEmpty": "", "Emptied": "x", "Null": "stays"})
	restored, want := w.unchanged(), tags{"New": "", "WasEmpty": "x", "Emptied": ""}
	w.Run(step{
		Config:            w.config(only(w.plain), `tags = { New = "", WasEmpty = "x", Emptied = "", Null = null }`, `remove_keys = ["RemovedEmpty"]`),
		ConfigStateChecks: effective(map[string]tags{w.plain: want}),
		Check:             w.has(w.plain, merged(want, tags{"RemovedEmpty": absent, "Null": "stays"})),
	})
	restored()
}

func TestDroppedKeysAndGroupsAreRestored(t *testing.T) {
	w := newWorld(t)
	w.SetTags(w.primary, tags{"Team": "first", "Old": "first"})
	restored := w.unchanged()
	w.Run(step{Config: w.config(onBoth, `tags = { Team = "mine", Cost = "1" }`, `remove_keys = ["Old"]`)}, step{
		Config:           w.config(onPrimary, `tags = { Cost = "2" }`),
		ConfigPlanChecks: inPlace(), ConfigStateChecks: effective(map[string]tags{w.primary: {"Cost": "2"}}),
		Check: kit.Then(func() {
			w.want(w.primary, tags{"Team": "first", "Old": "first", "Cost": "2"})
			w.want(w.additional, tags{"Team": absent, "Cost": absent})
		}),
	})
	restored()
	w.WantWarning("Tag changes", w.additional+`: restore "Team" from "mine" to absent`)
}

func TestKeepLeavesWhatIsDroppedOrDestroyed(t *testing.T) {
	w := newWorld(t)
	const keep = `on_destroy = "keep"`
	root := w.root(onBoth, keep, `tags = { Team = "mine", Cost = "1" }`)
	root.MustApply()
	w.ResetCalls()
	root.Configure(w.config(onPrimary, keep, `tags = { Cost = "1" }`))
	root.MustApply()
	root.MustDestroy()
	w.wantNoWrite()
	w.want(w.additional, tags{"Team": "mine", "Cost": "1"})
}

func TestAChangedClusterOrRegionMovesTheTagsInPlace(t *testing.T) {
	w := newWorld(t)
	next := w.vpc.Cluster("next", sandbox.ClusterSpec{})
	abroad := w.In(w.AccountID, "eu-west-1").VPC(sandbox.VPCSpec{}).Cluster("next", sandbox.ClusterSpec{})
	restored := w.unchanged()
	const set = onPrimary + "\n" + `tags = { Team = "mine" }`
	moved := func(config, from string, to *sandbox.Cluster) step {
		return step{
			Config: config, ConfigPlanChecks: inPlace(),
			ConfigStateChecks: append(effective(map[string]tags{to.Primary: {"Team": "mine"}}), kit.Attr(address, knownvalue.StringExact(to.ARN), "id")),
			Check: kit.Then(func() {
				w.want(from, tags{"Team": absent})
				w.want(to.Primary, tags{"Team": "mine"})
			}),
		}
	}
	w.Run(step{Config: w.config(set)},
		moved(block("next", set), w.primary, next),
		moved(block("next", set, `region = "eu-west-1"`), next.Primary, abroad),
		moved(block("next", set), abroad.Primary, next),
		moved(w.In(w.AccountID, "eu-west-1").ProviderBlock()+block("next", set), next.Primary, abroad))
	restored()
}

func TestARecreatedClusterIsTaggedAndADeletedOneDestroys(t *testing.T) {
	w := newWorld(t)
	root := w.root(onBoth, `tags = { Team = "mine" }`)
	root.MustApply()
	again := w.cluster.Recreate()
	wantPhrases(t, root.MustApply().Text(), again.Primary+": add", "0 to add, 1 to change, 0 to destroy")
	w.want(again.Primary, tags{"Team": "mine"})
	again.Delete()
	root.MustDestroy()
	w.want(w.additional, tags{"Team": absent})
}

func TestATriggerActsOnWhatChangesAfterThePlan(t *testing.T) {
	w := newWorld(t)
	config := func(version int) string {
		return w.config(onPrimary, "inherit_cluster_tags = true", fmt.Sprintf("triggers = { version = %d }", version))
	}
	root := kit.NewRoot(t, config(1))
	root.MustApply()
	root.Configure(config(2))
	root.MustPlan(true, "-out=saved")
	w.cluster.SetTags(tags{"Team": "late"})
	root.MustApply("saved")
	w.want(w.primary, tags{"Team": "late"})
	root.MustPlan(false)
}

func TestImportAdoptsTagsWithoutOwningThem(t *testing.T) {
	w := newWorld(t)
	for _, id := range []string{w.primary, w.additional, w.plain} {
		w.SetTags(id, tags{"Team": "mine"})
	}
	restored := w.unchanged()
	selection := fmt.Sprintf("%s\nsecurity_group_ids = [%q]", onBoth, w.plain)
	root := w.root(selection)
	for id, phrase := range map[string]string{"demo,nodes": "Invalid import ID", "demi": `Did you mean "demo"`} {
		result, _ := root.Run(t.Context(), "import", "-no-color", address, id)
		wantPhrases(t, result.Text(), phrase)
	}
	if _, err := root.Run(t.Context(), "import", address, w.cluster.ARN+",primary, Additional,"+w.plain); err != nil {
		t.Fatal(err)
	}
	root.MustPlan(false)
	root.Configure(w.config(selection, `tags = { Team = "mine", Cost = "1" }`))
	root.MustApply()
	w.want(w.plain, tags{"Team": "mine", "Cost": "1"})
	root.MustDestroy()
	restored()
}

func TestAnImportBlockWithOnlyTheClusterMeansItsPrimary(t *testing.T) {
	w := newWorld(t)
	root := kit.NewRoot(t, w.ProviderBlock()+block("demo", onPrimary)+"import {\nto = ekssg_tags.this\nid = \"demo\"\n}")
	wantPhrases(t, root.MustApply().Text(), "1 imported, 0 added, 0 changed")
	w.wantNoWrite()
}

func TestTheResourceIsDroppedOnlyWhenNothingIsLeftToRestore(t *testing.T) {
	w := newWorld(t)
	gone, outliving := w.drive(setTeam, w.primary), w.drive(setTeam, w.plain)
	gone.apply()
	outliving.apply()
	last := gone.state
	w.cluster.Delete()
	outliving.refresh("cluster demo is gone")
	outliving.destroy()
	w.want(w.plain, tags{"Team": absent})
	if gone.refresh(); gone.state != nil {
		t.Errorf("the state is still %+v", gone.state)
	}
	gone.state = last
	gone.destroy()
}

func TestAGroupThatLeavesTheClusterIsRestoredAndANewOneTagged(t *testing.T) {
	w := newWorld(t)
	d := w.drive(setTeam)
	d.spec.Groups.Additional = true
	d.apply()
	w.cluster.SetAdditional(w.plain)
	d.refresh(w.additional+": restore", w.plain+": add")
	d.apply()
	d.refresh()
	w.want(w.additional, tags{"Team": absent})
	w.want(w.plain, tags{"Team": "mine"})
}

func TestADeletedAdditionalGroupIsOnlyAWarning(t *testing.T) {
	w := newWorld(t)
	w.DeleteGroup(w.additional)
	d := w.drive(setTeam, w.plain)
	d.spec.Groups.Additional = true
	d.apply()
	d.warned(w.additional)
	d.refresh()
	w.want(w.plain, tags{"Team": "mine"})
}
