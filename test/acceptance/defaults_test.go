//go:build acceptance

package acceptance_test

import (
	"context"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/google/go-cmp/cmp"

	"github.com/ekssg/terraform-provider-ekssg/internal/harness"
)

// TestModuleDefaults audits the cluster that terraform-aws-modules/eks makes by default.
// It has no ekssg_cleanup, so its destroy is the control for that of examples/complete.
func TestModuleDefaults(t *testing.T) {
	t.Parallel()
	d := defaults{newModuleStack(t, "testdata/defaults")}
	_ = t.Run("the audit has no error", d.build) &&
		t.Run("nor has it with a load balancer", d.addBalancer) &&
		t.Run("adding ekssg_cleanup would change nothing else", d.planCleanup) &&
		t.Run("without ekssg_cleanup the leftovers fail the destroy", d.failToDestroy) &&
		t.Run("after examples/leftovers it finishes", d.cleanUp)
}

// defaultFindings are true of the module: its API is private and admits only nodes, and it shuts the low ports between nodes.
var defaultFindings = []string{"warning isolated_api", "info restricted_path", "info control_plane_ports", "info open_egress"}

type defaults struct{ *stack }

func (d defaults) build(t *testing.T) {
	d.apply(t)
	d.wantFindings(t, defaultFindings...)
}

func (d defaults) addBalancer(t *testing.T) {
	d.serveIngress(t)
	d.apply(t, "-refresh-only")
	d.wantFindings(t, defaultFindings...)
	judged := map[string][]string{}
	for _, path := range stateOf[struct {
		Paths []struct{ Purpose, From, Verdict string }
	}](t, d.stack, "ekssg_connectivity").Paths {
		if path.Purpose == "load_balancer" {
			judged[path.From] = append(judged[path.From], path.Verdict)
		}
	}
	if diff := cmp.Diff(map[string][]string{"load_balancer/" + balancerName: {"allowed"}}, judged); diff != "" {
		t.Errorf("the load balancer's paths (-want +got):\n%s", diff)
	}
}

func (d defaults) planCleanup(t *testing.T) {
	check(t, d.root.WriteFile("cleanup.tf", `
resource "ekssg_cleanup" "this" {
  cluster_name       = "shop"
  subnet_ids         = aws_subnet.private[*].id
  security_group_ids = [module.eks.node_security_group_id, module.eks.cluster_security_group_id]
}`))
	d.setModuleArgument(t, "subnet_ids", "ekssg_cleanup.this.subnet_ids")
	changes := d.plan(t, "-refresh=false")
	if cleanup := changes["ekssg_cleanup.this"]; cleanup == nil || !cleanup.Actions.Create() || len(changes) != 1 {
		t.Errorf("the plan changes %v, want only ekssg_cleanup.this created", slices.Sorted(maps.Keys(changes)))
	}
	check(t, d.root.WriteFile("cleanup.tf", ""))
	d.setModuleArgument(t, "subnet_ids", "aws_subnet.private[*].id")
}

func (d defaults) failToDestroy(t *testing.T) {
	d.leakInterfaces(t)
	d.moto.SetPatience(2)
	result, err := d.root.Destroy(t.Context())
	if err == nil {
		t.Fatal("the destroy succeeded")
	}
	for _, held := range append(d.ids("node"), d.built.Subnets...) {
		if !strings.Contains(result.Stderr, held) || !strings.Contains(result.Stderr, "DependencyViolation") {
			t.Errorf("want a DependencyViolation for %s, got:\n%s", held, result.Stderr)
		}
	}
	wantInCloud(t, d.stack, "the clusters", nil, func() []string {
		out, err := d.EKS.ListClusters(t.Context(), &eks.ListClustersInput{})
		check(t, err)
		return out.Clusters
	})
}

// cleanUp follows the guide for someone whose cluster is already gone.
func (d defaults) cleanUp(t *testing.T) {
	root, err := tools.NewWorkspace(nil)
	check(t, err)
	root.Env = append(slices.Clone(d.root.Env), "TF_VAR_cluster_name="+d.name, "TF_VAR_vpc_id="+d.built.VPC, "TF_VAR_delete_load_balancers=true")
	check(t, root.CopyModule("../../examples/leftovers"))
	for _, command := range []func(context.Context, ...string) (harness.Result, error){root.Init, root.Apply, root.Destroy} {
		_, err := command(t.Context())
		check(t, err)
	}
	d.destroy(t)
	d.wantVPCGone(t)
}
