package review

import (
	"net/netip"
	"slices"

	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

// The oracle sends one packet at a time. It reads the generated data, and calls nothing of the product.

func (p probe) within(ports topology.Ports) bool {
	switch {
	case ports.Protocol != p.protocol:
		return ports.Protocol == "-1"
	case p.protocol == "icmp":
		return ports.From == -1 || ports.From == p.port && (ports.To == -1 || ports.To == p.code)
	}
	return ports.From <= p.port && p.port <= ports.To
}

// matching returns the rules of a host's groups that pass a packet to or from a peer.
func (g *generated) matching(rules map[string][]topology.Rule, own, peer host, direction topology.Direction, p probe) (ids []string) {
	for _, group := range own.groups {
		for i := range rules[group] {
			if r := &rules[group][i]; r.Direction == direction && p.within(r.Ports) && (r.CIDR.Contains(peer.address) || slices.Contains(peer.groups, r.PeerID) ||
				r.PrefixListID != "" && slices.ContainsFunc(g.survey.PrefixLists[r.PrefixListID].Entries, func(cidr netip.Prefix) bool { return cidr.Contains(peer.address) })) {
				ids = append(ids, r.ID)
			}
		}
	}
	return ids
}

func (g *generated) aclPasses(own, peer host, direction topology.Direction, p probe) bool {
	for _, acl := range g.survey.ACLs {
		if acl.SubnetIDs[0] == own.subnet {
			i := slices.IndexFunc(acl.Entries, func(e topology.ACLEntry) bool {
				return e.Direction == direction && e.CIDR.Contains(peer.address) && p.within(e.Ports)
			})
			return i >= 0 && acl.Entries[i].Allow
		}
	}
	return true
}

func (g *generated) routed(inside, outside host) bool {
	var best topology.Route
	for _, table := range g.survey.RouteTables {
		for _, route := range table.Routes {
			if table.SubnetIDs[0] == inside.subnet && route.CIDR.Contains(outside.address) && route.CIDR.Bits() > best.CIDR.Bits() {
				best = route
			}
		}
	}
	byInternet := best.Hop == topology.HopInternet && !outside.address.IsPrivate() && (inside.public || outside.address.Is6())
	return !best.Blackhole && (best.Hop == topology.HopTransit || byInternet)
}

// deliver returns the rules that take part in a connection, and whether its first packet and the reply arrive.
func (g *generated) deliver(from, to host, p probe) (ruleIDs []string, delivered bool) {
	if from.address.Is6() != to.address.Is6() {
		return nil, false
	}
	out := g.matching(g.survey.Rules, from, to, topology.Egress, p)
	if len(from.groups) > 0 && len(out) == 0 {
		return nil, false
	}
	in := g.matching(g.survey.Rules, to, from, topology.Ingress, p)
	if len(to.groups) > 0 && len(in) == 0 || from.subnet == "" && !g.routed(to, from) || to.subnet == "" && !g.routed(from, to) {
		return nil, false
	}
	reply := p
	if p.protocol == "tcp" || p.protocol == "udp" {
		reply.port = 40000
	}
	return append(out, in...), from.subnet == to.subnet || g.aclPasses(from, to, topology.Egress, p) && g.aclPasses(to, from, topology.Ingress, p) &&
		g.aclPasses(to, from, topology.Egress, reply) && g.aclPasses(from, to, topology.Ingress, reply)
}
