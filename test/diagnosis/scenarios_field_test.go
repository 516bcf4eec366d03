package diagnosis

import (
	"fmt"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/audit"
	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

func (w *world) makePrivate() {
	w.Cluster.Change(func(spec *sandbox.ClusterSpec) { spec.PublicAccess = false })
}

// server adds an interface of something outside the cluster that opens connections.
func (w *world) server(groups ...string) string {
	return w.Network.ServiceInterface(sandbox.Lambda, sandbox.InterfaceSpec{Groups: groups})
}

// hybrid gives the cluster remote networks, with their rules and routes.
func (w *world) hybrid() {
	const nodes, pods = "172.16.0.0/16", "172.17.0.0/16"
	w.Cluster.Change(func(spec *sandbox.ClusterSpec) { spec.RemoteNodes, spec.RemotePods = []string{nodes}, []string{pods} })
	gateway := w.Network.Gateway(sandbox.TransitGateway)
	for _, cidr := range []string{nodes, pods} {
		w.SetRoute(w.Network.MainRouteTable, cidr, gateway)
		w.AddRule(w.Cluster.Additional, sandbox.Ingress("tcp", 443, 443, cidr))
	}
}

// serviceScenarios are about who calls the cluster, and what runs in it.
func serviceScenarios() []scenario {
	return []scenario{
		{audit.LatticeIngress, "the guide's rule on the primary alone", func(w *world, broken bool) []string {
			list := w.AWSPrefixList("vpc-lattice")
			if w.AddRule(w.Cluster.Primary, everything(list)); !broken {
				w.AddRule(w.Cluster.Node, sandbox.Ingress("tcp", 8080, 8080, list))
			}
			return []string{list, "managed/web", w.Cluster.Node}
		}, "ekssg_access"},
		{audit.IsolatedAPI, "an admitted group that only endpoints carry", func(w *world, broken bool) []string {
			w.makePrivate()
			shared := w.manual("eksctl-shop-cluster-ClusterSharedNodeSecurityGroup-1ABCDEFGHIJKL", sandbox.Tags{"alpha.eksctl.io/cluster-name": "shop"})
			w.AddRule(shared, everything(w.Cluster.Node))
			w.AddRule(w.Cluster.Primary, everything(shared))
			if w.Network.Endpoint("sts", sandbox.EndpointSpec{Groups: []string{shared}}); !broken {
				w.server(shared)
			}
			return []string{"runner or bastion"}
		}, ""},
		{audit.NoWorkloads, "unless the nodes are hybrid", func(w *world, broken bool) []string {
			if w.web.Delete(); broken {
				w.DeleteTags(w.Cluster.Node, w.Cluster.Key)
			} else {
				w.hybrid()
			}
			return []string{"has no node"}
		}, ""},
		{audit.BlockedPath, "Auto Mode's load balancer, on a group that it may not change", func(w *world, broken bool) []string {
			node := w.Cluster.AutoMode("own", sandbox.PoolSpec{Nodes: 1, Groups: []string{w.Cluster.Node}}).Nodes[0]
			w.Cluster.Expose("front", sandbox.ExposeSpec{
				Controller: sandbox.AutoModeController, TargetsGroup: either(broken, "", w.Cluster.Node),
				Targets: []sandbox.Target{{ID: w.InterfaceAddress(node.ID).String()}},
			})
			return []string{"eks:eks-cluster-name=shop", w.Cluster.Node, "lets EKS delete the group", "IAM role"}
		}, ""},
		{audit.LoadBalancerHairpin, "an internal NLB that keeps its clients' addresses", func(w *world, broken bool) []string {
			nlb := w.Network.Balancer("inner", sandbox.BalancerSpec{Type: sandbox.Network})
			w.Network.TargetGroup("nodes", sandbox.TargetGroupSpec{
				Balancer: nlb.ARN, Port: 30080, Targets: []sandbox.Target{{ID: w.web.Nodes[0].ID}},
				Attributes: map[string]string{"preserve_client_ip.enabled": fmt.Sprint(broken)},
			})
			w.AddRule(w.Cluster.Node, sandbox.Ingress("tcp", 30080, 30080, w.Network.CIDR))
			return []string{"inner", "preserve_client_ip.enabled=false"}
		}, ""},
		{audit.PrimaryNameTag, "unless EKS may delete the group by another tag", func(w *world, broken bool) []string {
			w.SetTags(w.Cluster.Primary, sandbox.Tags{"Name": "shop", either(broken, "Team", "eks:eks-cluster-name"): "shop"})
			return []string{"eks:eks-cluster-name"}
		}, "ekssg_tags"},
	}
}

// poolIn adds a pool in a subnet that is not among the cluster's own, and returns that subnet.
func (w *world) poolIn(cidr string, nodes int) string {
	subnet := w.Network.Subnet(cidr)
	w.Cluster.Managed("apart", sandbox.PoolSpec{Nodes: nodes, Subnets: []string{subnet}, Groups: []string{w.Cluster.Node}})
	return subnet
}

// subnetInZoneOf adds subnets until one is in the same zone as the other.
func (w *world) subnetInZoneOf(other string) string {
	for i := 0; ; i++ {
		if subnet := w.Network.Subnet(fmt.Sprintf("100.64.%d.0/24", i)); w.Zone(subnet) == w.Zone(other) {
			return subnet
		}
	}
}

// vpcScenarios are about what a path needs besides rules and routes.
func vpcScenarios() []scenario {
	const elb = "kubernetes.io/role/elb"
	return []scenario{
		{audit.FreeAddresses, "the nodes' subnet, not a stranger's", func(w *world, broken bool) []string {
			subnet := w.poolIn("10.0.200.0/24", 1)
			w.SetFreeAddresses(either(broken, subnet, w.Network.Subnet("10.0.201.0/24")), 0)
			return []string{subnet, "0 free addresses", "managed/apart", "kubernetes.io/role/cni"}
		}, ""},
		{audit.FreeAddresses, "unless the CNI has another subnet in the zone", func(w *world, broken bool) []string {
			subnet := w.poolIn("10.0.200.0/24", 1)
			w.SetFreeAddresses(subnet, 2)
			w.SetTags(either(broken, w.Network.Subnet("10.0.201.0/24"), w.subnetInZoneOf(subnet)), sandbox.Tags{"kubernetes.io/role/cni": "1"})
			return []string{subnet, "2 free addresses"}
		}, ""},
		{audit.FreeAddresses, "an empty pool's subnet", func(w *world, broken bool) []string {
			w.SetFreeAddresses(w.poolIn("10.0.200.0/24", 0), either(broken, 0, 1))
			return []string{"New nodes of managed/apart cannot launch"}
		}, ""},
		{audit.FreeAddresses, "no room for a prefix", func(w *world, broken bool) []string {
			w.DelegatePrefix(w.web.Nodes[0].ID)
			w.SetFreeAddresses(w.Network.Subnets[0], either(broken, 15, 16))
			return []string{"15 free addresses", "managed/web"}
		}, ""},
		{audit.FreeAddresses, "the control plane's six", func(w *world, broken bool) []string {
			w.SetFreeAddresses(w.Network.Subnets[2], either(broken, 5, 6))
			return []string{w.Network.Subnets[2], "control plane"}
		}, ""},
		{audit.FreeAddresses, "the controller's eight", func(w *world, broken bool) []string {
			w.SetTags(w.Network.PublicSubnet, sandbox.Tags{elb: "1"})
			w.SetFreeAddresses(w.Network.PublicSubnet, either(broken, 7, 8))
			return []string{w.Network.PublicSubnet, "Load Balancer Controller"}
		}, ""},
		{audit.FreeAddresses, "a subnet of the cluster's ALB", func(w *world, broken bool) []string {
			w.AddRule(w.Cluster.Node, everything(w.balancer(30080, 0)))
			w.SetFreeAddresses(w.Network.Subnets[2], either(broken, 7, 8))
			return []string{"Load balancer front"}
		}, ""},
		{audit.SubnetTags, "an older cluster's tag alone", func(w *world, broken bool) []string {
			w.SetTags(w.Network.PublicSubnet, sandbox.Tags{elb: "1", "kubernetes.io/cluster/old": "shared", either(broken, "Team", w.Cluster.Key): "shared"})
			return []string{w.Network.PublicSubnet, "kubernetes.io/cluster/old"}
		}, ""},
		{audit.SubnetTags, "unless the zone has another subnet for this cluster", func(w *world, broken bool) []string {
			w.SetTags(w.Network.PublicSubnet, sandbox.Tags{elb: "", "kubernetes.io/cluster/mall": "owned"})
			w.SetTags(w.subnetInZoneOf(w.Network.PublicSubnet), sandbox.Tags{elb: either(broken, "0", "1")})
			return []string{w.Network.PublicSubnet}
		}, ""},
		{audit.VPCDNS, "hostnames off", func(w *world, broken bool) []string {
			w.Network.SetDNS(sandbox.DNSSpec{NoHostnames: broken})
			return []string{w.Network.ID, "enableDnsHostnames", "enable_dns_hostnames = true"}
		}, ""},
		{audit.OIDCDNS, "an eks endpoint with private DNS", func(w *world, broken bool) []string {
			id := w.Network.Endpoint("eks", sandbox.EndpointSpec{Groups: []string{w.Cluster.Node}, NoPrivateDNS: !broken}).ID
			return []string{id, "dual-stack", "OIDC endpoint", "private DNS off"}
		}, ""},
		{audit.NodeGroupHealth, "nodes that did not join, not a role that is gone", func(w *world, broken bool) []string {
			w.web.SetHealth(sandbox.HealthIssue{Code: either(broken, "NodeCreationFailure", "IamNodeRoleNotFound"), Message: "It failed."})
			return []string{"managed/web", "NodeCreationFailure", "It failed."}
		}, ""},
		{audit.NodeGroupHealth, "an unfamiliar code about a subnet", func(w *world, broken bool) []string {
			w.web.SetHealth(sandbox.HealthIssue{Code: "LimitExceeded", ResourceIDs: either(broken, w.Network.Subnets[:1], []string{w.web.ASG})})
			return []string{"LimitExceeded about " + w.Network.Subnets[0]}
		}, ""},
		{audit.StaleNodes, "a trunk that keeps an old ENIConfig's group", func(w *world, broken bool) []string {
			pods, old := w.nodeLike("pods", nil), w.Group("old")
			var trunk string
			for i, node := range w.Cluster.Managed("custom", sandbox.PoolSpec{Nodes: 2, Groups: []string{w.Cluster.Node}}).Nodes {
				w.SecondaryInterface(node.ID, pods)
				trunk = w.TrunkInterface(node.ID, either(broken && i == 1, old, pods))
			}
			return []string{trunk, old, "ENIConfig"}
		}, ""},
	}
}

func TestDNSThatIsOffIsAnErrorOnlyWhereNodesCertainlyCannotResolve(t *testing.T) {
	t.Parallel()
	own := []string{"10.0.0.53", "AmazonProvidedDNS"}
	for name, test := range map[string]struct {
		dns           sandbox.DNSSpec
		private, fine bool
	}{
		"resolution off":                       {sandbox.DNSSpec{NoSupport: true}, false, false},
		"resolution off, with own servers":     {sandbox.DNSSpec{NoSupport: true, Servers: own}, true, true},
		"hostnames off, with a private API":    {sandbox.DNSSpec{NoHostnames: true}, true, false},
		"hostnames off, with a public API too": {sandbox.DNSSpec{NoHostnames: true}, false, true},
		"hostnames off, with own servers":      {sandbox.DNSSpec{NoHostnames: true, Servers: own}, true, true},
	} {
		virtual(t, kit.Spec{}, func(w *world) {
			if w.Network.SetDNS(test.dns); test.private {
				w.makePrivate()
			}
			if report := w.audit(); report.OK() != test.fine || len(withCode(report, audit.VPCDNS)) != 1 {
				t.Errorf("%s: %s", name, report.Summary())
			}
		})
	}
}

func TestAFullSubnetIsAnErrorOnlyWherePodsHaveNoOther(t *testing.T) {
	t.Parallel()
	virtual(t, kit.Spec{}, func(w *world) {
		subnet := w.poolIn("10.0.200.0/24", 1)
		w.SetFreeAddresses(subnet, 0)
		before := w.only(audit.FreeAddresses)
		w.SetTags(w.subnetInZoneOf(subnet), sandbox.Tags{"kubernetes.io/role/cni": "1"})
		if after := w.only(audit.FreeAddresses); before.Severity != audit.Error || after.Severity != audit.Warning {
			t.Errorf("got %s, then %s", before.Severity, after.Severity)
		}
	})
}

func TestARoleWithoutTheNewerActionsKeepsItsVerdictAndGetsOneWarningThatNamesThem(t *testing.T) {
	t.Parallel()
	virtual(t, kit.Spec{}, func(w *world) {
		w.enrich()
		w.Cluster.Change(func(spec *sandbox.ClusterSpec) { spec.Addons = []string{"eks-pod-identity-agent"} })
		newer := []string{"ec2:DescribeVpcs", "ec2:DescribeVpcAttribute", "eks:ListPodIdentityAssociations"}
		for _, action := range newer {
			w.Deny(action)
		}
		f := w.only(audit.PartlyChecked)
		for _, action := range newer {
			kit.WantPhrases(t, f.Message, action)
		}
		if f.Severity != audit.Warning {
			t.Errorf("got %+v", f)
		}
	})
}
