package diagnosis

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/audit"
	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

var generatedClusters = flag.Uint64("clusters", 16, "how many broken clusters to generate")

// breakAtRandom adds pools and faults, and returns the groups that strangers carry. Every node also has a group of the cluster's own.
func (w *world) breakAtRandom(r *rand.Rand) (strangers []string) {
	sometimes := func(oneIn int) bool { return r.IntN(oneIn) == 0 }
	pick := func(ids []string) string { return ids[r.IntN(len(ids))] }
	strangers = append(strangers, w.onServers("monitoring"))
	own := []string{w.Cluster.Node, w.Cluster.Primary}
	for i := range 3 {
		own = append(own, w.manual(fmt.Sprint("own", i), either(sometimes(2), sandbox.Tags{w.Cluster.Key: pick([]string{"owned", "shared", "Yes"})}, nil)))
	}
	strangers = append(strangers, w.onServers("backup"))
	groups := func() []string {
		return topology.NewIDs(pick(own), either(sometimes(2), pick(own), ""), either(sometimes(2), pick(strangers), ""))
	}
	for i := range r.IntN(3) {
		w.Pool(fmt.Sprint("pool", i), groups()...)
	}
	faults := []func(){
		func() { w.StalePool("workers", 2, groups(), groups()) },
		func() { w.BranchInterface(w.web.Nodes[0].ID, w.manual("pod", nil)) },
		func() { w.Cluster.FargateProfile("default") },
		func() { w.ClearRules(w.Cluster.Additional) },
		func() { w.revoke(w.Cluster.Node, func(sandbox.Rule) bool { return sometimes(3) }) },
		func() { w.revoke(pick(own[2:]), isEgress) },
		func() { w.Endpoint("ec2", pick(own)) },
		func() { w.Network.Endpoint("ecr.api", sandbox.EndpointSpec{}) },
		func() { w.balancer(30080, 30081) },
		func() { w.SetTags(w.Cluster.Primary, sandbox.Tags{"Name": "shop", w.Cluster.Key: "See Node SG"}) },
		func() { w.SetTags(pick(own), sandbox.Tags{discovery: "shop"}) },
		func() { w.SetTags(pick(own), sandbox.Tags{discovery: "shop"}) },
		func() { w.requireOwner() },
		func() { w.options.WebhookPorts = []int32{443, 8080} },
		func() { w.options.Flows = append(w.options.Flows, w.flow("orders", "pools", w.onServers("db"), 5432)) },
		func() {
			w.options.Flows = append(w.options.Flows, w.flow("runner", "10.0.0.0/24", "control_plane", 443))
		},
	}
	rarity := 2 + r.IntN(7)
	for _, fault := range faults {
		if sometimes(rarity) {
			fault()
		}
	}
	return strangers
}

// curedByHCL reports whether the finding has a remedy to paste, or says that another finding's covers it.
func curedByHCL(f audit.Finding) bool {
	return f.HCL != "" || strings.Contains(f.Advice, "cures this too")
}

func TestAllRemediesAppliedTogetherInAnyOrderClearTheirFindings(t *testing.T) {
	t.Parallel()
	kinds := map[string]int{}
	for seed := range *generatedClusters {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			virtual(t, kit.Spec{}, func(w *world) {
				r := rand.New(rand.NewPCG(seed, 0))
				strangers := w.breakAtRandom(r)
				describe := func() string {
					return fmt.Sprint(w.Tags(strangers[0]), w.Rules(strangers[0]), w.Tags(strangers[1]), w.Rules(strangers[1]))
				}
				theirs, before := describe(), w.audit()
				remedies := slices.Clone(before.Findings)
				r.Shuffle(len(remedies), func(i, j int) { remedies[i], remedies[j] = remedies[j], remedies[i] })
				for _, remedy := range w.parse(remedies) {
					kinds[remedy.Kind]++
				}
				w.paste(remedies)

				after := w.audit()
				for _, f := range after.Findings {
					i := slices.IndexFunc(before.Findings, func(old audit.Finding) bool { return old.Key == f.Key })
					switch {
					case i >= 0 && curedByHCL(before.Findings[i]):
						w.T.Errorf("%s is left: %s\n%s", f.Key, f.Message, before.Findings[i].Remedy())
					case i < 0 && f.Severity == audit.Error && len(withCode(after, f.Code)) > len(slices.DeleteFunc(withCode(before, f.Code), curedByHCL)):
						w.T.Errorf("%s is new: %s", f.Key, f.Message)
					}
				}
				if len(withCode(before, audit.StaleNodes)) == 0 && len(withCode(after, audit.BlockedPath)) > 0 {
					w.T.Errorf("only security groups blocked paths, yet some are still blocked:\n%s", after.Summary())
				}
				for _, rules := range w.survey().Rules {
					if i := slices.IndexFunc(rules, func(rule topology.Rule) bool { return slices.Contains(strangers, rule.PeerID) }); i >= 0 {
						w.T.Errorf("a rule names a stranger's group: %+v", rules[i])
					}
				}
				if now := describe(); now != theirs {
					w.T.Errorf("the strangers' groups were\n%s\nand are\n%s", theirs, now)
				}
			})
		})
	}
	if len(kinds) != 4 {
		t.Errorf("the clusters called for only %v", kinds)
	}
}

