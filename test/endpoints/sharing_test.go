package endpoints

import (
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

// twoStates returns a resource for each of two clusters that share the nodes' group and the endpoint.
func twoStates(w *world) (users [2]*endpointUser, primaries [2]string) {
	for i, cluster := range []*sandbox.Cluster{w.Cluster.Cluster, w.Network.Cluster("blog", sandbox.ClusterSpec{})} {
		users[i], primaries[i] = w.user("", w.nodes, cluster.Primary), cluster.Primary
		users[i].spec.Cluster.Name = cluster.Name
	}
	return users, primaries
}

func TestTwoStatesShareARuleUntilTheLastLetsGo(t *testing.T) {
	virtual(t, func(w *world) {
		users, primaries := twoStates(w)
		before := w.Snapshot()
		w.Must(users[0].apply())
		w.Must(users[1].apply())
		stop := w.guard(w.nodes, w.gate)
		for leaver, stayer := range []int{1, 0} {
			w.Must(users[leaver].destroy())
			w.wantSources(w.gate, 1, w.nodes, primaries[stayer])
			users[stayer].wantSettled()
			if leaver == 0 {
				w.Must(users[leaver].apply())
			}
		}
		stop()
		w.Must(users[0].destroy())
		w.WantCloud(before)
	})
}

// meet holds the first call of action until a second arrives, so both callers have read the same cloud.
func (w *world) meet(action string) {
	var arrived atomic.Int32
	both := make(chan struct{})
	w.Before(action, func(sandbox.Call) {
		if arrived.Add(1) == 2 {
			close(both)
		}
		select {
		case <-both:
		case <-time.After(time.Minute):
			w.T.Errorf("no second %s arrived", action)
		}
	})
}

func TestTwoAppliesAndTwoDestroysAtOnce(t *testing.T) {
	virtual(t, func(w *world) {
		users, primaries := twoStates(w)
		before := w.Snapshot()
		w.meet(authorize)
		w.together(users[0].apply, users[1].apply)
		if !slices.ContainsFunc(w.Calls(), func(call sandbox.Call) bool { return call.Error == "InvalidPermission.Duplicate" }) {
			w.T.Errorf("the applies did not collide:\n%s", w.Calls().Writes())
		}
		for source, claims := range map[string]int{w.nodes: 2, primaries[0]: 1, primaries[1]: 1} {
			if rule := w.rule(w.gate, source); len(claimKeys(rule)) != claims {
				w.T.Errorf("want %d claims on %+v", claims, rule)
			}
		}
		w.meet(deleteTags)
		w.together(users[0].destroy, users[1].destroy)
		w.WantCloud(before)
	})
}

func TestClaimAndReleaseInterleaved(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, action string
		// leaverWaits says whose call is held while the other runs to its end.
		leaverWaits, needsRepair bool
	}{
		{"claim before the release", deleteTags, true, false},
		{"claim between the last read and the revoke", revoke, true, true},
		{"release between the read and the claim", createTags, false, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			virtual(t, func(w *world) {
				leaver, joiner := w.user("leaver", w.nodes), w.user("joiner", w.nodes)
				w.Must(leaver.apply())
				outer, inner := joiner.apply, leaver.destroy
				if c.leaverWaits {
					outer, inner = inner, outer
				}
				innerResult := make(chan error, 1)
				w.Once(c.action, func() { innerResult <- inner() })
				w.Must(outer())
				w.WantCalls(deleteTags, 1)
				w.WantCalls(createTags, 1)
				w.Must(<-innerResult)
				if c.needsRepair {
					kit.WantPhrases(w.T, fmt.Sprint(joiner.refresh()), "admit", w.nodes)
					w.Must(joiner.apply())
				}
				w.wantSources(w.gate, 1, w.nodes)
				joiner.wantSettled()
			})
		})
	}
}

func TestRuleRevokedAsWeClaimItIsMadeAgainWithoutWaiting(t *testing.T) {
	virtual(t, func(w *world) {
		w.Must(w.user("leaver", w.nodes).apply())
		w.After(createTags, func(sandbox.Call) {
			w.RemoveRule(w.rule(w.gate, w.nodes).ID)
			w.ResetCalls()
		})
		// One look is two calls: the group's rules, and ours wherever they are.
		w.Once(authorize, func() { w.WantCalls(readRules, 2) })
		w.Must(w.user("joiner", w.nodes).apply())
		w.wantSources(w.gate, 1, w.nodes)
	})
}

func TestTwoResourcesWithOneClaimNameAreBothWarned(t *testing.T) {
	virtual(t, func(w *world) {
		own := w.Group("own")
		first, second := w.user("same", w.nodes, own), w.user("same", w.nodes, w.Cluster.Primary)
		w.Must(first.apply())
		w.Must(second.apply())
		kit.WantPhrases(w.T, second.warnings(), w.rule(w.gate, w.nodes).ID, "another token", "claim_name")
		kit.WantPhrases(w.T, second.warnings(), "Left alone", w.rule(w.gate, own).ID, "claim_name")
		kit.WantPhrases(w.T, fmt.Sprint(first.refresh()), "claim", w.rule(w.gate, w.nodes).ID)
		kit.WantPhrases(w.T, first.warnings(), "another token", "claim_name")

		// The remedy works whichever of them applies first.
		stop := w.guard(w.nodes, w.gate)
		second.spec.ClaimName = "second"
		w.Must(second.apply())
		w.Must(first.apply())
		first.wantSettled()
		second.wantSettled()
		w.Must(second.destroy())
		w.wantSources(w.gate, 1, w.nodes, own)
		stop()
	})
}

func TestSwitchingClusterLeavesTheOtherUsersClaim(t *testing.T) {
	virtual(t, func(w *world) {
		mover, stayer := w.user("", w.nodes), w.user("stayer", w.Cluster.Primary)
		mover.spec.Sources.Primary = true
		w.Must(mover.apply())
		w.Must(stayer.apply())
		w.guard(w.nodes, w.gate)
		next := w.Network.Cluster("next", sandbox.ClusterSpec{})
		mover.spec.Cluster = topology.ClusterRef{Name: next.Name}
		w.Must(mover.apply())
		w.wantSources(w.gate, 1, w.nodes, w.Cluster.Primary, next.Primary)
		stayer.wantSettled()
	})
}
