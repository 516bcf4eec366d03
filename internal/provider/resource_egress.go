package provider

import (
	"context"
	"net/netip"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/ekssg/terraform-provider-ekssg/internal/engine"
	"github.com/ekssg/terraform-provider-ekssg/internal/engine/rules"
	"github.com/ekssg/terraform-provider-ekssg/internal/flowspec"
	"github.com/ekssg/terraform-provider-ekssg/internal/lists"
	"github.com/ekssg/terraform-provider-ekssg/internal/traffic"
	"github.com/ekssg/terraform-provider-ekssg/internal/wiring"
)

type egressResource struct {
	lifecycle[egressModel, rules.EgressSpec, rules.State, *egressModel]
}

func newEgressResource() resource.Resource {
	r := &egressResource{}
	r.name = "egress"
	r.apply, r.refresh, r.destroy = rules.Apply, rules.Refresh, rules.Destroy
	r.preview, r.review = rules.Preview, reviewEgress
	r.planResults = planRuleResults
	return r
}

var removedRule = schema.NestedAttributeObject{Attributes: map[string]schema.Attribute{
	"cidr":        resultString("`0.0.0.0/0` or `::/0`."),
	"description": resultString("The rule's description, or null."),
	"tags":        schema.MapAttribute{Computed: true, ElementType: types.StringType, MarkdownDescription: "The rule's tags."},
}}

func (r *egressResource) Schema(ctx context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	resp.Schema = r.schema(ctx, "Replaces the allow-all egress of a cluster's primary group with the narrow rules that the cluster needs. "+
		"Destroy puts the open rule back.", claimAttributes(map[string]schema.Attribute{
		"keep": schema.DynamicAttribute{
			Optional: true, Validators: readable(flowspec.EgressFlows),
			MarkdownDescription: "More traffic to keep, by a name of your choice, beyond the cluster's own paths and what other groups' ingress rules imply. " +
				"`from` may be left out, and is then whatever carries the primary group. The rule is on that group either way, so it serves them all." + flowKeys,
		},
		"drop": schema.DynamicAttribute{
			Optional: true, Validators: readable(flowspec.EgressFlows),
			MarkdownDescription: "Traffic that may be cut, as flows like those of `keep`. The apply refuses to cut a destination or a carrier of the primary " +
				"that it can see until `keep` or `drop` names it. An entry also stops the resource from keeping that traffic by itself; " +
				"it never overrides `keep` or what the cluster needs.",
		},
		"rules_per_group_quota": ruleQuotaAttribute(),
		"rules":                 rulesAttribute("The primary's egress rules that are needed, each with the reasons for it."),
		"removed_rules":         schema.ListNestedAttribute{Computed: true, NestedObject: removedRule, MarkdownDescription: "The allow-all rules that destroy puts back."},
	}))
	resp.Schema.Version = 1
}

func (*egressResource) UpgradeState(context.Context) map[int64]resource.StateUpgrader {
	return upgradeToDynamic("keep")
}

type egressModel struct {
	claimModel
	Keep      types.Dynamic `tfsdk:"keep"`
	Drop      types.Dynamic `tfsdk:"drop"`
	RuleQuota types.Int64   `tfsdk:"rules_per_group_quota"`
	Removed   types.List    `tfsdk:"removed_rules"`
}

func (m *egressModel) spec() rules.EgressSpec {
	return rules.EgressSpec{Target: m.target(), Keep: readFlows(m.Keep), Drop: readFlows(m.Drop), RuleQuota: int(m.RuleQuota.ValueInt64())}
}

func (m *egressModel) state() rules.State {
	state := m.claimState()
	state.Grants = m.grants()
	state.Removed = lists.Map(m.Removed.Elements(), func(value attr.Value) wiring.OpenRule {
		cidr, _ := netip.ParsePrefix(name(field[types.String](value, "cidr"))) // setState wrote it.
		return wiring.OpenRule{CIDR: cidr, Description: field[types.String](value, "description").ValueString(), Tags: textMap(field[types.Map](value, "tags"))}
	})
	return state
}

func (m *egressModel) setState(state rules.State) {
	m.setClaimState(state)
	removedType := removedRule.Type().(types.ObjectType)
	m.setGrants(state.Grants)
	m.Removed = types.ListValueMust(removedType, lists.Map(state.Removed, func(rule wiring.OpenRule) attr.Value {
		return types.ObjectValueMust(removedType.AttrTypes, map[string]attr.Value{
			"cidr": types.StringValue(rule.CIDR.String()), "description": stringOrNull(rule.Description), "tags": stringMap(rule.Tags),
		})
	}))
}

func reviewEgress(_ context.Context, plan, prior *egressModel, diags *diag.Diagnostics) {
	if plan != nil && prior != nil {
		warnOfDroppedGroups(diags, traffic.NamedIDs(readFlows(prior.Keep)).Without(traffic.NamedIDs(readFlows(plan.Keep))), prior.state())
	}
}

func (r *egressResource) ImportState(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	diags := &resp.Diagnostics
	var m egressModel
	startImport(ctx, &resp.State, diags, importParts(diags, req.ID, "CLUSTER", 1)[0], &m)
	r.run(ctx, defaultTimeout, diags, func(ctx context.Context, op *engine.Op) error {
		spec := m.spec()
		state, err := rules.ImportEgress(ctx, op, &spec)
		m.Keep = dynamicValue(ctx, flowspec.Value(spec.Keep))
		r.store(ctx, diags, &resp.State, &m, state)
		return err
	})
}
