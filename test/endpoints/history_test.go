package endpoints

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

// In these histories a flow's rule is on a group that the pools share, and opens the pods' path on port 80 as well.
var historiesThatOpenThePodPath = []uint64{5, 12, 56}

func TestChangingAccessAndEgressTogetherCutsNoPathUnannounced(t *testing.T) {
	announced := 0
	for _, seed := range historiesThatOpenThePodPath {
		inGeneratedCluster(t, seed, func(g *generated) {
			access, egress := g.access("", g.flows(3)...), g.egress(keepHTTPS)
			g.guardPaths()
			for step := range int32(4) {
				before, plan := passing(g.survey(), nil), access.preview()
				access.engine = g.Engine()
				egress.engine = access.engine
				g.together(access.apply, egress.apply)
				access.engine, egress.engine = nil, nil
				// The path to a data store goes with the rule that shows it.
				for _, cut := range before.Without(passing(g.survey(), nil)).Where(func(path string) bool { return !strings.HasPrefix(path, "data_store") }) {
					purpose, rest, _ := strings.Cut(cut, ": ")
					from, _, _ := strings.Cut(rest, " ")
					kit.WantPhrases(g.T, plan, "closes a path of the cluster", purpose, fmt.Sprintf("from = [%q]", from))
					announced++
				}
				access.wantSettled()
				egress.wantSteady()
				access.spec.Flows = append(g.flows(2), access.spec.Flows[2])
				egress.spec.Keep = append(egress.spec.Keep[:1], flow("mail", "", "198.51.100.0/24", 25+step))
			}
		})
	}
	if announced == 0 {
		t.Error("no history closed a path, so these seeds no longer test anything")
	}
}

func TestClosingKeepsThePartOfThePodPathThatPasses(t *testing.T) {
	inCluster(t, bare, func(w *world) {
		open, shut := w.Group("open"), w.Group("shut")
		w.AddRule(open, sandbox.Ingress("tcp", 80, 80, w.Network.CIDR))
		w.Pool("open", open)
		w.Pool("shut", shut)
		w.Must(w.egress(keepHTTPS).apply())
		w.wantPassing(flow("", "managed/web", "managed/open", 80))
	})
}
