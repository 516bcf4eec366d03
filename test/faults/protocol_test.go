package faults

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/ekssg/terraform-provider-ekssg/internal/provider"
	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
)

// The CLI takes a hundred times the CPU of the provider, so most tests here play its part themselves.

const (
	// oneRetry lets the SDK retry, and run out of retries, within two seconds.
	oneRetry       = "1"
	noRetry        = "0"
	defaultRetries = "null"
)

func newServer() tfprotov6.ProviderServer {
	return providerserver.NewProtocol6(provider.New("test")())()
}

var schemas = sync.OnceValues(func() (*tfprotov6.GetProviderSchemaResponse, error) {
	return newServer().GetProviderSchema(context.Background(), &tfprotov6.GetProviderSchemaRequest{})
})

// plugin is a configured provider. Configurations are given to it as JSON.
type plugin struct {
	tr      *trial
	server  tfprotov6.ProviderServer
	schemas *tfprotov6.GetProviderSchemaResponse
}

func (tr *trial) plugin(maxRetries string) *plugin {
	all, err := schemas()
	tr.must(err)
	p := &plugin{tr: tr, server: newServer(), schemas: all}
	config := p.parse(all.Provider, fmt.Sprintf(
		`{"region": %q, "access_key": %q, "secret_key": %q, "max_retries": %s, "endpoints": [{"autoscaling": %[5]q, "ec2": %[5]q, "eks": %[5]q, "sts": %[5]q}]}`,
		tr.Region, tr.AccessKey, sandbox.SecretKey, maxRetries, tr.URL))
	resp, err := p.server.ConfigureProvider(tr.ctx, &tfprotov6.ConfigureProviderRequest{Config: p.encode(config)})
	tr.must(err)
	tr.must(failure(resp.Diagnostics))
	return p
}

func (p *plugin) parse(schema *tfprotov6.Schema, config string) tftypes.Value {
	return p.decode(schema, &tfprotov6.DynamicValue{JSON: []byte(config)})
}

func (p *plugin) decode(schema *tfprotov6.Schema, wire *tfprotov6.DynamicValue) tftypes.Value {
	value, err := wire.Unmarshal(schema.ValueType())
	p.tr.must(err)
	return value
}

func (p *plugin) encode(value tftypes.Value) *tfprotov6.DynamicValue {
	wire, err := tfprotov6.NewDynamicValue(value.Type(), value)
	p.tr.must(err)
	return &wire
}

func (p *plugin) attributes(object tftypes.Value) map[string]tftypes.Value {
	var attributes map[string]tftypes.Value
	p.tr.must(object.Copy().As(&attributes))
	return attributes
}

// with returns the object with one attribute replaced. A null object stays null.
func (p *plugin) with(object tftypes.Value, attribute string, value tftypes.Value) tftypes.Value {
	if object.IsNull() {
		return object
	}
	attributes := p.attributes(object)
	attributes[attribute] = value
	return tftypes.NewValue(object.Type(), attributes)
}

// list returns the elements of an object's attribute.
func (p *plugin) list(object tftypes.Value, attribute string) []tftypes.Value {
	var elements []tftypes.Value
	p.tr.must(p.attributes(object)[attribute].As(&elements))
	return elements
}

func (p *plugin) read(source, config string) (tftypes.Value, error) {
	schema := p.schemas.DataSourceSchemas[source]
	resp, err := p.server.ReadDataSource(p.tr.ctx, &tfprotov6.ReadDataSourceRequest{TypeName: source, Config: p.encode(p.parse(schema, config))})
	if err := errors.Join(err, failure(resp.Diagnostics)); err != nil {
		return tftypes.Value{}, err
	}
	return p.decode(schema, resp.State), nil
}

func failure(diagnostics []*tfprotov6.Diagnostic) error {
	var errs []error
	for _, d := range diagnostics {
		if d.Severity == tfprotov6.DiagnosticSeverityError {
			errs = append(errs, fmt.Errorf("%s: %s", d.Summary, d.Detail))
		}
	}
	return errors.Join(errs...)
}
