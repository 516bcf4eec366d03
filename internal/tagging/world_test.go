package tagging

import (
	"maps"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

type tags = topology.Tags

const clusterKey = "kubernetes.io/cluster/demo"

// world is groups, and the ledger that a resource has kept on them. Group "p" is the primary.
type world struct {
	t       *testing.T
	groups  topology.Groups
	ledger  Ledger
	cluster topology.Cluster
	keep    bool
}

func newWorld(t *testing.T, groups map[string]tags) *world {
	w := &world{t: t, groups: topology.Groups{}, cluster: topology.Cluster{Name: "demo", PrimaryID: "p"}}
	for id, own := range groups {
		w.groups[id] = topology.Group{ID: id, Tags: tags{}}
		maps.Copy(w.groups[id].Tags, own)
	}
	return w
}

func (w *world) tags() map[string]tags {
	all := map[string]tags{}
	for id, group := range w.groups {
		all[id] = maps.Clone(group.Tags)
	}
	return all
}

func (w *world) decide(policy Policy, selected ...string) (Plan, error) {
	return Decide(Input{Policy: policy, Cluster: w.cluster, Selected: topology.NewIDs(selected...), Groups: w.groups, Ledger: w.ledger, Keep: w.keep})
}

func (w *world) plan(policy Policy, selected ...string) Plan {
	w.t.Helper()
	plan, err := w.decide(policy, selected...)
	if err != nil {
		w.t.Fatal(err)
	}
	return plan
}

// send does with a call what EC2 does.
func (w *world) send(write Write) {
	w.t.Helper()
	if len(write.Tags) == 0 || len(write.GroupIDs) == 0 {
		w.t.Fatalf("an empty call: %+v", write)
	}
	for _, id := range write.GroupIDs {
		own := w.groups[id].Tags
		for key, value := range write.Tags {
			switch {
			case reserved(key):
				w.t.Fatalf("a write to %s", key)
			case !write.Delete:
				own[key] = *value
			case value == nil || own[key] == *value:
				delete(own, key)
			}
		}
		if userTags(own) > MaxTags {
			w.t.Fatalf("%s has %d tags", id, len(own))
		}
	}
}

func (w *world) commit(plan Plan) Plan {
	w.t.Helper()
	for _, write := range Writes(w.groups, plan.Changes) {
		w.send(write)
	}
	w.ledger = plan.Ledger
	return plan
}

func (w *world) apply(policy Policy, selected ...string) Plan {
	w.t.Helper()
	return w.commit(w.plan(policy, selected...))
}

func (w *world) destroy() Plan {
	w.t.Helper()
	return w.apply(Policy{})
}

func (w *world) want(id string, want tags) {
	w.t.Helper()
	if got := w.groups[id].Tags; !maps.Equal(got, want) {
		w.t.Errorf("%s has %q, want %q", id, got, want)
	}
}
