package diagnosis

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/audit"
	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

// scenario breaks a world when broken is true, and otherwise stops just short.
// It returns phrases that the finding must have.
type scenario struct {
	code  audit.Code
	name  string
	build func(w *world, broken bool) []string
	// ours is the resource of this provider that the remedy holds, if any.
	ours string
}

func either[T any](broken bool, bad, good T) T {
	if broken {
		return bad
	}
	return good
}

func tagScenarios() []scenario {
	return []scenario{
		{audit.AmbiguousClusterTag, "primary and node group", func(w *world, broken bool) []string {
			w.pool("both", either(broken, w.c.Primary, w.vpc.Group("other", sandbox.Tags{"KubernetesCluster": "mall"})), w.c.Node)
			return []string{"managed/both", "2 groups tagged " + w.c.Key, "attach_cluster_primary_security_group"}
		}, "ekssg_tags"},
		{audit.AmbiguousClusterTag, "legacy tag, which pods' interfaces may have", func(w *world, broken bool) []string {
			legacy := w.vpc.Group("legacy", sandbox.Tags{"KubernetesCluster": "shop"})
			if w.BranchInterface(w.web.Nodes[0].ID, legacy, w.c.Node); broken {
				w.pool("old", legacy, w.c.Node)
			}
			return []string{"or KubernetesCluster", "leaves the legacy service controller"}
		}, "ekssg_tags"},
		{audit.MissingClusterTag, "two groups in an empty pool", func(w *world, broken bool) []string {
			w.c.Managed("idle", sandbox.PoolSpec{Groups: []string{w.nodeLike("a"), either(broken, w.vpc.Group("b", nil), w.c.Node)}})
			return []string{"New nodes of managed/idle would carry", "none of them is tagged " + w.c.Key, `= "shared"`}
		}, "ekssg_tags"},
		{audit.KarpenterSelector, "two tagged groups", func(w *world, broken bool) []string {
			for _, id := range []string{w.c.Node, w.c.Additional, either(broken, w.c.Primary, w.c.Node)} {
				w.SetTags(id, sandbox.Tags{discovery: "shop"})
			}
			return []string{"2 tagged groups", "node_security_group_tags"}
		}, "ekssg_tags"},
		{audit.KarpenterSelector, "another VPC", func(w *world, broken bool) []string {
			foreign := w.VPC(sandbox.VPCSpec{}).Group("foreign", sandbox.Tags{discovery: either(broken, "shop", "shop2")})
			return []string{foreign, "outside the cluster's VPC " + w.vpc.ID}
		}, "ekssg_tags"},
		{audit.PrimaryNameTag, "overwritten", func(w *world, broken bool) []string {
			w.SetTags(w.c.Primary, sandbox.Tags{"Name": either(broken, "shop", "eks-cluster-sg-mine")})
			return []string{w.c.Primary, `"shop"`, "block deleting the VPC"}
		}, "ekssg_tags"},
		{audit.ClusterTagValue, "other letter case", func(w *world, broken bool) []string {
			w.SetTags(w.c.Node, sandbox.Tags{w.c.Key: either(broken, "Owned", "shared")})
			return []string{`"Owned" on ` + w.c.Node}
		}, "ekssg_tags"},
		{audit.UnattachedGroup, "not even on a load balancer", func(w *world, broken bool) []string {
			group := w.vpc.Group("k8s-elb", sandbox.Tags{w.c.Key: "owned"})
			w.vpc.LoadBalancer("front", either(broken, w.vpc.DefaultGroup, group))
			return []string{group, "on no interface"}
		}, ""},
		{audit.SharedGroup, "by tag", func(w *world, broken bool) []string {
			w.SetTags(either(broken, w.c.Node, w.endpoint("sts", w.c.Node)), sandbox.Tags{"kubernetes.io/cluster/mall": "shared"})
			return []string{w.c.Node, "1 other cluster (mall)"}
		}, ""},
		{audit.SharedGroup, "by use", func(w *world, broken bool) []string {
			w.vpc.Cluster("mall", sandbox.ClusterSpec{Additional: either(broken, []string{w.c.Additional}, nil)})
			return []string{w.c.Additional, "mall"}
		}, ""},
	}
}

