package diagnosis

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/audit"
	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/internal/traffic"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

// design is a healthy cluster as some guide recommends it.
type design struct {
	name  string
	spec  kit.Spec
	build func(*built)
}

// built is a design in a sandbox, with what it rests on and the traffic that it is for.
type built struct {
	*world
	parts []part
	// flows are not shown to the audit that offers the cures.
	flows []traffic.Flow
}

// part is a rule, route or endpoint that a design needs. Without it, a finding must have named in it.
type part struct {
	what, named string
	remove      func()
}

func gallery() []design {
	return slices.Concat(moduleDesigns(), eksDesigns(), workloadDesigns(), networkDesigns())
}

func (d design) run(t *testing.T, test func(*built)) {
	t.Helper()
	kit.Virtual(t, d.spec, func(base *kit.World) {
		b := &built{world: &world{World: base}}
		d.build(b)
		test(b)
	})
}

// needRules marks the group's rules that match as needed.
func (b *built) needRules(group string, match func(sandbox.Rule) bool) {
	before := len(b.parts)
	for _, rule := range b.Rules(group) {
		if match(rule) {
			what := fmt.Sprintf("rule on %s (egress: %t, %s %d, %s)", group, rule.Egress, rule.Protocol, rule.From, rule.Peer)
			b.parts = append(b.parts, part{what, group, func() { b.RemoveRule(rule.ID) }})
		}
	}
	if len(b.parts) == before {
		b.T.Fatalf("%s has no such rule", group)
	}
}

func (b *built) rule(group string, rule sandbox.Rule) {
	id := b.AddRule(group, rule)
	b.needRules(group, func(r sandbox.Rule) bool { return r.ID == id })
}

func (b *built) needRoute(table, destination string) {
	b.parts = append(b.parts, part{"route to " + destination + " in " + table, table, func() { b.RemoveRoute(table, destination) }})
}

func (b *built) route(table, destination, target string) {
	b.SetRoute(table, destination, target)
	b.needRoute(table, destination)
}

// needNAT marks both routes of the sandbox's usual way out.
func (b *built) needNAT() {
	b.needRoute(b.Network.MainRouteTable, sandbox.AnyIPv4)
	b.needRoute(b.Network.PublicRouteTable, sandbox.AnyIPv4)
}

func (b *built) endpoints(spec sandbox.EndpointSpec, services ...string) {
	for _, service := range services {
		id := b.Network.Endpoint(service, spec).ID
		b.parts = append(b.parts, part{"endpoint " + service, service, func() { b.DeleteEndpoint(id) }})
	}
}

func (b *built) carries(from, to string, port int32) {
	b.flows = append(b.flows, b.flow(fmt.Sprint("workload", len(b.flows)), from, to, port))
}

func onPort(ports ...int) func(sandbox.Rule) bool {
	return func(rule sandbox.Rule) bool { return !rule.Egress && slices.Contains(ports, rule.From) }
}

func isIngress(rule sandbox.Rule) bool {
	return !rule.Egress
}

func isOpenEgress(rule sandbox.Rule) bool {
	return rule.Egress && rule.Peer == sandbox.AnyIPv4
}

func eachDesign(t *testing.T, test func(*testing.T, design)) {
	t.Parallel()
	for _, d := range gallery() {
		t.Run(d.name, func(t *testing.T) { test(t, d) })
	}
}

func TestEachRecommendedDesignAuditsCleanAndKeepsItsTrafficUnderOurCures(t *testing.T) {
	eachDesign(t, func(t *testing.T, d design) {
		d.run(t, func(b *built) {
			findings := b.wantProblems().Findings
			b.WantWrites(0)
			b.paste(findings)
			b.options.Flows = b.flows
			b.wantProblems()
		})
	})
}

func TestBreakingAnyNeededPartOfADesignGivesAFindingThatNamesIt(t *testing.T) {
	eachDesign(t, func(t *testing.T, d design) {
		for i, parts := 0, 1; i < parts; i++ {
			d.run(t, func(b *built) {
				parts = len(b.parts)
				b.parts[i].remove()
				b.options.NoRemedies = true
				report := b.audit()
				if !slices.ContainsFunc(problems(report), func(f audit.Finding) bool { return strings.Contains(f.Message+f.Advice, b.parts[i].named) }) {
					b.T.Errorf("without the %s, nothing names %s:\n%s", b.parts[i].what, b.parts[i].named, report.Summary())
				}
			})
		}
	})
}
