package nodes

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/audit"
	"github.com/ekssg/terraform-provider-ekssg/internal/engine/inspect"
	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

func auditOf(w *kit.World) audit.Report {
	w.T.Helper()
	report, err := inspect.Audit(w.T.Context(), w.Op(), w.Target(), audit.Options{})
	w.Must(err)
	return report
}

func TestSurveyReadsWhatSubnetsAndEndpointsSayOfThemselves(t *testing.T) {
	kit.Virtual(t, kit.Spec{VPC: sandbox.VPCSpec{IPv6: true}}, func(w *kit.World) {
		vpc, full := w.Network, w.Network.Subnet("100.64.0.0/24")
		w.SetFreeAddresses(full, 0)
		w.SetTags(full, sandbox.Tags{"kubernetes.io/role/cni": "1"})
		vpc.BlockPublicAccess("block-ingress", vpc.PublicSubnet)
		const policy = `{"Statement":[{"Effect":"Deny","Principal":"*","Action":"ecr:*","Resource":"<&>"}]}`
		ecr := vpc.Endpoint("ecr.api", sandbox.EndpointSpec{Policy: policy}).ID

		survey := surveyOf(w)
		subnet, public := survey.Subnets[full], survey.Subnets[vpc.PublicSubnet]
		wantEqual(w, "free addresses", []int32{*subnet.FreeAddresses, *public.FreeAddresses}, []int32{0, 250})
		wantEqual(w, "modes", []topology.PublicAccessBlock{subnet.BlockPublicAccess, public.BlockPublicAccess}, []topology.PublicAccessBlock{topology.BlockIngress, ""})
		wantEqual(w, "zone and tag", ids{subnet.Zone, subnet.Tags["kubernetes.io/role/cni"]}, ids{w.Zone(full), "1"})
		wantEqual(w, "policy", find(w, survey.Endpoints, func(e topology.Endpoint) bool { return e.ID == ecr }).Policy, policy)
		wantEqual(w, "VPC", survey.VPC, topology.VPC{CIDRs: cidrs("10.0.0.0/16", "100.64.0.0/24", "2001:db8::/56"), DNSSupport: true, DNSHostnames: true})
		wantEqual(w, "parts", survey.Read, topology.AWSParts())
		w.WantCalls("ec2:DescribeDhcpOptions", 0)
	})
}

func TestDHCPOptionsAreReadWhenADNSAttributeIsOff(t *testing.T) {
	kit.Virtual(t, kit.Spec{}, func(w *kit.World) {
		for _, tc := range []struct {
			dns sandbox.DNSSpec
			// want is support, hostnames, and that only Amazon's resolver is named.
			want []bool
		}{
			{sandbox.DNSSpec{NoHostnames: true}, []bool{true, false, true}},
			{sandbox.DNSSpec{NoSupport: true, Servers: ids{"10.0.0.2"}}, []bool{false, true, true}},
			{sandbox.DNSSpec{NoSupport: true, Servers: ids{"AmazonProvidedDNS", "10.0.0.53"}}, []bool{false, true, false}},
		} {
			w.Network.SetDNS(tc.dns)
			vpc := surveyOf(w).VPC
			wantEqual(w, fmt.Sprint(tc.dns), []bool{vpc.DNSSupport, vpc.DNSHostnames, vpc.AmazonDNSOnly}, tc.want)
		}
	})
}

func TestSurveyReadsFirewallsRegionalGatewaysAndLattice(t *testing.T) {
	kit.Virtual(t, kit.Spec{}, func(w *kit.World) {
		vpc, subnet := w.Network, w.Network.Subnet("10.0.254.0/28")
		firewall, edge, regional := vpc.Firewall(subnet), vpc.GatewayRouteTable(vpc.InternetGateway), vpc.RegionalNATGateway()
		vpc.Endpoint("vpce-svc-0123456789abcdef0", sandbox.EndpointSpec{Type: "GatewayLoadBalancer"})
		vpc.JoinLattice()

		survey := surveyOf(w)
		for _, endpoint := range survey.Endpoints {
			wantEqual(w, "a firewall in its subnet", endpoint.NetworkFirewall && slices.Equal(endpoint.SubnetIDs, ids{subnet}), endpoint.ID == firewall)
		}
		table := find(w, survey.RouteTables, func(t topology.RouteTable) bool { return t.GatewayIDs.Has(vpc.InternetGateway) })
		wantEqual(w, "the gateway's table", table.ID, edge)
		find(w, table.Routes, func(r topology.Route) bool { return r.Hop == topology.HopLattice })
		gateway := find(w, survey.NATGateways, func(g topology.NATGateway) bool { return g.ID == regional.ID })
		wantEqual(w, "the regional gateway", ids{gateway.SubnetID, gateway.RouteTableID, gateway.PublicAddresses[0].String()}, ids{"", regional.RouteTable, regional.PublicIP})
	})
}

