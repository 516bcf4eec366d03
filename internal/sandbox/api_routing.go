package sandbox

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// targetElements say which element of a route holds each kind of target.
var targetElements = map[string]string{
	"local": "gatewayId", "igw": "gatewayId", "vgw": "gatewayId", "vpce": "gatewayId",
	"eigw": "egressOnlyInternetGatewayId", "nat": "natGatewayId", "tgw": "transitGatewayId",
	"pcx": "vpcPeeringConnectionId", "eni": "networkInterfaceId", "VpcLattice": "gatewayId",
}

func (t *routeTable) subnets() []*subnet {
	return slices.DeleteFunc(slices.Clone(t.net.subnets), func(sub *subnet) bool { return sub.table != t })
}

func (a *acl) subnets() []*subnet {
	return slices.DeleteFunc(slices.Clone(a.net.subnets), func(sub *subnet) bool { return cmp.Or(sub.acl, a.net.defaultACL) != a })
}

func (p patterns) matchSubnet(subnets []*subnet) bool {
	return slices.ContainsFunc(subnets, func(sub *subnet) bool { return p.match(sub.id) })
}

func (s *Server) describeRouteTables(r *request) *apiError {
	return s.xmlPage(r, "routeTableSet", pageLimits{min: 5, max: 100, notWith: "RouteTableId"}, func() (listing, *apiError) {
		sel := selector[*routeTable]{
			idParam: "RouteTableId", id: func(t *routeTable) string { return t.id },
			notFound: notFound("InvalidRouteTableID.NotFound", "routeTable ID"),
			filters: map[string]func(*routeTable, patterns) bool{
				"route-table-id":        func(t *routeTable, p patterns) bool { return p.match(t.id) },
				"vpc-id":                func(t *routeTable, p patterns) bool { return p.match(t.net.id) },
				"association.subnet-id": func(t *routeTable, p patterns) bool { return p.matchSubnet(t.subnets()) },
				"association.main":      func(t *routeTable, p patterns) bool { return p.match(strconv.FormatBool(t == t.net.mainTable)) },
			},
		}
		return selected(s, r, sel, s.routeTables.where(func(t *routeTable) bool { return t.net.usedBy(r.scope()) }), s.writeRouteTable)
	})
}

// writeRouteTable leaves out the subnets that use the main table for want of another, as EC2 does.
func (s *Server) writeRouteTable(b *body, t *routeTable) {
	b.text("routeTableId", t.id)
	b.text("vpcId", t.net.id)
	b.text("ownerId", t.net.owner.account)
	var routes []route
	for _, block := range t.net.blocks {
		routes = append(routes, route{destination: block.String(), target: "local"})
	}
	if t.net.ipv6 {
		routes = append(routes, route{destination: ipv6Block, target: "local"})
	}
	routes = slices.DeleteFunc(routes, func(local route) bool {
		return slices.ContainsFunc(t.routes, func(own route) bool { return own.destination == local.destination })
	})
	writeList(b, "routeSet", "item", append(routes, t.routes...), func(r route) { s.writeRoute(b, r) })

	var associated []string
	for _, sub := range t.subnets() {
		associated = append(associated, sub.id)
	}
	if t.gateway != "" {
		associated = append(associated, t.gateway)
	}
	if t == t.net.mainTable {
		associated = append(associated, t.id)
	}
	writeList(b, "associationSet", "item", associated, func(subject string) {
		if subject != t.id {
			b.text(either(subject == t.gateway, "gatewayId", "subnetId"), subject)
		}
		b.text("routeTableAssociationId", derivedID("rtbassoc", subject))
		b.text("routeTableId", t.id)
		b.flag("main", subject == t.id)
		b.raw("<associationState><state>associated</state></associationState>")
	})
}

func (s *Server) writeRoute(b *body, r route) {
	switch {
	case strings.HasPrefix(r.destination, "pl-"):
		b.text("destinationPrefixListId", r.destination)
	case strings.Contains(r.destination, ":"):
		b.text("destinationIpv6CidrBlock", r.destination)
	default:
		b.text("destinationCidrBlock", r.destination)
	}
	b.text(targetElements[prefixOf(r.target)], r.target)
	if eni := s.interfaces.get(r.target); eni != nil && eni.instance != nil {
		b.text("instanceId", eni.instance.id)
	}
	b.text("state", either(r.blackhole, "blackhole", "active"))
	b.text("origin", either(r.target == "local", "CreateRouteTable", "CreateRoute"))
}

