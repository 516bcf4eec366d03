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
func (p Plan) Losses(had []Grant) []*topology.Problem {
	var warnings []*topology.Problem
	missing := p.Missing()
	for _, id := range topology.Keys(missing) {
		if slices.ContainsFunc(had, func(g Grant) bool { return g.Owned && g.GroupID == id && missing[id].Has(g.SourceID) }) {
			warnings = append(warnings, topology.Problemf("An endpoint rule has vanished",
				"Someone removed our rule from %s; the next apply puts it back. Inline ingress blocks on that group's aws_security_group "+
					"do this at every apply: declare its rules as aws_vpc_security_group_ingress_rule instead.", id))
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
		"%s were left alone. That is expected while this resource replaces another. %s "+
			"If a killed apply of an earlier configuration left them, revoke them by hand.", ids.Brief(), rivalRemedy)}
}
