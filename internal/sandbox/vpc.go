package sandbox

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
)

// VPCSpec describes a VPC. The zero value is 10.0.0.0/16 with three private /18 subnets, which reach
// the internet through a NAT gateway in a public subnet, the last /24.
type VPCSpec struct {
	CIDR string
	// Subnets are IPv4 CIDRs; by default the first three quarters of the VPC.
	Subnets []string
	// IPv6 gives the Nth subnet the block 2001:db8:0:N::/64, counting from 0, and its interfaces an address there.
	// They leave by an egress-only gateway.
	IPv6 bool
	// Public routes Subnets to the internet gateway and gives their nodes public addresses. There is no NAT gateway.
	Public bool
	// NoInternet leaves only the local routes: no gateways and no public subnet.
	NoInternet bool
}

// ipv6Block is the IPv6 range of every VPC that has one.
const ipv6Block = "2001:db8::/56"

// VPC builds objects in one VPC, as one account.
type VPC struct {
	ID           string
	CIDR         string
	Subnets      []string
	DefaultGroup string
	// MainRouteTable and DefaultACL serve every subnet that was not given another.
	MainRouteTable, DefaultACL string
	// PublicSubnet is not among Subnets. It and the fields below are empty with NoInternet.
	PublicSubnet, PublicRouteTable string
	InternetGateway                string
	NAT                            NATGateway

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
	subnetCount  int // without the public subnet
	subnets      []*subnet
	blocks       []netip.Prefix // IPv4, the primary first
	mainTable    *routeTable
	defaultACL   *acl
	peerings     map[*network]string
	dns          DNSSpec
}

func (n *network) usedBy(at scope) bool { return n.owner == at || slices.Contains(n.participants, at) }

// VPC creates a VPC with its subnets, default group, routes and default ACL.
func (a *Account) VPC(spec VPCSpec) *VPC {
	v := a.addVPC(spec)
	defer a.s.lockAside()()
	v.net.mainTable, v.net.defaultACL = v.addRouteTable(), v.addACL(v.net.catchAll(100, false))
	v.MainRouteTable, v.DefaultACL = v.net.mainTable.id, v.net.defaultACL.id
	if !spec.NoInternet {
		v.connect(spec.Public)
	}
	return v
}

func (a *Account) addVPC(spec VPCSpec) *VPC {
	s := a.s
	defer s.lock()()
	net := &network{id: s.newID("vpc"), owner: a.scope(), ipv6: spec.IPv6, peerings: map[*network]string{}}
	v := &VPC{ID: net.id, CIDR: cmp.Or(spec.CIDR, "10.0.0.0/16"), s: s, at: a.scope(), net: net}
	s.networks.add(net.id, net)
	net.blocks = []netip.Prefix{netip.MustParsePrefix(v.CIDR).Masked()}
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
// A range outside the VPC becomes a secondary block of it.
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
	v.net.subnetCount++
	return v.addSubnetAt(cidr, v.net.subnetCount-1)
}

// addSubnetAt takes the subnet's zone and IPv6 block from its number.
func (v *VPC) addSubnetAt(cidr netip.Prefix, n int) string {
	if !slices.ContainsFunc(v.net.blocks, cidr.Overlaps) {
		v.net.blocks = append(v.net.blocks, cidr.Masked())
	}
	sub := &subnet{id: v.s.newID("subnet"), zone: v.at.region + string("abc"[n%3]), net: v.net, ipv4: cidr.Masked()}
	if v.net.ipv6 {
		sub.ipv6 = netip.MustParsePrefix(fmt.Sprintf("2001:db8:0:%x::/64", n))
	}
	v.s.subnets.add(sub.id, sub)
	v.net.subnets = append(v.net.subnets, sub)
	return sub.id
}

// subnetsOr returns a copy of the chosen subnets, or of the fallback when none was chosen.
func subnetsOr(chosen, fallback []string) []string {
	if len(chosen) == 0 {
		chosen = fallback
	}
	return slices.Clone(chosen)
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
