package cleanup

import (
	"slices"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/engine"
	"github.com/ekssg/terraform-provider-ekssg/internal/holders"
	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

func (w *world) askOfCluster() holders.Answer {
	w.T.Helper()
	return w.ask(w.Target(), holders.Question{})
}

func (w *world) askOfGroups(ids ...string) holders.Answer {
	w.T.Helper()
	return w.ask(engine.Target{}, holders.Question{GroupIDs: topology.NewIDs(ids...)})
}

func (w *world) holder(answer holders.Answer, group, kind, owner string) holders.Holder {
	w.T.Helper()
	i := slices.IndexFunc(answer.Holders, func(h holders.Holder) bool { return h.HeldID == group && h.Kind == kind && h.Owner == owner })
	if i < 0 {
		w.T.Fatalf("no %s of %s holds %s: %+v", kind, owner, group, answer.Holders)
	}
	return answer.Holders[i]
}

func (w *world) wantGroup(answer holders.Answer, id string, maker topology.Maker, removable bool, reason ...string) {
	w.T.Helper()
	i := slices.IndexFunc(answer.Groups, func(g holders.Group) bool { return g.ID == id })
	if i < 0 {
		w.T.Fatalf("%s is not among %+v", id, answer.Groups)
	}
	if g := answer.Groups[i]; g.MadeBy() != maker || g.Removable != removable {
		w.T.Errorf("got %+v made by %s, want %s and removable %v", g, g.MadeBy(), maker, removable)
	}
	kit.WantPhrases(w.T, answer.Groups[i].Reason, reason...)
}

func leaked(answer holders.Answer) (ids topology.IDs) {
	for _, h := range answer.Holders {
		if h.Leaked {
			ids = ids.With(h.IDs...)
		}
	}
	return ids
}

func TestEveryGroupOfAClusterIsListedAndIsRemovableOnlyOnceTheClusterIsGone(t *testing.T) {
	virtual(t, func(w *world) {
		made := map[string]topology.Maker{w.c.Primary: topology.MadeByEKS}
		for controller, maker := range map[sandbox.Controller]topology.Maker{
			sandbox.LoadBalancerController: topology.MadeByController, sandbox.AutoModeController: topology.MadeByAutoMode, sandbox.LegacyController: topology.MadeByLegacyController,
		} {
			exposed := w.c.Expose("web", sandbox.ExposeSpec{Controller: controller, NoBalancer: true})
			made[exposed.Frontend], made[exposed.Backend] = maker, maker
		}
		for _, gone := range []bool{false, true} {
			if gone {
				w.c.DeleteLeavingPrimary()
			}
			answer := w.askOfCluster()
			for id, maker := range made {
				w.wantGroup(answer, id, maker, gone)
			}
			w.wantGroup(answer, w.c.Node, topology.MadeByUnknown, false, "for its owner to delete")
			w.wantNoWarning()
		}
		w.WantWrites(0)
	})
}

func TestEksctlsGroupsAreListedAsCloudFormationsToDelete(t *testing.T) {
	virtual(t, func(w *world) {
		control, shared := w.c.EksctlGroups()
		w.c.Delete()
		answer := w.askOfCluster()
		w.wantGroup(answer, control, topology.MadeByEksctl, false, "CloudFormation")
		w.wantGroup(answer, shared, topology.MadeByEksctl, false, "CloudFormation")
	})
}

func TestOnlyWhatTheClusterMadeAndLeftIsLeaked(t *testing.T) {
	virtual(t, func(w *world) {
		var left []string
		for range 12 {
			left = append(left, w.leak(w.c.Node))
		}
		web := w.c.Expose("web", sandbox.ExposeSpec{TargetsGroup: w.c.Node})
		endpoints := w.Endpoint("sts", w.c.Primary)
		primary := []string{w.c.Primary}
		w.Network.ServiceInterface(sandbox.RDS, sandbox.InterfaceSpec{Groups: primary})
		w.Network.ServiceInterface(sandbox.Lambda, sandbox.InterfaceSpec{Groups: primary, Detached: true})
		w.Network.Interface(sandbox.InterfaceSpec{Groups: primary, Description: "reserved"})
		w.Network.ServiceInterface(sandbox.DirectoryService, sandbox.InterfaceSpec{Groups: primary})
		w.Network.Endpoint("ec2", sandbox.EndpointSpec{Groups: primary})
		w.Network.Balancer("own", sandbox.BalancerSpec{Groups: primary})
		kit.WantIDs(w.T, leaked(w.askOfCluster()), left...)

		w.c.DeleteLeavingPrimary()
		answer := w.askOfCluster()
		kit.WantIDs(w.T, leaked(answer), slices.Concat(left, web.Interfaces, []string{web.Rule})...)
		cni := w.holder(answer, w.c.Node, holders.NetworkInterface, "VPC CNI")
		if !cni.Removable || cni.Count != 12 {
			w.T.Errorf("got %+v", cni)
		}
		kit.WantPhrases(w.T, w.holder(answer, w.c.Primary, holders.NetworkInterface, "unknown").Remedy, "someone may be keeping them")
		w.holder(answer, w.c.Primary, holders.NetworkInterface, "Directory Service")
		kit.WantPhrases(w.T, cni.Remedy, "aws ec2 delete-network-interface")
		rule := w.holder(answer, w.c.Primary, holders.Rule, "security group "+endpoints)
		kit.WantIDs(w.T, rule.IDs, w.IngressRules(endpoints)[0].ID)
		kit.WantPhrases(w.T, rule.Remedy, "aws ec2 revoke-security-group-ingress --group-id "+endpoints)
		kit.WantPhrases(w.T, w.holder(answer, w.c.Primary, holders.NetworkInterface, "Lambda").Remedy, "published version", "role was deleted", "describe-network-interfaces")
	})
}

func TestHoldersOfALiveClusterAreSampledAndCostNoNewCall(t *testing.T) {
	virtual(t, func(w *world) {
		w.Pool("web").Launch(10)
		w.ResetCalls()
		answer := w.askOfCluster()
		if h := w.holder(answer, w.c.Node, holders.NetworkInterface, "EC2 instance"); h.Count != 12 || len(h.IDs) != holders.SampleSize {
			w.T.Errorf("got %+v", h)
		}
		kit.WantIDs(w.T, w.holder(answer, w.c.Additional, holders.NetworkInterface, "EKS control plane").IDs, w.c.ControlPlane...)
		w.holder(answer, w.c.Additional, holders.Rule, "security group "+w.c.Node)
		if slices.ContainsFunc(answer.Holders, func(h holders.Holder) bool { return h.Leaked || h.Removable || h.Owner == "security group "+h.HeldID }) {
			w.T.Errorf("a holder is leaked or removable, or a group holds itself: %+v", answer.Holders)
		}
		w.WantCalls("elasticloadbalancing:*", 0)
	})
}

func TestHoldersOfAGroupGivenByIDAreNamedByOwner(t *testing.T) {
	virtual(t, func(w *world) {
		held := w.Group("held")
		groups := []string{held}
		want := map[[2]string][]string{
			{"network_interface", "load balancer"}:           {w.Network.LoadBalancer("front", held)},
			{"network_interface", "pod with its own groups"}: {w.BranchInterface(w.Pool("web").Nodes[0].ID, held)},
			{"network_interface", "Lambda"}:                  {w.Network.Interface(sandbox.InterfaceSpec{Groups: groups, Type: "lambda"})},
			{"vpc_endpoint", "VPC endpoint"}: {
				w.Network.Endpoint("sts", sandbox.EndpointSpec{Groups: groups}).ID,
				w.Network.Endpoint("", sandbox.EndpointSpec{Groups: groups, Type: "Resource"}).ID,
				w.Network.Endpoint("", sandbox.EndpointSpec{Groups: groups, Type: "ServiceNetwork"}).ID,
			},
			{"vpc_endpoint", "GuardDuty"}:                {w.Network.Endpoint("guardduty-data", sandbox.EndpointSpec{Groups: groups}).ID},
			{"rule", "security group " + w.c.Additional}: {w.AddRule(w.c.Additional, sandbox.Egress("tcp", 80, 80, held))},
			{"rule", "load balancer"}: {w.AddRule(w.c.Node,
				sandbox.Rule{Protocol: "tcp", From: 80, To: 80, Peer: held, Description: "elbv2.k8s.aws/targetGroupBinding=shared"})},
		}
		peer := w.VPC(sandbox.VPCSpec{CIDR: "10.99.0.0/16"})
		w.Network.Peer(peer)
		w.AddRule(peer.Group("far", nil), kit.HTTPS(held))

		answer := w.askOfGroups(held, "sg-0123456789abcdef0")
		kit.WantPhrases(w.T, w.warnings, "Security group not found", "sg-0123456789abcdef0")
		for key, ids := range want {
			kit.WantIDs(w.T, w.holder(answer, held, key[0], key[1]).IDs, ids...)
		}
		if len(answer.Holders) != len(want) {
			w.T.Errorf("got %+v", answer.Holders)
		}
		kit.WantPhrases(w.T, w.holder(answer, held, "rule", "security group "+w.c.Additional).Remedy, "revoke-security-group-egress")
	})
}

func TestAPrimaryGivenByIDTellsWhetherItsClusterIsGone(t *testing.T) {
	virtual(t, func(w *world) {
		old := w.c.Primary
		w.wantGroup(w.askOfGroups(old), old, topology.MadeByEKS, false, "still exists")
		w.c.DeleteLeavingPrimary()
		w.wantGroup(w.askOfGroups(old), old, topology.MadeByEKS, true)

		w.c.Recreate()
		w.wantGroup(w.askOfGroups(old), old, topology.MadeByEKS, false, "An earlier cluster")
		w.wantGroup(w.askOfCluster(), old, topology.MadeByEKS, false, "An earlier cluster")
		kit.WantPhrases(w.T, w.askOfGroups(old).Groups[0].Command, "delete-security-group --group-id "+old)
	})
}

func TestAnotherClustersNodesAreNeverCalledLeaked(t *testing.T) {
	for _, tagged := range []bool{false, true} {
		virtual(t, func(w *world) {
			mall := w.Network.Cluster("mall", sandbox.ClusterSpec{})
			mall.Managed("web", sandbox.PoolSpec{Nodes: 1, Secondary: 1, Groups: []string{w.c.Node}})
			if tagged {
				w.SetTags(w.c.Node, sandbox.Tags{mall.Key: "shared"})
			}
			w.c.Delete()
			kit.WantIDs(w.T, leaked(w.askOfCluster()))
		})
	}
}

func TestADeletedClusterIsStillExplainedToARoleThatCannotListLoadBalancers(t *testing.T) {
	virtual(t, func(w *world) {
		web := w.c.Expose("web", sandbox.ExposeSpec{TargetsGroup: w.c.Node})
		w.c.DeleteLeavingPrimary()
		w.Deny("elasticloadbalancing:*")
		answer := w.askOfCluster()
		w.wantGroup(answer, w.c.Primary, topology.MadeByEKS, true)
		w.wantGroup(answer, web.Backend, topology.MadeByController, false, "load balancer")
		kit.WantPhrases(w.T, w.warnings, "Load balancers were not checked", "elasticloadbalancing:Describe")
	})
}

func TestALoadBalancerWithoutGroupsIsFoundWhenNothingElseIsLeft(t *testing.T) {
	virtual(t, func(w *world) {
		nlb := w.Network.Balancer("a0123456789abcdef0123456789abcde", sandbox.BalancerSpec{Type: sandbox.Network, Tags: sandbox.Tags{w.c.Key: "owned", "kubernetes.io/service-name": "default/web"}})
		w.c.Delete()
		w.DeleteGroup(w.c.Node)
		answer := w.ask(w.Target(), holders.Question{DeleteLoadBalancers: true})
		kit.WantIDs(w.T, answer.Removals.IDs(), nlb.ARN)
		w.wantNoWarning()
	})
}
