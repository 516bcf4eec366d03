package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/ekssg/terraform-provider-ekssg/internal/engine"
	"github.com/ekssg/terraform-provider-ekssg/internal/engine/rules"
)

type endpointAccessResource struct {
	lifecycle[endpointAccessModel, rules.EndpointSpec, rules.State, *endpointAccessModel]
}

func newEndpointAccessResource() resource.Resource {
	r := &endpointAccessResource{}
	r.name = "endpoint_access"
	r.apply, r.refresh, r.destroy = rules.Apply, rules.Refresh, rules.Destroy
	r.preview, r.validate, r.review = rules.Preview, validateEndpointAccess, reviewEndpointAccess
	r.planResults = planRuleResults
	return r
}

func (r *endpointAccessResource) Schema(ctx context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	resp.Schema = r.schema(ctx, "Lets security groups reach interface VPC endpoints on TCP 443, by ingress rules on the endpoints' own groups, and egress rules where a source lacks them. "+
		"Several clusters can share a rule; it is revoked when the last of them lets go.", claimAttributes(map[string]schema.Attribute{
		"cluster": schema.StringAttribute{
			Optional: true, Validators: []validator.String{validCluster},
			MarkdownDescription: clusterDescription + " A change updates in place. Leave it out, with an empty `cluster_groups` and a `claim_name`, " +
				"to wire the sources' VPC before the cluster exists.",
		},
		"cluster_groups":            clusterGroupsAttribute("to admit"),
		"source_security_group_ids": inputSet("More groups to admit, such as the one that the nodes carry.", validGroupID),
		"services":                  inputSet("Endpoints by service, as `ecr.api` or in full, in any letter case. A service without an endpoint fails the apply after 15 seconds.", validService),
		"vpc_endpoint_ids":          inputSet("Endpoints by ID. Use this for endpoints that the same configuration creates.", validEndpointID),
		"all_endpoints":             flag("Every interface endpoint with private DNS in the VPC, as well as those named."),
		"endpoint_security_group_id": schema.StringAttribute{
			Optional: true, Validators: []validator.String{validGroupID},
			MarkdownDescription: "The group to put the rules on, which every endpoint must carry. By default, as few groups as will do, " +
				"and never a source, a cluster's group, a Firewall Manager group, the VPC default, or a group that anything but endpoints carries.",
		},
		"claim_name": claimNameAttribute("Names this resource's claim on its rules, so that it can be imported beside others, and takes its rules back if its state is lost. " +
			"No two of these resources for one cluster, or without `cluster` for one VPC, may have the same name."),
		"cluster_arn":  resultString("ARN of the cluster that the last apply found; null without `cluster`."),
		"egress_rules": rulesAttribute("The rules that let the sources send to the endpoints."),
		"opens_egress": schema.BoolAttribute{
			Computed: true, MarkdownDescription: "Whether a missing egress rule is drift. It is false, and such a rule is only a warning, until an apply has been allowed to check and open egress.",
		},
		"rules": schema.ListNestedAttribute{
			Computed: true, MarkdownDescription: "The ingress rules that give the access.",
			NestedObject: schema.NestedAttributeObject{Attributes: map[string]schema.Attribute{
				"rule_id":                  resultString("The rule's ID."),
				"security_group_id":        resultString("The endpoint group that has the rule."),
				"source_security_group_id": resultString("The group that it admits."),
				"vpc_endpoint_ids":         schema.ListAttribute{Computed: true, ElementType: types.StringType, MarkdownDescription: "The selected endpoints that it opens."},
				"owned":                    schema.BoolAttribute{Computed: true, MarkdownDescription: "False for someone else's rule, which is never tagged or revoked."},
			}},
		},
	}))
}

func validateEndpointAccess(ctx context.Context, m *endpointAccessModel, diags *diag.Diagnostics) {
	requireGroups(ctx, diags, m.ClusterGroups, m.SourceIDs, "source_security_group_ids")
	if m.Services.IsNull() && m.EndpointIDs.IsNull() && !m.All.IsUnknown() && !m.All.ValueBool() {
		diags.AddAttributeError(path.Root("services"), "No endpoint selected", "Set services, vpc_endpoint_ids or all_endpoints = true.")
	}
	if m.Cluster.IsNull() && (len(words(m.ClusterGroups)) > 0 || !m.ClaimName.IsUnknown() && name(m.ClaimName) == "") {
		diags.AddAttributeError(path.Root("cluster"), "Missing cluster", "cluster may be left out only when cluster_groups is empty and claim_name is set.")
	}
}

func reviewEndpointAccess(_ context.Context, plan, prior *endpointAccessModel, diags *diag.Diagnostics) {
	if plan != nil && prior != nil {
		warnOfReplacedCluster(diags, plan.Cluster, prior.state())
		warnOfDroppedGroups(diags, words(prior.SourceIDs).Without(words(plan.SourceIDs)), prior.state())
	}
}

func (r *endpointAccessResource) ImportState(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	diags := &resp.Diagnostics
	parts := append(importParts(diags, req.ID, "CLUSTER, CLUSTER,CLAIM_NAME or VPC_ID,CLAIM_NAME", 2), "")
	cluster, vpcID := parts[0], ""
	if validVPCID.test(cluster) == nil {
		cluster, vpcID = "", cluster
	}
	if vpcID != "" && parts[1] == "" {
		diags.AddError("Invalid import ID", "Without a cluster, an import ID reads VPC_ID,CLAIM_NAME.")
	}
	var m endpointAccessModel
	startImport(ctx, &resp.State, diags, cluster, &m)
	m.ClaimName, m.All = stringOrNull(parts[1]), types.BoolValue(false)
	r.run(ctx, defaultTimeout, diags, func(ctx context.Context, op *engine.Op) error {
		spec := m.spec()
		state, err := rules.ImportEndpoints(ctx, op, &spec, vpcID)
		m.ClusterGroups, m.SourceIDs = selectionValues(spec.Sources)
		m.EndpointIDs = stringSet(spec.Endpoints.IDs)
		r.store(ctx, diags, &resp.State, &m, state)
		return err
	})
}
