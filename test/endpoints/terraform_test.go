package endpoints

import (
	"fmt"
	"testing"

	"github.com/hashicorp/terraform-plugin-testing/knownvalue"

	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

func TestOneMapOfFlowsOpensAndClosesInOneApply(t *testing.T) {
	t.Parallel()
	w := &world{World: kit.NewWorld(t, bare)}
	w.Pool("web")
	db := w.database("db")
	reopened := w.reopened()
	config := later("cluster", w.Cluster.ARN, 1) + later("db", db, 1) + `
locals {
  flows = {
    database = { from = ["pools"], to = [terraform_data.db.output, null], port = 5432 }
    runner   = { from = [" 172.20.0.9/24 "], to = ["Control_Plane"], protocol = "all" }
    shut     = { from = ["internet"], to = ["pools"], port = 22, expect = "blocked" }
    off      = null
  }
}
resource "ekssg_access" "this" {
  cluster = terraform_data.cluster.output
  flows   = local.flows
}
resource "ekssg_egress" "this" {
  cluster = terraform_data.cluster.output
  keep    = merge(local.flows, { https = { to = ["internet"], port = 443 } })
}
`
	root := w.Root(config)
	root.MustApply()
	w.wantClosed()
	w.wantPassing(flow("", "pools", db, 5432), flow("", "172.20.0.0/24", "control_plane", 443))
	w.wantBlocked(flow("", "internet", "pools", 22), flow("", "pools", "internet", 80))
	root.WantState(kit.Attr("ekssg_egress.this", knownvalue.ListExact([]knownvalue.Check{knownvalue.ObjectExact(map[string]knownvalue.Check{
		"cidr": knownvalue.StringExact("0.0.0.0/0"), "description": knownvalue.Null(), "tags": knownvalue.MapSizeExact(0),
	})}), "removed_rules"))
	kit.WantPhrases(t, fmt.Sprint(kit.Object[map[string]any](root, "ekssg_access.this")["rules"]),
		"direction:ingress owned:true peer_cidr:172.20.0.0/24", "port:<nil> protocol:all reasons:[runner (172.20.0.0/24 to control_plane on all traffic)]")
	root.MustPlan(false)

	root.MustRun("state", "rm", "ekssg_access.this", "ekssg_egress.this")
	root.Configure(config, `
import {
  to = ekssg_access.this
  id = "shop"
}
import {
  to = ekssg_egress.this
  id = "shop"
}`)
	w.ResetCalls()
	kit.WantPhrases(t, root.MustApply().Text(), "2 imported")
	w.WantWrites(0)
	root.MustDestroy()
	reopened()
}

func TestPlanNamesTheWayOutWhenAGroupLeavesTheConfiguration(t *testing.T) {
	w := servedWorld(t)
	old := w.Group("old")
	config := func(source string) string {
		return access(w.Cluster.ARN, from(source), ecrOnly) + fmt.Sprintf(`
resource "ekssg_access" "this" {
  cluster = "shop"
  flows   = { api = { from = [%q], to = ["control_plane"], port = 443 } }
}`, source)
	}
	root := w.Root(config(old))
	root.MustApply()
	if root.Warned("from being deleted") {
		t.Errorf("a create warned: %s", root.Warnings())
	}
	root.Configure(config(w.nodes))
	result := root.MustPlan(true, "-no-color")
	kit.WantPhrases(t, result.Text(), "A rule may keep a group from being deleted", old, "create_before_destroy on the group", "-replace")
}

func TestFlowFromTheInternetFailsValidationUnlessItIsAllowed(t *testing.T) {
	t.Parallel()
	resource := func(name, allow string) string {
		return fmt.Sprintf(`resource "ekssg_access" %q {
  cluster      = "shop"
  flows        = { %[1]s = { from = ["::/0"], to = ["pools"], port = 443 } }
  allow_public = %s
}
`, name, allow)
	}
	root := kit.NewServedRoot(t, resource("unmeant", "null"), resource("meant", "true"))
	result, err := root.Validate(t.Context())
	if err != nil || len(result.Diagnostics) != 1 {
		t.Fatalf("got %+v, %v", result, err)
	}
	kit.WantPhrases(t, result.Diagnostics[0].Detail, "unmeant", "allow_public = true")
}
