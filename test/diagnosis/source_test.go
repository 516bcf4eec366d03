package diagnosis

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/audit"
	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

type auditState struct {
	ID         *string
	OK         bool
	Summary    string
	NotChecked []string `json:"not_checked"`
	Findings   []struct {
		Code, Key, Severity, Message, Remedy string
		HCL                                  *string  `json:"remedy_hcl"`
		GroupIDs                             []string `json:"security_group_ids"`
		AffectedCount                        int      `json:"affected_count"`
		SampleIDs                            []string `json:"sample_ids"`
	}
}

// source is a data source of the world's cluster.
func (w *world) source(kind, name string, arguments ...string) string {
	return fmt.Sprintf("data \"ekssg_%s\" %q {\ncluster = %q\n%s\n}\n", kind, name, w.Cluster.ARN, strings.Join(arguments, "\n"))
}

func auditOf(root *kit.Root, name string) auditState {
	return kit.Object[auditState](root, "data.ekssg_audit."+name)
}

func TestEachArgumentReachesTheAudit(t *testing.T) {
	t.Parallel()
	w := healthy(kit.NewWorld(t, kit.Spec{}))
	w.SetTags(w.Cluster.Node, sandbox.Tags{"lb": "yes"})
	w.Cluster.Managed("both", sandbox.PoolSpec{Nodes: 12, Groups: []string{w.Cluster.Primary, w.Cluster.Node}})
	const waive = `ignore = ["ambiguous_cluster_tag"]` + "\n"
	cases := []struct{ arguments, summary string }{
		{"", "1 error, 0 warnings"},
		{`ignore = [" Ambiguous_Cluster_Tag/primary+shop-node ", "stale_nodes", null]`, "0 errors, 0 warnings"},
		{`severities = { " Ambiguous_cluster_tag" = "Warning ", open_egress = null }`, "0 errors, 1 warning"},
		{`controller_selector_tags = { lb = "yes" }`, "1 error, 0 warnings"},
		{`controller_selector_tags = { lb = "yes" }` + "\nlegacy_controller = false", "0 errors, 0 warnings"},
		{waive + `required_tags = ["Name", " lb", null]`, "2 errors, 0 warnings. - error missing_required_tag"},
		{waive + `rules_per_group_quota = 12`, "uses 11 of its 12 ingress rules"},
		{waive + `webhook_ports = [8080, null]`, "TCP 8080 from control_plane to managed/web is blocked"},
		{waive + `flows = { off = null, runner = { from = ["10.0.0.0/24"], to = ["control_plane"], port = 443 } }`, "flow runner"},
		{fmt.Sprintf(`candidate_group_sets = { next = [%q, %q, null], unset = null }`, w.Cluster.Primary, w.Cluster.Node), "candidate/next"},
	}
	var config []string
	for i, c := range cases {
		config = append(config, w.source("audit", fmt.Sprint("case", i), c.arguments))
	}
	root := w.Root(config...)
	root.MustApply()
	w.WantWrites(0)
	for i, c := range cases {
		state := auditOf(root, fmt.Sprint("case", i))
		if kit.WantPhrases(t, state.Summary, c.summary); state.OK != strings.Contains(state.Summary, ": 0 errors") || *state.ID != w.Cluster.ARN {
			t.Errorf("%s: %+v", c.arguments, state)
		}
	}
	if state := auditOf(root, "case0"); !strings.HasSuffix(state.Summary, audit.NotCheckedLine(state.NotChecked)) {
		t.Errorf("got %+v", state)
	}
	f := auditOf(root, "case0").Findings[0]
	kit.WantIDs(t, f.GroupIDs, w.Cluster.Primary, w.Cluster.Node)
	if f.Key != "ambiguous_cluster_tag/primary+shop-node" || f.Severity != "error" || f.HCL != nil || f.AffectedCount != 12 || len(f.SampleIDs) != audit.SampleSize {
		t.Errorf("got %+v", f)
	}
}

func TestADeniedClusterIsDataNotAnError(t *testing.T) {
	t.Parallel()
	w := healthy(kit.NewWorld(t, kit.Spec{}))
	w.Deny("eks:DescribeCluster")
	root := w.Root(w.source("audit", "this", `candidate_group_sets = { a = ["`+w.Cluster.Node+`"] }`), w.source("connectivity", "this"))
	root.MustApply()
	s := auditOf(root, "this")
	if s.OK || s.ID != nil || len(s.Findings) != 1 || s.Findings[0].Code != "not_visible" || !strings.Contains(s.Findings[0].Remedy, "eks:DescribeCluster") {
		t.Errorf("got %+v", s)
	}
	if s := kit.Object[auditState](root, "data.ekssg_connectivity.this"); s.OK || s.ID != nil {
		t.Errorf("got %+v", s)
	}
}

func TestOnlyAnAuditOutsideTheCheckBlockLeavesThePlanEmpty(t *testing.T) {
	t.Parallel()
	w := healthy(kit.NewWorld(t, kit.Spec{}))
	w.Endpoint("ec2")
	source := w.source("audit", "this")
	const assert = "assert {\ncondition = data.ekssg_audit.this.ok\nerror_message = data.ekssg_audit.this.summary\n}\n}\n"
	root := w.Root(source, "check \"groups\" {\n", assert)
	root.MustApply()
	kit.WantPhrases(t, root.MustPlan(false).Stdout, "blocked_path")
	root.Configure("check \"groups\" {\n", source, assert)
	root.MustApply()
	root.MustPlan(true)
}

func TestBadArgumentsAreRefusedBeforeAnyCall(t *testing.T) {
	t.Parallel()
	bad := []string{
		`ignore = ["blocked"]`,
		`ignore = ["blocked/primary"]`,
		`ignore = ["blocked_path/"]`,
		`severities = { blocked = "error" }`,
		`severities = { blocked_path = "fatal" }`,
		`required_tags = [" "]`,
		`flows = { a = { from = ["nodes"], to = ["pools"], port = 1 } }`,
		`webhook_ports = [0]`,
		`webhook_ports = [443.5]`,
		`rules_per_group_quota = 0`,
		`candidate_group_sets = { a = [] }`,
		`candidate_group_sets = { a = ["node"] }`,
		`candidate_group_sets = { "" = ["sg-12345678"] }`,
	}
	var config string
	for i, argument := range bad {
		config += fmt.Sprintf("data \"ekssg_audit\" \"case%d\" {\ncluster = \"shop\"\n%s\n}\n", i, argument)
	}
	result, err := kit.NewServedRoot(t, config).Validate(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	var refused []int
	for _, d := range result.Diagnostics {
		refused = append(refused, (d.Range.Start.Line-1)/4)
	}
	for i, argument := range bad {
		if !slices.Contains(refused, i) {
			t.Errorf("%s was accepted", argument)
		}
	}
}
