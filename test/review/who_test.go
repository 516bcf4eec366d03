package review

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

var public = kit.Spec{VPC: sandbox.VPCSpec{Public: true}}

func TestWhoNamesTheClustersOwnPeersWithTheirPortsAndRules(t *testing.T) {
	run(t, kit.Spec{}, func(w world) {
		w.wantPeers("pools", "managed/web", "control_plane")
		w.wantPeers("pools 22")
		bastion := w.Group("bastion")
		w.host(bastion)
		rule := w.admit(22, bastion)
		peers := w.ask("who shop managed/web 22").Peers
		w.want("the bastion", fmt.Sprint(len(peers), peers[0].Place, peers[0].Ports), fmt.Sprint(1, bastion, []string{"tcp/22"}))
		kit.WantPhrases(w.T, strings.Join(peers[0].RuleIDs, " "), rule)
		out, _ := w.ekssg(0, "who shop pools", "")
		kit.WantPhrases(w.T, out, "pools can be reached by 3 peers", "managed/web on tcp/53, tcp/1025-65535, udp/53", bastion+" on tcp/22", "Not checked:")
		w.ClearRules(bastion)
		w.wantPeers("pools 22")
		w.WantWrites(0)
	})
}

func TestARuleForOneAddressNamesOneOfTwoLikeInterfaces(t *testing.T) {
	run(t, kit.Spec{}, func(w world) {
		tools := w.Group("tools")
		first, second := w.host(tools), w.host(tools)
		w.admit(22, w.InterfaceAddress(first).String()+"/32")
		w.wantPeers("pools 22", first)
		w.admit(22, w.InterfaceAddress(second).String()+"/32")
		w.wantPeers("pools 22", tools)
	})
}

func TestOutsideRangesAreThoseThatRulesACLsAndRoutesAllLetThrough(t *testing.T) {
	run(t, public, func(w world) {
		w.admit(22, "203.0.113.0/24")
		w.admit(22, "192.168.0.0/16")
		w.wantPeers("pools 22", "203.0.113.0/24")
		w.SetRoute(w.Network.MainRouteTable, "192.168.4.0/22", w.Network.Gateway(sandbox.TransitGateway))
		w.wantPeers("pools 22", "192.168.4.0/22", "203.0.113.0/24")
		w.admit(80, sandbox.AnyIPv4)
		w.SetACLEntry(w.Network.DefaultACL, sandbox.ACLEntry{Number: 7, Deny: true, CIDR: "198.51.100.0/24"})
		w.wantPeers("pools 80", "managed/web", "control_plane", "internet except 198.51.100.0/24", w.Network.CIDR, "192.168.4.0/22")
	})
}

func TestTheInternetIsNoPeerOfPrivateNodesButTheyReachIt(t *testing.T) {
	run(t, kit.Spec{}, func(w world) {
		w.admit(22, sandbox.AnyIPv4)
		w.wantPeers("pools 22", "managed/web", "control_plane", w.Network.CIDR)
		w.wantPeers("pools 443 --outbound", "control_plane", "internet", w.Network.CIDR)
		w.RemoveRoute(w.Network.MainRouteTable, sandbox.AnyIPv4)
		w.Network.Endpoint("s3", sandbox.EndpointSpec{Gateway: true})
		w.wantPeers("pools 443 --outbound", "control_plane", "s3", w.Network.CIDR)
	})
}

func TestThePublicEndpointsClientsArePeersOfTheControlPlane(t *testing.T) {
	run(t, kit.Spec{}, func(w world) {
		w.wantPeers("control_plane 443", "managed/web", "control_plane")
		w.Cluster.Change(func(c *sandbox.ClusterSpec) { c.PublicAccess, c.PublicAccessCIDRs = true, []string{"203.0.113.0/24"} })
		w.wantPeers("control_plane 443", "managed/web", "control_plane", "203.0.113.0/24")
	})
}

func TestAGroupOfAnotherVPCIsAPeerOnceARouteLeadsThere(t *testing.T) {
	run(t, kit.Spec{}, func(w world) {
		remote := w.VPC(sandbox.VPCSpec{CIDR: "172.20.0.0/16"}).Group("ci", nil)
		rule := w.admit(22, remote)
		w.wantPeers("pools 22")
		w.SetRoute(w.Network.MainRouteTable, "172.20.0.0/16", w.Network.Gateway(sandbox.TransitGateway))
		w.wantPeers("pools 22", remote)
		w.wantRules(map[string]string{rule: "other"})
	})
}

func TestWhoRefusesWhatItCannotAnswer(t *testing.T) {
	run(t, kit.Spec{}, func(w world) {
		for line, phrase := range map[string]string{
			"who shop": "ekssg who CLUSTER PLACE [PORT]", "who shop pools 0": "a port is a number", "who shop managed/wbe": "managed/web", "who shop pools 22 23": "the form is",
		} {
			_, errs := w.ekssg(2, line, "")
			kit.WantPhrases(w.T, strings.ToLower(errs), strings.ToLower(phrase))
		}
		w.Deny("ec2:DescribeNetworkAcls")
		out, _ := w.ekssg(0, "who shop pools", "")
		kit.WantPhrases(w.T, out, "Not checked:", "network ACLs")
		w.Deny("ec2:DescribeSecurityGroupRules")
		_, errs := w.ekssg(2, "who shop pools", "")
		kit.WantPhrases(w.T, errs, "ec2:DescribeSecurityGroupRules")
	})
}

func TestBothAnswersAreTheSameInTerraformAsInJSON(t *testing.T) {
	t.Parallel()
	w := world{World: kit.NewWorld(t, kit.Spec{})}
	w.Pool("web")
	w.admit(22, w.Group("gone"))
	w.admit(22, "10.0.0.0/8")
	root := w.Root("data \"ekssg_exposure\" \"this\" {\ncluster = \"shop\"\nport = 22\n}")
	root.MustApply()
	state := kit.Object[answer](root, "data.ekssg_exposure.this")
	w.want("peers", fmt.Sprint(len(state.Peers), state.Peers), fmt.Sprint(3, w.ask("who shop pools 22").Peers))
	w.want("rules", fmt.Sprint(state.Rules), fmt.Sprint(w.ask("rules shop").Rules))
}
