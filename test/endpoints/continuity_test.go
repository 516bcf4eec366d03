package endpoints

import (
	"testing"

	"github.com/hashicorp/terraform-plugin-testing/helper/resource"
	"github.com/hashicorp/terraform-plugin-testing/plancheck"

	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

func TestChangingSourcesClaimNameOrGroupNeverInterruptsAccess(t *testing.T) {
	c, w := newCase(t)
	old, next, second := w.vpc.Group("old", nil), w.vpc.Group("next", nil), w.vpc.Group("second", nil)
	w.SetEndpointGroups(w.ecr.ID, w.gate, second)
	before := w.Snapshot()
	update := func(check func(), lines ...string) resource.TestStep {
		return resource.TestStep{
			PreConfig: w.ResetCalls, Config: access(w.cluster.ARN, append(lines, ecrOnly)...),
			ConfigPlanChecks: plans(plancheck.ResourceActionUpdate), Check: kit.Then(check),
		}
	}
	var stops []func()
	c.Run(resource.TestStep{
		Config: access(w.cluster.ARN, from(w.nodes, old), ecrOnly, set("endpoint_security_group_id", w.gate)),
		Check: kit.Then(func() {
			stops = append(stops, w.guard(w.nodes, w.gate, second), w.Before(revoke, func(sandbox.Call) {
				if !w.admits(next, w.gate, second) {
					t.Error("a rule was revoked before the new source was admitted")
				}
			}))
		}),
	}, update(func() {
		w.wantSources(w.gate, 1, w.nodes, next)
		stops = append(stops, w.guard(next, w.gate, second))
	}, from(w.nodes, next), set("endpoint_security_group_id", w.gate)), update(func() {
		w.wantSources(w.gate, 1, w.nodes, next)
		w.wantCalls(revoke, 0)
	}, from(w.nodes, next), set("claim_name", "renamed")), update(func() {
		w.wantSources(w.gate, 0)
		w.wantSources(second, 1, w.nodes, next)
		for _, stop := range stops {
			stop()
		}
	}, from(w.nodes, next), set("claim_name", "renamed"), set("endpoint_security_group_id", second)))
	w.wantCloud(before)
}

func TestCreateBeforeDestroyNeverInterruptsAccess(t *testing.T) {
	w := parallelWorld(t)
	old, next := w.vpc.Group("old", nil), w.vpc.Group("next", nil)
	pristine := w.Snapshot()
	root := kit.NewRoot(t, w.ProviderBlock()+access(w.cluster.ARN, from(w.nodes, old), ecrOnly, createFirst))
	root.MustApply()
	applied, stop := w.Snapshot(), w.guard(w.nodes, w.gate)
	root.Configure(w.ProviderBlock() + access(w.cluster.ARN, from(w.nodes, next), ecrOnly, createFirst))
	failToReplace := func() {
		t.Helper()
		result, err := root.Apply(t.Context(), "-replace="+address)
		if err == nil {
			t.Fatal("the replacement succeeded")
		}
		wantText(t, result.Text(), "Access denied")
		w.ClearFaults()
	}

	// The create fails once it has taken over the claim, and hands it back.
	w.denyReadAfter(createTags)
	failToReplace()
	w.wantCloud(applied)

	// This time it cannot hand it back, so both objects stay in the state.
	w.denyReadAfter(createTags)
	w.Inject(sandbox.Fault{Action: createTags, Nth: 2})
	failToReplace()
	w.wantSources(w.gate, 1, w.nodes, old, next)

	root.MustApply()
	w.wantSources(w.gate, 1, w.nodes, next)
	root.MustApply("-replace=" + address)
	w.wantSources(w.gate, 1, w.nodes, next)
	root.MustPlan(false)
	stop()
	root.MustDestroy()
	w.wantCloud(pristine)
}

func TestRenamingAClaimKeepsItsRuleThoughAnotherWouldDo(t *testing.T) {
	w := parallelWorld(t)
	u := w.user("before", w.nodes)
	w.must(u.apply())
	w.AddRule(w.gate, sandbox.Ingress("tcp", 0, 65535, w.nodes))
	u.spec.ClaimName = "after"
	w.must(u.apply())
	w.wantCalls(revoke, 0)
	u.wantSettled()
}

func TestRuleThatIsStillNeededSurvivesLosingItsTagsInMidRename(t *testing.T) {
	w := parallelWorld(t)
	u := w.user("before", w.nodes)
	w.must(u.apply())
	w.guard(w.nodes, w.gate)
	w.After(deleteTags, func(sandbox.Call) { w.strip(w.gate, w.nodes) })
	u.spec.ClaimName = "after"
	w.must(u.apply())
	w.wantCalls(deleteTags, 1)
	w.wantCalls(revoke, 0)
}

func TestMovingToAnotherRegionAddsBeforeItRevokes(t *testing.T) {
	w := parallelWorld(t)
	vpc := w.In(sandbox.DefaultAccount, "eu-west-1").VPC(sandbox.VPCSpec{})
	far, gate := vpc.Cluster(w.cluster.Name, sandbox.ClusterSpec{}), vpc.Group("endpoints", nil)
	vpc.Endpoint("sts", sandbox.EndpointSpec{Groups: []string{gate}})
	u := w.user("", w.nodes)
	w.must(u.apply())
	applied := w.Snapshot()
	u.spec.Region, u.spec.Sources = "eu-west-1", topology.Selection{Primary: true}

	for _, action := range []string{authorize, deleteTags} {
		w.Inject(sandbox.Fault{Action: action})
		w.wantError(u.apply(), action, "denied")
		w.wantCloud(applied)
	}
	w.must(u.apply())
	w.wantSources(gate, 1, far.Primary)
	w.wantSources(w.gate, 0)
	u.wantSettled()
}
