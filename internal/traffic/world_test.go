package traffic

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"

	"github.com/ekssg/terraform-provider-ekssg/internal/reach"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

// host is one interface. One that exists has one address of each family; one
// that is yet to come may get any in its subnet.
type host struct {
	groups []string
	subnet string
	v4, v6 []netip.Addr
	// translates is true on a node, which picks any high port for what leaves the VPC.
	translates bool
}

// randomWorld is a survey, and the same network written out host by host for the oracle.
type randomWorld struct {
	*rand.Rand
	survey topology.Survey
	hosts  map[string][]host
}

const oracleGroups, oracleSubnets = 5, 3

var portEdges = []int32{0, 0, 52, 53, 54, 442, 443, 444, 5432, 10250, 10251, 32768, 40000, 60999, 65535, 65535}

func every(prefix netip.Prefix) []netip.Addr {
	var all []netip.Addr
	for a := prefix.Addr(); prefix.Contains(a); a = a.Next() {
		all = append(all, a)
	}
	return all
}

func pick[T any](r *rand.Rand, items ...T) T {
	return items[r.IntN(len(items))]
}

func (w *randomWorld) group() string  { return fmt.Sprint("sg-", w.IntN(oracleGroups)) }
func (w *randomWorld) subnet() string { return fmt.Sprint("subnet-", w.IntN(oracleSubnets)) }

func (w *randomWorld) groups() topology.IDs {
	return topology.NewIDs([]string{w.group(), w.group(), w.group()}[w.IntN(3):]...)
}

// cidr is anything from one address to the world. Subnets have four addresses each and lie side by side, with the office after them.
func (w *randomWorld) cidr(ipv6 bool) netip.Prefix {
	address := netip.MustParseAddr(fmt.Sprint("10.0.0.", w.IntN(16)))
	if ipv6 {
		address = netip.MustParseAddr(fmt.Sprintf("2001:db8::%x", w.IntN(16)))
	}
	return netip.PrefixFrom(address, address.BitLen()-pick(w.Rand, 0, 1, 1, 1, 2, 2, 3, 4, address.BitLen())).Masked()
}

func (w *randomWorld) rule(group string, n int) topology.Rule {
	rule := topology.Rule{ID: fmt.Sprint("sgr-", group, "-", n), Permission: topology.Permission{GroupID: group, Direction: pick(w.Rand, topology.Ingress, topology.Egress), Ports: topology.PortsOf(pick(w.Rand, "-1", "-1", "-1", "tcp", "6", "udp", "17", "icmp", "50"), -1, -1)}}
	if rule.Ports.Protocol != "-1" && rule.Ports.Protocol != "50" {
		edges := portEdges
		x, y := pick(w.Rand, edges...), pick(w.Rand, edges...)
		rule.Ports.From, rule.Ports.To = min(x, y), max(x, y)
	}
	switch w.IntN(5) {
	case 0:
		rule.PeerID = w.group()
	case 1:
		rule.PrefixListID = pick(w.Rand, "pl-4", "pl-6")
	default:
		rule.CIDR = w.cidr(w.IntN(2) == 0)
	}
	return rule
}

// future is any interface that the subnet may come to hold.
func (w *randomWorld) future(groups topology.IDs, subnet string) host {
	cidrs := w.survey.Subnets[subnet].CIDRs
	h := host{groups: groups, subnet: subnet, v4: every(cidrs[0]), translates: true}
	if len(cidrs) > 1 && w.survey.Cluster.IPv6 {
		h.v6 = every(cidrs[1])
	}
	return h
}

func (w *randomWorld) existing(place string, groups topology.IDs, subnet string, role topology.Role) topology.Interface {
	h := w.future(groups, subnet)
	if role != topology.RoleEndpoint {
		// Pods take further addresses, and other interfaces get replaced.
		w.hosts[place] = append(w.hosts[place], h)
	}
	h.v4 = []netip.Addr{pick(w.Rand, h.v4...)}
	if h.v6 != nil {
		h.v6 = []netip.Addr{pick(w.Rand, h.v6...)}
	}
	w.hosts[place] = append(w.hosts[place], h)
	iface := topology.Interface{
		ID: fmt.Sprint("eni-", len(w.survey.Interfaces)), SubnetID: subnet, Role: role, GroupIDs: groups,
		Clusters: topology.IDs{"demo"}, Addresses: slices.Concat(h.v4, h.v6),
	}
	w.survey.Interfaces = append(w.survey.Interfaces, iface)
	return iface
}

