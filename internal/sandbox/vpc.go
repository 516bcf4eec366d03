package sandbox

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"net/netip"
	"slices"
)

// VPCSpec describes a VPC. The zero value is 10.0.0.0/16 with three /18 subnets.
type VPCSpec struct {
	CIDR string
	// Subnets are IPv4 CIDRs; by default the first three quarters of the VPC.
	Subnets []string
	// IPv6 gives the Nth subnet the block 2001:db8:0:N::/64, counting from 0, and its interfaces an address there.
	IPv6 bool
}

// VPC builds objects in one VPC, as one account.
type VPC struct {
	ID           string
	CIDR         string
	Subnets      []string
	DefaultGroup string

	s   *Server
	at  scope
	net *network
}

type network struct {
	id           string
	owner        scope
	ipv6         bool
	defaultGroup string
	participants []scope
	subnetCount  int
}

type subnet struct {
	id, zone   string
	net        *network
	ipv4, ipv6 netip.Prefix
	allocated  uint32
}

// VPC creates a VPC with its subnets and default group.
func (a *Account) VPC(spec VPCSpec) *VPC {
	s := a.s
	defer s.lock()()
	net := &network{id: s.newID("vpc"), owner: a.scope(), ipv6: spec.IPv6}
	v := &VPC{ID: net.id, CIDR: cmp.Or(spec.CIDR, "10.0.0.0/16"), s: s, at: a.scope(), net: net}
	for _, cidr := range spec.Subnets {
		v.Subnets = append(v.Subnets, v.addSubnet(netip.MustParsePrefix(cidr)))
	}
	if len(spec.Subnets) == 0 {
		whole := netip.MustParsePrefix(v.CIDR)
		for quarter := range uint32(3) {
			start := offsetAddress(whole.Addr(), quarter<<(30-whole.Bits()))
			v.Subnets = append(v.Subnets, v.addSubnet(netip.PrefixFrom(start, whole.Bits()+2)))
		}
	}
	g := v.addGroup("default", "default VPC security group", nil)
	s.addRule(g, Ingress(AllProtocols, -1, -1, g.id))
	s.openEgress(g, net.ipv6)
	v.DefaultGroup, net.defaultGroup = g.id, g.id
	return v
}

// Subnet adds a subnet and returns its ID. It is not added to Subnets, so nothing is placed there by default.
func (v *VPC) Subnet(cidr string) string {
	defer v.s.lock()()
	return v.addSubnet(netip.MustParsePrefix(cidr))
}

// SharedWith shares the VPC's subnets, and returns the VPC as the participant uses it: what is built through the
// result belongs to the participant. The participant sees the subnets, but not the owner's groups, endpoints or
// interfaces. The owner can describe the participant's groups and interfaces, without their tags, but not change them.
func (v *VPC) SharedWith(participant *Account) *VPC {
	defer v.s.lock()()
	shared := *v
	shared.at = scope{participant.AccountID, v.at.region}
	v.net.participants = append(v.net.participants, shared.at)
	return &shared
}

func (v *VPC) addSubnet(cidr netip.Prefix) string {
	n := v.net.subnetCount
	v.net.subnetCount++
	sub := &subnet{id: v.s.newID("subnet"), zone: v.at.region + string("abc"[n%3]), net: v.net, ipv4: cidr.Masked()}
	if v.net.ipv6 {
		sub.ipv6 = netip.MustParsePrefix(fmt.Sprintf("2001:db8:0:%x::/64", n))
	}
	v.s.subnets.add(sub.id, sub)
	return sub.id
}

// subnetsOr returns a copy of the chosen subnets, or of the fallback when none was chosen.
func subnetsOr(chosen, fallback []string) []string {
	if len(chosen) == 0 {
		chosen = fallback
	}
	return slices.Clone(chosen)
}

// allocate returns the first of count consecutive addresses. A full subnet starts again from its beginning, so
// that a benchmark needs no address plan.
func (sub *subnet) allocate(count uint32) (ipv4, ipv6 netip.Addr) {
	const reservedAtStart = 4
	if size := uint32(1) << (32 - sub.ipv4.Bits()); reservedAtStart+sub.allocated+count >= size {
		sub.allocated = 0
	}
	offset := reservedAtStart + sub.allocated
	sub.allocated += count
	if sub.ipv6.IsValid() {
		ipv6 = offsetAddress(sub.ipv6.Addr(), offset)
	}
	return offsetAddress(sub.ipv4.Addr(), offset), ipv6
}

func offsetAddress(base netip.Addr, offset uint32) netip.Addr {
	raw := base.As16()
	binary.BigEndian.PutUint32(raw[12:], binary.BigEndian.Uint32(raw[12:])+offset)
	return netip.AddrFrom16(raw).Unmap()
}

// resident is an object that one account owns in a VPC, which may be another's.
type resident struct {
	owner scope
	net   *network
}

func (res resident) visibleTo(at scope) bool { return at == res.owner || at == res.net.owner }

// tagsFor hides tags from other accounts.
func (res resident) tagsFor(at scope, tags Tags) Tags {
	if at != res.owner {
		return nil
	}
	return tags
}

func (res resident) checkOwner(r *request, id string) *apiError {
	if r.scope() != res.owner {
		return refuse("OperationNotPermitted", "The resource '%s' belongs to another account", id)
	}
	return nil
}
