package cleanup

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

// estate is a generated VPC. It knows whose everything is from having built it, not from marks.
type estate struct {
	*world
	random *rand.Rand
	// may holds what a clean-up is allowed to remove, and must what it has no excuse to leave.
	may, must topology.IDs
	// leftGroups are the dead cluster's primary and its controllers' groups.
	leftGroups topology.IDs
	// used are the groups that something else carries, and lent also those that have another reason to stay.
	used, lent topology.IDs
	// references gives the group that each rule of a person or a controller names.
	references map[string]string
	// admitted gives the balancers and target groups that each group of the dead cluster lets in.
	admitted map[string]topology.IDs
	// spared are the words by which a command would name a look-alike, or something that is in use.
	spared []string
}

func (e *estate) chance(oneIn int) bool { return e.random.IntN(oneIn) == 0 }

func pick[T any](e *estate, from ...T) T { return from[e.random.IntN(len(from))] }

// borrow returns one of the dead cluster's groups for someone else to use.
func (e *estate) borrow() string {
	id := pick(e, e.leftGroups.With(e.c.Node, e.c.Additional)...)
	e.lent, e.used = e.lent.With(id), e.used.With(id)
	return id
}

func (e *estate) expose(c *sandbox.Cluster, name, targets string) (sandbox.Exposed, sandbox.ExposeSpec) {
	spec := sandbox.ExposeSpec{
		Controller: pick(e, sandbox.LoadBalancerController, sandbox.AutoModeController, sandbox.LegacyController),
		Type:       pick(e, sandbox.Application, sandbox.Network), TargetsGroup: targets, Port: 1 + e.random.IntN(60000), NoBalancer: e.chance(3),
	}
	spec.DeletionProtection = spec.Controller != sandbox.LegacyController && e.chance(5)
	return c.Expose(name, spec), spec
}

func (e *estate) leakOf(c *sandbox.Cluster, unnamed bool, groups ...string) string {
	return c.Leak(sandbox.LeakSpec{Type: pick(e, "", "", "trunk", "branch"), Groups: groups, Unnamed: unnamed})
}

func (e *estate) buildDeadCluster() {
	e.leftGroups = topology.NewIDs(e.c.Primary)
	for i := range e.random.IntN(4) {
		made, spec := e.expose(e.c.Cluster, fmt.Sprint("app", i), pick(e, e.c.Node, e.c.Primary))
		e.leftGroups, e.references[made.Rule] = e.leftGroups.With(made.Frontend, made.Backend), made.Backend
		if parts := append(made.Interfaces, made.ARN, made.TargetGroup); e.spec.DeleteLoadBalancers && !spec.DeletionProtection {
			e.may, e.must = e.may.With(parts...), e.must.With(made.ARN, made.TargetGroup)
			e.admitted[spec.TargetsGroup] = e.admitted[spec.TargetsGroup].With(made.ARN, made.TargetGroup)
		} else if !spec.NoBalancer {
			e.lent = e.lent.With(made.Frontend, made.Backend)
		}
	}
	for range e.random.IntN(4) {
		e.must = e.must.With(e.leakOf(e.c.Cluster, false, pick(e, e.c.Node, e.c.Primary, e.Network.DefaultGroup)))
		e.may = e.may.With(e.leakOf(e.c.Cluster, true, e.c.Node))
	}
	if e.chance(4) {
		e.c.Karpenter("orphans", sandbox.PoolSpec{Nodes: 1, Secondary: 1, Groups: []string{e.borrow()}})
	}
	if e.chance(5) {
		e.c.EksctlGroups()
		e.lent = e.lent.With(e.c.Primary)
		for _, rule := range e.rulesNaming(e.c.Primary) {
			if e.spec.RevokeReferences {
				e.references[rule] = e.c.Primary
			}
		}
	}
}

// buildMarked makes one of a maker's things, or someone's look-alike that lacks one mark.
func (e *estate) buildMarked() {
	g := genuines[pick(e, topology.Keys(genuines)...)]
	if !e.chance(3) {
		all := g.lookalikes()
		id, word, _ := e.build(all[pick(e, topology.Keys(all)...)])
		e.used, e.spared = e.used.With(id), append(e.spared, word)
		return
	}
	switch id, _, interfaces := e.build(g.marks); {
	case g.kind == "group":
		e.must = e.must.With(id)
	case g.kind == "interface":
		// One that names no cluster is known by the nodes' group, which a neighbour may share.
		e.may = e.may.With(id)
	case e.spec.DeleteLoadBalancers:
		e.may, e.must = e.may.With(interfaces...), e.must.With(id)
	}
}

