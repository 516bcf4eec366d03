package endpoints

import (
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
	w := parallelWorld(t)
	w.must(w.user("first", w.nodes).apply())
	w.strip(w.gate, w.nodes)
	before := w.Snapshot()
	w.denyReadAfter(createTags)
	w.wantError(w.user("second", w.nodes, w.cluster.Primary).apply(), "denied")
	w.wantCloud(before)
}

func TestFailedRenameLeavesNoClaimThatTheStateDoesNotKnow(t *testing.T) {
	w := parallelWorld(t)
	pristine := w.Snapshot()
	u := w.user("before", w.nodes)
	w.must(u.apply())
	w.strip(w.gate, w.nodes)
	before := w.Snapshot()
	w.denyReadAfter(createTags)
	u.spec.ClaimName = "after"
	w.wantError(u.apply(), "denied")
	w.wantCloud(before)
	w.must(u.destroy())
	w.wantCloud(pristine)
}

func TestFailedUpdateKeepsARuleThatAStaleReadHid(t *testing.T) {
	w := parallelWorld(t)
	u := w.user("", w.nodes)
	w.must(u.apply())
	// The state holds a rule that reads do not show until the update tries to make it again.
	w.RemoveRule(u.state.Grants[0].Rule.ID)
	w.SetStaleness(sandbox.Staleness{For: time.Hour})
	client, err := u.op.Session.Client(t.Context(), w.Region)
	w.must(err)
	made, err := client.Admit(t.Context(), topology.Group{ID: w.gate}, []topology.Group{{ID: w.nodes}}, topology.HTTPS,
		wiring.Description, map[string]*string{u.state.Claim.Key: &u.state.Claim.Token})
	w.must(err)
	u.state.Grants[0].Rule = made[0]
	w.After(authorize, func(sandbox.Call) { w.SetStaleness(sandbox.Staleness{}) })
	before := w.Snapshot()

	w.denyReadAfter(authorize)
	w.wantError(u.apply(), "denied")
	w.wantCloud(before)
}

func TestRollbackWaitsForReadsToShowTheRuleThatItMade(t *testing.T) {
	w := parallelWorld(t)
	w.endpoint("sts", w.vpc.Group("second", nil))
	before := w.Snapshot()
	w.SetStaleness(sandbox.Staleness{Reads: 2})
	w.Inject(sandbox.Fault{Action: authorize, Nth: 2})
	w.wantError(w.user("", w.nodes).apply(), "denied")
	w.wantCloud(before)
}

func TestDestroyCleansUpAfterAnUpdateThatCouldNotRelease(t *testing.T) {
	t.Parallel()
	for _, action := range []string{deleteTags, revoke} {
		t.Run(action, func(t *testing.T) {
			w := parallelWorld(t)
			before := w.Snapshot()
			u := w.user("before", w.nodes)
			w.must(u.apply())
			u.spec.ClaimName, u.spec.Sources = "after", topology.Selection{Primary: true}
			denial := w.Deny(action)
			w.wantError(u.apply(), action, "denied")
			w.wantError(u.destroy(), action, "denied")
			denial.Remove()
			w.must(u.destroy())
			w.wantCloud(before)
		})
	}
}

func TestNextApplyFinishesOneWhoseStateWasLost(t *testing.T) {
	w := parallelWorld(t)
	old := w.vpc.Group("old", nil)
	before := w.Snapshot()
	u := w.user("", w.nodes, old)
	w.must(u.apply())
	u.state = nil
	w.must(u.apply())
	w.wantSources(w.gate, 1, w.nodes, old)

	// The update stops between deleting its claim and revoking the rule.
	saved := u.state
	u.spec.ClaimName, u.spec.Sources.IDs = "renamed", topology.NewIDs(w.nodes, w.cluster.Primary)
	w.Inject(sandbox.Fault{Action: revoke})
	w.wantError(u.apply(), "denied")
	u.state = saved
	w.must(u.apply())
	w.wantSources(w.gate, 1, w.nodes, w.cluster.Primary)
	w.must(u.destroy())
	w.wantCloud(before)
}

func TestRuleThatVanishesDuringDestroyIsNoError(t *testing.T) {
	t.Parallel()
	for _, action := range []string{deleteTags, revoke} {
		t.Run(action, func(t *testing.T) {
			w := parallelWorld(t)
			u := w.user("", w.nodes, w.cluster.Primary)
			w.must(u.apply())
			w.once(action, func() { w.RemoveRule(w.rule(w.gate, w.nodes).ID) })
			w.must(u.destroy())
			w.wantSources(w.gate, 0)
		})
	}
}
