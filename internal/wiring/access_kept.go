package wiring

import (
	"slices"

	"github.com/ekssg/terraform-provider-ekssg/internal/lists"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
	"github.com/ekssg/terraform-provider-ekssg/internal/traffic"
)

// This file keeps a choice that still serves. What would serve in its place can end without notice, as the primary's
// rule to itself does when nodes lose that group.

// serving returns the rules that we hold for this very flow.
func (a accessPlanner) serving(flow traffic.Flow) []topology.Rule {
	var rules []topology.Rule
	for _, grant := range a.byReason[Reason(flow)] {
		if rule, exists := a.byID[grant.Rule.ID]; exists && grant.Owned && Managed(rule) {
			rules = append(rules, rule)
		}
	}
	return rules
}

// spare returns the serving rules that carry some of the flow, although its paths use others.
func (a accessPlanner) spare(flow traffic.Flow, used []topology.Rule) []topology.Rule {
	serving, usedIDs := a.serving(flow), RuleIDs(used)
	return lists.Where(serving, func(rule topology.Rule) bool {
		return !usedIDs.Has(rule.ID) && slices.ContainsFunc(a.with([]topology.Rule{rule}, nil, "").Paths(a.asked(flow)), func(path traffic.Path) bool {
			return path.RuleIDs.Has(rule.ID)
		})
	})
}

// carriedOver returns, for a flow that is new or changed, those of our rules that it would get if there were no others.
// They open no more than it asks for, so renaming or extending a flow need not revoke them.
func (a accessPlanner) carriedOver(flow traffic.Flow, egressOn string) []topology.Rule {
	ours := byShape(lists.Where(a.Rules, func(rule topology.Rule) bool { return a.Claimant.had(rule) || rule.Tags.Has(a.Claim.Key) }))
	if len(ours) == 0 || len(a.byReason[Reason(flow)]) > 0 {
		return nil
	}
	alone := *a.planner
	alone.fixed = map[string][]topology.Rule{}
	for id := range a.fixed {
		alone.fixed[id] = nil
	}
	_, chosen := alone.complete(func(added []topology.Rule) []traffic.Path {
		return alone.with(added, nil, egressOn).Paths(a.asked(flow))
	},
		narrowEnough)
	var rules []topology.Rule
	for permission := range chosen {
		if _, found := ours[permission]; found {
			rules = append(rules, a.propose(permission))
		}
	}
	return rules
}
