package review

import (
	"maps"
	"slices"

	"go4.org/netipx"

	"github.com/ekssg/terraform-provider-ekssg/internal/ipset"
	"github.com/ekssg/terraform-provider-ekssg/internal/lists"
	"github.com/ekssg/terraform-provider-ekssg/internal/reach"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

// remaining is the survey's rules, less those that are taken to be revoked.
type remaining struct {
	*carriers
	rules map[string][]topology.Rule
	// network reads rules, so it sees each change to them.
	network *reach.Network
}

func newRemaining(c *carriers) *remaining {
	rules := maps.Clone(c.survey.Rules)
	return &remaining{c, rules, reach.New(&c.survey.Facts).WithRules(rules, nil)}
}

func (r *remaining) revoke(rule topology.Rule) {
	r.rules[rule.GroupID] = lists.Where(r.rules[rule.GroupID], func(other topology.Rule) bool { return other.ID != rule.ID })
}

func (r *remaining) restore(rule topology.Rule) {
	r.rules[rule.GroupID] = append(r.rules[rule.GroupID], rule)
}

// cover returns the remaining rules that allow all that a revoked one did, on every interface that has its group and for
// every peer that it matched. It returns none if there are no such rules.
func (r *remaining) cover(rule topology.Rule) topology.IDs {
	peer := r.peerOf(rule)
	if peer.Addresses.IsEmpty() {
		return nil
	}
	return r.forEvery(rule.GroupID, func(own topology.IDs) topology.IDs {
		if rule.PeerID == "" {
			return r.permitting(own, rule, &peer)
		}
		return r.forEvery(rule.PeerID, func(groups topology.IDs) topology.IDs {
			peer.GroupIDs = groups
			return r.permitting(own, rule, &peer)
		})
	})
}

// forEvery joins what find returns for each set of groups that a carrier of a group may have, unless it returns nothing
// for one. The groups that all those sets have usually settle it.
func (r *remaining) forEvery(groupID string, find func(topology.IDs) topology.IDs) topology.IDs {
	sets, common := r.with(groupID)
	if found := find(common); len(found) > 0 || len(sets) == 1 {
		return found
	}
	var all []string
	for _, set := range sets {
		found := find(set)
		if len(found) == 0 {
			return nil
		}
		all = append(all, found...)
	}
	return topology.NewIDs(all...)
}

func (r *remaining) permitting(own topology.IDs, rule topology.Rule, peer *reach.Class) (ids topology.IDs) {
	for _, f := range reach.Families {
		if peer.Addresses[f] == nil {
			continue
		}
		ports, check := r.network.Permits(own, rule.Direction, peer, f, rule.Ports)
		if ports.IsEmpty() || !ports.Contains(rule.Ports) {
			return nil
		}
		ids = ids.With(check.Sufficient(rank)...)
	}
	return ids
}

// peerOf returns every address that a rule may match, whether or not anything holds it now.
func (r *remaining) peerOf(rule topology.Rule) reach.Class {
	var set *netipx.IPSet
	switch list := r.survey.PrefixLists[rule.PrefixListID]; {
	case rule.CIDR.IsValid():
		set = ipset.Of(rule.CIDR)
	case rule.PrefixListID != "" && list.MaxEntries == 0 && len(list.Entries) > 0:
		// AWS adds to its own lists without notice.
		set = ipset.Of(reach.Everywhere[reach.FamilyOf(list.Entries[0].Addr())])
	case rule.PrefixListID != "":
		set = ipset.Of(list.Entries...)
	case !r.survey.Saw(topology.PartSubnets):
		set = ipset.Of(reach.Everywhere...)
	case r.isRemote(rule.PeerID) || rule.PeerVPCID != "" || r.onNLB[rule.PeerID] || !r.survey.Saw(topology.PartInterfaces, topology.PartGroupUses):
		set = ipset.Of(lists.Where(reach.Everywhere, r.network.Ranges.OverlapsPrefix)...)
	default:
		set = ipset.Of(slices.Concat(r.network.Ranges.Prefixes(), r.survey.VPC.CIDRs)...)
	}
	return reach.Class{Location: reach.Location{Addresses: reach.NewDualStack(set, reach.Exact), PrefixListID: rule.PrefixListID}}
}
