package diagnosis

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/audit"
	"github.com/ekssg/terraform-provider-ekssg/internal/reach"
	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

func TestANodeGroupWithoutATemplateLeavesTheNodeGroupUnattached(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.web.Delete()
	w.pool("plain")
	f := w.read("audit").only(t, "unattached_group")
	wantIDs(t, f.GroupIDs, w.c.Node)
	wantPhrases(t, f.Remedy, "without a template of its own gets only the primary group")
}

func TestChangingTheClusterTagsValueDoesNotCureTwoTaggedGroups(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.SetTags(w.c.Primary, sandbox.Tags{w.c.Key: "See Node SG"})
	node := w.web.Nodes[0]
	w.SetInterfaceGroups(node.ID, w.c.Primary, w.c.Node)
	f := w.read("audit", `ignore = ["cluster_tag_value", " Stale_Nodes", null]`).only(t, "ambiguous_cluster_tag")
	wantIDs(t, f.GroupIDs, w.c.Primary, w.c.Node)
	wantIDs(t, f.SampleIDs, node.Interface, node.Secondary[0])
	wantPhrases(t, f.Message, "2 interfaces of managed/web", "AWS Load Balancer Controller", "cloud-provider-aws")
	wantPhrases(t, f.Remedy, "changing its value does not help", `resource "ekssg_tags"`)
}

func TestOneUntaggedGroupOnANodeIsNoFinding(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.pool("bare", w.nodeLike("bare"))
	w.read("audit").wantClean(t)
}

func TestAnAmbiguousKarpenterSelectorIsFoundBeforeItHasNodes(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	for _, id := range []string{w.c.Primary, w.c.Additional, w.c.Node} {
		w.SetTags(id, sandbox.Tags{discovery: "shop"})
	}
	f := w.read("audit").only(t, "karpenter_selector")
	wantIDs(t, f.GroupIDs, w.c.Primary, w.c.Additional, w.c.Node)
	wantPhrases(t, f.Remedy, "Leave the discovery tag on "+w.c.Node, "Karpenter then replaces its nodes")
}

func TestHiddenAutoModeNodesAreJudged(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.web.Delete()
	w.DeleteGroup(w.c.Node)
	w.c.AutoMode("general-purpose", sandbox.PoolSpec{Nodes: 1})
	root := w.apply(w.source("audit"), w.source("connectivity"))
	kit.Output[state](root, "audit").wantClean(t)
	if s := kit.Output[state](root, "connectivity"); !s.OK || s.Paths[0].From != "auto_mode/general-purpose" {
		t.Errorf("got %+v", s)
	}
}

func TestDefaultClustersRaiseNoAlarm(t *testing.T) {
	t.Parallel()
	for _, ipv6 := range []bool{false, true} {
		t.Run(fmt.Sprint("IPv6 ", ipv6), func(t *testing.T) {
			t.Parallel()
			s := sandbox.New(t)
			w := worldIn(t, s, s.VPC(sandbox.VPCSpec{IPv6: ipv6}), sandbox.ClusterSpec{IPv6: ipv6})
			w.SetTags(w.c.Node, sandbox.Tags{discovery: "shop"})
			w.c.Karpenter("spot", sandbox.PoolSpec{Nodes: 1, Groups: []string{w.c.Node}})
			w.c.SelfManaged("idle", sandbox.PoolSpec{Groups: []string{w.c.Node}})
			w.endpoint("sts", either(ipv6, "2001:db8::/56", w.vpc.CIDR))
			w.vpc.Endpoint("s3", sandbox.EndpointSpec{Gateway: true})
			w.vpc.Endpoint("logs", sandbox.EndpointSpec{NoPrivateDNS: true})

			plain := w.vpc.Cluster("plain", sandbox.ClusterSpec{IPv6: ipv6, NodePools: []string{"system"}})
			plain.Managed("default", sandbox.PoolSpec{Nodes: 3, Secondary: 2})
			plain.FargateProfile("default")
			plain.FargatePod("default")
			for name, ports := range map[string]string{"shop": "[443, 4443, 6443, 8443, 9443, 10250, 10251]", "plain": "[15017]"} {
				arguments := []string{fmt.Sprintf("cluster = %q", name), "webhook_ports = " + ports}
				root := w.apply(dataSource("audit", arguments...), dataSource("connectivity", arguments...))
				kit.Output[state](root, "audit").wantClean(t)
				if s := kit.Output[state](root, "connectivity"); !s.OK || strings.Contains(s.Diagram, "linkStyle") {
					t.Errorf("%s: %+v\n%s", name, s.failing(), s.Diagram)
				}
			}
		})
	}
}

func TestCandidateGroupSetsAreJudgedBeforeAnyNodeHasThem(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	s := w.read("audit", fmt.Sprintf(`candidate_group_sets = { both = [%[1]q, %[2]q], fine = [%[2]q, null], unset = null }`, w.c.Primary, w.c.Node))
	f := s.only(t, "ambiguous_cluster_tag")
	wantIDs(t, f.SampleIDs, "candidate/both")
	wantPhrases(t, f.Message, "New nodes of candidate/both would carry")

	w.options.Candidates = map[string]topology.IDs{"closed": {w.vpc.Group("closed", nil)}}
	wantPhrases(t, w.wantProblems(audit.BlockedPath).Summary(), "TCP 443 from candidate/closed to control_plane is blocked")
	w.options.Candidates = map[string]topology.IDs{"typo": {"sg-0123456789abcdef0"}}
	wantPhrases(t, w.wantProblems(audit.MissingGroup).Summary(), "sg-0123456789abcdef0", "Correct the ID in candidate_group_sets")
}

