package endpoints

import (
	"fmt"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/engine/rules"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
	"github.com/ekssg/terraform-provider-ekssg/internal/wiring"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

func TestVanishedRuleIsPutBackWithAWarning(t *testing.T) {
	w := servedWorld(t)
	root := w.Root(access(w.Cluster.ARN, from(w.nodes), ecrOnly))
	root.MustApply()
	w.RemoveRule(w.rule(w.gate, w.nodes).ID)
	kit.WantPhrases(t, root.MustApply().Text(), "0 added, 1 changed, 0 destroyed")
	root.WantState(rulesAre(grant(w.gate, w.nodes, true, w.ecr.ID))...)
	root.WantWarning("vanished", w.gate, "Inline ingress blocks")
	w.wantSources(w.gate, 1, w.nodes)
}

func TestVanishedRuleWarnsThoughItsSuccessorGoesOnAnotherGroup(t *testing.T) {
	virtual(t, func(w *world) {
		second := w.Group("second")
		preferred, original := min(w.gate, second), max(w.gate, second)
		w.SetEndpointGroups(w.ecr.ID, original)
		u := w.user("", w.nodes)
		w.Must(u.apply())
		w.SetEndpointGroups(w.ecr.ID, preferred, original)
		u.wantSettled()
		w.ClearRules(original)
		kit.WantPhrases(w.T, fmt.Sprint(u.refresh()), preferred+": admit")
		kit.WantPhrases(w.T, u.warnings(), "removed our rule from", original)
	})
}

func TestDriftIsNamedAndRepairedWithoutThatWarning(t *testing.T) {
	t.Parallel()
	// Each case changes the cloud, and returns the pending change and the group that should then admit the nodes.
	for name, drift := range map[string]func(w *world) (pending, group string){
		"claim removed": func(w *world) (string, string) {
			w.strip(w.gate, w.nodes)
			return w.gate + ": claim", w.gate
		},
		"new endpoint": func(w *world) (string, string) {
			group := w.Group("new")
			w.endpoint("sts", group)
			return group + ": admit", group
		},
		"endpoint given another group": func(w *world) (string, string) {
			group := w.Group("new")
			w.SetEndpointGroups(w.ecr.ID, group)
			return w.gate + ": release", group
		},
	} {
		t.Run(name, func(t *testing.T) {
			virtual(t, func(w *world) {
				u := w.user("", w.nodes)
				w.Must(u.apply())
				pending, group := drift(w)
				w.ResetCalls()
				kit.WantPhrases(w.T, fmt.Sprint(u.refresh()), pending)
				w.WantWrites(0)
				u.wantNoWarning()
				w.Must(u.apply())
				w.wantSources(group, 1, w.nodes)
				u.wantSettled()
				w.Must(u.destroy())
				w.wantSources(w.gate, 0)
				w.wantSources(group, 0)
			})
		})
	}
}

func TestWeMakeOurOwnRuleWhenSomeoneElsesGoes(t *testing.T) {
	virtual(t, func(w *world) {
		theirs, u := w.AddRule(w.gate, kit.HTTPS(w.nodes)), w.user("", w.nodes)
		w.Must(u.apply())
		w.RemoveRule(theirs)
		kit.WantPhrases(w.T, fmt.Sprint(u.refresh()), "admit", w.nodes)
		w.Must(u.apply())
		w.wantSources(w.gate, 1, w.nodes)
	})
}

func TestRuleThatTheUserPutInPlaceOfOursSurvivesDestroy(t *testing.T) {
	virtual(t, func(w *world) {
		u := w.user("", w.nodes)
		w.Must(u.apply())
		w.RemoveRule(w.rule(w.gate, w.nodes).ID)
		w.AddRule(w.gate, kit.HTTPS(w.nodes))
		w.Must(u.destroy())
		w.wantSources(w.gate, 0, w.nodes)
	})
}

func TestDeletedEndpointBlocksNeitherRefreshNorDestroy(t *testing.T) {
	virtual(t, func(w *world) {
		u := w.user("", w.nodes)
		u.spec.Endpoints = wiring.WantedEndpoints{IDs: topology.IDs{w.ecr.ID}}
		w.Must(u.apply())
		w.DeleteEndpoint(w.ecr.ID)
		kit.WantPhrases(w.T, fmt.Sprint(u.refresh()), "no endpoint for", w.ecr.ID)
		w.Must(u.destroy())
		w.wantSources(w.gate, 0)
	})
}

func TestDestroySucceedsWhenTheEndpointsGroupIsGone(t *testing.T) {
	virtual(t, func(w *world) {
		u := w.user("", w.nodes)
		w.Must(u.apply())
		w.DeleteEndpoint(w.ecr.ID)
		w.DeleteGroup(w.gate)
		w.ResetCalls()
		w.Must(u.destroy())
		w.WantWrites(0)
	})
}

func TestRecreatedClusterIsPickedUp(t *testing.T) {
	virtual(t, func(w *world) {
		u := w.user("", w.nodes)
		u.spec.Sources.Primary = true
		w.Must(u.apply())
		old := w.Cluster.Primary
		w.Cluster.DeleteLeavingPrimary()
		next := w.Cluster.Recreate()
		kit.WantPhrases(w.T, fmt.Sprint(u.refresh()), "admit", next.Primary, "release", old)
		w.Must(u.apply())
		w.wantSources(w.gate, 1, w.nodes, next.Primary)
		kit.WantPhrases(w.T, u.warnings(), "left behind", "aws ec2 delete-security-group --region us-east-1 --group-id "+old)
		w.Must(u.apply())
		u.wantNoWarning()
	})
}

func TestRulesOfAClusterThatIsGoneAreStillRevoked(t *testing.T) {
	virtual(t, func(w *world) {
		u := w.user("", w.nodes, w.Cluster.Primary)
		w.Must(u.apply())
		w.Cluster.DeleteLeavingPrimary()
		kit.WantPhrases(w.T, fmt.Sprint(u.refresh()), "cluster shop is gone")
		w.WantError(u.apply(), "Cluster not found")
		w.wantSources(w.gate, 1, w.nodes, w.Cluster.Primary)
		w.Must(u.destroy())
		w.wantSources(w.gate, 0)
	})
}

func TestRefreshDropsTheResourceOnlyWhenClusterAndRulesAreGone(t *testing.T) {
	virtual(t, func(w *world) {
		u := w.user("", w.Cluster.Primary)
		w.Must(u.apply())
		w.Cluster.Delete()
		for _, action := range []string{"eks:DescribeCluster", readRules} {
			denial := w.Deny(action)
			_, _, err := rules.Refresh(w.T.Context(), w.Op(), u.spec, *u.state)
			w.WantError(err, action, "denied")
			denial.Remove()
		}
		if u.refresh(); u.state != nil {
			w.T.Errorf("the state is still %+v", u.state)
		}
	})
}