func newRandomWorld(seed uint64) *randomWorld {
	w := &randomWorld{Rand: rand.New(rand.NewPCG(seed, 4)), hosts: map[string][]host{}}
	s := &w.survey
	s.Read = topology.AWSParts()
	s.Cluster = topology.Cluster{
		Name: "demo", PrivateAccess: true, IPv6: w.IntN(2) == 0,
		PrimaryID: w.group(), AdditionalIDs: topology.IDs{w.group()}, SubnetIDs: topology.IDs{w.subnet()},
	}
	s.Subnets, s.Groups, s.Rules = map[string]topology.Subnet{}, topology.Groups{}, map[string][]topology.Rule{}
	for i := range oracleSubnets {
		cidrs := []netip.Prefix{netip.MustParsePrefix(fmt.Sprintf("10.0.0.%d/30", 4*i)), netip.MustParsePrefix(fmt.Sprintf("2001:db8::%x/126", 4*i))}
		s.Subnets[fmt.Sprint("subnet-", i)] = topology.Subnet{CIDRs: cidrs[:pick(w.Rand, 1, 2, 2, 2)]}
	}
	s.PrefixLists = map[string]topology.PrefixList{
		"pl-4": {MaxEntries: 2, Entries: []netip.Prefix{w.cidr(false), w.cidr(false)}}, "pl-6": {IPv6: true, MaxEntries: 2, Entries: []netip.Prefix{w.cidr(true), w.cidr(true)}},
	}
	density := 4 + w.IntN(30)
	for i := range oracleGroups {
		id := fmt.Sprint("sg-", i)
		s.Groups[id], s.Rules[id] = topology.Group{ID: id}, nil
		for n := range w.IntN(density) {
			s.Rules[id] = append(s.Rules[id], w.rule(id, n))
		}
	}
	w.addACLsAndRoutes()
	w.existing("control_plane", s.Cluster.GroupIDs(), s.Cluster.SubnetIDs[0], topology.RoleControlPlane)
	for i := range 1 + w.IntN(2) {
		w.addPool(fmt.Sprint(i))
	}
	iface := w.existing("endpoint/sts", w.groups(), w.subnet(), topology.RoleEndpoint)
	s.Endpoints = []topology.Endpoint{{
		Service: "com.amazonaws.sts", Type: "interface", PrivateDNS: true, IPv6: w.IntN(2) == 0,
		GroupIDs: iface.GroupIDs, SubnetIDs: topology.IDs{iface.SubnetID}, InterfaceIDs: topology.IDs{iface.ID},
	}}
	if !s.Endpoints[0].IPv6 {
		w.hosts["endpoint/sts"][0].v6 = nil
	}
	return w
}

func (w *randomWorld) addPool(name string) {
	pool := topology.Pool{Kind: topology.Managed, Name: name, Launches: []topology.IDs{w.groups()}, SubnetIDs: topology.NewIDs(w.subnet(), w.subnet())}
	for _, subnet := range pool.SubnetIDs {
		w.hosts[pool.Key()] = append(w.hosts[pool.Key()], w.future(pool.Launches[0], subnet))
	}
	for range w.IntN(3) {
		groups := pick(w.Rand, pool.Launches[0], pool.Launches[0], w.groups())
		pool.Nodes = append(pool.Nodes, topology.Node{Interface: new(w.existing(pool.Key(), groups, pick(w.Rand, pool.SubnetIDs...), topology.RoleInstance))})
	}
	w.hosts["nodes of "+pool.Key()] = w.hosts[pool.Key()]
	if w.IntN(4) == 0 {
		pool.Secondary = append(pool.Secondary, new(w.existing(pool.Key(), w.groups(), w.subnet(), topology.RoleCNI)))
	}
	w.hosts["pools"] = append(w.hosts["pools"], w.hosts[pool.Key()]...)
	w.survey.Pools = append(w.survey.Pools, pool)
}

