package diagnosis

import (
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/audit"
	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

func TestAnotherClustersNodesAreNotTakenForAProxy(t *testing.T) {
	t.Parallel()
	virtual(t, kit.Spec{}, func(w *world) {
		other := w.Network.ModuleCluster("blog", sandbox.ClusterSpec{})
		other.Managed("web", sandbox.PoolSpec{Nodes: 1, Groups: []string{other.Node}})
		w.AddRule(other.Node, sandbox.Ingress("tcp", 8080, 8080, w.Cluster.Node))
		w.wantProblems()
		w.wantNamed(audit.BlockedPath, w.Network.RouteTable(w.poolIn("10.0.200.0/24", 0)))
	})
}
