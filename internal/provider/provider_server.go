package provider

import (
	"context"
	"sync"

	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
)

// NewServer returns the provider as Terraform talks to it. One server stands for one provider process.
func NewServer(version string) tfprotov6.ProviderServer {
	return screen(providerserver.NewProtocol6(New(version)())())
}

// screened looks at each configuration before the framework does. Terraform validates a configuration again whenever
// more of it is known, and before it acts on it, so nothing that is refused here reaches another call.
type screened struct {
	tfprotov6.ProviderServer
	schemas func() (*tfprotov6.GetProviderSchemaResponse, error)
}

func screen(framework tfprotov6.ProviderServer) tfprotov6.ProviderServer {
	return screened{framework, sync.OnceValues(func() (*tfprotov6.GetProviderSchemaResponse, error) {
		return framework.GetProviderSchema(context.Background(), &tfprotov6.GetProviderSchemaRequest{})
	})}
}

func (s screened) ValidateProviderConfig(ctx context.Context, req *tfprotov6.ValidateProviderConfigRequest) (*tfprotov6.ValidateProviderConfigResponse, error) {
	schemas, err := s.schemas()
	if err != nil {
		return nil, err
	}
	if faults := screenConfig(schemas.Provider, req.Config, wholeNumber); len(faults) > 0 {
		return &tfprotov6.ValidateProviderConfigResponse{Diagnostics: faults}, nil
	}
	return s.ProviderServer.ValidateProviderConfig(ctx, req)
}

func (s screened) ValidateDataResourceConfig(ctx context.Context, req *tfprotov6.ValidateDataResourceConfigRequest) (*tfprotov6.ValidateDataResourceConfigResponse, error) {
	schemas, err := s.schemas()
	if err != nil {
		return nil, err
	}
	if faults := screenConfig(schemas.DataSourceSchemas[req.TypeName], req.Config, wholeNumber, saneSize, positiveTimeout); len(faults) > 0 {
		return &tfprotov6.ValidateDataResourceConfigResponse{Diagnostics: faults}, nil
	}
	return s.ProviderServer.ValidateDataResourceConfig(ctx, req)
}

func (s screened) ValidateResourceConfig(ctx context.Context, req *tfprotov6.ValidateResourceConfigRequest) (*tfprotov6.ValidateResourceConfigResponse, error) {
	schemas, err := s.schemas()
	if err != nil {
		return nil, err
	}
	if faults := screenConfig(schemas.ResourceSchemas[req.TypeName], req.Config, wholeNumber, saneSize, plannableSize, positiveTimeout, timeToRefresh); len(faults) > 0 {
		return &tfprotov6.ValidateResourceConfigResponse{Diagnostics: faults}, nil
	}
	return s.ProviderServer.ValidateResourceConfig(ctx, req)
}
