package paths

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

type missingRule struct {
	GroupID             string `json:"security_group_id"`
	Direction, Protocol string
	Port                int
	ToPort              int    `json:"to_port"`
	PeerID              string `json:"peer_security_group_id"`
	CIDR                string `json:"peer_cidr"`
}

type path struct {
	From, To, Protocol, Purpose, Flow, Verdict, Reason string
	OK, Advisory                                       bool
	Port                                               int
	BlockedBy                                          []string      `json:"blocked_by"`
	Missing                                            []missingRule `json:"missing_rules"`
}

type connectivity struct {
	OK      bool
	Diagram string
	Paths   []path
}

const address = "data.ekssg_connectivity.this"

func source(w *kit.World, arguments string) string {
	return fmt.Sprintf("data \"ekssg_connectivity\" \"this\" {\ncluster = %q\n%s\n}\n", w.Cluster.ARN, arguments)
}

func TestWebhooksAndFlowsThroughTerraform(t *testing.T) {
	t.Parallel()
	w := kit.NewWorld(t, kit.Spec{})
	w.Pool("web")
	root := w.Root(source(w, `webhook_ports = [15017, 443, 10250, null]
without_rule_ids = [" SGR-00000000"]
flows = {
  runner = { from = [" 10.20.0.1/24", null], to = ["Control_Plane"], port = 443, to_port = 444 }
  closed = { from = ["internet"], to = toset(["pools"]), protocol = "ALL", expect = "Blocked" }
  off    = null
}`))
	root.MustApply()
	root.WantWarning("Rule not found", "sgr-00000000")
	got := kit.Object[connectivity](root, address)
	kit.WantPhrases(t, got.Diagram, "TCP 15017 blocked by security group", "stroke:red", "as expected", "blocked by security group and route")
	interesting := slices.DeleteFunc(got.Paths, func(p path) bool { return p.Flow == "" && (p.OK || p.Advisory) })
	for i := range interesting {
		interesting[i].Reason = ""
	}
	want := []path{
		{From: "control_plane", To: "managed/web", Protocol: "tcp", Port: 15017, Purpose: "webhook", Verdict: "blocked", BlockedBy: []string{"security_group"},
			Missing: []missingRule{{w.Cluster.Node, "ingress", "tcp", 15017, 15017, w.Cluster.Additional, ""}}},
		{From: "internet", To: "managed/web", Protocol: "all", Purpose: "flow", Flow: "closed", Verdict: "blocked", OK: true,
			BlockedBy: []string{"security_group", "route"}, Missing: []missingRule{}},
		{From: "10.20.0.0/24", To: "control_plane", Protocol: "tcp", Port: 443, Purpose: "flow", Flow: "runner", Verdict: "blocked", BlockedBy: []string{"security_group", "route"},
			Missing: []missingRule{{w.Cluster.Additional, "ingress", "tcp", 443, 444, "", "10.20.0.0/24"}}},
	}
	if diff := cmp.Diff(want, interesting); got.OK || diff != "" {
		t.Errorf("ok is %t:\n%s", got.OK, diff)
	}

	rule := w.AddRule(w.Cluster.Node, sandbox.Ingress("tcp", 15017, 15017, w.Cluster.Additional))
	root.Configure(source(w, "webhook_ports = [15017]"))
	root.MustApply()
	if got = kit.Object[connectivity](root, address); !got.OK || !slices.ContainsFunc(got.Paths, func(p path) bool { return strings.Contains(p.Reason, rule) }) {
		t.Errorf("with %s: %+v", rule, got.Paths)
	}
	root.MustPlan(false)
	w.WantWrites(0)
}

