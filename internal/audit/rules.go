package audit

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/ekssg/terraform-provider-ekssg/internal/lists"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

func (a *auditor) quota() int {
	return cmp.Or(a.options.RuleQuota, topology.DefaultRuleQuota)
}

func (a *auditor) ruleQuotas() []Finding {
	var ofEndpoints []string
	for _, endpoint := range a.Endpoints {
		ofEndpoints = append(ofEndpoints, endpoint.GroupIDs...)
	}
	ids := a.inUse.With(a.clusterGroups()...).With(ofEndpoints...)
	var findings []Finding
	for _, id := range ids {
		for _, direction := range []topology.Direction{topology.Ingress, topology.Egress} {
			if used := topology.RuleUsage(a.Rules[id], direction, a.PrefixLists); used*5 >= a.quota()*4 {
				findings = append(findings, Finding{
					subject: a.named(id) + "/" + string(direction), GroupIDs: topology.IDs{id}, Affected: topology.IDs{id},
					Message: fmt.Sprintf("%s uses %d of its %d %s rules. When it is full, load balancers and endpoints cannot be given access.",
						a.Groups.Labels(topology.IDs{id}), used, a.quota(), direction),
					Advice: `Remove rules or shrink prefix lists, which count at their maximum size. Or raise the VPC quota "Inbound or outbound rules per security group", ` +
						"and give the audit the new figure (rules_per_group_quota in ekssg_audit).",
				})
			}
		}
	}
	return findings
}

// worldOpen returns a group's rules that name every address, directly or in a prefix list.
func (a *auditor) worldOpen(id string, direction topology.Direction) []topology.Rule {
	return slices.DeleteFunc(slices.Clone(a.Rules[id]), func(rule topology.Rule) bool {
		return rule.Direction != direction ||
			!rule.OpenToWorld() && !slices.ContainsFunc(a.PrefixLists[rule.PrefixListID].Entries, func(p netip.Prefix) bool { return p.Bits() == 0 })
	})
}

func (a *auditor) openIngress() []Finding {
	var findings []Finding
	for _, id := range a.inUse {
		rules := a.worldOpen(id, topology.Ingress)
		ruleIDs := ruleIDsOf(rules)
		ports := topology.NewIDs(lists.Map(rules, func(rule topology.Rule) string { return rule.Ports.String() })...)
		if len(ruleIDs) > 0 {
			findings = append(findings, Finding{
				// The ports are in the key, so that waiving one open port does not hide the next.
				subject: a.named(id) + "/" + joinKey(ports), GroupIDs: topology.IDs{id}, Affected: ruleIDs,
				Message: fmt.Sprintf("%s admits any address on %s (%s).", a.Groups.Labels(topology.IDs{id}), ports.Brief(), ruleIDs.Brief()),
				Advice:  narrowing(a.Groups[id], rules),
			})
		}
	}
	return findings
}

// narrowing says where to narrow each of a group's open rules. One that EKS or a controller wrote is changed at its source.
func narrowing(group topology.Group, rules []topology.Rule) string {
	var remoteAccess, controllers, others topology.IDs
	for _, rule := range rules {
		switch ports := rule.Ports; {
		case group.MadeBy() == topology.MadeByEKS && !group.IsPrimary() && (ports == topology.OnePort(topology.TCP, 22) || ports == topology.OnePort(topology.TCP, 3389)):
			remoteAccess = append(remoteAccess, rule.ID)
		case strings.HasPrefix(rule.Description, "kubernetes.io/rule/nlb/"), strings.HasPrefix(rule.Description, "elbv2.k8s.aws/targetGroupBinding"):
			controllers = append(controllers, rule.ID)
		default:
			others = append(others, rule.ID)
		}
	}
	var f Finding
	if len(remoteAccess) > 0 {
		f.advise("EKS made this group for remote access to a managed node group. Set remote_access.source_security_group_ids on that node group.")
	}
	if len(controllers) > 0 {
		f.advise("A load balancer controller wrote %s for a network load balancer's clients, and would undo an edit. "+
			"Set loadBalancerSourceRanges on the Service, or ignore this finding if it is meant to be public.", controllers.With().Brief())
	}
	if len(others) > 0 {
		f.advise("Narrow %s to a group or a private range.", others.With().Brief())
	}
	return f.Advice
}
