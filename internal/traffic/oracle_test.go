package traffic

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/reach"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

// packet opens a connection from one host to another.
type packet struct {
	from, to       host
	source, target netip.Addr
	protocol       string
	port           int32
}

func onPort(protocol string, from, to int32, want string, port int32) bool {
	return protocol == "-1" || (protocol == want || protocol == map[string]string{"tcp": "6", "udp": "17"}[want]) && from <= port && port <= to
}

// groupsPass tries a packet against every rule of one end.
func (w *randomWorld) groupsPass(own, peer host, address netip.Addr, direction topology.Direction, p packet) bool {
	for _, group := range own.groups {
		for _, r := range w.survey.Rules[group] {
			if r.Direction == direction && onPort(r.Ports.Protocol, r.Ports.From, r.Ports.To, p.protocol, p.port) && (r.CIDR.Contains(address) || slices.Contains(peer.groups, r.PeerID) ||
				slices.ContainsFunc(w.survey.PrefixLists[r.PrefixListID].Entries, func(p netip.Prefix) bool { return p.Contains(address) })) {
				return true
			}
		}
	}
	return len(own.groups) == 0
}

func (w *randomWorld) aclPasses(subnet string, direction topology.Direction, address netip.Addr, protocol string, port int32) bool {
	i := slices.IndexFunc(w.survey.ACLs, func(acl topology.NetworkACL) bool { return acl.SubnetIDs.Has(subnet) })
	if i < 0 {
		return true
	}
	for _, e := range w.survey.ACLs[i].Entries {
		if e.Direction == direction && e.CIDR.Contains(address) && onPort(e.Ports.Protocol, e.Ports.From, e.Ports.To, protocol, port) {
			return e.Allow
		}
	}
	return false
}

// routed reports whether a subnet has a working route to an address of the office.
func (w *randomWorld) routed(subnet string, address netip.Addr) bool {
	var best *topology.Route
	for _, table := range w.survey.RouteTables {
		for i, route := range table.Routes {
			if table.SubnetIDs.Has(subnet) && route.CIDR.Contains(address) && (best == nil || route.CIDR.Bits() > best.CIDR.Bits()) {
				best = &table.Routes[i]
			}
		}
	}
	return best != nil && !best.Blackhole && best.Hop != topology.HopInternet
}

// samples has a port from each range of from..to that no rule or entry divides.
func samples(from, to int32) []int32 {
	ports := []int32{from}
	for _, edge := range portEdges {
		for _, port := range []int32{edge, edge + 1} {
			if from < port && port <= to && !slices.Contains(ports, port) {
				ports = append(ports, port)
			}
		}
	}
	return ports
}

// replySamples, by whether one is enough. Where all must pass, the edges themselves are too few to count.
var replySamples = map[bool][]int32{true: samples(32768, 60999), false: {32769, 40001}}

// delivers sends a packet and its replies. With some, one reply port at each ACL is enough.
func (w *randomWorld) delivers(p packet, some bool) bool {
	ports := replySamples[some]
	if p.from.translates && p.to.subnet == "" {
		ports = slices.Concat(ports, map[bool][]int32{true: samples(1024, 65535), false: {1024, 5433, 10252, 61000}}[some])
	}
	replies := func(subnet string, direction topology.Direction, address netip.Addr) bool {
		return some == slices.ContainsFunc(ports, func(port int32) bool { return some == w.aclPasses(subnet, direction, address, p.protocol, port) })
	}
	switch {
	case !w.groupsPass(p.from, p.to, p.target, topology.Egress, p) || !w.groupsPass(p.to, p.from, p.source, topology.Ingress, p):
		return false
	case p.from.subnet == p.to.subnet:
		return true
	case p.to.subnet == "" && !w.routed(p.from.subnet, p.target), p.from.subnet == "" && !w.routed(p.to.subnet, p.source):
		return false
	}
	return w.aclPasses(p.from.subnet, topology.Egress, p.target, p.protocol, p.port) && w.aclPasses(p.to.subnet, topology.Ingress, p.source, p.protocol, p.port) &&
		replies(p.to.subnet, topology.Egress, p.source) && replies(p.from.subnet, topology.Ingress, p.target)
}

