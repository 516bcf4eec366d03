package paths

import (
	"strings"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/engine/inspect"
	"github.com/ekssg/terraform-provider-ekssg/internal/reach"
	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
	"github.com/ekssg/terraform-provider-ekssg/internal/traffic"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

func TestAnACLEntryBetweenTheClustersSubnetsIsNamed(t *testing.T) {
	run(t, kit.Spec{}, func(w world) {
		deny := sandbox.ACLEntry{Number: 50, Deny: true, Protocol: "tcp", From: 10250, To: 10250, CIDR: "10.0.64.0/18"}
		w.SetACLEntry(w.Network.DefaultACL, deny)
		w.wantFailing(1, "kubelet", "[network_acl]", "inbound entry 50 of network ACL "+w.Network.DefaultACL, "denies TCP 10250 from "+w.Network.Subnets[1])
		w.RemoveACLEntry(w.Network.DefaultACL, deny)
		w.wantHealthy()
	})
}

func TestTheACLOfANATGatewaysSubnetMustPassRepliesOnAllHighPorts(t *testing.T) {
	run(t, kit.Spec{}, func(w world) {
		acl := w.Network.ACL([]string{w.Network.PublicSubnet}, sandbox.ACLEntry{Number: 100, Egress: true},
			sandbox.ACLEntry{Number: 100, CIDR: w.Network.CIDR}, sandbox.ACLEntry{Number: 110, Protocol: "tcp", From: 32768, To: 65535})
		w.wantFailing(2, "internet", "network ACL "+acl, "no inbound entry that allows the replies, on TCP 1024-32767")
		w.SetACLEntry(acl, sandbox.ACLEntry{Number: 110, Protocol: "tcp", From: 1024, To: 65535})
		w.SetACLEntry(acl, sandbox.ACLEntry{Number: 10, Deny: true, CIDR: "192.0.2.0/24"})
		w.wantHealthy()
	})
}

func TestTheWaysToTheInternet(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		vpc    sandbox.VPCSpec
		change func(w world)
		fails  string
	}{
		"public nodes": {vpc: sandbox.VPCSpec{Public: true}, change: func(world) {}},
		"transit gateway": {change: func(w world) {
			w.SetRoute(w.Network.MainRouteTable, sandbox.AnyIPv4, w.Network.Gateway(sandbox.TransitGateway))
			w.ask("pools", "internet", 443, "allowed", "judged up to transit gateway")
		}},
		"no route":  {vpc: sandbox.VPCSpec{NoInternet: true}, change: func(world) {}, fails: "has no route to the internet"},
		"blackhole": {change: func(w world) { w.DeleteNATGateway(w.Network.NAT.ID) }, fails: "is a blackhole"},
		"private nodes behind an internet gateway": {change: func(w world) {
			w.SetRoute(w.Network.MainRouteTable, sandbox.AnyIPv4, w.Network.InternetGateway)
		}, fails: "no public address"},
		"NAT gateway in a private subnet": {change: func(w world) {
			w.SetRoute(w.Network.MainRouteTable, sandbox.AnyIPv4, w.Network.NATGateway(sandbox.NATSpec{Subnet: w.Network.Subnets[0]}).ID)
		}, fails: "back to it"},
		"private NAT gateway": {change: func(w world) {
			w.SetRoute(w.Network.MainRouteTable, sandbox.AnyIPv4, w.Network.NATGateway(sandbox.NATSpec{Subnet: w.Network.PublicSubnet, Private: true}).ID)
		}, fails: "is private"},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, kit.Spec{VPC: test.vpc}, func(w world) {
				if test.change(w); test.fails == "" {
					w.wantHealthy()
				} else {
					w.wantFailing(2, "aws_service: managed/web > internet TCP 443 blocked [route]", test.fails, "managed/web > s3")
				}
			})
		})
	}
}

func (w world) bootEndpoints() {
	for _, service := range []string{"ec2", "ecr.api", "ecr.dkr"} {
		w.Endpoint(service, w.Cluster.Node)
	}
}

func TestAPrivateClusterNeedsItsS3EndpointOnTheNodesTables(t *testing.T) {
	run(t, kit.Spec{VPC: sandbox.VPCSpec{NoInternet: true}}, func(w world) {
		w.bootEndpoints()
		s3 := w.Network.Endpoint("s3", sandbox.EndpointSpec{Gateway: true, NoRoutes: true})
		w.wantFailing(1, "managed/web > s3", "route table "+w.Network.MainRouteTable, "gateway endpoint "+s3.ID)
		w.SetRoute(w.Network.MainRouteTable, w.AWSPrefixList("s3"), s3.ID)
		w.wantAdvisory("aws_service: managed/web > internet")
		w.Endpoint("eks-auth", w.Cluster.Node)
		w.wantHealthy()
	})
}

