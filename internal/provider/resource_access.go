package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/ekssg/terraform-provider-ekssg/internal/engine"
	"github.com/ekssg/terraform-provider-ekssg/internal/engine/rules"
	"github.com/ekssg/terraform-provider-ekssg/internal/flowspec"
	"github.com/ekssg/terraform-provider-ekssg/internal/traffic"
	"github.com/ekssg/terraform-provider-ekssg/internal/wiring"
)

type accessResource struct {
	lifecycle[accessModel, rules.AccessSpec, rules.State, *accessModel]
}

func newAccessResource() resource.Resource {
	r := &accessResource{}
	r.name = "access"
	r.apply, r.refresh, r.destroy = rules.Apply, rules.Refresh, rules.Destroy
	r.preview, r.validate, r.review = rules.Preview, validateAccess, reviewAccess
	r.planResults = planRuleResults
	return r
}

func (r *accessResource) Schema(ctx context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	resp.Schema = r.schema(ctx, "Makes flows pass the security groups: it adds ingress rules where they end, and egress rules where they start and lack one. "+
		"It never edits routes or network ACLs.", claimAttributes(map[string]schema.Attribute{
		"flows": schema.DynamicAttribute{
			Required: true, Validators: readable(flowspec.Flows),
			MarkdownDescription: "The traffic to let through, by a name of your choice. No part of a flow with `expect = \"blocked\"` is opened." + flowKeys,
		},
		"allow_public": flag("Accept `internet`, a public range wider than a /8 (a /16 in IPv6), or a prefix list that holds one, in a flow's `from`."),
		"claim_name": claimNameAttribute("Names this resource's claim on its rules, so that it can be imported beside others, and takes its rules back if its state is lost. " +
			"No two `ekssg_access` resources for one cluster may have the same name."),
		"rules_per_group_quota": ruleQuotaAttribute(),
		"rules":                 rulesAttribute("The rules that let the flows through."),
	}))
	resp.Schema.Version = 1
}

func (*accessResource) UpgradeState(context.Context) map[int64]resource.StateUpgrader {
	return upgradeToDynamic("flows")
}

type accessModel struct {
	claimModel
	Flows       types.Dynamic `tfsdk:"flows"`
	AllowPublic types.Bool    `tfsdk:"allow_public"`
	ClaimName   types.String  `tfsdk:"claim_name"`
	RuleQuota   types.Int64   `tfsdk:"rules_per_group_quota"`
}

func (m *accessModel) spec() rules.AccessSpec {
	return rules.AccessSpec{
		Target: m.target(), Flows: readFlows(m.Flows), AllowPublic: m.AllowPublic.ValueBool(),
		ClaimName: name(m.ClaimName), RuleQuota: int(m.RuleQuota.ValueInt64()),
	}
}

func (m *accessModel) state() rules.State {
	state := m.claimState()
	state.Grants = m.grants()
	return state
}

func (m *accessModel) setState(state rules.State) {
	m.setClaimState(state)
	m.setGrants(state.Grants)
}

func validateAccess(_ context.Context, m *accessModel, diags *diag.Diagnostics) {
	if m.AllowPublic.IsUnknown() || m.AllowPublic.ValueBool() {
		return
	}
	for _, flow := range readFlows(m.Flows) {
		if problem := wiring.CheckPublic([]traffic.Flow{flow}); problem != nil {
			diags.AddAttributeError(path.Root("flows"), problem.Title, problem.Detail)
		}
	}
}

func reviewAccess(_ context.Context, plan, prior *accessModel, diags *diag.Diagnostics) {
	if plan != nil && prior != nil {
		warnOfReplacedCluster(diags, plan.Cluster, prior.state())
		warnOfDroppedGroups(diags, traffic.NamedIDs(readFlows(prior.Flows)).Without(traffic.NamedIDs(readFlows(plan.Flows))), prior.state())
	}
}

func (r *accessResource) ImportState(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	diags := &resp.Diagnostics
	parts := append(importParts(diags, req.ID, "CLUSTER or CLUSTER,CLAIM_NAME", 2), "")
	var m accessModel
	startImport(ctx, &resp.State, diags, parts[0], &m)
	m.ClaimName = stringOrNull(parts[1])
	r.run(ctx, defaultTimeout, diags, func(ctx context.Context, op *engine.Op) error {
		spec := m.spec()
		state, err := rules.ImportAccess(ctx, op, &spec)
		m.Flows, m.AllowPublic = dynamicValue(ctx, flowspec.Value(spec.Flows)), types.BoolValue(spec.AllowPublic)
		r.store(ctx, diags, &resp.State, &m, state)
		return err
	})
}