// addManyPools adds pools that share one group and have one each of their own, with rules that are often alike.
func (w *randomWorld) addManyPools() {
	const pools = 16
	own, shared := ownGroups(pools), w.group()
	usual := []topology.Rule{w.rule("", 0), w.rule("", 1), {Permission: topology.Permission{Direction: topology.Ingress, Ports: topology.AllTraffic, PeerID: shared}}}
	w.survey.Pools = w.survey.Pools[:0]
	for _, id := range own {
		w.survey.Groups[id], w.survey.Rules[id] = topology.Group{ID: id}, nil
		linked := topology.Permission{Direction: pick(w.Rand, topology.Ingress, topology.Egress), Ports: topology.AllTraffic, PeerID: pick(w.Rand, id, pick(w.Rand, own...))}
		out := topology.Permission{Direction: topology.Egress, Ports: topology.AllTraffic, PeerID: shared}
		for n, rule := range append(slices.Clone(usual), linked.Rule(), out.Rule()) {
			if rule.ID, rule.GroupID = fmt.Sprint("sgr-", id, "-", n), id; w.IntN(20) > 1 {
				w.survey.Rules[id] = append(w.survey.Rules[id], rule)
			}
		}
		w.survey.Pools = append(w.survey.Pools, topology.Pool{
			Kind: topology.Managed, Name: id, Launches: []topology.IDs{topology.NewIDs(shared, id)}, SubnetIDs: topology.NewIDs(w.subnet(), w.subnet(), w.subnet(), w.subnet()),
		})
	}
}

// office is a network beyond the VPC.
var office = netip.MustParsePrefix("10.0.0.12/30")

// addACLsAndRoutes gives some subnets an ACL that mostly allows, and each a table that may lead to parts of the office.
func (w *randomWorld) addACLsAndRoutes() {
	for _, id := range topology.Keys(w.survey.Subnets) {
		acl := topology.NetworkACL{ID: "acl-" + id, SubnetIDs: topology.IDs{id}}
		for n := range w.IntN(5) {
			like := w.rule("", 0)
			acl.Entries = append(acl.Entries, topology.ACLEntry{
				Number: int32(n + 1), Direction: like.Direction, Allow: w.IntN(2) == 0, Ports: like.Ports, CIDR: w.cidr(w.IntN(2) == 0),
			})
		}
		for _, direction := range []topology.Direction{topology.Ingress, topology.Egress} {
			for _, cidr := range reach.Everywhere {
				if w.IntN(12) > 0 {
					acl.Entries = append(acl.Entries, topology.ACLEntry{Number: int32(100 + len(acl.Entries)), Direction: direction, Allow: true, Ports: topology.AllTraffic, CIDR: cidr})
				}
			}
		}
		if w.IntN(2) == 0 {
			w.survey.ACLs = append(w.survey.ACLs, acl)
		}
		table := topology.RouteTable{ID: "rtb-" + id, SubnetIDs: topology.IDs{id}}
		for _, cidr := range []string{"0.0.0.0/0", "10.0.0.12/30", "10.0.0.12/31", "10.0.0.15/32"} {
			if w.IntN(2) == 0 {
				hop := pick(w.Rand, topology.HopTransit, topology.HopTransit, topology.HopPeering, topology.HopVPN, topology.HopInternet)
				table.Routes = append(table.Routes, topology.Route{CIDR: netip.MustParsePrefix(cidr), Hop: hop, Blackhole: w.IntN(8) == 0})
			}
		}
		w.survey.RouteTables = append(w.survey.RouteTables, table)
	}
	for _, address := range every(office) {
		w.hosts[office.String()] = append(w.hosts[office.String()], host{v4: []netip.Addr{address}})
	}
}
