package diagnosis

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/audit"
	"github.com/ekssg/terraform-provider-ekssg/internal/diagram"
	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

func TestRecommendedSetUpsAuditWithoutAnError(t *testing.T) {
	t.Parallel()
	module := func(w *kit.World) {
		w.Pool("web")
		w.SetTags(w.Cluster.Node, sandbox.Tags{discovery: "shop"})
		w.Cluster.Karpenter("spot", sandbox.PoolSpec{Nodes: 1, Groups: []string{w.Cluster.Node}})
		w.Cluster.SelfManaged("idle", sandbox.PoolSpec{Groups: []string{w.Cluster.Node}})
		w.Endpoint("sts", w.Cluster.Node)
		w.Network.Endpoint("s3", sandbox.EndpointSpec{Gateway: true})
		w.Network.Endpoint("logs", sandbox.EndpointSpec{NoPrivateDNS: true})
	}
	plain := func(w *kit.World) {
		w.Pool("default")
		w.Cluster.FargateProfile("default")
		w.Cluster.FargatePod("default")
	}
	nodes := func(w *kit.World) { w.Pool("default") }
	v6 := sandbox.VPCSpec{IPv6: true}
	for name, test := range map[string]struct {
		spec     kit.Spec
		build    func(*kit.World)
		warnings []string
	}{
		"the module":          {kit.Spec{}, module, []string{"isolated_api"}},
		"the module on IPv6":  {kit.Spec{VPC: v6, Cluster: sandbox.ClusterSpec{IPv6: true, PublicAccess: true}}, module, nil},
		"EKS's own":           {kit.Spec{Bare: true, Cluster: sandbox.ClusterSpec{PublicAccess: true, NodePools: []string{"system"}}}, plain, nil},
		"EKS's own on IPv6":   {kit.Spec{Bare: true, VPC: v6, Cluster: sandbox.ClusterSpec{IPv6: true, PublicOnly: true}}, plain, nil},
		"public nodes":        {kit.Spec{Bare: true, VPC: sandbox.VPCSpec{Public: true}, Cluster: sandbox.ClusterSpec{PublicOnly: true}}, nodes, nil},
		"hidden by Auto Mode": {kit.Spec{Bare: true, Cluster: public}, func(w *kit.World) { w.Cluster.AutoMode("general-purpose", sandbox.PoolSpec{Nodes: 1}) }, nil},
		"a controller's load balancer": {kit.Spec{Bare: true, Cluster: public}, func(w *kit.World) {
			target := sandbox.Target{ID: w.Pool("default").Nodes[0].ID}
			w.Cluster.Expose("front", sandbox.ExposeSpec{TargetsGroup: w.Cluster.Primary, Port: 30080, Targets: []sandbox.Target{target}})
		}, nil},
		"Auto Mode pools that do not admit each other": {kit.Spec{Bare: true, Cluster: public}, func(w *kit.World) {
			for _, name := range []string{"a", "b"} {
				group := w.Group(name)
				w.AddRule(group, everything(w.Cluster.Primary))
				w.AddRule(w.Cluster.Primary, everything(group))
				w.Cluster.AutoMode(name, sandbox.PoolSpec{Nodes: 1, Groups: []string{group}})
			}
		}, []string{"restricted_path/pod/high_ports"}},
		"a directory with the primary in a Fargate subnet": {kit.Spec{Bare: true, Cluster: public}, func(w *kit.World) {
			plain(w)
			w.Network.ServiceInterface(sandbox.DirectoryService, sandbox.InterfaceSpec{Groups: []string{w.Cluster.Primary, w.Network.Group("directory", sandbox.Tags{w.Cluster.Key: "shared"})}})
		}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			kit.Virtual(t, test.spec, func(base *kit.World) {
				test.build(base)
				report := (&world{World: base, options: audit.Options{WebhookPorts: []int32{443, 4443, 9443, 10250}}}).audit()
				if got := keys(problems(report)); !report.OK() || !slices.Equal(got, test.warnings) {
					t.Errorf("want the warnings %v:\n%s", test.warnings, report.Summary())
				}
				base.WantWrites(0)
			})
		})
	}
}

