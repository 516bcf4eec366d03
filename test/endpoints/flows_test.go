package endpoints

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/engine/inspect"
	"github.com/ekssg/terraform-provider-ekssg/internal/reach"
	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
	"github.com/ekssg/terraform-provider-ekssg/internal/traffic"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

// inCluster runs a test in virtual time, on a cluster with one pool and without endpoints.
func inCluster(t *testing.T, spec kit.Spec, test func(w *world)) {
	t.Helper()
	kit.Virtual(t, spec, func(w *kit.World) {
		w.Pool("web")
		test(&world{World: w, nodes: w.Cluster.Node})
	})
}

// inPrivateCluster is inCluster without the internet, and with the endpoints that nodes need, which admit the whole VPC.
func inPrivateCluster(t *testing.T, spec kit.Spec, test func(w *world)) {
	t.Helper()
	spec.VPC.NoInternet = true
	inCluster(t, spec, func(w *world) {
		w.gate = w.Group("endpoints")
		w.AddRule(w.gate, kit.HTTPS(w.Network.CIDR))
		for _, service := range []string{"ec2", "ecr.api", "ecr.dkr"} {
			w.endpoint(service, w.gate)
		}
		w.Network.Endpoint("s3", sandbox.EndpointSpec{Gateway: true})
		test(w)
	})
}

// database returns the group of a new database, which admits nobody.
func (w *world) database(name string) string {
	group := w.Group(name)
	w.Network.ServiceInterface(sandbox.RDS, sandbox.InterfaceSpec{Groups: []string{group}})
	return group
}

// flow is TCP on one port between places that are parted by spaces.
func flow(name, from, to string, port int32) traffic.Flow {
	parse := func(names string) (places []traffic.Place) {
		for _, name := range strings.Fields(names) {
			place, err := traffic.ParsePlace(name)
			if err != nil {
				panic(err)
			}
			places = append(places, place)
		}
		return places
	}
	return traffic.Flow{Name: name, From: parse(from), To: parse(to), Ports: topology.OnePort(topology.TCP, port)}
}

var keepHTTPS = flow("https", "", "internet", 443)

func (w *world) survey(flows ...traffic.Flow) *topology.Survey {
	w.T.Helper()
	survey, err := inspect.Survey(w.T.Context(), w.Op(), w.Target(), traffic.NamedIDs(flows))
	w.Must(err)
	return survey
}

func (w *world) wantGroupVerdict(want reach.Verdict, flows []traffic.Flow) {
	w.T.Helper()
	network := traffic.New(w.T.Context(), w.survey(flows...))
	for _, flow := range flows {
		for _, path := range network.Paths(flow) {
			if path.VerdictOf(reach.GroupLayer) != want {
				w.T.Errorf("%s to %s on %s is not %s: %s", path.From.Name, path.To.Name, path.Ports, want, path.Reason())
			}
		}
	}
}

func (w *world) wantPassing(flows ...traffic.Flow) {
	w.T.Helper()
	w.wantGroupVerdict(reach.Allowed, flows)
}

func (w *world) wantBlocked(flows ...traffic.Flow) {
	w.T.Helper()
	w.wantGroupVerdict(reach.Blocked, flows)
}

// passing returns the built-in paths and the flows' paths that get through.
func passing(survey *topology.Survey, flows []traffic.Flow) topology.IDs {
	var names []string
	for _, path := range traffic.New(context.Background(), survey).Check(traffic.Options{Flows: flows}).Paths {
		if path.Verdict == reach.Allowed {
			names = append(names, fmt.Sprintf("%s: %s to %s on %s", path.Purpose, path.From.Name, path.To.Name, path.Ports))
		}
	}
	return topology.NewIDs(names...)
}

// guardPaths fails the test if any single write cuts a built-in path, or a path of the flows, that passes now.
func (w *world) guardPaths(flows ...traffic.Flow) (stop func()) {
	survey := w.survey(flows...)
	want := passing(survey, flows)
	return w.After("ec2:*", func(call sandbox.Call) {
		if !call.Write {
			return
		}
		now := *survey
		now.Rules = map[string][]topology.Rule{}
		for id := range survey.Rules {
			now.Rules[id] = w.trueRules(id)
		}
		if cut := want.Without(passing(&now, flows)); len(cut) > 0 {
			w.T.Errorf("%s cut %q", call.Action, cut)
		}
	})
}

// trueRules returns a group's rules as they are, however reads lag.
func (w *world) trueRules(group string) (rules []topology.Rule) {
	for _, r := range w.Rules(group) {
		rule := topology.Rule{ID: r.ID, Permission: topology.Permission{GroupID: group, Direction: topology.Ingress, Ports: topology.PortsOf(r.Protocol, int32(r.From), int32(r.To))}}
		if r.Egress {
			rule.Direction = topology.Egress
		}
		switch place, _ := traffic.ParsePlace(r.Peer); place.Kind {
		case traffic.GroupPlace:
			rule.PeerID = r.Peer
		case traffic.PrefixListPlace:
			rule.PrefixListID = r.Peer
		default:
			rule.CIDR = place.Prefix
		}
		rules = append(rules, rule)
	}
	return rules
}

// wantOurs wants the group's claimed rules to be exactly these, each written as "in PEER TCP 443" or "out PEER ...".
func (w *world) wantOurs(group string, want ...string) {
	w.T.Helper()
	var got []string
	for _, r := range w.Rules(group) {
		if len(claimKeys(r)) > 0 {
			got = append(got, fmt.Sprint(map[bool]string{false: "in ", true: "out "}[r.Egress], r.Peer, " ", topology.PortsOf(r.Protocol, int32(r.From), int32(r.To))))
		}
	}
	slices.Sort(got)
	kit.WantIDs(w.T, got, want...)
}

// openEgress returns the group's allow-all egress rules.
func (w *world) openEgress(group string) []sandbox.Rule {
	return slices.DeleteFunc(w.Rules(group), func(r sandbox.Rule) bool {
		return !r.Egress || r.Protocol != sandbox.AllProtocols || !strings.HasSuffix(r.Peer, "/0")
	})
}

func (w *world) closeEgress(group string) {
	for _, rule := range w.openEgress(group) {
		w.RemoveRule(rule.ID)
	}
}

func (w *world) wantClosed() {
	w.T.Helper()
	if open := w.openEgress(w.Cluster.Primary); len(open) > 0 {
		w.T.Errorf("the primary still has %+v", open)
	}
}