func (s *Server) describeNetworkACLs(r *request) *apiError {
	return s.xmlPage(r, "networkAclSet", pageLimits{min: 5, max: 1000, notWith: "NetworkAclId"}, func() (listing, *apiError) {
		sel := selector[*acl]{
			idParam: "NetworkAclId", id: func(a *acl) string { return a.id },
			notFound: notFound("InvalidNetworkAclID.NotFound", "networkAcl ID"),
			filters: map[string]func(*acl, patterns) bool{
				"network-acl-id":        func(a *acl, p patterns) bool { return p.match(a.id) },
				"vpc-id":                func(a *acl, p patterns) bool { return p.match(a.net.id) },
				"association.subnet-id": func(a *acl, p patterns) bool { return p.matchSubnet(a.subnets()) },
			},
		}
		return selected(s, r, sel, s.acls.where(func(a *acl) bool { return a.net.usedBy(r.scope()) }), (*body).acl)
	})
}

// acl writes the final denials first: EC2 does not promise an order, and a client must sort by number.
func (b *body) acl(a *acl) {
	const finalDenial = 32767
	b.text("networkAclId", a.id)
	b.text("vpcId", a.net.id)
	b.text("ownerId", a.net.owner.account)
	b.flag("default", a == a.net.defaultACL)
	writeList(b, "entrySet", "item", append(a.net.catchAll(finalDenial, true), a.entries...), b.aclEntry)
	writeList(b, "associationSet", "item", a.subnets(), func(sub *subnet) {
		b.text("networkAclAssociationId", derivedID("aclassoc", sub.id))
		b.text("networkAclId", a.id)
		b.text("subnetId", sub.id)
	})
}

func (b *body) aclEntry(e ACLEntry) {
	protocol := protocolName(cmp.Or(e.Protocol, AllProtocols))
	b.number("ruleNumber", e.Number)
	b.text("protocol", cmp.Or(map[string]string{"tcp": "6", "udp": "17", "icmp": "1", "icmpv6": "58"}[protocol], protocol))
	b.text("ruleAction", either(e.Deny, "deny", "allow"))
	b.flag("egress", e.Egress)
	b.text(either(strings.Contains(e.CIDR, ":"), "ipv6CidrBlock", "cidrBlock"), e.CIDR)
	switch protocol {
	case "tcp", "udp":
		b.in("portRange", func() {
			b.number("from", e.From)
			b.number("to", e.To)
		})
	case "icmp", "icmpv6":
		b.raw("<icmpTypeCode><code>-1</code><type>-1</type></icmpTypeCode>")
	}
}

// describeNATGateways shows the participants of a shared VPC none of the owner's.
func (s *Server) describeNATGateways(r *request) *apiError {
	return s.xmlPage(r, "natGatewaySet", pageLimits{min: 5, max: 1000}, func() (listing, *apiError) {
		sel := selector[*natGateway]{
			idParam: "NatGatewayId", id: func(n *natGateway) string { return n.ID },
			notFound: notFound("NatGatewayNotFound", "NAT gateway"),
			filters: map[string]func(*natGateway, patterns) bool{
				"nat-gateway-id": func(n *natGateway, p patterns) bool { return p.match(n.ID) },
				"vpc-id":         func(n *natGateway, p patterns) bool { return p.match(n.net.id) },
				"subnet-id":      func(n *natGateway, p patterns) bool { return p.match(n.Subnet) },
				"state":          func(n *natGateway, p patterns) bool { return p.match(n.state) },
			},
		}
		return selected(s, r, sel, s.natGateways.where(func(n *natGateway) bool { return n.owner == r.scope() }), (*body).natGateway)
	})
}

func (b *body) natGateway(n *natGateway) {
	b.text("natGatewayId", n.ID)
	b.text("vpcId", n.net.id)
	b.nonEmpty("subnetId", n.Subnet)
	b.nonEmpty("routeTableId", n.RouteTable)
	b.defaulted("availabilityMode", either(n.eni == nil, "regional", "zonal"), "zonal")
	b.text("state", n.state)
	b.text("connectivityType", either(n.PublicIP == "", "private", "public"))
	b.raw("<natGatewayAddressSet><item>")
	if n.eni != nil {
		b.text("networkInterfaceId", n.Interface)
		b.address("privateIp", n.eni.ipv4)
	}
	b.nonEmpty("publicIp", n.PublicIP)
	b.raw("<isPrimary>true</isPrimary><status>succeeded</status></item></natGatewayAddressSet>")
}
