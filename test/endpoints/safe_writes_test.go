package endpoints

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"reflect"
	"slices"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/internal/traffic"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

var vpcCount = flag.Uint64("vpcs", 8, "how many generated VPCs the property test of safe writes tries")

var probedPorts = []int{22, 443, 5432, 9092, 10250}

// sharedVPC is a random cluster among strangers, look-alikes, a second cluster, other networks, endpoints and balancers.
type sharedVPC struct {
	*world
	random  *rand.Rand
	hosts   []*host
	packets []packet
	// sources and targets are the places that flows may name, and pools those of the cluster.
	sources, targets, pools []string
	original                ruleBook
	// givenUp is what some configuration allowed to be cut. Taking its entry away later does not reopen it.
	givenUp map[packet]bool
	access  *accessUser
	egress  *egressUser
	// flows, keep and drop are what the last applies that exited 0 were given.
	flows, keep, drop []traffic.Flow
}

func (v *sharedVPC) oneIn(n int) bool {
	return v.random.IntN(n) == 0
}

func (v *sharedVPC) inside(kind hostKind, id string, names ...string) {
	v.hosts = append(v.hosts, &host{kind: kind, address: v.InterfaceAddress(id), groups: v.InterfaceGroups(id), names: append(names, id)})
}

func (v *sharedVPC) outside(kind hostKind, address string, names ...string) {
	v.hosts = append(v.hosts, &host{kind: kind, address: netip.MustParseAddr(address), names: names, lists: names})
}

// guarded returns a new group that admits the cluster, the VPC, another range or nobody.
func (v *sharedVPC) guarded(name string, tags sandbox.Tags) string {
	group := v.Network.Group(name, tags)
	if source := pick(v.random, []string{v.Cluster.Primary, v.Network.CIDR, "10.0.64.0/18", "172.31.0.0/16", ""}); source != "" {
		port := pick(v.random, probedPorts)
		v.AddRule(group, sandbox.Ingress("tcp", port, port+v.random.IntN(2)*5000, source))
	}
	v.targets = append(v.targets, group)
	return group
}

func newSharedVPC(w *world, random *rand.Rand) *sharedVPC {
	v := &sharedVPC{world: w, random: random, access: w.access(""), egress: w.egress(), pools: []string{"pools"}}
	primary := w.Cluster.Primary
	for _, id := range w.Cluster.ControlPlane {
		v.inside(controlPlaneHost, id, "control_plane")
	}
	for i := range 1 + random.IntN(2) {
		name, own := fmt.Sprint("pool", i), v.guarded(fmt.Sprint("nodes", i), nil)
		if v.oneIn(2) {
			w.closeEgress(own)
		}
		groups := pick(random, [][]string{nil, {primary}, {primary, own}})
		for _, node := range w.Cluster.Managed(name, sandbox.PoolSpec{Nodes: 3, Groups: orElse(groups, w.Cluster.Node)}).Nodes {
			v.inside(nodeHost, node.ID, "pools", "managed/"+name)
		}
		v.pools = append(v.pools, "managed/"+name)
	}
	v.addNeighbours()
	v.outside(internetHost, "93.184.216.34", "internet")
	if v.oneIn(3) {
		w.SetRoute(w.Network.MainRouteTable, "10.50.0.0/16", w.Network.Peer(w.VPC(sandbox.VPCSpec{CIDR: "10.50.0.0/16"})))
		v.outside(networkHost, "10.50.0.5")
		v.outside(networkHost, "10.50.9.5")
	}
	if v.oneIn(3) {
		w.Network.Endpoint("dynamodb", sandbox.EndpointSpec{Gateway: true})
		v.outside(gatewayHost, "192.0.2.200", w.AWSPrefixList("dynamodb"))
	}
	v.sources = slices.Concat(v.sources, v.pools, v.pools, []string{"control_plane", "10.50.0.0/24", "10.0.0.0/18"})
	v.targets = slices.Concat(v.targets, v.pools, []string{"control_plane", "10.50.0.0/24", "10.0.0.0/18"})
	v.packets, v.original, v.givenUp = packetsAmong(v.hosts, probedPorts), w.ruleBook(v.hosts), map[packet]bool{}
	return v
}

// orElse gives a pool without groups the module's, if there is one.
func orElse(groups []string, group string) []string {
	if len(groups) == 0 && group != "" {
		return []string{group}
	}
	return groups
}

