package kit

import (
	"encoding/json"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// ParseConfig reads a configuration in JSON, for a test that plays Terraform's part itself. As in Terraform, a dynamic
// argument is made of objects and tuples.
func ParseConfig(schema *tfprotov6.Schema, config string) (tftypes.Value, error) {
	var arguments map[string]any
	if err := json.Unmarshal([]byte(config), &arguments); err != nil {
		return tftypes.Value{}, err
	}
	for _, attribute := range schema.Block.Attributes {
		if value := arguments[attribute.Name]; value != nil && attribute.ValueType().Is(tftypes.DynamicPseudoType) {
			arguments[attribute.Name] = map[string]any{"value": value, "type": impliedType(value)}
		}
	}
	text, err := json.Marshal(arguments)
	if err != nil {
		return tftypes.Value{}, err
	}
	return tfprotov6.DynamicValue{JSON: text}.Unmarshal(schema.ValueType())
}

// impliedType spells the type of a decoded value as Terraform does in JSON.
func impliedType(decoded any) any {
	switch value := decoded.(type) {
	case map[string]any:
		attributes := map[string]any{}
		for key, entry := range value {
			attributes[key] = impliedType(entry)
		}
		return []any{"object", attributes}
	case []any:
		elements := []any{}
		for _, item := range value {
			elements = append(elements, impliedType(item))
		}
		return []any{"tuple", elements}
	case float64:
		return "number"
	case bool:
		return "bool"
	}
	return "string"
}
