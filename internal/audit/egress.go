package audit

import (
	"fmt"
	"slices"

	"github.com/ekssg/terraform-provider-ekssg/internal/lists"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
	"github.com/ekssg/terraform-provider-ekssg/internal/traffic"
	"github.com/ekssg/terraform-provider-ekssg/internal/wiring"
)

func (a *auditor) openEgress() []Finding {
	id := a.Cluster.PrimaryID
	var open topology.IDs
	for _, rule := range a.worldOpen(id, topology.Egress) {
		if rule.Ports == topology.AllTraffic {
			open = open.With(rule.ID)
		}
	}
	if len(open) == 0 {
		return nil
	}
	return []Finding{{
		GroupIDs: topology.IDs{id}, Affected: open,
		Message: fmt.Sprintf("The primary group %s allows all egress. EKS made it so, with %s.", id, open.Brief()),
		Advice:  "Do not simply remove the rule, since the cluster may depend on it. ekssg_egress replaces it with the narrow rules that the cluster needs.",
		mend:    a.closeEgress,
	}}
}

// closeEgress offers ekssg_egress only where that resource would apply, whichever remedies are applied before or after it.
func (a *auditor) closeEgress(f *Finding) {
	switch {
	case len(wiring.OpenRules(a.Rules[a.Cluster.PrimaryID], a.Cluster.PrimaryID)) < len(f.Affected):
		f.advise("It does not remove a rule that names a prefix list, or one that another resource of this provider made.")
		return
	case len(a.Gaps) > 0:
		f.advise("It cannot tell what they are from what the audit could see.")
		return
	case a.egressWillChange():
		f.advise("Mend the other findings first, because they change what it has to keep.")
		return
	}
	keep, err := a.safeKeep(f.Affected)
	if err != nil {
		f.advise("For now it would refuse: %s. Its plan says what to do.", titleOf(err))
		return
	}
	f.advise("It cannot know of traffic that no rule or flow declares, such as pods that call the internet, so add that to keep first.")
	f.HCL = "# This cuts outbound traffic that no rule or flow declares. Add what your pods need to keep.\n" +
		a.flowsResource("ekssg_egress", "closed", "keep", keep, false)
}

// egressWillChange reports whether the nodes' groups, or a path from something that carries the primary, are about to change.
func (a *auditor) egressWillChange() bool {
	primary := a.Cluster.PrimaryID
	beside := a.Cluster.GroupIDs().With(slices.Concat(lists.Map(a.cohortsWith[primary], func(c *cohort) topology.IDs { return c.GroupIDs })...)...)
	return len(a.remedies.syncs) > 0 ||
		slices.ContainsFunc(a.paths.Paths, func(p traffic.Path) bool {
			return !p.Holds() && !p.Advisory && !p.ExpectBlocked && p.From.GroupIDs.Has(primary)
		}) ||
		slices.ContainsFunc(a.remedies.accesses, func(o accessRemedy) bool {
			return slices.ContainsFunc(o.paths, func(p *traffic.Path) bool { return p.From.GroupIDs.Has(primary) }) ||
				slices.ContainsFunc(o.rules, func(r traffic.MissingRule) bool { return r.Direction == topology.Ingress && beside.Has(r.PeerID) })
		})
}

// askedFlowsOn returns the user's flows and webhook ports that depend on the rules. ekssg_egress does not know of them.
func (a *auditor) askedFlowsOn(ruleIDs topology.IDs) []traffic.Flow {
	if len(a.options.Flows)+len(a.options.WebhookPorts) == 0 {
		return nil
	}
	var cut []*traffic.Path
	paths := a.network.Check(traffic.Options{WebhookPorts: a.options.WebhookPorts, Flows: a.options.Flows, WithoutRuleIDs: ruleIDs}).Paths
	for i := range paths {
		path := &paths[i]
		asked := path.Purpose == traffic.UserFlow || !path.Advisory && (path.Purpose == traffic.Webhook || path.Purpose == traffic.Hybrid)
		if asked && !path.ExpectBlocked && path.From.GroupIDs.Has(a.Cluster.PrimaryID) {
			cut = append(cut, path)
		}
	}
	return a.flowsFor(cut)
}