func (v *sharedVPC) addNeighbours() {
	primary := v.Cluster.Primary
	lookAlike := v.guarded("eks-cluster-sg-"+v.Cluster.Name+"-1234567", sandbox.Tags{v.Cluster.Key: "shared"})
	for i := range 2 {
		id := v.server(fmt.Sprint("payroll", i), lookAlike).ID
		v.inside(strangerHost, id)
		v.sources = append(v.sources, id)
	}
	v.inside(serviceHost, v.Network.ServiceInterface(sandbox.RDS, sandbox.InterfaceSpec{Groups: []string{v.guarded("db", nil)}, Subnet: pick(v.random, v.Network.Subnets)}))
	if v.oneIn(3) {
		groups := pick(v.random, [][]string{{primary}, {primary, v.Group("tools")}})
		v.inside(strangerHost, pick(v.random, []func() string{
			func() string { return v.server("bastion", groups...).ID },
			func() string {
				return v.Network.ServiceInterface(sandbox.Lambda, sandbox.InterfaceSpec{Groups: groups})
			},
		})())
	}
	if v.oneIn(2) {
		blog := v.Network.Cluster("blog", sandbox.ClusterSpec{})
		v.AddRule(blog.Primary, kit.HTTPS(v.Network.CIDR))
		v.inside(serviceHost, blog.ControlPlane[0])
		v.inside(strangerHost, blog.Managed("web", sandbox.PoolSpec{Nodes: 1, Groups: []string{pick(v.random, []string{blog.Primary, blog.Primary, primary})}}).Nodes[0].ID)
	}
	if v.oneIn(2) {
		spec := pick(v.random, []sandbox.BalancerSpec{{Type: sandbox.Network}, {Groups: []string{v.guarded("balancer", nil)}}})
		for _, id := range v.Network.Balancer("internal", spec).Interfaces {
			v.inside(serviceHost, id)
		}
	}
	if v.oneIn(2) {
		for _, id := range v.Network.Endpoint("logs", sandbox.EndpointSpec{Groups: []string{v.guarded("logs", nil)}, NoPrivateDNS: v.oneIn(2)}).Interfaces {
			v.inside(serviceHost, id)
		}
	}
}

func (v *sharedVPC) drawFlows() (flows []traffic.Flow) {
	for len(flows) < 3 {
		f := flow(fmt.Sprint("flow", len(flows)), pick(v.random, v.sources), pick(v.random, v.targets), int32(pick(v.random, probedPorts)))
		f.ExpectBlocked = len(flows) == 2
		if f.From[0].Name != "10.50.0.0/24" || f.To[0].Name != "10.50.0.0/24" {
			flows = append(flows, f)
		}
	}
	if v.oneIn(3) {
		flows[2].To, flows[2].Ports = flows[0].To, flows[0].Ports
	}
	return flows
}

// ours reports whether only the cluster carries the group.
func (v *sharedVPC) ours(group string) bool {
	return !slices.ContainsFunc(v.hosts, func(h *host) bool { return !h.inCluster() && slices.Contains(h.groups, group) })
}

// alike reports whether a host is among the places, or is a part of the cluster that no group tells from one that is.
func (v *sharedVPC) alike(h *host, places []traffic.Place) bool {
	return h.in(places) || h.inCluster() && slices.ContainsFunc(v.hosts, func(other *host) bool {
		return other.inCluster() && other.in(places) && slices.ContainsFunc(other.groups, h.matches)
	})
}

func (v *sharedVPC) mayOpen(p packet, flows []traffic.Flow) bool {
	return slices.ContainsFunc(flows, func(f traffic.Flow) bool {
		return !f.ExpectBlocked && p.onPortOf(f) && v.alike(p.from, f.From) && v.alike(p.to, f.To)
	})
}

// mayCut is true for what drop names, for the ports that keep leaves out of a network that it names, and for the
// internet, which a stranger loses only by an entry that names it.
func (v *sharedVPC) mayCut(p packet) bool {
	names := func(f traffic.Flow) bool {
		return p.to.in(f.To) && (p.to.kind == networkHost || p.to.kind == internetHost && p.from.in(f.From))
	}
	return slices.ContainsFunc(v.drop, p.in) || slices.ContainsFunc(v.keep, names) || p.to.kind == internetHost && p.from.inCluster()
}

func (v *sharedVPC) check(step string) {
	now := v.ruleBook(v.hosts)
	for _, p := range v.packets {
		before, after := v.original.passes(p), now.passes(p)
		asked := slices.ContainsFunc(v.flows, func(f traffic.Flow) bool {
			byName := func(h *host, places []traffic.Place) bool {
				return h.kind >= networkHost || !places[0].Prefix.IsValid()
			}
			return !f.ExpectBlocked && p.in(f) && byName(p.from, f.From) && byName(p.to, f.To)
		})
		v.givenUp[p] = v.egress.state != nil && (v.mayCut(p) || v.givenUp[p])
		switch {
		case before && !after && (!v.givenUp[p] || slices.ContainsFunc(v.keep, p.in)):
			v.T.Fatalf("%s cut %s", step, p)
		case !before && after && !v.mayOpen(p, v.flows):
			v.T.Fatalf("%s opened %s", step, p)
		case !before && after && slices.ContainsFunc(v.flows, func(f traffic.Flow) bool { return f.ExpectBlocked && p.in(f) }):
			v.T.Fatalf("%s opened %s, which must stay blocked", step, p)
		case asked && !after:
			v.T.Fatalf("after %s, %s does not pass", step, p)
		}
	}
	for group, rules := range now {
		named := slices.ContainsFunc(traffic.Places(v.flows), func(place traffic.Place) bool {
			return place.Name == group || slices.ContainsFunc(v.hosts, func(h *host) bool { return !h.inCluster() && h.matches(group) && slices.Contains(h.names, place.Name) })
		})
		if group == v.Cluster.Primary {
			// Its egress is ekssg_egress's to write, whoever carries it.
			rules = v.IngressRules(group)
			named = named || len(rules) == 1
		}
		if !v.ours(group) && !named && !reflect.DeepEqual(rules, v.original[group]) {
			v.T.Fatalf("%s wrote on the stranger's group %s: %+v", step, group, rules)
		}
	}
}

