package endpoints

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
	"github.com/ekssg/terraform-provider-ekssg/internal/traffic"
	"github.com/ekssg/terraform-provider-ekssg/internal/wiring"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

// offered reads, as HCL, the entries that a message gives for an argument.
func (w *world) offered(message, argument string) (flows []traffic.Flow) {
	w.T.Helper()
	_, rest, _ := strings.Cut(message, "this to "+argument)
	_, rest, _ = strings.Cut(rest, "\n")
	lines, _, _ := strings.Cut(rest, "\n\n")
	expression, problems := hclsyntax.ParseExpression([]byte("{\n"+lines+"\n}"), argument, hcl.InitialPos)
	value, more := expression.Value(nil)
	if problems = append(problems, more...); problems.HasErrors() {
		w.T.Fatalf("the entries of %q are not HCL: %v", message, problems)
	}
	entries := value.AsValueMap()
	for _, name := range topology.Keys(entries) {
		fields := entries[name].AsValueMap()
		places := func(key string) (names string) {
			if list, given := fields[key]; given {
				for _, place := range list.AsValueSlice() {
					names += place.AsString() + " "
				}
			}
			return names
		}
		entry := flow(name, places("from"), places("to"), 0)
		if port, given := fields["port"]; given {
			number, _ := port.AsBigFloat().Int64()
			entry.Ports = topology.OnePort(topology.TCP, int32(number))
		} else if fields["protocol"].RawEquals(cty.StringVal("all")) {
			entry.Ports = topology.AllTraffic
		}
		flows = append(flows, entry)
	}
	return flows
}

// server adds an instance that is no node of any cluster.
func (w *world) server(name string, groups ...string) sandbox.Node {
	return w.Cluster.Standalone(name, sandbox.PoolSpec{Nodes: 1, Groups: groups, OmitTags: []string{w.Cluster.Key, "aws:eks:cluster-name"}}).Nodes[0]
}

// admitting returns the group of a new database that admits a source on TCP 5432.
func (w *world) admitting(name, source string) string {
	group := w.database(name)
	w.AddRule(group, sandbox.Ingress("tcp", 5432, 5432, source))
	return group
}

func (w *world) routeTo(cidr string, kind sandbox.GatewayKind) {
	w.SetRoute(w.Network.MainRouteTable, cidr, w.Network.Gateway(kind))
}

