package faults

import (
	"strings"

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
	in, w := tr.plugin(oneRetry).instance(op.kind), newWorld(tr.Server)
	ref := &reference{op: op, setup: in.plan(op.from(w))}
	tr.must(in.perform(tr.ctx, ref.setup))
	ref.before, ref.change = w.shape(), in.plan(op.to(w))
	tr.ResetCalls()
	tr.must(in.perform(tr.ctx, ref.change))
	ref.calls, ref.after = tr.Calls(), w.shape()
	if op.idle() && len(ref.calls) > 0 || !op.idle() && len(ref.calls.Writes()) < 2 {
		tr.fatalf("want no call if idle, and otherwise enough writes to fail halfway; got:\n%s", ref.calls)
	}
	return ref
}

func (tr *trial) prepare(ref *reference) *run {
	r := &run{instance: tr.plugin(oneRetry).instance(ref.op.kind), reference: ref, w: newWorld(tr.Server)}
	tr.must(r.perform(tr.ctx, ref.setup))
	r.start = tr.Snapshot()
	tr.ResetCalls()
	return r
}

// eachOperation rehearses every operation, and then lets start add trials of it.
func (b *batch) eachOperation(start func(*reference)) {
	for _, op := range operations {
		b.start(op.String(), func(tr *trial) { start(tr.rehearse(op)) })
	}
}

func (r *run) wantShape(when string, want sandbox.Snapshot) {
	r.tr.t.Helper()
	if got := r.w.shape(); got != want {
		r.tr.fatalf("%s, the cloud differs from that of a run without faults:\n%s", when, want.Diff(got))
	}
}

// wantConvergence applies once, and wants the cloud that the configuration stands for and an empty plan.
func (r *run) wantConvergence(config string, want sandbox.Snapshot) {
	r.tr.t.Helper()
	r.mustApply(config)
	r.wantShape("after the next apply", want)
	r.wantEmptyPlan(config)
}

func (r *run) wantCleanDestroy() {
	r.tr.t.Helper()
	r.mustApply(absent)
	if r.kind == syncer {
		// Nodes keep their groups, and an edit that was on its way at an interrupt may land at any time.
		r.wantNoHarm()
	} else if diff := r.w.original.Diff(r.tr.Snapshot()); diff != "" {
		r.tr.fatalf("destroy left:\n%s", diff)
	}
}

// wantNoHarm checks a cloud that may be halfway. What is true both before and
// after the operation must hold, such as a rule that stays, and nothing may be true that is neither.
func (r *run) wantNoHarm() {
	r.tr.t.Helper()
	now := r.tr.Snapshot()
	for fact := range strings.Lines(string(r.start)) {
		if strings.Contains(string(r.after), anonymous(fact)) && !strings.Contains(string(now), fact) {
			r.tr.fatalf("lost what should have stayed: %s", fact)
		}
	}
	for fact := range strings.Lines(anonymous(string(now))) {
		if !strings.Contains(string(r.before), fact) && !strings.Contains(string(r.after), fact) {
			r.tr.fatalf("wrote what nobody asked for: %s", fact)
		}
	}
}
