package audit

import (
	"fmt"
	"slices"

	"github.com/ekssg/terraform-provider-ekssg/internal/ipset"
	"github.com/ekssg/terraform-provider-ekssg/internal/lists"
	"github.com/ekssg/terraform-provider-ekssg/internal/reach"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

// The codes of findings about who gets in from the internet.
const (
	PublicExposure Code = "public_exposure"
	ClosedListener Code = "closed_listener"
)

func ruleIDsOf(rules []topology.Rule) topology.IDs {
	return topology.NewIDs(lists.Map(rules, func(rule topology.Rule) string { return rule.ID })...)
}

// portNames spells ports as the keys of open_ingress do.
func portNames(ports reach.PortSet) topology.IDs {
	if len(ports.Ranges()) > len(ports.Spelled()) {
		return topology.NewIDs(ports.String())
	}
	return topology.NewIDs(lists.Map(ports.Ranges(), topology.Ports.String)...)
}

// allOpenIngress adds to openIngress the ranges that together leave out none of the internet. They get findings of their
// own, so that the key of a rule for every address does not change when they appear.
func (a *auditor) allOpenIngress() []Finding {
	findings, vpc := a.openIngress(), reach.New(&a.Facts)
	internet := &reach.Class{Location: reach.Location{Outside: true, Addresses: reach.NewDualStack(ipset.Subtract(ipset.Public, vpc.Ranges), reach.Exact)}}
	for _, id := range a.inUse {
		told := reach.PortSetOf(lists.Map(a.worldOpen(id, topology.Ingress), func(rule topology.Rule) topology.Ports { return rule.Ports })...)
		var open reach.PortSet
		var ids topology.IDs
		for _, f := range reach.Families {
			ports, _ := vpc.Permits(topology.IDs{id}, topology.Ingress, internet, f, topology.AllTraffic)
			ports = ports.Without(told)
			for _, run := range ports.Ranges() {
				_, check := vpc.Permits(topology.IDs{id}, topology.Ingress, internet, f, run)
				ids = ids.With(check.Sufficient(func(rule topology.Rule) int { return -rule.CIDR.Bits() })...)
			}
			open = open.Union(ports)
		}
		if !open.IsEmpty() {
			findings = append(findings, Finding{
				subject: a.named(id) + "/" + joinKey(portNames(open)), GroupIDs: topology.IDs{id}, Affected: ids,
				Message: fmt.Sprintf("%s admits ranges that add up to the whole internet on %s (%s).", a.Groups.Labels(topology.IDs{id}), open, ids.Brief()),
				Advice:  narrowing(a.Groups[id], lists.Where(a.Rules[id], func(rule topology.Rule) bool { return ids.Has(rule.ID) })),
			})
		}
	}
	return findings
}

// icmp is left out of public_exposure, since nothing listens on it and path MTU discovery needs it from everywhere.
var icmp = reach.PortSetOf(topology.PortsOf("icmp", -1, -1), topology.PortsOf("icmpv6", -1, -1))

func (a *auditor) publicExposure() []Finding {
	type exposed struct {
		rules []topology.Rule
		pools []string
		ports reach.PortSet
	}
	if !a.Saw(topology.PartRoutes) {
		return nil
	}
	byGroup := map[string]exposed{}
	for _, exposure := range a.network.Exposures() {
		if id := exposure.Rule.GroupID; !exposure.Ports.Without(icmp).IsEmpty() {
			e := byGroup[id]
			byGroup[id] = exposed{append(e.rules, exposure.Rule), append(e.pools, exposure.Pool), e.ports.Union(exposure.Ports)}
		}
	}
	return lists.Map(topology.Keys(byGroup), func(id string) Finding {
		e := byGroup[id]
		ids := ruleIDsOf(e.rules)
		return Finding{
			subject: a.named(id) + "/" + joinKey(portNames(e.ports)), GroupIDs: topology.IDs{id}, Affected: ids,
			Message: fmt.Sprintf("The internet reaches %s directly on %s: an internet gateway serves their addresses, and %s admits it (%s).",
				topology.NewIDs(e.pools...).Brief(), e.ports, a.Groups.Labels(topology.IDs{id}), ids.Brief()),
			Advice: narrowing(a.Groups[id], lists.Where(a.Rules[id], func(rule topology.Rule) bool { return ids.Has(rule.ID) })) +
				" Or move the nodes to private subnets, behind a load balancer.",
		}
	})
}

// closedListeners goes by the rules and Block Public Access alone, since the clients may be any addresses that the owner chose.
func (a *auditor) closedListeners() []Finding {
	var findings []Finding
	for _, balancer := range a.LoadBalancers {
		if !balancer.Serves(a.Cluster.Name) || !balancer.InternetFacing || balancer.ExemptsPrivateLink {
			continue
		}
		if blocked := balancer.SubnetIDs.Where(func(id string) bool { return a.Subnets[id].BlockPublicAccess != "" }); len(blocked) > 0 {
			findings = append(findings, Finding{
				subject: balancer.Name + "/block_public_access", Affected: topology.IDs{balancer.Name},
				Message: fmt.Sprintf("Internet-facing load balancer %s is in %s, where VPC Block Public Access lets no connection in, so clients on the internet time out.", balancer.Name, blocked.Brief()),
				Advice:  "Have the account's administrator exclude those subnets from Block Public Access, or make the load balancer internal.",
			})
		}
		if len(balancer.GroupIDs) == 0 {
			continue
		}
		closed := lists.Where(balancer.Listeners, func(ports topology.Ports) bool {
			return !slices.ContainsFunc(balancer.GroupIDs, func(id string) bool { return a.admitsAnyone(id, ports) })
		})
		if len(closed) == 0 {
			continue
		}
		ports, advice := reach.PortSetOf(closed...), "Admit the clients' ranges in one of those groups, or remove the listener."
		if slices.ContainsFunc(balancer.GroupIDs, func(id string) bool { return a.Groups[id].IsControllerMade() }) {
			advice = "A controller writes these groups' rules. Check the inbound-cidrs annotation of the Ingress or loadBalancerSourceRanges of the Service, and the controller's log."
		}
		findings = append(findings, Finding{
			subject: balancer.Name + "/" + joinKey(portNames(ports)), GroupIDs: balancer.GroupIDs, Affected: topology.IDs{balancer.Name}, Advice: advice,
			Message: fmt.Sprintf("Internet-facing load balancer %s listens on %s, but %s admits nobody there, so clients time out.", balancer.Name, ports, a.Groups.Labels(balancer.GroupIDs)),
		})
	}
	return findings
}

// admitsAnyone is also true where a group's rules or prefix lists are not known.
func (a *auditor) admitsAnyone(groupID string, ports topology.Ports) bool {
	rules, read := a.Rules[groupID]
	return !read || slices.ContainsFunc(rules, func(rule topology.Rule) bool {
		list, listRead := a.PrefixLists[rule.PrefixListID]
		return rule.Direction == topology.Ingress && rule.Ports.Overlaps(ports) && (!listRead || len(list.Entries) > 0)
	})
}
