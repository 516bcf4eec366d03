package endpoints

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

// twoStates returns a root for each of two clusters that share the node group and the endpoint.
func twoStates(w *world) (roots [2]*kit.Root, primaries [2]string) {
	for i, cluster := range []*sandbox.Cluster{w.cluster, w.vpc.Cluster("blog", sandbox.ClusterSpec{})} {
		roots[i], primaries[i] = kit.NewRoot(w.t, w.ProviderBlock()+primaryAccess(cluster.ARN, from(w.nodes), ecrOnly)), cluster.Primary
	}
	return roots, primaries
}

func TestTwoStatesShareARuleUntilTheLastLetsGo(t *testing.T) {
	w := parallelWorld(t)
	roots, primaries := twoStates(w)
	before := w.Snapshot()
	roots[0].MustApply()
	roots[1].MustApply()
	stop := w.guard(w.nodes, w.gate)
	for leaver, stayer := range []int{1, 0} {
		roots[leaver].MustDestroy()
		w.wantSources(w.gate, 1, w.nodes, primaries[stayer])
		roots[stayer].MustPlan(false)
		if leaver == 0 {
			roots[leaver].MustApply()
		}
	}
	stop()
	roots[0].MustDestroy()
	w.wantCloud(before)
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
			w.t.Errorf("no second %s arrived", action)
		}
	})
}

func TestTwoAppliesAndTwoDestroysAtOnce(t *testing.T) {
	w := parallelWorld(t)
	roots, primaries := twoStates(w)
	before := w.Snapshot()
	together := func(command string) {
		var running sync.WaitGroup
		for _, root := range roots {
			running.Go(func() {
				if _, err := root.Run(t.Context(), command, "-auto-approve", "-input=false"); err != nil {
					t.Error(err)
				}
			})
		}
		running.Wait()
	}
	w.meet(authorize)
	together("apply")
	if !slices.ContainsFunc(w.Calls(), func(call sandbox.Call) bool { return call.Error == "InvalidPermission.Duplicate" }) {
		t.Errorf("the applies did not collide:\n%s", w.Calls().Writes())
	}
	for source, claims := range map[string]int{w.nodes: 2, primaries[0]: 1, primaries[1]: 1} {
		if rule := w.rule(w.gate, source); len(claimKeys(rule)) != claims {
			t.Errorf("want %d claims on %+v", claims, rule)
		}
	}
	w.meet(deleteTags)
	together("destroy")
	w.wantCloud(before)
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
			w := parallelWorld(t)
			leaver, joiner := w.user("leaver", w.nodes), w.user("joiner", w.nodes)
			w.must(leaver.apply())
			outer, inner := joiner.apply, leaver.destroy
			if c.leaverWaits {
				outer, inner = inner, outer
			}
			innerResult := make(chan error, 1)
			w.once(c.action, func() { innerResult <- inner() })
			w.must(outer())
			w.wantCalls(deleteTags, 1)
			w.wantCalls(createTags, 1)
			w.must(<-innerResult)
			if c.needsRepair {
				wantText(t, fmt.Sprint(joiner.refresh()), "admit", w.nodes)
				w.must(joiner.apply())
			}
			w.wantSources(w.gate, 1, w.nodes)
			joiner.wantSettled()
		})
	}
}

func TestRuleRevokedAsWeClaimItIsMadeAgainWithoutWaiting(t *testing.T) {
	w := parallelWorld(t)
	w.must(w.user("leaver", w.nodes).apply())
	w.After(createTags, func(sandbox.Call) {
		w.RemoveRule(w.rule(w.gate, w.nodes).ID)
		w.ResetCalls()
	})
	// One look is two calls: the group's rules, and ours wherever they are.
	w.once(authorize, func() { w.wantCalls(readRules, 2) })
	w.must(w.user("joiner", w.nodes).apply())
	w.wantSources(w.gate, 1, w.nodes)
}

func TestTwoResourcesWithOneClaimAreBothWarned(t *testing.T) {
	w := parallelWorld(t)
	own := w.vpc.Group("own", nil)
	first, second := w.user("", w.nodes, own), w.user("", w.nodes, w.cluster.Primary)
	w.must(first.apply())
	w.must(second.apply())
	wantText(t, second.warnings(), w.rule(w.gate, w.nodes).ID, "another token", "claim_name")
	wantText(t, second.warnings(), "Left alone", w.rule(w.gate, own).ID, "claim_name")
	wantText(t, fmt.Sprint(first.refresh()), "claim", w.rule(w.gate, w.nodes).ID)
	wantText(t, first.warnings(), "another token", "claim_name")

	// The remedy works whichever of them applies first.
	stop := w.guard(w.nodes, w.gate)
	second.spec.ClaimName = "second"
	w.must(second.apply())
	w.must(first.apply())
	first.wantSettled()
	second.wantSettled()
	w.must(second.destroy())
	w.wantSources(w.gate, 1, w.nodes, own)
	stop()
}

func TestSwitchingClusterLeavesTheOtherUsersClaim(t *testing.T) {
	w := parallelWorld(t)
	mover, stayer := w.user("", w.nodes), w.user("stayer", w.cluster.Primary)
	mover.spec.Sources.Primary = true
	w.must(mover.apply())
	w.must(stayer.apply())
	w.guard(w.nodes, w.gate)
	next := w.vpc.Cluster("next", sandbox.ClusterSpec{})
	mover.spec.Cluster = topology.ClusterRef{Name: next.Name}
	w.must(mover.apply())
	w.wantSources(w.gate, 1, w.nodes, w.cluster.Primary, next.Primary)
	stayer.wantSettled()
}
