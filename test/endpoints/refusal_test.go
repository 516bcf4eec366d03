package endpoints

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-testing/helper/resource"

	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
	"github.com/ekssg/terraform-provider-ekssg/internal/wiring"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

const otherAccount = "222222222222"

func TestDefaultGroupTakesARuleOnlyWhenNamed(t *testing.T) {
	c, w := newCase(t)
	sts := w.endpoint("sts")
	const services = `services = ["ecr.api", "sts"]`
	c.Run(resource.TestStep{
		Config:      access(w.cluster.ARN, from(w.nodes), services),
		ExpectError: kit.Phrases(sts.ID, w.vpc.DefaultGroup, "endpoint_security_group_id"),
	}, resource.TestStep{
		Config:      access(w.cluster.ARN, from(w.nodes), services, set("endpoint_security_group_id", w.vpc.DefaultGroup)),
		ExpectError: kit.Phrases("does not carry that group", w.ecr.ID, w.gate),
	}, resource.TestStep{
		PreConfig:         w.wantNoWrites,
		Config:            access(w.cluster.ARN, from(w.nodes), `services = ["sts"]`, set("endpoint_security_group_id", w.vpc.DefaultGroup)),
		ConfigStateChecks: rulesAre(grant(w.vpc.DefaultGroup, w.nodes, true, sts.ID)),
		Check:             kit.Then(func() { w.wantCalls(authorize, 1) }),
	})
}

func TestFullQuotaOrDeniedCallLeavesNothingHalfDone(t *testing.T) {
	w := parallelWorld(t)
	full := w.vpc.Group("full", nil)
	// The group with the lower ID is written first, so there is something to take back.
	open, full := min(w.gate, full), max(w.gate, full)
	w.SetEndpointGroups(w.ecr.ID, open)
	w.endpoint("sts", full)
	for port := range 59 {
		w.AddRule(full, sandbox.Ingress("tcp", port, port, "10.0.0.0/8"))
	}
	before := w.Snapshot()
	root := kit.NewRoot(t, w.ProviderBlock()+primaryAccess(w.cluster.ARN, from(w.nodes), "all_endpoints = true"))
	root.MustFail("rule quota", full, "59 ingress rules", "2 more", "rules per security group")
	w.wantCalls(revoke, 1)
	w.wantCloud(before)

	w.SetQuotas(sandbox.Quotas{RulesPerGroup: 100})
	w.Inject(sandbox.Fault{Action: authorize, Nth: 2})
	root.MustFail("Access denied", full, "Allow "+authorize)
	w.wantCloud(before)
	wantText(t, root.MustApply().Text(), "1 added, 0 changed, 0 destroyed")
}

func TestMissingServiceWarnsAtPlanAndFailsAtApply(t *testing.T) {
	c, w := newCase(t)
	w.vpc.Endpoint("sts", sandbox.EndpointSpec{Groups: []string{w.gate}, State: "deleting"})
	c.Run(resource.TestStep{
		Config:      access(w.cluster.ARN, from(w.nodes), `services = ["ecr.api", "sts"]`, `timeouts { create = "6s" }`),
		ExpectError: kit.Phrases("VPC endpoint not found", w.vpc.ID, "no endpoint for sts", "It has: ecr.api.", "vpc_endpoint_ids"),
	})
	c.WantWarning("will fail at apply", "no endpoint for sts")
	w.wantNoWrites()
}

func TestSharedVPCNeedsTheOwnersProviderAlias(t *testing.T) {
	w := parallelWorld(t)
	participant := w.In(otherAccount, sandbox.DefaultRegion)
	guest := w.vpc.SharedWith(participant).Cluster("guest", sandbox.ClusterSpec{})
	before := w.Snapshot()
	providers := participant.ProviderBlock() + w.ProviderBlock(`alias = "owner"`)
	root := kit.NewRoot(t, providers+primaryAccess(guest.ARN, ecrOnly))
	root.MustFail("Cannot see", sandbox.DefaultAccount, otherAccount, "provider alias")
	root.Configure(providers + primaryAccess(guest.ARN, "all_endpoints = true"))
	root.MustFail("Cannot see", "provider alias")
	w.wantNoWrites()

	root.Configure(providers + fmt.Sprintf(`data "ekssg_primary_security_group" "this" { cluster = %q }`+"\n", guest.ARN) + block(
		"provider = ekssg.owner", "cluster_groups = []", set("claim_name", "guest"),
		"source_security_group_ids = [data.ekssg_primary_security_group.this.id]", ecrOnly))
	root.MustApply()
	w.wantSources(w.gate, 1, guest.Primary)
	root.MustPlan(false)
	root.MustDestroy()
	w.wantCloud(before)
}

