package faults

import (
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
)

func throttled(calls sandbox.Calls) int {
	return len(slices.DeleteFunc(slices.Clone(calls), func(c sandbox.Call) bool { return c.Error != "RequestLimitExceeded" }))
}

// EC2 takes 90 seconds to hand out the tokens.
func TestSyncOf500NodesOutlastsTheTokenBuckets(t *testing.T) {
	b := newBatch(t)
	b.start("sync", func(tr *trial) {
		vpc := tr.VPC(sandbox.VPCSpec{})
		c, extra := vpc.Cluster("large", sandbox.ClusterSpec{}), vpc.Group("monitoring", nil)
		template := vpc.Template("workers", sandbox.TemplateData{Groups: []string{c.Primary}})
		pool := c.SelfManaged("workers", sandbox.PoolSpec{Nodes: 500, Template: template, Version: "$Latest"})
		tr.AddTemplateVersion(template, sandbox.TemplateData{Groups: []string{c.Primary, extra}})
		tr.SetThrottling(true)

		in, config := tr.plugin(defaultRetries).instance(syncer), `{"cluster": "large"}`
		in.mustApply(config)
		in.wantEmptyPlan(config)
		for _, node := range pool.Nodes {
			if groups := tr.InterfaceGroups(node.ID); len(groups) != 2 || !slices.Contains(groups, extra) {
				tr.fatalf("%s carries %v", node.ID, groups)
			}
		}
		writes := tr.Calls().Writes()
		refused, synced := throttled(writes), len(in.list(in.state, "synced_instance_ids"))
		if synced != 500 || len(writes)-refused != 500 || refused == 0 {
			tr.fatalf("%d nodes are recorded after %d writes, of which %d were throttled; want 500, one accepted write each, and some throttling", synced, len(writes), refused)
		}
	})
	b.overlap()
}

func TestApplyTo20ClustersOutlastsTheTokenBuckets(t *testing.T) {
	b := newBatch(t)
	b.start("20 clusters", func(tr *trial) {
		vpc, p := tr.VPC(sandbox.VPCSpec{}), tr.plugin(defaultRetries)
		endpoint := vpc.Group("endpoints", nil)
		vpc.Endpoint("ecr.api", sandbox.EndpointSpec{Groups: []string{endpoint}})
		configs := map[*instance]string{}
		var groups []string
		for i := range 20 {
			name := fmt.Sprintf("cluster-%d", i)
			additional := []string{vpc.Group(name+"-a", nil), vpc.Group(name+"-b", nil)}
			groups = append(append(groups, additional...), vpc.Cluster(name, sandbox.ClusterSpec{Additional: additional}).Primary)
			configs[p.instance(tags)] = fmt.Sprintf(`{"cluster": %q, "cluster_groups": ["primary", "additional"], "tags": {
				"a": "1", "b": "2", "c": "3", "d": "4", "e": "5", "f": "6", "g": "7", "h": "8", "i": "9", "j": "10"}}`, name)
			configs[p.instance(access)] = fmt.Sprintf(`{"cluster": %q, "cluster_groups": ["primary"], "services": ["ecr.api"]}`, name)
		}
		// All at once is harder on the buckets than Terraform's ten at a time.
		together := func(do func(*instance, string)) {
			var running sync.WaitGroup
			for in, config := range configs {
				running.Go(func() { do(in, config) })
			}
			running.Wait()
		}
		original := tr.Snapshot()
		tr.SetThrottling(true)

		together((*instance).mustApply)
		for _, id := range groups {
			if got := tr.Tags(id); got["a"] != "1" || got["j"] != "10" {
				tr.fatalf("%s has the tags %v", id, got)
			}
		}
		if rules := tr.IngressRules(endpoint); len(rules) != 20 {
			tr.fatalf("the endpoint has %d rules, want 20", len(rules))
		}
		together((*instance).wantEmptyPlan)
		together(func(in *instance, _ string) { in.mustApply(absent) })
		if diff := original.Diff(tr.Snapshot()); diff != "" {
			tr.fatalf("destroy left:\n%s", diff)
		}
		t.Logf("%d of %d calls were throttled", throttled(tr.Calls()), len(tr.Calls()))
	})
	b.overlap()
}
