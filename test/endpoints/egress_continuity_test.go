package endpoints

import (
	"testing"
	"time"

	"github.com/ekssg/terraform-provider-ekssg/internal/engine/rules"
	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
	"github.com/ekssg/terraform-provider-ekssg/internal/traffic"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

func TestKillAtAnyWriteLeavesAClusterThatWorksAndIsFinishedLater(t *testing.T) {
	for nth, more := 1, true; more; nth++ {
		inCluster(t, dualStack, func(w *world) {
			w.AddRule(w.database("db"), sandbox.Ingress("tcp", 5432, 5432, w.Cluster.Primary))
			unchanged, u := w.reopened(), w.egress(keepHTTPS, flow("mail", "", "192.0.2.1", 25))
			w.guardPaths()
			more = u.killed(u.apply, nth)
			u.spec.Keep = u.spec.Keep[:1]
			w.Must(u.apply())
			w.wantClosed()
			u.wantSettled()
			if u.killed(u.destroy, nth) {
				more = true
				u.refresh()
				w.Must(u.destroy())
			}
			unchanged()
		})
	}
}

func TestFailedCloseIsRolledBack(t *testing.T) {
	for _, action := range []string{authorizeEgress, createTags, revokeEgress} {
		inCluster(t, kit.Spec{}, func(w *world) {
			unchanged, u := w.reopened(), w.egress()
			w.guardPaths()
			w.Inject(sandbox.Fault{Action: action})
			w.WantError(u.apply(), action, "denied")
			if unchanged(); u.state != nil {
				w.T.Errorf("the state is %+v", u.state)
			}
		})
	}
}

func TestThrottledCloseSeesAFlowThatCameMeanwhile(t *testing.T) {
	inCluster(t, bare, func(w *world) {
		db := w.database("db")
		w.Inject(sandbox.Fault{Action: revokeEgress, Kind: sandbox.Throttled})
		added := false
		w.After(revokeEgress, func(sandbox.Call) {
			if !added {
				added = true
				w.AddRule(db, sandbox.Ingress("tcp", 5432, 5432, w.Cluster.Primary))
			} else {
				w.wantOurs(w.Cluster.Primary, "out 0.0.0.0/0 TCP 443", "out "+db+" TCP 5432")
			}
		})
		w.Must(w.egress(keepHTTPS).apply())
		w.WantCalls(revokeEgress, 2)
	})
}

func TestFlowsThatLeanedOnTheOpenRuleSurviveInAnyOrder(t *testing.T) {
	for _, order := range []string{"egress first", "egress last", "at once", "at once, with lagging reads"} {
		t.Run(order, func(t *testing.T) {
			inCluster(t, bare, func(w *world) {
				db, cache := w.database("db"), w.database("cache")
				w.AddRule(cache, sandbox.Ingress("tcp", 6379, 6379, w.Network.CIDR))
				w.Network.Endpoint("logs", sandbox.EndpointSpec{Groups: []string{w.Group("logs")}, NoPrivateDNS: true})
				flows := []traffic.Flow{flow("db", "pools", db, 5432), flow("cache", "pools", cache, 6379), flow("mail", "pools", "192.0.2.1", 25)}
				unchanged := w.reopened()
				access, endpoints, egress := w.access("", flows...), w.user("", w.Cluster.Primary), w.egress(keepHTTPS)
				endpoints.spec.Endpoints.Services = topology.IDs{"logs"}
				switch order {
				case "egress first":
					w.together(egress.apply)
					w.together(access.apply, endpoints.apply)
				case "egress last":
					w.together(access.apply, endpoints.apply)
					stop := w.guardPaths(flows...)
					w.together(egress.apply)
					stop()
				case "at once, with lagging reads":
					w.SetStaleness(sandbox.Staleness{For: 5 * time.Second})
					fallthrough
				default:
					access.engine = w.Engine()
					endpoints.engine, egress.engine = access.engine, access.engine
					w.together(egress.apply, access.apply, endpoints.apply)
					access.engine, endpoints.engine, egress.engine = nil, nil, nil
				}
				w.wantClosed()
				w.wantPassing(append(flows, flow("logs", "pools", "endpoint/logs", 443))...)
				access.wantSettled()
				endpoints.wantSettled()
				egress.wantSettled()
				w.Must(egress.destroy())
				w.wantPassing(flows...)
				access.wantSettled()
				w.together(access.destroy, endpoints.destroy)
				unchanged()
			})
		})
	}
}

func TestReplacedOrRenamedEgressNeverReopens(t *testing.T) {
	for _, how := range []string{"created first", "created first in an earlier apply", "renamed"} {
		t.Run(how, func(t *testing.T) {
			inCluster(t, bare, func(w *world) {
				unchanged, old, next := w.reopened(), w.egress(keepHTTPS, flow("mail", "", "192.0.2.1", 25)), w.egress(keepHTTPS)
				w.Must(old.apply())
				w.guardPaths()
				stop := w.After("ec2:*", func(sandbox.Call) { w.wantClosed() })
				if how != "created first in an earlier apply" {
					old.engine = w.Engine()
					next.engine = old.engine
				}
				if how == "renamed" {
					w.together(old.destroy, next.apply)
				} else {
					w.Must(next.apply())
					w.Must(old.destroy())
				}
				stop()
				w.wantOurs(w.Cluster.Primary, "out 0.0.0.0/0 TCP 443")
				next.engine = nil
				next.wantSettled()
				w.Must(next.destroy())
				unchanged()
			})
		})
	}
}

func TestEgressFollowsAChangeOfClusterAndReopensTheOldOne(t *testing.T) {
	inCluster(t, bare, func(w *world) {
		blog := w.Network.Cluster("blog", sandbox.ClusterSpec{})
		blog.Managed("web", sandbox.PoolSpec{Nodes: 1})
		unchanged, u := w.reopened(), w.egress(keepHTTPS)
		w.Must(u.apply())
		u.spec.Cluster.Name = blog.Name
		w.Must(u.apply())
		w.wantOurs(w.Cluster.Primary)
		if old, next := w.openEgress(w.Cluster.Primary), w.openEgress(blog.Primary); len(old) != 1 || len(next) != 0 {
			w.T.Errorf("the old primary has %v, and the new one %v", old, next)
		}
		w.Must(u.destroy())
		unchanged()
	})
}

func TestImportedEgressKnowsWhatToPutBack(t *testing.T) {
	inCluster(t, bare, func(w *world) {
		unchanged, u := w.reopened(), w.egress()
		_, err := rules.ImportEgress(w.T.Context(), w.Op(), &u.spec)
		w.WantError(err, "Nothing to import", w.Cluster.Primary)
		w.Must(w.egress(keepHTTPS).apply())
		state, err := rules.ImportEgress(w.T.Context(), w.Op(), &u.spec)
		w.Must(err)
		u.state = &state
		u.wantSettled()
		w.Must(u.destroy())
		unchanged()
	})
}

func TestRevokingTheOpenRuleAgainWaitsForReadsToShowIt(t *testing.T) {
	inCluster(t, kit.Spec{}, func(w *world) {
		u := w.egress()
		w.Must(u.apply())
		w.AddRule(w.Cluster.Primary, sandbox.Egress(sandbox.AllProtocols, -1, -1, sandbox.AnyIPv4))
		w.SetStaleness(sandbox.Staleness{For: 5 * time.Second})
		w.Must(u.apply())
		u.wantSettled()
	})
}

func TestClosingEgressDoesNotCutAFlowToASubnet(t *testing.T) {
	inCluster(t, bare, func(w *world) {
		// A load balancer without groups has no ingress rule that could imply the flow.
		w.Network.Balancer("internal", sandbox.BalancerSpec{Type: sandbox.Network})
		access := w.access("", flow("services", "pools", w.Network.Subnets[0], 8080))
		w.Must(access.apply())
		defer w.guardPaths(access.spec.Flows...)()
		w.Must(w.egress(keepHTTPS).apply())
		access.wantSettled()
	})
}
