package e2e

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

const lifecycleReads = `
data "ekssg_primary_security_group" "this" { cluster = terraform_data.cluster.output }
data "ekssg_additional_security_groups" "this" { cluster = terraform_data.cluster.output }
data "ekssg_node_security_groups" "this" { cluster = ekssg_node_sync.this.cluster_arn }
data "ekssg_connectivity" "this" { cluster = ekssg_endpoint_access.this.cluster_arn }
data "ekssg_dependencies" "this" { cluster = ekssg_endpoint_access.this.cluster_arn }
data "ekssg_audit" "this" {
  cluster    = terraform_data.cluster.output
  depends_on = [ekssg_tags.this, ekssg_endpoint_access.this, ekssg_node_sync.this, ekssg_access.this, ekssg_egress.this]
}

output "seen" {
  value = {
    primary    = data.ekssg_primary_security_group.this.id
    additional = join(",", data.ekssg_additional_security_groups.this.ids)
    common     = join(",", data.ekssg_node_security_groups.this.common_ids)
    reachable  = tostring(data.ekssg_connectivity.this.ok)
    held       = tostring(contains(data.ekssg_dependencies.this.holders[*].owner, "ekssg_endpoint_access"))
    ok         = tostring(data.ekssg_audit.this.ok)
    findings   = join(",", data.ekssg_audit.this.findings[*].code)
  }
}
`

// TestLifecycle is what make test-compat runs under each supported CLI.
func TestLifecycle(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	c, node := w.Cluster, w.workers.Nodes[0]
	before, nodeGroups := w.shape(), w.InterfaceGroups(node.ID)
	config := fmt.Sprintf(`resource "terraform_data" "cluster" { input = %q }`, c.ARN) + lifecycleReads
	for _, block := range w.resources("terraform_data.cluster.output") {
		config += block
	}
	runnerRule := func() string {
		for _, rule := range slices.Concat(w.IngressRules(c.Additional), w.IngressRules(c.Primary)) {
			if rule.Peer == "10.20.0.0/24" {
				return rule.ID
			}
		}
		return ""
	}
	mended := func() {
		t.Helper()
		tags := w.Tags(c.Primary)
		if tags["Environment"] != "production" || tags["Team"] != "payments" || tags["CostCenter"] != "4711" || tags["environment"]+tags["Obsolete"] != "" {
			t.Errorf("the primary's tags are %v", tags)
		}
		if rules := w.IngressRules(w.endpoint); len(rules) != 2 {
			t.Errorf("the endpoints' rules are %v", rules)
		}
		if groups := w.InterfaceGroups(node.ID); !slices.Contains(groups, w.extra) {
			t.Errorf("the node carries %v", groups)
		}
		if w.isOpen(c.Primary) || runnerRule() == "" {
			t.Errorf("the primary's rules are %v, and the additional group's %v", w.Rules(c.Primary), w.Rules(c.Additional))
		}
	}

	root := w.Root(config)
	root.MustApply()
	mended()
	want := map[string]string{
		"primary": c.Primary, "additional": c.Additional, "common": c.Node, "reachable": "true", "held": "true", "findings": "control_plane_ports,restricted_path", "ok": "true",
	}
	if seen := kit.Output[map[string]string](root, "seen"); !maps.Equal(seen, want) {
		t.Errorf("the data sources saw %v, want %v", seen, want)
	}
	root.MustPlan(false)

	w.SetTags(c.Primary, sandbox.Tags{"CostCenter": "0"})
	w.RemoveRule(w.IngressRules(w.endpoint)[0].ID)
	w.SetInterfaceGroups(node.ID, nodeGroups...)
	w.RemoveRule(runnerRule())
	w.AddRule(c.Primary, sandbox.Egress(sandbox.AllProtocols, -1, -1, sandbox.AnyIPv4))
	plan := root.MustPlan(true).Text()
	for _, line := range []string{"CostCenter", w.endpoint + ": admit", "add " + w.extra, "10.20.0.0/24", "0 to add, 5 to change, 0 to destroy"} {
		if !strings.Contains(plan, line) {
			t.Errorf("the plan lacks %q:\n%s", line, plan)
		}
	}
	root.MustApply()
	mended()
	root.MustPlan(false)

	root.MustDestroy()
	for _, id := range w.workers.InstanceIDs() {
		if !slices.Contains(w.InterfaceGroups(id), w.extra) {
			t.Errorf("destroy took %s off %s", w.extra, id)
		}
		w.SetInterfaceGroups(id, nodeGroups...)
	}
	if diff := before.Diff(w.shape()); diff != "" {
		t.Errorf("destroy left:\n%s", diff)
	}
}
