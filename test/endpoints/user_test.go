package endpoints

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/ekssg/terraform-provider-ekssg/internal/awsapi"
	"github.com/ekssg/terraform-provider-ekssg/internal/engine"
	"github.com/ekssg/terraform-provider-ekssg/internal/engine/rules"
	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
	"github.com/ekssg/terraform-provider-ekssg/internal/traffic"
	"github.com/ekssg/terraform-provider-ekssg/internal/wiring"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

// user is one resource and its state, driven without Terraform.
type user[Spec rules.Spec] struct {
	w    *world
	spec Spec
	// state is nil while the resource does not exist.
	state *rules.State
	// engine is shared by the resources of one apply. When it is nil, each operation is a process of its own.
	engine  *engine.Engine
	session *awsapi.Session
	// op and cancel are those of the last operation.
	op     *engine.Op
	cancel context.CancelFunc
}

type (
	endpointUser = user[rules.EndpointSpec]
	accessUser   = user[rules.AccessSpec]
	egressUser   = user[rules.EgressSpec]
)

// user returns a resource that will admit the sources to every endpoint of the world's cluster.
func (w *world) user(claimName string, sources ...string) *endpointUser {
	return &endpointUser{
		w: w,
		spec: rules.EndpointSpec{
			Target: w.Target(), Sources: topology.Selection{IDs: topology.NewIDs(sources...)}, Endpoints: wiring.WantedEndpoints{All: true}, ClaimName: claimName,
		},
	}
}

func (w *world) access(claimName string, flows ...traffic.Flow) *accessUser {
	return &accessUser{
		w:    w,
		spec: rules.AccessSpec{Target: w.Target(), Flows: flows, ClaimName: claimName},
	}
}

func (w *world) egress(keep ...traffic.Flow) *egressUser {
	return &egressUser{
		w:    w,
		spec: rules.EgressSpec{Target: w.Target(), Keep: keep},
	}
}

func (u *user[Spec]) start() (ctx context.Context) {
	if u.engine != nil {
		u.op = u.engine.Op()
	} else {
		// A session holds only credentials and clients, and is costly to make.
		if u.session == nil {
			u.session = u.w.Engine().Session
		}
		u.op = (&engine.Engine{Session: u.session, Observer: kit.Silent{}}).Op()
	}
	ctx, u.cancel = context.WithTimeout(u.w.T.Context(), 5*time.Minute)
	return ctx
}

// preview returns the warnings of a plan.
func (u *user[Spec]) preview() string {
	rules.Preview(u.start(), u.op, u.spec, u.state)
	u.cancel()
	return u.warnings()
}

func (u *user[Spec]) apply() (err error) {
	ctx := u.start()
	defer u.cancel()
	u.state, err = rules.Apply(ctx, u.op, u.spec, u.state)
	return err
}

func (u *user[Spec]) destroy() error {
	ctx := u.start()
	defer u.cancel()
	err := rules.Destroy(ctx, u.op, u.spec, *u.state)
	if err == nil {
		u.state = nil
	}
	return err
}

// killed stops an operation once its nth write has taken effect, and saves no state. It reports whether there was such a write.
func (u *user[Spec]) killed(operation func() error, nth int) bool {
	saved, writes := u.state, 0
	defer u.w.After("ec2:*", func(call sandbox.Call) {
		if call.Write {
			if writes++; writes == nth {
				u.cancel()
			}
		}
	})()
	if err := operation(); writes < nth {
		u.w.Must(err)
		return false
	}
	u.state = saved
	return true
}

// refresh returns the pending changes.
func (u *user[Spec]) refresh() []string {
	u.w.T.Helper()
	ctx := u.start()
	defer u.cancel()
	state, pending, err := rules.Refresh(ctx, u.op, u.spec, *u.state)
	u.w.Must(err)
	u.state = state
	return pending
}

func (u *user[Spec]) wantSettled() {
	u.w.T.Helper()
	if pending := u.refresh(); len(pending) > 0 {
		u.w.T.Errorf("%+v has pending changes: %q", u.spec, pending)
	}
}

// wantSteady also wants the refresh to record the same rules and reasons, since a change in them would change outputs.
func (u *user[Spec]) wantSteady() {
	u.w.T.Helper()
	recorded := func() (lines []string) {
		for _, grant := range u.state.Grants {
			lines = append(lines, fmt.Sprintln(grant.Rule.ID, grant.Owned, grant.Reasons))
		}
		return lines
	}
	before := recorded()
	u.wantSettled()
	if after := recorded(); !slices.Equal(before, after) {
		u.w.T.Errorf("a refresh changed the rules from\n%v\nto\n%v", before, after)
	}
}

func (u *user[Spec]) warnings() string {
	return fmt.Sprint(u.op.Warnings)
}

func (u *user[Spec]) wantNoWarning() {
	u.w.T.Helper()
	if len(u.op.Warnings) > 0 {
		u.w.T.Errorf("warned: %s", u.warnings())
	}
}

// together runs operations at once, and wants all to succeed.
func (w *world) together(operations ...func() error) {
	var running sync.WaitGroup
	for _, operation := range operations {
		running.Go(func() {
			if err := operation(); err != nil {
				w.T.Error(err)
			}
		})
	}
	running.Wait()
}
