package diagnosis

import (
	"github.com/ekssg/terraform-provider-ekssg/internal/audit"
	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/internal/traffic"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

// balancer puts an ALB with a group of its own in front of the nodes, and returns that group.
func (w *world) balancer(port, healthPort int) string {
	group := w.Group("front")
	alb := w.Network.Balancer("front", sandbox.BalancerSpec{Groups: []string{group}})
	w.Network.TargetGroup("front", sandbox.TargetGroupSpec{Balancer: alb.ARN, Port: port, HealthCheckPort: healthPort, Targets: []sandbox.Target{{ID: w.web.Nodes[0].ID}}})
	return group
}

// privateEndpoints adds the interface endpoints that nodes and their pods need without the internet.
func (w *world) privateEndpoints() {
	for _, service := range []string{"ec2", "ecr.api", "ecr.dkr", "sts", "eks-auth"} {
		w.Endpoint(service, w.Cluster.Node)
	}
}

func isEgress(rule sandbox.Rule) bool {
	return rule.Egress
}

// pathScenarios are the paths that security groups block.
func pathScenarios() []scenario {
	return []scenario{
		{audit.BlockedPath, "the API of a public-only cluster", func(w *world, broken bool) []string {
			if w.Cluster.Change(func(spec *sandbox.ClusterSpec) { spec.PublicOnly = true }); broken {
				w.ClearRules(w.Cluster.Additional)
			}
			return []string{"TCP 443 from managed/web to control_plane is blocked"}
		}, "ekssg_access"},
		{audit.BlockedPath, "the API, from several pools that also carry other servers' groups", func(w *world, broken bool) []string {
			for _, name := range []string{"a", "b", "c"} {
				w.Pool(name, w.onServers(name), w.Cluster.Node)
			}
			if broken {
				w.ClearRules(w.Cluster.Additional)
			}
			return []string{"managed/a, managed/b, managed/c, managed/web", "Add 1 rule", "from " + w.Cluster.Node, `from = ["pools"]`}
		}, "ekssg_access"},
		{audit.BlockedPath, "endpoints that admit only the primary", func(w *world, broken bool) []string {
			group := w.Endpoint("ec2", either(broken, w.Cluster.Primary, w.Cluster.Node))
			w.Network.Endpoint("ecr.api", sandbox.EndpointSpec{Groups: []string{group}})
			return []string{"TCP 443 from managed/web to endpoint/ec2, endpoint/ecr.api is blocked", "ingress on " + group + " for TCP 443 from " + w.Cluster.Node}
		}, "ekssg_access"},
		{audit.BlockedPath, "an endpoint with the default group", func(w *world, broken bool) []string {
			w.Network.Endpoint("ec2", sandbox.EndpointSpec{NoPrivateDNS: !broken})
			return []string{w.Network.DefaultGroup, "a group of its own"}
		}, "ekssg_access"},
		{audit.BlockedPath, "an S3 endpoint, unless it answers only inbound resolvers", func(w *world, broken bool) []string {
			w.Network.Endpoint("s3", sandbox.EndpointSpec{Gateway: true})
			w.Network.Endpoint("s3", sandbox.EndpointSpec{Groups: []string{w.Group("s3")}, InboundResolverOnly: !broken})
			return []string{"s3"}
		}, "ekssg_access"},
		{audit.BlockedPath, "an endpoint that listens on 443, not one that does not", func(w *world, broken bool) []string {
			w.AddRule(w.Endpoint(either(broken, "logs", "email-smtp")), sandbox.Ingress("tcp", 25, 2587, either(broken, w.Cluster.Primary, w.Cluster.Node)))
			w.Endpoint("vpce-svc-0123456789abcdef0")
			return []string{"endpoint/logs"}
		}, "ekssg_access"},
		{audit.BlockedPath, "webhooks on several ports", func(w *world, broken bool) []string {
			w.options.WebhookPorts = either(broken, []int32{8080, 9444}, []int32{9443})
			return []string{"8080", "9444", "admission webhooks time out"}
		}, "ekssg_access"},
		{audit.BlockedPath, "the port of an add-on", func(w *world, broken bool) []string {
			w.Cluster.Change(func(spec *sandbox.ClusterSpec) {
				spec.Addons = []string{either(broken, "cert-manager", "metrics-server")}
			})
			return []string{"TCP 10260 from control_plane"}
		}, "ekssg_access"},
		{audit.BlockedPath, "DNS between Fargate and the module's nodes", func(w *world, broken bool) []string {
			w.Cluster.FargateProfile("default")
			w.AddRule(w.Cluster.Primary, everything(w.Cluster.Node))
			w.AddRule(w.Cluster.Node, sandbox.Ingress("tcp", 0, 65535, w.Cluster.Primary))
			w.AddRule(w.Cluster.Node, sandbox.Ingress("17", either(broken, 54, 53), 65535, w.Cluster.Primary))
			return []string{"UDP 53 from fargate/default to managed/web is blocked"}
		}, "ekssg_access"},
		{audit.BlockedPath, "DNS from a pod with its own group", func(w *world, broken bool) []string {
			pod := w.manual("pod", nil)
			w.BranchInterface(w.web.Nodes[0].ID, pod)
			w.AddRule(pod, everything(w.Cluster.Node))
			w.AddRule(w.Cluster.Additional, kit.HTTPS(pod))
			if w.AddRule(w.Cluster.Node, sandbox.Ingress("tcp", 53, 53, pod)); !broken {
				w.AddRule(w.Cluster.Node, sandbox.Ingress("udp", 53, 53, pod))
			}
			return []string{"UDP 53", "Add 1 rule: ingress on " + w.Cluster.Node + " for UDP 53 from " + pod}
		}, "ekssg_access"},
		{audit.BlockedPath, "a load balancer's target port", func(w *world, broken bool) []string {
			group := w.balancer(30080, 0)
			w.AddRule(w.Cluster.Node, sandbox.Ingress("tcp", either(broken, 30081, 30080), 30081, group))
			return []string{"TCP 30080 from load_balancer/front", "ingress on " + w.Cluster.Node + " for TCP 30080 from " + group}
		}, "ekssg_access"},
		{audit.BlockedPath, "a load balancer's health check alone", func(w *world, broken bool) []string {
			group := w.balancer(30080, 30081)
			w.AddRule(w.Cluster.Node, sandbox.Ingress("tcp", 30080, either(broken, 30080, 30081), group))
			return []string{"TCP 30081 from load_balancer/front"}
		}, "ekssg_access"},
		{audit.BlockedPath, "egress only inside the cluster", func(w *world, broken bool) []string {
			w.revoke(w.Cluster.Node, isEgress)
			w.AddRule(w.Cluster.Node, sandbox.Egress(sandbox.AllProtocols, -1, -1, w.Cluster.Node))
			w.AddRule(w.Cluster.Node, sandbox.Egress("tcp", 443, 443, either(broken, w.Cluster.Additional, sandbox.AnyIPv4)))
			return []string{"TCP 443 from managed/web", "cannot pull images", "Add 1 rule", "add VPC endpoints"}
		}, "ekssg_access"},
		{audit.BlockedPath, "a flow to a database", func(w *world, broken bool) []string {
			db := w.onServers("db")
			w.AddRule(db, sandbox.Ingress("tcp", 5432, 5432, either(broken, db, w.Cluster.Node)))
			w.options.Flows = []traffic.Flow{w.flow("orders", "pools", db, 5432)}
			return []string{"TCP 5432 from managed/web to " + db, "flow orders"}
		}, "ekssg_access"},
		{audit.BlockedPath, "a flow from the internet, which is never opened for the user", func(w *world, broken bool) []string {
			flow := w.flow("ssh", "internet", "pools", 22)
			flow.ExpectBlocked = !broken
			w.options.Flows = []traffic.Flow{flow}
			w.SetRoute(w.Network.MainRouteTable, sandbox.AnyIPv4, w.Network.Gateway(sandbox.TransitGateway))
			return []string{"allow_public"}
		}, ""},
		{audit.UnexpectedPath, "a range that should be shut out", func(w *world, broken bool) []string {
			flow := w.flow("no_ssh", w.Network.CIDR, "control_plane", 22)
			flow.ExpectBlocked = true
			w.options.Flows = []traffic.Flow{flow}
			w.revoke(w.Cluster.Primary, func(r sandbox.Rule) bool { return !r.Egress })
			return []string{"no_ssh", w.AddRule(w.Cluster.Additional, sandbox.Ingress("tcp", either(broken, 22, 23), 23, "10.0.0.0/24"))}
		}, ""},
		{audit.UnexpectedPath, "the VPC's resolver, which no ACL can shut out", func(w *world, broken bool) []string {
			flow := w.flow("no_dns", "pools", either(broken, "10.0.0.2", "192.168.0.2"), 53)
			flow.ExpectBlocked = true
			w.options.Flows = []traffic.Flow{flow}
			return []string{"no_dns", "No rule or ACL entry can block it"}
		}, ""},
		{audit.RestrictedPath, "the module's low ports between pods", func(w *world, broken bool) []string {
			if w.Pool("more", w.Cluster.Node, w.Group("more")); broken {
				w.RemoveRule(w.nodeToNode)
			}
			return []string{"ports below 1025", "TCP 80, TCP 443"}
		}, "ekssg_access"},
		{audit.NotVisible, "a CIDR over part of a subnet", func(w *world, broken bool) []string {
			w.Endpoint("ec2", either(broken, "10.0.0.0/19", "10.0.0.0/18"), "10.0.64.0/18", "10.0.128.0/17")
			return []string{"could not be judged"}
		}, "ekssg_access"},
		{audit.NotVisible, "a flow to a pool that does not exist", func(w *world, broken bool) []string {
			w.options.Flows = []traffic.Flow{w.flow("hook", "control_plane", either(broken, "managed/wbe", "managed/web"), 9443)}
			return []string{"managed/wbe", "managed/web"}
		}, ""},
	}
}

// networkScenarios are the paths that something other than a group blocks.
func networkScenarios() []scenario {
	return []scenario{
		{audit.BlockedPath, "an ACL between the cluster's subnets", func(w *world, broken bool) []string {
			w.Pool("more", w.Cluster.Node, w.Group("more"))
			w.SetACLEntry(w.Network.DefaultACL, sandbox.ACLEntry{Number: either(broken, 90, 110), Deny: true, CIDR: "10.0.64.0/18"})
			return []string{w.Network.DefaultACL, "subnet-"}
		}, ""},
		{audit.BlockedPath, "a public API that does not admit the NAT address", func(w *world, broken bool) []string {
			w.Cluster.Change(func(spec *sandbox.ClusterSpec) {
				spec.PublicOnly, spec.PublicAccessCIDRs = true, []string{either(broken, "192.0.2.1", w.Network.NAT.PublicIP) + "/32"}
			})
			return []string{w.Network.NAT.PublicIP, "private"}
		}, ""},
		{audit.BlockedPath, "an S3 gateway endpoint on no table of the nodes", func(w *world, broken bool) []string {
			w.RemoveRoute(w.Network.MainRouteTable, sandbox.AnyIPv4)
			w.privateEndpoints()
			return []string{w.Network.Endpoint("s3", sandbox.EndpointSpec{Gateway: true, NoRoutes: broken}).ID, w.Network.MainRouteTable}
		}, ""},
		{audit.BlockedPath, "a dead default route, not one into a transit gateway", func(w *world, broken bool) []string {
			if w.DeleteNATGateway(w.Network.NAT.ID); !broken {
				w.SetRoute(w.Network.MainRouteTable, sandbox.AnyIPv4, w.Network.Gateway(sandbox.TransitGateway))
			}
			return []string{w.Network.MainRouteTable, "blackhole"}
		}, ""},
	}
}
