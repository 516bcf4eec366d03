package diagnosis

import (
	"fmt"
	"strings"

	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

// expose has a controller make a load balancer for the pool's first node, or for a pod there.
func (b *built) expose(pool *sandbox.Pool, spec sandbox.ExposeSpec, byAddress bool) {
	node := pool.Nodes[0].ID
	spec.Targets = []sandbox.Target{{ID: either(byAddress, b.InterfaceAddress(node).String(), node)}}
	made := b.Cluster.Expose("front", spec)
	b.needRules(spec.TargetsGroup, func(r sandbox.Rule) bool { return r.ID == made.Rule })
	b.carries("load_balancer/"+made.Name, "pools", int32(spec.Port))
}

// workloadDesigns follow the guides of the controllers and add-ons.
func workloadDesigns() []design {
	return []design{
		{"an ALB of the Load Balancer Controller", moduleSpec, func(b *built) {
			b.expose(b.Pool("web"), sandbox.ExposeSpec{TargetsGroup: b.Cluster.Node, Port: 80}, true)
			b.needRules(b.Cluster.Node, onPort(9443))
		}},
		{"an NLB of the Load Balancer Controller", plainSpec, func(b *built) {
			b.expose(b.Pool("web"), sandbox.ExposeSpec{Type: sandbox.Network, TargetsGroup: b.Cluster.Primary, Port: 30080}, false)
		}},
		{"Auto Mode's own ALB", plainSpec, func(b *built) {
			pool := b.Cluster.AutoMode("general-purpose", sandbox.PoolSpec{Nodes: 2})
			b.expose(pool, sandbox.ExposeSpec{Controller: sandbox.AutoModeController, TargetsGroup: b.Cluster.Primary, Port: 8080}, true)
		}},
		{"a classic load balancer of the legacy controller", moduleSpec, func(b *built) {
			b.expose(b.Pool("web"), sandbox.ExposeSpec{Controller: sandbox.LegacyController, TargetsGroup: b.Cluster.Node, Port: 31080}, false)
		}},
		{"an ALB from Terraform with a TargetGroupBinding", moduleSpec, func(b *built) {
			b.web = b.Pool("web")
			group := b.balancer(30080, 30081)
			b.AddRule(group, sandbox.Ingress("tcp", 80, 443, sandbox.AnyIPv4))
			b.rule(b.Cluster.Node, sandbox.Ingress("tcp", 30080, 30080, group))
			b.rule(b.Cluster.Node, sandbox.Ingress("tcp", 30081, 30081, group))
			b.needRules(group, isOpenEgress)
		}},
		{"security groups for pods, with a database", plainSpec, func(b *built) {
			pod, db := b.Group("pod"), b.onServers("db")
			b.BranchInterface(b.Pool("web").Nodes[0].ID, pod)
			b.rule(b.Cluster.Primary, sandbox.Ingress("tcp", 53, 53, pod))
			b.rule(b.Cluster.Primary, sandbox.Ingress("udp", 53, 53, pod))
			b.rule(pod, sandbox.Ingress("tcp", 8080, 8080, b.Cluster.Primary))
			b.AddRule(db, sandbox.Ingress("tcp", 5432, 5432, pod))
			b.carries(pod, db, 5432)
			b.carries(b.Cluster.Primary, pod, 8080)
		}},
		{"custom networking", plainSpec, func(b *built) {
			pods := b.Group("pods")
			for _, node := range b.Cluster.Managed("web", sandbox.PoolSpec{Nodes: 2}).Nodes {
				b.SecondaryInterface(node.ID, pods)
				b.TrunkInterface(node.ID, pods)
			}
			b.rule(pods, everything(pods))
			b.rule(pods, everything(b.Cluster.Primary))
			b.rule(b.Cluster.Primary, everything(pods))
			b.carries("pools", "pools", 80)
		}},
		{"EFS, a database and a cache beside another team's", plainSpec, func(b *built) {
			b.Cluster.Change(func(spec *sandbox.ClusterSpec) { spec.Addons = []string{"aws-efs-csi-driver"} })
			b.Pool("web")
			files, db, cache, theirs := b.Group("files"), b.onServers("db"), b.onServers("cache"), b.onServers("theirs")
			b.Network.ServiceInterface(sandbox.EFS, sandbox.InterfaceSpec{Groups: []string{files}})
			b.rule(files, sandbox.Ingress("tcp", 2049, 2049, b.Network.CIDR))
			b.AddRule(db, sandbox.Ingress("tcp", 5432, 5432, b.Cluster.Primary))
			b.AddRule(cache, sandbox.Ingress("tcp", 6379, 6379, b.Network.CIDR))
			b.AddRule(theirs, sandbox.Ingress("tcp", 3306, 3306, theirs))
			b.carries("pools", files, 2049)
			b.carries("pools", db, 5432)
			b.carries("pools", cache, 6379)
		}},
		{"VPC Lattice", moduleSpec, func(b *built) {
			b.Pool("web")
			list := b.AWSPrefixList("vpc-lattice")
			b.AddRule(b.Cluster.Primary, everything(list))
			b.rule(b.Cluster.Node, everything(list))
			b.Network.JoinLattice()
			b.carries(list, "pools", 8080)
			b.carries("pools", list, 443)
		}},
	}
}

// networkDesigns follow the VPC guides and the EKS best practices.
func networkDesigns() []design {
	return []design{
		{"a NAT gateway in each zone, and small subnets for the control plane", kit.Spec{
			VPC: sandbox.VPCSpec{Subnets: []string{"10.0.0.0/28", "10.0.0.16/28"}}, Cluster: public,
		}, func(b *built) {
			b.RemoveRoute(b.Network.MainRouteTable, sandbox.AnyIPv4)
			var subnets []string
			for zone := range 2 {
				inner, outer := b.Network.Subnet(fmt.Sprintf("10.0.%d.0/20", 16+16*zone)), b.Network.Subnet(fmt.Sprintf("10.0.%d.0/24", 100+zone))
				b.route(b.Network.RouteTable(outer), sandbox.AnyIPv4, b.Network.InternetGateway)
				b.route(b.Network.RouteTable(inner), sandbox.AnyIPv4, b.Network.NATGateway(sandbox.NATSpec{Subnet: outer}).ID)
				subnets = append(subnets, inner)
			}
			b.Cluster.Managed("web", sandbox.PoolSpec{Nodes: 2, Subnets: subnets, Groups: []string{b.Cluster.Node}})
		}},
		{"central egress by a transit gateway", kit.Spec{VPC: sandbox.VPCSpec{NoInternet: true}}, func(b *built) {
			b.Pool("web")
			b.route(b.Network.MainRouteTable, sandbox.AnyIPv4, b.Network.Gateway(sandbox.TransitGateway))
			b.AddRule(b.Cluster.Additional, kit.HTTPS("172.16.0.0/24"))
			b.carries("172.16.0.0/24", "control_plane", 443)
			b.carries("pools", "internet", 443)
		}},
		{"a Network Firewall between the NAT gateway and the internet", moduleSpec, func(b *built) {
			b.Pool("web")
			subnet := b.Network.Subnet("10.0.254.0/28")
			firewall := b.Network.Firewall(subnet)
			b.route(b.Network.PublicRouteTable, sandbox.AnyIPv4, firewall)
			b.route(b.Network.RouteTable(subnet), sandbox.AnyIPv4, b.Network.InternetGateway)
			b.route(b.Network.GatewayRouteTable(b.Network.InternetGateway), "10.0.255.0/24", firewall)
		}},
		{"a regional NAT gateway under Block Public Access for ingress", moduleSpec, func(b *built) {
			b.Pool("web")
			nat := b.Network.RegionalNATGateway()
			b.route(b.Network.MainRouteTable, sandbox.AnyIPv4, nat.ID)
			b.needRoute(nat.RouteTable, sandbox.AnyIPv4)
			b.Network.BlockPublicAccess("block-ingress")
		}},
		{"endpoints with the policies of a data perimeter", kit.Spec{Bare: true, VPC: sandbox.VPCSpec{NoInternet: true}, Cluster: public}, func(b *built) {
			const (
				organisation = `{"Effect": "Allow", "Principal": "*", "Action": "*", "Resource": "*", "Condition": {"StringEquals": {"aws:PrincipalOrgID": "o-shop"}}}`
				ownBuckets   = `{"Effect": "Allow", "Principal": "*", "Action": "s3:*", "Resource": "arn:aws:s3:::shop-*"}`
			)
			layers := `{"Effect": "Allow", "Principal": "*", "Action": "s3:GetObject", "Resource": "arn:aws:s3:::prod-` + b.Region + `-starport-layer-bucket/*"}`
			policy := func(statements ...string) string { return `{"Statement": [` + strings.Join(statements, ", ") + `]}` }
			b.Pool("web")
			group := b.Group("endpoints")
			b.rule(group, kit.HTTPS(b.Network.CIDR))
			b.endpoints(sandbox.EndpointSpec{Groups: []string{group}, Policy: policy(organisation)}, "ec2", "ecr.api", "ecr.dkr", "sts")
			s3 := b.Network.Endpoint("s3", sandbox.EndpointSpec{Gateway: true, Policy: policy(ownBuckets, layers)}).ID
			b.parts = append(b.parts, part{"statement for the layers", s3, func() { b.SetEndpointPolicy(s3, policy(ownBuckets)) }})
		}},
		{"network ACLs that admit only replies", moduleSpec, func(b *built) {
			b.Pool("web")
			needed := []sandbox.ACLEntry{
				{Number: 100, CIDR: b.Network.CIDR}, {Number: 100, Egress: true, CIDR: b.Network.CIDR},
				{Number: 110, Protocol: "tcp", From: 1024, To: 65535}, {Number: 110, Egress: true, Protocol: "tcp", From: 443, To: 443},
			}
			acl := b.Network.ACL(b.Network.Subnets, needed...)
			b.SetACLEntry(acl, sandbox.ACLEntry{Number: 90, Deny: true, Protocol: "tcp", From: 3389, To: 3389})
			for _, entry := range needed {
				b.parts = append(b.parts, part{fmt.Sprintf("entry %+v", entry), acl, func() { b.RemoveACLEntry(acl, entry) }})
			}
		}},
		{"endpoints beside a NAT gateway, some of them another team's", plainSpec, func(b *built) {
			b.Pool("web")
			ours, theirs := b.Group("endpoints"), b.Group("analytics")
			b.server(theirs)
			b.rule(ours, kit.HTTPS(b.Cluster.Primary))
			for _, service := range []string{"ecr.api", "ecr.dkr", "logs"} {
				b.Network.Endpoint(service, sandbox.EndpointSpec{Groups: []string{ours}})
			}
			b.Endpoint("kinesis-streams", theirs)
			b.Network.Endpoint("s3", sandbox.EndpointSpec{Gateway: true})
			b.Network.Endpoint("dynamodb", sandbox.EndpointSpec{Gateway: true})
			b.needNAT()
			b.carries("pools", "endpoint/logs", 443)
			b.carries("pools", "endpoint/dynamodb", 443)
		}},
	}
}
