package flowspec

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/loose"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
	"github.com/ekssg/terraform-provider-ekssg/internal/traffic"
)

// parse reads JSON in which the string "?" is an unknown value.
func parse(t *testing.T, text string) loose.Value {
	t.Helper()
	var decoded any
	if err := json.Unmarshal([]byte(text), &decoded); err != nil {
		t.Fatal(err)
	}
	var mark func(loose.Value) loose.Value
	mark = func(v loose.Value) loose.Value {
		for i, item := range v.Items {
			v.Items[i] = mark(item)
		}
		for key, entry := range v.Entries {
			v.Entries[key] = mark(entry)
		}
		if v.Text == "?" {
			return loose.Value{Kind: loose.Unknown}
		}
		return v
	}
	return mark(loose.FromJSON(decoded))
}

func oneFlow(fields string) string {
	return `{"ssh": {"from": ["pools"], "to": ["control_plane"], ` + fields + `}}`
}

func TestMistakenFlowIsRefusedWithItsCause(t *testing.T) {
	for text, want := range map[string]string{
		oneFlow(`"port": 22, "expected": "blocked"`):                      `flow "ssh": there is no key "expected". Did you mean "expect"?`,
		oneFlow(`"port": 22, "expected": "?"`):                            `Did you mean "expect"?`,
		oneFlow(`"port": 514, "protocl": "udp"`):                          `Did you mean "protocol"?`,
		oneFlow(`"port": 8000, "toport": 8100`):                           `Did you mean "to_port"?`,
		oneFlow(`"from_port": 80, "to_port": 81`):                         `Did you mean "port"?`,
		oneFlow(`"port": 22, "Expect": "blocked"`):                        `Did you mean "expect"?`,
		oneFlow(`"port": 22, "description": "x"`):                         `"description". The keys are from, to,`,
		oneFlow(`"port": "ssh"`):                                          `port takes only small whole numbers`,
		oneFlow(`"port": 22.5`):                                           `port takes only small whole numbers`,
		oneFlow(`"port": "NaN"`):                                          `port takes only small whole numbers`,
		oneFlow(`"port": true`):                                           `port takes only small whole numbers`,
		oneFlow(`"port": [22, 23]`):                                       `port must be a number, not a list`,
		oneFlow(`"port": 22, "expect": false`):                            `expect "false" is not one of`,
		oneFlow(`"port": 22, "expect": ["blocked"]`):                      `expect must be a string`,
		`{"a": {"from": "pools", "to": ["s3"], "port": 1}}`:               `from must be a list of strings, not a string`,
		`{"a": {"from": [["pools"]], "to": ["s3"], "port": 1}}`:           `each item of from must be a string`,
		`{"a": {"to": ["s3"], "port": 1}}`:                                `from is required`,
		`{"a": {"from": [], "to": ["s3"], "port": 1}}`:                    `from names no place`,
		`{"": {"from": ["pools"], "to": ["s3"], "port": 1}}`:              `needs a name`,
		`{"from": ["pools"], "to": ["s3"], "port": 1}`:                    `flow "from": it must be an object`,
		`[{"from": ["pools"], "to": ["s3"], "port": 1}]`:                  `must be a map by name, not a list`,
		oneFlow(`"to": [` + strings.Repeat(`"s3",`, maxPlaces) + `"s3"]`): `to has 201 elements`,
	} {
		if flows, err := Flows(parse(t, text)); len(flows) > 0 || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%.200s gives %v and %v, want %q", text, flows, err, want)
		}
	}
}

func TestEverySpellingGivesTheSameFlow(t *testing.T) {
	want, err := Flows(parse(t, oneFlow(`"port": 22`)))
	if err != nil || len(want) != 1 || want[0].Ports != topology.OnePort(topology.TCP, 22) || want[0].ExpectBlocked {
		t.Fatalf("got %v, %v", want, err)
	}
	for _, value := range []loose.Value{
		parse(t, oneFlow(`"port": " 22 ", "to_port": "22.0", "protocol": 6`)),
		parse(t, oneFlow(`"port": 22, "to_port": null, "protocol": " TCP", "expect": "Allowed ", "unused": null`)),
		parse(t, `{"off": null, "later": "?", "ssh": {"from": ["Pools", null, "pools", "?"], "to": ["control_plane"], "port": 22}}`),
		Value(want),
	} {
		if got, err := Flows(value); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%v gives %v and %v", value, got, err)
		}
	}
}

func TestUnknownPartsAreNotMistakesAndOpenNothing(t *testing.T) {
	flows, err := EgressFlows(parse(t, `{"a": {"to": ["?"], "protocol": "?", "expect": "?"}}`))
	if err != nil || len(flows) != 1 || !flows[0].ExpectBlocked {
		t.Errorf("got %v, %v", flows, err)
	}
}

func TestMisspeltKeyOfADestinationIsRefused(t *testing.T) {
	services, err := Destinations(parse(t, `{
		"bad": {"security_group_ids": ["sg-0123abcd"], "port": 53, "protocl": "udp"},
		"dns": {"security_group_ids": [" SG-0123abcd"], "port": "53", "protocol": 17}}`))
	if !strings.Contains(fmt.Sprint(err), `destination "bad": there is no key "protocl". Did you mean "protocol"?`) {
		t.Errorf("got %v", err)
	}
	if len(services) != 1 || services[0].Ports != topology.OnePort(topology.UDP, 53) || traffic.NamedIDs(services).String() != "sg-0123abcd" {
		t.Errorf("got %v", services)
	}
}
