package sandbox

import (
	"encoding/binary"
	"net/netip"
	"slices"
)

// reservedAtStart is how many of a subnet's first addresses AWS keeps.
const reservedAtStart = 4

type subnet struct {
	id, zone    string
	net         *network
	ipv4, ipv6  netip.Prefix
	allocated   uint32 // the offset of the next address
	used        int
	interfaces  []*networkInterface // deleted ones too
	mapPublicIP bool
	tags        versioned[Tags]
	blockMode   string      // empty while Block Public Access is off
	table       *routeTable // nil for the main table
	acl         *acl        // nil for the default ACL
}

// allocate returns the first of count consecutive addresses. A full subnet starts again from its beginning, so
// that a benchmark needs no address plan.
func (sub *subnet) allocate(count uint32) (ipv4, ipv6 netip.Addr) {
	if size := uint32(1) << (32 - sub.ipv4.Bits()); reservedAtStart+sub.allocated+count >= size {
		sub.allocated = 0
	}
	offset := reservedAtStart + sub.allocated
	sub.allocated += count
	sub.used += int(count)
	if sub.ipv6.IsValid() {
		ipv6 = offsetAddress(sub.ipv6.Addr(), offset)
	}
	return offsetAddress(sub.ipv4.Addr(), offset), ipv6
}

// prefixSize is the number of addresses in a delegated IPv4 prefix, a /28.
const prefixSize = 16

// delegate returns the next free /28 and, in a subnet with IPv6, a /80.
func (sub *subnet) delegate() []netip.Prefix {
	sub.allocated += (prefixSize - (reservedAtStart+sub.allocated)%prefixSize) % prefixSize
	ipv4, ipv6 := sub.allocate(prefixSize)
	prefixes := []netip.Prefix{netip.PrefixFrom(ipv4, 28).Masked()}
	if ipv6.IsValid() {
		raw := sub.ipv6.Addr().As16()
		binary.BigEndian.PutUint16(raw[8:], uint16(sub.allocated/prefixSize))
		prefixes = append(prefixes, netip.PrefixFrom(netip.AddrFrom16(raw), 80))
	}
	return prefixes
}

// SetFreeAddresses uses up a subnet's addresses, as things that no listing shows would, until this many are left.
func (s *Server) SetFreeAddresses(subnetID string, free int) {
	defer s.lock()()
	sub := s.subnets.must(subnetID)
	sub.used = 0
	sub.used = sub.available() - free
}

// Zone returns a subnet's availability zone.
func (s *Server) Zone(subnetID string) string {
	defer s.lock()()
	return s.subnets.must(subnetID).zone
}

// BlockPublicAccess sets the mode of all the VPC's subnets but the excluded: "block-bidirectional", "block-ingress" or "off".
func (v *VPC) BlockPublicAccess(mode string, excluded ...string) {
	defer v.s.lock()()
	for _, sub := range v.net.subnets {
		sub.blockMode = either(slices.Contains(excluded, sub.id), "", mode)
	}
}

// available leaves out the addresses that AWS reserves: four at the start and one at the end.
func (sub *subnet) available() int { return max(0, 1<<(32-sub.ipv4.Bits())-reservedAtStart-1-sub.used) }

func offsetAddress(base netip.Addr, offset uint32) netip.Addr {
	raw := base.As16()
	binary.BigEndian.PutUint32(raw[12:], binary.BigEndian.Uint32(raw[12:])+offset)
	return netip.AddrFrom16(raw).Unmap()
}