func TestEgressToS3sListIsNoWayToTheInternet(t *testing.T) {
	run(t, kit.Spec{}, func(w world) {
		w.closeEgress(w.Cluster.Node)
		w.AddRule(w.Cluster.Node, sandbox.Egress("-1", -1, -1, w.Network.CIDR))
		w.wantFailing(2, "internet TCP 443 blocked [security_group]", "to 0.0.0.0/0", "s3 TCP 443 blocked", "to "+w.AWSPrefixList("s3"))
		w.AddRule(w.Cluster.Node, sandbox.Egress("tcp", 443, 443, w.AWSPrefixList("s3")))
		w.AddRule(w.Cluster.Node, sandbox.Egress("tcp", 443, 443, "192.0.2.0/24"))
		w.wantFailing(1, "internet TCP 443 blocked", "nearly all of the internet")
		w.AddRule(w.Cluster.Node, sandbox.Egress("tcp", 443, 443, sandbox.AnyIPv4))
		w.wantHealthy()
	})
}

func TestAWayToAnotherNetworkMakesMissingAWSServicesOnlyAWarning(t *testing.T) {
	run(t, kit.Spec{VPC: sandbox.VPCSpec{NoInternet: true}}, func(w world) {
		w.SetRoute(w.Network.MainRouteTable, "10.0.0.0/8", w.Network.Gateway(sandbox.TransitGateway))
		w.wantAdvisory("managed/web > internet", "may have a proxy or central endpoints")
	})
}

func TestOnlyEndpointsThatTakeTheNodesHTTPSAreJudged(t *testing.T) {
	run(t, kit.Spec{}, func(w world) {
		closed := []string{w.Group("closed")}
		w.Network.Endpoint("s3", sandbox.EndpointSpec{Groups: closed, InboundResolverOnly: true})
		for _, service := range []string{"email-smtp", "dsql-fnh4", "mail-manager-smtp.auth.fips"} {
			w.Network.Endpoint(service, sandbox.EndpointSpec{Groups: closed})
		}
		w.Network.Endpoint("vpce-svc-0123456789abcdef0", sandbox.EndpointSpec{Groups: closed})
		w.Network.Endpoint("logs", sandbox.EndpointSpec{Groups: closed, NoPrivateDNS: true})
		w.wantHealthy()
		w.Network.Endpoint("s3", sandbox.EndpointSpec{Groups: closed})
		w.wantFailing(1, "aws_service: managed/web > endpoint/s3 TCP 443 blocked")
		w.ask("pools", "s3", 443, "s3 TCP 443 blocked", "ingress on "+closed[0])
	})
}

func TestARoleWithoutTheNewActionsGetsTheGroupsVerdictAndOneWarning(t *testing.T) {
	run(t, kit.Spec{}, func(w world) {
		w.SetACLEntry(w.Network.DefaultACL, sandbox.ACLEntry{Number: 50, Deny: true})
		for _, action := range []string{"ec2:DescribeRouteTables", "ec2:DescribeNetworkAcls", "ec2:DescribeNatGateways", "eks:ListAddons", "elasticloadbalancing:DescribeLoadBalancers"} {
			w.Deny(action)
		}
		op := w.Op()
		_, report, err := inspect.Connectivity(w.T.Context(), op, w.Target(), traffic.Options{})
		if w.Must(err); !report.OK() || len(op.Warnings) != 1 {
			w.T.Fatalf("ok is %t, with warnings %v", report.OK(), op.Warnings)
		}
		kit.WantPhrases(w.T, op.Warnings[0].Detail, "network ACLs were not judged", "ec2:DescribeNetworkAcls", "ec2:DescribeRouteTables")
	})
}

func TestTheEndpointsOfASharedVPCAreOneUnknownPath(t *testing.T) {
	run(t, kit.Spec{VPCOwner: "222222222222"}, func(w world) {
		w.wantFailing(1, "pools > endpoints TCP 443 unknown", "222222222222")
	})
}

