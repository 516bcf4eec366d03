package traffic

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	"github.com/ekssg/terraform-provider-ekssg/internal/lists"
	"github.com/ekssg/terraform-provider-ekssg/internal/reach"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

type filterKey struct {
	groups    string
	direction topology.Direction
	ports     topology.Ports
}

// filter is the rules of some groups that bear on some ports in one direction.
type filter struct {
	rules []topology.Rule
	// byAddress is true when the answer can depend on the peer's addresses.
	byAddress bool
	// unreadable are the groups and prefix lists whose contents are not known.
	unreadable topology.IDs
}

func (n *Network) filter(groups topology.IDs, direction topology.Direction, ports topology.Ports) *filter {
	key := filterKey{groups.String(), direction, ports}
	if n.filters[key] != nil {
		return n.filters[key]
	}
	f := &filter{}
	for _, id := range groups {
		rules, readable := n.variant.Rules[id]
		if !readable {
			f.unreadable = f.unreadable.With(id)
		}
		for _, rule := range rules {
			if rule.Direction != direction || !clausePorts(rule.Ports).Overlaps(ports) {
				continue
			}
			if _, listed := n.survey.PrefixLists[rule.PrefixListID]; rule.PrefixListID != "" && !listed {
				f.unreadable = f.unreadable.With(rule.PrefixListID)
			}
			f.rules, f.byAddress = append(f.rules, rule), f.byAddress || rule.PeerID == "" && !rule.OpenToWorld()
		}
	}
	if prefer := n.variant.Prefer; prefer != nil {
		slices.SortStableFunc(f.rules, func(a, b topology.Rule) int { return cmp.Compare(prefer(b), prefer(a)) })
	}
	n.filters[key] = f
	return f
}

// clauses returns a filter's rules as they bear on one peer.
func (n *Network) clauses(f *filter, peer *site, family family) []clause {
	clauses := make([]clause, len(f.rules))
	for i, rule := range f.rules {
		c := clause{id: rule.ID, allow: true, ports: clausePorts(rule.Ports)}
		switch list := n.survey.PrefixLists[rule.PrefixListID]; {
		case rule.PeerID != "":
			c.everyone = peer.groups.Has(rule.PeerID)
		case rule.PrefixListID != "":
			c.cidrs, c.everyone = list.Entries, rule.PrefixListID == peer.listID && list.IPv6 == (family == ipv6)
		default:
			c.cidrs = []netip.Prefix{rule.CIDR}
		}
		clauses[i] = c
	}
	return clauses
}

// grouping is all that a security group rule sees of a site, unless it names addresses.
type grouping struct {
	groups string
	has    [2]bool
}

// judgeGroups asks whether the groups of each of owners pass the traffic to or from each of peers.
func (t *trial) judgeGroups(owners, peers []*site, direction topology.Direction) {
	var keys []grouping
	seen := map[grouping]bool{}
	for _, own := range owners {
		key := grouping{own.groups.String(), own.has()}
		if seen[key] || len(own.groups) == 0 {
			continue
		}
		seen[key] = true
		for _, peer := range peers[len(keys):] {
			keys = append(keys, grouping{peer.groups.String(), peer.has()})
		}
		filter, asked := t.filter(own.groups, direction, t.ports), map[grouping]bool{}
		for i, peer := range peers {
			f, shared := t.family(own, peer)
			if !shared || asked[keys[i]] {
				continue
			}
			asked[keys[i]] = peer.owner != "" && !filter.byAddress
			if !t.passes(own, peer, f, filter, direction) {
				t.shutGroups[map[topology.Direction]string{topology.Ingress: key.groups, topology.Egress: keys[i].groups}[direction]] = true
			}
		}
	}
}

// passes judges one direction of one pair, and records why not.
func (t *trial) passes(own, peer *site, f family, filter *filter, direction topology.Direction) bool {
	pieces := sift(t.clauses(filter, peer, f), peer.spaces[f], t.ports)
	shut, verdict, doubt := worst(peer, f, pieces)
	if verdict == reach.Allowed {
		for _, p := range pieces {
			t.allowBy(p.allowedBy)
		}
		return true
	}
	for _, groups := range []topology.IDs{own.groups, peer.groups} {
		if len(groups) > 0 && len(groups.Where(t.survey.Deleted)) == len(groups) && !t.namedByRule(groups) {
			t.refuse(Cause{Layer: reach.GroupLayer, Verdict: reach.Unknown, Key: groups.String(), Text: fmt.Sprintf("this account has no group %s", groups)})
			return false
		}
	}
	ownEnd, peerEnd := t.from, t.to
	if direction == topology.Ingress {
		ownEnd, peerEnd = t.to, t.from
	}
	missing := t.missingRules(ownEnd, own, peerEnd, peer, f, direction)
	t.Missing = lists.AppendNew(t.Missing, missing...)
	cause := Cause{Layer: reach.GroupLayer, Verdict: verdict, Key: fmt.Sprintf("%s/%s/%s", own.groups, direction, peerEnd.Name)}
	if len(missing) > 0 {
		cause.Key = fmt.Sprintf("%s/%s/%s", missing[0].GroupID, direction, cmp.Or(missing[0].PeerID, peerEnd.Name))
	}
	if len(filter.unreadable) > 0 {
		cause.Verdict = reach.Unknown
	}
	if slices.ContainsFunc(t.Causes, func(c Cause) bool { return c.Key == cause.Key && c.Verdict >= cause.Verdict }) {
		return false
	}
	if len(pieces) > 1 && !slices.ContainsFunc(pieces, func(p piece) bool { return len(p.allowedBy) > 0 }) {
		shut.ports = t.ports
	}
	on, whom := t.survey.Groups.Labels(own.groups), peerEnd.Name
	if len(peer.groups) > 0 {
		whom = t.survey.Groups.Labels(peer.groups)
	}
	if own.workload == topology.OwnGroupPods {
		on += " of the " + string(own.workload)
	}
	if peer.workload == topology.OwnGroupPods {
		whom += " of the " + string(peer.workload)
	}
	switch traffic := describe(shut.ports, f) + " " + direction.Preposition() + " " + whom; {
	case len(filter.unreadable) > 0:
		cause.Text = fmt.Sprintf("cannot read %s, which may allow %s of %s", filter.unreadable, direction, traffic)
	case doubt == "":
		cause.Text = fmt.Sprintf("no %s rule on %s allows %s", direction, on, traffic)
	default:
		cause.Text = fmt.Sprintf("%s on %s allows %s only by address (%s), and %s", direction, on, traffic, topology.NewIDs(shut.allowedBy...).Brief(), doubt)
	}
	t.refuse(cause)
	return false
}

func describe(ports topology.Ports, f family) string {
	if f == ipv6 {
		return ports.String() + " over IPv6"
	}
	return ports.String()
}
