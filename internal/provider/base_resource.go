package provider

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/listdefault"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/ekssg/terraform-provider-ekssg/internal/engine"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

// phase tells a plan from an apply.
type phase struct {
	// refreshed stays false during an apply, for which Terraform configures the provider anew and reads no resource.
	refreshed atomic.Bool
}

type resourceBase struct {
	base
	// applyTimeout and destroyTimeout are the defaults of the timeouts block. Zero means defaultTimeout.
	applyTimeout, destroyTimeout time.Duration
}

func (b *resourceBase) phase() *phase {
	return engine.Shared[phase](b.engine)
}

func (b *resourceBase) Metadata(_ context.Context, req resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_" + b.name
}

func (b *resourceBase) Configure(_ context.Context, req resource.ConfigureRequest, _ *resource.ConfigureResponse) {
	b.engine, _ = req.ProviderData.(*engine.Engine)
}

// resourceModel holds what every resource has. Everything that Delete needs is
// in ordinary attributes, not private state: Terraform withholds that when it
// replaces a tainted resource.
type resourceModel struct {
	targetModel
	Triggers        types.Map      `tfsdk:"triggers"`
	Timeouts        timeouts.Value `tfsdk:"timeouts"`
	ID              types.String   `tfsdk:"id"`
	ClusterARN      types.String   `tfsdk:"cluster_arn"`
	AccountID       types.String   `tfsdk:"account_id"`
	EffectiveRegion types.String   `tfsdk:"effective_region"`
	Pending         types.List     `tfsdk:"pending_changes"`
	// Private is JSON that the model keeps out of plans. It can be absent, so Delete must do without it.
	Private json.RawMessage `tfsdk:"-"`
}

func (m *resourceModel) shared() *resourceModel {
	return m
}

func (m *resourceModel) anchor() engine.Anchor {
	return engine.Anchor{ClusterARN: m.ClusterARN.ValueString(), Account: m.AccountID.ValueString(), Region: m.EffectiveRegion.ValueString()}
}

func (m *resourceModel) setAnchor(anchor engine.Anchor) {
	m.ID, m.ClusterARN = stringOrNull(anchor.ClusterARN), stringOrNull(anchor.ClusterARN)
	m.AccountID, m.EffectiveRegion = types.StringValue(anchor.Account), types.StringValue(anchor.Region)
}

// schema adds the shared attributes to a resource's own.
func (b *resourceBase) schema(ctx context.Context, description string, own map[string]schema.Attribute) schema.Schema {
	attributes := map[string]schema.Attribute{
		"cluster": schema.StringAttribute{
			Required: true, Validators: []validator.String{validCluster},
			MarkdownDescription: clusterDescription + " A change updates in place.",
		},
		"region": schema.StringAttribute{Optional: true, MarkdownDescription: regionDescription, Validators: []validator.String{validRegion}},
		"triggers": schema.MapAttribute{
			Optional: true, ElementType: types.StringType,
			MarkdownDescription: "Any values. A change runs the resource again, so that it acts in the same apply as something it only discovers.",
		},
		"id":               resultString("The cluster's ARN."),
		"cluster_arn":      resultString("ARN of the cluster that the last apply found."),
		"account_id":       resultString("The account of the last apply. A refresh with another account's credentials is an error."),
		"effective_region": resultString("The region of the last apply."),
		// With a default, a refresh that fills this in makes a diff, and the framework then marks the results unknown.
		"pending_changes": schema.ListAttribute{
			Computed: true, ElementType: types.StringType, Default: listdefault.StaticValue(stringList(nil)),
			MarkdownDescription: "What a refresh found to do, in words. It is always planned empty, so drift shows as these lines going away.",
		},
	}
	maps.Copy(attributes, own)
	limit := func(d time.Duration) string {
		return fmt.Sprintf("How long to keep trying. Default `%.0fm`.", cmp.Or(d, defaultTimeout).Minutes())
	}
	return schema.Schema{
		MarkdownDescription: description, Attributes: attributes,
		Blocks: map[string]schema.Block{"timeouts": timeouts.Block(ctx, timeouts.Opts{
			Create: true, Read: true, Update: true, Delete: true,
			CreateDescription: limit(b.applyTimeout), UpdateDescription: limit(b.applyTimeout),
			ReadDescription: limit(defaultTimeout), DeleteDescription: limit(b.destroyTimeout),
		})},
	}
}

func resultString(description string) schema.StringAttribute {
	return schema.StringAttribute{Computed: true, MarkdownDescription: description}
}

func inputSet(description string, element check) schema.SetAttribute {
	return schema.SetAttribute{Optional: true, ElementType: types.StringType, MarkdownDescription: description, Validators: idSet(element)}
}

func clusterGroupsAttribute(purpose string) schema.SetAttribute {
	return schema.SetAttribute{
		Required: true, ElementType: types.StringType, Validators: idSet(validClusterRole),
		MarkdownDescription: "Which of the cluster's own groups " + purpose + ": any of `primary` and `additional`. May be empty.",
	}
}

func selection(clusterGroups, ids types.Set) topology.Selection {
	roles := words(clusterGroups)
	return topology.Selection{Primary: roles.Has("primary"), Additional: roles.Has("additional"), IDs: words(ids)}
}

// selectionValues is the inverse of selection, for imports.
func selectionValues(s topology.Selection) (clusterGroups, ids types.Set) {
	var roles topology.IDs
	if s.Primary {
		roles = roles.With("primary")
	}
	if s.Additional {
		roles = roles.With("additional")
	}
	if len(s.IDs) == 0 {
		return stringSet(roles), types.SetNull(types.StringType)
	}
	return stringSet(roles), stringSet(s.IDs)
}

// requireGroups refuses a configuration that could never select a group.
func requireGroups(ctx context.Context, diags *diag.Diagnostics, clusterGroups, ids types.Set, idsName string) {
	if fullyKnown(ctx, clusterGroups) && len(words(clusterGroups)) == 0 && ids.IsNull() {
		diags.AddAttributeError(path.Root("cluster_groups"), "No security group selected",
			fmt.Sprintf(`Put "primary" or "additional" in cluster_groups, or set %s.`, idsName))
	}
}

// startImport loads an otherwise null state into m, with the cluster set if
// there is one, so that m's collections have their types.
func startImport(ctx context.Context, state *tfsdk.State, diags *diag.Diagnostics, cluster string, m interface{ shared() *resourceModel }) {
	diags.Append(state.SetAttribute(ctx, path.Root("cluster"), stringOrNull(cluster))...)
	diags.Append(state.Get(ctx, m)...)
}

// importParts splits an import ID at its commas and checks that the first part is a cluster.
func importParts(diags *diag.Diagnostics, id, form string, parts int) []string {
	fields := strings.SplitN(id, ",", parts)
	for i := range fields {
		fields[i] = strings.TrimSpace(fields[i])
	}
	checkImportPart(diags, form, validCluster, fields[0])
	return fields
}

func checkImportPart(diags *diag.Diagnostics, form string, c check, part string) {
	if err := c.test(part); err != nil {
		diags.AddError("Invalid import ID", sentence(err.Error())+" An import ID reads "+form+".")
	}
}
