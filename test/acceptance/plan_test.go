//go:build acceptance

package acceptance_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/ekssg/terraform-provider-ekssg/test/acceptance/account"
)

// planVariable is the number of random edits to try. Setting it also runs the edits that the sample leaves out.
const planVariable = "EKSSG_ACC_PLANS"

const (
	nodesGroup   = "module.eks.aws_security_group.node[0]"
	egressAll    = `module.eks.aws_security_group_rule.node["egress_all"]`
	clusterItem  = "module.eks.aws_eks_cluster.this[0]"
	generalGroup = `module.eks.module.eks_managed_node_group["general"].aws_eks_node_group.this[0]`
	generalLT    = `module.eks.module.eks_managed_node_group["general"].aws_launch_template.this[0]`
)

// TestPlanPredictsTheAudit judges plans of the real module with ekssg plan, applies them, and wants the audit to agree.
// The edits share one cluster, so each is undone before the next, and that plan is held to the same test.
func TestPlanPredictsTheAudit(t *testing.T) {
	t.Parallel()
	p := newPredictor(t, newModuleStack(t, "testdata/plan"))
	random, err := strconv.Atoi(os.Getenv(planVariable))
	all := err == nil
	for _, edit := range []struct {
		name   string
		sample bool
		run    func(*testing.T)
	}{
		{"a new cluster without the recommended rules has no egress", true, p.createBroken},
		{"one plan creates the VPC and the cluster", true, p.create},
		{"the recommended rules go off", true, p.breaks(edits{"recommended_rules": "false"}, "blocked_path", egressAll)},
		{"the primary group is attached", true, p.breaks(edits{"attach_primary": "true"}, "ambiguous_cluster_tag", generalGroup, generalLT)},
		{"the nodes' group is renamed", true, p.quiet(edits{"node_group_name": "renamed"})},
		{"the route to the NAT gateway is removed", false, p.breaks(edits{"nat_route": "false"}, "blocked_path", "aws_route.nat[0]")},
		{"an ACL denies the subnets each other", false, p.breaks(edits{"deny_between_subnets": "true"}, "blocked_path", "aws_network_acl.private[0]")},
		{"private access goes off without the NAT address", false, p.hidesSecrets},
		{"private access goes off with the NAT address", false, p.breaks(edits{"private_access": "false", "allow_nat": "true"}, "")},
		{"a tag changes and the nodes roll", false, p.quiet(edits{"team": "billing"})},
		{"a rule admits the world on port 22", false, p.opensSSH},
		{"equal rules take the place of the recommended ones", false, p.races},
		{"the NAT route was deleted by hand", false, p.mendsDrift},
		{"egress rules made by hand cover for the recommended ones", false, p.restsOnManualRules},
		{"an ACL entry denies a range that is read at apply", false, p.cannotJudge},
		{"a rule moves to another type by removed and import", false, p.movesRule},
	} {
		if (edit.sample || all) && !t.Run(edit.name, edit.run) {
			return
		}
	}
	if !all {
		t.Logf("Set %s to a number of random edits to run those, and the rest of the chosen ones.", planVariable)
	}
	for seed := range max(random, 1) {
		if !t.Run(fmt.Sprint("random edit ", seed), func(t *testing.T) { p.predictAndApply(t, p.randomEdits(uint64(seed))) }) {
			return
		}
	}
}

func (p *predictor) randomEdits(seed uint64) edits {
	random, chosen := rand.New(rand.NewPCG(seed, 21)), edits{}
	choices := [][]string{
		{"recommended_rules", "true", "false"}, {"attach_primary", "false", "true"}, {"nat_route", "true", "false"},
		{"deny_between_subnets", "false", "true"}, {"private_access", "true", "false"}, {"allow_nat", "false", "true"}, {"open_ssh", "false", "true"},
		{"secret_rule", "false", "true"}, {"second_pool", "false", "true"}, {"team", "payments", "billing"}, {"node_group_name", "shop-node", "renamed"},
	}
	for _, choice := range choices {
		if random.IntN(4) == 0 {
			chosen[choice[0]] = choice[2]
		} else {
			chosen[choice[0]] = choice[1]
		}
	}
	return chosen
}

func (p *predictor) createBroken(t *testing.T) {
	p.predict(t, edits{"recommended_rules": "false"}).wantError(t, "blocked_path", nodesGroup, generalGroup)
	if v := p.predict(t, edits{"private_access": "false", "allow_nat": "true"}); v.exit != 0 || !v.OK {
		t.Errorf("an allow-list with the new NAT gateway's address is refused:\n%s", v.text)
	}
}

func (p *predictor) create(t *testing.T) {
	if v := p.predictAndApply(t, nil); v.exit != 0 || !v.OK {
		t.Errorf("want a cluster that is ok:\n%s", v.text)
	}
}

// breaks wants one error of a code with exactly these causes, or with an empty code none. Undoing the edit must end it.
func (p *predictor) breaks(edit edits, code string, causes ...string) func(*testing.T) {
	return func(t *testing.T) {
		p.predictAndApply(t, edit).wantError(t, code, causes...)
		if v := p.predictAndApply(t, nil); v.exit != 0 || !v.OK || code != "" && !slices.ContainsFunc(v.Resolved, func(f judged) bool { return f.Code == code }) {
			t.Errorf("undoing the edit does not resolve %s:\n%s", code, v.text)
		}
	}
}

