package diagnosis

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/audit"
	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

// crowd puts three interfaces on each node, all with two tagged groups, and adds an endpoint that admits none.
func (w *world) crowd(pools, nodesPerPool int) {
	w.web.Delete()
	w.Endpoint("ec2")
	for i := range pools {
		name := fmt.Sprint("pool", i)
		w.Cluster.Managed(name, sandbox.PoolSpec{Nodes: nodesPerPool, Secondary: 2, Groups: []string{w.Cluster.Primary, w.Cluster.Node, w.Group(name)}})
	}
}

func TestAnAuditOfFiveThousandNodesMakesAtMost150Calls(t *testing.T) {
	t.Parallel()
	virtual(t, kit.Spec{VPC: sandbox.VPCSpec{CIDR: "10.0.0.0/14"}}, func(w *world) {
		w.crowd(50, 100)
		report := w.wantProblems(audit.AmbiguousClusterTag, audit.BlockedPath)
		if calls := len(w.Calls()); calls > 150 || len(report.Findings[0].Affected) != 15000 || strings.Count(report.Findings[1].HCL, "from =") != 1 {
			t.Errorf("%d calls found:\n%s\n%s", calls, report.Summary(), report.Findings[1].HCL)
		}
	})
}

func TestStateDoesNotGrowWithNodes(t *testing.T) {
	t.Parallel()
	kinds := []string{"audit", "connectivity", "dependencies"}
	sizes := func(nodesPerPool int) (bytes []int) {
		w := healthy(kit.NewWorld(t, kit.Spec{}))
		w.crowd(2, nodesPerPool)
		root := w.Root(w.source(kinds[0], "this"), w.source(kinds[1], "this"), w.source(kinds[2], "this"))
		root.MustApply()
		for _, kind := range kinds {
			bytes = append(bytes, len(kit.Object[json.RawMessage](root, "data.ekssg_"+kind+".this")))
		}
		return bytes
	}
	small, large := sizes(10), sizes(200)
	for i, kind := range kinds {
		// Counts get a digit or two longer.
		if large[i] > small[i]+20 {
			t.Errorf("%s takes %d bytes for 20 nodes and %d for 400", kind, small[i], large[i])
		}
	}
}

func TestARemedyForTooManyPoolsToListNamesTheirGroup(t *testing.T) {
	t.Parallel()
	virtual(t, kit.Spec{}, func(w *world) {
		w.RemoveRule(w.nodeToNode)
		w.Pool("open", w.nodeLike("open", nil))
		for i := range 30 {
			w.Cluster.Managed(fmt.Sprint("pool", i), sandbox.PoolSpec{Groups: []string{w.Cluster.Node}})
		}
		found := withCode(w.wantProblems(), audit.RestrictedPath)
		kit.WantPhrases(t, found[0].HCL, fmt.Sprintf("from = [%q], to = [%[1]q]", w.Cluster.Node))
		w.paste(found)
		if left := withCode(w.audit(), audit.RestrictedPath); len(left) > 0 {
			t.Errorf("the remedy leaves %s", left[0].Message)
		}
	})
}

func TestAnAuditThatIsStoppedGivesNoVerdict(t *testing.T) {
	t.Parallel()
	virtual(t, kit.Spec{}, func(w *world) {
		w.breakMany()
		ctx, stop := context.WithCancel(w.T.Context())
		stop()
		if report, err := audit.Run(ctx, *w.survey(), w.options); !errors.Is(err, context.Canceled) || len(report.Findings) > 0 {
			t.Errorf("got %v with %d findings", err, len(report.Findings))
		}
	})
}
