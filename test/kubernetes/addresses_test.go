package kubernetes

import (
	"slices"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
)

func (w world) wantNoError(flags ...string) {
	w.T.Helper()
	if found := w.findings(append(flags, "shop")...); slices.ContainsFunc(found, func(f finding) bool { return f.Severity == "error" }) {
		w.T.Errorf("want no error; got %+v", found)
	}
}

func TestAnENIConfigsSubnetMustHaveAddressesBeforeAnyPodIsInIt(t *testing.T) {
	w := newWorld(t)
	nodes := w.Network.Subnets[0]
	pods := w.Network.Subnet("10.0.200.0/24")
	if w.Zone(pods) != w.Zone(nodes) {
		nodes = w.Network.Subnets[1]
	}
	dump := w.dump(daemonSet("aws-node", "AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG=true"), eniConfig("default", pods))
	w.SetFreeAddresses(nodes, 0)
	w.wantNoError(dump)
	w.SetFreeAddresses(pods, 0)
	w.wantAmong(w.added(dump), "error", "free_addresses", pods)
}

func TestPodsInAnOverlayTakeNoAddressesOfTheSubnet(t *testing.T) {
	w := newWorld(t)
	w.admit("udp", 8472, w.Cluster.Node)
	w.SetFreeAddresses(w.Network.Subnets[0], 0)
	w.wantAmong(w.findings("shop"), "error", "free_addresses")
	w.wantNoError(w.dump(cilium()...))
}

func TestRepliesGoToLinuxsPortsWhereTheCNITranslatesNothing(t *testing.T) {
	w := newWorld(t)
	acl := w.Network.ACL(w.Network.Subnets,
		sandbox.ACLEntry{Number: 100, CIDR: w.Network.CIDR}, sandbox.ACLEntry{Number: 100, Egress: true},
		sandbox.ACLEntry{Number: 110, Protocol: "tcp", From: 32768, To: 60999})
	w.wantAmong(w.findings("shop", w.dump(daemonSet("aws-node"))), "error", "blocked_path", acl)
	external := w.dump(daemonSet("aws-node", "AWS_VPC_K8S_CNI_EXTERNALSNAT=true"))
	w.wantNoError(external)
	w.want(w.ekssg("why", "shop", w.web.Nodes[0].ID, "internet", "443", external), 0)
}
