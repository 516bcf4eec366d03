package reach

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/ipset"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

// probe is a protocol and a port. There is one for each range that the generated rules can tell apart.
type probe struct {
	protocol string
	port     int32
}

var (
	edges  = []int32{0, 22, 443, 1024, 40000, 65535}
	probes = func() (all []probe) {
		for _, port := range []int32{0, 21, 22, 23, 443, 444, 1024, 1025, 40000, 40001, 65535} {
			all = append(all, probe{"tcp", port}, probe{"udp", port})
		}
		return append(all, probe{"50", -1}, probe{"icmp", -1}, probe{"132", -1})
	}()
)

func (p probe) ports() topology.Ports { return topology.OnePort(p.protocol, p.port) }

func (p probe) in(ports topology.Ports) bool {
	return ports.Protocol == "-1" || ports.Protocol == p.protocol && ports.From <= p.port && p.port <= ports.To
}

func pick[T any](r *rand.Rand, items ...T) T { return items[r.IntN(len(items))] }

func randomPorts(r *rand.Rand) topology.Ports {
	x, y := pick(r, edges...), pick(r, edges...)
	if protocol := pick(r, "-1", "-1", "tcp", "tcp", "udp", "icmp", "50"); protocol != "tcp" && protocol != "udp" {
		return topology.PortsOf(protocol, -1, -1)
	} else {
		return topology.Ports{Protocol: protocol, From: min(x, y), To: max(x, y)}
	}
}

// vpc has three subnets of four addresses, 10.0.0.0 to 10.0.0.11. The next four are outside it.
type vpc struct {
	*rand.Rand
	topology.Facts
}

func (v *vpc) cidr() netip.Prefix {
	return netip.PrefixFrom(netip.AddrFrom4([4]byte{10, 0, 0, byte(v.IntN(16))}), pick(v.Rand, 32, 31, 30, 30, 29, 28, 0)).Masked()
}

func block(i int) netip.Prefix {
	return netip.PrefixFrom(netip.AddrFrom4([4]byte{10, 0, 0, byte(4 * i)}), 30)
}

func newVPC(seed uint64) *vpc {
	v := &vpc{Rand: rand.New(rand.NewPCG(seed, 7))}
	v.Subnets, v.Rules = map[string]topology.Subnet{}, map[string][]topology.Rule{}
	v.PrefixLists = map[string]topology.PrefixList{"pl": {Entries: []netip.Prefix{v.cidr(), v.cidr()}}}
	for _, id := range []string{"a", "b", "c"} {
		v.Rules[id] = nil
		for n := range 2 + v.IntN(10) {
			p := pick(v.Rand, topology.Permission{PeerID: pick(v.Rand, "a", "b", "c")}, topology.Permission{PrefixListID: "pl"}, topology.Permission{CIDR: v.cidr()}, topology.Permission{CIDR: v.cidr()})
			p.GroupID, p.Direction, p.Ports = id, pick(v.Rand, topology.Ingress, topology.Egress), randomPorts(v.Rand)
			v.Rules[id] = append(v.Rules[id], topology.Rule{ID: fmt.Sprint(id, n), Permission: p})
		}
	}
	for i := range 3 {
		id := fmt.Sprint(i)
		v.Subnets[id] = topology.Subnet{CIDRs: []netip.Prefix{block(i)}}
		acl := topology.NetworkACL{SubnetIDs: topology.IDs{id}}
		for range v.IntN(5) {
			acl.Entries = append(acl.Entries, topology.ACLEntry{Direction: pick(v.Rand, topology.Ingress, topology.Egress), Allow: v.IntN(2) == 0, Ports: randomPorts(v.Rand), CIDR: v.cidr()})
		}
		for _, direction := range []topology.Direction{topology.Ingress, topology.Egress} {
			acl.Entries = append(acl.Entries, topology.ACLEntry{Direction: direction, Allow: v.IntN(15) > 0, Ports: topology.AllTraffic, CIDR: Everywhere[IPv4]})
		}
		table := topology.RouteTable{SubnetIDs: topology.IDs{id}}
		if v.IntN(4) == 0 {
			table.Routes = append(table.Routes, topology.Route{CIDR: block((i + 1) % 3), Hop: topology.HopAppliance, TargetID: "eni"})
		}
		for _, cidr := range []string{"10.0.0.15/32", "10.0.0.12/31", "10.0.0.12/30"} {
			if v.IntN(3) > 0 {
				table.Routes = append(table.Routes, topology.Route{CIDR: netip.MustParsePrefix(cidr), Hop: pick(v.Rand, topology.HopTransit, topology.HopPeering), Blackhole: v.IntN(8) == 0})
			}
		}
		v.ACLs, v.RouteTables = append(v.ACLs, acl), append(v.RouteTables, table)
	}
	return v
}

// host is an address with its groups.
type host struct {
	groups  topology.IDs
	address netip.Addr
}

func (h host) subnet() int { return int(h.address.As4()[3] / 4) }

const outside = 3

func (v *vpc) class(block netip.Prefix) (*Class, []host) {
	c := &Class{GroupIDs: topology.NewIDs(pick(v.Rand, "a", "b", "c"), pick(v.Rand, "a", "b", "c", ""))}
	var hosts []host
	var held []netip.Prefix
	for address := block.Addr(); block.Contains(address); address = address.Next() {
		if len(hosts) == 0 || v.IntN(2) == 0 {
			hosts, held = append(hosts, host{c.GroupIDs, address}), append(held, ipset.Single(address))
		}
	}
	if c.Addresses, c.Outside = NewDualStack(ipset.Of(held...), Exact), hosts[0].subnet() == outside; !c.Outside {
		c.SubnetID = fmt.Sprint(hosts[0].subnet())
	}
	return c, hosts
}

