package faults

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"
)

// block is a resource block.
type block struct {
	kind, config        string
	createBeforeDestroy bool
}

// root is a root module of independent resources. It makes the calls that Terraform makes, in the processes and the
// orders that Terraform's own log shows.
type root struct {
	tr     *trial
	blocks map[string]block
	// lateness says by how much a resource's turn in the graph walk is delayed.
	lateness func() time.Duration

	mu      sync.Mutex
	objects map[string]object
	killed  bool
	// deposed counts the objects that create_before_destroy has set aside, each under an address that no block has.
	deposed int
}

func (tr *trial) root() *root {
	return &root{
		tr: tr, blocks: map[string]block{}, objects: map[string]object{},
		lateness: func() time.Duration { return 0 },
	}
}

func (r *root) process() *plugin {
	return r.tr.plugin(defaultRetries)
}

func (r *root) save(address string, o object) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.killed:
	case o.state.IsNull():
		delete(r.objects, address)
	default:
		r.objects[address] = o
	}
}

func (r *root) walk(addresses []string, visit func(address string) error) error {
	errs := make([]error, len(addresses))
	var running sync.WaitGroup
	for i, address := range addresses {
		delay := r.lateness()
		running.Go(func() {
			time.Sleep(delay)
			if err := visit(address); err != nil {
				errs[i] = fmt.Errorf("%s: %w", address, err)
			}
		})
	}
	running.Wait()
	return errors.Join(errs...)
}

// plan refreshes, and returns the addresses that have a change.
func (r *root) plan(replace ...string) (changed []string, err error) {
	p, objects := r.process(), maps.Clone(r.objects)
	addresses := slices.Sorted(maps.Keys(r.blocks))
	for _, address := range slices.Sorted(maps.Keys(objects)) {
		if _, declared := r.blocks[address]; !declared {
			addresses = append(addresses, address)
		}
	}
	err = r.walk(addresses, func(address string) error {
		b, declared := r.blocks[address]
		o, exists := objects[address]
		if !exists {
			o = p.newObject(b.kind)
		}
		o, err := p.refresh(o)
		if err != nil {
			return err
		}
		r.save(address, o)
		if !declared {
			b.config = absent
		}
		same := (!declared || !o.tainted) && p.plan(r.tr.ctx, o, b.config).planned.Equal(o.state)
		if declared && (o.tainted || slices.Contains(replace, address)) {
			same = p.plan(r.tr.ctx, p.newObject(b.kind), b.config).planned.IsNull()
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		if !same {
			changed = append(changed, address)
		}
		return nil
	})
	slices.Sort(changed)
	return changed, err
}

// apply plans and applies. ctx reaches only the second process, as a signal during the apply would.
func (r *root) apply(ctx context.Context, replace ...string) error {
	r.killed = false
	changed, err := r.plan(replace...)
	if err != nil {
		return err
	}
	p, objects := r.process(), maps.Clone(r.objects)
	perform := func(o object, config string) (object, error) {
		if err := ctx.Err(); err != nil {
			return o, err
		}
		none := p.newObject(o.kind).state
		c := change{none, none}
		if config != absent {
			c = p.plan(ctx, o, config)
		}
		o, _, err := p.perform(ctx, o, c)
		return o, err
	}
	step := func(address string, o object, config string) error {
		o, err := perform(o, config)
		r.save(address, o)
		return err
	}
	return r.walk(changed, func(address string) error {
		b, declared := r.blocks[address]
		old, exists := objects[address]
		switch {
		case !declared:
			return step(address, old, absent)
		case !exists:
			return step(address, p.newObject(b.kind), b.config)
		case !old.tainted && !slices.Contains(replace, address):
			return step(address, old, b.config)
		case !b.createBeforeDestroy:
			if err := step(address, old, absent); err != nil {
				return err
			}
			return step(address, p.newObject(b.kind), b.config)
		}
		created, err := perform(p.newObject(b.kind), b.config)
		if created.state.IsNull() {
			return err
		}
		aside := r.depose(address, old, created)
		if err != nil {
			return err
		}
		p.plan(ctx, old, absent)
		return step(aside, old, absent)
	})
}

func (r *root) depose(address string, old, created object) (aside string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.deposed++
	if aside = fmt.Sprintf("%s (deposed %d)", address, r.deposed); !r.killed {
		r.objects[aside], r.objects[address] = old, created
	}
	return aside
}

// kill saves nothing more of the apply under way. The caller cancels its context.
func (r *root) kill() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.killed = true
}

func (r *root) mustApply(replace ...string) {
	r.tr.T.Helper()
	r.tr.must(r.apply(r.tr.ctx, replace...))
}

func (r *root) wantEmptyPlan() {
	r.tr.T.Helper()
	changed, err := r.plan()
	r.tr.must(err)
	for _, address := range changed {
		r.tr.fatalf("the plan changes %s: %v", address, attributes(r.objects[address].state)["pending_changes"])
	}
}

func (r *root) mustDestroy() {
	r.tr.T.Helper()
	// Terraform starts a destroy with an ordinary plan, and throws that away.
	_, err := r.plan()
	r.tr.must(err)
	clear(r.blocks)
	r.mustApply()
}
