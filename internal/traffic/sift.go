package traffic

import (
	"net/netip"
	"slices"

	"go4.org/netipx"

	"github.com/ekssg/terraform-provider-ekssg/internal/lists"
	"github.com/ekssg/terraform-provider-ekssg/internal/reach"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

// clause is a security group rule or an ACL entry, as it bears on one peer. The first that matches a packet decides.
type clause struct {
	id    string
	allow bool
	ports topology.Ports
	cidrs []netip.Prefix
	// everyone is true when the clause names the peer by a group or a prefix list.
	everyone bool
}

// piece is what a list of clauses does to ports that it treats alike.
type piece struct {
	ports topology.Ports
	// open are the peer's addresses that get through, and whole is true when that is all of them.
	open  *netipx.IPSet
	whole bool
	// allowedBy and deniedBy are the deciding clauses. deniedBy has "" for addresses that no clause matches.
	allowedBy, deniedBy []string
}

var nobody = setOf()

// sift runs all traffic of a peer on some ports past the clauses.
func sift(clauses []clause, peer *space, ports topology.Ports) []piece {
	var relevant []clause
	denies := false
	for _, c := range clauses {
		if !c.ports.Overlaps(ports) || !c.everyone && !slices.ContainsFunc(c.cidrs, peer.overlaps) {
			continue
		}
		if c.allow && !denies && c.ports.Contains(ports) && (c.everyone || slices.ContainsFunc(c.cidrs, peer.within)) {
			return []piece{{ports: ports, open: peer.set, whole: true, allowedBy: []string{c.id}}}
		}
		relevant, denies = append(relevant, c), denies || !c.allow
	}
	var pieces []piece
	for _, atom := range atoms(relevant, ports) {
		pieces = append(pieces, siftAtom(relevant, peer, atom))
	}
	return pieces
}

func siftAtom(clauses []clause, peer *space, atom topology.Ports) piece {
	p, undecided := piece{ports: atom, open: nobody}, peer.set
	for _, c := range clauses {
		if !c.ports.Contains(atom) {
			continue
		}
		matched := undecided
		if !c.everyone {
			matched = intersect(undecided, setOf(c.cidrs...))
		}
		if isEmpty(matched) {
			continue
		}
		if undecided = subtract(undecided, matched); c.allow {
			p.open, p.allowedBy = setOf(append(p.open.Prefixes(), matched.Prefixes()...)...), append(p.allowedBy, c.id)
		} else {
			p.deniedBy = append(p.deniedBy, c.id)
		}
	}
	if !isEmpty(undecided) {
		p.deniedBy = append(p.deniedBy, "")
	}
	p.whole = len(p.deniedBy) == 0
	return p
}

// otherProtocols stands for those that no clause names.
const otherProtocols = "other than TCP and UDP"

// byProtocol splits AllTraffic into TCP, UDP, each other protocol that a clause names, and the rest.
func byProtocol(clauses []clause, ports topology.Ports) []topology.Ports {
	if ports != topology.AllTraffic {
		return []topology.Ports{ports}
	}
	protocols := []string{topology.TCP, topology.UDP, otherProtocols}
	for _, c := range clauses {
		if c.ports != topology.AllTraffic {
			protocols = lists.AppendNew(protocols, c.ports.Protocol)
		}
	}
	all := make([]topology.Ports, len(protocols))
	for i, protocol := range protocols {
		all[i] = topology.Ports{Protocol: protocol, To: topology.MaxPort}
	}
	return all
}

// atoms splits ports into ranges that each clause holds whole or not at all.
func atoms(clauses []clause, ports topology.Ports) []topology.Ports {
	var out []topology.Ports
	for _, whole := range byProtocol(clauses, ports) {
		starts := []int32{whole.From, whole.To + 1}
		for _, c := range clauses {
			if c.ports.Protocol == whole.Protocol && c.ports.Overlaps(whole) {
				starts = append(starts, max(c.ports.From, whole.From), min(c.ports.To, whole.To)+1)
			}
		}
		slices.Sort(starts)
		starts = slices.Compact(starts)
		for i := range len(starts) - 1 {
			out = append(out, topology.Ports{Protocol: whole.Protocol, From: starts[i], To: starts[i+1] - 1})
		}
	}
	return out
}

// clausePorts drops what EC2 keeps in the port fields of other protocols, such as ICMP's type and code.
func clausePorts(ports topology.Ports) topology.Ports {
	if ports.Protocol != topology.TCP && ports.Protocol != topology.UDP {
		ports.From, ports.To = 0, topology.MaxPort
	}
	return ports
}

// share judges a peer of which only the open addresses get through. doubt completes a sentence about a partial pass.
func share(peer *site, f family, p piece) (verdict reach.Verdict, doubt string) {
	// Rules for a few partners' addresses are no way to the internet, and a few denied ranges are no wall.
	const most, few = 0.5, 1.0 / (1 << 14)
	all := peer.spaces[f]
	switch {
	case p.whole:
		return reach.Allowed, ""
	case isEmpty(p.open):
		return reach.Blocked, ""
	case all.extent == vague && size(p.open) >= most*size(all.set):
		return reach.Allowed, ""
	case all.extent == vague && size(p.open) > few*size(all.set):
		return reach.Unknown, "that is only part of the internet"
	case all.extent == vague:
		return reach.Blocked, "that leaves out nearly all of the internet"
	case all.extent == unlocated:
		return reach.Unknown, "the subnets at that end are not known"
	case all.extent == exact:
		return reach.Blocked, subtract(all.set, p.open).Prefixes()[0].String() + " is left out"
	case peer.uses(f, func(used netip.Prefix) bool { return all.overlaps(used) && !p.open.ContainsPrefix(used) }):
		return reach.Blocked, "an address in use is left out"
	}
	return reach.Unknown, "the next interface may get one that is left out"
}

// worst returns the piece with the worst verdict, widened over the ports after it that fare the same.
func worst(peer *site, f family, pieces []piece) (found piece, verdict reach.Verdict, doubt string) {
	for _, p := range pieces {
		v, d := share(peer, f, p)
		switch {
		case v > verdict:
			found, verdict, doubt = p, v, d
		case v == verdict && d == doubt && p.ports.Protocol == found.ports.Protocol && p.ports.From == found.ports.To+1:
			found.ports.To = p.ports.To
		}
	}
	return found, verdict, doubt
}
