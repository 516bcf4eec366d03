package traffic

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/ekssg/terraform-provider-ekssg/internal/lists"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

// table is a route table with its prefix lists spelled out, longest prefix first.
type table struct {
	*topology.RouteTable
	entries []tableEntry
	// unreadable are the prefix lists of its routes whose entries are not known, those of gateway endpoints aside.
	unreadable topology.IDs
	// legs holds how the table divides each space that it was asked about.
	legs map[*space][]leg
}

type tableEntry struct {
	cidr  netip.Prefix
	route *topology.Route
}

// leg is the part of a destination that takes one route. route is nil for the part that has none.
type leg struct {
	space *space
	route *topology.Route
}

func newTable(source *topology.RouteTable, lists map[string]topology.PrefixList) *table {
	t := &table{RouteTable: source, legs: map[*space][]leg{}}
	var listed []tableEntry
	for i := range source.Routes {
		route := &source.Routes[i]
		list, readable := lists[route.PrefixListID]
		for _, cidr := range list.Entries {
			listed = append(listed, tableEntry{cidr, route})
		}
		switch {
		case route.CIDR.IsValid():
			t.entries = append(t.entries, tableEntry{route.CIDR, route})
		case !readable && route.Hop != topology.HopGatewayEndpoint:
			t.unreadable = t.unreadable.With(route.PrefixListID)
		}
	}
	// Of two routes to the same range, one that names the CIDR beats one that names a prefix list.
	t.entries = append(t.entries, listed...)
	slices.SortStableFunc(t.entries, func(a, b tableEntry) int { return cmp.Compare(b.cidr.Bits(), a.cidr.Bits()) })
	return t
}

// divide splits a site's addresses among the routes that they take. Of the internet only the largest part counts, unless
// every part is asked for.
func (t *table) divide(far *site, f family, everyPart bool) []leg {
	all := far.spaces[f]
	if i := slices.IndexFunc(t.Routes, func(r topology.Route) bool { return far.listID != "" && r.PrefixListID == far.listID }); i >= 0 && f == ipv4 {
		return []leg{{all, &t.Routes[i]}}
	}
	if t.legs[all] == nil {
		t.legs[all] = t.split(all)
	}
	if all.extent == vague && !everyPart {
		return []leg{slices.MaxFunc(t.legs[all], func(a, b leg) int { return cmp.Compare(size(a.space.set), size(b.space.set)) })}
	}
	return t.legs[all]
}

func (t *table) split(all *space) []leg {
	var order []*topology.Route
	taken, left := map[*topology.Route][]netip.Prefix{}, all.set
	for _, entry := range t.entries {
		if !left.OverlapsPrefix(entry.cidr) {
			continue
		}
		if len(order) == 0 && all.within(entry.cidr) {
			return []leg{{all, entry.route}}
		}
		matched := intersect(left, setOf(entry.cidr))
		order, taken[entry.route] = lists.AppendNew(order, entry.route), append(taken[entry.route], matched.Prefixes()...)
		left = subtract(left, matched)
	}
	if !isEmpty(left) {
		order, taken[nil] = append(order, nil), left.Prefixes()
	}
	legs := make([]leg, len(order))
	for i, route := range order {
		legs[i] = leg{newSpace(setOf(taken[route]...), all.extent), route}
	}
	return legs
}

// destination is how a route is known in its table.
func destination(route *topology.Route) string {
	if route.CIDR.IsValid() {
		return route.CIDR.String()
	}
	return route.PrefixListID
}

// leadsOn reports whether the hop takes traffic into a network of which nothing can be seen from here.
func leadsOn(hop topology.Hop) bool {
	return hop == topology.HopTransit || hop == topology.HopPeering || hop == topology.HopVPN || hop == topology.HopAppliance
}