func TestEgressRefusesWithTwoEntriesThatBothWork(t *testing.T) {
	type situation struct {
		spec kit.Spec
		keep []traffic.Flow
		// build returns what the refusal must name, and traffic that is at stake.
		build func(w *world) (string, traffic.Flow)
	}
	module := kit.Spec{}
	onPrimary := func(build func(w *world) (string, traffic.Flow)) situation {
		return situation{bare, []traffic.Flow{keepHTTPS}, build}
	}
	for name, test := range map[string]situation{
		"a bastion": {module, nil, func(w *world) (string, traffic.Flow) {
			id := w.server("bastion", w.Cluster.Primary).ID
			return id, flow("", id, "internet", 443)
		}},
		"a Lambda function": {module, nil, func(w *world) (string, traffic.Flow) {
			id := w.Network.ServiceInterface(sandbox.Lambda, sandbox.InterfaceSpec{Groups: []string{w.Cluster.Primary}})
			return id, flow("", id, "internet", 443)
		}},
		"another cluster's nodes": {module, nil, func(w *world) (string, traffic.Flow) {
			node := w.Network.Cluster("blog", sandbox.ClusterSpec{}).Managed("web", sandbox.PoolSpec{Nodes: 1, Secondary: 1, Groups: []string{w.Cluster.Primary}}).Nodes[0]
			return node.ID, flow("", node.ID, "internet", 443)
		}},
		"a peered VPC": onPrimary(func(w *world) (string, traffic.Flow) {
			peering := w.Network.Peer(w.VPC(sandbox.VPCSpec{CIDR: "10.50.0.0/16"}))
			w.SetRoute(w.Network.MainRouteTable, "10.50.0.0/16", peering)
			return peering, flow("", "pools", "10.50.3.4", 5432)
		}),
		"a VPN by prefix list": onPrimary(func(w *world) (string, traffic.Flow) {
			w.routeTo(w.PrefixList("offices", sandbox.PrefixListSpec{CIDRs: []string{"172.20.0.0/24", "192.168.7.0/24"}}), sandbox.VPNGateway)
			return "VPN gateway", flow("", "pools", "192.168.7.9", 636)
		}),
		"a transit gateway as the default route": onPrimary(func(w *world) (string, traffic.Flow) {
			w.routeTo(sandbox.AnyIPv4, sandbox.TransitGateway)
			return "172.16.0.0/12", flow("", "pools", "10.50.3.4", 5432)
		}),
		"VPC Lattice": onPrimary(func(w *world) (string, traffic.Flow) {
			w.Network.JoinLattice()
			return "Lattice", flow("", "pools", "169.254.171.5", 80)
		}),
		"the rest of a network of which one server is kept": {bare, []traffic.Flow{keepHTTPS, flow("db", "", "10.50.0.5", 5432)}, func(w *world) (string, traffic.Flow) {
			w.routeTo("10.50.0.0/16", sandbox.TransitGateway)
			return "transit gateway", flow("", "pools", "10.50.3.4", 5432)
		}},
		"a proxy that may be the only way out": {isolated, nil, func(w *world) (string, traffic.Flow) {
			w.routeTo("10.0.0.0/8", sandbox.TransitGateway)
			return "may depend on a proxy", flow("", "pools", "10.20.0.5", 8000)
		}},
		"IPv6 in place of a dead NAT gateway": {dualStack, nil, func(w *world) (string, traffic.Flow) {
			w.DeleteNATGateway(w.Network.NAT.ID)
			return "managed/web", flow("", "pools", "::/0", 443)
		}},
		"what Karpenter would launch": {module, nil, func(w *world) (string, traffic.Flow) {
			w.SetTags(w.Cluster.Primary, sandbox.Tags{"karpenter.sh/discovery": w.Cluster.Name})
			return "karpenter/", flow("", w.Cluster.Primary, "internet", 443)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			inCluster(t, test.spec, func(w *world) {
				db := w.admitting("db", w.Network.CIDR)
				w.AddRule(db, sandbox.Ingress("tcp", 5432, 5432, sandbox.AnyIPv6))
				named, atStake := test.build(w)
				u := w.egress(test.keep...)
				refusal := u.apply()
				w.WantError(refusal, named, "to keep", "to drop")
				w.WantWrites(0)
				if _, err := wiring.SafeKeep(w.T.Context(), w.survey(), test.keep, 0); (err == nil) != strings.Contains(refusal.Error(), "needs the internet") {
					w.T.Errorf("the audit is told %v", err)
				}

				u.spec.Keep = append(test.keep, w.offered(refusal.Error(), "keep")...)
				w.Must(u.apply())
				w.wantClosed()
				w.wantPassing(atStake)
				u.wantSteady()
				w.Must(u.destroy())

				u.spec.Keep, u.spec.Drop = test.keep, w.offered(refusal.Error(), "drop")
				w.Must(u.apply())
				w.wantClosed()
				w.wantBlocked(atStake)
				w.wantPassing(flow("", "pools", db, 5432))
				u.wantSteady()
			})
		})
	}
}

