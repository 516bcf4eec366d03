package reach

import (
	"cmp"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"go4.org/netipx"

	"github.com/ekssg/terraform-provider-ekssg/internal/ipset"
	"github.com/ekssg/terraform-provider-ekssg/internal/lists"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

// span is a run of the numbers protocol<<16|port, with both ends. ICMP's type and code stand in for a port.
type span struct{ from, to int32 }

const (
	portBits      = 16
	tcp, udp      = 6, 17
	icmp, icmpv6  = 1, 58
	lastProtocol  = 255
	codesPerType  = 256
	otherProtocol = "other than TCP and UDP"
)

var protocolNames = map[int32]string{icmp: "icmp", tcp: topology.TCP, udp: topology.UDP, icmpv6: "icmpv6"}

func protocols(first, last int32) span {
	return span{first << portBits, last<<portBits | topology.MaxPort}
}

func spanOf(p topology.Ports) span {
	ports := func(protocol, from, to int32) span { return span{protocol<<portBits + from, protocol<<portBits + to} }
	types := func(protocol int32) span {
		switch {
		case p.From < 0:
			return protocols(protocol, protocol)
		case p.To < 0:
			return ports(protocol, p.From*codesPerType, (p.From+1)*codesPerType-1)
		}
		return ports(protocol, p.From*codesPerType+p.To, p.From*codesPerType+p.To)
	}
	switch p.Protocol {
	case topology.AllProtocols:
		return protocols(0, lastProtocol)
	case topology.TCP:
		return ports(tcp, max(p.From, 0), p.To)
	case topology.UDP:
		return ports(udp, max(p.From, 0), p.To)
	case protocolNames[icmp]:
		return types(icmp)
	case protocolNames[icmpv6]:
		return types(icmpv6)
	}
	number, err := strconv.ParseUint(p.Protocol, 10, 8)
	if err != nil {
		return span{0, -1}
	}
	return protocols(int32(number), int32(number))
}

func (s span) protocol() int32           { return s.from >> portBits }
func (s span) hasPorts() bool            { return s.protocol() == tcp || s.protocol() == udp }
func (s span) count() int32              { return s.to - s.from + 1 }
func (s span) contains(other span) bool  { return s.from <= other.from && other.to <= s.to }
func (s span) overlaps(other span) bool  { return s.intersect(other).count() > 0 }
func (s span) intersect(other span) span { return span{max(s.from, other.from), min(s.to, other.to)} }

// blocks never mix TCP or UDP with another protocol. Those two come first, so that they are the ones that get named.
var blocks = []span{protocols(tcp, tcp), protocols(udp, udp), protocols(0, tcp-1), protocols(tcp+1, udp-1), protocols(udp+1, lastProtocol)}

// split cuts s into blocks, and wherever one of cuts starts or ends.
func (s span) split(cuts []span) []span {
	var parts []span
	for _, block := range blocks {
		if block = block.intersect(s); block.count() <= 0 {
			continue
		}
		starts := []int32{block.from, block.to + 1}
		for _, cut := range cuts {
			if cut = cut.intersect(block); cut.count() > 0 && cut != block {
				starts = append(starts, cut.from, cut.to+1)
			}
		}
		slices.Sort(starts)
		starts = slices.Compact(starts)
		for i := range len(starts) - 1 {
			parts = append(parts, span{starts[i], starts[i+1] - 1})
		}
	}
	return parts
}

// ports spells a span that lies in one block. Part of ICMP is spelled as all of it, unless it is one type or code.
func (s span) ports() topology.Ports {
	name := cmp.Or(protocolNames[s.protocol()], strconv.Itoa(int(s.protocol())))
	from, to := s.from&topology.MaxPort, s.to&topology.MaxPort
	switch {
	case s.protocol() != s.to>>portBits:
		return topology.Ports{Protocol: otherProtocol, From: -1, To: -1}
	case s.hasPorts():
		return topology.Ports{Protocol: name, From: from, To: to}
	case from == to:
		return topology.Ports{Protocol: name, From: from / codesPerType, To: from % codesPerType}
	case from/codesPerType == to/codesPerType:
		return topology.Ports{Protocol: name, From: from / codesPerType, To: -1}
	}
	return topology.Ports{Protocol: name, From: -1, To: -1}
}

// PortSet is a set of protocols and ports. The zero value is empty, and no operation changes a set.
type PortSet struct {
	// set holds each number of a span as an IPv4 address, so that netipx does the arithmetic.
	set netipx.IPSet
}

// PortSetOf returns the union of the ranges.
func PortSetOf(ports ...topology.Ports) PortSet {
	return setOfSpans(lists.Map(ports, spanOf))
}

func setOfSpans(spans []span) PortSet {
	address := func(n int32) netip.Addr { return netip.AddrFrom4([4]byte{0, byte(n >> 16), byte(n >> 8), byte(n)}) }
	return PortSet{*ipset.Build(func(b *netipx.IPSetBuilder) {
		for _, s := range spans {
			if s.count() > 0 {
				b.AddRange(netipx.IPRangeFrom(address(s.from), address(s.to)))
			}
		}
	})}
}

func (p PortSet) spans() []span {
	number := func(address netip.Addr) int32 {
		b := address.As4()
		return int32(b[1])<<16 | int32(b[2])<<8 | int32(b[3])
	}
	return lists.Map(p.set.Ranges(), func(r netipx.IPRange) span { return span{number(r.From()), number(r.To())} })
}

// Union returns what is in either set.
func (p PortSet) Union(other PortSet) PortSet { return PortSet{*ipset.Union(&p.set, &other.set)} }

// Intersect returns what is in both sets.
func (p PortSet) Intersect(other PortSet) PortSet {
	return PortSet{*ipset.Intersect(&p.set, &other.set)}
}

// Without returns what is not in other.
func (p PortSet) Without(other PortSet) PortSet { return PortSet{*ipset.Subtract(&p.set, &other.set)} }

// IsEmpty reports whether nothing is in the set.
func (p PortSet) IsEmpty() bool { return ipset.IsEmpty(&p.set) }

// Equal reports whether the sets hold the same.
func (p PortSet) Equal(other PortSet) bool { return p.set.Equal(&other.set) }

// Contains reports whether all of ports is in the set.
func (p PortSet) Contains(ports topology.Ports) bool { return PortSetOf(ports).Without(p).IsEmpty() }

// Overlaps reports whether some of ports is in the set.
func (p PortSet) Overlaps(ports topology.Ports) bool { return !PortSetOf(ports).Intersect(p).IsEmpty() }

// Ranges lists the set in order of protocol and port, as rules would spell it.
func (p PortSet) Ranges() []topology.Ports {
	var ranges []topology.Ports
	for _, s := range p.spans() {
		if s == spanOf(topology.AllTraffic) {
			return []topology.Ports{topology.AllTraffic}
		}
		for protocol := s.protocol(); protocol <= s.to>>portBits; protocol++ {
			ranges = append(ranges, s.intersect(protocols(protocol, protocol)).ports())
		}
	}
	return slices.Compact(ranges)
}

// String lists the ranges, with a run of protocols as one.
func (p PortSet) String() string {
	var texts []string
	for _, s := range p.spans() {
		if s == spanOf(topology.AllTraffic) {
			return topology.AllTraffic.String()
		}
		for _, part := range s.split(nil) {
			texts = append(texts, part.ports().String())
		}
	}
	other := topology.Ports{Protocol: otherProtocol}.String()
	if slices.Contains(texts, other) {
		texts = append(slices.DeleteFunc(texts, func(text string) bool { return text == other }), "other protocols")
	}
	return strings.Join(slices.Compact(texts), ", ")
}
