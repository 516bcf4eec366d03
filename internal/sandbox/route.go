package sandbox

import (
	"net/netip"
	"slices"
	"strings"
)

// The destinations of default routes, which are also the ranges of rules and ACL entries that cover everything.
const (
	AnyIPv4 = "0.0.0.0/0"
	AnyIPv6 = "::/0"
)

// GatewayKind is a kind of route target that has nothing but an ID. Its value is the ID's prefix.
type GatewayKind string

// The kinds of gateway.
const (
	InternetGateway   GatewayKind = "igw"
	EgressOnlyGateway GatewayKind = "eigw"
	TransitGateway    GatewayKind = "tgw"
	VPNGateway        GatewayKind = "vgw"
)

type routeTable struct {
	id      string
	net     *network
	routes  []route // without the local ones, which follow from the VPC's blocks
	gateway string  // whose incoming traffic it routes
}

type route struct {
	destination, target string
	blackhole           bool
}

// Gateway returns the ID of a new gateway, for [Server.SetRoute].
func (v *VPC) Gateway(kind GatewayKind) string {
	defer v.s.lockAside()()
	return v.s.newID(string(kind))
}

// Peer peers two VPCs and returns the connection's ID. It adds no routes. Rules in each may then name groups of the
// other.
func (v *VPC) Peer(other *VPC) string {
	defer v.s.lockAside()()
	id := v.s.newID("pcx")
	v.net.peerings[other.net], other.net.peerings[v.net] = id, id
	return id
}

// RouteTable creates a table with only the local routes, moves the subnets to it, and returns its ID.
func (v *VPC) RouteTable(subnetIDs ...string) string {
	defer v.s.lockAside()()
	return v.addRouteTable(subnetIDs...).id
}

// GatewayRouteTable creates a table with only the local routes for the traffic that comes in through an internet or VPN
// gateway, and returns its ID.
func (v *VPC) GatewayRouteTable(gatewayID string) string {
	defer v.s.lockAside()()
	t := v.addRouteTable()
	t.gateway = gatewayID
	return t.id
}

// JoinLattice associates the VPC with a VPC Lattice service network, which adds a route to each table that it has now.
func (v *VPC) JoinLattice() {
	defer v.s.lock()()
	for _, t := range v.s.routeTables.where(func(t *routeTable) bool { return t.net == v.net }) {
		t.set("169.254.171.0/24", "VpcLattice")
	}
}

// SetRoute adds or replaces the route to a CIDR of either family or to a prefix list. The target is the ID of a
// gateway, NAT gateway, peering connection, endpoint or network interface.
func (s *Server) SetRoute(tableID, destination, target string) {
	defer s.lock()()
	s.routeTables.must(tableID).set(destination, target)
}

// RemoveRoute removes the route to a destination.
func (s *Server) RemoveRoute(tableID, destination string) {
	defer s.lock()()
	t := s.routeTables.must(tableID)
	t.routes = without(t.routes, *t.mustRoute(destination))
}

// Blackhole marks a route as one whose target is gone. Deleting a NAT gateway or an interface does so by itself.
func (s *Server) Blackhole(tableID, destination string) {
	defer s.lock()()
	s.routeTables.must(tableID).mustRoute(destination).blackhole = true
}

func (v *VPC) addRouteTable(subnetIDs ...string) *routeTable {
	t := &routeTable{id: v.s.newID("rtb"), net: v.net}
	v.s.routeTables.add(t.id, t)
	for _, id := range subnetIDs {
		v.s.subnets.must(id).table = t
	}
	return t
}

func (t *routeTable) set(destination, target string) {
	if !strings.HasPrefix(destination, "pl-") {
		destination = netip.MustParsePrefix(destination).Masked().String()
	}
	if _, known := targetElements[prefixOf(target)]; !known {
		panic("sandbox: " + target + " cannot be the target of a route")
	}
	t.routes = slices.DeleteFunc(t.routes, func(r route) bool { return r.destination == destination })
	t.routes = append(t.routes, route{destination: destination, target: target})
}

func (t *routeTable) mustRoute(destination string) *route {
	i := slices.IndexFunc(t.routes, func(r route) bool { return r.destination == destination })
	if i < 0 {
		panic("sandbox: " + t.id + " has no route to " + destination)
	}
	return &t.routes[i]
}

// orphanRoutes makes blackholes of the VPC's routes to a target that was deleted.
func (c *cloud) orphanRoutes(target string) {
	for _, t := range c.routeTables.rows {
		for i, r := range t.routes {
			t.routes[i].blackhole = r.blackhole || r.target == target
		}
	}
}

func prefixOf(id string) string {
	prefix, _, _ := strings.Cut(id, "-")
	return prefix
}
