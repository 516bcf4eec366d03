package endpoints

import (
	"slices"
	"testing"
	"time"

	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
	"github.com/ekssg/terraform-provider-ekssg/internal/wiring"
)

// strip removes the claims from a rule, as a tag policy's clean-up might.
func (w *world) strip(group, source string) {
	rule := w.rule(group, source)
	w.DeleteTags(rule.ID, claimKeys(rule)...)
}

func TestFailedCreateLeavesARuleThatHadLostItsClaims(t *testing.T) {
	virtual(t, func(w *world) {
		w.Must(w.user("first", w.nodes).apply())
		w.strip(w.gate, w.nodes)
		before := w.Snapshot()
		w.denyReadAfter(createTags)
		w.WantError(w.user("second", w.nodes, w.Cluster.Primary).apply(), "denied")
		w.WantCloud(before)
	})
}

func TestFailedRenameLeavesNoClaimThatTheStateDoesNotKnow(t *testing.T) {
	virtual(t, func(w *world) {
		pristine := w.Snapshot()
		u := w.user("before", w.nodes)
		w.Must(u.apply())
		w.strip(w.gate, w.nodes)
		before := w.Snapshot()
		w.denyReadAfter(createTags)
		u.spec.ClaimName = "after"
		w.WantError(u.apply(), "denied")
		w.WantCloud(before)
		w.Must(u.destroy())
		w.WantCloud(pristine)
	})
}

func TestFailedUpdateKeepsARuleThatAStaleReadHid(t *testing.T) {
	virtual(t, func(w *world) {
		u := w.user("", w.nodes)
		w.Must(u.apply())
		held := slices.IndexFunc(u.state.Grants, func(g wiring.Grant) bool { return g.Owned })
		// The state holds a rule that reads do not show until the update tries to make it again.
		w.RemoveRule(u.state.Grants[held].Rule.ID)
		w.SetStaleness(sandbox.Staleness{For: time.Hour})
		client, err := w.Engine().Session.Client(w.T.Context(), w.Region)
		w.Must(err)
		made, err := client.Authorize(w.T.Context(), []topology.Rule{u.state.Grants[held].Rule}, nil, topology.Tags{u.state.Claim.Key: u.state.Claim.Token})
		w.Must(err)
		u.state.Grants[held].Rule = made[0]
		w.After(authorize, func(sandbox.Call) { w.SetStaleness(sandbox.Staleness{}) })
		before := w.Snapshot()

		w.denyReadAfter(authorize)
		w.WantError(u.apply(), "denied")
		w.WantCloud(before)
	})
}

func TestRollbackWaitsForReadsToShowTheRuleThatItMade(t *testing.T) {
	virtual(t, func(w *world) {
		w.endpoint("sts", w.Group("second"))
		before := w.Snapshot()
		w.SetStaleness(sandbox.Staleness{Reads: 2})
		w.Inject(sandbox.Fault{Action: authorize, Nth: 2})
		w.WantError(w.user("", w.nodes).apply(), "denied")
		w.WantCloud(before)
	})
}

func TestDestroyCleansUpAfterAnUpdateThatCouldNotRelease(t *testing.T) {
	t.Parallel()
	for _, action := range []string{deleteTags, revoke} {
		t.Run(action, func(t *testing.T) {
			virtual(t, func(w *world) {
				before := w.Snapshot()
				u := w.user("before", w.nodes)
				w.Must(u.apply())
				u.spec.ClaimName, u.spec.Sources = "after", topology.Selection{Primary: true}
				denial := w.Deny(action)
				w.WantError(u.apply(), action, "denied")
				w.WantError(u.destroy(), action, "denied")
				denial.Remove()
				w.Must(u.destroy())
				w.WantCloud(before)
			})
		})
	}
}

func TestNextApplyFinishesOneWhoseStateWasLost(t *testing.T) {
	virtual(t, func(w *world) {
		old := w.Group("old")
		before := w.Snapshot()
		u := w.user("named", w.nodes, old)
		w.Must(u.apply())
		u.state = nil
		w.Must(u.apply())
		w.wantSources(w.gate, 1, w.nodes, old)

		// The update stops between deleting its claim and revoking the rule.
		saved := u.state
		u.spec.ClaimName, u.spec.Sources.IDs = "renamed", topology.NewIDs(w.nodes, w.Cluster.Primary)
		w.Inject(sandbox.Fault{Action: revoke})
		w.WantError(u.apply(), "denied")
		u.state = saved
		w.Must(u.apply())
		w.wantSources(w.gate, 1, w.nodes, w.Cluster.Primary)
		w.Must(u.destroy())
		w.WantCloud(before)
	})
}

func TestRuleThatVanishesDuringDestroyIsNoError(t *testing.T) {
	t.Parallel()
	for _, action := range []string{deleteTags, revoke} {
		t.Run(action, func(t *testing.T) {
			virtual(t, func(w *world) {
				u := w.user("", w.nodes, w.Cluster.Primary)
				w.Must(u.apply())
				w.Once(action, func() { w.RemoveRule(w.rule(w.gate, w.nodes).ID) })
				w.Must(u.destroy())
				w.wantSources(w.gate, 0)
			})
		})
	}
}
