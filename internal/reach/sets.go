package reach

import (
	"fmt"
	"slices"

	"github.com/ekssg/terraform-provider-ekssg/internal/lists"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

// Permits returns those of the ports on which some groups' rules in one direction match every address of a peer, with
// the check that says by which rules. The peer's own groups, ACLs and routes play no part.
func (n *Network) Permits(groupIDs topology.IDs, direction topology.Direction, peer *Class, f Family, ports topology.Ports) (PortSet, *Check) {
	w := Way{Family: f, window: spanOf(ports)}
	n.checkRules(&w, groupIDs, Check{Direction: direction, Peer: peer, OnSource: direction == topology.Ingress})
	return w.All(), &w.Checks[0]
}

// Overlap is a run of ports with the indexes of all the openings that have it.
type Overlap struct {
	Ports    PortSet
	Openings []int
}

// Overlaps cuts the ports of the openings into runs that the same openings have.
func Overlaps(openings []Opening) []Overlap {
	parts := spanOf(topology.AllTraffic).split(lists.Map(openings, func(o Opening) span { return o.span }))
	slices.SortFunc(parts, func(a, b span) int { return int(a.from - b.from) })
	overlaps := make([]Overlap, len(parts))
	for i, o := range openings {
		at, _ := slices.BinarySearchFunc(parts, o.span.from, func(part span, from int32) int { return int(part.from - from) })
		for ; at < len(parts) && o.span.contains(parts[at]); at++ {
			if overlaps[at].Openings = append(overlaps[at].Openings, i); len(overlaps[at].Openings) == 1 {
				overlaps[at].Ports = setOfSpans(parts[at : at+1])
			}
		}
	}
	return slices.DeleteFunc(overlaps, func(o Overlap) bool { return len(o.Openings) == 0 })
}

// Spelled lists the set exactly, in the form that the command takes ports in: all, tcp/443, udp/53-54, icmp, icmp/8,
// icmp/3.4 for a type and a code, and protocol/50. The word other is every protocol but TCP and UDP.
func (p PortSet) Spelled() []string {
	if p.Contains(topology.AllTraffic) {
		return []string{"all"}
	}
	var last []string
	if other := setOfSpans(blocks[2:]); other.Without(p).IsEmpty() {
		p, last = p.Without(other), []string{"other"}
	}
	var parts []span
	for _, s := range p.spans() {
		parts = append(parts, s.split([]span{protocols(icmp, icmp), protocols(icmpv6, icmpv6)})...)
	}
	// The protocols with ports come first, and those without a name last.
	order := map[int32]int{tcp: -4, udp: -3, icmp: -2, icmpv6: -1}
	slices.SortStableFunc(parts, func(a, b span) int { return order[a.protocol()] - order[b.protocol()] })
	return append(lists.Map(parts, span.spelled), last...)
}

// spelled is for a span that is part of one protocol with a name, or the whole of some without.
func (s span) spelled() string {
	name, from, to := protocolNames[s.protocol()], s.from&topology.MaxPort, s.to&topology.MaxPort
	number := func(n int32) string { return fmt.Sprint(n) }
	switch {
	case name == "":
		name, from, to = "protocol", s.protocol(), s.to>>portBits
	case s.hasPorts():
	case from == 0 && to == topology.MaxPort:
		return name
	case from%codesPerType == 0 && to%codesPerType == codesPerType-1:
		from, to = from/codesPerType, to/codesPerType
	default:
		number = func(n int32) string { return fmt.Sprintf("%d.%d", n/codesPerType, n%codesPerType) }
	}
	if from == to {
		return name + "/" + number(from)
	}
	return name + "/" + number(from) + "-" + number(to)
}