func TestAGroupOfAnotherVPCComesWithItsRangesAndPeering(t *testing.T) {
	kit.Virtual(t, kit.Spec{}, func(w *kit.World) {
		other := w.VPC(sandbox.VPCSpec{CIDR: "10.1.0.0/16", Subnets: ids{"10.1.2.0/24", "10.1.1.0/24"}, NoInternet: true})
		peering, database := w.Network.Peer(other), other.Group("database", nil)
		w.AddRule(w.Cluster.Node, sandbox.Egress("tcp", 5432, 5432, database))
		wantEqual(w, "ranges that nobody asked for", len(surveyOf(w, w.Cluster.Node).RemoteRanges), 0)
		survey := surveyOf(w, database)
		wantEqual(w, "ranges", survey.RemoteRanges[other.ID], cidrs("10.1.1.0/24", "10.1.2.0/24"))
		wantEqual(w, "peering", find(w, survey.Rules[w.Cluster.Node], func(r topology.Rule) bool { return r.PeerID == database }).PeeringID, peering)
	})
}

func TestPoolsCarryTheirHealthSelectorsAndPublicAddressing(t *testing.T) {
	kit.Virtual(t, kit.Spec{}, func(w *kit.World) {
		c := w.Cluster
		for name, interfaces := range map[string][]sandbox.TemplateInterface{
			"always": {{PublicIP: new(true)}}, "never": {{PublicIP: new(false)}}, "subnet": {{}}, "never-with-two": {{}, {Device: 1}},
		} {
			c.SelfManaged(name, sandbox.PoolSpec{Template: w.Network.Template(name, sandbox.TemplateData{Interfaces: interfaces})})
		}
		web := w.Pool("web")
		web.SetHealth(sandbox.HealthIssue{Code: "NodeCreationFailure", Message: "Instances failed to join", ResourceIDs: ids{web.Nodes[0].ID}})
		c.FargateProfile("jobs")
		c.SetFargateSelectors("jobs", sandbox.FargateSelector{Namespace: "kube-*", Labels: sandbox.Tags{"k8s-app": "kube-dns"}})
		c.PodIdentity("shop", "cart")
		c.AutoMode("custom", sandbox.PoolSpec{})

		survey := surveyOf(w)
		for _, pool := range survey.Pools {
			switch want, _, _ := strings.Cut(pool.Name, "-"); pool.Kind {
			case topology.SelfManaged:
				wantEqual(w, pool.Name, string(pool.PublicAddress), want)
			case topology.Fargate:
				wantEqual(w, "selectors", pool.Selectors, []topology.FargateSelector{{Namespace: "kube-*", Labels: sandbox.Tags{"k8s-app": "kube-dns"}}})
			default:
				wantEqual(w, "health", pool.Health, []topology.HealthIssue{{Code: "NodeCreationFailure", Message: "Instances failed to join", ResourceIDs: ids{web.Nodes[0].ID}}})
			}
		}
		wantEqual(w, "pools, and Auto Mode without a built-in one", []bool{len(survey.Pools) == 6, survey.Cluster.AutoMode}, []bool{true, true})
		wantEqual(w, "Pod Identity", survey.PodIdentities, []topology.PodIdentity{{Namespace: "shop", ServiceAccount: "cart"}})
		wantEqual(w, "a node's name", find(w, survey.Instances, func(i topology.Instance) bool { return i.ID == web.Nodes[0].ID }).DNSName,
			"ip-"+strings.ReplaceAll(w.InterfaceAddress(web.Nodes[0].ID).String(), ".", "-")+".ec2.internal")
	})
}

