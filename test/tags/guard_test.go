package tags

import (
	"fmt"
	"testing"
	"time"

	"github.com/ekssg/terraform-provider-ekssg/internal/engine/nodesync"
	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/internal/tagging"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

// pool is a node that controllers can use only while exactly one of its two groups has the cluster tag.
func (w *world) pool() sandbox.PoolSpec {
	return sandbox.PoolSpec{Nodes: 1, Groups: []string{w.node, w.plain}}
}

func TestTheGuardProtectsEveryKindOfWorkloadInterface(t *testing.T) {
	t.Parallel()
	for kind, create := range map[string]func(w *world) string{
		"managed":           func(w *world) string { return w.launch("web", w.node, w.plain).Interface },
		"Karpenter":         func(w *world) string { return w.Cluster.Karpenter("web", w.pool()).Nodes[0].Interface },
		"hidden Auto Mode":  func(w *world) string { return w.Cluster.AutoMode("web", w.pool()).Nodes[0].Interface },
		"custom networking": func(w *world) string { return w.SecondaryInterface(w.launch("web").ID, w.node, w.plain) },
		"branch":            func(w *world) string { return w.BranchInterface(w.launch("web").ID, w.node, w.plain) },
		"Fargate": func(w *world) string {
			w.Cluster.FargateProfile("default")
			return w.Cluster.FargatePod("default", w.node, w.plain)
		},
	} {
		t.Run(kind, func(t *testing.T) {
			virtual(t, func(w *world) {
				id := create(w)
				w.drive(dropClusterTag, w.node).refused("would break load balancers", id, "no tagged group")
				w.drive(setClusterTag, w.plain).refused("would break load balancers", id, "2 tagged groups")
			})
		})
	}
}

func TestTheGuardIgnoresInterfacesThatControllersDoNotChooseOn(t *testing.T) {
	t.Parallel()
	for kind, create := range map[string]func(w *world){
		"control plane": func(w *world) {
			w.DeleteTags(w.primary, clusterTag)
			w.Cluster.SetAdditional(w.node)
		},
		"bastion": func(w *world) {
			spec := w.pool()
			spec.OmitTags = []string{clusterTag, "aws:eks:cluster-name"}
			w.Cluster.Standalone("bastion", spec)
		},
		"another cluster's node": func(w *world) { w.Network.Cluster("other", sandbox.ClusterSpec{}).Managed("web", w.pool()) },
		"load balancer":          func(w *world) { w.Network.LoadBalancer("web", w.node, w.plain) },
		"endpoint":               func(w *world) { w.Network.Endpoint("sts", sandbox.EndpointSpec{Groups: w.pool().Groups}) },
		"detached":               func(w *world) { w.Cluster.DetachedInterface(w.node, w.plain) },
		"node with one group":    func(w *world) { w.launch("web", w.node) },
	} {
		t.Run(kind, func(t *testing.T) {
			virtual(t, func(w *world) {
				create(w)
				d := w.drive(dropClusterTag, w.node)
				d.apply()
				w.WantTags(w.node, tags{clusterTag: absent})
				d.destroy()
				w.WantTags(w.node, tags{clusterTag: "owned"})
				d.warned()
			})
		})
	}
}

func TestTheGuardJudgesWhatAnEmptyPoolWouldLaunch(t *testing.T) {
	virtual(t, func(w *world) {
		empty := sandbox.PoolSpec{Groups: []string{w.node, w.plain}}
		w.Network.Cluster("other", sandbox.ClusterSpec{}).Managed("theirs", empty)
		d := w.drive(dropClusterTag, w.node)
		d.apply()
		d.destroy()
		w.Cluster.Managed("spare", empty)
		d = w.drive(dropClusterTag, w.node)
		d.refused("would break load balancers", "the next node of pool managed/spare", "no tagged group")
		w.Deny("eks:ListNodegroups")
		d.apply()
		d.warned("New nodes were not checked", "eks:ListNodegroups")
	})
}

func TestAnInheritedKeyOfAnotherClusterIsGuardedToo(t *testing.T) {
	virtual(t, func(w *world) {
		other := w.Network.Cluster("other", sandbox.ClusterSpec{})
		node := other.Managed("web", sandbox.PoolSpec{Nodes: 1, Groups: []string{other.Primary, w.plain}}).Nodes[0]
		w.Cluster.SetTags(tags{other.Key: "shared"})
		w.drive(tagging.Policy{Inherit: true}, w.plain).refused(node.Interface, other.Key)
	})
}

func TestAScanThatIsDeniedIsNotTakenForAPass(t *testing.T) {
	virtual(t, func(w *world) {
		w.Deny("ec2:DescribeNetworkInterfaces")
		w.drive(dropClusterTag, w.node).fail("ec2:DescribeNetworkInterfaces was denied")
		w.WantWrites(0)
	})
}

func TestAllowAmbiguousInterfacesOverridesTheGuard(t *testing.T) {
	virtual(t, func(w *world) {
		w.launch("old", w.node, w.plain)
		d := w.drive(dropClusterTag, w.node)
		d.spec.AllowAmbiguous = true
		d.apply()
		w.WantTags(w.node, tags{clusterTag: absent})
		w.WantCalls("ec2:DescribeNetworkInterfaces", 0)
		d.destroy()
		w.WantTags(w.node, tags{clusterTag: "owned"})
	})
}

func TestASkippedKeyDoesNotStopTheRestOfADestroy(t *testing.T) {
	virtual(t, func(w *world) {
		w.launch("web", w.additional, w.plain)
		d := w.drive(tagging.Policy{Set: merged(setClusterTag.Set, setTeam.Set)}, w.plain)
		d.apply()
		d.destroy()
		d.warned("Cluster tag not restored", "no tagged group")
		w.WantTags(w.plain, tags{clusterTag: "owned", "Team": absent})
	})
}

func TestMovingTheDiscoveryKeyWarnsOfKarpenterEachWay(t *testing.T) {
	virtual(t, func(w *world) {
		w.SetTags(w.primary, tags{topology.DiscoveryKey: "demo"})
		d := w.drive(tagging.Policy{Remove: topology.IDs{topology.DiscoveryKey}}, w.plain)
		d.apply()
		d.warned()
		d.spec.Groups.Primary = true
		d.preview()
		d.warned("Karpenter may replace nodes", w.primary)
		d.apply()
		d.warned("Karpenter may replace nodes", w.primary)
		d.destroy()
		d.warned("Karpenter may replace nodes", w.primary)
	})
}

func TestTheGuardCountsTheLegacyClusterTag(t *testing.T) {
	virtual(t, func(w *world) {
		node, legacy := w.launch("web", w.node, w.plain), set(tags{topology.LegacyClusterKey: "demo"})
		w.drive(legacy, w.plain).refused(node.Interface, "2 tagged groups", "legacy service controller", topology.LegacyClusterKey)
		// Beside the cluster tag on one group, or naming another cluster, it does no harm.
		w.drive(legacy, w.node).apply()
		w.drive(set(tags{topology.LegacyClusterKey: "other"}), w.plain).apply()
		w.drive(legacy, w.plain).refused("2 tagged groups")

		w.SetTags(w.additional, legacy.Set)
		old := w.launch("old", w.additional, w.Group("monitoring"))
		w.drive(tagging.Policy{Remove: topology.IDs{topology.LegacyClusterKey}}, w.additional).refused(old.Interface, "no tagged group")
	})
}

func TestTaggingAGroupAndSyncingItOntoNodesInOneApplyCannotBothPass(t *testing.T) {
	t.Parallel()
	for _, slow := range []string{"ec2:CreateTags", "ec2:ModifyNetworkInterfaceAttribute"} {
		for _, policy := range []tagging.Policy{setClusterTag, setTeam} {
			t.Run(fmt.Sprint(slow, policy.Set), func(t *testing.T) {
				virtual(t, func(w *world) {
					node := w.StalePool("workers", 1, []string{w.node}, []string{w.node, w.plain}).Nodes[0].ID
					d := w.drive(policy, w.plain)
					d.process = w.Engine()
					first, second := d.try, func() error {
						_, err := nodesync.Apply(w.T.Context(), d.process.Op(), nodesync.Spec{Target: w.Target()}, nil)
						return err
					}
					if slow != "ec2:CreateTags" {
						first, second = second, first
					} else if !policy.Set.Has("Team") {
						// A role that may read the pools would refuse the tag from the launch template alone.
						w.Inject(sandbox.Fault{Action: "eks:ListNodegroups"})
					}
					late := make(chan error, 1)
					w.Once(slow, func() {
						go func() { late <- second() }()
						time.Sleep(time.Minute)
					})
					w.Must(first())
					tagged := func() bool { return len(w.InterfaceGroups(node)) == 2 && len(w.Tags(w.plain)) > 0 }
					if err := <-late; policy.Set.Has("Team") {
						w.Must(err)
					} else {
						w.WantError(err, "would break load balancers")
					}
					if tagged() != policy.Set.Has("Team") {
						w.T.Errorf("the node carries %v, and the new group has %v", w.InterfaceGroups(node), w.Tags(w.plain))
					}
				})
			})
		}
	}
}