// count sends every packet of one family between two hosts on one port.
func (w *randomWorld) count(from, to host, v6 bool, protocol string, port int32, some bool) (delivered, sent int) {
	sources, targets := from.v4, to.v4
	if v6 {
		sources, targets = from.v6, to.v6
	}
	for _, source := range sources {
		for _, target := range targets {
			if sent++; w.delivers(packet{from, to, source, target, protocol, port}, some) {
				delivered++
			}
		}
	}
	return delivered, sent
}

// ends returns the hosts of a path. Only nodes serve the kubelet, and pods leave the VPC under their node's
// address. That can be switched off, so a flow that must be blocked does not count on it.
func (w *randomWorld) ends(path Path) (from, to []host) {
	from, to = w.hosts[path.From.Name], w.hosts[path.To.Name]
	if path.Purpose == Kubelet {
		to = w.hosts["nodes of "+path.To.Name]
	}
	if path.From.Pool != nil && path.To.Name == office.String() && !path.ExpectBlocked {
		from = w.hosts["nodes of "+path.From.Name]
	}
	return from, to
}

// oracle sends every packet. A host that exists and is shut out blocks the path. So does one that may come, if no address
// would get it through.
func (w *randomWorld) oracle(path Path) reach.Verdict {
	verdict := reach.Allowed
	sources, targets := w.ends(path)
	for _, from := range sources {
		for _, to := range targets {
			for _, port := range samples(path.Ports.From, path.Ports.To) {
				switch delivered, sent := w.count(from, to, from.v6 != nil && to.v6 != nil, path.Ports.Protocol, port, false); {
				case delivered == 0:
					return reach.Blocked
				case delivered < sent:
					verdict = reach.Unknown
				}
			}
		}
	}
	return verdict
}

func (w *randomWorld) anyDelivered(path Path) bool {
	sources, targets := w.ends(path)
	for _, from := range sources {
		for _, to := range targets {
			for _, port := range samples(path.Ports.From, path.Ports.To) {
				for _, v6 := range []bool{false, true} {
					if delivered, _ := w.count(from, to, v6, path.Ports.Protocol, port, true); delivered > 0 {
						return true
					}
				}
			}
		}
	}
	return false
}

func flowOf(from, to string, ports topology.Ports) Flow {
	source, _ := ParsePlace(from)
	target, _ := ParsePlace(to)
	return Flow{Name: from + ">" + to, From: []Place{source}, To: []Place{target}, Ports: ports}
}

var oracleFlows = []Flow{
	flowOf(office.String(), "control_plane", topology.HTTPS),
	flowOf("pools", office.String(), topology.OnePort("udp", 53)),
	flowOf("control_plane", "pools", topology.Ports{Protocol: "tcp", From: 442, To: 5432}),
}

// judged returns the paths whose ends the oracle knows host by host.
func (w *randomWorld) judged() []Path {
	paths := New(context.Background(), &w.survey).Check(Options{WebhookPorts: []int32{5432}, Flows: oracleFlows}).Paths
	return slices.DeleteFunc(paths, func(p Path) bool { return p.Purpose == AWSService })
}

func TestVerdictsAgreeWithSendingEveryPacket(t *testing.T) {
	t.Parallel()
	seen := map[string]bool{}
	for seed := range uint64(250) {
		w := newRandomWorld(seed)
		for _, path := range w.judged() {
			if want := w.oracle(path); path.Verdict != want {
				t.Fatalf("seed %d: %s from %s to %s is %s (%s), want %s", seed, path.Ports, path.From.Name, path.To.Name, path.Verdict, path.Reason(), want)
			}
			seen[fmt.Sprint(path.Verdict, path.Purpose, w.survey.Cluster.IPv6)] = true
			seen[fmt.Sprint(path.BlockedBy())] = true
		}
	}
	// Three verdicts for seven purposes in two families, and every set of the three layers.
	if len(seen) != 3*7*2+8 {
		t.Errorf("the worlds do not give every verdict, purpose, family and set of layers: %v", topology.Keys(seen))
	}
}

