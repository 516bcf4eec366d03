// Package reach works out which protocols and ports pass between two classes of interfaces, through security groups,
// network ACLs and routes, and which rules take part. It knows nothing of clusters, and its reasons are values.
package reach

import (
	"net/netip"
	"slices"

	"go4.org/netipx"

	"github.com/ekssg/terraform-provider-ekssg/internal/ipset"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

// Network is one VPC, indexed. It is not safe for concurrent use.
type Network struct {
	// Ranges are the VPC's own addresses.
	Ranges *netipx.IPSet
	// Subnets holds the addresses of each subnet that has some.
	Subnets map[string]DualStack

	facts *topology.Facts
	// amended stands in for some of rules.
	rules, amended map[string][]topology.Rule
	groupsOnly     bool
	// tables and acls are by subnet.
	tables map[string]*table
	acls   map[string]*topology.NetworkACL
	nats   map[string]*topology.NATGateway
	// gatewayTables are by their own IDs and by those of the gateways that they are associated with.
	gatewayTables map[string]*table
	// firewalls holds the subnet of each Network Firewall endpoint. Unlike other appliances, it is known to translate no address.
	firewalls map[string]string
}

// New indexes the facts, which must not change afterwards.
func New(facts *topology.Facts) *Network {
	n := &Network{
		facts: facts, rules: facts.Rules, Subnets: map[string]DualStack{}, gatewayTables: map[string]*table{}, firewalls: map[string]string{},
		tables: map[string]*table{}, acls: map[string]*topology.NetworkACL{}, nats: map[string]*topology.NATGateway{},
	}
	var ranges []netip.Prefix
	var main *table
	for i := range facts.RouteTables {
		t := newTable(&facts.RouteTables[i], facts.PrefixLists)
		for _, id := range t.SubnetIDs {
			n.tables[id] = t
		}
		for _, id := range t.GatewayIDs.With(t.ID) {
			n.gatewayTables[id] = t
		}
		if t.Main {
			main = t
		}
		for _, route := range t.Routes {
			if route.Hop == topology.HopLocal {
				ranges = append(ranges, route.CIDR)
			}
		}
	}
	for id, subnet := range facts.Subnets {
		if ranges = append(ranges, subnet.CIDRs...); n.tables[id] == nil {
			n.tables[id] = main
		}
		if len(subnet.CIDRs) > 0 {
			n.Subnets[id] = NewDualStack(ipset.Of(subnet.CIDRs...), Available)
		}
	}
	n.Ranges = ipset.Of(ranges...)
	for i, acl := range facts.ACLs {
		for _, id := range acl.SubnetIDs {
			n.acls[id] = &facts.ACLs[i]
		}
	}
	for i, nat := range facts.NATGateways {
		n.nats[nat.ID] = &facts.NATGateways[i]
	}
	for _, endpoint := range facts.Endpoints {
		if endpoint.NetworkFirewall && len(endpoint.SubnetIDs) == 1 {
			n.firewalls[endpoint.ID] = endpoint.SubnetIDs[0]
		}
	}
	return n
}

// WithRules returns the same network with other security group rules, and more on top of those. A group that has no
// entry in rules counts as unread.
func (n *Network) WithRules(rules map[string][]topology.Rule, more []topology.Rule) *Network {
	other := *n
	other.rules, other.amended = rules, map[string][]topology.Rule{}
	for _, rule := range more {
		if known, read := other.Rules(rule.GroupID); read {
			other.amended[rule.GroupID] = append(known, rule)
		}
	}
	return &other
}

// Rules returns a group's rules, and whether they were read.
func (n *Network) Rules(groupID string) (rules []topology.Rule, read bool) {
	if rules, read = n.amended[groupID]; !read {
		rules, read = n.rules[groupID]
		rules = slices.Clip(rules)
	}
	return rules, read
}

// GroupsOnly returns the same network without its routes and network ACLs.
func (n *Network) GroupsOnly() *Network {
	other := *n
	other.groupsOnly = true
	return &other
}

// Table returns a subnet's route table, or nil if that is not known.
func (n *Network) Table(subnetID string) *topology.RouteTable {
	if t := n.tables[subnetID]; t != nil {
		return t.RouteTable
	}
	return nil
}

// Evaluate follows connections on the ports from one class to another, in a family that both have. There are several
// ways where routes divide the addresses outside the VPC.
func (n *Network) Evaluate(from, to *Class, f Family, ports topology.Ports) []Way {
	way := Way{From: from, To: to, Family: f, window: spanOf(ports)}
	ways := n.route(way)
	if n.groupsOnly {
		way.Diverted, way.ByTransit = ways[0].Diverted, ways[0].ByTransit
		ways = []Way{way}
	}
	for i := range ways {
		if n.checkGroups(&ways[i]); !n.groupsOnly {
			n.checkACLs(&ways[i])
		}
	}
	return ways
}
