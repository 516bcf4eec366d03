//go:build acceptance

package acceptance_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/google/go-cmp/cmp"
)

// TestCompleteExample takes examples/complete through its life, with the real terraform-aws-modules/eks.
func TestCompleteExample(t *testing.T) {
	t.Parallel()
	e := example{newModuleStack(t, "../../examples/complete", "database", "endpoints", "payroll", "allowlist")}
	check(t, e.root.WriteFile("strangers.tf", strangers))
	_ = t.Run("one apply opens the flows and closes the primary's egress", e.build) &&
		t.Run("the second plan changes no resource", e.wantNoChange) &&
		t.Run("a new tag on the cluster reaches the primary in one apply", e.addTag) &&
		t.Run("the primary attached to nodes is found, and the remedy cures it", e.attachPrimary) &&
		t.Run("the cure lasts", e.wantNoChange) &&
		t.Run("destroy removes the leftovers and spares the look-alikes", e.destroyWithLeftovers)
}

type example struct{ *stack }

// strangers are a server in the range that a flow comes from, and a group that looks like one of the cluster's
// leftovers. Their rules and tags are declared whole, so any write to them shows in the next plan.
const strangers = `
resource "aws_security_group" "payroll" {
  name    = "payroll"
  vpc_id  = aws_vpc.this.id
  ingress = []
  egress  = []
}

resource "aws_instance" "payroll" {
  ami                    = "ami-12345678"
  instance_type          = "t3.micro"
  subnet_id              = aws_subnet.runners.id
  vpc_security_group_ids = [aws_security_group.payroll.id]
}

resource "aws_security_group" "allowlist" {
  name    = "k8s-elb-office-allowlist"
  vpc_id  = aws_vpc.this.id
  ingress = []
  egress  = []
  tags    = { "kubernetes.io/cluster/shop" = "shared" }
}
`

// wantStrangersAsTheyWere asks EC2 itself.
func (e example) wantStrangersAsTheyWere(t *testing.T) {
	t.Helper()
	e.wantRules(t, "payroll")
	e.wantTags(t, "payroll", nil)
	e.wantRules(t, "allowlist")
	e.wantTags(t, "allowlist", map[string]string{e.clusterTag(): "shared"})
}

func (e example) wantLookups(t *testing.T) {
	t.Helper()
	var primary struct{ ID, Environment string }
	var additional map[string]string
	check(t, e.root.Output(t.Context(), "primary_group", &primary))
	check(t, e.root.Output(t.Context(), "additional_groups", &additional))
	if primary.ID != e.built.Groups["primary"] || primary.Environment != "production" || len(additional) != 1 || additional[e.built.Groups["additional"]] == "" {
		t.Errorf("the lookups gave %+v and %v", primary, additional)
	}
}

// wantProblems wants the last audit to have exactly these errors and warnings, besides those about the strangers' groups.
func (e example) wantProblems(t *testing.T, want ...string) (problems []finding) {
	t.Helper()
	var got []string
	for _, f := range stateOf[audit](t, e.stack, "ekssg_audit").Findings {
		ofStranger := slices.ContainsFunc(e.ids("payroll", "allowlist"), func(id string) bool { return strings.Contains(f.Message, id) })
		if f.Severity != "info" && !ofStranger {
			got, problems = append(got, f.Severity+" "+f.Code), append(problems, f)
		}
	}
	if diff := cmp.Diff(want, got, unordered); diff != "" {
		t.Errorf("the audit's findings differ (-want +got):\n%s\n%+v", diff, problems)
	}
	return problems
}

func (e example) build(t *testing.T) {
	// The plan shows none of the rules that open this cluster's paths, so the verdict has to work them out.
	if v := newPredictor(t, e.stack).predictAndApply(t, nil); v.exit != 0 {
		t.Errorf("ekssg plan exits with %d:\n%s", v.exit, v.text)
	}
	e.wantTags(t, "primary", map[string]string{e.clusterTag(): "owned", "Environment": "production", "Team": "payments"})
	e.wantWired(t)
	e.wantLookups(t)
	e.wantStrangersAsTheyWere(t)
	e.wantProblems(t)
}

