package holders

import (
	"fmt"
	"slices"

	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

// verdict is an Answer in the making.
type verdict struct {
	*evidence
	answer Answer
	holds  []hold
	// staying gives, for each group that something will go on holding, the owner of one such thing.
	staying map[string]string
}

// Judge answers the question. It is the only place that decides what a clean-up removes.
func Judge(in Input) Answer {
	v := &verdict{evidence: weigh(in), staying: map[string]string{}}
	v.judgeELB()
	v.judgeEndpoints()
	v.judgeInterfaces()
	v.judgeGroups()
	v.answer.Holders = in.gather(v.holds)
	if in.Gone(in.Cluster) {
		v.answer.Left = v.left()
	}
	return v.answer
}

func (v *verdict) hold(h hold) {
	v.holds = append(v.holds, h)
	if !h.removable && h.kind != Rule {
		v.staying[h.groupID] = h.owner
	}
}

// judgeELB takes the load balancers first, since a target group can go only after those that forward to it.
func (v *verdict) judgeELB() {
	going := map[string]bool{}
	for _, targetGroups := range []bool{false, true} {
		for _, object := range v.ELB {
			if (object.Kind == topology.KindTargetGroup) != targetGroups {
				continue
			}
			maker := object.Owner().Maker
			if maker.IsController() && v.inScope(object.VPCID) && v.Gone(v.Cluster) && object.Tags.Served().Has(v.Cluster) {
				judged := ELBObject{ELBObject: object, Maker: maker, Command: v.deleteCommand(object)}
				judged.Removable, judged.Reason = v.mayDelete(object, going)
				going[object.ID] = judged.Removable
				v.answer.ELB = append(v.answer.ELB, judged)
			}
			switch {
			case going[object.ID] && targetGroups:
				v.answer.Removals.TargetGroups = append(v.answer.Removals.TargetGroups, object)
			case going[object.ID]:
				v.answer.Removals.LoadBalancers = append(v.answer.Removals.LoadBalancers, object)
			default:
				// A balancer that is still being set up has no interface yet.
				for _, id := range object.GroupIDs {
					v.staying[id] = string(topology.RoleLoadBalancer)
				}
			}
		}
	}
}

func (v *verdict) mayDelete(object topology.ELBObject, going map[string]bool) (bool, string) {
	others := object.Tags.Served().Without(topology.IDs{v.Cluster})
	users := object.UsedBy.Where(func(arn string) bool { return !going[arn] })
	foreign := v.foreignTargetGroups(object)
	switch rule, heirs := v.admittedByAnother(object); {
	case len(others) > 0:
		return false, fmt.Sprintf("It is also tagged for cluster %s.", others)
	case len(heirs) > 0:
		return false, fmt.Sprintf("It may now serve cluster %s, whose group %s admits it by rule %s.", heirs, rule.GroupID, rule.ID)
	case len(foreign) > 0:
		return false, fmt.Sprintf("It forwards to target group %s, which may serve something else.", foreign.Brief())
	case slices.ContainsFunc(v.ELB, func(group topology.ELBObject) bool { return group.Serving && group.UsedBy.Has(object.ID) }):
		return false, "It has healthy targets, so it still serves something."
	case object.Protected:
		return false, "Its deletion protection is on, and has to be turned off first."
	case !v.DeleteLoadBalancers:
		return false, "Deleting load balancers and target groups was not asked for."
	case len(users) > 0:
		return false, fmt.Sprintf("Load balancer %s, which stays, forwards to it.", users.Brief())
	case v.Refused[object.ID] != "":
		return false, v.Refused[object.ID]
	}
	return true, "A controller made it for a cluster that is gone."
}

func (v *verdict) judgeEndpoints() {
	for _, endpoint := range v.Endpoints {
		owner, remedy := describeEndpoint(endpoint)
		for _, id := range endpoint.GroupIDs.Where(v.subjects.Has) {
			v.hold(hold{holdKey{groupID: id, kind: VPCEndpoint, owner: owner, remedy: remedy}, endpoint.ID, endpoint.ID})
		}
	}
}

func (v *verdict) judgeInterfaces() {
	ofEndpoints := map[string]bool{}
	for _, endpoint := range v.Endpoints {
		for _, id := range endpoint.InterfaceIDs {
			ofEndpoints[id] = true
		}
	}
	balanced, leftBalanced := v.balancedGroups()
	var free, detaching, lingering []string
	for _, iface := range v.Interfaces {
		held := iface.GroupIDs.Where(v.subjects.Has)
		cluster := v.clusterOf(iface)
		if len(held) == 0 && v.stray(iface, cluster) {
			held = iface.GroupIDs
		}
		if len(held) == 0 || ofEndpoints[iface.ID] {
			continue
		}
		h := hold{holdKey: holdKey{kind: NetworkInterface, owner: interfaceOwner(iface)}, id: iface.ID}
		h.remedy, h.target = v.interfaceRemedy(iface, cluster)
		made := madeForCluster(iface) && !iface.RequesterManaged
		ours := v.dead(cluster) && v.within(iface.VPCID, iface.OwnerID)
		switch {
		case made && iface.Detached:
			h.leaked, h.removable = true, ours && v.Refused[iface.ID] == ""
			free = appendIf(h.removable, free, iface.ID)
		case made && iface.Detaching:
			h.leaked, h.removable = ours, ours
			detaching = appendIf(ours, detaching, iface.ID)
		case iface.Role == topology.RoleControlPlane:
			h.leaked, h.removable = ours, ours && !v.DoneWaiting
			lingering = appendIf(h.removable, lingering, iface.ID)
		case iface.Role == topology.RoleLoadBalancer && v.SawELB && v.inScope(iface.VPCID):
			// An interface has all the groups of its balancer, and outlasts it by some minutes.
			groups := iface.GroupIDs.String()
			h.leaked, h.removable = leftBalanced[groups] || ours && !balanced[groups], !balanced[groups] && !v.DoneWaiting
			lingering = appendIf(h.removable, lingering, iface.ID)
		}
		for _, h.groupID = range held {
			v.hold(h)
		}
	}
	v.answer.Removals.Interfaces, v.answer.Removals.Detaching, v.answer.Removals.Lingering = topology.NewIDs(free...), topology.NewIDs(detaching...), topology.NewIDs(lingering...)
}

func appendIf(condition bool, ids []string, id string) []string {
	if condition {
		return append(ids, id)
	}
	return ids
}

// balancedGroups returns the sets of groups of the load balancers that stay, and those that only leftover ones have.
func (v *verdict) balancedGroups() (staying, left map[string]bool) {
	staying, left = map[string]bool{}, map[string]bool{}
	judged := map[string]ELBObject{}
	for _, object := range v.answer.ELB {
		judged[object.ID] = object
	}
	for _, object := range v.ELB {
		groups := object.GroupIDs.String()
		leftover, isLeftover := judged[object.ID]
		allSoFar, seen := left[groups]
		staying[groups], left[groups] = staying[groups] || !leftover.Removable, isLeftover && (allSoFar || !seen)
	}
	return staying, left
}

// stray reports whether an interface matters although it carries none of the groups asked about: it is the deleted
// cluster's, or it may be, and it holds its subnet all the same.
func (v *verdict) stray(iface topology.Interface, cluster string) bool {
	if !v.Gone(v.Cluster) || !v.within(iface.VPCID, iface.OwnerID) {
		return false
	}
	unclaimed := len(iface.Clusters) == 0 && !slices.ContainsFunc(iface.GroupIDs, func(id string) bool { return len(v.served[id]) > 0 })
	return cluster == v.Cluster || v.VPCID != "" && unclaimed && iface.Detached && madeForCluster(iface)
}

func (v *verdict) judgeGroups() {
	objections := map[string]string{}
	for _, id := range v.subjects {
		objections[id] = v.objection(v.Groups[id])
	}
	going := func(id string) bool { return v.subjects.Has(id) && objections[id] == "" }
	unopposed := v.subjects.Where(going)
	rules := slices.DeleteFunc(slices.Clone(v.Rules), func(rule topology.Rule) bool { return !v.subjects.Has(rule.PeerID) || !v.blocks(rule) })
	// Leftover groups name each other, so one that has to stay can keep others, and those others in turn.
	for changed := true; changed; {
		changed = false
		for _, rule := range rules {
			if going(rule.PeerID) && !going(rule.GroupID) && !v.mayRevoke(rule) {
				objections[rule.PeerID], changed = fmt.Sprintf("Rule %s of %s names it, and that rule is not one that a clean-up may revoke.", rule.ID, rule.GroupID), true
			}
		}
	}
	for _, rule := range rules {
		h := hold{holdKey: holdKey{groupID: rule.PeerID, kind: Rule}, id: rule.ID, target: rule.ID}
		h.owner, h.remedy = v.describeRule(rule)
		h.leaked = v.controllerWrote(rule) && v.orphaned(v.Groups[rule.PeerID])
		h.removable = going(rule.PeerID) || going(rule.GroupID)
		v.hold(h)
		// A rule is revoked only so that the group it names can go. While anything carries that group, it may be in use.
		if going(rule.PeerID) {
			v.answer.Removals.Rules = append(v.answer.Removals.Rules, rule)
		}
	}
	for _, id := range v.subjects {
		group := Group{Group: v.Groups[id], Removable: going(id), HeldByRule: unopposed.Has(id) && !going(id), Reason: objections[id]}
		if group.Removable {
			group.Reason = "It was made for a cluster that is gone, and nothing that stays holds it."
			v.answer.Removals.Groups = append(v.answer.Removals.Groups, group.Group)
		}
		if v.orphaned(group.Group) && !v.kept(id) && !group.IsVPCDefault() {
			group.Command = v.groupCommand(group.Group)
		}
		v.answer.Groups = append(v.answer.Groups, group)
	}
}

func (v *verdict) mayRevoke(rule topology.Rule) bool {
	on, known := v.Groups[rule.GroupID]
	return known && v.within(on.VPCID, on.OwnerID) && (v.RevokeReferences || v.controllerWrote(rule))
}

// objection says why a group has to stay, whatever rules name it, or is empty.
func (v *verdict) objection(group topology.Group) string {
	clusters := v.served[group.ID]
	cluster := only(clusters)
	switch _, known := v.Clusters[cluster]; {
	case v.kept(group.ID):
		return "It was named as one of your own groups, which a clean-up never deletes."
	case group.MadeBy() == topology.MadeByEksctl:
		return "It is CloudFormation's to delete, with the stack that eksctl made."
	case !group.IsPrimary() && !group.IsControllerMade():
		return "It is not a primary group and no controller made it, so it is for its owner to delete."
	case len(clusters) > 1:
		return fmt.Sprintf("It is tagged for several clusters: %s.", clusters)
	case !known:
		return fmt.Sprintf("It was made for cluster %s. Ask about that cluster to learn whether it is gone.", cluster)
	case v.replaced(group, cluster):
		return fmt.Sprintf("An earlier cluster named %s left it, but a clean-up deletes nothing while a cluster has that name.", cluster)
	case !v.dead(cluster):
		return fmt.Sprintf("Cluster %s still exists.", cluster)
	case !v.within(group.VPCID, group.OwnerID):
		return fmt.Sprintf("It belongs to account %s, in %s.", group.OwnerID, group.VPCID)
	case v.staying[group.ID] != "":
		return fmt.Sprintf("Something that stays still carries it (%s).", v.staying[group.ID])
	}
	return v.Refused[group.ID]
}