func poolScenarios() []scenario {
	return []scenario{
		{audit.MissingGroup, "additional", func(w *world, broken bool) []string {
			extra := w.vpc.Group("extra", nil)
			w.c.SetAdditional(w.c.Additional, either(broken, extra, w.c.Additional))
			w.DeleteGroup(extra)
			return []string{extra, "vpc_config.security_group_ids"}
		}, ""},
		{audit.MissingGroup, "a template's only group", func(w *world, broken bool) []string {
			gone := w.nodeLike("gone")
			template := w.vpc.Template("idle", sandbox.TemplateData{Groups: []string{gone}})
			w.AddTemplateVersion(template, sandbox.TemplateData{Groups: []string{w.c.Node}})
			w.c.SelfManaged("idle", sandbox.PoolSpec{Template: template, Version: either(broken, "1", "2")})
			w.DeleteGroup(gone)
			return []string{"self_managed/idle would get " + gone, "cannot launch"}
		}, ""},
		{audit.MissingGroup, "beside an untagged group", func(w *world, broken bool) []string {
			kept, gone := w.nodeLike("kept"), w.vpc.Group("gone", nil)
			w.c.SelfManaged("idle", sandbox.PoolSpec{Groups: either(broken, []string{kept, gone}, []string{kept})})
			w.DeleteGroup(gone)
			return []string{gone}
		}, ""},
		{audit.NotVisible, "deleted template, which is normal for Karpenter", func(w *world, broken bool) []string {
			w.c.Karpenter("spot", sandbox.PoolSpec{Nodes: 1, Groups: []string{w.c.Node}})
			if pool := w.c.SelfManaged("old", sandbox.PoolSpec{Nodes: 1, Groups: []string{w.c.Node}}); broken {
				w.DeleteTemplate(pool.Template)
			}
			return []string{"self_managed/old", "launch template"}
		}, ""},
		{audit.StaleNodes, "a group to add", func(w *world, broken bool) []string {
			extra := w.vpc.Group(either(broken, "monitoring", "FMManagedSecurityGroup1"), nil)
			pool := w.staleWorkers(either(broken, []string{w.c.Node}, []string{w.c.Node, extra}), either(broken, []string{w.c.Node, extra}, []string{w.c.Node}))
			return []string{"2 nodes", pool.InstanceIDs()[0], "Missing: " + extra}
		}, "ekssg_node_sync"},
		{audit.StaleNodes, "a group to remove", func(w *world, broken bool) []string {
			both := []string{w.c.Node, w.vpc.Group("old", nil)}
			w.staleWorkers(both, either(broken, both[:1], both))
			return []string{"Extra: " + both[1], "cuts traffic", "remove_extra = true"}
		}, "ekssg_node_sync"},
		{audit.NoWorkloads, "not even an empty pool", func(w *world, broken bool) []string {
			w.web.Delete()
			if w.DeleteTags(w.c.Node, w.c.Key); !broken {
				w.c.Managed("idle", sandbox.PoolSpec{})
			}
			return []string{"depends_on"}
		}, ""},
	}
}

func ruleScenarios() []scenario {
	return []scenario{
		{audit.BlockedPath, "endpoints that admit only the primary", func(w *world, broken bool) []string {
			group := w.endpoint("ec2", either(broken, w.c.Primary, w.c.Node))
			w.vpc.Endpoint("sts", sandbox.EndpointSpec{Groups: []string{group}})
			return []string{"TCP 443 from managed/web to endpoint/ec2, endpoint/sts is blocked", "ingress on " + group + " for TCP 443 from " + w.c.Node}
		}, "ekssg_endpoint_access"},
		{audit.BlockedPath, "an endpoint with the default group", func(w *world, broken bool) []string {
			w.vpc.Endpoint("ec2", sandbox.EndpointSpec{NoPrivateDNS: !broken})
			return []string{w.vpc.DefaultGroup, "give the endpoint a group of its own", "opens more than the endpoint"}
		}, "ekssg_endpoint_access"},
		{audit.BlockedPath, "webhook", func(w *world, broken bool) []string {
			w.options.WebhookPorts = []int32{either[int32](broken, 9444, 9443)}
			return []string{"admission webhooks time out", `resource "aws_vpc_security_group_ingress_rule"`, "= 9444"}
		}, ""},
		{audit.BlockedPath, "DNS between Fargate and the module's nodes", func(w *world, broken bool) []string {
			w.c.FargateProfile("default")
			w.AddRule(w.c.Primary, sandbox.Ingress(sandbox.AllProtocols, -1, -1, w.c.Node))
			w.AddRule(w.c.Node, sandbox.Ingress("tcp", 53, 53, w.c.Primary))
			w.AddRule(w.c.Node, sandbox.Ingress("17", either(broken, 54, 53), 60, w.c.Primary))
			return []string{"UDP 53 from fargate/default to managed/web is blocked"}
		}, ""},
		{audit.NotVisible, "a CIDR over part of a subnet", func(w *world, broken bool) []string {
			w.endpoint("ec2", either(broken, "10.0.0.0/19", "10.0.0.0/18"), "10.0.64.0/18", "10.0.128.0/17")
			return []string{"could not be judged", "the next interface may get one that is left out"}
		}, "ekssg_endpoint_access"},
		{audit.RuleQuota, "48 of 60", func(w *world, broken bool) []string {
			for port := range either(broken, 47, 46) {
				w.AddRule(w.c.Additional, sandbox.Ingress("tcp", port, port, "192.0.2.0/24"))
			}
			return []string{w.c.Additional, "48 of its 60 ingress rules"}
		}, ""},
		{audit.OpenIngress, "on a group of ours", func(w *world, broken bool) []string {
			rule := w.AddRule(either(broken, w.c.Node, w.endpoint("sts", w.c.Node)), sandbox.Ingress("tcp", 20, 22, "::/0"))
			return []string{w.c.Node, "TCP 20-22", rule}
		}, ""},
		{audit.OpenIngress, "through a prefix list", func(w *world, broken bool) []string {
			list := w.PrefixList("office", sandbox.PrefixListSpec{CIDRs: []string{either(broken, "0.0.0.0/0", "192.0.2.0/24")}})
			return []string{w.AddRule(w.c.Node, sandbox.Ingress("tcp", 22, 22, list))}
		}, ""},
		{audit.OpenEgress, "on the primary, not the node group", func(w *world, broken bool) []string {
			if !broken {
				w.ClearRules(w.c.Primary)
				w.AddRule(w.c.Primary, sandbox.Egress("tcp", 0, 65535, "0.0.0.0/0"))
			}
			return []string{w.c.Primary, "allows all egress"}
		}, ""},
	}
}

