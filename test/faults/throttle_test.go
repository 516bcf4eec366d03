package faults

import (
	"fmt"
	"slices"
	"testing"

	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/ekssg/terraform-provider-ekssg/internal/awsapi"
	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
)

func throttled(calls sandbox.Calls) int {
	return len(slices.DeleteFunc(slices.Clone(calls), func(c sandbox.Call) bool { return c.Error != "RequestLimitExceeded" }))
}

func TestSyncOf500NodesOutlastsTheTokenBuckets(t *testing.T) {
	t.Parallel()
	try(t, "sync", func(tr *trial) {
		c, extra := tr.Cluster, tr.Group("monitoring")
		pool := tr.StalePool("workers", 500, []string{c.Node}, []string{c.Node, extra})
		tr.SetThrottling(true)

		in, config := tr.instance(syncer.kind, defaultRetries), configFor(c)
		in.mustApply(config)
		in.wantEmptyPlan()
		tr.WantGroups(pool.InstanceIDs(), c.Node, extra)
		var synced []tftypes.Value
		tr.must(attributes(in.state)["synced_instance_ids"].As(&synced))
		writes := tr.Calls().Writes()
		if refused := throttled(writes); len(synced) != 500 || len(writes)-refused != 500 || refused > 0 {
			tr.fatalf("%d nodes are recorded after %d writes, of which %d were throttled; want 500, one accepted write each, and none throttled",
				len(synced), len(writes), refused)
		}
	})
}

// All at once is harder on the buckets than Terraform's ten at a time, and another client has just emptied them.
func TestApplyTo20ClustersOutlastsTheTokenBuckets(t *testing.T) {
	t.Parallel()
	try(t, "20 clusters", func(tr *trial) {
		r, endpoint := tr.root(), tr.Endpoint("ecr.api")
		var groups []string
		for i := range 20 {
			c := tr.Network.ModuleCluster(fmt.Sprint("cluster-", i), sandbox.ClusterSpec{})
			groups = append(groups, c.Primary, c.Additional)
			r.blocks["tags "+c.Name] = block{kind: tagger.kind, config: configFor(c, `"cluster_groups": ["primary", "additional"], "tags": {"a": "1", "b": "2"}`)}
			r.blocks["access "+c.Name] = block{kind: endpointAccess.kind, config: configFor(c, `"cluster_groups": ["primary"], "services": ["ecr.api"]`)}
		}
		unchanged := tr.Unchanged()
		tr.SetThrottling(true)
		for range 100 {
			client, err := tr.Op().Client(tr.ctx, tr.Target())
			tr.must(err)
			_, err = client.Groups(tr.ctx, awsapi.ByGroup(endpoint))
			tr.must(err)
		}

		r.mustApply()
		for _, id := range groups {
			tr.WantTags(id, sandbox.Tags{"a": "1", "b": "2"})
		}
		calls := tr.Calls()
		if rules, writes := tr.IngressRules(endpoint), calls.Writes(); len(rules) != 20 || len(writes)-throttled(writes) != 100 || throttled(calls) == 0 {
			tr.fatalf("%d rules after %d accepted writes and %d throttled calls; want 20, 100 and some", len(rules), len(writes)-throttled(writes), throttled(calls))
		}
		r.wantEmptyPlan()
		r.mustDestroy()
		unchanged()
	})
}

func TestEachKindOfFailureHasItsOwnCount(t *testing.T) {
	t.Parallel()
	const throttle, dial = sandbox.Throttled, sandbox.DialFailed
	for _, action := range []string{"eks:DescribeCluster", "ec2:CreateTags"} {
		for _, tc := range []struct {
			failures []sandbox.FaultKind
			survives bool
		}{
			{[]sandbox.FaultKind{throttle, throttle, dial}, true},
			{[]sandbox.FaultKind{dial, dial, throttle, dial, dial}, true},
			{[]sandbox.FaultKind{throttle, dial, dial, dial}, false},
			{slices.Repeat([]sandbox.FaultKind{throttle}, defaultRetries), true},
			{slices.Repeat([]sandbox.FaultKind{throttle}, defaultRetries+1), false},
		} {
			try(t, fmt.Sprint(action, tc.failures), func(tr *trial) {
				in := tr.instance(tagger.kind, defaultRetries)
				planned := in.plan(configFor(tr.Cluster, `"cluster_groups": ["primary"], "tags": {"a": "1"}`))
				for i, kind := range tc.failures {
					tr.Inject(sandbox.Fault{Action: action, Nth: i + 1, Kind: kind})
				}
				if err := in.perform(tr.ctx, planned); (err == nil) != tc.survives {
					tr.fatalf("got %v", err)
				}
			})
		}
	}
}
