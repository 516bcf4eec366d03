package audit

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"github.com/ekssg/terraform-provider-ekssg/internal/lists"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
	"github.com/ekssg/terraform-provider-ekssg/internal/traffic"
)

// argument is an argument of a resource, or an attribute of an object.
type argument = hclwrite.ObjectAttrTokens

func arg(name string, value hclwrite.Tokens) argument {
	return argument{Name: hclwrite.TokensForIdentifier(name), Value: value}
}

func quote(text string) hclwrite.Tokens {
	return hclwrite.TokensForValue(cty.StringVal(text))
}

func number[N int | int32](n N) hclwrite.Tokens {
	return hclwrite.TokensForValue(cty.NumberIntVal(int64(n)))
}

func list(items []string) hclwrite.Tokens {
	return hclwrite.TokensForTuple(lists.Map(items, quote))
}

// inline writes an object on one line, where hclwrite would give each attribute its own.
func inline(attributes ...argument) hclwrite.Tokens {
	tokens := hclwrite.TokensForObject(attributes)
	for _, token := range tokens {
		if token.Type == hclsyntax.TokenNewline {
			token.Type, token.Bytes = hclsyntax.TokenComma, []byte(",")
		}
	}
	last := len(tokens) - 1
	return slices.Concat(tokens[:1], tokens[2:last-1], tokens[last:])
}

// object takes at least one tag.
func object(tags topology.Tags) hclwrite.Tokens {
	return inline(lists.Map(topology.Keys(tags), func(key string) argument { return argument{Name: quote(key), Value: quote(tags[key])} })...)
}

// spelled is an expression as a message shows it.
func spelled(expression hclwrite.Tokens) string {
	return string(hclwrite.Format(expression.Bytes()))
}

func digest(text string) string {
	return fmt.Sprintf("%.4x", sha256.Sum256([]byte(text)))
}

// resource writes a block for the cluster. Its name ends in a digest of its arguments, so that it differs from every
// other remedy, be it of a later audit or of another cluster.
func (a *auditor) resource(kind, purpose string, arguments ...argument) string {
	file := hclwrite.NewEmptyFile()
	block := file.Body().AppendNewBlock("resource", nil)
	block.Body().SetAttributeRaw("cluster", quote(a.Cluster.ARN))
	for _, argument := range arguments {
		block.Body().SetAttributeRaw(spelled(argument.Name), argument.Value)
	}
	block.SetLabels([]string{kind, purpose + "_" + digest(string(file.Bytes()))})
	return string(file.Bytes())
}

// tagsResource names the primary by its role, and the other groups by ID.
func (a *auditor) tagsResource(purpose string, ids topology.IDs, arguments ...argument) string {
	var roles topology.IDs
	if ids.Has(a.Cluster.PrimaryID) {
		roles = topology.IDs{"primary"}
	}
	selection := []argument{arg("cluster_groups", list(roles))}
	if others := ids.Without(topology.IDs{a.Cluster.PrimaryID}); len(others) > 0 {
		selection = append(selection, arg("security_group_ids", list(others)))
	}
	return a.resource("ekssg_tags", purpose, append(selection, arguments...)...)
}

// flowsResource writes a resource whose main argument is a map of flows.
func (a *auditor) flowsResource(kind, purpose, name string, flows []traffic.Flow, withClaim bool) string {
	entries := hclwrite.TokensForObject(lists.Map(flows, func(flow traffic.Flow) argument { return arg(flow.Name, flowObject(flow)) }))
	var arguments []argument
	if withClaim {
		// The name follows from the flows, so a remedy that is pasted later cannot collide with this one.
		arguments = append(arguments, arg("claim_name", quote("audit-"+digest(a.Cluster.ARN+spelled(entries)))))
	}
	if a.options.RuleQuota > 0 {
		arguments = append(arguments, arg("rules_per_group_quota", number(a.options.RuleQuota)))
	}
	if len(flows) > 0 {
		arguments = append(arguments, arg(name, entries))
	}
	return a.resource(kind, purpose, arguments...)
}

func flowObject(flow traffic.Flow) hclwrite.Tokens {
	var fields []argument
	places := func(name string, places []traffic.Place) {
		if len(places) > 0 {
			fields = append(fields, arg(name, list(lists.Map(places, traffic.Place.String))))
		}
	}
	places("from", flow.From)
	places("to", flow.To)
	protocol, port, toPort := traffic.SpellPorts(flow.Ports)
	if protocol != topology.TCP {
		fields = append(fields, arg("protocol", quote(protocol)))
	}
	if port != nil {
		if fields = append(fields, arg("port", number(*port))); *toPort != *port {
			fields = append(fields, arg("to_port", number(*toPort)))
		}
	}
	return inline(fields...)
}
