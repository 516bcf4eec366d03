package e2e

import (
	"fmt"
	"math/big"
	"regexp"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/ekssg/terraform-provider-ekssg/internal/provider"
	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

// There are a thousand of these inputs, so the test plays Terraform's part itself.

var blamesTheProvider = regexp.MustCompile(`(?i)provider developer|error in the provider|unexpected error|Value Conversion`)

type diagnostics = []*tfprotov6.Diagnostic

// awkward returns what a user could put in place of a value, whether or not it makes sense.
func awkward(kind tftypes.Type) []tftypes.Value {
	contents := []any{nil, tftypes.UnknownValue}
	switch {
	case kind.Is(tftypes.String):
		contents = append(contents, "")
	case kind.Is(tftypes.Number):
		contents = append(contents, -1, 0.5, 1<<31, 1e30, new(big.Float).SetInf(false))
	case kind.Is(tftypes.List{}), kind.Is(tftypes.Set{}):
		contents = append(contents, []tftypes.Value{})
	case kind.Is(tftypes.Map{}):
		contents = append(contents, map[string]tftypes.Value{})
	}
	values := make([]tftypes.Value, len(contents))
	for i, content := range contents {
		values[i] = tftypes.NewValue(kind, content)
	}
	return values
}

func (w world) parse(schema *tfprotov6.Schema, config string) tftypes.Value {
	w.T.Helper()
	value, err := kit.ParseConfig(schema, w.fill(config))
	w.Must(err)
	return value
}

func (w world) encode(value tftypes.Value) *tfprotov6.DynamicValue {
	w.T.Helper()
	wire, err := tfprotov6.NewDynamicValue(value.Type(), value)
	w.Must(err)
	return &wire
}

// vary tries a valid configuration, and then each value in it replaced by each awkward one.
func (w world) vary(schema *tfprotov6.Schema, config string, try func(tftypes.Value) diagnostics) {
	t, valid := w.T, w.parse(schema, config)
	if got := try(valid); failed(got) {
		t.Fatalf("the valid configuration is refused: %+v", *got[0])
	}
	results := map[tftypes.AttributePathStep]bool{}
	for _, attribute := range schema.Block.Attributes {
		results[tftypes.AttributeName(attribute.Name)] = attribute.Computed && !attribute.Optional
		if !results[tftypes.AttributeName(attribute.Name)] && !strings.Contains(w.fill(config), `"`+attribute.Name+`"`) {
			t.Errorf("the configuration does not set %s", attribute.Name)
		}
	}
	w.Must(tftypes.Walk(valid, func(at *tftypes.AttributePath, value tftypes.Value) (bool, error) {
		if steps := at.Steps(); len(steps) == 0 || results[steps[0]] {
			return len(steps) == 0, nil
		}
		for _, replacement := range awkward(value.Type()) {
			if replacement.IsNull() && isBlockInList(schema, at) {
				continue
			}
			varied, err := tftypes.Transform(valid, func(here *tftypes.AttributePath, old tftypes.Value) (tftypes.Value, error) {
				if here.Equal(at) {
					return replacement, nil
				}
				return old, nil
			})
			w.Must(err)
			got := try(varied)
			if !replacement.IsKnown() && failed(got) {
				t.Errorf("%s is refused while it is unknown: %+v", at, *got[0])
			}
			for _, d := range got {
				if blamesTheProvider.MatchString(d.Summary + d.Detail) {
					t.Errorf("%s = %s: %s: %s", at, replacement, d.Summary, d.Detail)
				}
			}
		}
		return true, nil
	}))
}

// isBlockInList finds what a user cannot make null: Terraform has no way to write it.
func isBlockInList(schema *tfprotov6.Schema, at *tftypes.AttributePath) bool {
	for _, block := range schema.Block.BlockTypes {
		if block.Nesting == tfprotov6.SchemaNestedBlockNestingModeList && at.NextStep().Equal(tftypes.AttributeName(block.TypeName)) {
			return len(at.Steps()) <= 2
		}
	}
	return false
}

func failed(got diagnostics) bool {
	for _, d := range got {
		if d.Severity == tfprotov6.DiagnosticSeverityError {
			return true
		}
	}
	return false
}

func (w world) configuredServer(all *tfprotov6.GetProviderSchemaResponse) tfprotov6.ProviderServer {
	server := provider.NewServer("test")
	config := w.parse(all.Provider, fmt.Sprintf(`{"access_key": %q, "secret_key": %q, "region": %q,
		"endpoints": [{"autoscaling": %[4]q, "ec2": %[4]q, "eks": %[4]q, "elasticloadbalancing": %[4]q, "sts": %[4]q}]}`,
		w.AccessKey, sandbox.SecretKey, w.Region, w.URL))
	_, err := server.ConfigureProvider(w.T.Context(), &tfprotov6.ConfigureProviderRequest{Config: w.encode(config)})
	w.Must(err)
	return server
}

func (w world) read(server tfprotov6.ProviderServer, name string, config tftypes.Value) diagnostics {
	checked, err := server.ValidateDataResourceConfig(w.T.Context(), &tfprotov6.ValidateDataResourceConfigRequest{TypeName: name, Config: w.encode(config)})
	if w.Must(err); failed(checked.Diagnostics) || !config.IsFullyKnown() {
		return checked.Diagnostics
	}
	read, err := server.ReadDataSource(w.T.Context(), &tfprotov6.ReadDataSourceRequest{TypeName: name, Config: w.encode(config)})
	w.Must(err)
	return read.Diagnostics
}

func (w world) plan(server tfprotov6.ProviderServer, name string, config tftypes.Value) diagnostics {
	checked, err := server.ValidateResourceConfig(w.T.Context(), &tfprotov6.ValidateResourceConfigRequest{TypeName: name, Config: w.encode(config)})
	if w.Must(err); failed(checked.Diagnostics) {
		return checked.Diagnostics
	}
	planned, err := server.PlanResourceChange(w.T.Context(), &tfprotov6.PlanResourceChangeRequest{
		TypeName: name, Config: w.encode(config), ProposedNewState: w.encode(config), PriorState: w.encode(tftypes.NewValue(config.Type(), nil)),
	})
	w.Must(err)
	return planned.Diagnostics
}

func TestNoArgumentMakesAnObjectBlameItself(t *testing.T) {
	t.Parallel()
	all := schemas(t)
	for _, name := range objectNames(t) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			config, listed := everyArgument[name]
			if !listed {
				t.Fatal("everyArgument lacks it")
			}
			w := newWorld(t)
			server := w.configuredServer(all)
			if schema, isResource := all.ResourceSchemas[name]; isResource {
				w.vary(schema, config, func(config tftypes.Value) diagnostics { return w.plan(server, name, config) })
			} else {
				w.vary(all.DataSourceSchemas[name], config, func(config tftypes.Value) diagnostics { return w.read(server, name, config) })
			}
			w.WantWrites(0)
		})
	}
}

func TestNoArgumentMakesTheProviderBlameItself(t *testing.T) {
	t.Parallel()
	w, server := newWorld(t), provider.NewServer("test")
	w.vary(schemas(t).Provider, everyProviderArgument, func(config tftypes.Value) diagnostics {
		checked, err := server.ValidateProviderConfig(t.Context(), &tfprotov6.ValidateProviderConfigRequest{Config: w.encode(config)})
		if w.Must(err); failed(checked.Diagnostics) {
			return checked.Diagnostics
		}
		configured, err := server.ConfigureProvider(t.Context(), &tfprotov6.ConfigureProviderRequest{Config: w.encode(config)})
		w.Must(err)
		return configured.Diagnostics
	})
}
