package snapshot

import (
	"fmt"
	"slices"

	"github.com/ekssg/terraform-provider-ekssg/internal/lists"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

// factsV1 is the survey of format 1. It has pools in place of what launches them, and no list of the parts that were read.
type factsV1 struct {
	facts
	Rules map[string][]ruleV1 `json:"rules"`
	Pools []poolV1
}

type ruleV1 struct {
	rule
	Protocol         string
	FromPort, ToPort int32
}

type poolV1 struct {
	Kind, Name, PrimaryReason   string
	Nodes                       []nodeV1
	Secondary                   []networkInterface
	Launches, SecondaryLaunches [][]string
	SubnetIDs                   []string
	Busy                        bool
	StaleTrunks                 skipped
}

type nodeV1 struct {
	ID             string
	Interface      networkInterface
	Expected       []string
	DefaultOnly    bool
	Extra, Missing skipped
}

// upgrade returns facts from which the same pools are derived. It changes keys to those of the current format.
func (old *factsV1) upgrade(keys map[string]bool) (*facts, error) {
	if !keys["gaps"] {
		return nil, damaged("it does not say which parts could not be read")
	}
	f := &old.facts
	for _, c := range partCodes {
		if c.inV1 != "" {
			f.Read = append(f.Read, part(c.value))
		}
	}
	for _, key := range []string{"instances", "nodegroups", "scalinggroups", "launches", "fargateprofiles", "refreshing"} {
		keys[key] = keys["pools"]
	}
	keys["remoteranges"] = true

	f.Rules = make(map[string][]rule, len(old.Rules))
	for id, rules := range old.Rules {
		f.Rules[id] = lists.Map(rules, func(r ruleV1) rule {
			r.Ports = ports(topology.PortsOf(r.Protocol, r.FromPort, r.ToPort))
			return r.rule
		})
	}
	f.Cluster.AutoMode = slices.ContainsFunc(old.Pools, func(p poolV1) bool { return p.Kind == "auto_mode" })
	f.ScalingGroups, f.GroupsByName = map[string]scalingGroup{}, map[string]string{}
	listed := make(map[string]bool, len(f.Interfaces))
	for i := range f.Interfaces {
		listed[f.Interfaces[i].ID] = true
	}
	for _, pool := range old.Pools {
		f.addPool(pool)
		// The pools had their interfaces even when the VPC's could not be listed.
		for _, iface := range append(lists.Map(pool.Nodes, func(n nodeV1) networkInterface { return n.Interface }), pool.Secondary...) {
			if !listed[iface.ID] {
				f.Interfaces = append(f.Interfaces, iface)
			}
		}
	}
	return f, nil
}

func (f *facts) addPool(pool poolV1) {
	var from origin
	switch pool.Kind {
	case "fargate":
		f.FargateProfiles = append(f.FargateProfiles, fargateProfile{Name: pool.Name, SubnetIDs: pool.SubnetIDs})
		return
	case "karpenter":
		from.KarpenterPool = pool.Name
	case "auto_mode":
		from.AutoModePool = pool.Name
	case "self_managed":
		from.ScalingGroup = pool.Name
		if pool.Busy {
			f.Refreshing = append(f.Refreshing, pool.Name)
		}
	case "managed":
		from.NodeGroup, from.ScalingGroup = pool.Name, "managed/"+pool.Name
		f.addNodeGroup(pool, from.ScalingGroup)
	}
	if from.ScalingGroup != "" {
		f.addScalingGroup(pool, from)
	}
	for _, node := range pool.Nodes {
		from.TemplateID = pool.template(slices.IndexFunc(pool.Launches, func(ids []string) bool { return slices.Equal(ids, node.Expected) })).TemplateID
		f.Instances = append(f.Instances, instance{ID: node.ID, Origin: from})
	}
}

// The templates that format 1 did not keep are made up: one for each of a pool's launches, by its index, and these two.
const (
	unreadableTemplate = -1
	usersTemplate      = -2
)

func (p poolV1) template(index int) launchRef {
	return launchRef{TemplateID: fmt.Sprintf("%s/%s/%d", p.Kind, p.Name, index)}
}

func (f *facts) addScalingGroup(pool poolV1, from origin) {
	group := scalingGroup{
		Name: from.ScalingGroup, NodeGroup: from.NodeGroup, SubnetIDs: pool.SubnetIDs, Overrides: []override{{Launch: pool.template(unreadableTemplate)}},
	}
	for i, ids := range pool.Launches {
		spec := launchSpec{GroupIDs: ids}
		if len(ids) == 1 && slices.ContainsFunc(pool.Nodes, func(n nodeV1) bool { return n.DefaultOnly && slices.Equal(n.Expected, ids) }) {
			spec.GroupIDs, f.GroupsByName["default"] = nil, ids[0]
		}
		if i == 0 {
			spec.Secondary = pool.SecondaryLaunches
		}
		f.LaunchList = append(f.LaunchList, launch{pool.template(i), spec})
		group.Overrides = append(group.Overrides, override{Launch: pool.template(i)})
	}
	f.ScalingGroups[group.Name] = group
}

func (f *facts) addNodeGroup(pool poolV1, scalingGroup string) {
	group := nodeGroup{Name: pool.Name, Template: pool.template(usersTemplate), ScalingGroups: []string{scalingGroup}, SubnetIDs: pool.SubnetIDs}
	if pool.Busy {
		group.Status = "UPDATING"
	}
	switch pool.PrimaryReason {
	case "no_launch_template":
		group.Template = launchRef{}
	case "template_names_no_groups":
		f.LaunchList = append(f.LaunchList, launch{Ref: group.Template})
	case "named_in_template":
		f.LaunchList = append(f.LaunchList, launch{group.Template, launchSpec{GroupIDs: []string{f.Cluster.PrimaryID}}})
	}
	f.NodeGroups = append(f.NodeGroups, group)
}