func TestTerraformAppliesThePastedRemediesOnceAndThenPlansNothing(t *testing.T) {
	t.Parallel()
	w := healthy(kit.NewWorld(t, kit.Spec{}))
	tagged := w.nodeLike("tagged", sandbox.Tags{w.Cluster.Key: "Yes"})
	w.Pool("both", w.Cluster.Node, tagged)
	w.StalePool("workers", 2, []string{w.Cluster.Node}, []string{w.Cluster.Node, w.Group("extra")})
	w.SetTags(w.Cluster.Primary, sandbox.Tags{"Name": "shop", w.Cluster.Key: "See Node SG"})
	w.Endpoint("ec2")
	w.Endpoint("ecr.api")
	w.RemoveRule(w.nodeToNode)
	// The second round closes the primary's egress, which waits until the nodes are in step with their template.
	var pasted []string
	root := w.Root()
	for _, want := range [][]string{{"ekssg_access", "ekssg_node_sync", "ekssg_tags"}, {"ekssg_egress"}} {
		findings := w.audit().Findings
		var kinds []string
		for _, r := range w.parse(findings) {
			kinds = append(kinds, r.Kind)
		}
		kit.WantIDs(t, topology.NewIDs(kinds...), want...)
		for _, f := range findings {
			pasted = append(pasted, f.HCL)
		}
		root.Configure(pasted...)
		root.MustApply()
		root.MustPlan(false)
	}
	if left := withCode(w.wantProblems(), audit.OpenEgress); len(left) > 0 {
		t.Errorf("got %+v", left)
	}
}

func TestTheModulesOpenEgressClosesTogetherWithItsOtherRemedies(t *testing.T) {
	t.Parallel()
	for _, spec := range []kit.Spec{{}, {Bare: true}} {
		virtual(t, spec, func(w *world) {
			if !spec.Bare {
				w.RemoveRule(w.nodeToNode)
			}
			cache := w.onServers("cache")
			w.AddRule(cache, sandbox.Ingress("tcp", 6379, 6379, w.Network.CIDR))
			w.options.Flows = append(w.options.Flows, w.flow("cache", "pools", cache, 6379))
			w.paste(w.audit().Findings)
			if left := withCode(w.wantProblems(), audit.OpenEgress); len(left) > 0 {
				t.Errorf("got %+v", left)
			}
		})
	}
}

