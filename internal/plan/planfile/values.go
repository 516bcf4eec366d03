package planfile

import (
	"strconv"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/ekssg/terraform-provider-ekssg/internal/lists"
)

var null = cty.NullVal(cty.DynamicPseudoType)

// value joins decoded JSON with its twin in after_unknown. A plan has no schemas, so every collection becomes a tuple
// or an object.
func value(known, unknown any) cty.Value {
	if unknown == true {
		return cty.DynamicVal
	}
	switch known := known.(type) {
	case string:
		return cty.StringVal(known)
	case float64:
		return cty.NumberFloatVal(known)
	case bool:
		return cty.BoolVal(known)
	case []any:
		items := make([]cty.Value, len(known))
		for i := range known {
			items[i] = value(known[i], item(unknown, i))
		}
		return cty.TupleVal(items)
	case map[string]any:
		attributes := make(map[string]cty.Value, len(known))
		for name := range known {
			attributes[name] = value(known[name], field(unknown, name))
		}
		flags, _ := unknown.(map[string]any)
		for name, flag := range flags {
			if flag == true {
				attributes[name] = cty.DynamicVal
			}
		}
		return cty.ObjectVal(attributes)
	}
	return null
}

func field(object any, name string) any {
	fields, _ := object.(map[string]any)
	return fields[name]
}

func item(array any, i int) any {
	if items, _ := array.([]any); i < len(items) {
		return items[i]
	}
	return nil
}

// Secret is one string or number that the plan marks sensitive.
type Secret struct {
	// Attribute is the name nearest to it.
	Attribute, Text string
}

// Secrets returns what is sensitive in the object, before and after.
func (r *Resource) Secrets() []Secret {
	return secrets(secrets(nil, "", r.change.Before, r.change.BeforeSensitive), "", r.change.After, r.change.AfterSensitive)
}

// SecretsIn returns what is sensitive in a value that was worked out for an attribute. A plan marks an unknown value too.
func (r *Resource) SecretsIn(name string, workedOut cty.Value) []Secret {
	return secrets(nil, name, decoded(workedOut), field(r.change.AfterSensitive, name))
}

// decoded returns the known strings and numbers of a value, laid out as decoded JSON is.
func decoded(v cty.Value) any {
	switch kind := v.Type(); {
	case !v.IsKnown() || v.IsNull():
	case kind == cty.String:
		return v.AsString()
	case kind == cty.Number:
		number, _ := v.AsBigFloat().Float64()
		return number
	case kind.IsObjectType() || kind.IsMapType():
		fields := map[string]any{}
		for name, inner := range v.AsValueMap() {
			fields[name] = decoded(inner)
		}
		return fields
	case v.CanIterateElements():
		return lists.Map(v.AsValueSlice(), decoded)
	}
	return nil
}

// VariableSecrets returns what is in the root's sensitive variables.
func (p *Plan) VariableSecrets() []Secret {
	var found []Secret
	for name, variable := range p.variables {
		if variable != nil && p.configuration.Root.Variables[name].Sensitive {
			found = secrets(found, name, variable.Value, true)
		}
	}
	return found
}

// secrets appends the leaves that marks covers. A mark on a collection covers all that is in it.
func secrets(found []Secret, attribute string, values, marks any) []Secret {
	if marks == nil || marks == false {
		return found
	}
	whole := marks == true
	within := func(inner any) any {
		if whole {
			return true
		}
		return inner
	}
	switch values := values.(type) {
	case []any:
		for i := range values {
			found = secrets(found, attribute, values[i], within(item(marks, i)))
		}
	case map[string]any:
		for name := range values {
			found = secrets(found, name, values[name], within(field(marks, name)))
		}
	case string:
		if whole && strings.TrimSpace(values) != "" {
			found = append(found, Secret{attribute, values})
		}
	case float64:
		if whole {
			found = append(found, Secret{attribute, strconv.FormatFloat(values, 'f', -1, 64)})
		}
	}
	return found
}
