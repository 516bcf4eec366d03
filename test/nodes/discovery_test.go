package nodes

import (
	"fmt"
	"slices"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/audit"
	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

func discover(w *kit.World, resources ...string) {
	for _, id := range resources {
		w.SetTags(id, sandbox.Tags{topology.DiscoveryKey: w.Cluster.Name})
	}
}

// isolatedSubnet adds a subnet without a default route, and returns its table too.
func isolatedSubnet(w *kit.World) (subnet, table string) {
	subnet = w.Network.Subnet("10.0.200.0/24")
	return subnet, w.Network.RouteTable(subnet)
}

func TestWhatKarpenterWouldLaunchNeedsEveryPath(t *testing.T) {
	// Each case returns what an error must name, or nothing for a healthy cluster.
	for name, arrange := range map[string]func(w *kit.World) string{
		"a tagged subnet has no way out": func(w *kit.World) string {
			subnet, table := isolatedSubnet(w)
			discover(w, subnet, w.Cluster.Node)
			return table
		},
		"only a subnet is tagged, and has no way out": func(w *kit.World) string {
			subnet, table := isolatedSubnet(w)
			discover(w, subnet)
			return table
		},
		"only a subnet is tagged, and has a way out": func(w *kit.World) string {
			discover(w, w.Network.Subnet("10.0.200.0/24"))
			return ""
		},
		"the tag names another cluster": func(w *kit.World) string {
			subnet, _ := isolatedSubnet(w)
			w.SetTags(subnet, sandbox.Tags{topology.DiscoveryKey: "other"})
			return ""
		},
		"the API does not admit the tagged group": func(w *kit.World) string {
			group := w.Group("karpenter")
			discover(w, group)
			return group
		},
		"only the nodes' group is tagged, and the control plane's subnet has no way out": func(w *kit.World) string {
			subnet, _ := isolatedSubnet(w)
			w.Cluster.Change(func(spec *sandbox.ClusterSpec) { spec.Subnets = append(spec.Subnets, subnet) })
			discover(w, w.Cluster.Node)
			return ""
		},
		"a tagged group of another VPC is associated with this one": func(w *kit.World) string {
			shared := w.VPC(sandbox.VPCSpec{}).Group("shared", nil)
			w.Network.Associate(shared)
			w.ClearRules(shared)
			discover(w, shared)
			return "no egress rule on " + shared
		},
		"running nodes show that the tagged group is not selected": func(w *kit.World) string {
			w.Cluster.Karpenter("spot", sandbox.PoolSpec{Nodes: 1, Groups: ids{w.Cluster.Node}})
			discover(w, append(ids{w.Group("idle")}, w.Network.Subnets...)...)
			return ""
		},
		"running nodes show that subnets do not go by the tag": func(w *kit.World) string {
			w.Cluster.Karpenter("spot", sandbox.PoolSpec{Nodes: 1, Groups: ids{w.Cluster.Node}})
			subnet, _ := isolatedSubnet(w)
			discover(w, subnet)
			return ""
		},
		"running nodes go by the tag, and a further subnet has no way out": func(w *kit.World) string {
			w.Cluster.Karpenter("spot", sandbox.PoolSpec{Nodes: 1, Groups: ids{w.Cluster.Node}})
			subnet, table := isolatedSubnet(w)
			discover(w, subnet, w.Network.Subnets[0])
			return table
		},
		"Auto Mode took over, and the tags were left": func(w *kit.World) string {
			w.Cluster.AutoMode("custom", sandbox.PoolSpec{Nodes: 1, Groups: ids{w.Cluster.Node}})
			subnet, _ := isolatedSubnet(w)
			discover(w, subnet, w.Group("karpenter"))
			return ""
		},
	} {
		t.Run(name, func(t *testing.T) {
			kit.Virtual(t, kit.Spec{}, func(w *kit.World) {
				w.Pool("system")
				want := arrange(w)
				report := auditOf(w)
				if report.OK() != (want == "") {
					w.T.Fatalf("%+v", report.Findings)
				}
				if errors := slices.DeleteFunc(report.Findings, func(f audit.Finding) bool { return f.Severity != audit.Error }); want != "" {
					kit.WantPhrases(w.T, fmt.Sprint(errors), want)
					kit.WantPhrases(w.T, fmt.Sprint(errors), "karpenter/by_discovery_tag")
				}
			})
		})
	}
}

func TestUnderCustomNetworkingATrunkShouldFollowThePods(t *testing.T) {
	kit.Virtual(t, kit.Spec{}, func(w *kit.World) {
		nodes, old, current := w.Cluster.Managed("web", sandbox.PoolSpec{Nodes: 3, Groups: ids{w.Cluster.Node}}).Nodes, w.Group("old"), w.Group("current")
		var trunks ids
		for _, node := range nodes {
			trunks = append(trunks, w.TrunkInterface(node.ID, current))
		}
		// The third node has not needed a further interface yet.
		w.SecondaryInterface(nodes[0].ID, current)
		w.SecondaryInterface(nodes[1].ID, current)
		wantEqual(w, "with the pods' group on all", surveyOf(w).Pools[0].StaleTrunks, nil)
		for _, kept := range (ids{old, w.Cluster.Node}) {
			for i := 1; i < len(nodes); i++ {
				w.SetInterfaceGroups(trunks[i], kept)
				wantEqual(w, "stale trunks", surveyOf(w).Pools[0].StaleTrunks, []topology.StaleTrunk{
					{ID: trunks[i], NodeID: nodes[i].ID, Extra: ids{kept}, Missing: ids{current}, CustomNetworking: true},
				})
				w.SetInterfaceGroups(trunks[i], current)
			}
		}
	})
}
