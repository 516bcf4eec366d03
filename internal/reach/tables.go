package reach

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/ekssg/terraform-provider-ekssg/internal/ipset"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

// table is a route table with its prefix lists spelled out, longest prefix first.
type table struct {
	*topology.RouteTable
	entries []tableEntry
	// unreadable are the prefix lists of its routes whose entries are not known, those of gateway endpoints aside.
	unreadable topology.IDs
	// diverts is true when a route may take traffic between two subnets off the local route.
	diverts bool
	// parts holds how the table divides the addresses that it was asked about.
	parts map[*Addresses][]routed
}

type tableEntry struct {
	cidr  netip.Prefix
	route *topology.Route
}

// routed is the part of a destination that takes one route. route is nil for the part that has none.
type routed struct {
	addresses *Addresses
	route     *topology.Route
	minor     bool
}

func newTable(source *topology.RouteTable, lists map[string]topology.PrefixList) *table {
	t := &table{RouteTable: source, parts: map[*Addresses][]routed{}}
	var listed []tableEntry
	for i := range source.Routes {
		route := &source.Routes[i]
		list, readable := lists[route.PrefixListID]
		for _, cidr := range list.Entries {
			listed = append(listed, tableEntry{cidr, route})
		}
		switch {
		case route.CIDR.IsValid():
			t.entries, t.diverts = append(t.entries, tableEntry{route.CIDR, route}), t.diverts || diverts(route)
		case !readable && route.Hop != topology.HopGatewayEndpoint:
			t.unreadable = t.unreadable.With(route.PrefixListID)
		}
	}
	// Of two routes to the same range, one that names the CIDR beats one that names a prefix list.
	t.entries = append(t.entries, listed...)
	slices.SortStableFunc(t.entries, func(a, b tableEntry) int { return cmp.Compare(b.cidr.Bits(), a.cidr.Bits()) })
	return t
}

func diverts(route *topology.Route) bool {
	// A VPC's ranges are no larger than this, so a shorter route loses to the local one.
	const vpcBits = 16
	return route != nil && (route.Hop == topology.HopAppliance || route.Hop == topology.HopNAT) && route.CIDR.Bits() >= vpcBits
}

// divide splits a class's addresses among the routes that they take.
func (t *table) divide(far *Class, f Family) []routed {
	all := far.Addresses[f]
	if i := slices.IndexFunc(t.Routes, func(r topology.Route) bool { return far.PrefixListID != "" && r.PrefixListID == far.PrefixListID }); i >= 0 && f == IPv4 {
		return []routed{{addresses: all, route: &t.Routes[i]}}
	}
	if t.parts[all] == nil {
		t.parts[all] = t.split(all)
	}
	return t.parts[all]
}

func (t *table) split(all *Addresses) []routed {
	var order []*topology.Route
	taken, left := map[*topology.Route][]netip.Prefix{}, all.Set
	for _, entry := range t.entries {
		if !left.OverlapsPrefix(entry.cidr) {
			continue
		}
		if len(order) == 0 && all.within(entry.cidr) {
			return []routed{{addresses: all, route: entry.route}}
		}
		if taken[entry.route] == nil {
			order = append(order, entry.route)
		}
		matched := ipset.Intersect(left, ipset.Of(entry.cidr))
		taken[entry.route], left = append(taken[entry.route], matched.Prefixes()...), ipset.Subtract(left, matched)
	}
	if !ipset.IsEmpty(left) {
		order, taken[nil] = append(order, nil), left.Prefixes()
	}
	parts, largest := make([]routed, len(order)), 0
	for i, route := range order {
		parts[i] = routed{NewAddresses(ipset.Of(taken[route]...), all.Extent), route, false}
		parts[i].minor = all.Extent == Internet && ipset.Size(parts[i].addresses.Set) < ipset.Size(all.Set)/4
		if ipset.Size(parts[i].addresses.Set) > ipset.Size(parts[largest].addresses.Set) {
			largest = i
		}
	}
	parts[largest].minor = false
	return parts
}
