package endpoints

import (
	"fmt"
	"testing"

	"github.com/hashicorp/terraform-plugin-testing/helper/resource"
	"github.com/hashicorp/terraform-plugin-testing/knownvalue"
	"github.com/hashicorp/terraform-plugin-testing/statecheck"

	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
	"github.com/ekssg/terraform-provider-ekssg/internal/wiring"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

func TestEndpointsOnOneGroupTakeOneRulePerSourceInOneWrite(t *testing.T) {
	c, w := newCase(t)
	all := []string{w.ecr.ID, w.endpoint("ecr.dkr", w.gate).ID, w.endpoint("sts", w.gate).ID}
	w.endpoint("logs", w.vpc.Group("unlisted", nil))
	before := w.Snapshot()
	c.Run(resource.TestStep{
		Config: primaryAccess(w.cluster.ARN, `services = ["ecr.api", " ECR.dkr ", "com.amazonaws.us-east-1.sts", null]`,
			fmt.Sprintf(`source_security_group_ids = [" %s", null, %q]`, w.nodes, w.cluster.Primary)),
		ConfigStateChecks: rulesAre(grant(w.gate, w.cluster.Primary, true, all...), grant(w.gate, w.nodes, true, all...)),
		Check: kit.Then(func() {
			w.wantSources(w.gate, 1, w.cluster.Primary, w.nodes)
			if writes := w.Calls().Writes(); len(writes) != 1 {
				t.Errorf("want one write, got:\n%s", writes)
			}
		}),
	})
	c.WantWarning("Endpoint rule changes", w.gate, "admit", w.nodes, "TCP 443")
	w.wantCloud(before)
}

func TestAllEndpointsRepairsOneThatNobodyListed(t *testing.T) {
	c, w := newCase(t)
	w.cluster.Managed("web", sandbox.PoolSpec{Nodes: 1, Groups: []string{w.nodes}})
	forgotten, private := w.vpc.Group("forgotten", nil), w.vpc.Group("private", nil)
	w.AddRule(forgotten, https(w.cluster.Primary))
	ec2 := w.endpoint("ec2", forgotten)
	w.vpc.Endpoint("sqs", sandbox.EndpointSpec{Groups: []string{private}, NoPrivateDNS: true})
	const verdicts = `
data "ekssg_connectivity" "this" { cluster = ekssg_endpoint_access.this.cluster_arn }
output "ec2" { value = [for p in data.ekssg_connectivity.this.paths : p.verdict if strcontains(p.to, "ec2")] }
`
	before := w.Snapshot()
	c.Run(resource.TestStep{
		Config:            access(w.cluster.ARN, from(w.nodes), ecrOnly) + verdicts,
		ConfigStateChecks: []statecheck.StateCheck{statecheck.ExpectKnownOutputValue("ec2", knownvalue.ListExact([]knownvalue.Check{knownvalue.StringExact("blocked")}))},
	}, resource.TestStep{
		Config: access(w.cluster.ARN, from(w.nodes), "all_endpoints = true") + verdicts,
		ConfigStateChecks: append(rulesAre(grant(w.gate, w.nodes, true, w.ecr.ID), grant(forgotten, w.nodes, true, ec2.ID)),
			statecheck.ExpectKnownOutputValue("ec2", kit.IDs("allowed"))),
		Check: kit.Then(func() {
			w.wantSources(private, 0)
			if !w.admits(w.nodes, forgotten) {
				t.Error("the ec2 endpoint does not admit the nodes")
			}
		}),
	})
	w.wantCloud(before)
}

func TestRuleThatTheUserDeclaredSatisfiesAndSurvivesDestroy(t *testing.T) {
	c, w := newCase(t)
	w.AddRule(w.gate, https(w.nodes))
	c.Run(resource.TestStep{
		Config:            access(w.cluster.ARN, from(w.nodes), ecrOnly),
		ConfigStateChecks: rulesAre(grant(w.gate, w.nodes, false, w.ecr.ID)),
	})
	w.wantNoWrites()
	w.wantSources(w.gate, 0, w.nodes)
}

func TestGatewayEndpointIsSkippedWithAWarning(t *testing.T) {
	c, w := newCase(t)
	s3 := w.vpc.Endpoint("s3", sandbox.EndpointSpec{Gateway: true})
	c.Run(resource.TestStep{
		Config:            access(w.cluster.Name, from(w.nodes), `services = ["s3", "ecr.api"]`),
		ConfigStateChecks: rulesAre(grant(w.gate, w.nodes, true, w.ecr.ID)),
		Check:             kit.Then(func() { w.wantSources(w.gate, 1, w.nodes) }),
	})
	c.WantWarning("Endpoint skipped", s3.ID, "gateway")
}

func TestRulesGoInBeforeTheClusterExistsAndStayWhenItIsNamed(t *testing.T) {
	c, w := newCase(t)
	before := w.Snapshot()
	c.Run(resource.TestStep{
		Config:            block("cluster_groups = []", set("claim_name", "early"), from(w.nodes), ecrOnly),
		ConfigStateChecks: append(rulesAre(grant(w.gate, w.nodes, true, w.ecr.ID)), kit.Attr(address, knownvalue.Null(), "cluster_arn")),
		Check:             kit.Then(func() { w.wantCalls("eks:*", 0) }),
	}, resource.TestStep{
		Config: primaryAccess(w.cluster.ARN, from(w.nodes), ecrOnly),
		Check: kit.Then(func() {
			w.wantSources(w.gate, 1, w.nodes, w.cluster.Primary)
			w.wantCalls(revoke, 0)
		}),
	})
	w.wantCloud(before)
}

func TestEachEndpointGroupTakesAtMostOneAuthorize(t *testing.T) {
	w := parallelWorld(t)
	groups, sources := []string{w.gate, w.vpc.Group("second", nil), w.vpc.Group("third", nil)}, []string{w.cluster.Primary}
	for i := range 20 {
		w.endpoint(fmt.Sprint("service", i), groups[i%3])
		sources = append(sources, w.vpc.Group(fmt.Sprint("source", i), nil))
	}
	w.cluster.SetAdditional(sources[1:3]...)
	u := w.user("", sources[3:]...)
	u.spec.Sources.Primary, u.spec.Sources.Additional = true, true
	w.must(u.apply())
	w.must(u.apply())
	for _, group := range groups {
		w.wantSources(group, 1, sources...)
	}
	w.must(u.destroy())
	for action, want := range map[string]int{authorize: 3, createTags: 0, deleteTags: 1, revoke: 3} {
		w.wantCalls(action, want)
	}
}

func TestServicesAreFoundInEveryPartition(t *testing.T) {
	t.Parallel()
	for region, prefix := range map[string]string{
		"cn-north-1": "cn.com.amazonaws", "us-gov-west-1": "com.amazonaws", "us-iso-east-1": "gov.ic.c2s", "us-isob-east-1": "gov.sgov.sc2s",
	} {
		t.Run(region, func(t *testing.T) {
			w := parallelWorld(t)
			vpc := w.In(sandbox.DefaultAccount, region).VPC(sandbox.VPCSpec{})
			cluster, gate := vpc.Cluster("far", sandbox.ClusterSpec{}), vpc.Group("endpoints", nil)
			vpc.Endpoint(prefix+"."+region+".ecr.api", sandbox.EndpointSpec{Groups: []string{gate}})
			ref, err := topology.ParseClusterRef(cluster.ARN)
			w.must(err)
			u := w.user("", cluster.Primary)
			u.spec.Cluster, u.spec.Endpoints = ref, wiring.Targets{Services: topology.NewIDs("ecr.api", "com.amazonaws."+region+".ecr.api")}
			w.must(u.apply())
			u.wantSettled()
			w.wantSources(gate, 1, cluster.Primary)
			w.must(u.destroy())
			w.wantSources(gate, 0)
		})
	}
}
