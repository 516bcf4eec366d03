package paths

import (
	"fmt"
	"slices"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/engine/inspect"
	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/internal/traffic"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

func TestTheModulesClusterIsOKThoughLowPortsAreShutBetweenNodes(t *testing.T) {
	run(t, kit.Spec{}, func(w world) {
		w.wantHealthy()
		report := w.check(traffic.Options{})
		var shut []string
		for _, p := range report.Paths {
			if !p.Holds() {
				shut = append(shut, p.Ports.String())
			}
		}
		if !report.OK() || !slices.Equal(shut, []string{"TCP 80", "TCP 443"}) {
			w.T.Errorf("ok is %t, with %v shut", report.OK(), shut)
		}
	})
}

func TestPodsNeedThePrivateInterfacesOfAPublicOnlyCluster(t *testing.T) {
	run(t, kit.Spec{Cluster: sandbox.ClusterSpec{PublicOnly: true}}, func(w world) {
		w.wantHealthy()
		w.ClearRules(w.Cluster.Additional)
		w.wantFailing(1, "api: managed/web > control_plane TCP 443 blocked [security_group]")
	})
}

func TestPublicAccessCIDRsMustAdmitTheNATAddress(t *testing.T) {
	run(t, kit.Spec{Cluster: sandbox.ClusterSpec{PublicOnly: true, PublicAccessCIDRs: []string{"192.0.2.0/28"}}}, func(w world) {
		w.wantFailing(1, "api: managed/web > internet", "publicAccessCidrs do not admit "+w.Network.NAT.PublicIP, w.Network.NAT.ID)
		w.Cluster.Change(func(s *sandbox.ClusterSpec) { s.PublicAccessCIDRs = []string{w.Network.NAT.PublicIP + "/32"} })
		w.wantHealthy()
	})
}

func TestAPodWithItsOwnGroupNeedsOnlyDNSAndProbes(t *testing.T) {
	run(t, kit.Spec{}, func(w world) {
		w.Endpoint("sts", w.Cluster.Node)
		pod := w.Group("pod")
		w.ClearRules(pod)
		w.BranchInterface(w.web.Nodes[0].ID, pod)
		w.AddRule(w.Cluster.Node, sandbox.Ingress("tcp", 53, 53, pod))
		w.AddRule(w.Cluster.Node, sandbox.Ingress("udp", 53, 53, pod))
		w.AddRule(pod, sandbox.Egress("tcp", 53, 53, w.Cluster.Node))
		w.wantFailing(1, "dns: managed/web > pools UDP 53 blocked", "[egress on "+pod+" for UDP 53 to "+w.Cluster.Node+"]")
		w.AddRule(pod, sandbox.Egress("udp", 53, 53, w.Cluster.Node))
		w.wantAdvisory("probe: managed/web > managed/web", "no ingress rule on "+pod)
		w.AddRule(pod, sandbox.Ingress("tcp", 8080, 8080, w.Cluster.Node))
		w.wantHealthy()
	})
}

func TestAutoModePoolsNeedNoDNSBetweenThem(t *testing.T) {
	run(t, kit.Spec{Bare: true}, func(w world) {
		apart := w.Group("apart")
		w.AddRule(w.Cluster.Primary, kit.HTTPS(apart))
		w.AddRule(apart, sandbox.Ingress("tcp", 10250, 10250, w.Cluster.Primary))
		w.Cluster.AutoMode("auto", sandbox.PoolSpec{Nodes: 1, Groups: []string{apart}})
		w.wantHealthy()
		w.Cluster.Karpenter("other", sandbox.PoolSpec{Nodes: 1, Groups: []string{apart}})
		w.wantFailing(4, "dns: karpenter/other", "dns: managed/web")
	})
}

func TestOneInterfaceOnWhichAnyPodMayRunBlocksAPath(t *testing.T) {
	t.Parallel()
	for name, add := range map[string]func(w world, group string){
		"secondary": func(w world, group string) { w.SecondaryInterface(w.web.Nodes[0].ID, group) },
		"Fargate": func(w world, group string) {
			w.SetTags(group, sandbox.Tags{w.Cluster.Key: "shared"})
			w.Cluster.FargateProfile("default")
			w.Cluster.FargatePod("default", group)
		},
		"Auto Mode": func(w world, group string) {
			w.Cluster.AutoMode("auto", sandbox.PoolSpec{Nodes: 1, Groups: []string{group}})
		},
		"empty pool": func(w world, group string) { w.Cluster.Managed("idle", sandbox.PoolSpec{Groups: []string{group}}) },
	} {
		t.Run(name, func(t *testing.T) {
			run(t, kit.Spec{}, func(w world) {
				w.Endpoint("sts", w.Cluster.Node, w.Cluster.Primary)
				closed := w.Group("closed")
				add(w, closed)
				w.wantFailing(len(w.failing(false)), "endpoint/sts TCP 443 blocked", closed)
			})
		})
	}
}

func TestTrunksAndDetachedInterfacesBlockNothing(t *testing.T) {
	run(t, kit.Spec{}, func(w world) {
		closed := w.Group("closed")
		w.TrunkInterface(w.web.Nodes[0].ID, closed)
		w.Cluster.DetachedInterface(closed)
		w.wantHealthy()
	})
}

func TestAnIPv6ClusterNeedsIPv6Rules(t *testing.T) {
	run(t, kit.Spec{VPC: sandbox.VPCSpec{IPv6: true}, Cluster: sandbox.ClusterSpec{IPv6: true}}, func(w world) {
		w.ClearRules(w.Cluster.Additional)
		w.AddRule(w.Cluster.Additional, kit.HTTPS(w.Network.CIDR))
		w.wantFailing(1, "control_plane", "TCP 443 over IPv6")
		w.AddRule(w.Cluster.Additional, kit.HTTPS("2001:db8::/56"))
		w.wantHealthy()
		w.RemoveRoute(w.Network.MainRouteTable, sandbox.AnyIPv4)
		w.wantHealthy()
		w.RemoveRoute(w.Network.MainRouteTable, sandbox.AnyIPv6)
		w.wantFailing(2, "aws_service", "[route]")
	})
}

func TestARuleByCIDRMustAdmitPodsAddressesToo(t *testing.T) {
	t.Parallel()
	for name, add := range map[string]func(w world, id string){
		"secondary address": func(w world, id string) { w.AddAddress(id, "10.0.60.1") },
		"delegated prefix": func(w world, id string) {
			for range 16 {
				w.DelegatePrefix(id)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, kit.Spec{}, func(w world) {
				db := w.Group("db")
				for _, cidr := range []string{"10.0.0.0/24", "10.0.64.0/18", "10.0.128.0/18"} {
					w.AddRule(db, kit.HTTPS(cidr))
				}
				w.ask("pools", db, 443, "unknown", "the next interface may get one that is left out")
				add(w, w.web.Nodes[0].Interface)
				w.ask("pools", db, 443, "blocked", "an address in use is left out")
			})
		})
	}
}

