package wiring

import (
	"fmt"
	"slices"

	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

const rivalRemedy = "If two ekssg_endpoint_access resources name the same cluster, give each its own claim_name."

// Describe gives one line for each rule to make or claim.
func (p Plan) Describe() []string {
	var lines []string
	for _, grant := range p.Grants {
		switch {
		case grant.Rule.ID == "":
			lines = append(lines, fmt.Sprintf("%s: admit %s on %s, for %s", grant.GroupID, grant.SourceID, topology.HTTPS, grant.EndpointIDs.Brief()))
		case grant.Owned && !p.Claim.Holds(grant.Rule):
			lines = append(lines, fmt.Sprintf("%s: claim %s, which admits %s", grant.GroupID, grant.Rule.ID, grant.SourceID))
		}
	}
	return lines
}

// Losses warns of rules and claims that we had and must make again.
func (p Plan) Losses(had []Grant, in Input) []*topology.Problem {
	var warnings []*topology.Problem
	for _, grant := range had {
		if grant.Owned && p.misses(grant, in) {
			warnings = append(warnings, topology.Problemf("An endpoint rule has vanished",
				"Someone removed our rule from %s; the next apply puts it back. Inline ingress blocks on that group's aws_security_group "+
					"do this at every apply: declare its rules as aws_vpc_security_group_ingress_rule instead.", grant.GroupID))
		}
	}
	for _, rule := range p.Unclaimed() {
		if rule.Tags.Has(p.Claim.Key) {
			warnings = append(warnings, topology.Problemf("Another resource took over a claim",
				"Our claim on %s in %s has another token, so destroying its new holder would revoke it. %s", rule.ID, rule.GroupID, rivalRemedy))
		}
	}
	return warnings
}

// misses reports whether a grant's rule is gone from an endpoint that still needs it.
// The plan may make up for it on another of the endpoint's groups.
func (p Plan) misses(had Grant, in Input) bool {
	if slices.ContainsFunc(in.Rules, func(r topology.Rule) bool { return r.ID == had.Rule.ID }) {
		return false
	}
	return slices.ContainsFunc(in.Endpoints, func(e topology.Endpoint) bool {
		return e.GroupIDs.Has(had.GroupID) && slices.ContainsFunc(p.Grants, func(g Grant) bool {
			return g.Rule.ID == "" && g.SourceID == had.SourceID && g.EndpointIDs.Has(e.ID)
		})
	})
}

// Takeover warns that an apply overwrote another token on these rules. Their
// former holder may be in another state, and learns of it only at its next refresh.
func Takeover(ruleIDs topology.IDs) []*topology.Problem {
	if len(ruleIDs) == 0 {
		return nil
	}
	return []*topology.Problem{topology.Problemf("Took over an existing claim",
		"Our claim was already on %s with another token. That is expected when this resource replaces another or finishes a killed apply. "+
			"Otherwise, destroying this resource would revoke what the other one needs. %s", ruleIDs.Brief(), rivalRemedy)}
}

// Rivals warns of rules that we do not need and that carry our claim's key
// with another token. They may be another resource's, so they are left alone.
func (p Plan) Rivals(rules []topology.Rule) []*topology.Problem {
	var ids topology.IDs
	for _, rule := range rules {
		if rule.Tags.Has(p.Claim.Key) && !p.Claim.Holds(rule) {
			ids = ids.With(rule.ID)
		}
	}
	if len(ids) == 0 {
		return nil
	}
	return []*topology.Problem{topology.Problemf("Other rules carry the same claim",
		"Left alone: %s. That is expected while this resource replaces another. %s "+
			"If a killed apply of an earlier configuration left them, revoke them by hand.", ids.Brief(), rivalRemedy)}
}
