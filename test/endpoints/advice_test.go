package endpoints

import (
	"strings"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/internal/traffic"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

func TestRemovingAStrangersEntryWarnsThatTheNodesLoseItsPortToo(t *testing.T) {
	inCluster(t, bare, func(w *world) {
		bastion := w.server("bastion", w.Cluster.Primary).ID
		u := w.egress(keepHTTPS, flow("mail", bastion, "internet", 587))
		w.Must(u.apply())
		w.wantPassing(flow("", "pools", "internet", 587))
		if text := u.preview(); strings.Contains(text, "internet is cut") {
			w.T.Errorf("a plan that cuts nothing says %s", text)
		}

		u.spec.Keep, u.spec.Drop = []traffic.Flow{keepHTTPS}, []traffic.Flow{flow("mail", bastion, "internet", 587)}
		kit.WantPhrases(w.T, u.preview(), "The rest of the internet is cut", "managed/web")
	})
}

func TestMisspeltPlaceInDropIsAWarning(t *testing.T) {
	for place, warns := range map[string]bool{"group/ordres": true, "group/orders": false} {
		inCluster(t, bare, func(w *world) {
			w.admitting("orders", w.Network.CIDR)
			u := w.egress(keepHTTPS)
			u.spec.Drop = []traffic.Flow{flow("db", "", place, 5432)}
			if text := u.preview(); kit.Phrases("cuts nothing", "nearest is group/orders").MatchString(text) != warns {
				w.T.Errorf("for %s the plan says %s", place, text)
			}
			w.Must(u.apply())
			u.wantSteady()
		})
	}
}

func TestAccessNamesEveryMissingPlaceAtOnce(t *testing.T) {
	inCluster(t, kit.Spec{}, func(w *world) {
		u := w.access("", flow("a", "managed/wbe", "group/nothing", 5432), flow("b", "pools", "endpoint/sqs", 443))
		refusal := u.apply()
		for _, place := range []string{"managed/wbe", "group/nothing", "endpoint/sqs"} {
			w.WantError(refusal, place)
		}
		w.WantWrites(0)
	})
}

func TestAccessWarnsOfAGroupsOtherCarriersUnlessTheFlowNamesItOnThatSide(t *testing.T) {
	inCluster(t, bare, func(w *world) {
		db, primary := w.database("db"), w.Cluster.Primary
		blog := w.Network.Cluster("blog", sandbox.ClusterSpec{})
		for _, test := range []struct {
			from, to string
			warns    bool
		}{
			{"pools", db, true},
			{"pools " + primary, db, false},
			{primary, blog.Primary, false},
			{"pools", db + " " + primary, true},
		} {
			text := w.access("", flow("f", test.from, test.to, 5432)).preview()
			if kit.WantPhrases(w.T, text, "Rule changes"); strings.Contains(text, "opens more than its flow") != test.warns {
				w.T.Errorf("from %s to %s, the plan says %s", test.from, test.to, text)
			}
		}
	})
}

func TestEgressKeepsAControllersBalancerOnlyInTheFamiliesThatItAdmits(t *testing.T) {
	for _, admitsIPv6 := range []bool{false, true} {
		inCluster(t, dualStack, func(w *world) {
			web := w.Cluster.Expose("web", sandbox.ExposeSpec{})
			if admitsIPv6 {
				w.AddRule(web.Frontend, sandbox.Ingress("tcp", 80, 80, sandbox.AnyIPv6))
			}
			u := w.egress(keepHTTPS)
			w.Must(u.apply())
			w.wantPassing(flow("", "pools", w.InterfaceAddress(web.Interfaces[0]).String(), 80))
			opensIPv6 := false
			for _, rule := range w.Rules(w.Cluster.Primary) {
				opensIPv6 = opensIPv6 || rule.From == 80 && strings.Contains(rule.Peer, ":")
			}
			if opensIPv6 != admitsIPv6 {
				w.T.Errorf("admitsIPv6 is %t, and the primary has %v", admitsIPv6, w.Rules(w.Cluster.Primary))
			}
			u.wantSteady()
		})
	}
}
