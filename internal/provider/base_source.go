package provider

import (
	"context"
	"maps"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/datasource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/ekssg/terraform-provider-ekssg/internal/engine"
)

type sourceBase struct {
	base
}

func source(name string) sourceBase {
	return sourceBase{base{name: name}}
}

func (b *sourceBase) Metadata(_ context.Context, req datasource.MetadataRequest, resp *datasource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_" + b.name
}

func (b *sourceBase) Configure(_ context.Context, req datasource.ConfigureRequest, _ *datasource.ConfigureResponse) {
	b.engine, _ = req.ProviderData.(*engine.Engine)
}

func (b *sourceBase) ValidateConfig(ctx context.Context, req datasource.ValidateConfigRequest, resp *datasource.ValidateConfigResponse) {
	validateTarget(ctx, req.Config, &resp.Diagnostics)
}

type sourceModel struct {
	targetModel
	Timeouts timeouts.Value `tfsdk:"timeouts"`
}

func (m *sourceModel) shared() *sourceModel {
	return m
}

// read loads the configuration into m, lets fill complete it, and stores it.
func (b *sourceBase) read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse,
	m interface{ shared() *sourceModel }, fill func(context.Context, *engine.Op) error,
) {
	diags := &resp.Diagnostics
	diags.Append(req.Config.Get(ctx, m)...)
	b.run(ctx, timeout(ctx, diags, m.shared().Timeouts.Read, defaultTimeout), diags, fill)
	if !diags.HasError() {
		diags.Append(resp.State.Set(ctx, m)...)
	}
}

// sourceSchema adds the shared arguments to a data source's own attributes.
func sourceSchema(ctx context.Context, description string, own map[string]schema.Attribute) schema.Schema {
	attributes := map[string]schema.Attribute{
		"cluster": schema.StringAttribute{Required: true, MarkdownDescription: clusterDescription, Validators: []validator.String{validCluster}},
		"region":  schema.StringAttribute{Optional: true, MarkdownDescription: regionDescription, Validators: []validator.String{validRegion}},
	}
	maps.Copy(attributes, own)
	return schema.Schema{
		MarkdownDescription: description, Attributes: attributes,
		Blocks: map[string]schema.Block{"timeouts": timeouts.BlockWithOpts(ctx, timeouts.Opts{
			ReadDescription: "How long to keep trying, and to wait for a cluster that is being created. Default `5m`.",
		})},
	}
}

func outString(description string) schema.StringAttribute {
	return schema.StringAttribute{Computed: true, MarkdownDescription: description}
}

func outBool(description string) schema.BoolAttribute {
	return schema.BoolAttribute{Computed: true, MarkdownDescription: description}
}

func outNumber(description string) schema.Int64Attribute {
	return schema.Int64Attribute{Computed: true, MarkdownDescription: description}
}

// outIDs is a sorted list and not a set, which Terraform takes far longer to handle when it is large.
func outIDs(description string) schema.ListAttribute {
	return schema.ListAttribute{Computed: true, ElementType: types.StringType, MarkdownDescription: description}
}

func outObjects(description string, attributes map[string]schema.Attribute) schema.ListNestedAttribute {
	return schema.ListNestedAttribute{Computed: true, MarkdownDescription: description, NestedObject: schema.NestedAttributeObject{Attributes: attributes}}
}

func outObjectMap(description string, attributes map[string]schema.Attribute) schema.MapNestedAttribute {
	return schema.MapNestedAttribute{Computed: true, MarkdownDescription: description, NestedObject: schema.NestedAttributeObject{Attributes: attributes}}
}
