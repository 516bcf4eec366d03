package faults

import (
	"context"
	"fmt"
	"runtime"
	"sync"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
)

// trialsAtOnce keeps the cores busy although a trial mostly sleeps, and stays within a default limit on open files.
const trialsAtOnce = 48

// batch runs trials side by side. Parallel subtests would run only one to a
// core, and there are too many to list under -v.
type batch struct {
	t       *testing.T
	running sync.WaitGroup
	slots   chan struct{}
}

// newBatch returns a batch, which the test must wait for.
func newBatch(t *testing.T) *batch {
	t.Helper()
	return &batch{t: t, slots: make(chan struct{}, trialsAtOnce)}
}

// start runs a trial with a sandbox of its own. A trial may start others.
func (b *batch) start(name string, run func(*trial)) {
	b.running.Go(func() {
		b.slots <- struct{}{}
		defer func() { <-b.slots }()
		tr := &trial{t: b.t, name: name, ctx: b.t.Context()}
		var err error
		tr.Server, err = sandbox.Start()
		tr.must(err)
		defer func() { tr.must(tr.Close()) }()
		run(tr)
	})
}

func (b *batch) wait() {
	b.running.Wait()
}

// overlap is t.Parallel and wait, for trials that sleep long and need little
// CPU. Being under way already, they do not wait for one of the few parallel slots.
func (b *batch) overlap() {
	b.t.Parallel()
	b.wait()
}

type trial struct {
	*sandbox.Server
	t    *testing.T
	name string
	ctx  context.Context
}

// fatalf fails the test, and ends this trial only.
func (tr *trial) fatalf(format string, args ...any) {
	tr.t.Helper()
	tr.t.Errorf("%s: %s", tr.name, fmt.Sprintf(format, args...))
	runtime.Goexit()
}

func (tr *trial) must(err error) {
	tr.t.Helper()
	if err != nil {
		tr.fatalf("%v", err)
	}
}