// quiet leaves the edit in place, since it changes no path.
func (p *predictor) quiet(edit edits) func(*testing.T) {
	return func(t *testing.T) {
		p.predictAndApply(t, edit).wantNothing(t)
		p.keep(edit)
	}
}

func (p *predictor) hidesSecrets(t *testing.T) {
	edit := edits{"private_access": "false", "secret_rule": "true"}
	p.predict(t, edit)
	for _, format := range []string{"text", "json", "markdown"} {
		output, _ := p.ekssg(t, "plan", "plan.json", "--verbose", "--format", format)
		for _, secret := range []string{"203.0.113.", "198.51.100.", "Initech"} {
			if strings.Contains(output.Stdout+output.Stderr, secret) {
				t.Errorf("%s shows %s:\n%s%s", format, secret, output.Stdout, output.Stderr)
			}
		}
	}
	p.breaks(edit, "blocked_path", clusterItem)(t)
}

func (p *predictor) opensSSH(t *testing.T) {
	v := p.predictAndApply(t, edits{"open_ssh": "true"})
	if v.exit != 0 || len(v.Opened) != 1 || v.Opened[0].From != "0.0.0.0/0" || !slices.Equal(v.Opened[0].CausedBy, []string{"aws_vpc_security_group_ingress_rule.ssh[0]"}) {
		t.Errorf("want the rule in opened:\n%s", v.text)
	}
	p.predictAndApply(t, nil)
}

// races applies nothing, since the outcome of that apply is the matter of chance that the finding is about.
func (p *predictor) races(t *testing.T) {
	v := p.predict(t, edits{"recommended_rules": "false", "equal_rules": "true"})
	v.wantError(t, "apply_conflict", "aws_vpc_security_group_egress_rule.all[0]", egressAll)
	if len(v.Opened)+len(v.Resolved) > 0 {
		t.Errorf("the end is the same, so nothing is opened or resolved:\n%s", v.text)
	}
}

func (p *predictor) mendsDrift(t *testing.T) {
	tables, err := p.EC2.DescribeRouteTables(t.Context(), &ec2.DescribeRouteTablesInput{Filters: account.Where("association.subnet-id", p.built.Subnets[0])})
	check(t, err)
	_, err = p.EC2.DeleteRoute(t.Context(), &ec2.DeleteRouteInput{RouteTableId: tables.RouteTables[0].RouteTableId, DestinationCidrBlock: new("0.0.0.0/0")})
	check(t, err)
	p.quiet(edits{"team": "support", "nat_route": "false"})(t)
	p.keep(edits{"nat_route": "true"})
	if v := p.predictAndApply(t, nil); v.exit != 0 || len(v.Resolved) != 1 || !slices.Equal(v.Resolved[0].CausedBy, []string{"aws_route.nat[0]"}) {
		t.Errorf("want the error in resolved:\n%s", v.text)
	}
}

func (p *predictor) restsOnManualRules(t *testing.T) {
	var manual []ec2types.IpPermission
	for _, protocol := range []string{"tcp", "udp"} {
		manual = append(manual, ec2types.IpPermission{IpProtocol: &protocol, FromPort: new(int32(0)), ToPort: new(int32(65535)), IpRanges: []ec2types.IpRange{{CidrIp: new("0.0.0.0/0")}}})
	}
	_, err := p.EC2.AuthorizeSecurityGroupEgress(t.Context(), &ec2.AuthorizeSecurityGroupEgressInput{GroupId: new(p.built.Groups["node"]), IpPermissions: manual})
	check(t, err)
	p.breaks(edits{"recommended_rules": "false"}, "")(t)
	_, err = p.EC2.RevokeSecurityGroupEgress(t.Context(), &ec2.RevokeSecurityGroupEgressInput{GroupId: new(p.built.Groups["node"]), IpPermissions: manual})
	check(t, err)
}

func (p *predictor) cannotJudge(t *testing.T) {
	if v := p.predict(t, edits{"deny_late_range": "true"}); v.exit != 2 || len(v.Unjudged) != 1 || v.Unjudged[0].Address != "aws_network_acl_rule.late[0]" {
		t.Errorf("want only the entry in unjudged:\n%s", v.text)
	}
}

func (p *predictor) movesRule(t *testing.T) {
	if strings.HasPrefix(tools.CLI.Version, "1.5.") {
		t.Skip("Terraform 1.5 has no removed block.")
	}
	rules := p.rules(t, "additional")
	i := slices.IndexFunc(rules, func(rule ec2types.SecurityGroupRule) bool { return rule.CidrIpv4 != nil })
	check(t, os.WriteFile(filepath.Join(p.root.Dir, "runners.tf"), fmt.Appendf(nil, `
removed {
  from = aws_security_group_rule.runners
  lifecycle { destroy = false }
}

import {
  to = aws_vpc_security_group_ingress_rule.runners
  id = %q
}

resource "aws_vpc_security_group_ingress_rule" "runners" {
  security_group_id = module.eks.cluster_security_group_id
  ip_protocol       = "tcp"
  from_port         = 443
  to_port           = 443
  cidr_ipv4         = aws_subnet.public.cidr_block
}
`, *rules[i].SecurityGroupRuleId), 0o644))
	p.quiet(nil)(t)
}
