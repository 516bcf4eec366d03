// Package paths tests ekssg_connectivity and the ekssg command, which asks the same questions.
package paths

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/engine/inspect"
	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
	"github.com/ekssg/terraform-provider-ekssg/internal/traffic"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

func TestMain(m *testing.M) { kit.Main(m) }

// world is the kit's, with one pool.
type world struct {
	*kit.World
	web *sandbox.Pool
}

func run(t *testing.T, spec kit.Spec, test func(w world)) {
	t.Helper()
	t.Parallel()
	kit.Virtual(t, spec, func(w *kit.World) { test(world{w, w.Pool("web")}) })
}

func (w world) check(options traffic.Options) traffic.Report {
	w.T.Helper()
	_, report, err := inspect.Connectivity(w.T.Context(), w.Op(), w.Target(), options)
	w.Must(err)
	return report
}

func describe(p traffic.Path) string {
	return fmt.Sprintf("%s: %s > %s %s %s %v: %s %v", p.Purpose, p.From.Name, p.To.Name, p.Ports, p.Verdict, p.BlockedBy(), p.Reason(), p.Missing)
}

// failing describes the built-in paths that fail, advisory ones or the others. The module's shut low ports are left out.
func (w world) failing(advisory bool) []string {
	w.T.Helper()
	var lines []string
	for _, p := range w.check(traffic.Options{}).Paths {
		if !p.Holds() && p.Advisory == advisory && p.Purpose != traffic.Pod {
			lines = append(lines, describe(p))
		}
	}
	return lines
}

func (w world) wantHealthy() {
	w.T.Helper()
	if lines := slices.Concat(w.failing(false), w.failing(true)); len(lines) > 0 {
		w.T.Errorf("want no failing path; got:\n%s", strings.Join(lines, "\n"))
	}
}

// wantFailing wants this many failing paths, with the phrases in order.
func (w world) wantFailing(count int, phrases ...string) {
	w.T.Helper()
	lines := w.failing(false)
	if kit.WantPhrases(w.T, strings.Join(lines, "\n"), phrases...); len(lines) != count {
		w.T.Errorf("want %d failing paths; got:\n%s", count, strings.Join(lines, "\n"))
	}
}

// wantAdvisory wants no failing path but advisory ones with the phrases.
func (w world) wantAdvisory(phrases ...string) {
	w.T.Helper()
	w.wantFailing(0)
	kit.WantPhrases(w.T, strings.Join(w.failing(true), "\n"), phrases...)
}

func (w world) flow(from, to string, ports topology.Ports) traffic.Flow {
	w.T.Helper()
	source, err := traffic.ParsePlace(from)
	w.Must(err)
	target, err := traffic.ParsePlace(to)
	w.Must(err)
	return traffic.Flow{Name: "asked", From: []traffic.Place{source}, To: []traffic.Place{target}, Ports: ports}
}

// wantFlow wants the flow's paths to have the phrases in order.
func (w world) wantFlow(flow traffic.Flow, phrases ...string) {
	w.T.Helper()
	var lines []string
	for _, p := range w.check(traffic.Options{Flows: []traffic.Flow{flow}}).Paths {
		if p.Flow == flow.Name {
			lines = append(lines, describe(p))
		}
	}
	kit.WantPhrases(w.T, strings.Join(lines, "\n"), phrases...)
}

func (w world) ask(from, to string, port int32, phrases ...string) {
	w.T.Helper()
	w.wantFlow(w.flow(from, to, topology.OnePort("tcp", port)), phrases...)
}

// closeEgress takes a group's rules that name every address.
func (w world) closeEgress(group string) {
	for _, rule := range w.Rules(group) {
		if rule.Egress && rule.Peer == sandbox.AnyIPv4 {
			w.RemoveRule(rule.ID)
		}
	}
}

func (w world) database(groups ...string) string {
	return w.Network.ServiceInterface(sandbox.RDS, sandbox.InterfaceSpec{Groups: groups})
}
