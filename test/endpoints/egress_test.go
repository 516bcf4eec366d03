package endpoints

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

var (
	bare      = kit.Spec{Bare: true}
	dualStack = kit.Spec{Bare: true, VPC: sandbox.VPCSpec{IPv6: true}, Cluster: sandbox.ClusterSpec{IPv6: true}}
)

// reopened is Unchanged but for the IDs of rules, since a rule that is put back has a new one.
func (w *world) reopened() func() {
	ruleID := regexp.MustCompile(`sgr-\w+`)
	snapshot := func() sandbox.Snapshot {
		return sandbox.Snapshot(ruleID.ReplaceAllString(string(w.Snapshot()), "rule"))
	}
	before := snapshot()
	return func() {
		w.T.Helper()
		if diff := before.Diff(snapshot()); diff != "" {
			w.T.Errorf("the cloud differs:\n%s", diff)
		}
	}
}

func TestClosingAModuleClusterKeepsTheControlPlanesWayToTheNodes(t *testing.T) {
	inCluster(t, kit.Spec{}, func(w *world) {
		unchanged, u := w.reopened(), w.egress()
		w.guardPaths(flow("webhook", "control_plane", "pools", 9443))
		kit.WantPhrases(w.T, u.preview(), "allow egress to "+w.nodes+" on TCP 443", "revoke", "0.0.0.0/0")
		w.Must(u.apply())
		u.wantNoWarning()
		w.wantClosed()
		to := "out " + w.nodes + " TCP "
		w.wantOurs(w.Cluster.Primary, to+"443", to+"4443", to+"6443", to+"8443", to+"9443", to+"10250-10251")
		w.WantCalls(authorizeEgress, 1)
		w.WantCalls(revokeEgress, 1)
		kit.WantPhrases(w.T, fmt.Sprint(u.state.Grants), "kubelet (control_plane to managed/web on TCP 10250)")
		u.wantSettled()
		w.ResetCalls()
		w.Must(u.apply())
		w.WantWrites(0)
		w.Must(u.destroy())
		unchanged()
	})
}

func TestBothFamiliesAreClosedAndPutBackAsTheyWere(t *testing.T) {
	inCluster(t, dualStack, func(w *world) {
		w.RemoveRule(w.openEgress(w.Cluster.Primary)[0].ID)
		for _, cidr := range []string{sandbox.AnyIPv4, sandbox.AnyIPv6} {
			if w.openEgress(w.Cluster.Primary)[0].Peer != cidr {
				described := sandbox.Egress(sandbox.AllProtocols, -1, -1, cidr)
				described.Description, described.Tags = strings.Repeat("ours ", 50), sandbox.Tags{"Team": "näts & co"}
				w.AddRule(w.Cluster.Primary, described)
			}
		}
		unchanged, u := w.reopened(), w.egress(keepHTTPS)
		w.Must(u.apply())
		w.wantClosed()
		w.wantOurs(w.Cluster.Primary, "out 0.0.0.0/0 TCP 443", "out ::/0 TCP 443")
		// Only the group knows what was there.
		u.state = nil
		w.Must(u.apply())
		u.wantSettled()
		w.Must(u.destroy())
		unchanged()
	})
}

func TestPrivateClusterNeedsNoKeep(t *testing.T) {
	inPrivateCluster(t, bare, func(w *world) {
		w.guardPaths()
		u := w.egress()
		w.Must(u.apply())
		u.wantNoWarning()
		w.wantOurs(w.Cluster.Primary, "out "+w.gate+" TCP 443", "out "+w.AWSPrefixList("s3")+" TCP 443")
	})
}

func TestOnlyIngressThatAdmitsTheClusterIsKept(t *testing.T) {
	inCluster(t, bare, func(w *world) {
		db, cache, far := w.database("db"), w.database("cache"), w.database("far")
		w.AddRule(db, sandbox.Ingress("tcp", 5432, 5432, w.Cluster.Primary))
		w.AddRule(db, sandbox.Ingress("icmp", 8, -1, w.Cluster.Primary))
		w.AddRule(db, sandbox.Ingress("tcp", 22, 22, w.Group("bastion")))
		w.AddRule(cache, sandbox.Ingress("tcp", 6379, 6379, w.Network.CIDR))
		w.AddRule(cache, sandbox.Ingress("icmp", 8, -1, w.Network.CIDR))
		w.AddRule(far, sandbox.Ingress("tcp", 6379, 6379, "172.20.0.0/16"))
		w.AddRule(w.Group("unused"), sandbox.Ingress("tcp", 6379, 6379, w.Network.CIDR))
		u := w.egress(keepHTTPS)
		w.Must(u.apply())
		w.wantOurs(w.Cluster.Primary, "out 0.0.0.0/0 TCP 443",
			"out "+db+" TCP 5432", "out "+db+" protocol icmp", "out "+cache+" TCP 6379", "out "+cache+" protocol icmp")
		u.wantSteady()
	})
}

