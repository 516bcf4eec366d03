package diagnosis

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/audit"
	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

// newCrowdedWorld has three interfaces on each node, all with two tagged groups, and an endpoint that admits none.
func newCrowdedWorld(t *testing.T, pools, nodesPerPool int) *world {
	t.Helper()
	w := newWorld(t)
	w.web.Delete()
	w.endpoint("sts")
	for i := range pools {
		name := fmt.Sprint("pool", i)
		w.c.Managed(name, sandbox.PoolSpec{Nodes: nodesPerPool, Secondary: 2, Groups: []string{w.c.Primary, w.c.Node, w.vpc.Group(name, nil)}})
	}
	return w
}

func TestAnAuditOfFiveThousandNodesMakesAtMost150Calls(t *testing.T) {
	t.Parallel()
	w := newCrowdedWorld(t, 50, 100)
	report := w.wantProblems(audit.AmbiguousClusterTag, audit.BlockedPath)
	if calls := len(w.Calls()); calls > 150 || len(report.Findings) != 3 || len(report.Findings[0].Affected) != 15000 {
		t.Errorf("%d calls found:\n%s", calls, report.Summary())
	}
}

func TestStateDoesNotGrowWithNodes(t *testing.T) {
	t.Parallel()
	kinds := []string{"audit", "connectivity", "dependencies"}
	sizes := func(nodesPerPool int) (bytes []int) {
		w := newCrowdedWorld(t, 2, nodesPerPool)
		root := w.apply(w.source(kinds[0]), w.source(kinds[1]), w.source(kinds[2]))
		for _, kind := range kinds {
			bytes = append(bytes, len(kit.Output[json.RawMessage](root, kind)))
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