func TestSelectorTagsNarrowOnlyTheLoadBalancerController(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.SetTags(w.c.Node, sandbox.Tags{"lb": "yes"})
	w.BranchInterface(w.web.Nodes[0].ID, w.c.Primary, w.c.Node)
	w.wantProblems(audit.AmbiguousClusterTag)
	w.read("audit", `controller_selector_tags = { lb = "yes" }`).wantClean(t)

	w.options.Selector = topology.Tags{"lb": "no"}
	wantPhrases(t, w.wantProblems(audit.MissingClusterTag).Summary(), `together with { "lb" = "no" }`)

	w.options.Selector = topology.Tags{"lb": "yes"}
	w.pool("both", w.c.Primary, w.c.Node)
	if f := w.wantProblems(audit.AmbiguousClusterTag).Findings[0]; strings.Contains(f.Message, "Load Balancer Controller") || !strings.Contains(f.Message, "cloud-provider-aws") {
		t.Errorf("the wrong controller is blamed: %s", f.Message)
	}
}

func TestTheRuleQuotaCanBeSet(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	wantPhrases(t, w.read("audit", "rules_per_group_quota = 12").only(t, "rule_quota").Message, w.c.Node, "uses 10 of its 12 ingress rules")
}

func TestPoolsWithTheSameTaggedGroupsShareOneFinding(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	for _, name := range []string{"a", "b", "c"} {
		w.pool(name, w.c.Primary, w.c.Node, w.vpc.Group(name, nil))
	}
	w.BranchInterface(w.web.Nodes[0].ID, w.c.Primary, w.c.Node)
	if f := w.read("audit").only(t, "ambiguous_cluster_tag"); f.AffectedCount != 13 || len(f.SampleIDs) != audit.SampleSize {
		t.Errorf("got %+v", f)
	}
}

func TestASharedVPCIsNotVisibleUntilIgnored(t *testing.T) {
	t.Parallel()
	w, owned := newSharedWorld(t)
	owned.Endpoint("sts", sandbox.EndpointSpec{})
	root := w.apply(w.source("audit"), w.source("connectivity"))
	f := kit.Output[state](root, "audit").only(t, "not_visible")
	wantPhrases(t, f.Message+f.Remedy, "shared by account 222222222222", "provider alias")
	s := kit.Output[state](root, "connectivity")
	if bad := s.failing(); s.OK || len(bad) != 1 || bad[0].To != "endpoints" || bad[0].Verdict != "unknown" {
		t.Errorf("got %+v", bad)
	}
	w.options.Ignore = topology.IDs{"not_visible"}
	w.wantProblems()
}

func TestAGroupThatASharedVPCDoesNotShowIsNeitherFineNorGone(t *testing.T) {
	t.Parallel()
	w, _ := newSharedWorld(t)
	extra := w.vpc.Group("extra", nil)
	w.c.SetAdditional(w.c.Additional, extra)
	w.DeleteGroup(extra)
	wantPhrases(t, w.wantProblems(audit.NotVisible).Summary(), extra+", which this account cannot see")
}

func TestDiagnosisRepeatsItselfWhateverTheOrderAndPagingOfListings(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.pool("both", w.c.Primary, w.c.Node)
	w.pool("closed", w.vpc.Group("a", nil), w.vpc.Group("b", nil))
	w.endpoint("sts")
	w.endpoint("ec2")
	describe := func() string {
		report := reach.Check(w.survey(), reach.Options{})
		return fmt.Sprint(w.audit(), failing(report), report.Diagram())
	}
	first := describe()
	w.SetQuirks(sandbox.Quirks{PageSize: 2, EmptyPages: true, OmitOptional: true})
	if again := describe(); again != first {
		t.Errorf("first:\n%s\nthen:\n%s", first, again)
	}
}

func TestBadArgumentsAreRefusedBeforeAnyCall(t *testing.T) {
	t.Parallel()
	bad := [][2]string{
		{"audit", `ignore = ["blocked"]`},
		{"audit", `webhook_ports = [0]`},
		{"audit", `webhook_ports = [443.5]`},
		{"audit", `rules_per_group_quota = 0`},
		{"audit", `candidate_group_sets = { a = [] }`},
		{"audit", `candidate_group_sets = { a = ["node"] }`},
		{"audit", `candidate_group_sets = { "" = ["sg-12345678"] }`},
		{"connectivity", `destinations = { db = null }`},
		{"connectivity", `destinations = { "" = { security_group_ids = ["sg-12345678"], port = 1 } }`},
		{"connectivity", `destinations = { db = { security_group_ids = [null], port = 1 } }`},
		{"connectivity", `destinations = { db = { security_group_ids = ["sg-12345678"], port = 65536 } }`},
		{"connectivity", `destinations = { db = { security_group_ids = ["sg-12345678"], port = 1, protocol = "icmp" } }`},
	}
	config := "data \"ekssg_dependencies\" \"nothing\" {}\n"
	for i, b := range bad {
		config += fmt.Sprintf("data \"ekssg_%s\" \"case%d\" {\ncluster = \"shop\"\n%s\n}\n", b[0], i, b[1])
	}
	result, err := kit.NewRoot(t, config).Validate(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	var refused []int
	for _, d := range result.Diagnostics {
		refused = append(refused, (d.Range.Start.Line+2)/4)
	}
	for i := range len(bad) + 1 {
		if !slices.Contains(refused, i) {
			t.Errorf("block %d was accepted:\n%s", i, config)
		}
	}
}
