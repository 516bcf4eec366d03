package diagnosis

import (
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/audit"
	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

func TestAStoreThatAdmitsOnlyTheNodesShutsOutPodsUnderCustomNetworking(t *testing.T) {
	t.Parallel()
	virtual(t, kit.Spec{}, func(w *world) {
		db, pods := w.Group("orders"), w.Group("pods")
		w.Network.Database("orders", sandbox.DatabaseSpec{Groups: []string{db}})
		w.AddRule(db, sandbox.Ingress("tcp", 5432, 5432, w.Cluster.Node))
		w.SecondaryInterface(w.web.Nodes[0].ID)
		w.wantProblems()

		w.SetTags(pods, sandbox.Tags{w.Cluster.Key: "owned"})
		w.AddRule(pods, sandbox.Egress(sandbox.AllProtocols, -1, -1, sandbox.AnyIPv4))
		for _, group := range []string{pods, w.Cluster.Node, w.Cluster.Additional} {
			w.AddRule(pods, everything(group))
			w.AddRule(group, everything(pods))
		}
		w.SecondaryInterface(w.web.Nodes[0].ID, pods)
		w.wantNamed(audit.RestrictedPath, db)
		w.AddRule(db, sandbox.Ingress("tcp", 5432, 5432, pods))
		w.wantProblems()
	})
}