// buildInUse has a living cluster depend on something that the dead one made, with no interface to show it.
func (e *estate) buildInUse(name string) {
	other := e.Network.Cluster(name, sandbox.ClusterSpec{})
	if e.chance(2) {
		group := e.borrow()
		launchers[pick(e, topology.Keys(launchers)...)](e.world, other, group)
		e.spared = append(e.spared, group)
		return
	}
	target := sandbox.Target{ID: other.Managed("web", sandbox.PoolSpec{Nodes: 1}).Nodes[0].ID}
	made := e.c.Expose(name, sandbox.ExposeSpec{Controller: pick(e, sandbox.LegacyController, sandbox.LoadBalancerController), Targets: []sandbox.Target{target}})
	e.used, e.lent = e.used.With(made.ARN, made.TargetGroup, made.Frontend, made.Backend), e.lent.With(made.Backend)
	e.spared = append(e.spared, made.Name, made.ARN, made.TargetGroup)
}

// rulesNaming returns the IDs of the rules that name a group.
func (e *estate) rulesNaming(groupID string) (ids []string) {
	for fact := range strings.Lines(string(e.Snapshot())) {
		if words := strings.Fields(fact); len(words) > 2 && strings.HasPrefix(words[1], "sgr-") && strings.Contains(strings.Join(words[2:], " "), groupID) {
			ids = append(ids, words[1])
		}
	}
	return ids
}

func (e *estate) buildNeighbour(name string) {
	other := e.Network.ModuleCluster(name, sandbox.ClusterSpec{})
	groups := []string{other.Node}
	if e.chance(2) {
		// It shares a group with the dead cluster, and says so with a tag, or only by running nodes on it.
		shared := e.borrow()
		groups = pick(e, []string{shared}, []string{shared, other.Node})
		if e.chance(2) {
			e.SetTags(shared, sandbox.Tags{other.Key: "shared"})
			if len(e.admitted[shared]) > 0 {
				// The balancers of one controller share the group that the rule names, so any of them may stay.
				for _, ids := range e.admitted {
					e.must = e.must.Without(ids)
				}
			}
		}
	}
	other.SelfManaged(name+"-nodes", sandbox.PoolSpec{Nodes: 1, Secondary: e.random.IntN(2), Groups: groups})
	e.leakOf(other.Cluster, true, groups...)
	e.leakOf(other.Cluster, false, e.borrow())
	e.expose(other.Cluster, "app", groups[0])
	if e.chance(3) {
		other.DeleteLeavingPrimary()
	}
}

// buildNamesake leaves, in another VPC, what an earlier cluster of the same name left there.
func (e *estate) buildNamesake() {
	earlier := e.VPC(sandbox.VPCSpec{}).ModuleCluster(e.c.Name, sandbox.ClusterSpec{})
	e.leakOf(earlier.Cluster, false, earlier.Primary)
	e.expose(earlier.Cluster, "app", earlier.Node)
	earlier.DeleteLeavingPrimary()
}

