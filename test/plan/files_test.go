package plan

import (
	"bytes"
	"encoding/json"
	"os"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/ekssg/terraform-provider-ekssg/internal/awsapi"
	"github.com/ekssg/terraform-provider-ekssg/internal/plan/planfile"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

func TestAWrongFileIsNamedWithTheWayToTheRightOne(t *testing.T) {
	t.Parallel()
	plan := saved(t, "route_removed")
	for content, phrase := range map[string]string{
		"":                   "is empty",
		plan[:len(plan)/2]:   "cut short",
		plan + plan:          "More text follows",
		"PK\x03\x04\x14\xff": "binary plan",
		`{"version": 4, "lineage": "a", "resources": []}`:                     "a state file",
		`{"format_version": "1.0", "values": {"root_module": {}}}`:            "a state",
		`{"format_version": "1.0"}`:                                           "a state",
		`{"@level": "info", "type": "version"}` + "\n" + `{"@level": "info"}`: "terraform plan -json",
		"Terraform will perform the following actions:":                       "as text for people",
		"[command]/opt/terraform-bin show -json tfplan\n" + plan:              "terraform_wrapper: false",
		strings.Replace(plan, `"errored":false`, `"errored":true`, 1):         "errored",
		saved(t, "snapshot"):  "--from",
		`{"name": "package"}`: "no format_version",
		`{"format_version": "1.2", "resource_changes": [null]}`:                      "no address",
		`{"format_version": "1.2", "resource_changes": 7}`:                           "not laid out",
		`{"format_version": "1.2", "a": hunter2}`:                                    "not valid JSON",
		`{"a": ` + strings.Repeat("[", 100_000) + strings.Repeat("]", 100_000) + `}`: "nested too deeply",
	} {
		r := ekssg(t, awsapi.Settings{}, content, "plan", "-")
		if kit.WantPhrases(t, r.err, phrase, "terraform show -json tfplan"); r.exit != 2 || r.out != "" || strings.Contains(r.err, "hunter2") {
			t.Errorf("for %q, exit %d:\n%s", phrase, r.exit, r)
		}
	}
}

func TestANewerMajorFormatIsRefusedAndANewerMinorOneIsRead(t *testing.T) {
	t.Parallel()
	plan := saved(t, "route_removed")
	if r := offline(t, strings.Replace(plan, `"format_version":"1.2"`, `"format_version":"2.0"`, 1)); r.exit != 2 || !strings.Contains(r.err, "Upgrade ekssg") {
		t.Errorf("got exit %d:\n%s", r.exit, r)
	}
	if r := offline(t, strings.Replace(plan, `"format_version":"1.2"`, `"format_version":"1.9","novelty":{}`, 1)); r.exit != 1 {
		t.Errorf("got exit %d:\n%s", r.exit, r)
	}
}

func TestAPlanOverTheLimitIsRefusedUnread(t *testing.T) {
	t.Parallel()
	path := writeFile(t, "plan.json", "{")
	must(t, os.Truncate(path, planfile.MaxSize+1))
	if r := ekssg(t, awsapi.Settings{}, "", "plan", path); r.exit != 2 || !strings.Contains(r.err, "at most 256 MiB") {
		t.Errorf("got exit %d:\n%s", r.exit, r)
	}
}

func asPeopleSaveIt(t *testing.T, text string) map[string]string {
	t.Helper()
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text + "\r\n")
	must(t, err)
	return map[string]string{"with a BOM": "\ufeff" + text, "from PowerShell": wide, "with CRLF": strings.ReplaceAll(text+"\n", "\n", "\r\n")}
}

func TestAPlanAsPeopleSaveItGivesTheSameAnswer(t *testing.T) {
	t.Parallel()
	plan := saved(t, "route_removed")
	var indented bytes.Buffer
	must(t, json.Indent(&indented, []byte(plan), "", "\t"))
	want := offline(t, plan)
	for name, content := range asPeopleSaveIt(t, indented.String()) {
		if got := offline(t, content); got != want {
			t.Errorf("%s:\n%s", name, got)
		}
	}
}

func TestFlowsReadTheSameFromJSONAndHCL(t *testing.T) {
	t.Parallel()
	snapshot := saved(t, "snapshot")
	audit := func(flows string) result {
		return ekssg(t, awsapi.Settings{}, snapshot, "audit", "--from", "-", "--flows", writeFile(t, "flows", flows))
	}
	const asJSON, entry = `{"ssh": {"from": ["control_plane"], "to": ["pools"], "port": 22}}`, `ssh = { from = ["control_plane"], to = ["pools"], port = 22 }`
	want := audit(asJSON)
	if kit.WantPhrases(t, want.out, "flow ssh fails"); want.exit != 1 {
		t.Fatalf("got exit %d", want.exit)
	}
	forms := asPeopleSaveIt(t, "# Ours.\nflows = {\n"+entry+"\n}\n")
	forms["JSON under flows"], forms["bare entries"], forms["an object"] = `{"flows": `+asJSON+`}`, entry, "// Ours.\n{\n"+entry+"\n}"
	forms["locals"] = "locals {\nflows = {\n" + entry + "\n}\n}\n"
	for name, content := range forms {
		if got := audit(content); got != want {
			t.Errorf("%s:\n%s", name, got)
		}
	}
	for content, phrase := range map[string]string{
		"": "is empty", "[]": "must be a map", asJSON[:30]: "not valid HCL", strings.Replace(entry, "port", "prot", 1): "prot",
		strings.Replace(entry, `"pools"`, "aws_security_group.db.id", 1): "only constants", "flow \"ssh\" {}": "has a block",
		"a = " + strings.Repeat("(", 5000): "nested more than", strings.Repeat(" ", 5<<20): "larger than 4 MiB",
	} {
		r := audit(content)
		if kit.WantPhrases(t, r.err, "The flows cannot be read", phrase); r.exit != 2 {
			t.Errorf("for %q, exit %d", phrase, r.exit)
		}
	}
}

func TestMistakesInTheArgumentsAreNamed(t *testing.T) {
	t.Parallel()
	for line, phrase := range map[string]string{
		"plan": "the form is", "plan - --from -": "only one file", "plan absent.json": "cannot read the plan", "plan .": "is a directory",
		"plan - --config absent": "not a directory", "plan - --ignore apply_gaps": "finding code", "audit shop --ignore apply_gap": "finding code",
	} {
		if r := ekssg(t, awsapi.Settings{}, "", strings.Fields(line)...); r.exit != 2 || !strings.Contains(strings.ToLower(r.err), phrase) {
			t.Errorf("ekssg %s exits with %d:\n%s", line, r.exit, r)
		}
	}
}
