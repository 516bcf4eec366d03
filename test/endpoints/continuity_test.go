package endpoints

import (
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

func TestChangingSourcesClaimNameOrGroupNeverInterruptsAccess(t *testing.T) {
	virtual(t, func(w *world) {
		old, next, second := w.Group("old"), w.Group("next"), w.Group("second")
		w.SetEndpointGroups(w.ecr.ID, w.gate, second)
		before := w.Snapshot()
		u := w.user("", w.nodes, old)
		update := func() {
			w.ResetCalls()
			w.Must(u.apply())
			u.wantSettled()
		}
		u.spec.GroupID = w.gate
		update()
		stops := []func(){w.guard(w.nodes, w.gate, second), w.Before(revoke, func(sandbox.Call) {
			if !w.admits(next, w.gate, second) {
				w.T.Error("a rule was revoked before the new source was admitted")
			}
		})}

		u.spec.Sources.IDs = topology.NewIDs(w.nodes, next)
		update()
		w.wantSources(w.gate, 1, w.nodes, next)
		stops = append(stops, w.guard(next, w.gate, second))

		u.spec.ClaimName, u.spec.GroupID = "renamed", ""
		update()
		w.wantSources(w.gate, 1, w.nodes, next)
		w.WantCalls(revoke, 0)

		u.spec.GroupID = second
		update()
		w.wantSources(w.gate, 0)
		w.wantSources(second, 1, w.nodes, next)
		for _, stop := range stops {
			stop()
		}
		w.Must(u.destroy())
		w.WantCloud(before)
	})
}

func TestCreateBeforeDestroyNeverInterruptsAccess(t *testing.T) {
	w := servedWorld(t)
	old, next := w.Group("old"), w.Group("next")
	pristine := w.Snapshot()
	root := w.Root(access(w.Cluster.ARN, from(w.nodes, old), ecrOnly, createFirst))
	root.MustApply()
	applied, stop := w.Snapshot(), w.guard(w.nodes, w.gate)
	root.Configure(access(w.Cluster.ARN, from(w.nodes, next), ecrOnly, createFirst))
	failToReplace := func() {
		t.Helper()
		result, err := root.Apply(t.Context(), "-replace="+address)
		if err == nil {
			t.Fatal("the replacement succeeded")
		}
		kit.WantPhrases(t, result.Text(), "Access denied")
		w.ClearFaults()
	}

	// The create fails once it has claimed the rule, and lets go again.
	w.denyReadAfter(createTags)
	failToReplace()
	w.WantCloud(applied)

	// This time it cannot let go, so both objects stay in the state.
	w.denyReadAfter(createTags)
	w.Inject(sandbox.Fault{Action: deleteTags})
	failToReplace()
	if !w.admits(old, w.gate) || !w.admits(next, w.gate) || len(claimKeys(w.rule(w.gate, w.nodes))) != 2 {
		t.Errorf("want the rules and claims of both, got %+v", w.IngressRules(w.gate))
	}

	root.MustApply()
	w.wantSources(w.gate, 1, w.nodes, next)
	root.MustApply("-replace=" + address)
	w.wantSources(w.gate, 1, w.nodes, next)
	root.MustPlan(false)
	stop()
	root.MustDestroy()
	w.WantCloud(pristine)
}

func TestRenamingAClaimKeepsItsRuleThoughAnotherWouldDo(t *testing.T) {
	virtual(t, func(w *world) {
		u := w.user("before", w.nodes)
		w.Must(u.apply())
		w.AddRule(w.gate, sandbox.Ingress("tcp", 0, 65535, w.nodes))
		u.spec.ClaimName = "after"
		w.Must(u.apply())
		w.WantCalls(revoke, 0)
		u.wantSettled()
	})
}

func TestRuleThatIsStillNeededSurvivesLosingItsTagsInMidRename(t *testing.T) {
	virtual(t, func(w *world) {
		u := w.user("before", w.nodes)
		w.Must(u.apply())
		w.guard(w.nodes, w.gate)
		w.After(deleteTags, func(sandbox.Call) { w.strip(w.gate, w.nodes) })
		u.spec.ClaimName = "after"
		w.Must(u.apply())
		w.WantCalls(deleteTags, 1)
		w.WantCalls(revoke, 0)
	})
}

func TestMovingToAnotherRegionAddsBeforeItRevokes(t *testing.T) {
	virtual(t, func(w *world) {
		vpc := w.In(sandbox.DefaultAccount, "eu-west-1").VPC(sandbox.VPCSpec{})
		far, gate := vpc.Cluster(w.Cluster.Name, sandbox.ClusterSpec{}), vpc.Group("endpoints", nil)
		vpc.Endpoint("sts", sandbox.EndpointSpec{Groups: []string{gate}})
		u := w.user("", w.nodes)
		w.Must(u.apply())
		applied := w.Snapshot()
		u.spec.Region, u.spec.Sources = "eu-west-1", topology.Selection{Primary: true}

		for _, action := range []string{authorize, deleteTags} {
			w.Inject(sandbox.Fault{Action: action})
			w.WantError(u.apply(), action, "denied")
			w.WantCloud(applied)
		}
		w.Must(u.apply())
		w.wantSources(gate, 1, far.Primary)
		w.wantSources(w.gate, 0)
		u.wantSettled()
	})
}