func TestEndpointOrSourceInAnotherVPCIsRefusedBeforeAnyWrite(t *testing.T) {
	w := parallelWorld(t)
	other := w.VPC(sandbox.VPCSpec{})
	stranger := other.Group("stranger", nil)
	far := other.Endpoint("sts", sandbox.EndpointSpec{Groups: []string{stranger}})

	u := w.user("", w.nodes)
	u.spec.Endpoints = wiring.Targets{IDs: topology.NewIDs(w.ecr.ID, far.ID)}
	w.wantError(u.apply(), far.ID, other.ID, w.vpc.ID, "vpc_endpoint_ids")
	w.wantError(w.user("", w.nodes, stranger).apply(), stranger, other.ID, "source_security_group_ids")
	w.wantNoWrites()
}

func TestAnotherAccountsCredentialsChangeNothing(t *testing.T) {
	w := parallelWorld(t)
	u := w.user("", w.nodes)
	w.must(u.apply())
	other := w.In(otherAccount, sandbox.DefaultRegion)
	vpc := other.VPC(sandbox.VPCSpec{})
	vpc.Cluster(w.cluster.Name, sandbox.ClusterSpec{})
	vpc.Endpoint("sts", sandbox.EndpointSpec{Groups: []string{vpc.Group("endpoints", nil)}})
	w.ResetCalls()

	u.op.Session, u.spec.Sources = w.session(other), topology.Selection{Primary: true}
	w.wantError(u.apply(), sandbox.DefaultAccount, otherAccount)
	w.wantError(u.destroy(), sandbox.DefaultAccount, otherAccount)
	w.wantNoWrites()
}

func TestRuleWithFiftyTagsTakesNoMoreClaims(t *testing.T) {
	w := parallelWorld(t)
	w.must(w.user("first", w.nodes).apply())
	rule := w.rule(w.gate, w.nodes)
	for i := range 49 {
		w.SetTags(rule.ID, sandbox.Tags{fmt.Sprint("ekssg:claim:", i): "token"})
	}
	before := w.Snapshot()
	w.wantError(w.user("late", w.nodes, w.cluster.Primary).apply(), "50 tags", rule.ID, "claim_name")
	w.wantCloud(before)
}

func TestBadArgumentsFailValidation(t *testing.T) {
	t.Parallel()
	const source = "sg-0123456789abcdef0"
	cases := []struct{ summary, config string }{
		{"No endpoint selected", primaryAccess("shop")},
		{"No endpoint selected", primaryAccess("shop", "all_endpoints = false")},
		{"No security group selected", access("shop", ecrOnly)},
		{"Missing cluster", block("cluster_groups = []", from(source), ecrOnly)},
		{"Missing cluster", block("cluster_groups = []", from(source), ecrOnly, set("claim_name", " "))},
		{"Missing cluster", block(`cluster_groups = ["primary"]`, ecrOnly, set("claim_name", "x"))},
		{"Invalid choice", block(set("cluster", "shop"), `cluster_groups = ["nodes"]`, ecrOnly)},
		{"Invalid service name", primaryAccess("shop", `services = ["ecr.*"]`)},
		{"Invalid VPC endpoint ID", primaryAccess("shop", `vpc_endpoint_ids = ["ecr.api"]`)},
		{"Invalid security group ID", access("shop", from("nodes"), ecrOnly)},
		{"Invalid security group ID", primaryAccess("shop", ecrOnly, set("endpoint_security_group_id", "default"))},
		{"Invalid claim name", primaryAccess("shop", ecrOnly, set("claim_name", strings.Repeat("x", 256)))},
	}
	root := kit.NewRoot(t, "")
	for i, c := range cases {
		if err := root.WriteFile(fmt.Sprint(i, ".tf"), strings.Replace(c.config, `"this"`, fmt.Sprintf(`"case%d"`, i), 1)); err != nil {
			t.Fatal(err)
		}
	}
	result, err := root.Validate(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	got := map[string]string{}
	for _, d := range result.Diagnostics {
		got[d.Range.Filename] += d.Summary
	}
	for i, c := range cases {
		if summary := got[fmt.Sprint(i, ".tf")]; summary != c.summary {
			t.Errorf("got %q, want %q, for:\n%s", summary, c.summary, c.config)
		}
	}
}
