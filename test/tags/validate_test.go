package tags

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

func rule(fields string) string {
	return "normalize = {\nFine = {}\nEnv = { " + fields + " } #\n}"
}

// A # marks the line at fault. The inputs without one come last, and are valid.
var inputs = []struct{ arguments, complaint string }{
	{"tags = {\nTeam = 1\n\"aws:x\" = 1 #\n}", "starts with aws:"},
	{"tags = {\n\"AWS:x\" = var.later #\n}", "starts with aws:"},
	{"tags = { \"\" = 1 } #", "cannot be blank"},
	{"tags = {\n" + strings.Repeat("k", 129) + " = 1 #\n}", "129 characters"},
	{"tags = {\nTeam = \"" + strings.Repeat("v", 257) + "\" #\n}", "257 characters"},
	{"tags = { for i in range(51) : i => i } #", "51 tags"},
	{"tags = {\nName = \"mine\" #\n}", "eks-cluster-sg"},
	{"remove_keys = [\"Team\"]\ntags = {\nTeam = 1 #\n}", "both tags and remove_keys"},
	{"normalize = { Env = { allowed = [\"prod\"] } }\ntags = {\nEnv = \"junk\" #\n}", "not one of"},
	{"normalize = { Env = { fold_key = true } }\ntags = { Env = 1, env = 2 } #", "disagree"},
	{"remove_keys = [\"Name\"] #", "eks-cluster-sg"},
	{"remove_keys = [\"aws:eks:cluster-name\"] #", "starts with aws:"},
	{"remove_keys = [\"ekssg:egress:x\"] #", "ekssg_egress records"},
	{"remove_keys = [\" \"] #", "cannot be blank"},
	{"normalize = {\n\"aws:x\" = {} #\n}", "starts with aws:"},
	{"normalize = {\nEnv = { fold_key = true }\nenv = {} #\n}", "only one of them"},
	{rule(`case = "title"`), `normalize["Env"].case: "title" is not one of`},
	{rule(`allowed = []`), `normalize["Env"].allowed: An empty list`},
	{rule(`allowed = ["a", "A"]`), `.allowed: "a" and "A" differ only in letter case`},
	{rule(`fallback = "a"`), `.fallback: Fallback replaces values outside allowed`},
	{rule(`allowed = ["a"], fallback = "b"`), `.fallback: "b" is not one of the allowed`},
	{rule(`allowed = ["a", "b"], aliases = { a = "b" }, fallback = "a"`), `.fallback: The same rule turns "a" into "b"`},
	{rule(`aliases = { a = "b", b = "c" }`), `.aliases: "a" becomes "b"`},
	{rule(`case = "lower", aliases = { a = "B" }`), `.aliases: "a" becomes "B"`},
	{rule(`allowed = ["a"], aliases = { b = "c" }`), `.aliases: "b" maps to "c"`},
	{"normalize = { Env = { alowed = [\"a\"] } } #", `Did you mean "allowed"`},
	{"normalize = { Env = { allowed = \"a\" } } #", "must be a list of strings"},
	{"normalize = { Env = { allowed = range(501) } } #", "at most 500"},
	{"remove_keys = [\"ekssg:originals:x\"] #", "ekssg_tags records"},
	{"normalize = { for i in range(201) : i => {} } #", "at most 200"},
	{"on_destroy = \"delete\" #", "not one of"},
	{"security_group_ids = [\"nodes\"] #", "not a valid security group ID"},

	{"normalize = { Account = { allowed = [111122223333, 1.5] } }", ""},
	{"tags = { for i in range(50) : i => \"\" }", ""},
	{"tags = { Name = var.later, Team = null }\nremove_keys = [\"Team\", var.later]", ""},
	{"normalize = { Env = { allowed = [var.later], fallback = \"a\" }, Team = null, Cost = {} }\ntags = { Env = \"b\" }", ""},
}

func TestBadInputFailsValidationOnTheLineAtFault(t *testing.T) {
	t.Parallel()
	config := "variable \"later\" { type = string }\n"
	for i, input := range inputs {
		config += strings.Replace(block("demo", onPrimary, input.arguments), "this", fmt.Sprint("case", i), 1)
	}
	var atFault []int
	for i, line := range strings.Split(config, "\n") {
		if strings.HasSuffix(line, "#") {
			atFault = append(atFault, i+1)
		}
	}
	result, err := kit.NewServedRoot(t, config).Validate(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	complaints := map[int]string{}
	for _, d := range result.Diagnostics {
		complaints[d.Range.Start.Line] += string(d.Severity) + ": " + d.Summary + ": " + d.Detail
	}
	for i, line := range atFault {
		if got := complaints[line]; !strings.HasPrefix(got, "error") || !strings.Contains(got, inputs[i].complaint) {
			t.Errorf("line %d, in\n%s\ngot %q, want %q", line, inputs[i].arguments, got, inputs[i].complaint)
		}
		delete(complaints, line)
	}
	if len(complaints) > 0 {
		t.Errorf("other lines are blamed: %v", complaints)
	}
}
