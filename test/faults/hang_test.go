package faults

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
)

// promptly tells an end that we caused from the SDK's own, which takes a minute a try. It is loose, for loaded machines.
const promptly = 45 * time.Second

var sources = []string{
	"ekssg_primary_security_group", "ekssg_additional_security_groups", "ekssg_node_security_groups",
	"ekssg_connectivity", "ekssg_audit", "ekssg_dependencies",
}

func (tr *trial) wantTimeout(do func() error) {
	tr.t.Helper()
	start := time.Now()
	err := do()
	if took := time.Since(start); err == nil || !strings.HasPrefix(err.Error(), "Timed out") || took > promptly {
		tr.fatalf("want a timeout, got this after %v: %v", took, err)
	}
}

// timing sets a timeout in a planned change and in the state, and leaves the commands around it their default.
func (r *run) timing(timeout string) (restore func()) {
	short := r.attributes(r.parse(r.schema, fmt.Sprintf(`{"timeouts": {"create": %[1]q, "read": %[1]q, "update": %[1]q, "delete": %[1]q}}`, timeout)))["timeouts"]
	none := r.attributes(r.parse(r.schema, `{}`))["timeouts"]
	r.state = r.with(r.state, "timeouts", short)
	r.reference = new(*r.reference)
	r.change = change{r.with(r.change.config, "timeouts", short), r.with(r.change.planned, "timeouts", short)}
	return func() { r.state = r.with(r.state, "timeouts", none) }
}

func TestAHungEndpointEndsAtTheTimeout(t *testing.T) {
	b := newBatch(t)
	b.eachOperation(func(ref *reference) {
		if ref.op.idle() {
			return
		}
		for _, writes := range []int{0, 1} {
			b.start(fmt.Sprintf("%s, hung after %d writes", ref.op, writes), func(tr *trial) {
				r := tr.prepare(ref)
				restore := r.timing("3s")
				// The rollback hangs too.
				tr.Inject(sandbox.Fault{Kind: sandbox.Hang, Repeat: sandbox.Always, Match: func(sandbox.Call) bool {
					return writes == 0 || len(tr.Calls().Writes()) > writes
				}})
				tr.wantTimeout(func() error { return r.perform(tr.ctx, r.change) })
				if writes == 0 && !r.state.IsNull() {
					tr.wantTimeout(r.refresh)
				}
				tr.ClearFaults()
				restore()
				r.wantNoHarm()
				applyAgain.run(r)
			})
		}
	})
	for _, source := range sources {
		b.start(source, func(tr *trial) {
			w, p := newWorld(tr.Server), tr.plugin(defaultRetries)
			tr.Inject(sandbox.Fault{Action: "ec2:*", Kind: sandbox.Hang, Repeat: sandbox.Always})
			tr.wantTimeout(func() error {
				_, err := p.read(source, w.config(`"timeouts": {"read": "1s"}`))
				return err
			})
		})
	}
	b.overlap()
}
