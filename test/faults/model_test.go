package faults

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
)

const (
	stepsInAHistory = 10
	longLag         = 5 * time.Second
)

// wish is a resource block, and a judge of the cloud that shares no code with the provider.
type wish struct {
	// name tells the block from the others of its kind. By default that is its position.
	name, config string
	// unmet describes something that the block asks for and the cloud lacks.
	unmet func() string
}

// tenant is a cluster with a root module, and so a state, of its own.
type tenant struct {
	*sandbox.Module
	root   *root
	wishes map[*subject][]wish
	// generation is part of each address of a kind, so a new one renames those resources without moved.
	generation map[*subject]int
	// settled says that its last apply exited 0, and that nobody has meddled since.
	settled bool
}

type model struct {
	*world
	*rand.Rand
	tr       *trial
	subjects []*subject
	tenants  []*tenant
	story    []string
}

// some returns at least one of the choices.
func (m *model) some(choices ...string) (chosen []string) {
	mask := 1 + m.IntN(1<<len(choices)-1)
	for i, choice := range choices {
		if mask>>i&1 == 1 {
			chosen = append(chosen, choice)
		}
	}
	return chosen
}

func (m *model) tell(format string, args ...any) {
	m.story = append(m.story, fmt.Sprintf(format, args...))
}

func newModel(tr *trial, seed int) *model {
	m := &model{tr: tr, Rand: rand.New(rand.NewPCG(uint64(seed), 0))}
	all := slices.DeleteFunc(slices.Clone(subjects), func(s *subject) bool { return s.draw == nil })
	// Two kinds at a time meet more often than all would, and the seeds go through every pair.
	first := seed % len(all)
	m.subjects = []*subject{all[first], all[(first+1+seed/len(all)%(len(all)-1))%len(all)]}
	blog := tr.Network.ModuleCluster("blog", sandbox.ClusterSpec{})
	blog.Managed("web", sandbox.PoolSpec{Nodes: 1, Groups: []string{blog.Node}})
	m.world = newWorld(tr.World, m.subjects...)
	for i, cluster := range []*sandbox.Module{tr.Cluster, blog} {
		t := &tenant{Module: cluster, root: tr.root(), wishes: map[*subject][]wish{}, generation: map[*subject]int{}}
		order := rand.New(rand.NewPCG(uint64(seed), uint64(1+i)))
		t.root.lateness = func() time.Duration {
			return []time.Duration{0, 0, 30 * time.Millisecond, time.Second, 8 * time.Second}[order.IntN(5)]
		}
		m.tenants = append(m.tenants, t)
	}
	tr.SetDelay(10 * time.Millisecond)
	return m
}

// declare rewrites the blocks of one kind, and returns their addresses.
func (m *model) declare(t *tenant, s *subject) (addresses []string) {
	maps.DeleteFunc(t.root.blocks, func(_ string, b block) bool { return b.kind == s.kind })
	for i, w := range t.wishes[s] {
		address := fmt.Sprintf("%s.%s_%d", s.kind, cmp.Or(w.name, fmt.Sprint(i)), t.generation[s])
		t.root.blocks[address] = block{kind: s.kind, config: w.config, createBeforeDestroy: m.IntN(3) > 0}
		addresses = append(addresses, address)
		m.tell("    %s %+v", address, t.root.blocks[address])
	}
	return addresses
}

// edit changes a tenant's configuration, and returns what its apply is to replace.
func (m *model) edit(t *tenant) (replace []string) {
	s := m.subjects[m.IntN(len(m.subjects))]
	change, rename, replacing := m.IntN(3) > 0 || t.wishes[s] == nil, m.IntN(4) == 0, m.IntN(3) == 0
	m.tell("%s: %s change=%t rename=%t replace=%t", t.Name, s.kind, change, rename, replacing)
	if change {
		t.wishes[s] = s.draw(m, t)
	}
	if rename {
		t.generation[s]++
	}
	if addresses := m.declare(t, s); replacing {
		return addresses
	}
	return nil
}

// apply reports whether it exited 0. With nothing wrong with AWS, it must.
func (m *model) apply(t *tenant, mayFail bool, replace ...string) bool {
	err := t.root.apply(m.tr.ctx, replace...)
	if t.settled = err == nil; !mayFail {
		m.tr.must(err)
	}
	return t.settled
}

// check holds every settled tenant to its wishes, whoever applied last.
func (m *model) check() {
	for _, t := range m.tenants {
		for s, wishes := range t.wishes {
			for _, w := range wishes {
				if unmet := w.unmet(); unmet != "" && t.settled {
					m.tr.fatalf("%s of %s has exited 0, but %s", s.kind, t.Name, unmet)
				}
			}
		}
	}
}

