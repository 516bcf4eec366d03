package sources

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/ekssg/terraform-provider-ekssg/internal/plan/planfile"
)

// Constants evaluates HCL that refers to nothing: one object, or arguments as in a .tfvars file or a locals block.
func Constants(ctx context.Context, text []byte) (cty.Value, error) {
	tokens, _ := hclsyntax.LexConfig(text, "", hcl.InitialPos)
	first := tokens[slices.IndexFunc(tokens, func(t hclsyntax.Token) bool {
		return t.Type != hclsyntax.TokenComment && t.Type != hclsyntax.TokenNewline
	})]
	const lone = "flows"
	if at := first.Range.Start.Byte; first.Type == hclsyntax.TokenOBrace {
		text = slices.Concat(text[:at], []byte(lone+" = "), text[at:])
	}
	body, err := parseHCL("", text)
	if err != nil {
		return null, err
	}
	for _, block := range body.Blocks {
		if block.Type != "locals" {
			return null, fmt.Errorf("line %d has a block; write %s = { ... }", block.TypeRange.Start.Line, block.Type)
		}
		maps.Copy(body.Attributes, block.Body.Attributes)
	}
	s, values := New(ctx, &planfile.Plan{}, Location{}, nil).scopes[""], map[string]cty.Value{}
	for _, name := range slices.Sorted(maps.Keys(body.Attributes)) {
		attribute := body.Attributes[name]
		if references := attribute.Expr.Variables(); len(references) > 0 {
			return null, fmt.Errorf("line %d refers to %s, and the file can hold only constants; put a name or an ID in quotes",
				references[0].SourceRange().Start.Line, references[0].RootName())
		}
		if values[name] = s.evaluate(attribute, nil); !values[name].IsWhollyKnown() {
			return null, errors.Join(ctx.Err(), fmt.Errorf("the expression on line %d cannot be evaluated", attribute.SrcRange.Start.Line))
		}
	}
	if first.Type == hclsyntax.TokenOBrace {
		return values[lone], nil
	}
	return cty.ObjectVal(values), nil
}