func TestTheControlPlaneMustReachInstalledAddons(t *testing.T) {
	run(t, kit.Spec{Cluster: sandbox.ClusterSpec{Addons: []string{"adot", "cert-manager", "coredns", "metrics-server"}}}, func(w world) {
		w.wantFailing(1, "addon: control_plane > managed/web TCP 10260 blocked", "ingress on "+w.Cluster.Node+" for TCP 10260 from "+w.Cluster.Additional)
		w.AddRule(w.Cluster.Node, sandbox.Ingress("tcp", 10260, 10260, w.Cluster.Additional))
		w.wantHealthy()
	})
}

func TestHybridNodesNeedRulesAndRoutes(t *testing.T) {
	run(t, kit.Spec{Cluster: sandbox.ClusterSpec{RemoteNodes: []string{"172.16.0.0/20"}, RemotePods: []string{"172.16.16.0/20"}}}, func(w world) {
		w.wantFailing(3, "hybrid: 172.16.0.0/20 > control_plane TCP 443 blocked [security_group route]", "control_plane > 172.16.0.0/20 TCP 10250 blocked [route]")
		w.SetRoute(w.Network.MainRouteTable, "172.16.0.0/16", w.Network.Gateway(sandbox.VPNGateway))
		w.AddRule(w.Cluster.Additional, kit.HTTPS("172.16.0.0/19"))
		w.wantHealthy()
	})
}