func TestAFlowCountsAsBlockedOnlyIfNoPacketGetsThrough(t *testing.T) {
	t.Parallel()
	seen := map[reach.Verdict]int{}
	for seed := range uint64(250) {
		w := newRandomWorld(seed)
		network := New(t.Context(), &w.survey)
		for _, flow := range oracleFlows {
			flow.ExpectBlocked = true
			for _, path := range network.Paths(flow) {
				if seen[path.Verdict]++; path.Holds() == w.anyDelivered(path) || path.Verdict == reach.Unknown {
					t.Fatalf("seed %d: %s is %s (%s)", seed, flow.Name, path.Verdict, path.Reason())
				}
			}
		}
	}
	if seen[reach.Allowed] < 100 || seen[reach.Blocked] < 100 {
		t.Errorf("the worlds are one-sided: %v", seen)
	}
}

func TestMissingRulesTakeThePathThroughTheGroups(t *testing.T) {
	t.Parallel()
	for seed := range uint64(12) {
		for i, path := range newRandomWorld(seed).judged() {
			if (path.VerdictOf(reach.GroupLayer) == reach.Allowed) != (len(path.Missing) == 0) {
				t.Fatalf("seed %d: a path that is %s misses %v", seed, path.Reason(), path.Missing)
			}
			if len(path.Missing) == 0 {
				continue
			}
			w := newRandomWorld(seed)
			w.survey.ACLs, w.survey.RouteTables = nil, []topology.RouteTable{{
				SubnetIDs: topology.Keys(w.survey.Subnets), Routes: []topology.Route{{CIDR: office, Hop: topology.HopTransit}},
			}}
			for _, m := range path.Missing {
				w.survey.Rules[m.GroupID] = append(w.survey.Rules[m.GroupID], m.Rule())
			}
			if after := w.judged()[i]; after.Verdict != reach.Allowed || w.oracle(after) != reach.Allowed {
				t.Fatalf("seed %d: with %v the path is %s (%s), and %s by the oracle", seed, path.Missing, after.Verdict, after.Reason(), w.oracle(after))
			}
		}
	}
}

// Sorting a large target into sets must change nothing, so each pool's path to all is compared with its paths to each.
func TestAPathToManyPoolsIsTheSumOfThePathsToEach(t *testing.T) {
	t.Parallel()
	seen := map[reach.Verdict]int{}
	for seed := range uint64(25) {
		w := newRandomWorld(seed)
		w.addManyPools()
		n := New(t.Context(), &w.survey)
		pools := n.poolsWith(n.hostsAnyPod)
		all := n.allPools(pools)
		for _, from := range pools[:8] {
			ports := pick(w.Rand, topology.HTTPS, topology.Ports{Protocol: "tcp", From: 442, To: 5432})
			var verdict reach.Verdict
			var unreached []*End
			var open reach.PortSet
			var passing, opening topology.IDs
			for _, to := range pools {
				one, access := n.path(from, to, ports, DNS), n.Access(from, to, ports)
				verdict, passing, open, opening = max(verdict, one.Verdict), passing.With(one.RuleIDs...), open.Union(access.Ports), opening.With(access.RuleIDs...)
				if one.Verdict != reach.Allowed {
					unreached = append(unreached, to)
				}
			}
			got, access := n.path(from, all, ports, DNS), n.Access(from, all, ports)
			if seen[verdict]++; got.Verdict != verdict || len(Names(unreached).Without(Names(got.Unreached))) > 0 || verdict == reach.Allowed && !slices.Equal(got.RuleIDs, passing) {
				t.Fatalf("seed %d, %s: %s, short of %s, by %s; want %s, short of %s, by %s", seed, from.Name, got.Verdict, Names(got.Unreached), got.RuleIDs, verdict, Names(unreached), passing)
			}
			if !access.Ports.Equal(open) || len(opening.Without(access.RuleIDs)) > 0 {
				t.Fatalf("seed %d, %s: %s by %s, want %s by %s", seed, from.Name, access.Ports, access.RuleIDs, open, opening)
			}
		}
	}
	if seen[reach.Allowed] < 5 || seen[reach.Blocked] < 5 {
		t.Errorf("the worlds are one-sided: %v", seen)
	}
}
