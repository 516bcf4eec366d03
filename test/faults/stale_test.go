package faults

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
)

// Staleness stays on throughout, so each command starts in the wake of the one before.
func TestStaleReadsCauseNoFalseDriftLostOriginalOrOrphan(t *testing.T) {
	t.Parallel()
	eachOperation(t, func(t *testing.T, ref *reference) {
		for i, staleness := range []sandbox.Staleness{
			{For: longLag}, {Reads: 2}, {Reads: 1, Flap: true}, {Reads: 3, Flap: true}, {For: time.Second, Flap: true},
		} {
			if !ref.op.sampled(i, 4) {
				continue
			}
			ref.try(t, fmt.Sprintf("%+v", staleness), func(r *run) {
				r.tr.SetStaleness(staleness)
				r.tr.must(r.perform(r.tr.ctx, r.change))
				r.wantShape("after the apply", r.after)
				r.wantNoHarm()
				r.wantEmptyPlan()
				if !r.op.lasting {
					r.wantConvergence(r.op.from(r.w), r.before)
				}
				r.wantCleanDestroy()
			})
		}
	})
}

// A failed write is not confirmed, so its rollback and the next command meet reads that have yet to show it.
func TestStaleReadsAfterAFailedWriteCauseNoLostOriginalOrOrphan(t *testing.T) {
	t.Parallel()
	eachOperation(t, func(t *testing.T, ref *reference) {
		nth := 0
		for _, at := range points(ref.calls.Writes()) {
			for _, kind := range []sandbox.FaultKind{sandbox.ReplyLost, sandbox.Denied} {
				for _, next := range sequels(ref.op, mishap{}) {
					if nth++; !ref.op.sampled(nth, 11) {
						continue
					}
					ref.try(t, fmt.Sprintf("%s #%d with fault %d, then %s", at.action, at.nth, kind, next.name), func(r *run) {
						r.maxRetries = noRetry
						r.tr.SetStaleness(sandbox.Staleness{For: longLag})
						fault := r.tr.Inject(sandbox.Fault{Action: at.action, Nth: at.nth, Kind: kind})
						if err := r.perform(r.tr.ctx, r.change); err == nil {
							r.wantShape("after an apply that succeeded", r.after)
						}
						if fault.Hits() == 0 {
							r.tr.fatalf("the call was never made:\n%s", r.tr.Calls())
						}
						r.wantNoHarm()
						next.run(r)
					})
				}
			}
		}
	})
}

// A read from before the create looks like one from after its rollback, and the reads that follow it show the writes.
func TestARollbackIsNotConfirmedByAReadFromBeforeTheWrites(t *testing.T) {
	t.Parallel()
	const lag = time.Second
	eachOperation(t, func(t *testing.T, ref *reference) {
		if ref.op.lasting {
			t.Skip("nothing is rolled back")
		}
		ref.try(t, "rollback", func(r *run) {
			tr, writes := r.tr, points(slices.DeleteFunc(ref.calls.Writes(), deletesMark))
			last := writes[len(writes)-1]
			tr.SetStaleness(sandbox.Staleness{For: lag})
			fault := tr.Inject(sandbox.Fault{Action: last.action, Nth: last.nth})
			var slowed atomic.Bool
			tr.After(last.action, func(sandbox.Call) {
				if fault.Hits() > 0 && slowed.CompareAndSwap(false, true) {
					time.Sleep(lag / 2)
				}
			})
			if err := r.perform(tr.ctx, r.change); err == nil || !r.state.IsNull() {
				tr.fatalf("want a create that fails and rolls back, got %v with the state %v", err, r.state)
			}
			time.Sleep(time.Until(tr.Calls().Writes()[0].End.Add(lag + lag/5)))
			applyAgain.run(r)
		})
	}, "create")
}

// The sandbox's replicas have all caught up once a write is confirmed. Here one more answers later, with the past.
func TestOneStaleReadAfterAConfirmedWriteIsDoubted(t *testing.T) {
	t.Parallel()
	// relapse lasts for one call.
	relapse := func(r *run, command func()) {
		action, catchUp := r.op.relapse(r.w)
		var once sync.Once
		defer once.Do(catchUp)
		defer r.tr.After(action, func(sandbox.Call) { once.Do(catchUp) })()
		command()
	}
	eachOperation(t, func(t *testing.T, ref *reference) {
		if ref.op.relapse == nil {
			t.Skip("the subject describes no relapse")
		}
		ref.try(t, "refresh", func(r *run) { relapse(r, func() { r.wantEmptyPlan() }) })
		ref.try(t, "destroy", func(r *run) {
			relapse(r, func() { r.tr.must(r.perform(r.tr.ctx, r.change)) })
			r.wantShape("after destroy", r.after)
		})
	}, "delete")
}
