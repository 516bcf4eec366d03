package provider

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/ekssg/terraform-provider-ekssg/internal/engine/rules"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
	"github.com/ekssg/terraform-provider-ekssg/internal/wiring"
)

// ruleResources are the resources that make security group rules.
var ruleResources = []func() resource.Resource{newEndpointAccessResource, newAccessResource, newEgressResource}

// maxRuleQuota is as far as AWS raises the quota.
const maxRuleQuota = 1000

// claimModel holds what every resource that makes rules has.
type claimModel struct {
	resourceModel
	PrimaryID      types.String `tfsdk:"primary_security_group_id"`
	Token          types.String `tfsdk:"claim_token"`
	RetiredKeys    types.List   `tfsdk:"retired_claim_keys"`
	Inherited      types.List   `tfsdk:"inherited_claim_tokens"`
	UnsettledUntil types.String `tfsdk:"unsettled_until"`
	Rules          types.List   `tfsdk:"rules"`
}

// claimAttributes adds those of claimModel to a resource's own.
func claimAttributes(own map[string]schema.Attribute) map[string]schema.Attribute {
	attributes := map[string]schema.Attribute{
		"id":                        resultString("Key of the claim tag on our rules."),
		"primary_security_group_id": resultString("The primary group of the cluster that the last apply found, or null."),
		"claim_token":               resultString("Value of the claim tag. It tells this resource from others, and is no secret."),
		"retired_claim_keys":        resultStrings("Other claim keys that a failed update may have left on rules. Empty after a successful apply."),
		"inherited_claim_tokens":    resultStrings("Tokens of killed applies whose leftover rules go when this resource is destroyed. Null when there are none."),
		"unsettled_until":           resultString("After a failed apply, the time until which EC2 may not show all that it wrote. Otherwise null."),
	}
	maps.Copy(attributes, own)
	return attributes
}

// planRuleResults keeps bookkeeping out of a plan. An update that asks for nothing new also keeps its rules out, which
// would otherwise be listed field by field as going away.
func planRuleResults(planned, prior map[string]tftypes.Value, rerun bool) {
	planned["retired_claim_keys"] = tftypes.NewValue(planned["retired_claim_keys"].Type(), []tftypes.Value{})
	planned["unsettled_until"] = tftypes.NewValue(tftypes.String, nil)
	if len(prior) == 0 {
		planned["inherited_claim_tokens"] = tftypes.NewValue(planned["inherited_claim_tokens"].Type(), nil)
		return
	}
	unchanged := []string{"claim_token", "inherited_claim_tokens"}
	differs := func(name string) bool { return !planned[name].Equal(prior[name]) }
	if rerun || !slices.ContainsFunc([]string{"cluster", "region", "claim_name", "pending_changes"}, differs) {
		unchanged = append(unchanged, "id", "cluster_arn", "account_id", "effective_region")
	}
	if rerun {
		// primary_security_group_id stays unknown, or Terraform would drop an update whose triggers turn out unchanged.
		unchanged = append(unchanged, "rules", "egress_rules", "opens_egress", "removed_rules")
	}
	for _, name := range unchanged {
		if value, has := prior[name]; has {
			planned[name] = value
		}
	}
}

func resultStrings(description string) schema.ListAttribute {
	return schema.ListAttribute{Computed: true, ElementType: types.StringType, MarkdownDescription: description}
}

func claimNameAttribute(description string) schema.StringAttribute {
	return schema.StringAttribute{Optional: true, Validators: []validator.String{validClaimName}, MarkdownDescription: description}
}

func ruleQuotaAttribute() schema.Int64Attribute {
	return schema.Int64Attribute{
		Optional: true, Validators: []validator.Int64{int64validator.Between(1, maxRuleQuota)},
		MarkdownDescription: "The account's quota of inbound or outbound rules per security group, which is checked before the first write. Default 60.",
	}
}

// claimState leaves the grants to the caller.
func (m *claimModel) claimState() rules.State {
	until, _ := time.Parse(time.RFC3339Nano, m.UnsettledUntil.ValueString()) // Null is the zero time.
	return rules.State{
		Anchor: m.anchor(), PrimaryID: name(m.PrimaryID), Claim: wiring.Claim{Key: name(m.ID), Token: m.Token.ValueString()},
		OtherKeys: names(m.RetiredKeys), Inherited: names(m.Inherited), UnsettledUntil: until,
	}
}

func (m *claimModel) setClaimState(state rules.State) {
	m.setAnchor(state.Anchor)
	m.ID, m.Token = types.StringValue(state.Claim.Key), types.StringValue(state.Claim.Token)
	m.PrimaryID, m.RetiredKeys = stringOrNull(state.PrimaryID), stringList(state.OtherKeys)
	m.Inherited, m.UnsettledUntil = types.ListNull(types.StringType), types.StringNull()
	if len(state.Inherited) > 0 {
		m.Inherited = stringList(state.Inherited)
	}
	if !state.UnsettledUntil.IsZero() {
		m.UnsettledUntil = types.StringValue(state.UnsettledUntil.UTC().Format(time.RFC3339Nano))
	}
}

// warnOfReplacedCluster tells how to keep our rules from outliving a cluster whose primary group they name.
func warnOfReplacedCluster(diags *diag.Diagnostics, cluster types.String, prior rules.State) {
	if cluster.IsUnknown() && len(wiring.Naming(prior.Grants, topology.NewIDs(prior.PrimaryID))) > 0 {
		addWarning(diags, "A rule may keep the old primary group alive", fmt.Sprintf(
			"cluster is not known until apply. During an upgrade that is harmless. But if the cluster is being replaced, our rule that names %s "+
				"stops EKS from deleting that group: plan again with -replace for this resource, so that the rule goes first.", prior.PrimaryID))
	}
}

// warnOfDroppedGroups gives the way out of a deadlock: Terraform deletes a group before it updates a resource that named it.
func warnOfDroppedGroups(diags *diag.Diagnostics, dropped topology.IDs, prior rules.State) {
	var held topology.IDs
	for _, rule := range wiring.Naming(prior.Grants, dropped) {
		held = held.With(rule.PeerID)
	}
	if len(held) > 0 {
		addWarning(diags, "A rule may keep a group from being deleted", fmt.Sprintf(
			"Our rules name %s until this resource is updated. If the same apply deletes or replaces that group, Terraform does so first, and "+
				"EC2 refuses with DependencyViolation. In that case set create_before_destroy on the group, or plan again with -replace for this resource.", held.Brief()))
	}
}
