package sandbox

import (
	"cmp"
	"net/netip"
	"slices"
)

// NATSpec describes a NAT gateway. The zero value is an available public one in the VPC's public subnet.
type NATSpec struct {
	Subnet string
	// Private gives it no public address.
	Private bool
	State   string
}

// NATGateway is a NAT gateway.
type NATGateway struct {
	ID, Subnet, Interface string
	// PublicIP is empty for a private gateway.
	PublicIP string
	// RouteTable is set for a regional gateway, which has no subnet or interface.
	RouteTable string
}

type natGateway struct {
	resident
	NATGateway
	state string
	eni   *networkInterface
}

// NATGateway creates a NAT gateway with its interface. It adds no routes.
func (v *VPC) NATGateway(spec NATSpec) NATGateway {
	defer v.s.lockAside()()
	return v.addNAT(spec)
}

// RegionalNATGateway creates a regional NAT gateway with its own route table, which leads to the VPC's internet gateway.
func (v *VPC) RegionalNATGateway() NATGateway {
	defer v.s.lockAside()()
	table := v.addRouteTable()
	table.set(AnyIPv4, v.InternetGateway)
	nat := NATGateway{ID: v.s.newID("nat"), PublicIP: v.s.newPublicIP().String(), RouteTable: table.id}
	v.s.natGateways.add(nat.ID, &natGateway{resident: resident{v.at, v.net}, NATGateway: nat, state: "available"})
	return nat
}

// DeleteNATGateway deletes a NAT gateway. It lingers in listings as deleted, and routes to it become blackholes.
func (s *Server) DeleteNATGateway(id string) {
	defer s.lock()()
	nat := s.natGateways.must(id)
	nat.state = "deleted"
	s.removeInterface(nat.Interface)
	s.orphanRoutes(id)
}

// SetMapPublicIP decides whether nodes launched in a subnet from now on get a public address.
func (s *Server) SetMapPublicIP(subnetID string, on bool) {
	defer s.lock()()
	s.subnets.must(subnetID).mapPublicIP = on
}

// AddPublicIP gives an interface, or an instance's primary interface, a new public address and returns it.
func (s *Server) AddPublicIP(id string) string {
	defer s.lock()()
	eni := s.mustInterface(id)
	eni.public = s.newPublicIP()
	return eni.public.String()
}

// PublicIP returns the public address of an interface or of an instance's primary interface, or "".
func (s *Server) PublicIP(id string) string {
	defer s.lock()()
	if public := s.mustInterface(id).public; public.IsValid() {
		return public.String()
	}
	return ""
}

// newPublicIP counts up from a range that is reserved for documentation.
func (c *cloud) newPublicIP() netip.Addr {
	c.publicIPs++
	return offsetAddress(netip.MustParseAddr("203.0.113.0"), c.publicIPs)
}

func (v *VPC) addNAT(spec NATSpec) NATGateway {
	nat := &natGateway{resident: resident{v.at, v.net}, state: cmp.Or(spec.State, "available")}
	nat.ID = v.s.newID("nat")
	nat.eni = v.addInterface(InterfaceSpec{
		Type: "nat_gateway", Description: "Interface for NAT Gateway " + nat.ID, Requester: awsServiceAccount,
		Subnet: cmp.Or(spec.Subnet, v.PublicSubnet), NoGroups: true,
	}, 1)
	nat.Subnet, nat.Interface = nat.eni.subnet.id, nat.eni.id
	if !spec.Private {
		nat.eni.public = v.s.newPublicIP()
		nat.PublicIP = nat.eni.public.String()
	}
	v.s.natGateways.add(nat.ID, nat)
	return nat.NATGateway
}

// connect gives the VPC its way out: a public subnet with a NAT gateway, and default routes.
func (v *VPC) connect(public bool) {
	s, main := v.s, v.net.mainTable
	v.InternetGateway = s.newID(string(InternetGateway))
	const lastIPv6Block = 0xff
	v.PublicSubnet = v.addSubnetAt(v.spareRange(), lastIPv6Block)
	s.subnets.must(v.PublicSubnet).mapPublicIP = true
	outer := v.addRouteTable(v.PublicSubnet)
	v.PublicRouteTable = outer.id
	outer.set(AnyIPv4, v.InternetGateway)
	if v.net.ipv6 {
		outer.set(AnyIPv6, v.InternetGateway)
	}
	if public {
		main.routes = slices.Clone(outer.routes)
		for _, id := range v.Subnets {
			s.subnets.must(id).mapPublicIP = true
		}
		return
	}
	v.NAT = v.addNAT(NATSpec{})
	main.set(AnyIPv4, v.NAT.ID)
	if v.net.ipv6 {
		main.set(AnyIPv6, s.newID(string(EgressOnlyGateway)))
	}
}

// spareRange is the VPC's last /24, or a range outside it when a subnet is there already.
func (v *VPC) spareRange() netip.Prefix {
	const bits, size = 24, 256
	if whole := v.net.blocks[0]; whole.Bits() < bits {
		last := netip.PrefixFrom(offsetAddress(whole.Addr(), 1<<(32-whole.Bits())-size), bits)
		if !slices.ContainsFunc(v.net.subnets, func(sub *subnet) bool { return sub.ipv4.Overlaps(last) }) {
			return last
		}
	}
	return netip.MustParsePrefix("100.127.255.0/24")
}
