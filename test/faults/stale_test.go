package faults

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
)

// lag is within the time for which the provider doubts a read.
const lag = time.Second

// Staleness stays on throughout, so each command starts in the wake of the one before.
func TestStaleReadsCauseNoFalseDriftLostOriginalOrOrphan(t *testing.T) {
	b := newBatch(t)
	b.eachOperation(func(ref *reference) {
		for _, staleness := range []sandbox.Staleness{
			{Reads: 2}, {For: 2 * lag}, {Reads: 1, Flap: true}, {Reads: 3, Flap: true}, {For: lag, Flap: true},
		} {
			b.start(fmt.Sprintf("%s, %+v", ref.op, staleness), func(tr *trial) {
				r := tr.prepare(ref)
				tr.SetStaleness(staleness)
				tr.must(r.perform(tr.ctx, r.change))
				r.wantShape("after the apply", r.after)
				r.wantNoHarm()
				r.wantEmptyPlan(r.op.to(r.w))
				if r.kind != syncer {
					r.wantConvergence(r.op.from(r.w), r.before)
				}
				r.wantCleanDestroy()
			})
		}
	})
	b.overlap()
}

// A failed write is not confirmed, so its rollback and the next command meet reads that have yet to show it.
func TestStaleReadsAfterAFailedWriteCauseNoLostOriginalOrOrphan(t *testing.T) {
	t.Parallel()
	b := newBatch(t)
	b.eachOperation(func(ref *reference) {
		for _, at := range points(ref.calls.Writes()) {
			for _, kind := range []sandbox.FaultKind{sandbox.Denied, sandbox.ReplyLost} {
				for _, next := range []sequel{applyAgain, destroyAtOnce} {
					b.start(fmt.Sprintf("%s, %s #%d with fault %d, then %s", ref.op, at.action, at.nth, kind, next.name), func(tr *trial) {
						r := tr.prepare(ref)
						// A retry would outwait the lag.
						r.plugin = tr.plugin(noRetry)
						tr.SetStaleness(sandbox.Staleness{For: lag})
						fault := tr.Inject(sandbox.Fault{Action: at.action, Nth: at.nth, Kind: kind})
						if err := r.perform(tr.ctx, r.change); err == nil {
							r.wantShape("after an apply that succeeded", r.after)
						}
						if fault.Hits() == 0 {
							tr.fatalf("the call was never made:\n%s", tr.Calls())
						}
						r.wantNoHarm()
						next.run(r)
					})
				}
			}
		}
	})
	b.wait()
}

// A read from before the create looks like one from after its rollback, and the reads that follow it show the writes.
func TestARollbackIsNotConfirmedByAReadFromBeforeTheWrites(t *testing.T) {
	t.Parallel()
	b := newBatch(t)
	b.eachOperation(func(ref *reference) {
		if ref.op.name != "create" || ref.op.kind == syncer {
			return
		}
		b.start(ref.op.String(), func(tr *trial) {
			r, writes := tr.prepare(ref), points(ref.calls.Writes())
			last := writes[len(writes)-1]
			tr.SetStaleness(sandbox.Staleness{For: lag})
			fault := tr.Inject(sandbox.Fault{Action: last.action, Nth: last.nth})
			var once sync.Once
			tr.After(last.action, func(sandbox.Call) {
				if fault.Hits() > 0 {
					once.Do(func() { time.Sleep(lag / 2) })
				}
			})
			if err := r.perform(tr.ctx, r.change); err == nil || !r.state.IsNull() {
				tr.fatalf("want a create that fails and rolls back, got %v with the state %v", err, r.state)
			}
			time.Sleep(time.Until(tr.Calls().Writes()[0].End.Add(lag + lag/5)))
			applyAgain.run(r)
		})
	})
	b.wait()
}

// The sandbox's replicas have all caught up once a write is confirmed. Here one more answers later, with the past.
func TestOneStaleReadAfterAConfirmedWriteIsDoubted(t *testing.T) {
	t.Parallel()
	relapses := map[string]func(*world) (action string, catchUp func()){
		tags: func(w *world) (string, func()) {
			now := w.Tags(w.cluster.Primary)
			w.SetTags(w.cluster.Primary, sandbox.Tags{"CostCenter": "original-1"})
			w.DeleteTags(w.cluster.Primary, "Team")
			return "ec2:DescribeSecurityGroups", func() { w.SetTags(w.cluster.Primary, now) }
		},
		access: func(w *world) (string, func()) {
			shared := w.IngressRules(w.registry)[0]
			for key, token := range shared.Tags {
				if token != neighbourToken {
					w.DeleteTags(shared.ID, key)
				}
			}
			return "ec2:DescribeSecurityGroupRules", func() { w.SetTags(shared.ID, shared.Tags) }
		},
		syncer: func(w *world) (string, func()) {
			node := w.workers.Nodes[0].ID
			w.SetInterfaceGroups(node, w.cluster.Node)
			return "ec2:DescribeInstances", func() { w.SetInterfaceGroups(node, w.cluster.Node, w.extra) }
		},
	}
	b := newBatch(t)
	b.eachOperation(func(ref *reference) {
		if ref.op.name != "delete" {
			return
		}
		// relapse lasts for one call.
		relapse := func(r *run, command func()) {
			action, catchUp := relapses[r.kind](r.w)
			var once sync.Once
			defer once.Do(catchUp)
			defer r.tr.After(action, func(sandbox.Call) { once.Do(catchUp) })()
			command()
		}
		b.start(ref.op.kind+" refresh", func(tr *trial) {
			r := tr.prepare(ref)
			relapse(r, func() { r.wantEmptyPlan(r.op.from(r.w)) })
		})
		b.start(ref.op.String(), func(tr *trial) {
			r := tr.prepare(ref)
			relapse(r, func() { tr.must(r.perform(tr.ctx, r.change)) })
			r.wantShape("after destroy", r.after)
		})
	})
	b.wait()
}
