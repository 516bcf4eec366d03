package endpoints

import (
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

func TestKeepThatNamesAnEmptyPoolStillApplies(t *testing.T) {
	inCluster(t, kit.Spec{}, func(w *world) {
		own := w.Group("own")
		w.closeEgress(own)
		spot := w.spot(own, w.Cluster.Primary)
		hooks := w.Group("hooks")
		w.AddRule(hooks, sandbox.Ingress("tcp", 8080, 8080, w.Network.CIDR))
		apart := w.Cluster.Karpenter("apart", sandbox.PoolSpec{Nodes: 1, Groups: []string{hooks}})
		u := w.egress(keepHTTPS, flow("mail", "karpenter/spot", "10.0.200.25", 25), flow("hook", "", "karpenter/apart", 8080))
		w.Must(u.apply())
		spot.Delete()
		apart.Delete()
		u.wantNothingToDo()
	})
}

func TestKeepWithoutFromWaitsForAnEmptyPool(t *testing.T) {
	inCluster(t, kit.Spec{}, func(w *world) {
		// The control plane has another way out, so only the pool needs the rule.
		w.AddRule(w.Cluster.Additional, sandbox.Egress("tcp", 25, 25, "0.0.0.0/0"))
		spot, u := w.spot(w.Cluster.Primary), w.egress(keepHTTPS, flow("mail", "", "198.51.100.25", 25))
		w.Must(u.apply())
		spot.Delete()
		u.wantNothingToDo()
	})
}

func TestControlPlaneStillReachesTheNextNodeOfAnEmptyPool(t *testing.T) {
	inCluster(t, kit.Spec{}, func(w *world) {
		own := w.Group("own")
		ingress := w.AddRule(own, sandbox.Ingress("tcp", 10250, 10250, w.Network.CIDR))
		spot, u := w.spot(own), w.egress(keepHTTPS)
		w.Must(u.apply())
		spot.Delete()
		u.wantNothingToDo()

		// This is how the guide says to free a group for deletion.
		w.RemoveRule(ingress)
		w.Must(u.apply())
		for _, rule := range w.Rules(w.Cluster.Primary) {
			if rule.Peer == own {
				w.T.Errorf("%+v still names the pool's group", rule)
			}
		}
	})
}

func TestRuleOfAnEmptyPoolSurvivesBeingMerged(t *testing.T) {
	inCluster(t, kit.Spec{}, func(w *world) {
		mail := flow("mail", "pools", "198.51.100.25", 25)
		spot, u := w.spot(w.Cluster.Primary), w.egress(keepHTTPS, mail)
		w.Must(u.apply())
		spot.Delete()
		u.spec.Keep = append(u.spec.Keep, flow("next", "control_plane", "198.51.100.25", 26))
		w.Must(u.apply())
		u.wantSteady()
		w.spot(w.Cluster.Primary)
		w.wantPassing(mail)
	})
}

func TestEgressOfAClusterThatScalesToZeroHasNothingToDo(t *testing.T) {
	kit.Virtual(t, bare, func(base *kit.World) {
		w := &world{World: base}
		pool, u := w.Cluster.AutoMode("general", sandbox.PoolSpec{Nodes: 1, Groups: []string{w.Cluster.Primary}}), w.egress(keepHTTPS)
		w.Must(u.apply())
		pool.Delete()
		u.wantNothingToDo()
	})
}

func TestDroppedKeepThatStaysForAnEmptyPoolIsWarnedOf(t *testing.T) {
	inCluster(t, kit.Spec{}, func(w *world) {
		spot, u := w.spot(w.Cluster.Primary), w.egress(keepHTTPS)
		w.Must(u.apply())
		spot.Delete()
		u.spec.Keep = nil
		kit.WantPhrases(w.T, u.preview(), "stay", "allows egress to 0.0.0.0/0 on TCP 443, for karpenter/spot", "-replace")
	})
}

func TestChangedFlowKeepsTheRulesOfAnEmptyPoolOrWarnsThatItCannot(t *testing.T) {
	inCluster(t, kit.Spec{}, func(w *world) {
		db, own := w.database("db"), w.Group("own")
		spot, u := w.spot(own), w.access("", flow("data", "pools", db, 5432))
		w.Must(u.apply())
		spot.Delete()
		u.spec.Flows[0] = flow("renamed", "pools", db+" "+w.database("replica"), 5432)
		w.Must(u.apply())
		u.wantNoWarning()
		u.wantNothingToDo()
		w.rule(db, own)

		u.spec.Flows[0] = flow("renamed", "pools", db, 5433)
		kit.WantPhrases(w.T, u.preview(), "loses rules", "admits "+own, "karpenter/spot")
		w.Must(u.apply())
		kit.WantPhrases(w.T, u.warnings(), "loses rules", "admits "+own, "karpenter/spot")
	})
}

func TestRenamedKeepStillWaitsForAnEmptyPool(t *testing.T) {
	inCluster(t, kit.Spec{}, func(w *world) {
		mail := flow("mail", "pools", "198.51.100.25", 25)
		spot, u := w.spot(w.Cluster.Primary), w.egress(keepHTTPS, mail)
		w.Must(u.apply())
		spot.Delete()
		u.spec.Keep[1].Name = "renamed"
		w.Must(u.apply())
		u.wantSteady()
		w.spot(w.Cluster.Primary)
		w.wantPassing(mail)
	})
}
