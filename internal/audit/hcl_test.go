package audit

import (
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

func TestQuotedTextReadsBackUnchanged(t *testing.T) {
	t.Parallel()
	for _, text := range []string{"", `a "b" \ c\n`, "${var.x} %{if}", "$${x} %%{y} $$${z}", "$", "tab\tline\n\u0085", "é 世界"} {
		expression, diags := hclsyntax.ParseExpression(quote(text).Bytes(), "", hcl.InitialPos)
		if diags.HasErrors() {
			t.Fatalf("%s: %v", quote(text).Bytes(), diags)
		}
		if value, diags := expression.Value(nil); diags.HasErrors() || value.AsString() != text {
			t.Errorf("%s reads as %#v (%v), want %q", quote(text).Bytes(), value, diags, text)
		}
	}
}
