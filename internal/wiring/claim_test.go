package wiring

import (
	"fmt"
	"net/netip"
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
	return topology.Rule{ID: id, Permission: topology.Permission{GroupID: group, Direction: topology.Ingress, PeerID: "nodes", Ports: topology.PortsOf("tcp", 443, 443)}}
}

// made is such a rule of this provider's.
func made(id, group string, claims topology.Tags) topology.Rule {
	rule := declared(id, group)
	rule.Description, rule.Tags = EndpointDescription, claims
	return rule
}

func TestWhatIsWrittenOnRulesNeverChanges(t *testing.T) {
	t.Parallel()
	if got := ClaimKey("arn:aws:eks:us-east-1:111111111111:cluster/shop", "blue"); got != "ekssg:claim:a4234d659095a833279b" {
		t.Errorf("the key is %s", got)
	}
	for got, want := range map[string]string{
		EndpointDescription:      "VPC endpoint access, managed by terraform-provider-ekssg",
		AccessDescription:        "Cluster access, managed by terraform-provider-ekssg",
		EgressDescription:        "Kept egress, managed by terraform-provider-ekssg",
		AccessKey("arn", "blue"): "ekssg:claim:edd0d31f80d4a3fc2a54",
		EgressKey("sg-1"):        "ekssg:claim:fefbd04c737f7b6d4530",
		fmt.Sprint(Closure{"T", []OpenRule{{CIDR: netip.MustParsePrefix("::/0")}}}.Tags()): `map[ekssg:egress:removed:1:[{"cidr":"::/0"}] ekssg:egress:token:T]`,
	} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	if ClaimKey("shop", "2") == ClaimKey("shop2", "") {
		t.Error("the scope runs into the name")
	}
}

func TestReleases(t *testing.T) {
	t.Parallel()
	claimant := Claimant{Token: "mine", Keys: topology.NewIDs(ourKey, otherKey), RuleIDs: topology.IDs{"known"}, Inherited: topology.IDs{"killed"}}
	for name, c := range map[string]struct {
		rule   topology.Rule
		needed bool
		// keys is nil when the rule is left alone.
		keys topology.IDs
	}{
		"no longer needed":              {made("known", "e", topology.Tags{ourKey: "mine"}), false, topology.IDs{ourKey}},
		"missing from the state":        {made("new", "e", topology.Tags{ourKey: "mine"}), false, topology.IDs{ourKey}},
		"under a key that no state has": {made("new", "e", topology.Tags{claimPrefix + "lost": "mine"}), false, topology.IDs{claimPrefix + "lost"}},
		"left by a killed apply":        {made("new", "e", topology.Tags{ourKey: "killed"}), false, topology.IDs{ourKey}},
		"needed":                        {made("known", "e", topology.Tags{ourKey: "mine"}), true, nil},
		"needed, with a former key":     {made("known", "e", topology.Tags{ourKey: "mine", otherKey: "mine"}), true, topology.IDs{otherKey}},
		"taken over":                    {made("known", "e", topology.Tags{ourKey: "theirs"}), false, nil},
		"ours, without claims":          {made("known", "e", nil), false, topology.IDs{}},
		"not ours, without claims":      {made("new", "e", nil), false, nil},
		"ours until the user took over": {declared("known", "e"), false, nil},
	} {
		plan := Plan{Claim: Claim{ourKey, "mine"}}
		if c.needed {
			plan.add(c.rule)
		}
		var got topology.IDs
		for _, release := range claimant.Releases([]topology.Rule{c.rule}, plan) {
			if got = (topology.IDs{}); release.Stays != c.needed {
				t.Errorf("%s: Stays is %t", name, release.Stays)
			}
			for _, claim := range release.Claims {
				got = got.With(claim.Key)
			}
		}
		if !reflect.DeepEqual(got, c.keys) {
			t.Errorf("%s: got %#v, want %#v", name, got, c.keys)
		}
	}
}