// Security Hub's control EC2.21 asks for this ACL.
func TestAnACLThatShutsAFewReplyPortsBlocksNothing(t *testing.T) {
	run(t, kit.Spec{}, func(w world) {
		rdp := sandbox.ACLEntry{Number: 50, Deny: true, Protocol: "tcp", From: 3389, To: 3389, CIDR: sandbox.AnyIPv4}
		w.SetACLEntry(w.Network.DefaultACL, rdp)
		w.wantHealthy()
		w.ask("pools", "internet", 443, "allowed", w.Network.DefaultACL+" drops replies to TCP 3389")
		w.wantFlow(w.flow("pools", "pools", topology.Ports{Protocol: "tcp", From: 1025, To: 65535}), "blocked [network_acl]")
		for _, path := range w.check(traffic.Options{}).Paths {
			if path.VerdictOf(reach.ACLLayer) != reach.Allowed {
				w.T.Error(describe(path))
			}
		}
		rdp.To = 9999
		w.SetACLEntry(w.Network.DefaultACL, rdp)
		w.wantFailing(2, "denies the replies, on TCP 3389-9999")
	})
}

func TestAWayToAnotherNetworkDoesNotExcuseADeadNATGateway(t *testing.T) {
	run(t, kit.Spec{}, func(w world) {
		w.SetRoute(w.Network.MainRouteTable, "172.16.0.0/16", w.Network.Gateway(sandbox.TransitGateway))
		w.wantHealthy()
		w.DeleteNATGateway(w.Network.NAT.ID)
		w.wantFailing(2, "internet TCP 443 blocked [route]", "blackhole")
		w.RemoveRoute(w.Network.MainRouteTable, sandbox.AnyIPv4)
		w.wantAdvisory("may have a proxy")
	})
}

func TestAnEndpointInNoSubnetServesNobody(t *testing.T) {
	run(t, kit.Spec{}, func(w world) {
		w.Endpoint("ecr.api", w.Cluster.Node)
		survey, err := inspect.Survey(w.T.Context(), w.Op(), w.Target(), nil)
		if w.Must(err); !traffic.New(w.T.Context(), survey).Check(traffic.Options{}).OK() {
			w.T.Error("an endpoint with subnets is not ok")
		}
		survey.Endpoints[0].SubnetIDs, survey.Endpoints[0].InterfaceIDs = nil, nil
		var lines []string
		for _, path := range traffic.New(w.T.Context(), survey).Check(traffic.Options{}).Paths {
			lines = append(lines, describe(path))
		}
		kit.WantPhrases(w.T, strings.Join(lines, "\n"), "endpoint/ecr.api TCP 443 blocked [route]: endpoint "+survey.Endpoints[0].ID+" is in no subnet")
	})
}

func TestAGroupThatOnlyPodsCarryIsJudgedOnItsWayOut(t *testing.T) {
	run(t, kit.Spec{}, func(w world) {
		pods := w.Group("eniconfig")
		for _, node := range w.web.Nodes {
			w.SecondaryInterface(node.ID, pods)
		}
		w.ask(pods, "internet", 443, "allowed by", "under their node's", "NAT gateway")
		w.RemoveRoute(w.Network.MainRouteTable, sandbox.AnyIPv4)
		w.ask(pods, "internet", 443, "blocked [route]")
	})
}

func TestALoadBalancerInARangeThatShouldBeShutOutCounts(t *testing.T) {
	run(t, kit.Spec{}, func(w world) {
		own := w.Group("alb")
		w.Network.Balancer("shop", sandbox.BalancerSpec{Groups: []string{own}, Subnets: []string{w.Network.PublicSubnet}})
		flow := w.flow(w.Network.PublicSubnet, "pools", topology.OnePort("tcp", 80))
		flow.ExpectBlocked = true
		w.wantFlow(flow, "TCP 80 blocked")
		w.AddRule(w.Cluster.Node, sandbox.Ingress("tcp", 80, 80, own))
		w.wantFlow(flow, "TCP 80 allowed")
	})
}

func TestAGroupOfAnotherVPCNeedsARouteToAnotherNetwork(t *testing.T) {
	run(t, kit.Spec{}, func(w world) {
		other := w.VPC(sandbox.VPCSpec{CIDR: "10.9.0.0/16"})
		db := other.Group("db", nil)
		w.AddRule(db, sandbox.Ingress("tcp", 5432, 5432, w.Network.CIDR))
		w.ask("pools", db, 5432, "blocked [route]", other.ID, w.Network.MainRouteTable)
		w.SetRoute(w.Network.MainRouteTable, other.CIDR, w.Network.Peer(other))
		w.ask("pools", db, 5432, "allowed", "judged up to peering connection")
	})
}

func TestAnAddressThatNothingHoldsIsPointedOut(t *testing.T) {
	run(t, kit.Spec{}, func(w world) {
		w.ask("pools", "10.0.5.99", 5432, "allowed", "no visible interface has 10.0.5.99")
		w.AddAddress(w.database(w.Group("db")), "10.0.5.99")
		w.ask("pools", "10.0.5.99", 5432, "blocked [security_group]")
	})
}