func TestSurveyReadsListenersZonesAndClassicBalancers(t *testing.T) {
	kit.Virtual(t, kit.Spec{}, func(w *kit.World) {
		vpc, node, tags := w.Network, w.Pool("web").Nodes[0].ID, sandbox.Tags{w.Cluster.Key: "owned"}
		classic := vpc.Balancer("old", sandbox.BalancerSpec{
			Type: sandbox.Classic, InternetFacing: true, Tags: tags, Instances: []sandbox.Target{{ID: node}},
			Listeners: []sandbox.Listener{{Port: 443, InstancePort: 31443}, {Port: 80, InstancePort: 31080}}, HealthCheck: "HTTP:10256/healthz",
		})
		vpc.Balancer("stranger", sandbox.BalancerSpec{Type: sandbox.Classic, Instances: []sandbox.Target{{ID: "i-0123456789abcdef0"}}})
		nlb := vpc.Balancer("dns", sandbox.BalancerSpec{
			Type: sandbox.Network, Groups: ids{w.Group("nlb")}, Subnets: vpc.Subnets[1:2], ExemptPrivateLink: true, Listeners: []sandbox.Listener{{Protocol: "TCP_UDP", Port: 53}},
		})
		vpc.TargetGroup("dns", sandbox.TargetGroupSpec{Balancer: nlb.ARN, Targets: []sandbox.Target{{ID: node}}})

		found := map[string]topology.LoadBalancer{}
		for _, balancer := range surveyOf(w).LoadBalancers {
			found[balancer.Name] = balancer
		}
		wantEqual(w, "the classic one", found["old"], topology.LoadBalancer{
			Name: "old", DNSName: classic.DNSName, Classic: true, InternetFacing: true, Tags: tags, GroupIDs: ids{vpc.DefaultGroup},
			SubnetIDs: topology.NewIDs(vpc.Subnets...), Zones: ids{"us-east-1a", "us-east-1b", "us-east-1c"}, InterfaceIDs: topology.NewIDs(classic.Interfaces...),
			Listeners: []topology.Ports{topology.OnePort("tcp", 80), topology.HTTPS},
			TargetGroups: []topology.TargetGroup{{Name: "old", Protocols: ids{"tcp"}, Members: []topology.Member{
				{InstanceID: node, Port: 31080, HealthPort: 10256}, {InstanceID: node, Port: 31443, HealthPort: 10256},
			}}},
		})
		dns, member := found["dns"], found["dns"].TargetGroups[0].Members[0]
		wantEqual(w, "listeners", dns.Listeners, []topology.Ports{topology.OnePort("tcp", 53), topology.OnePort("udp", 53)})
		wantEqual(w, "a target in another zone", dns.Zones.With(member.State, member.Reason), ids{"Target.NotInUse", "unused", "us-east-1b"})
		wantEqual(w, "PrivateLink, and a stranger's", []bool{dns.ExemptsPrivateLink, found["stranger"].Serves("shop")}, []bool{true, false})
	})
}

func TestADatabaseIsReadOnlyWhenItIsNamed(t *testing.T) {
	kit.Virtual(t, kit.Spec{}, func(w *kit.World) {
		other := w.VPC(sandbox.VPCSpec{CIDR: "10.1.0.0/16"})
		group := other.Group("database", nil)
		create := func(name string, kind sandbox.DatabaseKind) sandbox.Database {
			return other.Database(name, sandbox.DatabaseSpec{Kind: kind, Groups: ids{group}})
		}
		orders, aurora, proxy := create("orders", sandbox.DBInstance), create("aurora", sandbox.DBCluster), create("pooled", sandbox.DBProxy)
		wantEqual(w, "read without being named", surveyOf(w).Saw(topology.PartDatabases), false)
		w.WantCalls("rds:*", 0)

		w.SetQuirks(sandbox.Quirks{PageSize: 1})
		for name, arn := range map[string]string{
			strings.ToUpper(orders.Host) + ".": orders.ARN, orders.ARN: orders.ARN, aurora.ReaderHost: aurora.ARN, aurora.ARN: aurora.ARN, proxy.Host: proxy.ARN,
		} {
			survey := surveyOf(w, name)
			found := find(w, survey.Databases, func(d topology.Database) bool { return d.Named(name) })
			wantEqual(w, name, slices.Concat(ids{found.ARN, found.VPCID}, found.GroupIDs, found.SubnetIDs), slices.Concat(ids{arn, other.ID, group}, topology.NewIDs(other.Subnets...)))
			wantEqual(w, "databases, and the rules of its group", []int{len(survey.Databases), len(survey.Rules[group])}, []int{1, 1})
		}
		survey := surveyOf(w, "gone."+orders.Host)
		wantEqual(w, "one that does not exist", survey.Saw(topology.PartDatabases) && len(survey.Databases) == 0, true)
		w.Deny("rds:DescribeDBInstances")
		kit.WantPhrases(w.T, fmt.Sprint(surveyOf(w, orders.Host).Gaps), "Allow rds:DescribeDBInstances")
	})
}

func TestARoleWithoutTheNewestActionsKeepsItsVerdictAndHearsOfThemOnce(t *testing.T) {
	actions := ids{
		"ec2:DescribeVpcAttribute", "eks:ListPodIdentityAssociations", "elasticloadbalancing:DescribeListeners", "ec2:DescribeVpcs", "ec2:DescribeDhcpOptions",
	}
	kit.Virtual(t, kit.Spec{}, func(w *kit.World) {
		w.Cluster.Expose("web", sandbox.ExposeSpec{TargetsGroup: w.Cluster.Node, Targets: []sandbox.Target{{ID: w.Pool("web").Nodes[0].ID}}})
		warnings := func(report audit.Report) []audit.Finding {
			return slices.DeleteFunc(report.Findings, func(f audit.Finding) bool { return f.Severity == audit.Info })
		}
		before := len(warnings(auditOf(w)))
		for _, action := range actions {
			w.Deny(action)
		}
		report := auditOf(w)
		ok, after := report.OK(), warnings(report)
		if !ok || len(after) != before+1 {
			w.T.Errorf("ok: %t, with %+v", ok, after)
		}
		kit.WantPhrases(w.T, find(w, after, func(f audit.Finding) bool { return f.Code == audit.PartlyChecked }).Advice, actions...)
	})
}
