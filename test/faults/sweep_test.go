package faults

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
)

// point is the nth call of an action. Unlike a position in the log, it stays put when concurrent calls change places.
type point struct {
	action string
	nth    int
	write  bool
	// final says that after the call only the state knows what the resource did.
	final bool
}

func points(calls sandbox.Calls) []point {
	all := make([]point, len(calls))
	var confirms confirmations
	for i, call := range calls {
		all[i] = point{call.Action, calls[:i+1].Count(call.Action), call.Write, confirms.is(call) || deletesMark(call)}
	}
	return all
}

// mishap is a way for one call to go wrong.
type mishap struct {
	name string
	kind sandbox.FaultKind
	// tries is how many tries of the call fail. The sweep allows two.
	tries int
	// heals says that the retry must save the operation.
	heals bool
	// lockout denies every later call too, so that nothing can be rolled back.
	lockout bool
	// interrupt is Ctrl-C while the reply is on its way. With kill, the state is never saved either.
	interrupt, kill bool
}

// appliesTo leaves out for a read what is no different there: a lost reply is a server error, and a stop loses nothing.
func (m mishap) appliesTo(p point) bool {
	if m.kill && p.final {
		return false
	}
	return p.write || m.kind == sandbox.Denied || m.kind == sandbox.ServerError
}

var mishaps = []mishap{
	{name: "denied", kind: sandbox.Denied, tries: 1},
	{name: "throttled and retried", kind: sandbox.Throttled, tries: 1, heals: true},
	{name: "500 and retried", kind: sandbox.ServerError, tries: 1, heals: true},
	{name: "500 on every try", kind: sandbox.ServerError, tries: 2},
	{name: "reply lost and retried", kind: sandbox.ReplyLost, tries: 1, heals: true},
	{name: "reply lost on every try", kind: sandbox.ReplyLost, tries: 2},
	{name: "denied, as is all that follows", kind: sandbox.Denied, tries: 1, lockout: true},
	{name: "reply lost, and all that follows denied", kind: sandbox.ReplyLost, tries: 1, lockout: true},
	{name: "interrupted", kind: sandbox.ReplyLost, tries: 1, interrupt: true},
	{name: "killed", kind: sandbox.ReplyLost, tries: 1, interrupt: true, kill: true},
}

// strike performs the operation with the mishap, and then clears all faults. It describes all that the next command starts from.
func (r *run) strike(at point, m mishap) (outcome string) {
	ctx, interrupt := context.WithCancel(r.tr.ctx)
	defer interrupt()
	var fault *sandbox.Injected
	fault = r.tr.Inject(sandbox.Fault{
		Action: at.action, Nth: at.nth, Kind: m.kind, Repeat: sandbox.Always, Match: func(sandbox.Call) bool { return fault.Hits() < m.tries },
	})
	if m.lockout {
		r.tr.Inject(sandbox.Fault{Repeat: sandbox.Always, Match: func(sandbox.Call) bool { return fault.Hits() > 0 }})
	}
	defer r.tr.After(at.action, func(sandbox.Call) {
		if m.interrupt && fault.Hits() > 0 {
			interrupt()
		}
	})()
	saved := r.object
	err := r.perform(ctx, r.change)
	r.tr.ClearFaults()
	switch {
	case fault.Hits() == 0:
		r.tr.fatalf("the call was never made:\n%s", r.tr.Calls())
	case m.heals && err != nil:
		r.tr.fatalf("the retry did not save the operation: %v", err)
	case m.kind == sandbox.Denied && !m.lockout && (at.write || !r.op.surveys || err != nil) && !strings.Contains(fmt.Sprint(err, r.warnings), at.action):
		r.tr.fatalf("want an error or a warning that names the action, got %v and %q", err, r.warnings)
	case m.kill:
		r.object = saved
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
)

func sequels(op operation, m mishap) []sequel {
	switch {
	case m.kill, op.name == "delete" && op.lasting:
		return []sequel{applyAgain}
	case op.name == "delete":
		return []sequel{destroyAtOnce, goBack}
	case op.name == "create", op.lasting:
		return []sequel{applyAgain, destroyAtOnce}
	}
	return []sequel{applyAgain, destroyAtOnce, goBack}
}

// sampled says whether to run the nth of an operation's similar trials. A routine run takes one in every few.
func (op operation) sampled(nth, every int) bool {
	if op.surveys {
		every = 3*every + 2
	}
	if testing.Short() {
		every = 5*every + 2
	}
	// The offset has each operation start elsewhere.
	return *full || (nth+len(op.String()))%every == 0
}

// The sequels run once for each state and cloud that faults lead to, however many of them lead there.
func TestEveryCallFailsInTurn(t *testing.T) {
	t.Parallel()
	var calls, faults, distinct atomic.Int64
	t.Cleanup(func() {
		t.Logf("tried %d fault points: %d calls, each failed in up to %d ways, with %d distinct outcomes", faults.Load(), calls.Load(), len(mishaps), distinct.Load())
	})
	eachOperation(t, func(t *testing.T, ref *reference) {
		outcomes := map[string]bool{}
		for i, at := range points(ref.calls) {
			calls.Add(1)
			for j, m := range mishaps {
				if !m.appliesTo(at) || !ref.op.sampled(i*len(mishaps)+j, 13) {
					continue
				}
				faults.Add(1)
				name, all, novel := fmt.Sprintf("%s #%d %s", at.action, at.nth, m.name), sequels(ref.op, m), true
				for k := 0; k < len(all) && novel; k++ {
					ref.try(t, name+", then "+all[k].name, func(r *run) {
						if outcome := r.strike(at, m); k == 0 {
							novel, outcomes[outcome] = !outcomes[outcome], true
						}
						if novel {
							all[k].run(r)
						}
					})
				}
			}
		}
		distinct.Add(int64(len(outcomes)))
	})
}

func TestAFailedRefreshIsAnErrorAndNeverDriftOrAGoneResource(t *testing.T) {
	t.Parallel()
	eachOperation(t, func(t *testing.T, ref *reference) {
		ref.try(t, "refresh", func(r *run) {
			r.tr.must(r.refresh())
			for i, at := range points(r.tr.Calls()) {
				if !ref.op.sampled(i, 1) {
					continue
				}
				fault, before := r.tr.Inject(sandbox.Fault{Action: at.action, Nth: at.nth}), r.state
				// A read that a role may lack is passed over, and must then change nothing.
				if err := r.refresh(); err == nil && !r.state.Equal(before) || err != nil && !strings.Contains(err.Error(), at.action) {
					r.tr.fatalf("with %s #%d denied, want an error that names it; got %v and the state %v", at.action, at.nth, err, r.state)
				}
				fault.Remove()
			}
		})
	}, "delete")
}
