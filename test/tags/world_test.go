package tags

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-testing/knownvalue"
	"github.com/hashicorp/terraform-plugin-testing/statecheck"

	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

type (
	tags = sandbox.Tags
	step = kit.Step
)

const (
	address    = "ekssg_tags.this"
	clusterTag = "kubernetes.io/cluster/demo"
	onPrimary  = `cluster_groups = ["primary"]`
	onBoth     = `cluster_groups = ["primary", "additional"]`
	absent     = kit.Absent
)

var demo = kit.Spec{Name: "demo", Bare: true}

// world is a cluster without nodes. Its primary and the nodes' group have the cluster tag.
type world struct {
	*kit.World
	primary, additional, node, plain string
}

func furnish(base *kit.World) *world {
	w := &world{World: base, primary: base.Cluster.Primary, additional: base.Group("additional"), plain: base.Group("plain")}
	w.node = w.Network.Group("node", tags{clusterTag: "owned"})
	w.Cluster.SetAdditional(w.additional)
	return w
}

func virtual(t *testing.T, test func(w *world)) {
	t.Helper()
	t.Parallel()
	kit.Virtual(t, demo, func(base *kit.World) { test(furnish(base)) })
}

// withTerraform builds a world that Terraform can reach.
func withTerraform(t *testing.T) *world {
	t.Helper()
	t.Parallel()
	return furnish(kit.NewWorld(t, demo))
}

func (w *world) launch(name string, groups ...string) sandbox.Node {
	return w.Cluster.Managed(name, sandbox.PoolSpec{Nodes: 1, Groups: groups}).Nodes[0]
}

func block(cluster string, arguments ...string) string {
	return fmt.Sprintf("resource \"ekssg_tags\" \"this\" {\ncluster = %q\n%s\n}\n", cluster, strings.Join(arguments, "\n"))
}

func (w *world) config(arguments ...string) string {
	return block(w.Cluster.ARN, arguments...)
}

func only(id string) string {
	return fmt.Sprintf("cluster_groups = []\nsecurity_group_ids = [%q]", id)
}

func effective(groups map[string]tags) []statecheck.StateCheck {
	byGroup := map[string]knownvalue.Check{}
	for id, own := range groups {
		byKey := map[string]knownvalue.Check{}
		for key, value := range own {
			byKey[key] = knownvalue.StringExact(value)
		}
		byGroup[id] = knownvalue.MapExact(byKey)
	}
	return []statecheck.StateCheck{
		kit.Attr(address, knownvalue.MapExact(byGroup), "effective_tags"), kit.Attr(address, kit.IDs(), "pending_changes"),
	}
}

func numbered(count int) tags {
	out := tags{}
	for i := range count {
		out[fmt.Sprint("key", i)] = "v"
	}
	return out
}

func merged(a, b tags) tags {
	out := maps.Clone(a)
	maps.Copy(out, b)
	return out
}
