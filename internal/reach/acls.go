package reach

import (
	"slices"

	"github.com/ekssg/terraform-provider-ekssg/internal/ipset"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

// FinalEntry is the number that EC2 gives an ACL's closing deny, which the console shows as *.
const FinalEntry = 32767

// checkACLs adds the checks of each subnet that the way leaves or enters.
func (n *Network) checkACLs(w *Way) {
	from, to := w.From, w.To
	if from.SubnetID == to.SubnetID || !from.Outside && from.SubnetID == "" || !to.Outside && to.SubnetID == "" {
		return
	}
	subnets := []string{from.SubnetID}
	if from.Outside {
		// The hops are those of the replies.
		for _, hop := range slices.Backward(w.Hops) {
			subnets = append(subnets, hop.SubnetID)
		}
	} else if to.Outside {
		for _, hop := range w.Hops {
			subnets = append(subnets, hop.SubnetID)
		}
	}
	subnets = slices.Compact(append(subnets, to.SubnetID))
	source := Check{Peer: from, OnSource: true}
	high := from.SourcePorts == HighPorts || from.SourcePorts == HighPortsOutside && to.Outside && w.Family == IPv4
	for i, id := range subnets {
		if i > 0 {
			n.checkSubnet(w, id, topology.Ingress, source, high)
		}
		if slices.ContainsFunc(w.Hops, func(hop Hop) bool { return hop.NAT != nil && hop.SubnetID == id }) {
			high = true
			source.Translated, source.Peer = true, n.subnetClass(id)
		}
		if i < len(subnets)-1 {
			n.checkSubnet(w, id, topology.Egress, Check{Peer: to}, high)
		}
	}
}

// checkSubnet adds the check of the request, which passes the subnet's ACL in this direction, and that of the replies.
func (n *Network) checkSubnet(w *Way, subnetID string, direction topology.Direction, request Check, highPorts bool) {
	request.Layer, request.Direction, request.ACL, request.SubnetID = ACLLayer, direction, n.acls[subnetID], subnetID
	if request.family, request.addresses = w.Family, request.Peer.Addresses[w.Family]; request.ACL == nil || request.addresses == nil {
		return
	}
	reply := request
	if reply.Reply, reply.Direction = true, topology.Ingress; direction == topology.Ingress {
		reply.Direction = topology.Egress
	}
	if !request.passesAll() {
		request.Matches = request.matchEntries(w.window)
		w.Checks = append(w.Checks, request)
	}
	if reply.passesAll() {
		return
	}
	for _, part := range w.window.split(nil) {
		if part.hasPorts() {
			reply.Matches = append(reply.Matches, reply.matchReplies(part, highPorts))
		} else {
			reply.Matches = append(reply.Matches, reply.matchEntries(part)...)
		}
	}
	w.Checks = append(w.Checks, reply)
}

func (c *Check) bears(entry topology.ACLEntry) bool {
	return entry.Direction == c.Direction && entry.Number < FinalEntry && c.addresses.overlaps(entry.CIDR)
}

// passesAll is true for an ACL such as a VPC's default one, which then needs no check.
func (c *Check) passesAll() bool {
	i := slices.IndexFunc(c.ACL.Entries, c.bears)
	return i >= 0 && c.ACL.Entries[i].Allow && c.ACL.Entries[i].Ports == topology.AllTraffic && c.addresses.within(c.ACL.Entries[i].CIDR)
}

// matchEntries runs the ports past the entries, of which the first that matches a packet decides.
func (c *Check) matchEntries(ports span) []Match {
	var entries []*topology.ACLEntry
	var cuts []span
	for i, entry := range c.ACL.Entries {
		if c.bears(entry) {
			entries, cuts = append(entries, &c.ACL.Entries[i]), append(cuts, spanOf(entry.Ports))
		}
	}
	var matches []Match
	for _, part := range ports.split(cuts) {
		open, left := noAddress, c.addresses.Set
		var deniedBy *topology.ACLEntry
		for i, entry := range entries {
			if !cuts[i].contains(part) || !left.OverlapsPrefix(entry.CIDR) {
				continue
			}
			matched := left
			if left = noAddress; !c.addresses.within(entry.CIDR) {
				cidr := ipset.Of(entry.CIDR)
				matched, left = ipset.Intersect(matched, cidr), ipset.Subtract(matched, cidr)
			}
			if entry.Allow {
				open = ipset.Union(open, matched)
			} else if deniedBy == nil {
				deniedBy = entry
			}
		}
		m := c.newMatch(part, open)
		m.DeniedBy, m.Needed = deniedBy, m.Ports
		matches = append(matches, m)
	}
	return matches
}

// matchReplies judges requests to some ports of one protocol by all the ports that their replies may go to.
func (c *Check) matchReplies(requests span, highPorts bool) Match {
	needed := topology.Ports{Protocol: requests.ports().Protocol, From: 32768, To: 60999}
	if highPorts {
		needed.From, needed.To = 1024, topology.MaxPort
	}
	matches := c.matchEntries(spanOf(needed))
	m := worst(matches)
	m.span, m.Needed, m.open, m.ajar = requests, needed, c.addresses.Set, noAddress
	if m.Verdict != Allowed && shutPorts(matches) <= FewPorts {
		m.Verdict, m.Dropped = Allowed, true
	}
	for _, part := range matches {
		if m.ajar = ipset.Union(m.ajar, part.open); !m.Dropped && part.span.count() > FewPorts {
			m.open = ipset.Intersect(m.open, part.open)
		}
	}
	if m.ajar.Equal(c.addresses.Set) {
		m.ajar = c.addresses.Set
	}
	return m
}