func TestEgressKeepsWhatTheVPCShowsUnlessItIsDropped(t *testing.T) {
	hybrid := sandbox.ClusterSpec{RemoteNodes: []string{"10.84.0.0/16"}, RemotePods: []string{"10.85.0.0/16"}}
	for name, test := range map[string]struct {
		spec kit.Spec
		// build returns the traffic, and the place by which drop names it.
		build func(w *world) (traffic.Flow, string)
	}{
		"a database that admits the VPC": {bare, func(w *world) (traffic.Flow, string) {
			db := w.admitting("db", w.Network.CIDR)
			return flow("", "pools", db, 5432), db
		}},
		"a database that admits a prefix list": {bare, func(w *world) (traffic.Flow, string) {
			db := w.admitting("db", w.PrefixList("private", sandbox.PrefixListSpec{CIDRs: []string{"10.0.0.0/8"}}))
			return flow("", "pools", db, 5432), w.Network.Subnets[0]
		}},
		"a database that admits the primary": {bare, func(w *world) (traffic.Flow, string) {
			db := w.admitting("db", w.Cluster.Primary)
			return flow("", "pools", db, 5432), db
		}},
		"a load balancer without groups": {bare, func(w *world) (traffic.Flow, string) {
			w.Network.Balancer("kafka", sandbox.BalancerSpec{Type: sandbox.Network})
			return flow("", "pools", "load_balancer/kafka", 9092), "load_balancer/kafka"
		}},
		"a webhook that the nodes admit by range": {kit.Spec{}, func(w *world) (traffic.Flow, string) {
			w.AddRule(w.nodes, sandbox.Ingress("tcp", 10260, 10260, w.Network.CIDR))
			return flow("", "control_plane", "pools", 10260), "pools"
		}},
		"a webhook on hybrid nodes": {kit.Spec{Cluster: hybrid}, func(w *world) (traffic.Flow, string) {
			w.routeTo("10.84.0.0/15", sandbox.TransitGateway)
			return flow("", "control_plane", "10.85.0.0/16", 9443), "10.85.0.0/16"
		}},
		"pods on hybrid nodes": {kit.Spec{Bare: true, Cluster: hybrid}, func(w *world) (traffic.Flow, string) {
			w.routeTo("10.84.0.0/15", sandbox.TransitGateway)
			return flow("", "pools", "10.85.0.0/16", 8080), "10.85.0.0/16"
		}},
		"the second of two functions that carry the primary": {isolated, func(w *world) (traffic.Flow, string) {
			spec := sandbox.InterfaceSpec{Groups: []string{w.Cluster.Primary}}
			first, second := w.Network.ServiceInterface(sandbox.Lambda, spec), w.Network.ServiceInterface(sandbox.Lambda, spec)
			second = max(first, second)
			db := w.admitting("db", w.InterfaceAddress(second).String()+"/32")
			return flow("", second, db, 5432), db
		}},
	} {
		t.Run(name, func(t *testing.T) {
			inCluster(t, test.spec, func(w *world) {
				kept, place := test.build(w)
				u := w.egress(keepHTTPS)
				w.wantPassing(kept)
				stop := w.guardPaths(kept)
				w.Must(u.apply())
				w.wantClosed()
				w.wantPassing(kept)
				u.wantSteady()

				successor := w.egress(keepHTTPS)
				w.Must(successor.apply())
				w.Must(u.destroy())
				w.wantPassing(kept)
				stop()

				successor.spec.Drop = []traffic.Flow{flow("unused", "", place, kept.Ports.From)}
				if strings.HasPrefix(place, "load_balancer/") || strings.HasSuffix(place, "/16") {
					successor.spec.Drop[0].Ports = topology.AllTraffic
				}
				w.Must(successor.apply())
				w.wantBlocked(kept)
				successor.wantSteady()
			})
		})
	}
}

