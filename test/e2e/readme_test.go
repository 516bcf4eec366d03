package e2e

import (
	"regexp"
	"slices"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

func TestTheREADMEsRecipeAppliesAndDestroyUndoesIt(t *testing.T) {
	t.Parallel()
	recipe := regexp.MustCompile("(?s)```terraform\n(.*?)```").FindStringSubmatch(example(t, "../README.md"))
	if recipe == nil {
		t.Fatal("the README has no recipe")
	}
	w := newWorld(t)
	for _, service := range []string{"ec2", "ecr.dkr"} {
		w.Network.Endpoint(service, sandbox.EndpointSpec{Groups: []string{w.endpoint}})
	}
	// The recipe must also wire a pool that shares no group with the others.
	apart := w.Group("apart")
	w.Pool("apart", apart)
	before, root := w.shape(), w.Root()
	config := regexp.MustCompile(`arn:aws:eks:[^"]+`).ReplaceAllLiteralString(recipe[1], w.Cluster.ARN)
	for name, content := range map[string]string{"recipe.tf": config, "versions.tf": ""} {
		if err := root.WriteFile(name, content); err != nil {
			t.Fatal(err)
		}
	}

	root.MustApply()
	primary, additional := kit.Output[string](root, "primary"), kit.Output[[]string](root, "additional")
	if primary != w.Cluster.Primary || !slices.Equal(additional, []string{w.Cluster.Additional}) {
		t.Errorf("the lookups found %s and %v", primary, additional)
	}
	if tags := w.Tags(w.Cluster.Primary); tags["Environment"] != "production" {
		t.Errorf("the primary's tags are %v", tags)
	}
	for _, group := range []string{w.Cluster.Node, apart} {
		if rules := w.IngressRules(w.endpoint); !slices.ContainsFunc(rules, func(r sandbox.Rule) bool { return r.Peer == group }) {
			t.Errorf("the endpoints do not admit %s: %v", group, rules)
		}
	}
	root.MustDestroy()
	if after := w.shape(); after != before {
		t.Errorf("destroy left\n%s\nwant\n%s", after, before)
	}
}
