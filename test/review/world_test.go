// Package review tests ekssg who, ekssg rules, ekssg_exposure, and the audit's findings about the internet.
package review

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/command"
	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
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

// answer holds the JSON of who, rules and audit, and the state of ekssg_exposure.
type answer struct {
	Peers []struct {
		Place, Description string
		Except, Ports      []string
		RuleIDs            []string `json:"rule_ids"`
	}
	Rules []struct {
		ID, Verdict, Direction, Ports, Peer, Description string
		GroupID                                          string `json:"security_group_id"`
		MadeBy                                           string `json:"made_by"`
		Reasons                                          []string
	}
	Clusters []struct {
		Findings []struct {
			Code, Key, Severity string
			IDs                 []string `json:"sample_ids"`
		}
	}
}

// ekssg runs the command with a text on standard input, and returns standard output and standard error.
func (w world) ekssg(exit int, line, input string) (out, errs string) {
	w.T.Helper()
	var stdout, stderr strings.Builder
	if got := command.Run(w.T.Context(), strings.Fields(line), command.Console{In: strings.NewReader(input), Out: &stdout, Err: &stderr}, w.Settings()); got != exit {
		w.T.Fatalf("ekssg %s exits with %d, want %d:\n%s%s", line, got, exit, &stdout, &stderr)
	}
	return stdout.String(), stderr.String()
}

func (w world) ask(line string) (a answer) {
	w.T.Helper()
	out, _ := w.ekssg(0, line+" --format json", "")
	w.Must(json.Unmarshal([]byte(out), &a))
	return a
}

func (w world) want(what, got, want string) {
	w.T.Helper()
	if got != want {
		w.T.Errorf("%s:\n got %s\nwant %s", what, got, want)
	}
}

// wantPeers wants the places, each followed by its exceptions.
func (w world) wantPeers(question string, places ...string) {
	w.T.Helper()
	var got []string
	for _, peer := range w.ask("who shop " + question).Peers {
		got = append(got, strings.Join(append([]string{peer.Place}, peer.Except...), " except "))
	}
	w.want("who "+question, strings.Join(got, ", "), strings.Join(places, ", "))
}

// wantRules wants each rule, by ID, to have a verdict, followed by its maker if that is known. No other may be offered.
func (w world) wantRules(want map[string]string) {
	w.T.Helper()
	found := 0
	for _, rule := range w.ask("rules shop").Rules {
		got := strings.TrimSuffix(rule.Verdict+" by "+rule.MadeBy, " by unknown")
		if verdict, listed := want[rule.ID]; listed || rule.Verdict == "redundant" || rule.Verdict == "unused" {
			w.want(rule.ID+" "+rule.Ports+" "+rule.Peer+" "+strings.Join(rule.Reasons, " "), got, verdict)
			found++
		}
	}
	if found != len(want) {
		w.T.Errorf("%d of %d rules are listed", found, len(want))
	}
}

func (w world) admit(port int, peer string) string {
	return w.AddRule(w.Cluster.Node, sandbox.Ingress("tcp", port, port, peer))
}

func (w world) host(groups ...string) string {
	return w.Network.ServiceInterface(sandbox.Lambda, sandbox.InterfaceSpec{Groups: groups})
}
