package endpoints

import (
	"slices"
	"strings"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/internal/traffic"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

func blocked(f traffic.Flow) traffic.Flow {
	f.ExpectBlocked = true
	return f
}

func TestRangeWritesNothingOnTheStrangersInIt(t *testing.T) {
	inCluster(t, kit.Spec{}, func(w *world) {
		// The nodes of one pool share the payroll server's group, and have one of their own too.
		payroll, own, blog := w.Group("payroll"), w.Group("own"), w.Network.Cluster("blog", sandbox.ClusterSpec{})
		w.closeEgress(payroll)
		w.server("payroll", payroll)
		w.server("forgotten", w.Network.DefaultGroup)
		w.Pool("mixed", own, payroll)
		u := w.access("", flow("ssh", "pools", "10.0.0.0/18", 22), flow("api", w.Network.Subnets[0], "control_plane", 443))
		blog.Managed("web", sandbox.PoolSpec{Nodes: 1})
		w.Must(u.apply())
		kit.WantPhrases(w.T, u.warnings(), "still block", "ssh", payroll)
		kit.WantPhrases(w.T, u.warnings(), "still block", "ssh", blog.Primary)
		for _, group := range []string{payroll, blog.Primary, w.Network.DefaultGroup} {
			w.wantOurs(group)
		}
		w.wantPassing(flow("", "managed/web", own+" "+w.nodes, 22))
		u.wantSteady()

		u.spec.Flows[0] = flow("ssh", "pools", "10.0.0.0/18 "+payroll, 22)
		w.Must(u.apply())
		w.wantPassing(flow("", "pools", payroll, 22))
	})
}

func TestSubnetThatHoldsOnlyTheClusterIsOpenedWithoutAWord(t *testing.T) {
	inCluster(t, kit.Spec{}, func(w *world) {
		u := w.access("", flow("api", w.Network.Subnets[0], "control_plane", 443))
		w.Must(u.apply())
		w.wantPassing(u.spec.Flows...)
		if strings.Contains(u.warnings(), "still block") {
			w.T.Errorf("warned: %s", u.warnings())
		}
	})
}

func TestRuleOnAGroupThatAStrangerCarriesNowStaysUntilItsFlowChanges(t *testing.T) {
	inCluster(t, kit.Spec{}, func(w *world) {
		own := w.Group("own")
		pool, u := w.Pool("apart", own), w.access("", flow("metrics", "172.20.0.0/24", "10.0.0.0/18", 9100))
		w.Must(u.apply())
		pool.Delete()
		w.server("payroll", own)
		u.wantNothingToDo()
		w.wantOurs(own, "in 172.20.0.0/24 TCP 9100")
		u.spec.Flows[0].Ports.To++
		w.Must(u.apply())
		w.wantOurs(own)
	})
}

func TestGroupThatAStrangerSharesIsUsedOnlyWhenNamed(t *testing.T) {
	for _, side := range []string{"from", "to"} {
		inCluster(t, kit.Spec{}, func(w *world) {
			bastion, u := w.server("bastion", w.nodes), w.access("", flow("ssh", "172.20.0.0/24", "pools", 22))
			places := &u.spec.Flows[0].To
			if side == "from" {
				u.spec.Flows[0], places = flow("db", "pools", w.database("db"), 5432), &u.spec.Flows[0].From
			}
			w.WantError(u.apply(), "also serve strangers", bastion.ID, `add "`+w.nodes+`" to its `+side)
			w.WantWrites(0)
			*places = append(*places, flow("", w.nodes, "", 0).From...)
			w.Must(u.apply())
			w.wantPassing(u.spec.Flows...)
		})
	}
}

func TestInstanceThatSharesItsGroupIsAdmittedByAddress(t *testing.T) {
	inCluster(t, kit.Spec{}, func(w *world) {
		servers := w.Group("servers")
		bastion, payroll := w.server("bastion", servers), w.server("payroll", servers)
		u := w.access("", flow("api", bastion.ID, "control_plane", 443))
		w.Must(u.apply())
		w.wantPassing(u.spec.Flows...)
		w.wantBlocked(flow("", payroll.ID, "control_plane", 443))
		u.wantSteady()
	})
}

func TestPrefixListCountsAsTheAddressesThatItHolds(t *testing.T) {
	for _, entries := range [][]string{{"192.0.2.0/24", sandbox.AnyIPv4}, {"12.0.0.0/8", "13.0.0.0/8"}, {"192.0.2.0/24"}} {
		inCluster(t, kit.Spec{}, func(w *world) {
			list := w.PrefixList("offices", sandbox.PrefixListSpec{CIDRs: entries})
			u := w.access("", flow("ssh", list, "pools", 22))
			if len(entries) > 1 {
				w.WantError(u.apply(), list, "allow_public = true")
				w.WantWrites(0)
				u.spec.AllowPublic = true
			}
			w.Must(u.apply())
			w.wantOurs(w.nodes, "in "+list+" TCP 22")
			// Such a state comes from a version that did not look into lists.
			u.spec.AllowPublic = false
			u.wantSettled()
		})
	}
}

func TestNoRuleOpensAnyPartOfABlockedFlow(t *testing.T) {
	// Each case returns a flow to open, one that it would let through, and one that it would not.
	for name, build := range map[string]func(w *world) (open, overlapping, apart traffic.Flow){
		"ports and addresses within the flow's": func(*world) (_, _, _ traffic.Flow) {
			wide := flow("office", "10.20.0.0/16", "pools", 1)
			wide.Ports.To = 1024
			return wide, flow("shut", "10.20.0.0/24", "pools", 22), flow("shut", "10.21.0.0/24", "pools", 22)
		},
		"a pool that shares the group": func(w *world) (_, _, _ traffic.Flow) {
			db := w.database("db")
			w.Pool("batch")
			w.Pool("apart", w.Group("apart"))
			return flow("db", "managed/web", db, 5432), flow("shut", "managed/batch", db, 5432), flow("shut", "managed/apart", db, 5432)
		},
		"an egress rule": func(w *world) (_, _, _ traffic.Flow) {
			w.closeEgress(w.nodes)
			return flow("web", "pools", "internet", 443), flow("shut", "pools", "203.0.113.7", 443), flow("shut", "pools", "203.0.113.7", 80)
		},
		"a flow that someone else's rule opens in part": func(w *world) (_, _, _ traffic.Flow) {
			w.AddRule(w.nodes, sandbox.Ingress("tcp", 22, 22, "10.20.0.0/25"))
			return flow("ssh", "10.20.0.200", "pools", 22), flow("shut", "10.20.0.0/24", "pools", 22), flow("shut", "10.20.0.0/25", "pools", 22)
		},
	} {
		t.Run(name, func(t *testing.T) {
			inCluster(t, kit.Spec{}, func(w *world) {
				open, overlapping, apart := build(w)
				u := w.access("", open, blocked(overlapping))
				w.WantError(u.apply(), `"shut" must stay blocked`, open.Name)
				w.WantWrites(0)
				u.spec.Flows[1] = blocked(apart)
				w.Must(u.apply())
				w.wantPassing(open)
				// Such a state comes from a version that did not check.
				u.spec.Flows = slices.Concat(u.spec.Flows, []traffic.Flow{blocked(overlapping)})
				u.wantSettled()
			})
		})
	}
}
