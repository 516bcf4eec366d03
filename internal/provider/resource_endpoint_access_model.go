package provider

import (
	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/ekssg/terraform-provider-ekssg/internal/engine/rules"
	"github.com/ekssg/terraform-provider-ekssg/internal/lists"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
	"github.com/ekssg/terraform-provider-ekssg/internal/wiring"
)

var endpointRuleType = types.ObjectType{AttrTypes: map[string]attr.Type{
	"rule_id": types.StringType, "security_group_id": types.StringType, "source_security_group_id": types.StringType,
	"vpc_endpoint_ids": types.ListType{ElemType: types.StringType}, "owned": types.BoolType,
}}

type endpointAccessModel struct {
	claimModel
	ClusterGroups types.Set    `tfsdk:"cluster_groups"`
	SourceIDs     types.Set    `tfsdk:"source_security_group_ids"`
	Services      types.Set    `tfsdk:"services"`
	EndpointIDs   types.Set    `tfsdk:"vpc_endpoint_ids"`
	All           types.Bool   `tfsdk:"all_endpoints"`
	GroupID       types.String `tfsdk:"endpoint_security_group_id"`
	ClaimName     types.String `tfsdk:"claim_name"`
	EgressRules   types.List   `tfsdk:"egress_rules"`
	OpensEgress   types.Bool   `tfsdk:"opens_egress"`
}

func (m *endpointAccessModel) spec() rules.EndpointSpec {
	return rules.EndpointSpec{
		Target: m.target(), Sources: selection(m.ClusterGroups, m.SourceIDs), GroupID: word(m.GroupID), ClaimName: name(m.ClaimName),
		Endpoints: wiring.WantedEndpoints{Services: words(m.Services), IDs: words(m.EndpointIDs), All: m.All.ValueBool()},
	}
}

func (m *endpointAccessModel) state() rules.State {
	state := m.claimState()
	state.OpensEgress = m.OpensEgress.ValueBool()
	state.Grants = append(lists.Map(m.Rules.Elements(), func(value attr.Value) wiring.Grant {
		rule := topology.Permission{
			GroupID: name(field[types.String](value, "security_group_id")), Direction: topology.Ingress, Ports: topology.HTTPS,
			PeerID: name(field[types.String](value, "source_security_group_id")),
		}.Rule()
		rule.ID = name(field[types.String](value, "rule_id"))
		return wiring.Grant{Rule: rule, Owned: field[types.Bool](value, "owned").ValueBool(), Reasons: names(field[types.List](value, "vpc_endpoint_ids"))}
	}), readGrants(m.EgressRules)...)
	return state
}

func (m *endpointAccessModel) setState(state rules.State) {
	m.setClaimState(state)
	var ingress []attr.Value
	var egress []wiring.Grant
	for _, grant := range state.Grants {
		if grant.Rule.Direction == topology.Egress {
			egress = append(egress, grant)
			continue
		}
		ingress = append(ingress, types.ObjectValueMust(endpointRuleType.AttrTypes, map[string]attr.Value{
			"rule_id": types.StringValue(grant.Rule.ID), "security_group_id": types.StringValue(grant.Rule.GroupID),
			"source_security_group_id": types.StringValue(grant.Rule.PeerID), "vpc_endpoint_ids": stringList(grant.Reasons),
			"owned": types.BoolValue(grant.Owned),
		}))
	}
	m.Rules, m.EgressRules = types.ListValueMust(endpointRuleType, ingress), ruleValues(egress)
	m.OpensEgress = types.BoolValue(state.OpensEgress)
}
