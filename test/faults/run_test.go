package faults

import (
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
)

// run is an operation that is planned and about to be performed.
type run struct {
	*instance
	*reference
	w *world
	// start is the cloud at that moment.
	start sandbox.Snapshot
}

// reference is how an operation goes when nothing is wrong.
type reference struct {
	op operation
	// setup and change serve in any sandbox, which saves most trials the cost of planning.
	setup, change change
	calls         sandbox.Calls
	before, after sandbox.Snapshot
}

func (tr *trial) rehearse(op operation) *reference {
	in, w := tr.instance(op.kind, oneRetry), newWorld(tr.World, op.subject)
	ref := &reference{op: op, setup: in.plan(op.from(w))}
	tr.must(in.perform(tr.ctx, ref.setup))
	ref.before, ref.change = w.shape(), in.plan(op.to(w))
	tr.ResetCalls()
	tr.must(in.perform(tr.ctx, ref.change))
	ref.calls, ref.after = tr.Calls(), w.shape()
	if op.idle && len(ref.calls) > 0 || !op.idle && len(ref.calls.Writes()) < 2 {
		tr.fatalf("want no call if idle, and otherwise enough writes to fail halfway; got:\n%s", ref.calls)
	}
	return ref
}

// try runs a trial in which the operation is about to be performed.
func (ref *reference) try(t *testing.T, name string, test func(*run)) {
	t.Helper()
	try(t, name, func(tr *trial) {
		r := &run{instance: tr.instance(ref.op.kind, oneRetry), reference: ref, w: newWorld(tr.World, ref.op.subject)}
		tr.must(r.perform(tr.ctx, ref.setup))
		r.start = tr.Snapshot()
		tr.ResetCalls()
		test(r)
	})
}

// rehearsals holds each operation's *reference, which all tests share.
var rehearsals sync.Map

// eachOperation runs a subtest for every operation, or for those with the given names.
func eachOperation(t *testing.T, test func(*testing.T, *reference), names ...string) {
	t.Helper()
	for _, s := range subjects {
		for _, op := range s.operations {
			if len(names) > 0 && !slices.Contains(names, op.name) {
				continue
			}
			t.Run(op.String(), func(t *testing.T) {
				t.Parallel()
				ref, rehearsed := rehearsals.Load(op.String())
				if !rehearsed {
					try(t, "without faults", func(tr *trial) { ref, _ = rehearsals.LoadOrStore(op.String(), tr.rehearse(op)) })
				}
				test(t, ref.(*reference))
			})
		}
	}
}

func (r *run) wantShape(when string, want sandbox.Snapshot) {
	r.tr.T.Helper()
	if got := r.w.shape(); got != want {
		r.tr.fatalf("%s, the cloud differs from that of a run without faults:\n%s", when, want.Diff(got))
	}
}

// wantConvergence applies once, and wants the cloud that the configuration stands for and an empty plan.
func (r *run) wantConvergence(config string, want sandbox.Snapshot) {
	r.tr.T.Helper()
	r.mustApply(config)
	r.wantShape("after the next apply", want)
	r.wantEmptyPlan()
}

func (r *run) wantCleanDestroy() {
	r.tr.T.Helper()
	r.mustApply(absent)
	if r.op.lasting {
		r.wantNoHarm()
	} else if diff := shapeOf(r.w.original).Diff(shapeOf(r.w.Snapshot())); diff != "" {
		r.tr.fatalf("destroy left:\n%s", diff)
	}
}

// wantNoHarm checks a cloud that may be halfway. What is true both before and
// after the operation must hold, such as a rule that stays, and nothing may be true that is neither.
func (r *run) wantNoHarm() {
	r.tr.T.Helper()
	now := withoutMarks(r.tr.Snapshot())
	// Once anonymous, the claims on a rule that goes look like those on its neighbours.
	going := map[string]bool{}
	for fact := range strings.Lines(string(r.start)) {
		stays, rule := strings.Contains(string(r.after), anonymous(fact)), ruleID.FindString(fact)
		if rule != "" && !stays && !strings.Contains(fact, " tag ") {
			going[rule] = true
		}
	}
	for fact := range strings.Lines(string(r.start)) {
		if strings.Contains(string(r.after), anonymous(fact)) && !going[ruleID.FindString(fact)] && !strings.Contains(string(now), fact) {
			r.tr.fatalf("lost what should have stayed: %s", fact)
		}
	}
	for fact := range strings.Lines(anonymous(string(now))) {
		if !strings.Contains(string(r.before), fact) && !strings.Contains(string(r.after), fact) {
			r.tr.fatalf("wrote what nobody asked for: %s", fact)
		}
	}
}
