package e2e

import (
	"fmt"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
)

// world is a cluster with something for every resource to mend. Its IDs are the same on every run.
type world struct {
	*sandbox.Server
	cluster         *sandbox.Module
	workers         *sandbox.Pool
	endpoint, extra string
}

func newWorld(t *testing.T) world {
	t.Helper()
	w := world{Server: sandbox.New(t)}
	vpc := w.VPC(sandbox.VPCSpec{})
	w.cluster = vpc.ModuleCluster("shop", sandbox.ClusterSpec{Tags: sandbox.Tags{"Team": "payments"}})
	w.SetTags(w.cluster.Primary, sandbox.Tags{"environment": " Prod", "Obsolete": "yes"})
	w.cluster.Managed("general", sandbox.PoolSpec{Nodes: 2, Groups: []string{w.cluster.Node}})

	w.endpoint, w.extra = vpc.Group("endpoints", nil), vpc.Group("monitoring", nil)
	for _, service := range []string{"ecr.api", "sts"} {
		vpc.Endpoint(service, sandbox.EndpointSpec{Groups: []string{w.endpoint}})
	}
	template := vpc.Template("workers", sandbox.TemplateData{Groups: []string{w.cluster.Node}})
	w.workers = w.cluster.SelfManaged("workers", sandbox.PoolSpec{Nodes: 2, Template: template, Version: "$Latest"})
	w.AddTemplateVersion(template, sandbox.TemplateData{Groups: []string{w.cluster.Node, w.extra}})
	return w
}

// resources has one of each. cluster is an expression.
func (w world) resources(cluster string) map[string]string {
	return map[string]string{
		"ekssg_tags": fmt.Sprintf(`
resource "ekssg_tags" "this" {
  cluster              = %s
  cluster_groups       = ["primary", "additional"]
  inherit_cluster_tags = true
  tags                 = { CostCenter = "4711" }
  remove_keys          = ["Obsolete"]
  normalize = {
    Environment = { case = "lower", aliases = { prod = "production" }, fold_key = true }
  }
}
`, cluster),
		"ekssg_endpoint_access": fmt.Sprintf(`
resource "ekssg_endpoint_access" "this" {
  cluster                   = %s
  cluster_groups            = ["primary"]
  source_security_group_ids = [%q]
  services                  = ["ecr.api", "sts"]
}
`, cluster, w.cluster.Node),
		"ekssg_node_sync": fmt.Sprintf(`
resource "ekssg_node_sync" "this" {
  cluster = %s
}
`, cluster),
	}
}
