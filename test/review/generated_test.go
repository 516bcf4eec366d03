package review

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"

	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

// host is one address of an interface that exists or may come. Beyond the VPC it has no subnet.
type host struct {
	// id is empty for one that does not exist yet, and owner is its pool or the control plane.
	id, owner, subnet string
	groups            []string
	address           netip.Addr
	public            bool
	// stale is true for a pod that a node with old groups may yet start.
	stale bool
}

// probe is a port, or for ICMP a type and a code.
type probe struct {
	protocol   string
	port, code int32
}

var probes = []probe{
	{"tcp", 21, 0}, {"tcp", 22, 0}, {"tcp", 80, 0}, {"tcp", 443, 0}, {"tcp", 500, 0}, {"udp", 22, 0}, {"udp", 443, 0},
	{"icmp", 8, 0}, {"icmp", 3, 4}, {"icmp", 3, 1}, {"icmp", 5, 0}, {"50", -1, -1},
}

// generated is a small VPC: as a survey for the product, and address by address for the oracle.
type generated struct {
	*rand.Rand
	survey topology.Survey
	// present exist, future are the cluster's that may come, and bare have no groups: free addresses and those outside.
	present, future, bare []host
	free                  map[string][]netip.Addr
	dual                  bool
}

const groupCount, subnetCount = 7, 3

var outsideAddresses = []string{"10.0.0.32", "10.0.0.33", "10.0.0.35", "10.9.9.9", "192.168.1.1", "203.0.113.0", "203.0.113.1", "203.0.113.200", "8.8.8.8", "200.1.1.1", "2606::1"}

func pick[T any](g *generated, items ...T) T { return items[g.IntN(len(items))] }

func groupID(n int) string { return fmt.Sprintf("sg-%08x", n) }

// groups leaves the last two groups to nobody.
func (g *generated) groups() topology.IDs {
	return topology.NewIDs([]string{groupID(g.IntN(groupCount - 2)), groupID(g.IntN(groupCount - 2))}[g.IntN(3)/2:]...)
}

func (g *generated) subnet() string { return fmt.Sprint("subnet-", g.IntN(subnetCount)) }

func (g *generated) cidr() netip.Prefix {
	switch n := g.IntN(10); {
	case n < 2:
		return netip.MustParsePrefix(pick(g, "0.0.0.0/0", "0.0.0.0/0", "10.0.0.0/8", "10.0.0.0/27", "::/0"))
	case n < 4:
		return netip.MustParsePrefix(pick(g, "0.0.0.0/1", "128.0.0.0/1", "203.0.113.0/24", "203.0.113.1/32", "10.0.0.0/28", "10.0.0.16/28"))
	case n < 5 && g.dual:
		return netip.PrefixFrom(netip.MustParseAddr(fmt.Sprintf("2600:1::%x", g.IntN(24))), pick(g, 128, 126, 125, 120)).Masked()
	}
	return netip.PrefixFrom(netip.MustParseAddr(fmt.Sprint("10.0.0.", g.IntN(36))), pick(g, 32, 32, 31, 30, 29, 28)).Masked()
}

func (g *generated) ports() topology.Ports {
	return pick(g, topology.AllTraffic, topology.AllTraffic, topology.PortsOf("tcp", 22, 22), topology.PortsOf("tcp", 22, 80), topology.PortsOf("tcp", 81, 443),
		topology.PortsOf("tcp", 22, 443), topology.PortsOf("tcp", 0, 65535), topology.PortsOf("udp", 0, 100), topology.PortsOf("50", -1, -1),
		topology.PortsOf("icmp", -1, -1), topology.PortsOf("icmp", 3, -1), topology.PortsOf("icmp", 3, 4), topology.PortsOf("icmp", 8, 0))
}

