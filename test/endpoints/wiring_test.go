package endpoints

import (
	"fmt"
	"testing"

	"github.com/hashicorp/terraform-plugin-testing/knownvalue"

	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
	"github.com/ekssg/terraform-provider-ekssg/internal/wiring"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

func TestEndpointsOnOneGroupTakeOneRulePerSourceInOneCall(t *testing.T) {
	w := servedWorld(t)
	all := []string{w.ecr.ID, w.endpoint("ecr.dkr", w.gate).ID, w.endpoint("sts", w.gate).ID}
	w.endpoint("logs", w.Group("unlisted"))
	before := w.Snapshot()
	root := w.Run(kit.Step{
		Config: primaryAccess(w.Cluster.ARN, `services = ["ecr.api", " ECR.dkr ", "com.amazonaws.us-east-1.sts", null]`,
			fmt.Sprintf(`source_security_group_ids = [" %s", null, %q]`, w.nodes, w.Cluster.Primary)),
		ConfigStateChecks: rulesAre(grant(w.gate, w.Cluster.Primary, true, all...), grant(w.gate, w.nodes, true, all...)),
		Check: func() {
			w.wantSources(w.gate, 1, w.Cluster.Primary, w.nodes)
			// The second write confirms the claims.
			w.WantCalls(authorize, 1)
			w.WantWrites(2)
		},
	})
	root.WantWarning("Endpoint rule changes", w.gate, "admit", w.nodes, "TCP 443")
	w.WantCloud(before)
}

func TestAllEndpointsRepairsOneThatNobodyListed(t *testing.T) {
	virtual(t, func(w *world) {
		forgotten, private := w.Group("forgotten"), w.Group("private")
		w.endpoint("ec2", forgotten)
		w.Network.Endpoint("sqs", sandbox.EndpointSpec{Groups: []string{private}, NoPrivateDNS: true})
		u, toEC2 := w.user("", w.nodes), flow("ec2", w.nodes, "endpoint/ec2", 443)
		u.spec.Endpoints = wiring.WantedEndpoints{Services: topology.IDs{"ecr.api"}}
		w.Must(u.apply())
		w.wantBlocked(toEC2)
		u.spec.Endpoints = wiring.WantedEndpoints{All: true}
		w.Must(u.apply())
		w.wantPassing(toEC2)
		w.wantSources(private, 0)
	})
}

func TestRuleThatTheUserDeclaredSatisfiesAndSurvivesDestroy(t *testing.T) {
	virtual(t, func(w *world) {
		theirs, u := w.AddRule(w.gate, kit.HTTPS(w.nodes)), w.user("", w.nodes)
		kit.WantPhrases(w.T, u.preview(), "Relying on someone else's rule", theirs, "Moving from a hand-written rule")
		w.Must(u.apply())
		kit.WantPhrases(w.T, u.warnings(), "Relying on someone else's rule", theirs)
		u.wantSettled()
		u.wantNoWarning()
		w.Must(u.destroy())
		w.WantWrites(0)
		w.wantSources(w.gate, 0, w.nodes)
	})
}

func TestGatewayEndpointIsSkippedWithAWarning(t *testing.T) {
	virtual(t, func(w *world) {
		s3 := w.Network.Endpoint("s3", sandbox.EndpointSpec{Gateway: true})
		u := w.user("", w.nodes)
		u.spec.Endpoints = wiring.WantedEndpoints{Services: topology.NewIDs("s3", "ecr.api")}
		w.Must(u.apply())
		w.wantSources(w.gate, 1, w.nodes)
		kit.WantPhrases(w.T, u.warnings(), "Endpoint skipped", s3.ID, "gateway")
	})
}

func TestRulesGoInBeforeTheClusterExistsAndStayWhenItIsNamed(t *testing.T) {
	w := servedWorld(t)
	before := w.Snapshot()
	root := w.Root(block("cluster_groups = []", set("claim_name", "early"), from(w.nodes), ecrOnly))
	root.MustApply()
	root.WantState(append(rulesAre(grant(w.gate, w.nodes, true, w.ecr.ID)), kit.Attr(address, knownvalue.Null(), "cluster_arn"))...)
	w.WantCalls("eks:*", 0)
	root.Configure(primaryAccess(w.Cluster.ARN, from(w.nodes), ecrOnly))
	root.MustApply()
	w.wantSources(w.gate, 1, w.nodes, w.Cluster.Primary)
	w.WantCalls(revoke, 0)
	root.MustDestroy()
	w.WantCloud(before)
}

func TestEachEndpointGroupTakesAtMostOneAuthorize(t *testing.T) {
	virtual(t, func(w *world) {
		groups, sources := []string{w.gate, w.Group("second"), w.Group("third")}, []string{w.Cluster.Primary}
		for i := range 20 {
			w.endpoint(fmt.Sprint("service", i), groups[i%3])
			sources = append(sources, w.Network.Group(fmt.Sprint("source", i), nil))
		}
		w.Cluster.SetAdditional(sources[1:3]...)
		u := w.user("", sources[3:]...)
		u.spec.Sources.Primary, u.spec.Sources.Additional = true, true
		w.Must(u.apply())
		w.Must(u.apply())
		for _, group := range groups {
			w.wantSources(group, 1, sources...)
		}
		w.Must(u.destroy())
		for action, want := range map[string]int{authorize: 3, createTags: 1, deleteTags: 1, revoke: 3} {
			w.WantCalls(action, want)
		}
	})
}

func TestServicesAreFoundInEveryPartition(t *testing.T) {
	t.Parallel()
	for region, prefix := range map[string]string{
		"cn-north-1": "cn.com.amazonaws", "us-gov-west-1": "com.amazonaws", "us-iso-east-1": "gov.ic.c2s", "us-isob-east-1": "gov.sgov.sc2s",
	} {
		t.Run(region, func(t *testing.T) {
			virtual(t, func(w *world) {
				vpc := w.In(sandbox.DefaultAccount, region).VPC(sandbox.VPCSpec{})
				cluster, gate := vpc.Cluster("far", sandbox.ClusterSpec{}), vpc.Group("endpoints", nil)
				vpc.Endpoint(prefix+"."+region+".ecr.api", sandbox.EndpointSpec{Groups: []string{gate}})
				ref, err := topology.ParseClusterRef(cluster.ARN)
				w.Must(err)
				u := w.user("", cluster.Primary)
				u.spec.Cluster, u.spec.Endpoints = ref, wiring.WantedEndpoints{Services: topology.NewIDs("ecr.api", "com.amazonaws."+region+".ecr.api")}
				w.Must(u.apply())
				u.wantSettled()
				w.wantSources(gate, 1, cluster.Primary)
				w.Must(u.destroy())
				w.wantSources(gate, 0)
			})
		})
	}
}
