package kubernetes

import (
	"strings"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

// planRemoving opens a port of the nodes to the control plane, and returns a plan that deletes that rule.
func (w world) planRemoving(port int) string {
	const kind = "aws_vpc_security_group_ingress_rule"
	id := w.AddRule(w.Cluster.Node, sandbox.Ingress("tcp", port, port, w.Cluster.Additional))
	return w.file(asJSON(object{
		"format_version": "1.2", "terraform_version": "1.11.4", "planned_values": object{"root_module": object{}}, "configuration": object{"root_module": object{}},
		"resource_changes": []object{{
			"address": kind + ".hook", "mode": "managed", "type": kind, "name": "hook", "provider_name": "registry.terraform.io/hashicorp/aws",
			"change": object{"actions": []string{"delete"}, "before": object{
				"id": id, "security_group_rule_id": id, "security_group_id": w.Cluster.Node, "referenced_security_group_id": w.Cluster.Additional,
				"ip_protocol": "tcp", "from_port": port, "to_port": port, "region": w.Region,
			}},
		}},
	}))
}

func TestAPlanThatCutsAWebhookFailsOnlyWithKubernetes(t *testing.T) {
	w := newWorld(t)
	plan, dump := w.planRemoving(8000), w.dump(hookAt("policy", 8000, w.pod)...)
	w.want(w.ekssg("plan", plan), 0)
	w.want(w.ekssg("plan", plan, dump), 1, "policy.example.com", "aws_vpc_security_group_ingress_rule.hook")
	w.want(w.ekssg("plan", w.planRemoving(8001), dump), 0)
	saved := w.file([]byte(w.ekssg("snapshot", "shop", dump).out))
	w.want(w.ekssg("plan", plan, "--from", saved), 1, "policy.example.com")

	w.Network.ModuleCluster("other", sandbox.ClusterSpec{})
	w.want(w.ekssg("plan", plan, dump), 2, "several clusters")
	own := servedAt("default/kubernetes", 443, w.InterfaceAddress(w.Cluster.ControlPlane[0]).String())
	w.want(w.ekssg("plan", plan, dump, w.dump(own...)), 1, "policy.example.com")
}

func TestTheOfferedEgressKeepsWhatOnlyKubernetesKnows(t *testing.T) {
	t.Parallel()
	w := withPool(kit.NewWorld(t, kit.Spec{}))
	// The rule is for a range, so that no rule declares that the control plane calls this port.
	w.admit("tcp", 8000, w.Network.CIDR)
	dump := w.dump(hookAt("policy", 8000, w.pod)...)
	offer := w.wantAmong(w.findings("shop", dump), "info", "open_egress", `resource "ekssg_egress"`)
	if !strings.Contains(offer.HCL, "8000") {
		t.Errorf("the webhook is not kept:\n%s", offer.HCL)
	}
	w.Root(offer.HCL).MustApply()
	w.want(w.ekssg("audit", "shop", dump), 0)
}
