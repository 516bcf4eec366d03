package faults

import (
	"context"
	"errors"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// absent is the configuration of a resource that is to be destroyed.
const absent = "null"

// object is one resource in a state. A create that fails with a state leaves it tainted;
// an update or delete that fails keeps the state that it returns.
type object struct {
	kind    string
	state   tftypes.Value
	private []byte
	tainted bool
}

func (p *plugin) newObject(kind string) object {
	return object{kind: kind, state: p.parse(p.schemas.ResourceSchemas[kind], absent)}
}

func (p *plugin) refresh(o object) (object, error) {
	if o.state.IsNull() {
		return o, nil
	}
	resp, err := p.server.ReadResource(p.tr.ctx, &tfprotov6.ReadResourceRequest{TypeName: o.kind, CurrentState: p.encode(o.state), Private: o.private})
	if err := errors.Join(err, failure(resp.Diagnostics)); err != nil {
		return o, err
	}
	o.state, o.private = p.decode(p.schemas.ResourceSchemas[o.kind], resp.NewState), resp.Private
	o.tainted = o.tainted && !o.state.IsNull()
	return o, nil
}

// change is a planned create, update or delete.
type change struct {
	config, planned tftypes.Value
}

func (p *plugin) plan(ctx context.Context, o object, text string) change {
	schema := p.schemas.ResourceSchemas[o.kind]
	config := p.parse(schema, text)
	if config.IsNull() && o.state.IsNull() {
		return change{config, config}
	}
	proposed := config
	if !config.IsNull() && !o.state.IsNull() {
		values, prior := attributes(config), attributes(o.state)
		for _, attribute := range schema.Block.Attributes {
			if attribute.Computed && values[attribute.Name].IsNull() {
				values[attribute.Name] = prior[attribute.Name]
			}
		}
		proposed = tftypes.NewValue(config.Type(), values)
	}
	resp, err := p.server.PlanResourceChange(ctx, &tfprotov6.PlanResourceChangeRequest{
		TypeName: o.kind, Config: p.encode(config), PriorState: p.encode(o.state), ProposedNewState: p.encode(proposed),
	})
	p.tr.must(errors.Join(err, failure(resp.Diagnostics)))
	return change{config, p.decode(schema, resp.PlannedState)}
}

// perform returns the object as the state would have it, and the text of the warnings.
func (p *plugin) perform(ctx context.Context, o object, c change) (_ object, warnings string, err error) {
	if c.planned.Equal(o.state) {
		return o, "", nil
	}
	resp, err := p.server.ApplyResourceChange(ctx, &tfprotov6.ApplyResourceChangeRequest{
		TypeName: o.kind, Config: p.encode(c.config), PriorState: p.encode(o.state), PlannedState: p.encode(c.planned), PlannedPrivate: o.private,
	})
	p.tr.must(err)
	err = failure(resp.Diagnostics)
	next := p.decode(p.schemas.ResourceSchemas[o.kind], resp.NewState)
	if !next.IsFullyKnown() {
		p.tr.fatalf("the state has unknown values: %v", next)
	}
	if err == nil {
		p.wantAsPlanned(c.planned, next)
	}
	if err == nil || !next.IsNull() {
		o.tainted, o.state, o.private = err != nil && (o.tainted || o.state.IsNull()), next, resp.Private
	}
	for _, d := range resp.Diagnostics {
		if d.Severity == tfprotov6.DiagnosticSeverityWarning {
			warnings += d.Summary + ": " + d.Detail + "\n"
		}
	}
	return o, warnings, err
}

func (p *plugin) wantAsPlanned(planned, got tftypes.Value) {
	if planned.IsNull() != got.IsNull() {
		p.tr.fatalf("inconsistent result after apply: planned %v, got %v", planned, got)
	}
	result := attributes(got)
	for name, want := range attributes(planned) {
		if want.IsFullyKnown() && !want.Equal(result[name]) {
			p.tr.fatalf("inconsistent result after apply: %s was planned as %v, but is %v", name, want, result[name])
		}
	}
}

// instance is the only resource of a root module. Each plan and each apply has a provider process of its own.
type instance struct {
	object
	tr         *trial
	maxRetries int
	// warnings are those of the last apply.
	warnings string
}

func (tr *trial) instance(kind string, maxRetries int) *instance {
	in := &instance{tr: tr, maxRetries: maxRetries}
	all, err := schemas()
	tr.must(err)
	in.object = object{kind: kind, state: tftypes.NewValue(all.ResourceSchemas[kind].ValueType(), nil)}
	return in
}

func (in *instance) process() *plugin {
	return in.tr.plugin(in.maxRetries)
}

func (in *instance) refresh() (err error) {
	in.object, err = in.process().refresh(in.object)
	return err
}

// plan refreshes and plans. A tainted resource is planned as a new one.
func (in *instance) plan(config string) change {
	in.tr.T.Helper()
	p := in.process()
	o, err := p.refresh(in.object)
	in.tr.must(err)
	if in.object = o; o.tainted || config == absent {
		o = p.newObject(o.kind)
	}
	return p.plan(in.tr.ctx, o, config)
}

func (in *instance) perform(ctx context.Context, c change) (err error) {
	p := in.process()
	if none := p.newObject(in.kind).state; in.tainted {
		if in.object, in.warnings, err = p.perform(ctx, in.object, change{none, none}); err != nil {
			return err
		}
	}
	in.object, in.warnings, err = p.perform(ctx, in.object, c)
	return err
}

// mustApply is the whole of terraform apply or, given absent, of terraform destroy.
func (in *instance) mustApply(config string) {
	in.tr.T.Helper()
	in.tr.must(in.perform(in.tr.ctx, in.plan(config)))
}

// wantEmptyPlan is for after a successful apply, when only a refresh can give the plan something to do.
func (in *instance) wantEmptyPlan() {
	in.tr.T.Helper()
	if in.state.IsNull() {
		return
	}
	if in.tr.must(in.refresh()); in.state.IsNull() {
		in.tr.fatalf("the refresh has dropped the resource")
	}
	var pending []tftypes.Value
	if changes, drifts := attributes(in.state)["pending_changes"]; drifts {
		in.tr.must(changes.As(&pending))
	}
	if in.tainted || len(pending) > 0 {
		in.tr.fatalf("the plan is not empty: tainted = %t, pending %v", in.tainted, pending)
	}
}
