package kubernetes

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
)

func ipPool(spec object) []object {
	spec["cidr"] = "192.168.0.0/16"
	return []object{daemonSet("calico-node"), calico("IPPool", "default", spec)}
}

func TestATunnelMustBeOpenBetweenTheNodes(t *testing.T) {
	felix := calico("FelixConfiguration", "default", object{"vxlanPort": 4790})
	for name, c := range map[string]struct {
		objects []object
		port    int
	}{
		"Cilium by default":      {cilium(), 8472},
		"Cilium with Geneve":     {cilium("routing-mode=tunnel", "tunnel-protocol=geneve"), 6081},
		"Cilium before 1.14":     {cilium("tunnel=geneve"), 6081},
		"Cilium on another port": {cilium("routing-mode=tunnel", "tunnel-port=8473"), 8473},
		"Cilium with WireGuard":  {cilium("routing-mode=native", "ipam=eni", "enable-wireguard=true"), 51871},
		"Calico with VXLAN":      {ipPool(object{"vxlanMode": "Always"}), 4789},
		"Calico across subnets":  {ipPool(object{"vxlanMode": "CrossSubnet"}), 4789},
		"Calico on another port": {append(ipPool(object{"vxlanMode": "Always"}), felix), 4790},
		"Calico with a variable": {append(ipPool(object{"vxlanMode": "Always"}), felix, daemonSet("calico-node", "FELIX_VXLANPORT=4791")), 4791},
		"Calico with WireGuard":  {[]object{daemonSet("calico-node"), calico("FelixConfiguration", "default", object{"wireguardEnabled": true})}, 51820},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			dump := w.dump(c.objects...)
			w.wantOne(dump, "error", "blocked_path", name[:6], "UDP "+strconv.Itoa(c.port), w.Cluster.Node, `resource "ekssg_access"`)
			w.admit("udp", c.port, w.Cluster.Node)
			w.wantNothing(dump)
		})
	}
}

func TestAPluginWithoutATunnelNeedsNothing(t *testing.T) {
	w := newWorld(t)
	for _, objects := range [][]object{
		cilium("routing-mode=native", "ipam=eni"), cilium("tunnel=disabled"), cilium("cni-chaining-mode=aws-cni"),
		{daemonSet("calico-node")}, ipPool(object{"vxlanMode": "Never", "ipipMode": "Never"}), ipPool(object{"vxlanMode": "Always", "disabled": true}),
	} {
		w.wantNothing(w.dump(objects...))
	}
}

func TestATunnelHidesThePortsOfPods(t *testing.T) {
	w := newWorld(t)
	lowPorts := func(f finding) bool { return strings.Contains(f.Message, "TCP 80") }
	if !slices.ContainsFunc(w.findings("shop", w.dump(cilium("routing-mode=native")...)), lowPorts) {
		t.Error("with native routing the module's shut low ports are not named")
	}
	if slices.ContainsFunc(w.findings("shop", w.dump(cilium()...)), lowPorts) {
		t.Error("ports that pods send inside the tunnel are named")
	}
}

func TestIPInIPNeedsItsProtocolAndBGP(t *testing.T) {
	w := newWorld(t)
	dump := w.dump(ipPool(object{"ipipMode": "Always"})...)
	if f := w.wantAmong(w.added(dump), "error", "blocked_path", "protocol 4", "TCP 179", w.Cluster.Node); strings.Contains(f.HCL, `"4"`) {
		t.Errorf("the remedy has a protocol that ekssg_access refuses: %s", f.HCL)
	}
	w.admit("tcp", 179, w.Cluster.Node)
	w.AddRule(w.Cluster.Node, sandbox.Ingress("4", -1, -1, w.Cluster.Node))
	w.wantNothing(dump)
}

func TestSettingsThatMayBeLeftOverAreOnlyAWarning(t *testing.T) {
	w := newWorld(t)
	w.wantOne(w.dump(daemonSet("aws-node"), calico("IPPool", "old", object{"vxlanMode": "Always"})), "warning", "restricted_path", "UDP 4789", "left over")
}

func TestCiliumsConfigMapIsEnoughBesideTheVPCCNI(t *testing.T) {
	w := newWorld(t)
	configMap := cilium("cni-chaining-mode=aws-cni", "enable-wireguard=true")[1]
	w.wantOne(w.dump(daemonSet("aws-node"), configMap), "error", "blocked_path", "UDP 51871")
}
