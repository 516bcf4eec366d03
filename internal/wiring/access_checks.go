package wiring

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ekssg/terraform-provider-ekssg/internal/ipset"
	"github.com/ekssg/terraform-provider-ekssg/internal/lists"
	"github.com/ekssg/terraform-provider-ekssg/internal/reach"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
	"github.com/ekssg/terraform-provider-ekssg/internal/traffic"
)

// CheckPublic refuses a flow from the internet.
func CheckPublic(flows []traffic.Flow) *topology.Problem {
	return checkPublic(flows, nil)
}

// checkPublic takes a prefix list for the addresses that it holds, however its entries divide them.
func checkPublic(flows []traffic.Flow, prefixLists map[string]topology.PrefixList) *topology.Problem {
	for _, flow := range Wanted(flows) {
		for _, place := range flow.From {
			what, held := place.Name, addressPlaces(ipset.Of(prefixLists[place.Name].Entries...).Prefixes())
			if i := slices.IndexFunc(held, traffic.Place.Vast); i >= 0 {
				what = fmt.Sprintf("%s, which holds %s", place, held[i])
			} else if !place.Vast() {
				continue
			}
			return topology.Problemf("The flow comes from the internet at large",
				"Flow %q would admit all or much of the internet (%s) on %s. Name the addresses that need it, or set allow_public = true.", flow.Name, what, flow.Ports)
		}
	}
	return nil
}

// applied is the network as the plan leaves it, and the rules that the plan owns in it.
func (a accessPlanner) applied(plan Plan) (*traffic.Network, map[string]Grant) {
	owned := map[string]Grant{}
	var ours []topology.Rule
	for _, grant := range lists.Where(plan.Grants, func(g Grant) bool { return g.Owned }) {
		ours = append(ours, a.propose(grant.Rule.Permission))
		owned[ours[len(ours)-1].ID] = grant
	}
	staying := lists.Where(a.Rules, func(rule topology.Rule) bool {
		return !a.Claimant.had(rule) || len(claimsOn(rule)) > len(a.Claimant.claims(rule))
	})
	return a.network.With(a.only(slices.Concat(ours, staying))), owned
}

// checkBlocked refuses a plan of which a rule lets through any part of a flow that must stay blocked. Routes and network
// ACLs are no defence, since they change without a plan of this resource.
func (a accessPlanner) checkBlocked(plan Plan, blocked []traffic.Flow) error {
	if len(blocked) == 0 {
		return nil
	}
	network, owned := a.applied(plan)
	network = network.With(traffic.Variant{GroupsOnly: true})
	for _, flow := range blocked {
		for _, path := range network.Paths(flow) {
			for _, id := range path.RuleIDs {
				if grant, ours := owned[id]; ours && path.Verdict != reach.Blocked && !a.namesAnother(grant.Rule, path) {
					return topology.Problemf("A rule would open a blocked flow",
						"Flow %q must stay blocked, but traffic from %s to %s on %s would pass by the rule on %s that %s, for %s. Nothing was changed. "+
							"Narrow one of the two flows so that they do not overlap. If they overlap only because their places share a group, "+
							"give one of those places a group of its own.",
						flow.Name, path.From.Name, path.To.Name, flow.Ports, a.survey.Groups.Labels(topology.IDs{grant.Rule.GroupID}), effect(grant.Rule.Permission), grant.purpose())
				}
			}
		}
	}
	return nil
}

// namesAnother reports whether a rule names the address of an interface that is no part of the path. A pool's next node
// may get any address of its subnets, but not one that is taken.
func (a accessPlanner) namesAnother(rule topology.Rule, path traffic.Path) bool {
	peer := path.From
	if rule.Direction == topology.Egress {
		peer = path.To
	}
	if !rule.CIDR.IsSingleIP() || len(peer.GroupIDs) == 0 || isAddresses(peer.Kind) {
		return false
	}
	holders := a.interfacesOf(placeOf(rule.CIDR.String())[0])
	return len(holders) > 0 && !slices.Contains(peer.Interfaces(), holders[0])
}

// warnOfClosedPaths names the cluster's own paths that pass only by a rule which the plan releases. A rule on a shared
// group opens such a path without its flow's saying so, and pods may have come to rely on it.
func (a accessPlanner) warnOfClosedPaths(plan *Plan) {
	released := RuleIDs(lists.Where(a.Rules, a.Claimant.had)).Without(plan.OwnedIDs())
	if len(released) == 0 {
		return
	}
	network, _ := a.applied(*plan)
	before := a.network.With(a.only(a.Rules)).BuiltIn(nil)
	var lines []string
	for i, path := range network.BuiltIn(nil) {
		// The path to a data store is only the released rule itself, which the plan lists anyway.
		if path.Purpose != traffic.DataStore && before[i].Verdict == reach.Allowed && path.Verdict == reach.Blocked {
			lines = append(lines, entryText(traffic.Flow{Name: string(path.Purpose), From: placeOf(path.From.Name), To: placeOf(path.To.Name), Ports: path.Ports}))
		}
	}
	if len(lines) > 0 {
		plan.warn(topology.Problemf("Releasing a rule closes a path of the cluster",
			"These paths pass only by rules that no flow needs any more. If the cluster uses one, add it to flows:\n%s", strings.Join(topology.Distinct(lines...), "\n")))
	}
}
