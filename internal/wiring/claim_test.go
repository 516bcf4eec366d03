package wiring

import (
	"reflect"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

const (
	ourKey   = claimPrefix + "ours"
	otherKey = claimPrefix + "other"
)

// declared is someone else's rule that admits the group "nodes" on TCP 443.
func declared(id, group string) topology.Rule {
	return topology.Rule{ID: id, GroupID: group, Direction: topology.Ingress, Protocol: "tcp", FromPort: 443, ToPort: 443, PeerID: "nodes"}
}

// made is such a rule of this provider's.
func made(id, group string, claims topology.Tags) topology.Rule {
	rule := declared(id, group)
	rule.Description, rule.Tags = Description, claims
	return rule
}

func TestWhatIsWrittenOnRulesNeverChanges(t *testing.T) {
	t.Parallel()
	if got := ClaimKey("arn:aws:eks:us-east-1:111111111111:cluster/shop", "blue"); got != "ekssg:claim:a4234d659095a833279b" {
		t.Errorf("the key is %s", got)
	}
	if Description != "VPC endpoint access, managed by terraform-provider-ekssg" {
		t.Errorf("the description is %q", Description)
	}
	if ClaimKey("shop", "2") == ClaimKey("shop2", "") {
		t.Error("the scope runs into the name")
	}
}

func TestReleases(t *testing.T) {
	t.Parallel()
	holder := Holder{Token: "mine", Keys: topology.NewIDs(ourKey, otherKey), RuleIDs: topology.IDs{"known"}}
	for name, c := range map[string]struct {
		rule   topology.Rule
		needed bool
		// keys is nil when the rule is left alone.
		keys topology.IDs
	}{
		"no longer needed":              {made("known", "e", topology.Tags{ourKey: "mine"}), false, topology.IDs{ourKey}},
		"missing from the state":        {made("new", "e", topology.Tags{ourKey: "mine"}), false, topology.IDs{ourKey}},
		"needed":                        {made("known", "e", topology.Tags{ourKey: "mine"}), true, nil},
		"needed, with a former key":     {made("known", "e", topology.Tags{ourKey: "mine", otherKey: "mine"}), true, topology.IDs{otherKey}},
		"taken over":                    {made("known", "e", topology.Tags{ourKey: "theirs"}), false, nil},
		"ours, without claims":          {made("known", "e", nil), false, topology.IDs{}},
		"not ours, without claims":      {made("new", "e", nil), false, nil},
		"ours until the user took over": {declared("known", "e"), false, nil},
	} {
		var keep topology.IDs
		if c.needed {
			keep = topology.IDs{c.rule.ID}
		}
		var want []Release
		if c.keys != nil {
			want = []Release{{Rule: c.rule, Keys: c.keys, Stays: c.needed}}
		}
		if got := holder.Releases([]topology.Rule{c.rule}, ourKey, keep); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %#v, want %#v", name, got, want)
		}
	}
}