func TestBadArgumentsFailBeforeAnyCall(t *testing.T) {
	t.Parallel()
	w := kit.NewWorld(t, kit.Spec{})
	result := w.Root(source(w, `flows = {
  a = { from = ["control-plane"], to = ["pools"], port = 443 }
  b = { from = ["pools"], to = [null], port = 443 }
  c = { from = ["pools"], to = ["s3"] }
  d = { from = ["pools"], to = ["s3"], port = 443, expect = "open" }
}
destinations = {
  none = { security_group_ids = [null], port = 443 }
  port = { security_group_ids = ["sg-0123abcd"], port = 65536 }
  ping = { security_group_ids = ["sg-0123abcd"], port = 8, protocol = "icmp" }
}`)).MustFail(`Did you mean "control_plane"`, "to names no place", "TCP needs a port", "allowed, blocked")
	for _, phrase := range []string{"Name at least one group", "between 1 and 65535", `"icmp" is not one of`} {
		kit.WantPhrases(t, result.Stderr, phrase)
	}
	w.Root(source(w, `destinations = { "" = { security_group_ids = ["sg-0123abcd"], port = 443 } }`)).MustFail("length must be at least 1")
	w.WantCalls("*", 0)
}

func TestDestinationsAreJudgedFromEveryPool(t *testing.T) {
	t.Parallel()
	w := kit.NewWorld(t, kit.Spec{})
	w.Pool("web")
	db, cache, future := w.Group("db"), w.Group("cache"), w.Group("future")
	other := w.VPC(sandbox.VPCSpec{CIDR: "10.9.0.0/16"})
	w.SetRoute(w.Network.MainRouteTable, other.CIDR, w.Network.Peer(other))
	peered := other.Group("peered", nil)
	w.Network.ServiceInterface(sandbox.RDS, sandbox.InterfaceSpec{Groups: []string{db}})
	w.AddRule(db, sandbox.Ingress("tcp", 5432, 5432, w.Cluster.Node))
	w.AddRule(cache, sandbox.Ingress("tcp", 6379, 6379, w.Cluster.Primary))
	w.AddRule(future, sandbox.Ingress("udp", 8125, 8125, w.PrefixList("vpc", sandbox.PrefixListSpec{CIDRs: []string{w.Network.CIDR}})))
	w.AddRule(peered, kit.HTTPS(w.Network.CIDR))
	root := w.Root(source(w, fmt.Sprintf(`destinations = {
  db     = { security_group_ids = [%[1]q], port = 5432 }
  db_udp = { security_group_ids = [%[1]q], port = 5432, protocol = "UDP" }
  cache  = { security_group_ids = [%[2]q], port = 6379, protocol = "6" }
  future = { security_group_ids = [%[3]q], port = 8125, protocol = 17 }
  peered = { security_group_ids = [%[4]q], port = 443 }
  typo   = { security_group_ids = ["sg-0123456789abcdef0"], port = 443 }
  partly = { security_group_ids = [%[2]q, "sg-0123456789abcdef0"], port = 443 }
}`, db, cache, future, peered)))
	root.MustApply()
	var got []string
	for _, p := range kit.Object[connectivity](root, address).Paths {
		if name, ok := strings.CutPrefix(p.To, "destination/"); ok {
			got = append(got, fmt.Sprintf("%s %s %s %d", name, p.Protocol, p.Verdict, len(p.Missing)))
		}
		if p.Verdict == "unknown" {
			kit.WantPhrases(t, p.Reason, "sg-0123456789abcdef0")
		}
	}
	kit.WantIDs(t, got, "cache tcp blocked 1", "db tcp allowed 0", "db_udp udp blocked 1", "future udp allowed 0",
		"partly tcp unknown 1", "peered tcp allowed 0", "typo tcp unknown 0")
}

func TestNoPoolIsNotOKAndWarns(t *testing.T) {
	t.Parallel()
	w := kit.NewWorld(t, kit.Spec{})
	root := w.Root(source(w, ""))
	root.MustApply()
	root.WantWarning("No node pool found", "depends_on")
	if got := kit.Object[connectivity](root, address); got.OK || got.Paths == nil || len(got.Paths) > 0 {
		t.Errorf("got %+v", got)
	}
}