func TestNoRemedyIsOfferedThatWouldDoHarmOrBeRefused(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		code   audit.Code
		build  func(w *world)
		advice string
	}{
		"untagging a group that older nodes need": {audit.AmbiguousClusterTag, func(w *world) {
			own := w.nodeLike("own", sandbox.Tags{w.Cluster.Key: "owned"})
			w.Pool("both", w.Cluster.Primary, own)
			w.Pool("old", own, w.Group("untagged"))
		}, "would leave other nodes without a tagged group"},
		"syncing to a deleted group": {audit.StaleNodes, func(w *world) {
			gone := w.Group("gone")
			w.StalePool("workers", 2, []string{w.Cluster.Node}, []string{gone})
			w.DeleteGroup(gone)
		}, "Mend the template first"},
		"syncing to two tagged groups": {audit.StaleNodes, func(w *world) {
			w.StalePool("workers", 2, []string{w.Cluster.Node}, []string{w.Cluster.Node, w.Cluster.Primary})
		}, "ekssg_node_sync would not"},
		"a rule for a group that stale nodes are about to gain": {audit.BlockedPath, func(w *world) {
			client := w.Group("client")
			w.web.Delete()
			w.StalePool("workers", 2, []string{w.Cluster.Node}, []string{w.Cluster.Node, client})
			w.Endpoint("ec2", client)
		}, "Mend the stale nodes first"},
		"a rule over the quota": {audit.BlockedPath, func(w *world) {
			w.options.WebhookPorts, w.options.RuleQuota = []int32{8080}, 11
		}, "the quota is 11"},
		"a rule on Firewall Manager's group": {audit.BlockedPath, func(w *world) {
			w.Network.Endpoint("ec2", sandbox.EndpointSpec{Groups: []string{w.Group("FMManagedSecurityGroup1")}})
		}, "belongs to Firewall Manager"},
		"a rule that opens what should stay blocked": {audit.BlockedPath, func(w *world) {
			db := w.onServers("db")
			w.Pool("batch")
			w.options.Flows = append(w.options.Flows, w.flow("batch", "managed/batch", db, 5432), w.flow("web", "managed/web", db, 5432))
			w.options.Flows[0].ExpectBlocked = true
		}, "flow batch, which should stay blocked"},
		"a rule on a stranger's group that lies in a flow's range": {audit.BlockedPath, func(w *world) {
			payroll := w.Group("payroll")
			w.ClearRules(payroll)
			w.Network.ServiceInterface(sandbox.Lambda, sandbox.InterfaceSpec{Groups: []string{payroll}, Subnet: w.Network.PublicSubnet})
			w.AddRule(w.Cluster.Additional, kit.HTTPS("10.0.255.0/24"))
			w.options.Flows = append(w.options.Flows, w.flow("runner", "10.0.255.0/24", "control_plane", 443))
		}, "Narrow the range"},
		"a rule that would serve a stranger who carries the nodes' group": {audit.BlockedPath, func(w *world) {
			w.server(w.Cluster.Node)
			w.options.Flows = append(w.options.Flows, w.flow("orders", "pools", w.onServers("db"), 5432))
		}, "would also serve strangers"},
		"leaving Karpenter with a group that its nodes cannot work with": {audit.KarpenterSelector, func(w *world) {
			w.SetTags(w.Cluster.Primary, sandbox.Tags{discovery: "shop"})
			w.manual("bare", sandbox.Tags{discovery: "shop", w.Cluster.Key: "owned"})
		}, "the rules that a node needs"},
		"closing egress while the control plane's paths are being opened": {audit.OpenEgress, func(w *world) {
			w.options.WebhookPorts = []int32{8080}
		}, "Mend the other findings first"},
		"closing egress without a pool": {audit.OpenEgress, func(w *world) { w.web.Delete() }, "The cluster has no pools"},
	} {
		t.Run(name, func(t *testing.T) {
			virtual(t, kit.Spec{}, func(w *world) {
				test.build(w)
				report := w.audit()
				found := withCode(report, test.code)
				if len(found) != 1 || found[0].HCL != "" {
					w.T.Fatalf("got %+v\n%s", found, report.Summary())
				}
				kit.WantPhrases(w.T, found[0].Advice, test.advice)
			})
		})
	}
}

func TestAnIgnoredFindingsRemedyIsNotCountedOn(t *testing.T) {
	t.Parallel()
	virtual(t, kit.Spec{}, func(w *world) {
		w.Pool("both", w.Cluster.Primary, w.nodeLike("own", sandbox.Tags{w.Cluster.Key: "Yes"}))
		kit.WantPhrases(t, w.wantProblems(audit.AmbiguousClusterTag, audit.ClusterTagValue).Findings[1].Advice, "cures this too")
		w.options.Ignore = topology.IDs{string(audit.AmbiguousClusterTag)}
		kit.WantPhrases(t, w.only(audit.ClusterTagValue).HCL, "normalize")
	})
}

func TestRemediesOfALaterAuditDoNotCollideWithEarlierOnes(t *testing.T) {
	t.Parallel()
	virtual(t, kit.Spec{}, func(w *world) {
		var all []audit.Finding
		for _, port := range []int32{8080, 8081} {
			w.options.WebhookPorts = append(w.options.WebhookPorts, port)
			all = append(all, w.only(audit.BlockedPath))
			w.paste(all[len(all)-1:])
		}
		if len(w.parse(all)) != 2 {
			t.Errorf("got %+v", all)
		}
	})
}