func scenarios() []scenario {
	return slices.Concat(tagScenarios(), poolScenarios(), ruleScenarios())
}

func (s scenario) title() string {
	return fmt.Sprintf("%s/%s", s.code, s.name)
}

func TestEveryCodeHasAScenario(t *testing.T) {
	t.Parallel()
	for _, code := range audit.Codes() {
		if !slices.ContainsFunc(scenarios(), func(s scenario) bool { return string(s.code) == code }) {
			t.Errorf("%s has none", code)
		}
	}
}

func TestEachFindingFiresAlone(t *testing.T) {
	t.Parallel()
	for _, s := range scenarios() {
		t.Run(s.title(), func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			phrases := s.build(w, true)
			report := w.wantProblems(either(s.code.Severity() == audit.Info, nil, []audit.Code{s.code})...)
			f := report.Findings[0]
			if f.Code != s.code || report.OK() == (s.code.Severity() == audit.Error) || f.Advice == "" {
				t.Errorf("ok is %t with %+v", report.OK(), f)
			}
			if strings.Contains(f.HCL, `resource "ekssg_`) != (s.ours != "") || !strings.Contains(f.HCL, s.ours) {
				t.Errorf("want %q in the remedy:\n%s", s.ours, f.HCL)
			}
			wantPhrases(t, f.Message+"\n"+f.Remedy(), phrases...)

			w.options.Ignore = []string{string(s.code)}
			w.wantProblems()
		})
	}
}

func TestEachNearMissIsNoFinding(t *testing.T) {
	t.Parallel()
	for _, s := range scenarios() {
		t.Run(s.title(), func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			s.build(w, false)
			if slices.ContainsFunc(w.wantProblems().Findings, func(f audit.Finding) bool { return f.Code == s.code }) {
				t.Error("it fired")
			}
		})
	}
}

// pasteRemedies applies the HCL of every finding beside the audit, which must then be clean.
func (w *world) pasteRemedies() {
	w.t.Helper()
	root := w.apply(w.source("audit"))
	config := w.ProviderBlock()
	for _, f := range kit.Output[state](root, "audit").Findings {
		if f.HCL != nil {
			config += *f.HCL
		}
	}
	root.Configure(config)
	root.MustApply()
	w.wantProblems()
	root.MustPlan(false)
}

func TestEachRemedyOfOursClearsItsFinding(t *testing.T) {
	t.Parallel()
	for _, s := range slices.DeleteFunc(scenarios(), func(s scenario) bool { return s.ours == "" }) {
		t.Run(s.title(), func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			s.build(w, true)
			w.pasteRemedies()
		})
	}
}

func TestRemediesCanBePastedTogether(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	for _, name := range []string{"a", "b"} {
		w.pool(name, w.c.Primary, w.c.Node, w.vpc.Group(name, nil))
	}
	w.pool("bare", w.nodeLike("bare"))
	w.SetTags(w.c.Primary, sandbox.Tags{"Name": "shop", w.c.Key: "See Node SG"})
	w.endpoint("sts")
	w.endpoint("ec2")
	w.pasteRemedies()
}

func TestNoRemedyIsOfferedThatWouldDoHarm(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.pool("both", w.c.Primary, w.c.Node)
	w.pool("old", w.c.Node, w.vpc.Group("untagged", nil))
	gone := w.vpc.Group("gone", nil)
	w.staleWorkers([]string{w.c.Node}, []string{gone})
	w.DeleteGroup(gone)
	for _, f := range w.wantProblems(audit.AmbiguousClusterTag, audit.MissingGroup, audit.StaleNodes).Findings {
		if f.HCL != "" {
			t.Errorf("%s offers:\n%s", f.Code, f.HCL)
		}
	}
}