func keys(findings []audit.Finding) []string {
	var all []string
	for _, f := range findings {
		all = append(all, f.Key)
	}
	return all
}

func TestChangingTheClusterTagsValueDoesNotCureTwoTaggedGroups(t *testing.T) {
	t.Parallel()
	virtual(t, kit.Spec{}, func(w *world) {
		w.SetTags(w.Cluster.Primary, sandbox.Tags{w.Cluster.Key: "See Node SG"})
		node := w.web.Nodes[0]
		w.SetInterfaceGroups(node.ID, w.Cluster.Primary, w.Cluster.Node)
		f := w.wantProblems(audit.AmbiguousClusterTag, audit.ClusterTagValue, audit.StaleNodes).Findings[0]
		kit.WantIDs(t, f.GroupIDs, w.Cluster.Primary, w.Cluster.Node)
		kit.WantIDs(t, f.Affected, node.Interface, node.Secondary[0])
		kit.WantPhrases(t, f.Message+f.Advice, "2 interfaces of managed/web", "Only stale nodes", "leave the tags alone")
	})
}

func TestOneUntaggedGroupOnANodeIsNoFinding(t *testing.T) {
	t.Parallel()
	virtual(t, kit.Spec{}, func(w *world) {
		w.Pool("bare", w.nodeLike("bare", nil))
		w.wantProblems()
	})
}

func TestCandidateGroupSetsAreJudgedBeforeAnyNodeHasThem(t *testing.T) {
	t.Parallel()
	virtual(t, kit.Spec{}, func(w *world) {
		w.options.Candidates = map[string]topology.IDs{"both": topology.NewIDs(w.Cluster.Primary, w.Cluster.Node), "fine": {w.Cluster.Node}}
		f := w.only(audit.AmbiguousClusterTag)
		kit.WantIDs(t, f.Affected, "candidate/both")
		kit.WantPhrases(t, f.Message, "New nodes of candidate/both would carry")

		w.options.Candidates = map[string]topology.IDs{"closed": {w.Group("closed")}}
		report := w.audit()
		kit.WantPhrases(t, report.Summary(), "TCP 443 from candidate/closed to control_plane is blocked")
		w.paste(withCode(report, audit.BlockedPath))
		if left := withCode(w.audit(), audit.BlockedPath); len(left) > 0 {
			t.Errorf("the remedies leave %+v", left)
		}
	})
}

func TestSelectorTagsNarrowOnlyTheLoadBalancerController(t *testing.T) {
	t.Parallel()
	virtual(t, kit.Spec{}, func(w *world) {
		w.SetTags(w.Cluster.Node, sandbox.Tags{"lb": "yes"})
		w.BranchInterface(w.web.Nodes[0].ID, w.Cluster.Primary, w.Cluster.Node)
		w.only(audit.AmbiguousClusterTag)
		w.options.Selector = topology.Tags{"lb": "yes"}
		w.wantProblems()
		w.options.Selector = topology.Tags{"lb": "no"}
		kit.WantPhrases(t, w.only(audit.MissingClusterTag).Message, `together with { "lb" = "no" }`)
	})
}

func TestPoolsWithTheSameTaggedGroupsShareOneFinding(t *testing.T) {
	t.Parallel()
	virtual(t, kit.Spec{}, func(w *world) {
		for _, name := range []string{"a", "b", "c"} {
			w.Pool(name, w.Cluster.Primary, w.Cluster.Node, w.Group(name))
		}
		w.BranchInterface(w.web.Nodes[0].ID, w.Cluster.Primary, w.Cluster.Node)
		if f := w.only(audit.AmbiguousClusterTag); len(f.Affected) != 13 {
			t.Errorf("got %+v", f)
		}
	})
}

