package paths

import (
	"fmt"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
	"github.com/ekssg/terraform-provider-ekssg/internal/traffic"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

func TestEveryWayToNameOneDatabaseGivesTheSameVerdict(t *testing.T) {
	run(t, kit.Spec{}, func(w world) {
		db, admins := w.Group("db"), w.Group("admins")
		eni := w.database(db, admins)
		address := w.InterfaceAddress(eni).String()
		places := []string{db, eni, address, w.PrefixList("db", sandbox.PrefixListSpec{CIDRs: []string{address + "/32"}})}
		for _, place := range places {
			w.ask("pools", place, 5432, "blocked [security_group]", "[ingress on", "from "+w.Cluster.Node+"]")
		}
		rule := w.AddRule(admins, sandbox.Ingress("tcp", 5432, 5432, w.Cluster.Node))
		for _, place := range places {
			w.ask("pools", place, 5432, "allowed", rule)
		}
		w.ask(w.web.Nodes[0].ID, db, 5432, "allowed")
		w.ask(w.InterfaceAddress(w.web.Nodes[0].Interface).String(), db, 5432, "allowed")
		w.ask(w.Network.Subnets[0], db, 5432, "blocked", "from 10.0.0.0/18]")
	})
}

func TestARunnerNeedsARuleAndARouteBack(t *testing.T) {
	run(t, kit.Spec{}, func(w world) {
		w.ask("10.20.0.9/24", "control_plane", 443, "10.20.0.0/24 > control_plane TCP 443 blocked [security_group route]",
			"[ingress on "+w.Cluster.Additional+" for TCP 443 from 10.20.0.0/24]")
		w.AddRule(w.Cluster.Additional, kit.HTTPS("10.20.0.0/25"))
		w.SetRoute(w.Network.MainRouteTable, "10.20.0.0/16", w.Network.Gateway(sandbox.TransitGateway))
		w.ask("10.20.0.0/24", "control_plane", 443, "blocked [security_group]", "10.20.0.128/25 is left out")
		w.AddRule(w.Cluster.Additional, kit.HTTPS("10.20.0.128/25"))
		w.ask("10.20.0.0/24", "control_plane", 443, "allowed", "judged up to transit gateway")
		w.ask("fd00:7::/48", "control_plane", 443, "blocked [route]", "control_plane has no IPv6 address")
		w.ask("10.20.0.0/24", "internet", 443, "unknown", "neither")
	})
}

func TestARangeIsAllowedOnlyIfAllOfItIsAndBlockedOnlyIfNoneIs(t *testing.T) {
	run(t, kit.Spec{}, func(w world) {
		lb := w.Group("lb")
		allow := w.flow(lb, "pools", topology.Ports{Protocol: "tcp", From: 30000, To: 32767})
		forbid := allow
		forbid.ExpectBlocked = true
		w.wantFlow(forbid, "blocked [security_group]", "[]")
		w.AddRule(w.Cluster.Node, sandbox.Ingress("tcp", 30000, 31000, lb))
		w.wantFlow(allow, "blocked", "allows TCP 31001-32767")
		w.wantFlow(forbid, "allowed", "TCP 30000-31000 gets through")
		if w.check(traffic.Options{Flows: []traffic.Flow{forbid}}).OK() {
			w.T.Error("a flow that should be blocked gets through, and the report is ok")
		}
		w.AddRule(w.Cluster.Node, sandbox.Ingress("tcp", 31001, 65535, lb))
		w.wantFlow(allow, "allowed")
	})
}

func TestTheInternetReachesOnlyWhatIsPublic(t *testing.T) {
	t.Parallel()
	for public, want := range map[bool]string{false: "blocked [route]", true: "allowed"} {
		t.Run(fmt.Sprint(public), func(t *testing.T) {
			run(t, kit.Spec{VPC: sandbox.VPCSpec{Public: public}}, func(w world) {
				flow := w.flow("internet", "pools", topology.AllTraffic)
				flow.ExpectBlocked = true
				w.wantFlow(flow, "blocked [security_group")
				w.AddRule(w.Cluster.Node, sandbox.Ingress("udp", 4500, 4500, "192.0.2.7/32"))
				w.wantFlow(flow, map[bool]string{false: "blocked", true: "allowed"}[public])
				w.AddRule(w.Cluster.Node, sandbox.Ingress("tcp", 22, 22, sandbox.AnyIPv4))
				w.ask("0.0.0.0/0", w.web.Nodes[0].ID, 22, want)
			})
		})
	}
}

func TestAPlaceThatDoesNotExistIsUnknownWithItsNearMatch(t *testing.T) {
	run(t, kit.Spec{}, func(w world) {
		w.Endpoint("sts", w.Cluster.Node)
		w.ask("managed/wbe", "control_plane", 443, "unknown", "no pool managed/wbe", "managed/web")
		w.ask("pools", "endpoint/sst", 443, "unknown", "endpoint/sts")
		w.ask("pools", "endpoint/com.amazonaws."+w.Region+".sts", 443, "allowed")
		for _, place := range []string{"sg-00000000", "eni-00000000", "i-00000000", "subnet-00000000", "pl-00000000", "vpce-00000000", "load_balancer/none"} {
			w.ask("pools", place, 443, "unknown", "there is no", place)
		}
	})
}

func TestAMissingRuleOpensTheLeastThatWillDo(t *testing.T) {
	run(t, kit.Spec{}, func(w world) {
		monitoring, own, db := w.Group("monitoring"), w.Group("batch"), w.Group("db")
		w.Network.Interface(sandbox.InterfaceSpec{Groups: []string{monitoring}})
		w.Cluster.Leak(sandbox.LeakSpec{Groups: []string{own, w.Cluster.Node}})
		w.Pool("batch", monitoring, own, w.Cluster.Node, w.Cluster.Primary)
		eni := w.database(db, monitoring, w.Network.DefaultGroup)
		w.ask("managed/batch", eni, 5432, "[ingress on "+db+" for TCP 5432 from "+own+"]")
		both := "[ingress on " + db + " for TCP 5432 from " + w.Cluster.Node + "]"
		w.ask("pools", eni, 5432, "managed/batch", both, "managed/web", both)
		listed := w.flow("managed/batch", eni, topology.OnePort("tcp", 5432))
		listed.From = append(listed.From, w.flow("managed/web", eni, listed.Ports).From...)
		w.wantFlow(listed, "managed/batch", both, "managed/web", both)
		// The running nodes need a rule that names the shared group, and that serves the new ones too.
		w.StalePool("old", 1, []string{w.Cluster.Node}, []string{w.Cluster.Node, w.Group("new")})
		w.ask("self_managed/old", eni, 5432, both)
	})
}

func TestWithoutARuleThePathsThatLeanOnItAreBlocked(t *testing.T) {
	run(t, kit.Spec{}, func(w world) {
		var open topology.IDs
		for _, rule := range w.Rules(w.Cluster.Primary) {
			if rule.Peer == sandbox.AnyIPv4 {
				open = open.With(rule.ID)
			}
		}
		var broken []string
		for _, p := range w.check(traffic.Options{WithoutRuleIDs: open}).Paths {
			if !p.Holds() && !p.Advisory {
				broken = append(broken, string(p.Purpose))
			}
		}
		kit.WantIDs(w.T, broken, "kubelet")
	})
}

func TestNarrowEgressIsJudgedAgainstWhereADestinationIs(t *testing.T) {
	run(t, kit.Spec{}, func(w world) {
		narrow, db := w.Group("narrow"), w.Group("db")
		w.ClearRules(narrow)
		w.AddRule(narrow, sandbox.Egress("tcp", 5432, 5432, "10.0.0.0/18"))
		w.AddRule(db, sandbox.Ingress("tcp", 5432, 5432, w.Network.CIDR))
		w.Pool("narrow", narrow)
		// With no interface yet it could be in any subnet; then it is in the one that egress covers; then also in another.
		for i, want := range []string{"unknown", "allowed", "blocked"} {
			w.ask("managed/narrow", db, 5432, "TCP 5432 "+want)
			w.Network.Interface(sandbox.InterfaceSpec{Groups: []string{db}, Subnet: w.Network.Subnets[i], Requester: "amazon-rds"})
		}
	})
}
