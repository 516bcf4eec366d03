package diagnosis

import (
	"slices"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/audit"
	"github.com/ekssg/terraform-provider-ekssg/internal/engine/inspect"
	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
	"github.com/ekssg/terraform-provider-ekssg/internal/traffic"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

const discovery = "karpenter.sh/discovery"

// world is the module's cluster with one pool, mended so that it audits without a warning, for a test to break.
type world struct {
	*kit.World
	web *sandbox.Pool
	// nodeToNode is the rule that people add to the module so that pods reach each other on every port.
	nodeToNode string
	options    audit.Options
}

func healthy(base *kit.World) *world {
	w := &world{World: base, web: base.Pool("web")}
	w.Cluster.Change(func(spec *sandbox.ClusterSpec) { spec.PublicAccess = true })
	if w.Cluster.Node != "" {
		w.nodeToNode = w.AddRule(w.Cluster.Node, everything(w.Cluster.Node))
	}
	return w
}

func virtual(t *testing.T, spec kit.Spec, test func(w *world)) {
	t.Helper()
	kit.Virtual(t, spec, func(base *kit.World) { test(healthy(base)) })
}

func everything(source string) sandbox.Rule {
	return sandbox.Ingress(sandbox.AllProtocols, -1, -1, source)
}

func either[T any](broken bool, bad, good T) T {
	if broken {
		return bad
	}
	return good
}

// manual makes a group whose tags Terraform does not manage.
func (w *world) manual(name string, tags sandbox.Tags) string {
	return w.Network.ManualGroup(name, tags)
}

// nodeLike makes such a group with which a node passes every built-in path.
func (w *world) nodeLike(name string, tags sandbox.Tags) string {
	group := w.manual(name, tags)
	w.AddRule(group, everything(w.Network.CIDR))
	for _, id := range []string{w.Cluster.Additional, w.Cluster.Node} {
		w.AddRule(id, everything(group))
	}
	return group
}

// onServers makes a group that a server outside the cluster carries.
func (w *world) onServers(name string) string {
	group := w.manual(name, nil)
	w.Network.ServiceInterface(sandbox.RDS, sandbox.InterfaceSpec{Groups: []string{group}})
	return group
}

// revoke removes the group's rules that match.
func (w *world) revoke(group string, match func(sandbox.Rule) bool) {
	for _, rule := range w.Rules(group) {
		if match(rule) {
			w.RemoveRule(rule.ID)
		}
	}
}

func (w *world) places(names ...string) []traffic.Place {
	w.T.Helper()
	var places []traffic.Place
	for _, name := range names {
		place, err := traffic.ParsePlace(name)
		w.Must(err)
		places = append(places, place)
	}
	return places
}

func (w *world) flow(name, from, to string, port int32) traffic.Flow {
	return traffic.Flow{Name: name, From: w.places(from), To: w.places(to), Ports: topology.OnePort(topology.TCP, port)}
}

func (w *world) survey() *topology.Survey {
	w.T.Helper()
	survey, err := inspect.Survey(w.T.Context(), w.Op(), w.Target(), w.options.NamedIDs())
	w.Must(err)
	return survey
}

func (w *world) audit() audit.Report {
	w.T.Helper()
	report, err := inspect.Audit(w.T.Context(), w.Op(), w.Target(), w.options)
	w.Must(err)
	return report
}

// problems are the errors and warnings.
func problems(report audit.Report) []audit.Finding {
	return slices.DeleteFunc(slices.Clone(report.Findings), func(f audit.Finding) bool { return f.Severity == audit.Info })
}

func withCode(report audit.Report, code audit.Code) []audit.Finding {
	return slices.DeleteFunc(slices.Clone(report.Findings), func(f audit.Finding) bool { return f.Code != code })
}

// wantProblems wants exactly these errors and warnings, one finding for each.
func (w *world) wantProblems(want ...audit.Code) audit.Report {
	w.T.Helper()
	report := w.audit()
	var got []audit.Code
	for _, finding := range problems(report) {
		got = append(got, finding.Code)
	}
	if !slices.Equal(got, want) {
		w.T.Fatalf("want %v, got %v:\n%s", want, got, report.Summary())
	}
	return report
}

// only returns the one error or warning, which must have this code.
func (w *world) only(code audit.Code) audit.Finding {
	w.T.Helper()
	return w.wantProblems(code).Findings[0]
}

// judge audits a survey that was read before.
func (w *world) judge(survey *topology.Survey, options audit.Options) audit.Report {
	report, err := audit.Run(w.T.Context(), *survey, options)
	w.Must(err)
	return report
}