func TestOrdinaryClustersCloseInOneApply(t *testing.T) {
	module := kit.Spec{}
	for name, test := range map[string]struct {
		spec  kit.Spec
		build func(w *world, u *egressUser)
	}{
		"the module beside a peering and a database": {module, func(w *world, _ *egressUser) {
			w.routeTo("10.50.0.0/16", sandbox.TransitGateway)
			w.admitting("db", w.Network.CIDR)
		}},
		"a stranger with its own way out": {module, func(w *world, _ *egressUser) { w.server("bastion", w.Cluster.Primary, w.Group("bastion")) }},
		"a neighbour without the primary": {module, func(w *world, _ *egressUser) { w.server("payroll", w.Group("payroll")) }},
		"carriers that only answer": {module, func(w *world, _ *egressUser) {
			w.endpoint("logs", w.Cluster.Primary)
			w.Network.ServiceInterface(sandbox.EFS, sandbox.InterfaceSpec{Groups: []string{w.Cluster.Primary}})
		}},
		"eksctl": {bare, func(w *world, u *egressUser) {
			control, shared := w.Cluster.EksctlGroups()
			w.Cluster.SetAdditional(control)
			w.Pool("unmanaged", shared)
			u.spec.Keep = []traffic.Flow{keepHTTPS}
		}},
		"a peering that only other subnets use": {bare, func(w *world, u *egressUser) {
			w.SetRoute(w.Network.RouteTable(w.Network.Subnet("10.0.200.0/24")), "10.50.0.0/16", w.Network.Gateway(sandbox.TransitGateway))
			u.spec.Keep = []traffic.Flow{keepHTTPS}
		}},
		"a peering whose ports keep names": {bare, func(w *world, u *egressUser) {
			w.routeTo("10.50.0.0/16", sandbox.TransitGateway)
			u.spec.Keep = []traffic.Flow{keepHTTPS, flow("db", "", "10.50.0.0/16", 5432)}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			inCluster(t, test.spec, func(w *world) {
				u := w.egress()
				test.build(w, u)
				w.guardPaths()
				w.Must(u.apply())
				w.wantClosed()
				if said := strings.Count(u.warnings(), "The rest of the internet is cut"); said != min(len(u.spec.Keep), 1) {
					w.T.Errorf("the warnings are %s", u.warnings())
				}
				u.wantSteady()
			})
		})
	}
}

func TestKeepForTheNodesSaysNothingOfAStranger(t *testing.T) {
	inCluster(t, bare, func(w *world) {
		bastion := w.server("bastion", w.Cluster.Primary)
		w.WantError(w.egress(keepHTTPS).apply(), bastion.Interface, fmt.Sprintf("from = [%q]", bastion.ID))
	})
}

func TestDropNeverCutsWhatTheClusterNeeds(t *testing.T) {
	inCluster(t, bare, func(w *world) {
		db, u := w.admitting("db", w.Cluster.Primary), w.egress()
		u.spec.Drop = []traffic.Flow{flow("all", "", "internet 10.0.0.0/8 sg-0123456789abcdef0", 0)}
		u.spec.Drop[0].Ports = topology.AllTraffic
		w.WantError(u.apply(), "cannot work without https")
		u.spec.Keep = []traffic.Flow{keepHTTPS}
		w.guardPaths(flow("", "pools", db, 5432))
		w.Must(u.apply())
		if len(u.op.Warnings) != 1 || !strings.Contains(u.warnings(), "no security group sg-0123456789abcdef0") {
			w.T.Errorf("only the group that is gone deserves a warning: %s", u.warnings())
		}
	})
}

func TestDropOfSomePortsKeepsTheOthers(t *testing.T) {
	inCluster(t, bare, func(w *world) {
		db, u := w.database("db"), w.egress(keepHTTPS)
		w.AddRule(db, sandbox.Ingress("tcp", 5000, 6000, w.Network.CIDR))
		u.spec.Drop = []traffic.Flow{flow("admin", "", db, 5500)}
		w.Must(u.apply())
		w.wantOurs(w.Cluster.Primary, "out 0.0.0.0/0 TCP 443", "out "+db+" TCP 5000-5499", "out "+db+" TCP 5501-6000")
		u.wantSteady()
	})
}

func TestWhatAppearsAfterClosingIsNeitherOpenedNorRefused(t *testing.T) {
	inCluster(t, bare, func(w *world) {
		u := w.egress(keepHTTPS)
		w.Must(u.apply())
		w.admitting("db", w.Network.CIDR)
		w.routeTo("10.50.0.0/16", sandbox.TransitGateway)
		w.server("bastion", w.Cluster.Primary)
		w.Network.Balancer("kafka", sandbox.BalancerSpec{Type: sandbox.Network})
		u.wantNothingToDo()
	})
}

