package audit

import (
	"slices"
	"strings"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

func TestSummaryCountsEverythingAndFitsAScreen(t *testing.T) {
	t.Parallel()
	stale := Finding{Code: StaleNodes, Key: "stale_nodes/managed/web", Severity: Warning, Message: strings.Repeat("Stale. ", 30)}
	report := Report{Cluster: "demo", NotChecked: []string{"this", "that"}, Findings: slices.Concat(
		[]Finding{{Code: BlockedPath, Key: "blocked_path/x", Message: "Broken.", Advice: "Mend it."}},
		slices.Repeat([]Finding{stale}, 22), []Finding{{Code: OpenEgress, Severity: Info}})}
	got, rows := report.Summary(), 0
	for line := range strings.Lines(got) {
		rows += 1 + len(line)/screenWidth
	}
	if !strings.HasPrefix(got, "Cluster demo: 1 error, 22 warnings.\n- error blocked_path: Broken.\n  Fix: Mend it.\n  Key: blocked_path/x\n") ||
		!strings.HasSuffix(got, "among the findings: 14 stale_nodes.\nNot checked: this, that.") || strings.Contains(got, string(OpenEgress)) || rows > screenHeight {
		t.Errorf("got %d rows:\n%s", rows, got)
	}
}

func TestKeysNameGroupsByWhatARebuildKeeps(t *testing.T) {
	t.Parallel()
	a := auditor{groupNames: lastingGroupNames(&topology.Survey{
		Facts: topology.Facts{
			Cluster: topology.Cluster{PrimaryID: "sg-1"},
			Groups: topology.Groups{
				"sg-1": {Name: "eks-cluster-sg-shop-123456789"},
				"sg-2": {Name: "shop-node-2026010100000000000000000a"},
				"sg-3": {Name: "terraform-20260101000000000000000002", Tags: topology.Tags{"Name": "My DB"}},
				"sg-4": {Name: "eksctl-shop-cluster-ClusterSharedNodeSecurityGroup-1ABCDEFGHIJKL"},
				"sg-5": {Name: "twin-20260101000000000000000003"},
				"sg-6": {Name: "Twin-20260101000000000000000004"},
			},
		},
	})}
	for id, want := range map[string]string{
		"sg-1": "primary", "sg-2": "shop-node", "sg-3": "my_db", "sg-4": "eksctl-shop-cluster-clustersharednodesecuritygroup", "sg-5": "sg-5", "sg-7": "sg-7",
	} {
		if got := key(SharedGroup, a.named(id)); got != "shared_group/"+want {
			t.Errorf("%s gives %s, want %s", id, got, want)
		}
	}
}

func TestTheManualHasARowForEachCheck(t *testing.T) {
	t.Parallel()
	if len(Codes()) != len(checks) || !strings.Contains(Table(), "| `open_egress` | info | The primary group allows all egress. |") ||
		strings.Count(Table(), "\n| `") != len(checks) {
		t.Errorf("got:\n%s", Table())
	}
}