func TestASharedVPCIsNotVisibleUntilIgnored(t *testing.T) {
	t.Parallel()
	virtual(t, kit.Spec{VPCOwner: "222222222222"}, func(w *world) {
		w.OwnerNetwork.Endpoint("sts", sandbox.EndpointSpec{})
		f := w.only(audit.NotVisible)
		kit.WantPhrases(t, f.Message, "shared by account 222222222222")
		w.options.Ignore = topology.IDs{f.Key}
		w.wantProblems()

		extra := w.Group("extra")
		w.Cluster.SetAdditional(w.Cluster.Additional, extra)
		w.DeleteGroup(extra)
		kit.WantPhrases(t, w.only(audit.NotVisible).Message, extra+", which this account cannot see")
	})
}

// breakMany gives the world one fault of most kinds.
func (w *world) breakMany() {
	w.Pool("both", w.Cluster.Primary, w.Cluster.Node)
	w.Pool("closed", w.manual("a", nil), w.manual("b", nil))
	w.StalePool("workers", 2, []string{w.Cluster.Node}, []string{w.Cluster.Node, w.manual("extra", nil)})
	w.Endpoint("ecr.api")
	w.Endpoint("ec2")
	w.AddRule(w.Cluster.Node, sandbox.Ingress("tcp", 22, 22, sandbox.AnyIPv4))
	w.SetTags(w.Cluster.Primary, sandbox.Tags{"Name": "shop"})
}

func TestAnAuditRepeatsItselfWhateverTheOrderAndPagingOfListings(t *testing.T) {
	t.Parallel()
	virtual(t, kit.Spec{}, func(w *world) {
		w.breakMany()
		describe := func() string {
			report := w.audit()
			for i := range report.Findings {
				report.Findings[i].Paths = nil
			}
			return fmt.Sprint(report.Findings, diagram.Draw(report.Paths))
		}
		first := describe()
		w.SetQuirks(sandbox.Quirks{PageSize: 2, EmptyPages: true, OmitOptional: true})
		if again := describe(); again != first {
			t.Errorf("first:\n%s\nthen:\n%s", first, again)
		}
	})
}

func TestKeysOutlastNewNodesAndARebuiltCluster(t *testing.T) {
	t.Parallel()
	var builds [2][]string
	for i := range builds {
		kit.Virtual(t, kit.Spec{}, func(first *kit.World) {
			if i > 0 {
				first.Cluster.Delete()
				first.Network = first.VPC(sandbox.VPCSpec{})
				first.Cluster = first.Network.ModuleCluster("shop", sandbox.ClusterSpec{})
			}
			w := healthy(first)
			w.breakMany()
			w.web.Launch(i * 3)
			builds[i] = topology.NewIDs(keys(w.audit().Findings)...)
		})
	}
	if !slices.Equal(builds[0], builds[1]) || !slices.Contains(builds[0], "ambiguous_cluster_tag/primary+shop-node") {
		t.Errorf("first:\n%s\nthen:\n%s", strings.Join(builds[0], "\n"), strings.Join(builds[1], "\n"))
	}
}

func TestAKeyWaivesOneFindingAndNotTheNext(t *testing.T) {
	t.Parallel()
	virtual(t, kit.Spec{}, func(w *world) {
		w.AddRule(w.Cluster.Node, kit.HTTPS(sandbox.AnyIPv4))
		w.Endpoint("ec2")
		w.options.Ignore = keys(w.wantProblems(audit.BlockedPath, audit.OpenIngress).Findings)
		w.wantProblems()
		w.AddRule(w.Cluster.Node, sandbox.Ingress("tcp", 22, 22, sandbox.AnyIPv4))
		w.Endpoint("ecr.api")
		w.wantProblems(audit.BlockedPath, audit.OpenIngress)
	})
}

func TestSeveritiesDecideOK(t *testing.T) {
	t.Parallel()
	virtual(t, kit.Spec{}, func(w *world) {
		w.Endpoint("ec2")
		w.options.Severities = map[audit.Code]audit.Severity{audit.BlockedPath: audit.Warning}
		if report := w.wantProblems(audit.BlockedPath); !report.OK() {
			t.Error(report.Summary())
		}
		w.options.Severities[audit.OpenEgress] = audit.Error
		if report := w.wantProblems(audit.OpenEgress, audit.BlockedPath); report.OK() {
			t.Error(report.Summary())
		}
	})
}