func generate(seed uint64) *generated {
	g := &generated{Rand: rand.New(rand.NewPCG(seed, 23)), free: map[string][]netip.Addr{}}
	g.dual = g.IntN(4) == 0
	s := &g.survey
	s.Read = append(topology.AWSParts(), topology.PartGroupUses)
	s.Cluster = topology.Cluster{Name: "shop", VPCID: "vpc-1", PrivateAccess: true, IPv6: g.dual, PrimaryID: groupID(0), AdditionalIDs: g.groups(), SubnetIDs: topology.IDs{g.subnet()}}
	s.PrefixLists = map[string]topology.PrefixList{"pl-1": {MaxEntries: 2, Entries: []netip.Prefix{netip.MustParsePrefix("10.0.0.8/29"), netip.MustParsePrefix("203.0.113.0/25")}}}
	g.addSubnets()
	g.addGroups()
	g.add("control_plane", s.Cluster.GroupIDs(), s.Cluster.SubnetIDs[0], topology.RoleControlPlane, 1)
	for range 3 {
		g.add("", g.groups(), g.subnet(), topology.RoleLambda, 1+g.IntN(2))
	}
	// With many pools the product judges those that fare alike together.
	for i := range pick(g, 1, 1, 1, 2, 2, 2, 2, 2, 2, 2, 3, 18) {
		g.addPool(fmt.Sprint("pool", i))
	}
	// Whatever the cluster has or would launch can come at any address that is still free.
	for _, like := range slices.Concat(g.future, slices.DeleteFunc(slices.Clone(g.present), func(h host) bool { return h.owner == "" })) {
		for _, like.address = range g.free[like.subnet] {
			like.id = ""
			g.future = append(g.future, like)
		}
	}
	g.future = slices.DeleteFunc(g.future, func(h host) bool { return !h.address.IsValid() })
	for _, subnet := range topology.Keys(g.free) {
		for _, address := range g.free[subnet] {
			g.bare = append(g.bare, host{subnet: subnet, address: address})
		}
	}
	for _, address := range outsideAddresses {
		g.bare = append(g.bare, host{address: netip.MustParseAddr(address)})
	}
	return g
}

// addSubnets makes the first subnet the one whose nodes get public addresses.
func (g *generated) addSubnets() {
	s := &g.survey
	s.Subnets = map[string]topology.Subnet{}
	for i := range subnetCount {
		id, cidrs := fmt.Sprint("subnet-", i), []netip.Prefix{netip.MustParsePrefix(fmt.Sprintf("10.0.0.%d/29", 8*i))}
		if g.dual {
			cidrs = append(cidrs, netip.MustParsePrefix(fmt.Sprintf("2600:1::%x/125", 8*i)))
		}
		for _, cidr := range cidrs {
			for a := cidr.Addr(); cidr.Contains(a); a = a.Next() {
				g.free[id] = append(g.free[id], a)
			}
		}
		s.Subnets[id] = topology.Subnet{ID: id, CIDRs: cidrs, PublicOnLaunch: i == 0}
		table := topology.RouteTable{ID: "rtb-" + id, SubnetIDs: topology.IDs{id}, Routes: []topology.Route{{CIDR: netip.MustParsePrefix("10.0.0.0/27"), Hop: topology.HopLocal}}}
		for _, cidr := range []string{"0.0.0.0/0", "::/0", "10.0.0.32/31", "203.0.113.0/25"} {
			if hop := pick(g, topology.HopInternet, topology.HopInternet, topology.HopTransit, ""); hop != "" {
				table.Routes = append(table.Routes, topology.Route{CIDR: netip.MustParsePrefix(cidr), Hop: hop, TargetID: "gw", Blackhole: g.IntN(10) == 0})
			}
		}
		acl := topology.NetworkACL{ID: "acl-" + id, SubnetIDs: topology.IDs{id}}
		for n := range g.IntN(4) {
			acl.Entries = append(acl.Entries, topology.ACLEntry{Number: int32(n + 1), Direction: pick(g, topology.Ingress, topology.Egress), Allow: g.IntN(4) == 0, Ports: g.ports(), CIDR: g.cidr()})
		}
		for _, direction := range []topology.Direction{topology.Ingress, topology.Egress} {
			for _, cidr := range []string{"0.0.0.0/0", "::/0"} {
				acl.Entries = append(acl.Entries, topology.ACLEntry{Number: int32(100 + len(acl.Entries)), Direction: direction, Allow: true, Ports: topology.AllTraffic, CIDR: netip.MustParsePrefix(cidr)})
			}
		}
		s.RouteTables, s.ACLs = append(s.RouteTables, table), append(s.ACLs, acl)
	}
}

