package endpoints

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
	"github.com/ekssg/terraform-provider-ekssg/internal/traffic"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

// generated is a random cluster among other servers. Every pool and database has a group that no stranger carries, and
// many also have one that a stranger does.
type generated struct {
	*world
	random *rand.Rand
	// shared is the group that the stranger carries.
	shared, stranger string
	pools, databases []string
}

func forGeneratedClusters(t *testing.T, seeds uint64, test func(g *generated)) {
	for seed := range seeds {
		inGeneratedCluster(t, seed, test)
	}
}

func inGeneratedCluster(t *testing.T, seed uint64, test func(g *generated)) {
	t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
		random := rand.New(rand.NewPCG(seed, 13))
		ipv6 := random.IntN(4) == 0
		spec := kit.Spec{Bare: random.IntN(2) == 0, VPC: sandbox.VPCSpec{IPv6: ipv6}, Cluster: sandbox.ClusterSpec{IPv6: ipv6}}
		kit.Virtual(t, spec, func(w *kit.World) { test(generate(&world{World: w}, random)) })
	})
}

func generate(w *world, random *rand.Rand) *generated {
	g := &generated{world: w, random: random, shared: w.Group("monitoring")}
	g.stranger = w.Network.ServiceInterface(sandbox.Lambda, sandbox.InterfaceSpec{Groups: []string{g.shared}})
	own := topology.NewIDs(w.Cluster.Primary, w.Cluster.Node, w.Group("batch"))
	perhapsShared := func(groups ...string) []string {
		return topology.NewIDs(append(groups, pick(random, []string{"", g.shared}))...)
	}
	for i := range 1 + random.IntN(3) {
		name := fmt.Sprint("pool", i)
		w.Pool(name, perhapsShared(pick(random, own), pick(random, own))...)
		g.pools = append(g.pools, "managed/"+name)
	}
	for i := range 2 {
		group := w.Group(fmt.Sprint("db", i))
		g.databases = append(g.databases, w.Network.ServiceInterface(sandbox.RDS, sandbox.InterfaceSpec{Groups: perhapsShared(group)}))
		w.AddRule(group, sandbox.Ingress("tcp", 5432, 5432+random.IntN(3), pick(random, own.With(w.Cluster.Additional))))
	}
	for _, group := range own.With(g.shared).Without(topology.IDs{w.Cluster.Primary}) {
		if random.IntN(3) > 0 {
			w.closeEgress(group)
		}
		w.AddRule(group, sandbox.Ingress(pick(random, []string{"tcp", "udp"}), 9000, 9000+random.IntN(2), pick(random, own.With(w.Cluster.Additional))))
	}
	if random.IntN(2) == 0 {
		w.Endpoint("ecr.api", pick(random, own.With(w.Network.CIDR)))
	}
	return g
}

func (g *generated) flows(count int) (flows []traffic.Flow) {
	inside := slices.Concat(g.pools, []string{"pools", "control_plane"})
	for i := range count {
		from, to := pick(g.random, inside), pick(g.random, slices.Concat(inside, g.databases, []string{"192.0.2.0/24", "s3"}))
		if g.random.IntN(4) == 0 {
			from, to = pick(g.random, append(g.databases, "172.20.0.0/24")), pick(g.random, inside)
		}
		f := flow(fmt.Sprint("flow", i), from, to, pick(g.random, []int32{80, 5432, 9000}))
		f.Ports.To += g.random.Int32N(3)
		flows = append(flows, f)
	}
	return flows
}

// strangersPaths returns what passes to and from the stranger.
func (g *generated) strangersPaths() topology.IDs {
	var flows []traffic.Flow
	others := strings.Join(slices.Concat(g.pools, g.databases, []string{"control_plane", "172.20.0.0/24", "192.0.2.0/24"}), " ")
	for _, port := range []int32{80, 5432, 9000} {
		flows = append(flows, flow("", g.stranger, others, port), flow("", others, g.stranger, port))
	}
	return passing(g.survey(), flows).Where(func(path string) bool { return strings.Contains(path, g.stranger) })
}