// egressAtRisk reports whether, without the primary's egress, something would lose a way out that keep does not cover.
func (v *sharedVPC) egressAtRisk(keep []traffic.Flow) bool {
	without := v.ruleBook(v.hosts)
	without[v.Cluster.Primary] = v.IngressRules(v.Cluster.Primary)
	return slices.ContainsFunc(v.packets, func(p packet) bool {
		unknown := p.to.kind == networkHost || p.to.kind == internetHost && (p.from.kind == strangerHost || len(keep) == 0)
		return unknown && p.from.matches(v.Cluster.Primary) && !without.passes(p)
	})
}

// accessAtRisk reports whether a flow names a part of the cluster whose every group a stranger carries, or its rules
// could let through some of the blocked flow.
func (v *sharedVPC) accessAtRisk(flows []traffic.Flow) bool {
	shares := slices.ContainsFunc(v.hosts, func(h *host) bool {
		return h.inCluster() && !slices.ContainsFunc(h.groups, v.ours) && h.in(traffic.Places(flows[:2]))
	})
	overlap := func(blocked, wanted []traffic.Place) bool {
		return blocked[0] == wanted[0] || slices.ContainsFunc(v.hosts, func(h *host) bool { return h.in(blocked) && v.alike(h, wanted) })
	}
	return shares || slices.ContainsFunc(flows[:2], func(f traffic.Flow) bool {
		return f.Ports == flows[2].Ports && overlap(flows[2].From, f.From) && overlap(flows[2].To, f.To)
	})
}

// try applies, and reports a refusal, which must come before any write and only where something is at risk.
func (v *sharedVPC) try(apply func() error, atRisk bool) (refusal error) {
	v.ResetCalls()
	if refusal = apply(); refusal != nil {
		if v.WantWrites(0); !atRisk {
			v.T.Fatalf("nothing was at risk, but: %v", refusal)
		}
	}
	return refusal
}

// step returns what it did, for the counts.
func (v *sharedVPC) step() string {
	switch roll := v.random.IntN(8); {
	case roll == 0 && v.access.state != nil:
		v.Must(v.access.destroy())
		v.flows = nil
		return "access destroyed"
	case roll == 1 && v.egress.state != nil:
		v.Must(v.egress.destroy())
		v.keep, v.drop = nil, nil
		return "egress destroyed"
	case roll%2 == 0:
		v.access.spec.Flows = v.drawFlows()
		v.T.Log("flows", v.access.spec.Flows)
		if v.try(v.access.apply, v.accessAtRisk(v.access.spec.Flows)) != nil {
			return "access refused"
		}
		v.flows = v.access.spec.Flows
		v.access.wantSteady()
		return "access applied"
	}
	spec, did := &v.egress.spec, "egress applied"
	spec.Keep, spec.Drop = pick(v.random, [][]traffic.Flow{nil, {keepHTTPS}, {keepHTTPS}}), nil
	if refusal := v.try(v.egress.apply, v.egressAtRisk(spec.Keep)); refusal != nil {
		did = "egress refused"
		if v.oneIn(2) {
			spec.Drop = v.offered(refusal.Error(), "drop")
		}
		for _, entry := range v.offered(refusal.Error(), "keep") {
			if !slices.ContainsFunc(spec.Drop, func(f traffic.Flow) bool { return f.Name == entry.Name }) {
				spec.Keep = append(spec.Keep, entry)
			}
		}
		v.Must(v.egress.apply())
	}
	v.T.Log("keep", spec.Keep, "drop", spec.Drop)
	v.keep, v.drop = spec.Keep, spec.Drop
	v.wantClosed()
	v.egress.wantSteady()
	return did
}

func TestNoWriteCutsOrOpensAnythingThatNobodyAskedFor(t *testing.T) {
	counts := map[string]int{}
	for seed := range *vpcCount {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 18))
			kit.Virtual(t, kit.Spec{Bare: random.IntN(2) == 0}, func(w *kit.World) {
				v := newSharedVPC(&world{World: w}, random)
				unchanged := v.reopened()
				for range 6 {
					did := v.step()
					counts[did]++
					v.check(did)
				}
				if v.egress.state != nil {
					v.Must(v.egress.destroy())
				}
				if v.access.state != nil {
					v.Must(v.access.destroy())
				}
				unchanged()
			})
		})
	}
	t.Log(counts)
	for _, kind := range []string{"access", "egress"} {
		if counts[kind+" applied"] == 0 || counts[kind+" refused"] == 0 {
			t.Errorf("the VPCs must give both applies and refusals of %s: %v", kind, counts)
		}
	}
}
