package endpoints

import (
	"fmt"
	"testing"

	"github.com/hashicorp/terraform-plugin-testing/helper/resource"

	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

func TestImportRebuildsTheState(t *testing.T) {
	t.Parallel()
	for name, form := range map[string]func(w *world, lines string) (id, config string){
		"cluster": func(w *world, lines string) (string, string) {
			w.cluster.SetAdditional(w.vpc.Group("additional", nil))
			return w.cluster.ARN, block(set("cluster", w.cluster.ARN), `cluster_groups = ["primary", "additional"]`, lines)
		},
		"cluster and claim name": func(w *world, lines string) (string, string) {
			return w.cluster.Name + ",blue, green", primaryAccess(w.cluster.Name, set("claim_name", "blue, green"), lines)
		},
		"VPC and claim name": func(w *world, lines string) (string, string) {
			return w.vpc.ID + ",early", block("cluster_groups = []", set("claim_name", "early"), lines)
		},
	} {
		t.Run(name, func(t *testing.T) {
			c, w := newCase(t)
			id, config := form(w, from(w.nodes)+fmt.Sprintf("\nvpc_endpoint_ids = [%q]", w.ecr.ID))
			w.must(w.user("neighbour", w.nodes, w.vpc.Group("theirs", nil)).apply())
			before := w.Snapshot()
			c.Run(resource.TestStep{Config: config}, resource.TestStep{
				ResourceName: address, ImportState: true, ImportStateId: id, ImportStateVerify: true,
			})
			w.wantCloud(before)
		})
	}
}

func TestImportedResourceTakesItsConfigurationWithoutAWriteAndDestroysCleanly(t *testing.T) {
	w := parallelWorld(t)
	w.endpoint("sts", w.gate)
	before := w.Snapshot()
	lost := w.user("", w.nodes)
	lost.spec.Sources = topology.Selection{Primary: true, IDs: topology.IDs{w.nodes}}
	w.must(lost.apply())
	w.ResetCalls()
	importing := func(id string) string {
		return w.ProviderBlock() + primaryAccess(w.cluster.ARN, from(w.nodes), ecrOnly) + fmt.Sprintf("import {\nto = %s\nid = %q\n}\n", address, id)
	}

	root := kit.NewRoot(t, importing("shop,typo"))
	root.MustFail("Nothing to import", w.cluster.ARN, "typo")
	root.Configure(importing(w.vpc.ID))
	root.MustFail("Invalid import ID", "VPC_ID,CLAIM_NAME")
	root.Configure(importing("shop"))
	wantText(t, root.MustApply().Text(), "1 imported")
	root.MustPlan(false)
	w.wantNoWrites()
	root.MustDestroy()
	w.wantCloud(before)
}
