// Package provider is the Terraform face of ekssg: schemas, models, and thin
// methods that hand each operation to the engine.
package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/ekssg/terraform-provider-ekssg/internal/engine"
)

const typeName = "ekssg"

type ekssg struct {
	version string
}

// New returns the provider's factory.
func New(version string) func() provider.Provider {
	return func() provider.Provider { return &ekssg{version: version} }
}

func (p *ekssg) Metadata(_ context.Context, _ provider.MetadataRequest, resp *provider.MetadataResponse) {
	resp.TypeName, resp.Version = typeName, p.version
}

func (p *ekssg) Configure(ctx context.Context, req provider.ConfigureRequest, resp *provider.ConfigureResponse) {
	// With no engine, nothing can fall back to ambient credentials in place of an unknown argument.
	if !req.Config.Raw.IsFullyKnown() {
		if req.ClientCapabilities.DeferralAllowed {
			resp.Deferred = &provider.Deferred{Reason: provider.DeferredReasonProviderConfigUnknown}
		}
		return
	}
	var config providerModel
	if resp.Diagnostics.Append(req.Config.Get(ctx, &config)...); resp.Diagnostics.HasError() {
		return
	}
	settings := config.settings(&resp.Diagnostics)
	settings.Version = p.version
	shared := engine.New(settings, logger{})
	resp.DataSourceData, resp.ResourceData = shared, shared
}

func (p *ekssg) DataSources(context.Context) []func() datasource.DataSource {
	return []func() datasource.DataSource{
		func() datasource.DataSource { return &primaryGroupSource{source("primary_security_group")} },
		func() datasource.DataSource { return &additionalGroupsSource{source("additional_security_groups")} },
		func() datasource.DataSource { return &nodeGroupsSource{source("node_security_groups")} },
		func() datasource.DataSource { return &connectivitySource{source("connectivity")} },
		func() datasource.DataSource { return &auditSource{source("audit")} },
		func() datasource.DataSource { return &exposureSource{source("exposure")} },
		func() datasource.DataSource { return &dependenciesSource{source("dependencies")} },
	}
}

func (p *ekssg) Resources(context.Context) []func() resource.Resource {
	return append([]func() resource.Resource{newTagsResource, newNodeSyncResource, newCleanupResource}, ruleResources...)
}
