package faults

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
)

// point is the nth call of an action. Unlike a position in the log, it stays put when concurrent calls change places.
type point struct {
	action string
	nth    int
	write  bool
}

func points(calls sandbox.Calls) []point {
	all := make([]point, len(calls))
	for i, call := range calls {
		all[i] = point{call.Action, calls[:i+1].Count(call.Action), call.Write}
	}
	return all
}

// mishap is a way for one call to go wrong.
type mishap struct {
	name   string
	kind   sandbox.FaultKind
	repeat sandbox.Repeat
	// heals says that the SDK's retry must save the operation.
	heals bool
	// lockout denies every later call too, so that nothing can be rolled back.
	lockout bool
	// interrupt is Ctrl-C while the reply is on its way. With kill, the state is never saved either.
	interrupt, kill bool
}

func (m mishap) appliesTo(p point) bool {
	return p.write || !m.interrupt && (!m.lockout || m.kind == sandbox.Denied)
}

var mishaps = []mishap{
	{name: "denied", kind: sandbox.Denied},
	{name: "500 and retried", kind: sandbox.ServerError, heals: true},
	{name: "500 on every try", kind: sandbox.ServerError, repeat: sandbox.WithRetries},
	{name: "reply lost and retried", kind: sandbox.ReplyLost, heals: true},
	{name: "reply lost on every try", kind: sandbox.ReplyLost, repeat: sandbox.WithRetries},
	{name: "denied, as is all that follows", kind: sandbox.Denied, lockout: true},
	{name: "reply lost, and all that follows denied", kind: sandbox.ReplyLost, lockout: true},
	{name: "interrupted", kind: sandbox.ReplyLost, interrupt: true},
	{name: "killed", kind: sandbox.ReplyLost, interrupt: true, kill: true},
}

// strike performs the operation with the mishap, and then clears all faults. It describes all that the next command starts from.
func (r *run) strike(at point, m mishap) (outcome string) {
	ctx, interrupt := context.WithCancel(r.tr.ctx)
	defer interrupt()
	fault := r.tr.Inject(sandbox.Fault{Action: at.action, Nth: at.nth, Kind: m.kind, Repeat: m.repeat})
	if m.lockout {
		r.tr.Inject(sandbox.Fault{Repeat: sandbox.Always, Match: func(sandbox.Call) bool { return fault.Hits() > 0 }})
	}
	defer r.tr.After(at.action, func(sandbox.Call) {
		if m.interrupt && fault.Hits() > 0 {
			interrupt()
		}
	})()
	saved := *r.instance
	err := r.perform(ctx, r.change)
	r.tr.ClearFaults()
	switch {
	case fault.Hits() == 0:
		r.tr.fatalf("the call was never made:\n%s", r.tr.Calls())
	case m.heals && err != nil:
		r.tr.fatalf("the retry did not save the operation: %v", err)
	case m.kind == sandbox.Denied && (err == nil || !m.lockout && !strings.Contains(err.Error(), at.action)):
		r.tr.fatalf("want an error that names the action, got %v", err)
	case m.kill:
		*r.instance = saved
	case err == nil:
		r.wantShape("after an apply that succeeded", r.after)
	}
	r.wantNoHarm()
	return claimToken.ReplaceAllString(fmt.Sprintln(r.op, m.kill, r.tainted, r.state, r.tr.Snapshot()), "TOKEN")
}

// sequel is what the user does after a failure.
type sequel struct {
	name string
	run  func(*run)
}

var (
	applyAgain = sequel{"apply", func(r *run) {
		r.wantConvergence(r.op.to(r.w), r.after)
		r.wantCleanDestroy()
	}}
	destroyAtOnce = sequel{"destroy", (*run).wantCleanDestroy}
	goBack        = sequel{"apply the old configuration", func(r *run) {
		r.wantConvergence(r.op.from(r.w), r.before)
		r.wantCleanDestroy()
	}}
	// applyOnly is for killed tag writes, whose originals are left only in the log.
	applyOnly = sequel{"apply", func(r *run) { r.wantConvergence(r.op.to(r.w), r.after) }}
)

func sequels(op operation, m mishap) []sequel {
	switch {
	case m.kill && op.kind == tags && op.name != "delete":
		return []sequel{applyOnly}
	case m.kill:
		return []sequel{applyAgain}
	case op.name == "delete":
		return []sequel{destroyAtOnce, goBack}
	case op.name == "create", op.kind == syncer:
		return []sequel{applyAgain, destroyAtOnce}
	}
	return []sequel{applyAgain, destroyAtOnce, goBack}
}

// The provider remembers nothing between commands, so the sequels run once for
// each state and cloud that faults lead to, however many of them lead there.
func TestEveryCallFailsInTurn(t *testing.T) {
	t.Parallel()
	var calls, faults, distinct atomic.Int64
	var outcomes sync.Map
	b := newBatch(t)
	try := func(ref *reference, at point, m mishap) {
		name := fmt.Sprintf("%s, %s #%d %s", ref.op, at.action, at.nth, m.name)
		b.start(name, func(tr *trial) {
			r := tr.prepare(ref)
			if _, seen := outcomes.LoadOrStore(r.strike(at, m), true); seen {
				return
			}
			distinct.Add(1)
			all := sequels(ref.op, m)
			for _, next := range all[1:] {
				b.start(name+", then "+next.name, func(tr *trial) {
					r := tr.prepare(ref)
					r.strike(at, m)
					next.run(r)
				})
			}
			tr.name += ", then " + all[0].name
			all[0].run(r)
		})
	}
	b.eachOperation(func(ref *reference) {
		for _, at := range points(ref.calls) {
			calls.Add(1)
			for _, m := range mishaps {
				if m.appliesTo(at) {
					faults.Add(1)
					try(ref, at, m)
				}
			}
		}
	})
	b.wait()
	t.Logf("tried %d fault points: %d calls, each failed in up to %d ways, with %d distinct outcomes", faults.Load(), calls.Load(), len(mishaps), distinct.Load())
}

func TestAFailedRefreshIsAnErrorAndNeverDriftOrAGoneResource(t *testing.T) {
	t.Parallel()
	b := newBatch(t)
	b.eachOperation(func(ref *reference) {
		if ref.op.name != "delete" {
			return
		}
		b.start(ref.op.kind, func(tr *trial) {
			tr.must(tr.prepare(ref).refresh())
			for _, at := range points(tr.Calls()) {
				b.start(fmt.Sprintf("%s, %s #%d denied", ref.op.kind, at.action, at.nth), func(tr *trial) {
					r := tr.prepare(ref)
					tr.Inject(sandbox.Fault{Action: at.action, Nth: at.nth})
					if err := r.refresh(); err == nil || !strings.Contains(err.Error(), at.action) {
						tr.fatalf("want an error that names the action, got %v", err)
					}
				})
			}
		})
	})
	b.wait()
}
