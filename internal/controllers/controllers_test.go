package controllers

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

const key = "kubernetes.io/cluster/demo"

// groups are named for their tags.
var groups = topology.Groups{
	"owned":        {Tags: topology.Tags{key: "owned"}},
	"shared":       {Tags: topology.Tags{key: "shared", "role": "node"}},
	"junk":         {Tags: topology.Tags{key: "See Node SG", "role": "Node"}},
	"empty":        {Tags: topology.Tags{key: "", "role": ""}},
	"plain":        {},
	"role":         {Tags: topology.Tags{"role": "node"}},
	"other":        {Tags: topology.Tags{"kubernetes.io/cluster/other": "owned", "kubernetes.io/cluster/Demo": "owned"}},
	"two-keys":     {Tags: topology.Tags{key: "shared", "kubernetes.io/cluster/other": "shared"}},
	"legacy":       {Tags: topology.Tags{"KubernetesCluster": "demo"}},
	"legacy-other": {Tags: topology.Tags{"KubernetesCluster": "other"}},
	"both":         {Tags: topology.Tags{key: "owned", "KubernetesCluster": "demo"}},
}

func TestEachControllerChoosesAsItsSourceDoes(t *testing.T) {
	t.Parallel()
	const works, none = "works", ""
	node := topology.Tags{"role": "node"}
	for name, c := range map[string]struct {
		carried  string
		selector topology.Tags
		// These are the candidates of a controller that fails.
		loadBalancer, cloudProvider string
	}{
		"a lone group needs no tag":            {"plain", nil, works, works},
		"a lone group ignores the selector":    {"owned", node, works, works},
		"one tagged among untagged":            {"owned plain role", nil, works, works},
		"any value counts":                     {"junk plain", nil, works, works},
		"an empty value counts":                {"empty plain", nil, works, works},
		"two tagged":                           {"owned plain shared", nil, "owned, shared", "owned, shared"},
		"another value does not hide the key":  {"junk owned", nil, "junk, owned", "junk, owned"},
		"none tagged":                          {"plain role", nil, none, none},
		"other clusters' keys are no rivals":   {"other owned legacy-other", nil, works, works},
		"other clusters' keys do not stand in": {"other legacy-other", nil, none, none},
		"a group may serve two clusters":       {"two-keys plain", nil, works, works},
		"the legacy tag stands in for one":     {"legacy plain", nil, none, works},
		"the legacy tag is a rival for one":    {"legacy owned", nil, works, "legacy, owned"},
		"both tags on a group count once":      {"both plain", nil, works, works},
		"the selector narrows, by exact value": {"junk shared", node, works, "junk, shared"},
		"the selector cannot replace the key":  {"plain role", node, none, none},
		"the selector can exclude every group": {"owned plain", node, none, works},
		"an empty selector value needs a key":  {"empty owned shared", topology.Tags{"role": ""}, works, "empty, owned, shared"},
		"every selector pair must match":       {"shared plain", topology.Tags{"role": "node", "team": "a"}, none, works},
	} {
		judge := Judge{Cluster: "demo", Groups: groups, Selector: c.selector}
		for _, instancePrimary := range []bool{true, false} {
			got := map[Controller]string{LoadBalancerController: works, CloudProvider: works}
			for _, failure := range judge.Failures(topology.NewIDs(strings.Fields(c.carried)...), instancePrimary) {
				got[failure.Controller] = failure.Candidates.String()
			}
			want := map[Controller]string{LoadBalancerController: c.loadBalancer, CloudProvider: works}
			if instancePrimary {
				want[CloudProvider] = c.cloudProvider
			}
			if !reflect.DeepEqual(got, want) {
				t.Errorf("%s, primary interface %t: got %q, want %q", name, instancePrimary, got, want)
			}
		}
	}
}

func TestAnInstanceWithoutGroupsIsSkipped(t *testing.T) {
	t.Parallel()
	if failures := (Judge{Cluster: "demo"}).Failures(nil, true); len(failures) > 0 {
		t.Errorf("got %v", failures)
	}
}

func TestOnlyAControllerThatWorkedCanRegress(t *testing.T) {
	t.Parallel()
	before := []Failure{{CloudProvider, topology.IDs{"a", "b"}}}
	after := []Failure{{LoadBalancerController, nil}, {CloudProvider, nil}}
	if got := Regressions(before, after); !reflect.DeepEqual(got, after[:1]) {
		t.Errorf("got %v", got)
	}
	if got := Regressions(after, before); len(got) > 0 {
		t.Errorf("an improvement gave %v", got)
	}
}

func TestFailuresReadAsPhrases(t *testing.T) {
	t.Parallel()
	failures := []Failure{{LoadBalancerController, nil}, {CloudProvider, topology.IDs{"a", "b"}}}
	got := []string{failures[0].Tagged(), failures[1].Tagged(), Names(failures)}
	want := []string{"no tagged group", "2 tagged groups (a, b)", "the AWS Load Balancer Controller and the legacy service controller (cloud-provider-aws)"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
