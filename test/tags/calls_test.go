package tags

import (
	"fmt"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/internal/tagging"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

func TestManyGroupsShareTheirWritesAndPlanInTwoCalls(t *testing.T) {
	virtual(t, func(w *world) {
		w.launch("web", w.primary, w.node)
		ids := []string{w.node}
		for i := range 40 {
			ids = append(ids, w.Network.Group(fmt.Sprint("group", i), tags{"Team": fmt.Sprint("team", i), "Old": fmt.Sprint(i), clusterTag: "shared"}))
		}
		w.SetTags(w.node, tags{"Old": "x"})
		d := w.drive(tagging.Policy{Inherit: true, Set: tags{"Team": "mine", "Cost": "1"}, Remove: topology.NewIDs("Old", clusterTag)}, ids...)
		d.apply()
		// One call of each is for the mark.
		w.WantCalls("ec2:CreateTags", 2)
		w.WantCalls("ec2:DeleteTags", 2)
		for _, id := range ids {
			w.WantTags(id, tags{"Team": "mine", "Cost": "1", "Old": absent, clusterTag: absent})
		}
		w.ResetCalls()
		d.refresh()
		d.warned()
		w.WantCalls("*", 2)
	})
}

func TestOnlyAddingOrRemovingTheClusterTagScansInterfaces(t *testing.T) {
	virtual(t, func(w *world) {
		w.Cluster.Managed("web", sandbox.PoolSpec{Nodes: 200, Secondary: 2, Groups: []string{w.primary, w.node}})
		d := w.drive(tagging.Policy{Set: tags{"Team": "mine", clusterTag: "shared", topology.DiscoveryKey: "demo"}}, w.primary, w.node)
		d.preview()
		d.apply()
		d.refresh()
		d.destroy()
		w.WantCalls("ec2:DescribeNetworkInterfaces", 0)

		w.drive(dropClusterTag, w.node).apply()
		w.WantCalls("ec2:DescribeNetworkInterfaces", 1)
		w.WantCalls("ec2:DescribeInstances", 0)
	})
}
