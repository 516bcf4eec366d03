package nodes

import (
	"slices"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

func TestNodeIsMatchedToItsOwnOverride(t *testing.T) {
	t.Parallel()
	a, b := topology.IDs{"sg-a"}, topology.IDs{"sg-b"}
	differing := []variant{{instanceType: "m5.large", templateID: "lt-x86", groups: a}, {instanceType: "m7g.large", templateID: "lt-arm", groups: b}}
	for name, tc := range map[string]struct {
		variants               []variant
		instanceType, template string
		want                   topology.IDs
	}{
		"by type, though it launched from another template": {differing, "m7g.large", "lt-x86", b},
		"by template, when its type was dropped":            {differing, "m6g.large", "lt-arm", b},
		"not at all, when nothing fits":                     {differing, "c5.large", "lt-old", nil},
		"to any, when all agree":                            {[]variant{{templateID: "lt-1", groups: a}, {templateID: "lt-2", groups: a}}, "c5.large", "lt-old", a},
		"not to another, when its own is unreadable":        {[]variant{{templateID: "lt-1", groups: a}, {templateID: "lt-2"}}, "c5.large", "lt-2", nil},
	} {
		instance := topology.Instance{Type: tc.instanceType, Origin: topology.Origin{TemplateID: tc.template}}
		if got := variantFor(tc.variants, instance).groups; !slices.Equal(got, tc.want) {
			t.Errorf("%s: got %v, want %v", name, got, tc.want)
		}
	}
}

func TestNoGroupIsRemovedWhereTheLaunchIsUnknown(t *testing.T) {
	t.Parallel()
	ref := topology.LaunchRef{TemplateID: "lt-1", Version: "1"}
	instance := func(origin topology.Origin) []topology.Instance {
		return []topology.Instance{{ID: "i-1", Origin: origin}}
	}
	interfaces := []topology.Interface{{InstanceID: "i-1", Primary: true, GroupIDs: topology.IDs{"sg-a"}}}
	for name, compute := range map[string]topology.Compute{
		"a managed group of a cluster without a primary": {
			Instances: instance(topology.Origin{NodeGroup: "web"}), NodeGroups: []topology.NodeGroup{{Name: "web"}},
		},
		"a template that reuses an interface": {
			Instances:     instance(topology.Origin{ScalingGroup: "web"}),
			ScalingGroups: map[string]topology.ScalingGroup{"web": {Name: "web", Launch: ref}},
			Launches:      map[topology.LaunchRef]topology.LaunchSpec{ref: {ReusesInterface: true}},
			GroupsByName:  map[string]string{"default": "sg-default"},
		},
		"a template without groups where the VPC's default cannot be seen": {
			Instances:     instance(topology.Origin{ScalingGroup: "web"}),
			ScalingGroups: map[string]topology.ScalingGroup{"web": {Name: "web", Launch: ref}},
			Launches:      map[topology.LaunchRef]topology.LaunchSpec{ref: {}},
		},
	} {
		if plan := PlanSync(SyncPolicy{RemoveExtra: true}, Pools(&topology.Facts{Compute: compute, Interfaces: interfaces})); len(plan.Edits) > 0 || len(plan.Skipped) != 1 {
			t.Errorf("%s: edits %v, skipped %v", name, plan.Edits, plan.Skipped)
		}
	}
}
