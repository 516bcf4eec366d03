package wiring

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

// input wants "nodes" admitted to one endpoint for each list of groups.
func input(carried ...string) EndpointInput {
	in := EndpointInput{
		Holdings: Holdings{Claim: Claim{ourKey, "mine"}}, Sources: topology.IDs{"nodes"}, ClusterGroups: topology.IDs{"additional"},
		Groups: topology.Groups{
			"default":  {ID: "default", Name: "default"},
			"firewall": {ID: "firewall", Name: "FMManagedSecurityGroup-1"},
			"keyed":    {ID: "keyed", Tags: topology.Tags{topology.ClusterTag("other"): "owned"}},
			"primary":  {ID: "primary", Tags: topology.Tags{topology.EKSClusterKey: "other"}},
		},
	}
	for _, id := range []string{"additional", "nodes", "x", "y", "z"} {
		in.Groups[id] = topology.Group{ID: id}
	}
	for i, groups := range carried {
		in.Endpoints = append(in.Endpoints, topology.Endpoint{ID: fmt.Sprint(i), GroupIDs: topology.NewIDs(strings.Fields(groups)...)})
	}
	return in
}

// decide returns each grant's rule ID, or "+GROUP" for a rule to make.
func decide(t *testing.T, in EndpointInput) string {
	t.Helper()
	plan, err := AdmitToEndpoints(in)
	if err != nil {
		t.Fatal(err)
	}
	var out []string
	for _, grant := range plan.Grants {
		out = append(out, cmp.Or(grant.Rule.ID, "+"+grant.Rule.GroupID))
	}
	return strings.Join(out, " ")
}

func TestNewRulesGoOnFewGroupsOfTheEndpointsOwn(t *testing.T) {
	t.Parallel()
	for want, carried := range map[string][]string{
		"+z":    {"x z", "y z", "z"},
		"+x":    {"z y x"},
		"+y +z": {"x y", "y", "z"},
		"+x +y": {"additional default firewall keyed nodes primary invisible x", "additional default firewall keyed nodes primary invisible y"},
	} {
		if got := decide(t, input(carried...)); got != want {
			t.Errorf("%q: got %s, want %s", carried, got, want)
		}
	}
}

func TestGroupThatOpensMoreThanTheEndpointMustBeNamed(t *testing.T) {
	t.Parallel()
	for _, group := range []string{"additional", "default", "firewall", "keyed", "nodes", "primary"} {
		in := input(group)
		if _, err := AdmitToEndpoints(in); err == nil || !strings.Contains(err.Error(), "endpoint_security_group_id") {
			t.Errorf("%s: got %v", group, err)
		}
		if in.GroupID = group; decide(t, in) != "+"+group {
			t.Errorf("%s takes no rule when named", group)
		}
		if in.GroupID, in.Rules = "", []topology.Rule{declared("theirs", group)}; decide(t, in) != "theirs" {
			t.Errorf("a rule on %s does not satisfy", group)
		}
	}
}

func TestAnotherAccountsGroupTakesNoRule(t *testing.T) {
	t.Parallel()
	named := input("invisible x")
	named.GroupID = "invisible"
	for _, in := range []EndpointInput{input("invisible"), named} {
		if _, err := AdmitToEndpoints(in); err == nil || !strings.Contains(err.Error(), "provider alias") {
			t.Errorf("got %v", err)
		}
	}
}

func TestOnlyARuleThatNamesTheSourceAndCovers443Satisfies(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		change func(*topology.Rule)
		want   string
	}{
		"port range":      {func(r *topology.Rule) { r.Ports.From, r.Ports.To = 0, 443 }, "theirs"},
		"all protocols":   {func(r *topology.Rule) { r.Ports = topology.AllTraffic }, "theirs"},
		"protocol number": {func(r *topology.Rule) { r.Ports = topology.PortsOf("6", 443, 443) }, "theirs"},
		"other ports":     {func(r *topology.Rule) { r.Ports.From, r.Ports.To = 444, 65535 }, "+x"},
		"UDP":             {func(r *topology.Rule) { r.Ports.Protocol = "udp" }, "+x"},
		"egress":          {func(r *topology.Rule) { r.Direction = topology.Egress }, "+x"},
		"CIDR":            {func(r *topology.Rule) { r.PeerID, r.CIDR = "", netip.MustParsePrefix("0.0.0.0/0") }, "+x"},
		"other source":    {func(r *topology.Rule) { r.PeerID = "z" }, "+x"},
		"other group":     {func(r *topology.Rule) { r.GroupID = "y" }, "+x"},
	} {
		in, rule := input("x"), declared("theirs", "x")
		c.change(&rule)
		in.Rules = []topology.Rule{rule}
		if got := decide(t, in); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestOurRuleComesFirstAndThenOneThatNeedsNoWrite(t *testing.T) {
	t.Parallel()
	best := []topology.Rule{
		made("held", "z", topology.Tags{ourKey: "mine"}),
		made("other token", "y", topology.Tags{ourKey: "theirs"}),
		declared("foreign", "x"),
		made("shareable", "x", topology.Tags{otherKey: "theirs"}),
	}
	for i, want := range best {
		in := input("x y z")
		in.Rules = slices.Clone(best[i:])
		slices.Reverse(in.Rules)
		if got := decide(t, in); got != want.ID {
			t.Errorf("got %s, want %s", got, want.ID)
		}
	}
}