func TestMountTargetsAreJudgedOnlyWithTheEFSAddon(t *testing.T) {
	run(t, kit.Spec{}, func(w world) {
		efs := w.Group("efs")
		target := w.Network.ServiceInterface(sandbox.EFS, sandbox.InterfaceSpec{Groups: []string{efs}})
		w.wantHealthy()
		w.Cluster.Change(func(s *sandbox.ClusterSpec) { s.Addons = []string{"aws-efs-csi-driver"} })
		w.wantAdvisory("mount: managed/web > " + target + " TCP 2049 blocked")
		w.AddRule(efs, sandbox.Ingress("tcp", 2049, 2049, w.Cluster.Node))
		w.wantHealthy()
	})
}

func TestALoadBalancerMustReachItsTargetsOnBothPorts(t *testing.T) {
	run(t, kit.Spec{}, func(w world) {
		own := w.Group("alb")
		alb := w.Network.Balancer("shop", sandbox.BalancerSpec{Groups: []string{own}})
		pod := w.InterfaceAddress(w.web.Nodes[0].Secondary[0]).String()
		stranger := w.InterfaceAddress(w.database(w.Group("db"))).String()
		w.Network.TargetGroup("pods", sandbox.TargetGroupSpec{Balancer: alb.ARN, Port: 8080, HealthCheckPort: 9090, Targets: []sandbox.Target{{ID: pod}, {ID: stranger}}})
		w.wantFailing(2, "load_balancer/shop > managed/web TCP 9090 blocked", "ingress on "+w.Cluster.Node+" for TCP 8080 from "+own)
		w.AddRule(w.Cluster.Node, sandbox.Ingress("tcp", 8080, 8080, own))
		w.wantFailing(1, "TCP 9090 blocked")
		w.AddRule(w.Cluster.Node, sandbox.Ingress("tcp", 9090, 9090, own))
		w.wantHealthy()
		w.ask("load_balancer/SHOP", "pools", 8080, "load_balancer/shop > managed/web TCP 8080 allowed")
	})
}

func TestAnNLBWithoutGroupsIsJudgedByItsHealthChecks(t *testing.T) {
	run(t, kit.Spec{}, func(w world) {
		nlb := w.Network.Balancer("edge", sandbox.BalancerSpec{Type: sandbox.Network})
		w.Network.TargetGroup("nodes", sandbox.TargetGroupSpec{Balancer: nlb.ARN, Port: 30080, Targets: []sandbox.Target{{ID: w.web.Nodes[0].ID}}})
		w.AddRule(w.Cluster.Node, sandbox.Ingress("tcp", 30080, 30080, "192.0.2.0/24"))
		w.wantFailing(1, "load_balancer/edge > managed/web TCP 30080 blocked", "from "+w.InterfaceAddress(nlb.Interfaces[0]).String()+"/32")
		w.AddRule(w.Cluster.Node, sandbox.Ingress("tcp", 30080, 30080, w.Network.CIDR))
		w.wantHealthy()
	})
}

func TestAnAutoModeClusterScaledToZeroSaysWhyNothingWasJudged(t *testing.T) {
	run(t, kit.Spec{Cluster: sandbox.ClusterSpec{NodePools: []string{"system"}}}, func(w world) {
		w.web.Delete()
		op := w.Op()
		_, _, err := inspect.Connectivity(w.T.Context(), op, w.Target(), traffic.Options{})
		w.Must(err)
		kit.WantPhrases(w.T, fmt.Sprint(op.Warnings), "have no nodes, and AWS does not say which groups")
	})
}
