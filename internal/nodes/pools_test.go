package nodes

import (
	"fmt"
	"reflect"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

// manyPools has pools of two nodes, each pool with a group of its own that one node lacks.
func manyPools(count int) topology.Facts {
	facts := topology.Facts{
		Cluster: topology.Cluster{Name: "shop", PrimaryID: "sg-p"}, Read: topology.AWSParts(), Groups: topology.Groups{},
		Subnets: map[string]topology.Subnet{"subnet-1": {Tags: topology.Tags{topology.DiscoveryKey: "shop"}}},
		Compute: topology.Compute{
			ScalingGroups: map[string]topology.ScalingGroup{}, Launches: map[topology.LaunchRef]topology.LaunchSpec{}, GroupsByName: map[string]string{},
		},
	}
	for i := range count {
		name, own := fmt.Sprint("pool", i), fmt.Sprint("sg-", i)
		ref, groups := topology.LaunchRef{TemplateID: name}, topology.NewIDs("sg-p", own)
		facts.Groups[own] = topology.Group{ID: own, Name: name}
		facts.ScalingGroups[name], facts.Launches[ref] = topology.ScalingGroup{Name: name, Launch: ref}, topology.LaunchSpec{GroupIDs: groups}
		for j, carried := range []topology.IDs{groups, {"sg-p"}} {
			id := fmt.Sprint(i, "-", 9-j)
			facts.Instances = append(facts.Instances, topology.Instance{ID: "i-" + id, Origin: topology.Origin{ScalingGroup: name}})
			facts.Interfaces = append(facts.Interfaces, topology.Interface{ID: "eni-" + id, InstanceID: "i-" + id, Primary: true, GroupIDs: carried})
		}
	}
	return facts
}

func TestDerivingPoolsLeavesTheFactsAsTheyWere(t *testing.T) {
	t.Parallel()
	facts := manyPools(20)
	first, second := Survey(facts), Survey(facts)
	if len(first.Pools) != 21 || !reflect.DeepEqual(first, second) || !reflect.DeepEqual(facts, manyPools(20)) {
		t.Errorf("the facts changed, or gave %d pools and then others", len(first.Pools))
	}
}

func BenchmarkSurvey(b *testing.B) {
	for _, count := range []int{1000, 10_000} {
		facts := manyPools(count)
		b.Run(fmt.Sprint(count, " pools"), func(b *testing.B) {
			for b.Loop() {
				pools := Survey(facts).Pools
				PlanSync(SyncPolicy{}, pools)
				topology.PoolGroupIDs(pools)
			}
		})
	}
}