func TestEveryFlowPassesAndNoStrangerGains(t *testing.T) {
	forGeneratedClusters(t, 12, func(g *generated) {
		unchanged, before, u := g.Unchanged(), g.strangersPaths(), g.access("", g.flows(3)...)
		for range 2 {
			g.ResetCalls()
			g.Must(u.apply())
			var written []string
			for _, call := range g.Calls().Writes() {
				written = append(written, call.Action+call.Params.Get("GroupId"))
			}
			if len(topology.NewIDs(written...)) != len(written) {
				g.T.Errorf("more than one call for a group and direction: %v", written)
			}
			g.wantPassing(u.spec.Flows...)
			if gained := g.strangersPaths().Without(before); len(gained) > 0 {
				g.T.Errorf("the stranger gained %q through %+v", gained, u.state.Grants)
			}
			u.wantSteady()
			u.spec.Flows = append(g.flows(2), u.spec.Flows[2])
		}
		g.Must(u.destroy())
		unchanged()
	})
}

func TestEveryKeptPathPassesAfterEachWriteOfClosingAndReopening(t *testing.T) {
	forGeneratedClusters(t, 8, func(g *generated) {
		reopened, access := g.reopened(), g.access("", g.flows(3)...)
		g.Must(access.apply())
		kept := slices.Clone(access.spec.Flows)
		for _, from := range append(g.pools, "control_plane") {
			kept = append(kept, flow("", from, "internet", 443), flow("", from, strings.Join(g.databases, " "), 5432), flow("", from, strings.Join(g.pools, " "), 9000))
		}
		stop, u := g.guardPaths(kept...), g.egress(keepHTTPS, flow("mail", "", "198.51.100.0/24", 25))
		g.Must(u.apply())
		g.wantClosed()
		u.wantSteady()
		access.wantSettled()

		later := g.access("later", g.flows(2)...)
		g.Must(later.apply())
		u.wantSettled()
		u.spec.Keep = u.spec.Keep[:1]
		g.Must(u.apply())
		u.wantSteady()
		g.wantPassing(later.spec.Flows...)
		later.wantSettled()

		g.Must(u.destroy())
		g.wantPassing(later.spec.Flows...)
		stop()
		g.together(access.destroy, later.destroy)
		reopened()
	})
}

func TestPoolThatEmptiesAndReturnsLosesNoPath(t *testing.T) {
	forGeneratedClusters(t, 4, func(g *generated) {
		own := g.Group("spot")
		if g.random.IntN(2) == 0 {
			g.closeEgress(own)
		}
		g.AddRule(own, sandbox.Ingress("tcp", 1, 65535, pick(g.random, []string{g.Network.CIDR, g.Cluster.Primary, own})))
		groups := topology.NewIDs(pick(g.random, []string{own, g.Cluster.Primary}), pick(g.random, []string{own, g.Cluster.Primary, g.Cluster.Node, g.shared}))
		spot := g.spot(groups...)
		g.pools = append(g.pools, "karpenter/spot", "karpenter/spot")
		access, egress := g.access("", g.flows(3)...), g.egress(keepHTTPS, flow("mail", pick(g.random, []string{"", "pools"}), "198.51.100.0/24", 25))
		g.Must(access.apply())
		g.Must(egress.apply())
		kept := append(slices.Clone(access.spec.Flows), flow("", "pools", "internet", 443), flow("", "pools", "198.51.100.0/24", 25), flow("", "pools", strings.Join(g.databases, " "), 5432))
		before := passing(g.survey(kept...), kept)

		spot.Delete()
		access.wantNothingToDo()
		egress.wantNothingToDo()
		g.spot(groups...)
		if cut := before.Without(passing(g.survey(kept...), kept)); len(cut) > 0 {
			g.T.Errorf("the pool's next node lacks %q", cut)
		}
		access.wantSettled()
		egress.wantSettled()
	})
}
