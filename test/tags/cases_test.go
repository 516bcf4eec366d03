package tags

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/internal/tagging"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

func TestASameNamedClusterOfAnotherAccountIsNotTagged(t *testing.T) {
	virtual(t, func(w *world) {
		theirs := w.In("222222222222", w.Region).VPC(sandbox.VPCSpec{}).Cluster("demo", sandbox.ClusterSpec{})
		d := w.drive(setTeam, w.primary)
		ref, err := topology.ParseClusterRef(theirs.ARN)
		w.Must(err)
		d.spec.Cluster = ref
		d.refused("Wrong AWS account", "in account 222222222222", "for account "+w.AccountID)
	})
}

func TestSpellingsAreFoldedPreviewedAndRestored(t *testing.T) {
	virtual(t, func(w *world) {
		w.SetTags(w.primary, tags{"Environment": " Prod"})
		w.SetTags(w.additional, tags{"environment": "PRODUCTION"})
		restored, want := w.Unchanged(), tags{"Environment": "production"}
		d := w.drive(normalizing("Environment", tagging.Rule{Case: "lower", Aliases: tags{"prod": "production"}, FoldKey: true}), w.primary, w.additional)
		d.preview()
		for _, line := range []string{
			w.primary + `: change "Environment" from " Prod" to "production"`,
			w.additional + `: add "Environment" = "production"`, w.additional + `: remove "environment" (now "PRODUCTION")`,
		} {
			kit.WantPhrases(w.T, fmt.Sprint(d.warnings), "Tag changes for cluster demo", line)
		}
		d.apply()
		d.manages(map[string]tags{w.primary: want, w.additional: want})
		w.WantTags(w.additional, tags{"environment": absent})
		d.refresh()
		d.destroy()
		restored()
	})
}

func TestAJunkClusterTagValueFallsBackToOwned(t *testing.T) {
	virtual(t, func(w *world) {
		w.SetTags(w.primary, tags{clusterTag: "See Node SG"})
		restored := w.Unchanged()
		d := w.drive(normalizing(clusterTag, tagging.Rule{Allowed: []string{"owned", "shared"}, Fallback: new("owned")}), w.primary)
		d.apply()
		d.warned("A new value does not hide the cluster tag", w.primary, "expected exactly one securityGroup")
		d.manages(map[string]tags{w.primary: {clusterTag: "owned"}})
		d.destroy()
		restored()
	})
}

func TestRenamingThePrimaryIsRefusedBeforeAnyWrite(t *testing.T) {
	virtual(t, func(w *world) {
		w.drive(set(tags{"Name": "mine"}), w.primary).refused("Refusing to change the primary group's Name", w.primary)
	})
}

func TestUntaggingOneOfTwoTaggedGroupsOutlastsDestroy(t *testing.T) {
	virtual(t, func(w *world) {
		node := w.launch("web", w.primary, w.node)
		d := w.drive(dropClusterTag, w.node)
		d.apply()
		d.manages(map[string]tags{w.node: {}})
		d.destroy()
		w.WantTags(w.node, tags{clusterTag: absent})
		w.WantTags(w.primary, tags{clusterTag: "owned"})
		d.warned("Cluster tag not restored", w.node, node.Interface, "2 tagged groups")
	})
}

func TestARevertedTagIsDriftWithARemedy(t *testing.T) {
	virtual(t, func(w *world) {
		w.launch("web", w.primary, w.node)
		d := w.drive(dropClusterTag, w.node)
		d.apply()
		w.SetTags(w.node, tags{clusterTag: "owned"})
		d.refresh(w.node + ": remove")
		d.warned("Another writer changed a managed tag", w.node, `node_security_group_tags = { "`+clusterTag+`" = null }`)
		d.apply()
		w.WantTags(w.node, tags{clusterTag: absent})
	})
}

func TestUntaggingAGroupThatOlderNodesRelyOnIsRefused(t *testing.T) {
	virtual(t, func(w *world) {
		current, old := w.launch("web", w.primary, w.node), w.launch("old", w.node, w.plain)
		d := w.drive(tagging.Policy{Set: setTeam.Set, Remove: dropClusterTag.Remove}, w.node)
		d.refused("would break load balancers", old.Interface, old.ID, "no tagged group", "allow_ambiguous_interfaces")
		if text := d.try().Error(); strings.Contains(text, current.Interface) || strings.Contains(text, "2 more interfaces") {
			w.T.Errorf("a node that would be cured is blamed: %s", text)
		}
	})
}

func TestAKeyThatEKSPutsBackIsRemovedAgain(t *testing.T) {
	virtual(t, func(w *world) {
		w.launch("web", w.primary, w.node)
		d := w.drive(dropClusterTag, w.primary)
		d.apply()
		d.warned("EKS will put the cluster tag back", w.primary)
		w.Cluster.Update()
		d.refresh(w.primary+": remove", clusterTag)
		d.warned("EKS restores the primary group's default tags")
		d.apply()
		w.WantTags(w.primary, tags{clusterTag: absent})
		d.refresh()
	})
}

func TestDestroyWithoutRefreshSparesHandEdits(t *testing.T) {
	virtual(t, func(w *world) {
		w.SetTags(w.primary, tags{"Changed": "first", "Removed": "first", "Untouched": "first"})
		d := w.drive(tagging.Policy{Set: tags{"Added": "mine", "Changed": "mine", "Untouched": "mine"}, Remove: topology.IDs{"Removed"}}, w.primary)
		d.apply()
		theirs := tags{"Added": "theirs", "Changed": "theirs", "Removed": "theirs"}
		w.SetTags(w.primary, theirs)
		d.destroy()
		w.WantTags(w.primary, merged(theirs, tags{"Untouched": "first"}))
	})
}

func TestNothingToRemoveMakesNoDeleteCall(t *testing.T) {
	virtual(t, func(w *world) {
		d := w.drive(tagging.Policy{Remove: topology.IDs{"NotThere"}}, w.primary, w.additional)
		d.apply()
		d.manages(map[string]tags{w.primary: {}, w.additional: {}})
		d.destroy()
		w.WantWrites(0)
	})
}
