package diagnosis

import (
	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

var (
	public     = sandbox.ClusterSpec{PublicAccess: true}
	moduleSpec = kit.Spec{Cluster: public}
	plainSpec  = kit.Spec{Bare: true, Cluster: public}
)

// privateEndpointSet adds what the EKS guide lists for a cluster without the internet.
func (b *built) privateEndpointSet(group string) {
	b.endpoints(sandbox.EndpointSpec{Groups: []string{group}}, "ec2", "ecr.api", "ecr.dkr", "sts")
	b.endpoints(sandbox.EndpointSpec{Gateway: true}, "s3")
	b.carries("pools", "endpoint/sts", 443)
	b.carries("pools", "s3", 443)
}

// moduleDesigns are the examples of terraform-aws-modules/eks.
func moduleDesigns() []design {
	return []design{
		{"module with managed node groups", moduleSpec, func(b *built) {
			b.Cluster.Change(func(spec *sandbox.ClusterSpec) { spec.Addons = []string{"coredns", "metrics-server", "vpc-cni"} })
			b.Pool("web")
			b.Pool("batch")
			b.needRules(b.Cluster.Additional, isIngress)
			b.needRules(b.Cluster.Node, onPort(53, 1025, 10250, 10251))
			b.needRules(b.Cluster.Node, isOpenEgress)
			b.needRules(b.Cluster.Primary, isOpenEgress)
			b.needNAT()
			b.carries("pools", "internet", 443)
			for _, port := range []int32{443, 4443, 6443, 8443, 9443} {
				b.carries("control_plane", "pools", port)
			}
		}},
		{"module with self-managed nodes on IPv6", kit.Spec{VPC: sandbox.VPCSpec{IPv6: true}, Cluster: sandbox.ClusterSpec{IPv6: true, PublicAccess: true}}, func(b *built) {
			b.Cluster.SelfManaged("web", sandbox.PoolSpec{Nodes: 2, Groups: []string{b.Cluster.Node}})
			b.needRules(b.Cluster.Node, onPort(10250))
			b.needRules(b.Cluster.Primary, func(r sandbox.Rule) bool { return r.Peer == sandbox.AnyIPv6 })
			b.carries("control_plane", "pools", 9443)
		}},
		{"module with Karpenter before its first node", moduleSpec, func(b *built) {
			b.Pool("karpenter")
			b.SetTags(b.Cluster.Node, sandbox.Tags{discovery: "shop"})
			subnet := b.Network.Subnet("10.0.192.0/20")
			b.SetTags(subnet, sandbox.Tags{discovery: "shop", "kubernetes.io/role/internal-elb": "1"})
			b.SetTags(b.Network.PublicSubnet, sandbox.Tags{"kubernetes.io/role/elb": "1"})
			b.route(b.Network.RouteTable(subnet), sandbox.AnyIPv4, b.Network.NAT.ID)
			b.carries("control_plane", "pools", 8443)
		}},
		{"module on Auto Mode", moduleSpec, func(b *built) {
			b.Cluster.AutoMode("general-purpose", sandbox.PoolSpec{Nodes: 2})
			b.needRules(b.Cluster.Primary, isIngress)
			b.needNAT()
			b.carries("pools", "internet", 443)
			b.carries("pools", "pools", 80)
		}},
		{"module with a Fargate profile for jobs", moduleSpec, func(b *built) {
			b.Pool("web")
			b.Cluster.FargateProfile("batch")
			b.Cluster.FargatePod("batch")
			b.rule(b.Cluster.Node, everything(b.Cluster.Primary))
			b.AddRule(b.Cluster.Primary, everything(b.Cluster.Node))
			b.carries("fargate/batch", "managed/web", 53)
		}},
		{"module with hybrid nodes alone", moduleSpec, func(b *built) {
			b.hybrid()
			b.needRules(b.Cluster.Additional, func(r sandbox.Rule) bool { return r.Peer != b.Cluster.Node })
			b.needRoute(b.Network.MainRouteTable, "172.16.0.0/16")
			b.needRoute(b.Network.MainRouteTable, "172.17.0.0/16")
			b.carries("control_plane", "172.17.0.0/16", 9443)
		}},
		{"module without the internet", kit.Spec{VPC: sandbox.VPCSpec{NoInternet: true}}, func(b *built) {
			b.Cluster.Change(func(spec *sandbox.ClusterSpec) { spec.Addons = []string{"eks-pod-identity-agent"} })
			b.Cluster.PodIdentity("default", "web")
			b.Pool("web")
			group, runner := b.Group("endpoints"), b.Group("runner")
			b.rule(group, kit.HTTPS(b.Network.CIDR))
			b.endpoints(sandbox.EndpointSpec{Groups: []string{group}}, "ec2", "ecr.api", "ecr.dkr", "eks-auth")
			b.endpoints(sandbox.EndpointSpec{Gateway: true}, "s3")
			b.Network.Endpoint("sts", sandbox.EndpointSpec{Groups: []string{group}})
			b.Network.Endpoint("eks", sandbox.EndpointSpec{Groups: []string{group}})
			b.server(runner)
			b.AddRule(b.Cluster.Additional, kit.HTTPS(runner))
			b.carries(runner, "control_plane", 443)
		}},
	}
}

// eksctlGroups adds the two groups of eksctl's cluster stack, and returns that of the control plane and the nodes' shared one.
func (b *built) eksctlGroups() (controlPlane, shared string) {
	tags := sandbox.Tags{"alpha.eksctl.io/cluster-name": "shop", "aws:cloudformation:stack-id": "arn:aws:cloudformation:::stack/eksctl-shop-cluster/1"}
	controlPlane = b.manual("eksctl-shop-cluster-ControlPlaneSecurityGroup-1ABCDEFGHIJKL", tags)
	shared = b.manual("eksctl-shop-cluster-ClusterSharedNodeSecurityGroup-1ABCDEFGHIJKL", tags)
	b.Cluster.SetAdditional(controlPlane)
	b.AddRule(shared, everything(shared))
	b.AddRule(shared, everything(b.Cluster.Primary))
	b.AddRule(b.Cluster.Primary, everything(shared))
	return controlPlane, shared
}

// eksDesigns are what eksctl and the EKS user guide make.
func eksDesigns() []design {
	return []design{
		{"eksctl's defaults", kit.Spec{Bare: true, VPC: sandbox.VPCSpec{Public: true}, Cluster: sandbox.ClusterSpec{PublicOnly: true}}, func(b *built) {
			b.eksctlGroups()
			b.Cluster.Managed("ng", sandbox.PoolSpec{Nodes: 2, Groups: []string{b.Cluster.Primary}})
			b.needRules(b.Cluster.Primary, func(r sandbox.Rule) bool { return isOpenEgress(r) || !r.Egress && r.Peer == b.Cluster.Primary })
			b.needRoute(b.Network.MainRouteTable, sandbox.AnyIPv4)
			b.carries("pools", "internet", 443)
		}},
		{"eksctl with managed and unmanaged nodes", plainSpec, func(b *built) {
			controlPlane, shared := b.eksctlGroups()
			own := b.manual("eksctl-shop-nodegroup-ng-SG-1ABCDEFGHIJKL", sandbox.Tags{b.Cluster.Key: "owned"})
			b.AddRule(own, sandbox.Ingress("tcp", 1025, 65535, controlPlane))
			b.AddRule(own, kit.HTTPS(controlPlane))
			b.AddRule(controlPlane, kit.HTTPS(own))
			b.Cluster.SelfManaged("ng", sandbox.PoolSpec{Nodes: 2, Groups: []string{shared, own}})
			b.Pool("managed")
			b.needRules(shared, isIngress)
			b.needRules(b.Cluster.Primary, isIngress)
			b.carries("pools", "pools", 80)
		}},
		{"eksctl's fully private cluster", kit.Spec{Bare: true, VPC: sandbox.VPCSpec{NoInternet: true}}, func(b *built) {
			controlPlane, shared := b.eksctlGroups()
			b.Pool("ng")
			b.privateEndpointSet(shared)
			b.needRules(shared, func(r sandbox.Rule) bool { return r.Peer == b.Cluster.Primary })
			bastion := b.Group("bastion")
			b.server(bastion)
			b.AddRule(controlPlane, kit.HTTPS(bastion))
			b.carries(bastion, "control_plane", 443)
		}},
		{"Fargate alone", plainSpec, func(b *built) {
			b.Cluster.FargateProfile("default")
			b.Cluster.FargatePod("default")
			b.needRules(b.Cluster.Primary, isIngress)
			b.needNAT()
			b.carries("pools", "internet", 443)
		}},
		{"a public API that admits the NAT gateway and an office", kit.Spec{Bare: true}, func(b *built) {
			b.Cluster.Change(func(spec *sandbox.ClusterSpec) {
				spec.PublicOnly, spec.PublicAccessCIDRs = true, []string{b.Network.NAT.PublicIP + "/32", "192.0.2.0/24"}
			})
			b.Pool("web")
			b.needNAT()
		}},
		{"the user guide's least egress on the primary", kit.Spec{Bare: true, VPC: sandbox.VPCSpec{NoInternet: true}, Cluster: public}, func(b *built) {
			primary, group := b.Cluster.Primary, b.Group("endpoints")
			b.Pool("web")
			b.revoke(primary, isEgress)
			b.rule(group, kit.HTTPS(primary))
			b.privateEndpointSet(group)
			for _, rule := range []sandbox.Rule{
				sandbox.Egress("tcp", 443, 443, primary), sandbox.Egress("tcp", 53, 53, primary), sandbox.Egress("udp", 53, 53, primary),
				// The guide asks for the kubelets' port and for whatever the pods use between nodes.
				sandbox.Egress("tcp", 1025, 65535, primary),
				sandbox.Egress("tcp", 443, 443, group), sandbox.Egress("tcp", 443, 443, b.AWSPrefixList("s3")),
			} {
				b.rule(primary, rule)
			}
		}},
	}
}