// route returns the first route that holds the address. The tables are written longest prefix first.
func (v *vpc) route(from, to host) *topology.Route {
	if from.subnet() != outside {
		for i, route := range v.RouteTables[from.subnet()].Routes {
			if route.CIDR.Contains(to.address) {
				return &v.RouteTables[from.subnet()].Routes[i]
			}
		}
	}
	return nil
}

func (v *vpc) rulesFor(own, peer host, direction topology.Direction, p probe, byGroup bool) (ids []string) {
	for _, id := range own.groups {
		for _, rule := range v.Rules[id] {
			listed := slices.ContainsFunc(v.PrefixLists[rule.PrefixListID].Entries, func(cidr netip.Prefix) bool { return cidr.Contains(peer.address) })
			if rule.Direction == direction && p.in(rule.Ports) && (listed || rule.CIDR.Contains(peer.address) || byGroup && slices.Contains(peer.groups, rule.PeerID)) {
				ids = append(ids, rule.ID)
			}
		}
	}
	return ids
}

func (v *vpc) aclPasses(own, peer host, direction topology.Direction, p probe) bool {
	if own.subnet() == outside || own.subnet() == peer.subnet() {
		return true
	}
	entries := v.ACLs[own.subnet()].Entries
	return entries[slices.IndexFunc(entries, func(e topology.ACLEntry) bool {
		return e.Direction == direction && p.in(e.Ports) && e.CIDR.Contains(peer.address)
	})].Allow
}

// send returns the rules that deliver a packet, or none if it is lost. answered says whether replies return to some
// source port at each ACL, and reliable whether they do to nearly all.
func (v *vpc) send(from, to host, p probe) (ruleIDs []string, answered, reliable bool) {
	out, back := v.route(from, to), v.route(to, from)
	if to.subnet() == outside && (out == nil || out.Blackhole) || from.subnet() == outside && (back == nil || back.Blackhole) {
		return nil, false, false
	}
	diverted, transit := out != nil && out.Hop == topology.HopAppliance, out != nil && out.Hop == topology.HopTransit || back != nil && back.Hop == topology.HopTransit
	egress, ingress := v.rulesFor(from, to, topology.Egress, p, !diverted && !transit), v.rulesFor(to, from, topology.Ingress, p, !diverted)
	if len(egress) == 0 || len(ingress) == 0 || !v.aclPasses(from, to, topology.Egress, p) || !v.aclPasses(to, from, topology.Ingress, p) {
		return nil, false, false
	}
	replies := func(own, peer host, direction topology.Direction) (some, most bool) {
		if p.port < 0 {
			return v.aclPasses(own, peer, direction, p), v.aclPasses(own, peer, direction, p)
		}
		low, one, high := v.aclPasses(own, peer, direction, probe{p.protocol, 32768}), v.aclPasses(own, peer, direction, probe{p.protocol, 40000}), v.aclPasses(own, peer, direction, probe{p.protocol, 60999})
		return low || one || high, low && high
	}
	leaves, mostLeave := replies(to, from, topology.Egress)
	arrives, mostArrive := replies(from, to, topology.Ingress)
	return append(egress, ingress...), leaves && arrives, mostLeave && mostArrive
}

func TestTheSetsAreWhatSendingEveryPacketFinds(t *testing.T) {
	t.Parallel()
	seen := map[[2]bool]int{}
	for seed := range uint64(1500) {
		v := newVPC(seed)
		i := v.IntN(4)
		from, sources := v.class(block(i))
		to, targets := v.class(block(v.IntN(4 - i/outside)))
		all, openings := PortSetOf(topology.AllTraffic), []Opening{}
		for _, way := range New(&v.Facts).Evaluate(from, to, IPv4, topology.AllTraffic) {
			all, openings = all.Intersect(way.All()), append(openings, way.Openings()...)
		}
		var credited, used []string
		for _, opening := range openings {
			credited = append(credited, opening.RuleIDs...)
		}
		for _, p := range probes {
			wantAll, wantAny := true, false
			for _, source := range sources {
				for _, target := range targets {
					ruleIDs, answered, reliable := v.send(source, target, p)
					if wantAll, wantAny = wantAll && reliable, wantAny || answered; answered {
						used = append(used, ruleIDs...)
					}
				}
			}
			if seen[[2]bool{wantAll, wantAny}]++; all.Contains(p.ports()) != wantAll || PortsOf(openings).Contains(p.ports()) != wantAny {
				t.Fatalf("seed %d, %v: all passes on %s and some on %s; want all %t and some %t", seed, p, all, PortsOf(openings), wantAll, wantAny)
			}
		}
		if got, want := topology.NewIDs(credited...), topology.NewIDs(used...); !slices.Equal(got, want) {
			t.Fatalf("seed %d: credited %s, want %s", seed, got, want)
		}
	}
	if len(seen) != 3 || seen[[2]bool{true, true}] < 1000 || seen[[2]bool{false, true}] < 1000 {
		t.Errorf("the VPCs are one-sided: %v", seen)
	}
}
