package provider

import (
	"context"
	"encoding/json"
	"maps"
	"math/big"
	"strconv"

	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/ekssg/terraform-provider-ekssg/internal/lists"
	"github.com/ekssg/terraform-provider-ekssg/internal/loose"
)

// Terraform drops the keys that a typed object lacks before the provider sees them. So an argument that holds objects
// is dynamic, and package loose checks it.

// looseValue reads a dynamic argument.
func looseValue(argument types.Dynamic) loose.Value {
	raw, err := argument.ToTerraformValue(context.Background())
	if err != nil {
		return loose.Value{}
	}
	return looseFrom(raw)
}

func looseFrom(raw tftypes.Value) loose.Value {
	if !raw.IsKnown() {
		return loose.Value{Kind: loose.Unknown}
	}
	var (
		text    string
		number  big.Float
		truth   bool
		items   []tftypes.Value
		entries map[string]tftypes.Value
	)
	// A conversion that fails spells out the whole type in its error, so the type is asked first.
	switch kind := raw.Type(); {
	case raw.IsNull():
	case kind.Is(tftypes.String) && raw.As(&text) == nil:
		return loose.Value{Kind: loose.String, Text: text}
	case kind.Is(tftypes.Number) && raw.As(&number) == nil:
		return loose.Value{Kind: loose.Number, Text: number.Text('f', -1)}
	case kind.Is(tftypes.Bool) && raw.As(&truth) == nil:
		return loose.Value{Kind: loose.Bool, Text: strconv.FormatBool(truth)}
	case !kind.Is(tftypes.Object{}) && !kind.Is(tftypes.Map{}) && raw.As(&items) == nil:
		return loose.Value{Kind: loose.List, Items: lists.Map(items, looseFrom)}
	case raw.As(&entries) == nil:
		value := loose.Value{Kind: loose.Map, Entries: make(map[string]loose.Value, len(entries))}
		for key, entry := range entries {
			value.Entries[key] = looseFrom(entry)
		}
		return value
	}
	return loose.Value{}
}

// literal spells a value as a configuration most often does: with objects and tuples, and without nulls.
func literal(value loose.Value) tftypes.Value {
	switch value.Kind {
	case loose.String:
		return tftypes.NewValue(tftypes.String, value.Text)
	case loose.Number:
		number, _ := new(big.Float).SetString(value.Text) // A Number's text always parses.
		return tftypes.NewValue(tftypes.Number, number)
	case loose.Bool:
		return tftypes.NewValue(tftypes.Bool, value.Text == "true")
	case loose.List:
		items := lists.Map(lists.Where(value.Items, loose.Value.Present), literal)
		return tftypes.NewValue(tftypes.Tuple{ElementTypes: lists.Map(items, tftypes.Value.Type)}, items)
	case loose.Map:
		entries, kinds := map[string]tftypes.Value{}, map[string]tftypes.Type{}
		for key, entry := range value.Entries {
			if entry.Present() {
				entries[key] = literal(entry)
				kinds[key] = entries[key].Type()
			}
		}
		return tftypes.NewValue(tftypes.Object{AttributeTypes: kinds}, entries)
	}
	return tftypes.NewValue(tftypes.DynamicPseudoType, nil)
}

// dynamicValue is the inverse of looseValue, for imports.
func dynamicValue(ctx context.Context, value loose.Value) types.Dynamic {
	converted, _ := types.DynamicType.ValueFromTerraform(ctx, literal(value)) // Every literal converts.
	dynamic, _ := converted.(types.Dynamic)
	return dynamic
}

// upgradeToDynamic opens a state of schema version 0, in which the named arguments had a fixed type.
func upgradeToDynamic(names ...string) map[int64]resource.StateUpgrader {
	upgrade := func(kind tftypes.Type, state []byte) (tftypes.Value, error) {
		var fields map[string]any
		if err := json.Unmarshal(state, &fields); err != nil {
			return tftypes.Value{}, err
		}
		arguments := map[string]tftypes.Value{}
		for _, name := range names {
			arguments[name], fields[name] = literal(loose.FromJSON(fields[name])), nil
		}
		rest, _ := json.Marshal(fields) // It has just been decoded.
		upgraded, err := tftypes.ValueFromJSONWithOpts(rest, kind, tftypes.ValueFromJSONOpts{IgnoreUndefinedAttributes: true})
		if err != nil {
			return tftypes.Value{}, err
		}
		attributes := attributesOf(upgraded)
		maps.Copy(attributes, arguments)
		return tftypes.NewValue(kind, attributes), nil
	}
	return map[int64]resource.StateUpgrader{0: {StateUpgrader: func(ctx context.Context, req resource.UpgradeStateRequest, resp *resource.UpgradeStateResponse) {
		var err error
		resp.State.Raw, err = upgrade(resp.State.Schema.Type().TerraformType(ctx), req.RawState.JSON)
		addError(&resp.Diagnostics, err)
	}}}
}

// readable validates a dynamic argument with the function that reads it.
func readable[T any](read func(loose.Value) (T, error)) []validator.Dynamic {
	return []validator.Dynamic{dynamicCheck(func(value loose.Value) error {
		_, err := read(value)
		return err
	})}
}

// dynamicCheck may return several mistakes, joined.
type dynamicCheck func(loose.Value) error

func (dynamicCheck) Description(context.Context) string {
	return "must have the documented keys and values"
}

func (c dynamicCheck) MarkdownDescription(ctx context.Context) string {
	return c.Description(ctx)
}

func (c dynamicCheck) ValidateDynamic(_ context.Context, req validator.DynamicRequest, resp *validator.DynamicResponse) {
	err := c(looseValue(req.ConfigValue))
	if err == nil {
		return
	}
	mistakes := []error{err}
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		mistakes = joined.Unwrap()
	}
	for _, mistake := range mistakes {
		resp.Diagnostics.AddAttributeError(req.Path, "Invalid "+req.Path.String(), sentence(mistake.Error()))
	}
}
