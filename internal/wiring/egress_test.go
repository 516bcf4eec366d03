package wiring

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"net/netip"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

func TestMergedRulesOpenExactlyWhatTheirPartsDid(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	peers := []topology.Permission{{PeerID: "a"}, {PeerID: "b"}, {CIDR: netip.MustParsePrefix("10.0.0.0/8")}, {CIDR: netip.MustParsePrefix("10.1.0.0/16")}, {CIDR: netip.MustParsePrefix("::/0")}}
	protocols := []string{topology.TCP, topology.TCP, topology.TCP, topology.UDP, topology.UDP, "icmp", topology.AllProtocols}
	opens := func(grants []Grant, probe topology.Permission) bool {
		return slices.ContainsFunc(grants, func(g Grant) bool {
			rule := g.Rule
			peer := rule.PeerID != "" && rule.PeerID == probe.PeerID || rule.CIDR.Contains(probe.CIDR.Addr())
			return peer && rule.Ports.Contains(probe.Ports)
		})
	}
	saved := 0
	for range 300 {
		var plan Plan
		for i := range 6 {
			shape, from := peers[random.IntN(len(peers))], random.Int32N(8)
			shape.Ports = topology.PortsOf(protocols[random.IntN(len(protocols))], from, from+random.Int32N(3))
			plan.add(shape.Rule(), fmt.Sprint(i))
		}
		joined := merged(plan.Grants)
		saved += len(plan.Grants) - len(joined)
		var reasons topology.IDs
		for _, grant := range joined {
			reasons = reasons.With(grant.Reasons...)
		}
		if len(reasons) != 6 {
			t.Fatalf("only %v of the reasons are left", reasons)
		}
		for _, probe := range peers {
			for _, protocol := range protocols {
				for port := range int32(11) {
					if probe.Ports = topology.OnePort(protocol, port); opens(joined, probe) != opens(plan.Grants, probe) {
						t.Fatalf("%v and %v differ on %v", plan.Grants, joined, probe)
					}
				}
			}
		}
	}
	if saved == 0 {
		t.Error("nothing was merged")
	}
}

func TestRecordOfOpenRulesSurvivesEC2sLimitsOnTags(t *testing.T) {
	t.Parallel()
	rule := OpenRule{CIDR: netip.MustParsePrefix("0.0.0.0/0"), Description: strings.Repeat(" ", 255), Tags: topology.Tags{"é \"": strings.Repeat("界", 256)}}
	long, short := Closure{"long", []OpenRule{rule}}, Closure{"short", []OpenRule{{CIDR: netip.MustParsePrefix("::/0")}}}
	group := topology.Group{Tags: long.Tags()}
	for key, value := range group.Tags {
		if len([]rune(value)) > 256 || strings.TrimSpace(value) != value {
			t.Errorf("EC2 would not keep %s = %q", key, value)
		}
	}
	if got := ClosureOn(group); !reflect.DeepEqual(got, long) {
		t.Errorf("got %+v", got)
	}
	if maps.Copy(group.Tags, short.Tags()); !short.RecordedOn(group) {
		t.Errorf("over a longer record, got %+v", ClosureOn(group))
	}
	for _, damaged := range []string{"[{", `[{"cidr":"10.0.0.0/8"}]`} {
		if got := ClosureOn(topology.Group{Tags: topology.Tags{"ekssg:egress:removed:1": damaged}}); len(got.Removed) > 0 {
			t.Errorf("%s gives %+v", damaged, got)
		}
	}
}
