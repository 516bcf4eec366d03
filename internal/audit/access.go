package audit

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ekssg/terraform-provider-ekssg/internal/lists"
	"github.com/ekssg/terraform-provider-ekssg/internal/reach"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
	"github.com/ekssg/terraform-provider-ekssg/internal/traffic"
)

// open completes the remedy of an obstacle that security group rules would remove, as an ekssg_access if one would apply.
func (a *auditor) open(f *Finding, o *obstacle) {
	if len(o.rules) == 0 {
		return
	}
	var paths []*traffic.Path
	var openers topology.IDs
	for _, path := range o.paths {
		for _, rule := range path.Missing {
			if !slices.Contains(o.rules, rule) {
				continue
			}
			if opener := a.remedies.opener(path, rule); opener != "" {
				openers = openers.With(opener)
			} else {
				paths = lists.AppendNew(paths, path)
			}
		}
	}
	if len(openers) > 0 && len(paths) > 0 {
		f.advise("The remedy of %s cures part of this.", openers.Brief())
	}
	if len(paths) == 0 {
		f.advise("The remedy of %s cures this too.", openers.Brief())
		return
	}
	if changed := a.changedBySync(paths); changed != "" {
		f.advise("Mend the stale nodes first. %s", changed)
		return
	}
	flows := a.flowsFor(paths)
	var rules []traffic.MissingRule
	var refusal string
	for _, flow := range flows {
		for _, path := range a.network.Paths(flow) {
			for _, rule := range path.Missing {
				// The audit's own path knows better what is beyond it: the other endpoints that share a group are not.
				if i := slices.IndexFunc(o.rules, func(r traffic.MissingRule) bool { return r.String() == rule.String() }); i >= 0 {
					rule.Beyond = o.rules[i].Beyond
				}
				rules = lists.AppendNew(rules, rule)
			}
			if path.VerdictOf(reach.GroupLayer) != reach.Allowed && len(path.Missing) == 0 {
				refusal = fmt.Sprintf("ekssg_access cannot add them: %s.", path.Why())
			}
		}
	}
	if refusal = cmp.Or(refusal, a.refusal(flows, rules)); refusal != "" {
		describeRules(f, o.rules)
		f.advise("%s", refusal)
		return
	}
	describeRules(f, rules)
	for _, rule := range rules {
		if a.Groups[rule.GroupID].IsVPCDefault() {
			f.advise("Better, give what it guards a group of its own: %s is the VPC's default group, which anything made without a group gets.", rule.GroupID)
			break
		}
	}
	if slices.ContainsFunc(paths, func(p *traffic.Path) bool {
		return p.Purpose == traffic.AWSService && p.To.Kind == traffic.InternetPlace
	}) {
		f.advise("To keep the nodes off the internet, add VPC endpoints for those services instead.")
	}
	f.HCL = a.flowsResource("ekssg_access", "open", "flows", flows, true)
	a.remedies.accesses = append(a.remedies.accesses, accessRemedy{finding: f.Key, paths: paths, rules: rules})
}

func describeRules(f *Finding, rules []traffic.MissingRule) {
	var texts, beyond []string
	for _, rule := range rules {
		if texts = lists.AppendNew(texts, rule.String()); rule.Beyond != "" {
			beyond = lists.AppendNew(beyond, strings.Split(rule.Beyond, "; ")...)
		}
	}
	f.advise("Add %s: %s.", topology.Count(len(texts), "rule"), few(texts, 4, "; "))
	if len(beyond) > 0 {
		f.advise("This opens more than the path, since %s.", few(beyond, 2, "; "))
	}
}

