package faults

import (
	"context"
	"errors"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// absent is the configuration of a resource that is to be destroyed.
const absent = "null"

// instance is one resource in a state, handled as Terraform would: a create
// that fails with a state is tainted, and destroyed before the next create; an
// update or delete that fails keeps the state that it returns.
type instance struct {
	*plugin
	kind    string
	schema  *tfprotov6.Schema
	state   tftypes.Value
	tainted bool
}

func (p *plugin) instance(kind string) *instance {
	schema := p.schemas.ResourceSchemas[kind]
	return &instance{plugin: p, kind: kind, schema: schema, state: p.parse(schema, absent)}
}

func (in *instance) refresh() error {
	if in.state.IsNull() {
		return nil
	}
	resp, err := in.server.ReadResource(in.tr.ctx, &tfprotov6.ReadResourceRequest{TypeName: in.kind, CurrentState: in.encode(in.state)})
	if err := errors.Join(err, failure(resp.Diagnostics)); err != nil {
		return err
	}
	in.state = in.decode(in.schema, resp.NewState)
	in.tainted = in.tainted && !in.state.IsNull()
	return nil
}

// change is a planned create, update or delete.
type change struct {
	config, planned tftypes.Value
}

func (in *instance) plan(text string) change {
	config := in.parse(in.schema, text)
	if config.IsNull() {
		return change{config, config}
	}
	proposed := in.attributes(config)
	if !in.state.IsNull() {
		prior := in.attributes(in.state)
		for _, attribute := range in.schema.Block.Attributes {
			if attribute.Computed && proposed[attribute.Name].IsNull() {
				proposed[attribute.Name] = prior[attribute.Name]
			}
		}
	}
	resp, err := in.server.PlanResourceChange(in.tr.ctx, &tfprotov6.PlanResourceChangeRequest{
		TypeName: in.kind, Config: in.encode(config), PriorState: in.encode(in.state),
		ProposedNewState: in.encode(tftypes.NewValue(config.Type(), proposed)),
	})
	in.tr.must(errors.Join(err, failure(resp.Diagnostics)))
	return change{config, in.decode(in.schema, resp.PlannedState)}
}

func (in *instance) perform(ctx context.Context, c change) error {
	if c.planned.Equal(in.state) {
		return nil
	}
	resp, err := in.server.ApplyResourceChange(ctx, &tfprotov6.ApplyResourceChangeRequest{
		TypeName: in.kind, Config: in.encode(c.config), PriorState: in.encode(in.state), PlannedState: in.encode(c.planned),
	})
	in.tr.must(err)
	err = failure(resp.Diagnostics)
	next := in.decode(in.schema, resp.NewState)
	if !next.IsFullyKnown() {
		in.tr.fatalf("the state has unknown values: %v", next)
	}
	if err == nil {
		in.wantAsPlanned(c.planned, next)
	}
	if err == nil || !next.IsNull() {
		in.tainted = err != nil && (in.tainted || in.state.IsNull())
		in.state = next
	}
	return err
}

func (in *instance) wantAsPlanned(planned, got tftypes.Value) {
	if planned.IsNull() != got.IsNull() {
		in.tr.fatalf("inconsistent result after apply: planned %v, got %v", planned, got)
	}
	result := in.attributes(got)
	for name, want := range in.attributes(planned) {
		if want.IsFullyKnown() && !want.Equal(result[name]) {
			in.tr.fatalf("inconsistent result after apply: %s was planned as %v, but is %v", name, want, result[name])
		}
	}
}

// mustApply is the whole of terraform apply or, given absent, of terraform destroy.
func (in *instance) mustApply(config string) {
	in.tr.t.Helper()
	in.tr.must(in.refresh())
	if in.tainted {
		in.tr.must(in.perform(in.tr.ctx, in.plan(absent)))
	}
	in.tr.must(in.perform(in.tr.ctx, in.plan(config)))
}

func (in *instance) wantEmptyPlan(config string) {
	in.tr.t.Helper()
	in.tr.must(in.refresh())
	if in.tainted || !in.plan(config).planned.Equal(in.state) {
		in.tr.fatalf("the plan is not empty; the refreshed state is %v", in.state)
	}
}
