package wiring

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

// EndpointInput is everything that the rules on endpoints' groups depend on.
type EndpointInput struct {
	Holdings
	Sources   topology.IDs
	Endpoints []topology.Endpoint
	// GroupID is the endpoint group that the user chose, if any.
	GroupID string
	// ClusterGroups are the cluster's primary and additional groups.
	ClusterGroups topology.IDs
	// Groups holds those of the endpoints' groups that this account may change.
	Groups topology.Groups
	// Carriers are the interfaces that carry those groups. They are needed only when a rule is to be made.
	Carriers []topology.Interface
}

// AdmitToEndpoints finds or plans an ingress rule for every pair of source and endpoint.
func AdmitToEndpoints(in EndpointInput) (Plan, error) {
	plan := Plan{Claim: in.Claim}
	for _, source := range in.Sources {
		var closed []topology.Endpoint
		for _, endpoint := range in.Endpoints {
			if rule, found := in.existingRule(endpoint, source); found {
				plan.add(rule, endpoint.ID)
			} else {
				closed = append(closed, endpoint)
			}
		}
		if err := in.open(&plan, source, closed); err != nil {
			return Plan{}, err
		}
	}
	return plan, nil
}

// existingRule finds the best rule that admits source to the endpoint.
func (in EndpointInput) existingRule(endpoint topology.Endpoint, source string) (topology.Rule, bool) {
	var best topology.Rule
	bestRank := unusable
	for _, rule := range in.Rules {
		if rule.Direction != topology.Ingress || rule.PeerID != source || !rule.Ports.Contains(topology.HTTPS) || !endpoint.GroupIDs.Has(rule.GroupID) {
			continue
		}
		if rank := in.rank(rule); rank > bestRank {
			best, bestRank = rule, rank
		}
	}
	return best, bestRank > unusable
}

// rank orders the rules that would do. Ours come first so that the choice is
// stable, then one that needs no write.
type rank int

const (
	unusable rank = iota
	shareable
	foreign
	inherited
	held
)

func (in EndpointInput) rank(rule topology.Rule) rank {
	switch {
	case !Managed(rule):
		return foreign
	case in.GroupID != "" && rule.GroupID != in.GroupID:
		return unusable
	case in.Claim.Holds(rule):
		return held
	case rule.Tags.Has(in.Claim.Key) || in.Claimant.had(rule):
		return inherited
	}
	return shareable
}

// open plans new rules, each time on the group that serves the most endpoints.
func (in EndpointInput) open(plan *Plan, source string, closed []topology.Endpoint) error {
	for len(closed) > 0 {
		serves := map[string]int{}
		for _, endpoint := range closed {
			ids, err := in.eligible(endpoint, source)
			if err != nil {
				return err
			}
			for _, id := range ids {
				serves[id]++
			}
		}
		best := slices.MaxFunc(topology.Keys(serves), func(a, b string) int { return cmp.Compare(serves[a], serves[b]) })
		closed = slices.DeleteFunc(closed, func(endpoint topology.Endpoint) bool {
			if endpoint.GroupIDs.Has(best) {
				plan.add(topology.Permission{GroupID: best, Direction: topology.Ingress, Ports: topology.HTTPS, PeerID: source}.Rule(), endpoint.ID)
			}
			return endpoint.GroupIDs.Has(best)
		})
	}
	return nil
}

// eligible returns the endpoint's groups that may take a new rule; never none.
func (in EndpointInput) eligible(endpoint topology.Endpoint, source string) (topology.IDs, error) {
	name := fmt.Sprintf("%s (%s)", endpoint.ID, endpoint.Service)
	ours := endpoint.GroupIDs.Where(func(id string) bool { return in.Groups[id].ID != "" })
	switch {
	case in.GroupID != "" && !endpoint.GroupIDs.Has(in.GroupID):
		return nil, topology.Problemf("The endpoint does not carry that group",
			"endpoint_security_group_id is %s, but %s carries %s, so a rule there would not open it. "+
				"Name one of its groups, or wire this endpoint with a second resource that has its own claim_name.", in.GroupID, name, endpoint.GroupIDs)
	case len(ours) == 0 || in.GroupID != "" && !ours.Has(in.GroupID):
		return nil, CannotSee(fmt.Sprintf("The groups of %s (%s) do not belong to this account.", name, endpoint.GroupIDs))
	case in.GroupID != "":
		return topology.IDs{in.GroupID}, nil
	}
	ids := ours.Where(func(id string) bool {
		group := in.Groups[id]
		return !in.ClusterGroups.Has(id) && !in.Sources.Has(id) && len(group.Tags.Clusters()) == 0 &&
			!group.IsVPCDefault() && !group.IsFirewallManaged() && !group.IsControllerMade()
	})
	if len(ids) == 0 {
		return nil, topology.Problemf("Choose the endpoint's security group",
			"%s does not admit %s, and has no group of its own, only %s. A rule there would open more than the endpoint. "+
				"Give the endpoint its own group, or accept that by setting endpoint_security_group_id.", name, source, in.Groups.Labels(ours))
	}
	shared := ids[0]
	var others []string
	ids = ids.Where(func(id string) bool {
		i := slices.IndexFunc(in.Carriers, func(iface topology.Interface) bool {
			return iface.Role != topology.RoleEndpoint && iface.GroupIDs.Has(id)
		})
		if i >= 0 {
			others = append(others, fmt.Sprintf("%s is also on %s (%s)", in.Groups[id].Label(), in.Carriers[i].ID, in.Carriers[i].Role))
		}
		return i < 0
	})
	if len(ids) == 0 {
		return nil, topology.Problemf("Choose the endpoint's security group",
			"%s does not admit %s, and a rule would open more than endpoints: %s. Give the endpoint its own group, or accept that with: endpoint_security_group_id = %q",
			name, source, strings.Join(others, "; "), shared)
	}
	return ids, nil
}

// CannotSee explains that endpoints in a shared VPC must be wired by its owner.
func CannotSee(cause string) *topology.Problem {
	return topology.Problemf("Cannot see the endpoints of a shared VPC",
		"%s Only their owner can see and change them. Use a provider alias with that account's credentials, leave out cluster, "+
			"and set cluster_groups = [], claim_name and source_security_group_ids.", cause)
}
