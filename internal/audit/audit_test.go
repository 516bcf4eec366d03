package audit

import (
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

func TestSummaryCountsEverythingAndShowsTwentyProblems(t *testing.T) {
	t.Parallel()
	report := Report{Cluster: "demo", Findings: slices.Concat(
		[]Finding{{Code: BlockedPath, Message: "Broken.", Advice: "Mend it."}},
		slices.Repeat([]Finding{{Code: StaleNodes}}, 22), []Finding{{Code: OpenEgress}})}
	got := report.Summary()
	if !strings.HasPrefix(got, "Cluster demo: 1 error, 22 warnings.\n- error blocked_path: Broken.\n  Fix: Mend it.\n") ||
		!strings.HasSuffix(got, "- and 3 more in findings") || strings.Contains(got, string(OpenEgress)) {
		t.Errorf("got:\n%s", got)
	}
}

func TestRulesCountTowardsTheQuotaAsInEC2(t *testing.T) {
	t.Parallel()
	v4, v6 := topology.Rule{CIDR: netip.MustParsePrefix("10.0.0.0/8")}, topology.Rule{CIDR: netip.MustParsePrefix("2001:db8::/32")}
	peer := topology.Rule{PeerID: "sg-2"}
	lists := map[string]topology.PrefixList{
		"pl-own": {MaxEntries: 4}, "pl-s3": {Name: "com.amazonaws.eu-west-1.s3"}, "pl-cdn": {Name: "com.amazonaws.global.cloudfront.origin-facing"},
	}
	for name, test := range map[string]struct {
		rules []topology.Rule
		want  string
	}{
		"families apart":             {[]topology.Rule{v4, v4, v4, v6, v6, v6}, ""},
		"references in both":         {[]topology.Rule{peer, peer, v6, v6}, "uses 4 of its 5"},
		"own list at its maximum":    {[]topology.Rule{{PrefixListID: "pl-own"}}, "uses 4 of its 5"},
		"S3's list as one":           {[]topology.Rule{{PrefixListID: "pl-s3"}, v4, v4}, ""},
		"CloudFront's at its weight": {[]topology.Rule{{PrefixListID: "pl-cdn"}}, "uses 55 of its 5"},
	} {
		for i := range test.rules {
			test.rules[i].Direction = topology.Ingress
		}
		a := auditor{Survey: &topology.Survey{Rules: map[string][]topology.Rule{"sg-1": test.rules}, PrefixLists: lists}, options: Options{RuleQuota: 5}}
		a.checkRules()
		if (len(a.findings) == 0) != (test.want == "") || !strings.Contains(Report{Findings: a.findings}.Summary(), test.want) {
			t.Errorf("%s: found %v, want %q", name, a.findings, test.want)
		}
	}
}