func (m *model) step() {
	t := m.tenants[max(m.IntN(4)-2, 0)]
	other := m.tenants[1-slices.Index(m.tenants, t)]
	nth, isWrite := 1+m.IntN(3), func(call sandbox.Call) bool { return call.Write }
	switch m.IntN(9) {
	case 0:
		// What a hand has changed on a key that is then given up rightly stays, so the configuration rests here.
		if s := m.subjects[m.IntN(len(m.subjects))]; s.disturb != nil && t.settled && t.wishes[s] != nil {
			m.tell("%s: a hand edit under %s", t.Name, s.kind)
			s.disturb(m, t)
			other.settled = false
		}
		m.apply(t, false)
	case 1:
		replace := m.edit(t)
		m.tell("  killed at write %d, and repeated", nth)
		m.applyKilled(t, nth, replace)
		m.apply(t, false)
	case 2:
		replace := m.edit(t)
		m.tell("  throttled, while %s applies", other.Name)
		m.applyThrottled(t, other, replace)
	case 3, 4:
		replace, kind := m.edit(t), []sandbox.FaultKind{sandbox.Denied, sandbox.ReplyLost}[m.IntN(2)]
		fault := m.Inject(sandbox.Fault{Match: isWrite, Nth: nth, Kind: kind})
		outage := m.Inject(sandbox.Fault{Repeat: sandbox.Always, Match: func(call sandbox.Call) bool { return call.Write && fault.Hits() > 0 }})
		m.tell("  fault %d at write %d, and no write after it: exited 0 = %t", kind, nth, m.apply(t, true, replace...))
		fault.Remove()
		outage.Remove()
	case 5:
		staleness := []sandbox.Staleness{{}, {For: longLag}, {For: time.Second, Flap: true}}[m.IntN(3)]
		m.tell("reads lag by %+v from now on", staleness)
		m.SetStaleness(staleness)
		fallthrough
	default:
		m.apply(t, false, m.edit(t)...)
	}
	m.check()
}

func (m *model) applyKilled(t *tenant, nth int, replace []string) {
	ctx, cancel := context.WithCancel(m.tr.ctx)
	defer cancel()
	var writes atomic.Int32
	var confirms confirmations
	var confirmed atomic.Bool
	unhook := m.After("", func(call sandbox.Call) {
		if confirms.is(call) {
			confirmed.Store(true)
		}
		if call.Write && !deletesMark(call) && int(writes.Add(1)) == nth && !confirmed.Load() {
			t.root.kill()
			cancel()
		}
	})
	_ = t.root.apply(ctx, replace...) // However it ends, the apply is repeated.
	unhook()
	// Nothing records the last write of a killed apply, so nothing can wait for reads to show it.
	time.Sleep(longLag)
}

// applyThrottled holds back one tenant's writes until the other has applied a change of its own.
func (m *model) applyThrottled(t, other *tenant, replace []string) {
	otherReplace := m.edit(other)
	var once sync.Once
	overtake := func() { m.apply(other, false, otherReplace...) }
	var struck atomic.Bool
	fault := m.Inject(sandbox.Fault{Kind: sandbox.Throttled, Match: func(call sandbox.Call) bool { return call.Write }})
	unhook := m.After("", func(call sandbox.Call) {
		if call.Write && fault.Hits() > 0 && struck.CompareAndSwap(false, true) {
			once.Do(overtake)
		}
	})
	m.apply(t, false, replace...)
	unhook()
	fault.Remove()
	once.Do(overtake)
}

// undoable leaves out the groups of interfaces, which a sync does not give back.
func undoable(cloud sandbox.Snapshot) sandbox.Snapshot {
	facts := slices.DeleteFunc(slices.Collect(strings.Lines(string(cloud))), func(fact string) bool { return strings.HasPrefix(fact, "eni-") })
	return shapeOf(sandbox.Snapshot(strings.Join(facts, "")))
}

func TestRandomHistoriesKeepEveryWishAndEndWhereTheyBegan(t *testing.T) {
	t.Parallel()
	count := *seeds
	if testing.Short() {
		count = 2
	}
	for seed := range count {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			try(t, "the history", func(tr *trial) {
				m := newModel(tr, seed)
				defer func() {
					if tr.T.Failed() {
						tr.T.Log("\n" + strings.Join(m.story, "\n"))
					}
				}()
				for range stepsInAHistory {
					m.step()
				}
				for _, t := range m.tenants {
					m.tell("%s: destroy", t.Name)
					t.root.mustDestroy()
					t.settled = false
					m.check()
				}
				if diff := undoable(m.original).Diff(undoable(m.Snapshot())); diff != "" {
					tr.fatalf("the last destroy left:\n%s", diff)
				}
			})
		})
	}
}