// refusal says why ekssg_access would refuse the flows, or ought not to be pasted without thought.
func (a *auditor) refusal(flows []traffic.Flow, rules []traffic.MissingRule) string {
	if a.lacksRequiredPart() || len(rules) == 0 {
		return "Add them where the groups are declared."
	}
	if slices.ContainsFunc(flows, func(flow traffic.Flow) bool { return slices.ContainsFunc(flow.From, traffic.Place.Vast) }) {
		return "That admits the internet at large. If it is meant, use ekssg_access with allow_public = true."
	}
	added := map[string][]topology.Rule{}
	for _, rule := range rules {
		switch owner := a.Groups[rule.GroupID].OwnerID; {
		case rule.Objection != "":
			return fmt.Sprintf("But %s, so have its owner make the change, or use a group of your own.", rule.Objection)
		case owner != "" && owner != a.Cluster.Account:
			return fmt.Sprintf("%s belongs to account %s, which has to add its rule.", rule.GroupID, owner)
		}
		added[rule.GroupID] = append(added[rule.GroupID], rule.Rule())
	}
	for _, id := range topology.Keys(added) {
		all := slices.Concat(a.Rules[id], a.remedies.rulesOn(id), added[id])
		for _, direction := range []topology.Direction{topology.Ingress, topology.Egress} {
			if used := topology.RuleUsage(all, direction, a.PrefixLists); used > a.quota() && topology.RuleUsage(added[id], direction, a.PrefixLists) > 0 {
				return fmt.Sprintf("%s would then have %d %s rules and the quota is %d, so remove some first.", id, used, direction, a.quota())
			}
		}
	}
	if flow := a.unblockedFlow(added); flow != "" {
		return fmt.Sprintf("That would let through flow %s, which should stay blocked, so decide which of the two you want.", flow)
	}
	return ""
}

// unblockedFlow returns a flow that is blocked as it should be, and would not be with these rules and those offered before.
func (a *auditor) unblockedFlow(added map[string][]topology.Rule) string {
	var opened *traffic.Network
	leaks := func(n *traffic.Network, flow traffic.Flow) bool {
		return slices.ContainsFunc(n.Paths(flow), func(p traffic.Path) bool { return !p.Holds() })
	}
	for _, flow := range a.options.Flows {
		if !flow.ExpectBlocked || leaks(a.network, flow) {
			continue
		}
		if opened == nil {
			rules := maps.Clone(a.Rules)
			for id := range rules {
				rules[id] = slices.Concat(rules[id], a.remedies.rulesOn(id), added[id])
			}
			opened = a.network.With(traffic.Variant{Rules: rules})
		}
		if leaks(opened, flow) {
			return flow.Name
		}
	}
	return ""
}

// changedBySync says how the paths would differ once the ekssg_node_sync remedies are applied, or "" if they would not.
// Rules for groups that the nodes are about to lose or gain would be needless by then.
func (a *auditor) changedBySync(paths []*traffic.Path) string {
	if len(a.remedies.syncs) == 0 {
		return ""
	}
	if a.synced == nil {
		a.synced = traffic.New(a.ctx, a.afterSyncs()).Check(traffic.Options{WebhookPorts: a.options.WebhookPorts, Flows: a.options.Flows}).Paths
	}
	var before, then []string
	for _, path := range paths {
		for _, rule := range path.Missing {
			before = append(before, rule.String())
		}
		for _, later := range a.synced {
			if later.From.Name == path.From.Name && later.To.Name == path.To.Name && later.Ports == path.Ports && later.Purpose == path.Purpose {
				for _, rule := range later.Missing {
					then = append(then, rule.String())
				}
			}
		}
	}
	switch {
	case len(then) == 0:
		return "The groups of their template let this traffic through."
	case !slices.Equal(topology.NewIDs(before...), topology.NewIDs(then...)):
		return "The groups of their template need other rules than they do, so audit again afterwards."
	}
	return ""
}

// afterSyncs returns the survey as it will be when the nodes, and with them their other interfaces, have their new groups.
func (a *auditor) afterSyncs() *topology.Survey {
	survey := *a.Survey
	survey.Pools = slices.Clone(survey.Pools)
	for i := range survey.Pools {
		pool := &survey.Pools[i]
		pool.Nodes, pool.Secondary = slices.Clone(pool.Nodes), slices.Clone(pool.Secondary)
		follow := func(iface *topology.Interface) {
			if change, edited := a.remedies.editedNodes[iface.InstanceID]; edited && iface.Role != topology.RoleBranch && slices.Equal(iface.GroupIDs, change.from) {
				iface.GroupIDs = change.to
			}
		}
		for j := range pool.Nodes {
			follow(&pool.Nodes[j].Interface)
		}
		for j := range pool.Secondary {
			follow(&pool.Secondary[j])
		}
	}
	return &survey
}