func TestTakingAwayTheKeepOfAPeeringIsRefused(t *testing.T) {
	inCluster(t, bare, func(w *world) {
		w.routeTo("10.50.0.0/16", sandbox.TransitGateway)
		u := w.egress(keepHTTPS, flow("db", "", "10.50.0.0/16", 5432))
		w.Must(u.apply())
		u.spec.Keep = u.spec.Keep[:1]
		w.WantError(u.apply(), "10.50.0.0/16", "to drop")
	})
}

func TestKeptRuleDoesNotHoldAControllersGroup(t *testing.T) {
	inCluster(t, bare, func(w *world) {
		exposed := w.Cluster.Expose("shop", sandbox.ExposeSpec{})
		w.AddRule(exposed.Frontend, sandbox.Ingress("tcp", 8080, 8080, sandbox.AnyIPv4))
		u := w.egress(keepHTTPS)
		w.Must(u.apply())
		w.wantPassing(flow("", "pools", exposed.Frontend, 8080))
		for _, rule := range w.Rules(w.Cluster.Primary) {
			if rule.Peer == exposed.Frontend {
				w.T.Errorf("%+v keeps the controller from deleting its group", rule)
			}
		}
		u.wantSteady()
	})
}

func TestAutoModeWithoutANodeStillGetsItsWayOut(t *testing.T) {
	kit.Virtual(t, kit.Spec{Bare: true, Cluster: sandbox.ClusterSpec{NodePools: []string{"general-purpose"}}}, func(base *kit.World) {
		w := &world{World: base}
		db, u := w.admitting("db", w.Network.CIDR), w.egress()
		refusal := u.apply()
		w.WantError(refusal, "auto_mode/general-purpose")
		u.spec.Keep = w.offered(refusal.Error(), "keep")
		w.Must(u.apply())
		u.wantSteady()
		pool := w.Cluster.AutoMode("general-purpose", sandbox.PoolSpec{Nodes: 1})
		w.wantPassing(flow("", "pools", "internet", 443), flow("", "pools", db, 5432))
		pool.Delete()
		u.wantNothingToDo()
	})
}

func TestPodIdentityIsNotCutOffFromItsService(t *testing.T) {
	inCluster(t, kit.Spec{Bare: true, Cluster: sandbox.ClusterSpec{Addons: []string{"eks-pod-identity-agent"}}}, func(w *world) {
		for _, service := range []string{"ec2", "ecr.api", "ecr.dkr", "sts"} {
			w.Endpoint(service, w.Network.CIDR)
		}
		w.WantError(w.egress().apply(), "eks-auth")
		w.Endpoint("eks-auth", w.Network.CIDR)
		w.Must(w.egress().apply())
	})
}

func TestEgressGoesByRangeThroughAnAppliance(t *testing.T) {
	inCluster(t, kit.Spec{VPC: sandbox.VPCSpec{Subnets: []string{"10.0.0.0/24", "10.0.1.0/24"}}}, func(w *world) {
		appliance := w.Network.Interface(sandbox.InterfaceSpec{Subnet: w.Network.Subnet("10.0.9.0/24"), Requester: "firewall"})
		for i, other := range []string{"10.0.1.0/24", "10.0.0.0/24"} {
			table := w.Network.RouteTable(w.Network.Subnets[i])
			w.SetRoute(table, other, appliance)
			w.SetRoute(table, sandbox.AnyIPv4, w.Network.NAT.ID)
		}
		for _, group := range []string{w.nodes, w.Cluster.Additional} {
			w.AddRule(group, sandbox.Ingress("tcp", 443, 10250, w.Network.CIDR))
		}
		u := w.egress()
		w.Must(u.apply())
		w.wantPassing(flow("", "control_plane", "pools", 10250), flow("", "control_plane", "pools", 9443))
		kit.WantPhrases(w.T, fmt.Sprint(w.Rules(w.Cluster.Primary)), "10.0.")
		u.wantSteady()
	})
}