func (g *generated) addGroups() {
	s := &g.survey
	s.Groups, s.Rules = topology.Groups{}, map[string][]topology.Rule{}
	for i := range groupCount {
		id := groupID(i)
		s.Groups[id], s.Rules[id] = topology.Group{ID: id, VPCID: "vpc-1"}, nil
		for n := range 2 + g.IntN(12) {
			rule := topology.Rule{ID: fmt.Sprint("sgr-", i, "-", n), Permission: topology.Permission{GroupID: id, Direction: pick(g, topology.Ingress, topology.Egress), Ports: g.ports()}}
			switch kind := g.IntN(10); {
			case kind < 3:
				rule.PeerID = groupID(g.IntN(groupCount))
			case kind < 4:
				rule.PrefixListID = "pl-1"
			default:
				rule.CIDR = g.cidr()
			}
			s.Rules[id] = append(s.Rules[id], rule)
		}
	}
}

// add makes an interface, unless its subnet is nearly full.
func (g *generated) add(owner string, groups topology.IDs, subnet string, role topology.Role, addresses int) *topology.Interface {
	s := &g.survey
	iface := topology.Interface{ID: fmt.Sprintf("eni-%08x", len(s.Interfaces)), SubnetID: subnet, Role: role, GroupIDs: groups, Clusters: topology.IDs{"shop"}}
	if len(g.free[subnet]) <= len(s.Subnets[subnet].CIDRs)*(addresses+1) {
		return nil
	}
	public := role == topology.RoleInstance && s.Subnets[subnet].PublicOnLaunch
	for _, cidr := range s.Subnets[subnet].CIDRs {
		for range addresses {
			address := pick(g, slices.DeleteFunc(slices.Clone(g.free[subnet]), func(a netip.Addr) bool { return !cidr.Contains(a) })...)
			g.free[subnet], iface.Addresses = slices.DeleteFunc(g.free[subnet], func(a netip.Addr) bool { return a == address }), append(iface.Addresses, address)
			g.present = append(g.present, host{id: iface.ID, owner: owner, subnet: subnet, groups: groups, address: address, public: public})
		}
	}
	if public {
		iface.PublicAddress = netip.MustParseAddr("198.51.100.1")
	}
	s.Interfaces = append(s.Interfaces, iface)
	return &iface
}

func (g *generated) addPool(name string) {
	pool := topology.Pool{
		Kind: topology.Managed, Name: name, Launches: []topology.IDs{g.groups()}, SubnetIDs: topology.NewIDs(g.subnet(), g.subnet()), PublicAddress: topology.PublicBySubnet,
	}
	for range g.IntN(3) {
		groups, first := pick(g, pool.Launches[0], pool.Launches[0], g.groups()), len(g.present)
		if iface := g.add(pool.Key(), groups, pick(g, pool.SubnetIDs...), topology.RoleInstance, 1+g.IntN(2)); iface != nil {
			pool.Nodes = append(pool.Nodes, topology.Node{ID: iface.ID, Interface: iface})
		}
		for i := first; i < len(g.present); i++ {
			g.present[i].stale = !slices.Equal(groups, pool.Launches[0])
		}
	}
	anyPublic := slices.ContainsFunc(g.present, func(h host) bool { return h.owner == pool.Key() && h.public })
	for _, subnet := range pool.SubnetIDs {
		running := slices.ContainsFunc(g.present, func(h host) bool { return h.owner == pool.Key() && h.subnet == subnet && !h.stale })
		// One node with a public address shows that the pool's template may ask for them.
		g.future = append(g.future, host{owner: pool.Key(), subnet: subnet, groups: pool.Launches[0], public: subnet == "subnet-0" || anyPublic && !running})
	}
	g.survey.Pools = append(g.survey.Pools, pool)
}
