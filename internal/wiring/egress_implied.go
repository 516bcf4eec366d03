package wiring

import (
	"fmt"
	"slices"

	"github.com/ekssg/terraform-provider-ekssg/internal/lists"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
	"github.com/ekssg/terraform-provider-ekssg/internal/traffic"
)

// carriersOf returns one place for each kind of interface that carries the primary, or will, by each group that it has.
func carriersOf(survey *topology.Survey) map[string][]traffic.Place {
	primary := survey.Cluster.PrimaryID
	carriers := map[string][]traffic.Place{}
	add := func(place traffic.Place, groupIDs topology.IDs) {
		for _, id := range groupIDs {
			carriers[id] = append(carriers[id], place)
		}
	}
	add(placeOf(string(traffic.ControlPlanePlace))[0], survey.Cluster.GroupIDs())
	for _, pool := range survey.Pools {
		var groups topology.IDs
		for _, cohort := range lists.Where(pool.Cohorts(), func(c topology.Cohort) bool { return c.GroupIDs.Has(primary) }) {
			groups = groups.With(cohort.GroupIDs...)
		}
		add(traffic.Place{Kind: traffic.PoolPlace, Name: pool.Key()}, groups)
	}
	seen := map[string]bool{survey.Cluster.GroupIDs().String(): true}
	for i := range survey.Interfaces {
		iface := &survey.Interfaces[i]
		sends := !iface.Detached && iface.Role != topology.RoleEndpoint && iface.Role != topology.RoleTrunk
		if !sends || !iface.GroupIDs.Has(primary) {
			continue
		}
		if key := iface.GroupIDs.String(); !seen[key] {
			seen[key] = true
			add(interfacePlace(iface), iface.GroupIDs)
		}
	}
	return carriers
}

// keepImplied keeps the traffic that some group's ingress expects from a group that is carried beside the primary.
func (e *egressPlanner) keepImplied() {
	closed := e.closed()
	for _, rule := range e.Rules {
		if rule.Direction != topology.Ingress || rule.PeerID == "" {
			continue
		}
		for _, ports := range e.impliedPorts(rule) {
			rule.Ports = ports
			paths := closed.Paths(askable(traffic.Flow{From: e.carriers[rule.PeerID], To: placeOf(rule.GroupID), Ports: ports}))
			permission, reason := impliedBy(rule, e.survey)
			if e.lacks(paths) || e.holds(permission, reason, len(paths) > 0) || e.passesByAnotherGroup(paths, rule.GroupID) {
				e.want(permission, reason)
				continue
			}
			for _, path := range paths {
				e.credit(path, reason)
			}
		}
	}
}

// impliedPorts returns the ports of an ingress rule that drop does not give up. A flow of another of this provider's
// resources relies on its rule's being kept.
func (e *egressPlanner) impliedPorts(rule topology.Rule) []topology.Ports {
	if len(e.drops) == 0 || Managed(rule) {
		return []topology.Ports{rule.Ports}
	}
	group := e.groupSubject(rule.GroupID)
	group.onlyByName = true
	return e.undropped(lists.Where(e.senders, func(s sender) bool { return s.groupIDs.Has(rule.PeerID) }), group, rule.Ports)
}

// holds reports whether one of our rules covers the permission. A choice that still serves is kept. So is one that was made for
// this reason when nothing is sending, since pods with their own groups and whole pools come and go between applies.
func (e *egressPlanner) holds(permission topology.Permission, reason string, sending bool) bool {
	held := e.byReason[reason]
	if sending {
		held = e.Grants
	}
	return slices.ContainsFunc(held, func(g Grant) bool { return g.Owned && covers(g.Rule.Permission, permission) })
}

// passesByAnotherGroup reports whether the primary lets a path out only because the far end also carries some other group.
// That ends without notice: nodes that lose the primary are no longer covered by its rule to itself.
func (e *egressPlanner) passesByAnotherGroup(paths []traffic.Path, groupID string) bool {
	return slices.ContainsFunc(paths, func(path traffic.Path) bool {
		return slices.ContainsFunc(e.used(path), func(rule topology.Rule) bool { return e.onPrimary(rule) && rule.PeerID != "" && rule.PeerID != groupID })
	})
}

// impliedBy returns the egress rule that matches an ingress rule. It names that rule's own group, so it also serves
// whatever gets the group later.
func impliedBy(ingress topology.Rule, survey *topology.Survey) (permission topology.Permission, reason string) {
	return topology.Permission{GroupID: survey.Cluster.PrimaryID, Direction: topology.Egress, Ports: ingress.Ports, PeerID: ingress.GroupID},
		admissionReason(ingress, survey)
}

func admissionReason(ingress topology.Rule, survey *topology.Survey) string {
	return fmt.Sprintf("%s admits %s on %s", survey.Groups.Labels(topology.IDs{ingress.GroupID}), ingress.Peer(), ingress.Ports)
}

// admittedSince reports whether this is an ingress rule of another of our resources that the last apply did not go by.
func admittedSince(in EgressInput, rule topology.Rule) bool {
	if rule.Direction != topology.Ingress || rule.PeerID == "" || !Managed(rule) {
		return false
	}
	permission, reason := impliedBy(rule, in.Survey)
	return !slices.ContainsFunc(in.Grants, func(g Grant) bool {
		return slices.Contains(g.Reasons, reason) || g.Owned && covers(g.Rule.Permission, permission)
	})
}

// askable returns the flow as package traffic can be asked about it. Flows know only TCP, UDP and all traffic, so any
// other protocol counts as passing only where all traffic does.
func askable(flow traffic.Flow) traffic.Flow {
	if !hasPorts(flow.Ports) {
		flow.Ports = topology.AllTraffic
	}
	return flow
}
