package endpoints

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

// wantNothingToDo wants an empty plan, and an apply that writes nothing.
func (u *user[Spec]) wantNothingToDo() {
	u.w.T.Helper()
	u.w.ResetCalls()
	u.wantSettled()
	u.w.Must(u.apply())
	u.wantSettled()
	u.w.WantWrites(0)
}

func (w *world) spot(groups ...string) *sandbox.Pool {
	return w.Cluster.Karpenter("spot", sandbox.PoolSpec{Nodes: 1, Groups: groups})
}

func TestFlowKeepsItsRulesWhileAPoolCannotBeSeen(t *testing.T) {
	// Each case adds a pool, and returns the place to name, the pool's group, and what hides the pool.
	for name, build := range map[string]func(w *world, own string) (string, string, func()){
		"Karpenter":          func(w *world, own string) (string, string, func()) { return "pools", own, w.spot(own).Delete },
		"Karpenter, by name": func(w *world, own string) (string, string, func()) { return "karpenter/spot", own, w.spot(own).Delete },
		"Auto Mode": func(w *world, own string) (string, string, func()) {
			return "pools", own, w.Cluster.AutoMode("general", sandbox.PoolSpec{Nodes: 1, Groups: []string{own}}).Delete
		},
		"Fargate": func(w *world, _ string) (string, string, func()) {
			w.Cluster.FargateProfile("jobs")
			return "pools", w.Cluster.Primary, func() { w.Deny("eks:ListFargateProfiles") }
		},
	} {
		t.Run(name, func(t *testing.T) {
			inCluster(t, kit.Spec{}, func(w *world) {
				db := w.database("db")
				place, group, hide := build(w, w.Group("own"))
				u := w.access("", flow("database", place, db, 5432), flow("metrics", "172.20.0.0/24", place, 9100))
				w.Must(u.apply())
				hide()
				u.wantNothingToDo()
				w.rule(db, group)
				w.wantOurs(group, "in 172.20.0.0/24 TCP 9100")
				w.Must(u.destroy())
				w.wantOurs(db)
			})
		})
	}
}

func TestRuleOfAPoolGoesWhenThePoolIsKnownNotToNeedIt(t *testing.T) {
	for name, retire := range map[string]func(w *world, u *accessUser){
		"its next nodes have other groups": func(w *world, _ *accessUser) { w.spot(w.nodes) },
		"the flow leaves it out":           func(_ *world, u *accessUser) { u.spec.Flows[0].From = flow("", "managed/web", "", 0).From },
	} {
		t.Run(name, func(t *testing.T) {
			inCluster(t, kit.Spec{}, func(w *world) {
				db, own := w.database("db"), w.Group("own")
				spot, managed, u := w.spot(own), w.Pool("apart", w.Group("apart")), w.access("", flow("database", "pools", db, 5432))
				w.Must(u.apply())
				spot.Delete()
				managed.Delete()
				w.Must(u.apply())
				w.wantOurs(db, "in "+w.nodes+" TCP 5432", "in "+own+" TCP 5432")
				retire(w, u)
				w.Must(u.apply())
				w.wantOurs(db, "in "+w.nodes+" TCP 5432")
			})
		})
	}
}

func TestEgressStillLetsTheNextNodeOfAnEmptyPoolBoot(t *testing.T) {
	inPrivateCluster(t, kit.Spec{}, func(w *world) {
		logs := w.Group("logs")
		w.AddRule(logs, kit.HTTPS(w.Network.CIDR))
		endpoint := w.endpoint("logs", logs)
		spot, u := w.spot(w.Cluster.Primary), w.egress(flow("mail", "pools", "10.0.200.25", 25))
		w.Must(u.apply())
		spot.Delete()
		u.wantNothingToDo()

		w.DeleteEndpoint(endpoint.ID)
		kit.WantPhrases(w.T, fmt.Sprint(u.refresh()), "release", logs)
		w.Must(u.apply())
		w.spot(w.Cluster.Primary)
		w.wantPassing(flow("boot", "pools", "endpoint/ecr.api s3", 443), flow("mail", "pools", "10.0.200.25", 25))
	})
}

func TestImpliedFlowIsKeptWhileItsPodsAreAwayAndGoesWithItsRule(t *testing.T) {
	inCluster(t, bare, func(w *world) {
		db, job := w.database("db"), w.Group("job")
		w.closeEgress(job)
		ingress := w.AddRule(db, sandbox.Ingress("tcp", 5432, 5432, job))
		pod, u := w.BranchInterface(w.Pool("batch").InstanceIDs()[0], job, w.Cluster.Primary), w.egress(keepHTTPS)
		w.Must(u.apply())
		w.DeleteInterface(pod)
		u.wantNothingToDo()
		w.wantOurs(w.Cluster.Primary, "out 0.0.0.0/0 TCP 443", "out "+db+" TCP 5432")
		w.RemoveRule(ingress)
		w.Must(u.apply())
		w.wantOurs(w.Cluster.Primary, "out 0.0.0.0/0 TCP 443")
	})
}

func TestFlowToASubnetKeepsTheRulesOfAnEmptyPoolInIt(t *testing.T) {
	inCluster(t, kit.Spec{}, func(w *world) {
		own := w.Group("own")
		w.closeEgress(own)
		subnets := strings.Join(w.Network.Subnets, " ")
		spot, u := w.spot(own), w.access("", flow("metrics", "172.20.0.0/24", subnets, 9100), flow("mail", w.Network.CIDR, "192.0.2.25", 25))
		w.Must(u.apply())
		u.wantSteady()
		spot.Delete()
		u.wantNothingToDo()
		w.wantOurs(own, "in 172.20.0.0/24 TCP 9100", "out 192.0.2.25/32 TCP 25")
	})
}