func TestEgressRefusesBeforeAnyWrite(t *testing.T) {
	for name, build := range map[string]func(w *world, u *egressUser) []string{
		"the internet is needed": func(w *world, u *egressUser) []string {
			u.spec.Keep = nil
			return []string{"managed/web", `https = { to = ["internet"], port = 443 }`, "endpoints for: ec2, ecr.api, ecr.dkr", "sts", "or eks-auth"}
		},
		"keep is everything": func(_ *world, u *egressUser) []string {
			u.spec.Keep[0].Ports = topology.AllTraffic
			return []string{"leave egress open", "https"}
		},
		"keep names nothing": func(_ *world, u *egressUser) []string {
			u.spec.Keep = append(u.spec.Keep, flow("logs", "", "endpoint/logs", 443))
			return []string{"Place not found", "endpoint/logs"}
		},
		"no pool": func(w *world, u *egressUser) []string {
			u.spec.Cluster.Name = w.Network.Cluster("empty", sandbox.ClusterSpec{}).Name
			return []string{"no pools", "empty"}
		},
		"a pool's template is gone": func(w *world, _ *egressUser) []string {
			template := w.Network.Template("lost", sandbox.TemplateData{Groups: []string{w.Cluster.Primary}})
			w.Cluster.SelfManaged("lost", sandbox.PoolSpec{Nodes: 1, Template: template})
			w.DeleteTemplate(template)
			return []string{"Cannot tell", "self_managed/lost"}
		},
		"an unseen load balancer carries the primary": func(w *world, _ *egressUser) []string {
			w.Network.Balancer("web", sandbox.BalancerSpec{Groups: []string{w.Cluster.Primary}})
			w.Deny("elasticloadbalancing:DescribeLoadBalancers")
			return []string{"Cannot see the load balancers", "elasticloadbalancing:DescribeLoadBalancers"}
		},
		"no room for the record": func(w *world, _ *egressUser) []string {
			for i := range 47 {
				w.SetTags(w.Cluster.Primary, sandbox.Tags{fmt.Sprint("key", i): "value"})
			}
			return []string{"No room for the record", w.Cluster.Primary, "Remove 1 tag"}
		},
		"a kept gateway endpoint is on no route table": func(w *world, u *egressUser) []string {
			w.Network.Endpoint("dynamodb", sandbox.EndpointSpec{Gateway: true, NoRoutes: true})
			u.spec.Keep = append(u.spec.Keep, flow("tables", "", "endpoint/dynamodb", 8000))
			return []string{"Cannot tell", "endpoint/dynamodb"}
		},
		"a Fargate pod's profile is unseen": func(w *world, _ *egressUser) []string {
			w.Cluster.FargateProfile("jobs")
			w.Cluster.FargatePod("jobs")
			w.Deny("eks:ListFargateProfiles")
			return []string{"Cannot see the Fargate profiles", "eks:ListFargateProfiles"}
		},
		"the quota": func(w *world, _ *egressUser) []string {
			for i := range 58 {
				w.AddRule(w.database(fmt.Sprint("db", i)), sandbox.Ingress("tcp", 5432, 5432, w.Cluster.Primary))
			}
			return []string{"rule quota", w.Cluster.Primary, "59 more"}
		},
	} {
		t.Run(name, func(t *testing.T) {
			inCluster(t, bare, func(w *world) {
				u := w.egress(keepHTTPS)
				phrases := build(w, u)
				w.WantError(u.apply(), phrases...)
				w.WantWrites(0)
			})
		})
	}
}

func TestEgressIsNotClosedOnWhatCannotBeSeen(t *testing.T) {
	for action, needed := range map[string]bool{
		"ec2:DescribeVpcEndpoints": true, "ec2:DescribeNetworkInterfaces": true, "ec2:DescribeRouteTables": true,
		"eks:ListAddons": true, "eks:ListNodegroups": true, "ec2:DescribeNetworkAcls": false,
	} {
		inCluster(t, bare, func(w *world) {
			w.Deny(action)
			if err := w.egress(keepHTTPS).apply(); needed {
				w.WantError(err, "Cannot see", action)
				w.WantWrites(0)
			} else {
				w.Must(err)
			}
		})
	}
}

func TestEgressIsClosedWithAWarningInARegionWithoutFargate(t *testing.T) {
	inCluster(t, kit.Spec{}, func(w *world) {
		w.Deny("eks:ListFargateProfiles")
		u := w.egress()
		w.Must(u.apply())
		w.wantClosed()
		kit.WantPhrases(w.T, u.warnings(), "Fargate profiles were not checked", "eks:ListFargateProfiles")
		u.wantSettled()
	})
}

func TestGatewayEndpointIsKept(t *testing.T) {
	inPrivateCluster(t, bare, func(w *world) {
		w.Network.Endpoint("dynamodb", sandbox.EndpointSpec{Gateway: true})
		u := w.egress()
		w.Must(u.apply())
		u.wantNoWarning()
		w.wantOurs(w.Cluster.Primary, "out "+w.gate+" TCP 443", "out "+w.AWSPrefixList("s3")+" TCP 443", "out "+w.AWSPrefixList("dynamodb")+" TCP 443")
	})
}

