// Package cleanup tests ekssg_cleanup and ekssg_dependencies, which share one verdict.
package cleanup

import (
	"context"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/engine"
	"github.com/ekssg/terraform-provider-ekssg/internal/engine/cleanup"
	"github.com/ekssg/terraform-provider-ekssg/internal/engine/inspect"
	"github.com/ekssg/terraform-provider-ekssg/internal/holders"
	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

func TestMain(m *testing.M) { kit.Main(m) }

const (
	deleteInterface = "ec2:DeleteNetworkInterface"
	deleteGroup     = "ec2:DeleteSecurityGroup"
)

// world is a module's cluster, alive, with a clean-up recorded for it.
type world struct {
	*kit.World
	c     *sandbox.Module
	spec  cleanup.Spec
	state cleanup.State
	// log and warnings are those of the last destroy.
	log      *journal
	warnings string
	// built counts the things whose names have to differ.
	built int
}

// journal is an Observer that keeps what it hears.
type journal struct {
	kit.Silent
	mu              sync.Mutex
	lines, progress []string
}

func (j *journal) Log(_ context.Context, line string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.lines = append(j.lines, line)
}

func (j *journal) Progress(_ context.Context, line string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.progress = append(j.progress, line)
}

func virtual(t *testing.T, test func(w *world)) {
	t.Helper()
	kit.Virtual(t, kit.Spec{}, func(base *kit.World) {
		w := &world{World: base, c: base.Cluster}
		w.spec = cleanup.Spec{
			Question:  holders.Question{Cluster: w.c.Name, GroupIDs: topology.NewIDs(w.c.Node, w.c.Additional)},
			SubnetIDs: topology.NewIDs(w.Network.Subnets...),
		}
		var err error
		w.state, err = cleanup.Record(w.T.Context(), w.Op(), w.spec, nil)
		w.Must(err)
		w.WantWrites(0)
		test(w)
	})
}

// cases runs each case in a world of its own.
func cases(t *testing.T, all map[string]func(w *world)) {
	t.Helper()
	for name, test := range all {
		t.Run(name, func(t *testing.T) { virtual(t, test) })
	}
}

func (w *world) destroy() error {
	return w.destroyIn(w.T.Context())
}

// destroyIn is a destroy by a new provider process, with the default timeout.
func (w *world) destroyIn(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, cleanup.Timeout)
	defer cancel()
	w.log = &journal{}
	op := engine.New(w.Settings(), w.log).Op()
	err := cleanup.Destroy(ctx, op, w.spec, w.state)
	w.warnings = warningsOf(op)
	return err
}

func warningsOf(op *engine.Op) string {
	var lines []string
	for _, warning := range op.Warnings {
		lines = append(lines, warning.Error())
	}
	return strings.Join(lines, "\n")
}

func (w *world) wantNoWarning() {
	w.T.Helper()
	if w.warnings != "" {
		w.T.Errorf("want no warning, got:\n%s", w.warnings)
	}
}

// ask returns what ekssg_dependencies shows.
func (w *world) ask(target engine.Target, q holders.Question) holders.Answer {
	w.T.Helper()
	op := w.Op()
	answer, err := inspect.Dependencies(w.T.Context(), op, target, q)
	w.Must(err)
	w.warnings = warningsOf(op)
	return answer
}

func (w *world) leak(groupIDs ...string) string {
	return w.c.Leak(sandbox.LeakSpec{Groups: groupIDs})
}

// leftovers adds one of each thing that a clean-up with delete_load_balancers removes, and returns them with the primary.
func (w *world) leftovers() []string {
	w.spec.DeleteLoadBalancers = true
	web := w.c.Expose("web", sandbox.ExposeSpec{TargetsGroup: w.c.Node})
	old := w.c.Expose("old", sandbox.ExposeSpec{TargetsGroup: w.c.Node, Controller: sandbox.LegacyController})
	return []string{
		w.c.Primary, w.leak(w.c.Node), w.c.Leak(sandbox.LeakSpec{Groups: []string{w.c.Primary}, Unnamed: true}),
		web.ARN, web.TargetGroup, web.Frontend, web.Backend, web.Rule, old.ARN, old.Frontend, old.Rule,
	}
}

func (w *world) wantGone(ids ...string) {
	w.T.Helper()
	if left := slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return !w.Exists(id) }); len(left) > 0 {
		w.T.Errorf("%v should be gone; warnings:\n%s", left, w.warnings)
	}
}

func (w *world) wantKept(ids ...string) {
	w.T.Helper()
	if lost := slices.DeleteFunc(slices.Clone(ids), w.Exists); len(lost) > 0 {
		w.T.Errorf("%v should still be there", lost)
	}
}