// wantWired reads the rules from EC2, so that it does not rest on the audit's word.
func (e example) wantWired(t *testing.T) {
	t.Helper()
	e.wantRules(t, "endpoints", "in tcp 443-443 node, 1 tag")
	e.wantRules(t, "database", "in tcp 5432-5432 node, 1 tag")
	e.wantRules(t, "additional", "in tcp 443-443 10.0.255.0/24, 1 tag")
	e.wantRules(t, "node", "in tcp 10260-10260 additional, 1 tag")
	primary := []string{"in all primary, 0 tag", "out all primary, 0 tag"}
	// These are the ports on which the module, or the webhook's flow, admits the control plane.
	for _, ports := range []string{"443-443", "4443-4443", "6443-6443", "8443-8443", "9443-9443", "10250-10251", "10260-10260"} {
		primary = append(primary, fmt.Sprintf("out tcp %s node, 1 tag", ports))
	}
	e.wantRules(t, "primary", primary...)
}

// wantNoChange allows the read that a check block always plans.
func (e example) wantNoChange(t *testing.T) {
	wantUpdates(t, e.plan(t))
}

func (e example) addTag(t *testing.T) {
	e.set("tags", `{ Environment = "Prod", Team = "payments", CostCenter = "4711" }`)
	wantNoCall := e.recordCalls()
	e.apply(t)
	e.wantTags(t, "primary", map[string]string{e.clusterTag(): "owned", "Environment": "production", "Team": "payments", "CostCenter": "4711"})
	// The tag also replaces every node, which must not disturb a rule.
	wantNoCall(t, "AuthorizeSecurityGroupIngress", "AuthorizeSecurityGroupEgress", "RevokeSecurityGroupIngress", "RevokeSecurityGroupEgress")
}

var moduleSetting = regexp.MustCompile(`(node_security_group_tags) = (\{.*?\})`)

func (e example) attachPrimary(t *testing.T) {
	e.setModuleArgument(t, "eks_managed_node_groups", `{
    general = { instance_types = ["m6i.large"], min_size = 1, desired_size = 2, max_size = 3, attach_cluster_primary_security_group = true }
  }`)
	e.apply(t)
	nodes := e.nodes(t)
	e.wantGroups(t, nodes, "primary", "node")
	findings := e.wantProblems(t, "error ambiguous_cluster_tag")
	i := slices.IndexFunc(findings, func(f finding) bool { return f.Code == "ambiguous_cluster_tag" })
	if i < 0 {
		t.FailNow()
	}
	setting := moduleSetting.FindStringSubmatch(findings[i].Remedy)
	if setting == nil || findings[i].RemedyHCL != "" {
		t.Fatalf("want the module's own setting, and no resource that would fight the module; got %+v", findings[i])
	}

	e.setModuleArgument(t, setting[1], setting[2])
	e.apply(t)
	e.wantProblems(t)
	e.wantGroups(t, nodes, "primary", "node")
	e.wantTags(t, "node", map[string]string{"Name": "shop-node", "Environment": "Prod", "Team": "payments", "CostCenter": "4711"})
}

func (e example) destroyWithLeftovers(t *testing.T) {
	e.serveIngress(t)
	e.leakInterfaces(t)
	licence, err := e.EC2.CreateNetworkInterface(t.Context(), &ec2.CreateNetworkInterfaceInput{
		SubnetId: &e.built.Subnets[0], Description: new("aws-k8s-prod-licence-address"), Groups: e.ids("node"),
	})
	check(t, err)
	// This destroys the cluster and all that depends on it. The strangers go only with the rest.
	e.destroy(t, "-target=ekssg_cleanup.this")
	e.wantStrangersAsTheyWere(t)
	// This fails if the clean-up has deleted the look-alike.
	_, err = e.EC2.DeleteNetworkInterface(t.Context(), &ec2.DeleteNetworkInterfaceInput{NetworkInterfaceId: licence.NetworkInterface.NetworkInterfaceId})
	check(t, err)
	e.destroy(t)
	e.wantVPCGone(t)
}