func TestPrimaryThatWasClosedByHandIsWarnedOfAtApplyAndDestroy(t *testing.T) {
	inCluster(t, kit.Spec{}, func(w *world) {
		w.closeEgress(w.Cluster.Primary)
		unchanged, u := w.Unchanged(), w.egress()
		w.Must(u.apply())
		kit.WantPhrases(w.T, u.warnings(), "no open rule to put back", w.Cluster.Primary)
		u.wantSettled()
		w.Must(u.destroy())
		kit.WantPhrases(w.T, u.warnings(), "no open rule to put back", w.Cluster.Primary)
		unchanged()
	})
}

func TestOlderPrimaryWithoutEgressToItselfGetsIt(t *testing.T) {
	inCluster(t, bare, func(w *world) {
		for _, rule := range w.Rules(w.Cluster.Primary) {
			if rule.Egress && rule.Peer == w.Cluster.Primary {
				w.RemoveRule(rule.ID)
			}
		}
		unchanged, u := w.reopened(), w.egress(keepHTTPS)
		w.guardPaths()
		w.Must(u.apply())
		w.wantOurs(w.Cluster.Primary, "out 0.0.0.0/0 TCP 443", "out "+w.Cluster.Primary+" all traffic")
		u.wantSettled()
		w.Must(u.destroy())
		unchanged()
	})
}

func TestEgressDrift(t *testing.T) {
	// Each case changes the cloud, and returns the pending change.
	for name, drift := range map[string]func(w *world) string{
		"the open rule is back": func(w *world) string {
			return "revoke " + w.AddRule(w.Cluster.Primary, sandbox.Egress(sandbox.AllProtocols, -1, -1, sandbox.AnyIPv4))
		},
		"a new pool": func(w *world) string {
			own := w.Group("own")
			w.Pool("apart", own)
			return "allow egress to " + own + " on TCP 10250"
		},
		"a new implied flow": func(w *world) string {
			w.AddRule(w.nodes, sandbox.Ingress("tcp", 10260, 10260, w.Cluster.Additional))
			return "allow egress to " + w.nodes + " on TCP 10260"
		},
		"the record is gone": func(w *world) string {
			w.DeleteTags(w.Cluster.Primary, "ekssg:egress:removed:1")
			return "record in its tags"
		},
	} {
		t.Run(name, func(t *testing.T) {
			inCluster(t, kit.Spec{}, func(w *world) {
				u := w.egress()
				w.Must(u.apply())
				pending := drift(w)
				kit.WantPhrases(w.T, fmt.Sprint(u.refresh()), pending)
				w.guardPaths()
				w.Must(u.apply())
				w.wantClosed()
				u.wantSettled()
				w.Must(u.destroy())
				w.wantOurs(w.Cluster.Primary)
				if open := w.openEgress(w.Cluster.Primary); len(open) != 1 {
					w.T.Errorf("destroy left %+v", open)
				}
			})
		})
	}
}

func TestLoadBalancerThatCarriesThePrimaryStillReachesItsTargets(t *testing.T) {
	inCluster(t, kit.Spec{}, func(w *world) {
		w.AddRule(w.nodes, sandbox.Ingress("tcp", 31000, 31000, w.Network.CIDR))
		balancer := w.Network.Balancer("web", sandbox.BalancerSpec{Groups: []string{w.Cluster.Primary}})
		node := w.Pool("front").InstanceIDs()[0]
		w.Network.TargetGroup("web", sandbox.TargetGroupSpec{Balancer: balancer.ARN, Port: 31000, Targets: []sandbox.Target{{ID: node}}})
		w.Must(w.egress().apply())
		w.wantClosed()
		w.wantPassing(flow("", "load_balancer/web", "managed/front", 31000))
	})
}

func TestControlPlaneStillReachesNodesThatLoseThePrimary(t *testing.T) {
	kit.Virtual(t, kit.Spec{}, func(base *kit.World) {
		w := &world{World: base}
		attached, u := w.Pool("attached", w.Cluster.Node, w.Cluster.Primary), w.egress()
		w.Must(u.apply())
		w.Pool("detached")
		w.wantPassing(flow("kubelet", "control_plane", "pools", 10250), flow("webhook", "control_plane", "pools", 9443))
		attached.Delete()
		u.wantSettled()
	})
}

func TestRuleThatServesTwoImpliedFlowsHasBothReasonsFromTheStart(t *testing.T) {
	inCluster(t, kit.Spec{}, func(w *world) {
		db := w.database("db")
		w.Pool("attached", w.nodes, w.Cluster.Primary)
		for _, source := range []string{w.nodes, w.Cluster.Additional} {
			w.AddRule(db, sandbox.Ingress("tcp", 5432, 5432, source))
		}
		u := w.egress()
		w.Must(u.apply())
		kit.WantPhrases(w.T, fmt.Sprint(u.state.Grants), "(db) admits "+w.nodes, "(db) admits "+w.Cluster.Additional)
		u.wantSteady()
	})
}
