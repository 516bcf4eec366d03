package paths

import (
	"strings"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

// wantQuiet wants an audit without an error or a warning.
func (w world) wantQuiet() {
	w.T.Helper()
	w.want(0, "audit shop --ignore isolated_api", "0 errors and 0 warnings")
}

// server launches an instance that is none of the cluster's, and returns its interface.
func (w world) server(group, subnet string) string {
	spec := sandbox.PoolSpec{Nodes: 1, Groups: []string{group}, Subnets: []string{subnet}, OmitTags: []string{w.Cluster.Key, "aws:eks:cluster-name"}}
	return w.Cluster.Standalone("server", spec).Nodes[0].Interface
}

func (w world) wantNoRuleToAdd(r result) {
	w.T.Helper()
	if strings.Contains(r.out, "authorize-security-group") {
		w.T.Errorf("a rule is offered:\n%s", r.out)
	}
}

func TestThePublicEndpointDecidesForAClientOnTheInternet(t *testing.T) {
	run(t, kit.Spec{Cluster: sandbox.ClusterSpec{PublicAccess: true}}, func(w world) {
		w.wantNoRuleToAdd(w.want(0, "why shop internet control_plane 443", "ALLOWED", "public endpoint", "Not checked: network policies, host firewalls"))
		w.wantNoRuleToAdd(w.want(1, "why shop internet control_plane 22", "BLOCKED"))
		w.Cluster.Change(func(s *sandbox.ClusterSpec) { s.PublicAccess = false })
		w.wantNoRuleToAdd(w.want(1, "why shop 203.0.113.7 control_plane 443", "BLOCKED", "endpoint_public_access"))
		w.want(1, "why shop 10.20.0.0/24 control_plane 443", "authorize-security-group-ingress")
		w.want(0, "why shop pools pools 8080 --format json", `"not_checked"`, "network policies", "host firewalls")
	})
}

func (w world) removeRule(group string, port int) {
	for _, rule := range w.Rules(group) {
		if rule.From == port {
			w.RemoveRule(rule.ID)
		}
	}
}

func TestAControllersBalancerShowsThatItsWebhookRuns(t *testing.T) {
	run(t, kit.Spec{}, func(w world) {
		w.removeRule(w.Cluster.Node, 9443)
		w.wantHealthy()
		w.Network.Balancer("k8s-shop", sandbox.BalancerSpec{Groups: []string{w.Group("alb")}, Tags: sandbox.Tags{"elbv2.k8s.aws/cluster": "shop"}})
		w.wantFailing(1, "TCP 9443 blocked", "ingress on "+w.Cluster.Node)
		w.AddRule(w.Cluster.Node, sandbox.Ingress("tcp", 9443, 9443, w.Cluster.Additional))
		w.wantHealthy()
	})
}

func TestADatabaseThatAdmitsAGroupOfTheClusterIsMeantToBeReached(t *testing.T) {
	run(t, kit.Spec{}, func(w world) {
		db, theirs := w.Group("db"), w.Group("payroll")
		w.database(db)
		w.server(theirs, w.Network.Subnets[0])
		w.AddRule(db, sandbox.Ingress("tcp", 5432, 5432, theirs))
		w.wantQuiet()
		w.AddRule(db, sandbox.Ingress("tcp", 5432, 5432, w.Cluster.Primary))
		w.wantAdvisory("data_store", db, "which no node or pod carries", "ingress on "+db+" for TCP 5432 from "+w.Cluster.Node)
		w.AddRule(db, sandbox.Ingress("tcp", 5432, 5432, w.Cluster.Node))
		w.wantQuiet()
		w.closeEgress(w.Cluster.Node)
		kit.WantPhrases(w.T, strings.Join(w.failing(true), "\n"), "data_store", "egress on "+w.Cluster.Node+" for TCP 5432 to "+db)
	})
}

func TestAClassicBalancerMustReachItsInstances(t *testing.T) {
	run(t, kit.Spec{}, func(w world) {
		own := w.Group("elb")
		w.AddRule(own, sandbox.Ingress("tcp", 80, 80, sandbox.AnyIPv4))
		w.Network.Balancer("old", sandbox.BalancerSpec{
			Type: sandbox.Classic, Groups: []string{own}, Instances: []sandbox.Target{{ID: w.web.Nodes[0].ID}},
			Listeners: []sandbox.Listener{{Protocol: "TCP", Port: 80, InstancePort: 31080}}, HealthCheck: "TCP:31080",
		})
		w.wantFailing(1, "load_balancer/old > managed/web TCP 31080 blocked", "from "+own)
		w.AddRule(w.Cluster.Node, sandbox.Ingress("tcp", 31080, 31080, own))
		w.wantHealthy()
	})
}

func TestAWayOutThatIsOnlySupposedIsSaid(t *testing.T) {
	const strict = "audit shop --severity partly_checked=error"
	run(t, kit.Spec{VPC: sandbox.VPCSpec{IPv6: true}, Cluster: sandbox.ClusterSpec{IPv6: true}}, func(w world) {
		table, peering := w.Network.MainRouteTable, w.Network.Peer(w.VPC(sandbox.VPCSpec{CIDR: "10.9.0.0/16"}))
		w.SetRoute(table, "10.9.0.0/16", peering)
		w.want(0, strict)
		w.RemoveRoute(table, sandbox.AnyIPv4)
		w.want(1, strict, "partly_checked", table, "IPv6")
		w.RemoveRoute(table, sandbox.AnyIPv6)
		w.want(1, strict, "partly_checked", peering)
		transit := w.Network.Gateway(sandbox.TransitGateway)
		w.SetRoute(table, sandbox.AnyIPv4, transit)
		w.wantQuiet()
		w.want(1, strict, "partly_checked", transit)
	})
}

func TestAProxyInTheVPCExcusesNodesThatReachItIfItHasAWayOut(t *testing.T) {
	run(t, kit.Spec{}, func(w world) {
		own := w.Group("proxy")
		w.RemoveRoute(w.Network.MainRouteTable, sandbox.AnyIPv4)
		w.AddPublicIP(w.server(own, w.Network.PublicSubnet))
		w.wantFailing(2, "has no route")
		w.AddRule(own, sandbox.Ingress("tcp", 3128, 3128, w.Cluster.Node))
		w.wantQuiet()
		w.want(1, "audit shop --severity partly_checked=error", "3128")
		w.closeEgress(own)
		w.wantFailing(2, "has no route")
	})
}

func TestAnotherTeamsEndpointIsNoneOfOurBusinessUnlessNodesNeedIt(t *testing.T) {
	run(t, kit.Spec{}, func(w world) {
		theirs := w.Group("payroll")
		server := w.server(theirs, w.Network.Subnets[0])
		w.Endpoint("kinesis-streams", theirs, w.InterfaceAddress(server).String()+"/32")
		w.wantQuiet()
		w.Endpoint("sqs", w.Cluster.Primary)
		w.Endpoint("ecr.api", theirs)
		w.wantFailing(2, "endpoint/ecr.api", "endpoint/sqs")
	})
}

func TestAnotherTeamsFileSystemIsWarnedOfOnlyIfItIsTheOnlyOne(t *testing.T) {
	run(t, kit.Spec{Cluster: sandbox.ClusterSpec{Addons: []string{"aws-efs-csi-driver"}}}, func(w world) {
		system := func(name, client string) string {
			group := w.Group(name)
			w.AddRule(group, sandbox.Ingress("tcp", 2049, 2049, client))
			return w.Network.ServiceInterface(sandbox.EFS, sandbox.InterfaceSpec{Groups: []string{group}})
		}
		w.wantQuiet()
		w.wantAdvisory(system("theirs", w.Group("payroll")))
		system("ours", w.Cluster.Node)
		w.wantQuiet()
	})
}

func TestOnlyAFargateProfileThatSelectsCoreDNSMustServeDNS(t *testing.T) {
	run(t, kit.Spec{}, func(w world) {
		w.AddRule(w.Cluster.Node, sandbox.Ingress("-1", -1, -1, w.Cluster.Primary))
		w.Cluster.FargateProfile("jobs")
		for selector, failing := range map[*sandbox.FargateSelector]int{
			{Namespace: "batch"}: 0, {Namespace: "kube-system", Labels: map[string]string{"app": "other"}}: 0,
			{Namespace: "kube-*"}: 2, {Namespace: "kube-syste?", Labels: map[string]string{"k8s-app": "*"}}: 2,
		} {
			w.Cluster.SetFargateSelectors("jobs", *selector)
			w.wantFailing(failing)
		}
	})
}

func TestACureNamesAPodByItsGroupAndAnOutsideAddressByItself(t *testing.T) {
	run(t, kit.Spec{}, func(w world) {
		client := w.Group("client")
		w.ClearRules(client)
		w.Network.Interface(sandbox.InterfaceSpec{Groups: []string{client}})
		w.ask(client, w.InterfaceAddress(w.web.Nodes[0].Secondary[0]).String(), 8080, "egress on "+client+" for TCP 8080 to "+w.Cluster.Node)
		w.ask(client, "192.0.2.7", 8080, "egress on "+client+" for TCP 8080 to 192.0.2.7/32")
	})
}

func TestACureNamesTheControllersBackendGroup(t *testing.T) {
	run(t, kit.Spec{}, func(w world) {
		backend := w.Network.DescribedGroup("k8s-traffic-shop-0123456789", "[k8s] Shared Backend SecurityGroup for LoadBalancer", sandbox.Tags{"elbv2.k8s.aws/cluster": "shop"})
		for _, name := range []string{"a", "b"} {
			alb := w.Network.Balancer(name, sandbox.BalancerSpec{Groups: []string{w.Group("front-" + name), backend}})
			w.Network.TargetGroup(name, sandbox.TargetGroupSpec{Balancer: alb.ARN, Port: 30080, Targets: []sandbox.Target{{ID: w.web.Nodes[0].ID}}})
		}
		w.wantFailing(2, "load_balancer/a", "TCP 30080 from "+backend+"]", "load_balancer/b", "TCP 30080 from "+backend+"]")
		w.ask("load_balancer/a", "pools", 30080, "TCP 30080 from "+backend+"]")
	})
}

func TestAPoolIsFoundWithoutTheGeneratedEndOfItsName(t *testing.T) {
	run(t, kit.Spec{}, func(w world) {
		w.Pool("general-20260114093015482700000007")
		w.want(0, "why shop control_plane managed/general 10250", "ALLOWED")
		w.want(2, "why shop control_plane managed/gen 10250", "no pool managed/gen")
		w.Pool("general-20260214093015482700000008")
		w.want(2, "why shop control_plane managed/general 10250", "could be any of")
	})
}