func (e *estate) buildStranger(n int) {
	name, v := fmt.Sprint("k8s-own", n), e.Network
	pick(e,
		func() {
			v.Interface(sandbox.InterfaceSpec{Groups: []string{e.borrow()}, Description: "reserved address"})
		},
		func() {
			v.Interface(sandbox.InterfaceSpec{Groups: []string{e.borrow()}, Description: "appliance", Tags: sandbox.Tags{
				"cluster.k8s.amazonaws.com/name": e.c.Name, "node.k8s.amazonaws.com/instance_id": "i-0123456789abcdef0",
			}})
		},
		func() {
			v.Interface(sandbox.InterfaceSpec{Groups: []string{e.borrow()}, Description: "aws-K8S-i-0123456789abcdef0", Requester: "a-service", Detached: true})
		},
		func() {
			v.ServiceInterface(pick(e, sandbox.RDS, sandbox.EFS, sandbox.Lambda), sandbox.InterfaceSpec{Groups: []string{e.borrow()}, Detached: e.chance(2)})
		},
		func() { v.Endpoint(fmt.Sprint("service", n), sandbox.EndpointSpec{Groups: []string{e.borrow()}}) },
		func() {
			v.Group(name, pick(e, sandbox.Tags{e.c.Key: "owned"}, sandbox.Tags{"eks:eks-cluster-name": e.c.Name}))
		},
		func() {
			tags := pick(e, sandbox.Tags{e.c.Key: "owned"}, sandbox.Tags{"eks:eks-cluster-name": e.c.Name}, nil)
			balancer := v.Balancer(name, sandbox.BalancerSpec{Groups: []string{e.Group(name)}, Tags: tags, Type: pick(e, sandbox.Application, sandbox.Network)})
			v.TargetGroup(name, sandbox.TargetGroupSpec{Balancer: pick(e, "", balancer.ARN), Tags: tags})
		},
		func() { v.Balancer(name, sandbox.BalancerSpec{Groups: []string{e.borrow()}}) },
		func() {
			named := pick(e, e.leftGroups.With(e.c.Node)...)
			rule := e.AddRule(e.Group(name), pick(e, kit.HTTPS(named), sandbox.Egress("tcp", 80, 80, named), sandbox.Ingress(sandbox.AllProtocols, -1, -1, named)))
			if e.spec.RevokeReferences {
				e.references[rule] = named
			} else {
				e.lent = e.lent.With(named)
			}
		},
	)()
}

func TestNothingOfALiveClusterOrAStrangerIsEverRemoved(t *testing.T) {
	removedInAll := 0
	for seed := range uint64(40) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			virtual(t, func(w *world) {
				e := &estate{world: w, random: rand.New(rand.NewPCG(seed, 14)), references: map[string]string{}, admitted: map[string]topology.IDs{}}
				w.SetLinger(0)
				w.spec.RevokeReferences, w.spec.DeleteLoadBalancers = e.chance(2), e.chance(2)
				w.c.DeleteLeavingPrimary()
				if e.chance(2) {
					e.buildNamesake()
				}
				e.buildDeadCluster()
				for _, name := range []string{"sho", "shop-2", "Shop"} {
					if e.chance(2) {
						e.buildNeighbour(name)
					}
				}
				for n := range e.random.IntN(6) {
					e.buildStranger(n)
				}
				for range 2 + e.random.IntN(6) {
					e.buildMarked()
				}
				if e.chance(2) {
					e.buildInUse("mall")
				}
				removedInAll += e.check()
			})
		})
	}
	if removedInAll < 150 {
		t.Errorf("only %d things were removed in all, so the generator tests too little", removedInAll)
	}
}

// check destroys, and returns how many things went.
func (e *estate) check() int {
	before := e.Snapshot()
	answer := e.askAndDestroy()
	foretold := answer.Removals.IDs()
	e.wantNoCommandFor(answer, e.spared...)

	for fact := range strings.Lines(before.Diff(e.Snapshot())) {
		words := strings.Fields(fact)
		id := words[1]
		switch {
		case words[0] != "-":
			e.T.Errorf("something was added: %s", fact)
		case e.leftGroups.Has(id) && !e.Exists(id):
			// A group takes its own rules and tags with it.
		case e.may.Has(id), e.must.Has(id):
		case len(words) > 2 && e.leftGroups.Has(e.references[words[2]]) && !e.Exists(e.references[words[2]]):
		default:
			e.T.Errorf("this was not the dead cluster's: %s", fact)
		}
	}
	e.wantGone(e.must...)
	e.wantKept(e.used...)
	if len(e.lent) == 0 {
		e.wantGone(e.leftGroups...)
	}
	var written []string
	for _, call := range e.Calls().Writes() {
		for _, param := range []string{"SecurityGroupRuleId.1", "NetworkInterfaceId", "LoadBalancerArn", "LoadBalancerName", "TargetGroupArn", "GroupId"} {
			if id := call.Params.Get(param); id != "" {
				written = append(written, id)
				break
			}
		}
	}
	if slices.Sort(written); !slices.Equal(written, foretold) {
		e.T.Errorf("the destroy wrote to %v, but %v were shown as removable", written, foretold)
	}
	return len(written)
}
