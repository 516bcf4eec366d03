package endpoints

import (
	"fmt"
	"testing"
	"time"

	"github.com/ekssg/terraform-provider-ekssg/internal/engine/rules"
	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
	"github.com/ekssg/terraform-provider-ekssg/internal/wiring"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

func TestThrottledRevokeSparesARuleThatWasClaimedMeanwhile(t *testing.T) {
	virtual(t, func(w *world) {
		leaver, joiner := w.user("leaver", w.nodes), w.user("joiner", w.nodes)
		w.Must(leaver.apply())
		w.guard(w.nodes, w.gate)
		w.Inject(sandbox.Fault{Action: revoke, Kind: sandbox.Throttled})
		w.Once(revoke, func() { w.together(joiner.apply) })
		w.Must(leaver.destroy())
		w.WantCalls(revoke, 1)
		joiner.wantSettled()
	})
}

// slowly starts an apply as Terraform does, a moment after the other changes and with a plan of its own first.
func slowly[Spec rules.Spec](u *user[Spec]) func() error {
	return func() error {
		time.Sleep(200 * time.Millisecond)
		u.preview()
		time.Sleep(200 * time.Millisecond)
		return u.apply()
	}
}

func TestRenamedResourceKeepsItsRule(t *testing.T) {
	for _, claimName := range []string{"same", "other"} {
		virtual(t, func(w *world) {
			unchanged, old, next := w.Unchanged(), w.user("same", w.nodes), w.user(claimName, w.nodes)
			w.Must(old.apply())
			w.SetDelay(time.Second)
			old.engine = w.Engine()
			next.engine = old.engine
			w.together(old.destroy, slowly(next))
			w.WantCalls(revoke, 0)
			w.wantSources(w.gate, 1, w.nodes)
			next.wantSettled()
			w.Must(next.destroy())
			unchanged()
		})
	}
}

func TestResourcesSwapTheirFlowsWithoutARevoke(t *testing.T) {
	inCluster(t, kit.Spec{}, func(w *world) {
		db, cache := w.database("db"), w.database("cache")
		first, second := w.access("first", flow("db", "pools", db, 5432)), w.access("second", flow("cache", "pools", cache, 6379))
		w.together(first.apply, second.apply)
		first.spec.Flows, second.spec.Flows = second.spec.Flows, first.spec.Flows
		first.engine = w.Engine()
		second.engine = first.engine
		w.SetStaleness(sandbox.Staleness{For: 5 * time.Second})
		w.together(first.apply, slowly(second))
		w.WantCalls(revoke, 0)
		first.wantSettled()
		second.wantSettled()
		w.Must(first.destroy())
		w.wantOurs(db, "in "+w.nodes+" TCP 5432")
		w.wantOurs(cache)
	})
}

func TestEndpointAccessHandsItsRuleToAFlow(t *testing.T) {
	virtual(t, func(w *world) {
		w.Pool("web", w.nodes)
		unchanged, old, next := w.Unchanged(), w.user("", w.nodes), w.access("", flow("ecr", "pools", "endpoint/ecr.api", 443))
		w.Must(old.apply())
		old.engine = w.Engine()
		next.engine = old.engine
		w.together(old.destroy, slowly(next))
		w.WantCalls(revoke, 0)
		w.Must(next.destroy())
		unchanged()
	})
}

func TestHandWrittenRuleWithOurDescriptionIsTakenOver(t *testing.T) {
	inCluster(t, kit.Spec{}, func(w *world) {
		db, rule := w.database("db"), sandbox.Ingress("tcp", 5432, 5432, w.nodes)
		unchanged := w.Unchanged()
		rule.Description = wiring.AccessDescription
		w.AddRule(db, rule)
		u := w.access("", flow("db", "pools", db, 5432))
		w.Must(u.apply())
		u.wantNoWarning()
		w.WantCalls(authorize, 0)
		w.Must(u.destroy())
		unchanged()
	})
}

func TestKilledCreateLeavesNoOrphanWhenTheConfigurationChanges(t *testing.T) {
	for claimName, keepsASource := range map[string]bool{"": true, "named": false} {
		virtual(t, func(w *world) {
			dropped, added := w.Group("dropped"), w.Group("added")
			unchanged, u := w.Unchanged(), w.user(claimName, w.nodes, dropped)
			u.killed(u.apply, 1)
			if u.spec.Sources.IDs = topology.NewIDs(added); keepsASource {
				u.spec.Sources.IDs = topology.NewIDs(added, w.nodes)
			}
			w.Must(u.apply())
			kit.WantPhrases(w.T, u.warnings(), w.rule(w.gate, dropped).ID, "go when this resource is destroyed")
			u.wantSettled()
			w.Must(u.apply())
			w.Must(u.destroy())
			unchanged()
		})
	}
}

func TestUnrelatedResourceWithTheDefaultClaimKeepsItsRules(t *testing.T) {
	virtual(t, func(w *world) {
		first, second := w.user("", w.nodes), w.user("", w.Cluster.Primary)
		w.Must(first.apply())
		w.Must(second.apply())
		second.wantNoWarning()
		w.Must(second.destroy())
		w.wantSources(w.gate, 1, w.nodes)
	})
}

func TestKilledUpdateLeavesNoOrphanUnderAClaimNameThatWasNeverSaved(t *testing.T) {
	for nth := 1; nth <= 3; nth++ {
		virtual(t, func(w *world) {
			added := w.Group("added")
			unchanged, u := w.Unchanged(), w.user("before", w.nodes)
			w.Must(u.apply())
			u.spec.ClaimName, u.spec.Sources.IDs = "after", topology.NewIDs(w.nodes, added)
			if !u.killed(u.apply, nth) {
				w.T.Fatalf("there is no write %d", nth)
			}
			w.Must(u.destroy())
			unchanged()
		})
	}
}

func TestDestroyUndoesAFailedWriteThatReadsDoNotShowYet(t *testing.T) {
	for _, refreshFirst := range []bool{false, true} {
		virtual(t, func(w *world) {
			unchanged, u := w.Unchanged(), w.user("", w.nodes)
			w.SetStaleness(sandbox.Staleness{For: 5 * time.Second})
			w.Once(authorize, func() { w.Deny(readRules) })
			w.Inject(sandbox.Fault{Action: authorize, Kind: sandbox.ReplyLost})
			w.WantError(u.apply(), "denied")
			if w.ClearFaults(); refreshFirst {
				u.refresh()
			}
			w.Must(u.destroy())
			unchanged()
		})
	}
}

func TestRollbackFindsAWriteWhoseReplyWasLostWhileReadsLag(t *testing.T) {
	virtual(t, func(w *world) {
		unchanged, u := w.Unchanged(), w.user("", w.nodes)
		w.SetStaleness(sandbox.Staleness{For: 5 * time.Second})
		w.Inject(sandbox.Fault{Action: authorize, Kind: sandbox.ReplyLost})
		w.Inject(sandbox.Fault{Action: authorize, Nth: 2})
		w.WantError(u.apply(), "denied")
		unchanged()
	})
}

func TestSourceThatIsAssociatedFromAnotherVPCIsAdmitted(t *testing.T) {
	virtual(t, func(w *world) {
		shared := w.VPC(sandbox.VPCSpec{}).Group("shared", nil)
		u := w.user("", shared, w.nodes)
		w.WantError(u.apply(), shared, "Associate it")
		w.Network.Associate(shared)
		denial := w.Deny("ec2:DescribeSecurityGroupVpcAssociations")
		w.WantError(u.apply(), shared, "Allow ec2:DescribeSecurityGroupVpcAssociations")
		denial.Remove()
		w.Must(u.apply())
		w.wantSources(w.gate, 1, shared, w.nodes)
		u.wantSettled()
	})
}

func TestSourceWithoutEgressGetsItUnlessAnotherGroupGivesIt(t *testing.T) {
	for _, alone := range []bool{true, false} {
		virtual(t, func(w *world) {
			w.closeEgress(w.nodes)
			groups, want := []string{w.nodes}, []string{"out " + w.gate + " TCP 443"}
			if !alone {
				groups, want = append(groups, w.Cluster.Primary), nil
			}
			w.Pool("web", groups...)
			unchanged, u := w.Unchanged(), w.user("", w.nodes)
			w.Must(u.apply())
			u.wantNoWarning()
			w.wantOurs(w.nodes, want...)
			w.wantPassing(flow("ecr", "pools", "endpoint/ecr.api", 443))
			u.wantSettled()
			w.Must(u.destroy())
			unchanged()
		})
	}
}

func TestRoleThatMayNotOpenEgressGetsAWarningAndAnEmptyPlan(t *testing.T) {
	for _, action := range []string{authorizeEgress, "ec2:DescribeNetworkInterfaces"} {
		virtual(t, func(w *world) {
			w.closeEgress(w.nodes)
			denial, u := w.Deny(action), w.user("", w.nodes)
			w.Must(u.apply())
			kit.WantPhrases(w.T, u.warnings(), "Egress to the endpoints was not opened", "Allow "+action)
			w.wantSources(w.gate, 1, w.nodes)
			u.wantSettled()

			// The state is now as one from before egress was handled.
			denial.Remove()
			u.wantSettled()
			kit.WantPhrases(w.T, u.warnings(), w.nodes+": allow egress to "+w.gate, "triggers")
			w.Must(u.apply())
			w.wantOurs(w.nodes, "out "+w.gate+" TCP 443")
			w.ClearRules(w.nodes)
			kit.WantPhrases(w.T, fmt.Sprint(u.refresh()), "allow egress")
		})
	}
}
