package holders

import (
	"slices"
	"strings"

	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
	"github.com/ekssg/terraform-provider-ekssg/internal/wiring"
)

// evidence is the input with what can be worked out from it about whose things are whose.
type evidence struct {
	Input
	subjects topology.IDs
	// served gives the clusters that each group's tags name.
	served map[string]topology.IDs
	// clustersOfInstance is needed because often only one of a node's interfaces is tagged with its cluster.
	clustersOfInstance map[string]topology.IDs
	// neighbours gives the clusters of which each VPC shows any trace.
	neighbours map[string]topology.IDs
	// soleUser gives the cluster of each group that, by all signs, only one cluster has used.
	soleUser map[string]string
}

func weigh(in Input) *evidence {
	e := &evidence{
		Input: in, subjects: in.Subjects(), served: map[string]topology.IDs{},
		clustersOfInstance: map[string]topology.IDs{}, neighbours: map[string]topology.IDs{}, soleUser: map[string]string{},
	}
	note := func(in map[string]topology.IDs, key string, clusters topology.IDs) {
		if key != "" && len(clusters.Without(in[key])) > 0 {
			in[key] = in[key].With(clusters...)
		}
	}
	for id, group := range in.Groups {
		e.served[id] = group.Tags.Served()
		note(e.neighbours, group.VPCID, e.served[id])
	}
	for _, iface := range in.Interfaces {
		note(e.clustersOfInstance, iface.InstanceID, iface.Clusters)
		note(e.neighbours, iface.VPCID, iface.Clusters)
	}
	for id, group := range in.Groups {
		// The discovery tag's value is free text, so it counts only when it is the name of a cluster that is there.
		if name := group.Tags[topology.DiscoveryKey]; e.neighbours[group.VPCID].Has(name) && len(e.served[id]) > 0 {
			e.served[id] = e.served[id].With(name)
		}
	}
	e.findSoleUsers()
	return e
}

func (e *evidence) findSoleUsers() {
	for _, id := range e.subjects {
		users := e.served[id]
		if e.kept(id) {
			users = users.With(e.Cluster)
		}
		if group := e.Groups[id]; !group.IsVPCDefault() && !group.IsFirewallManaged() {
			e.soleUser[id] = only(users)
		}
	}
	for _, iface := range e.Interfaces {
		users := e.clustersOf(iface)
		if len(users) == 0 && !iface.Detached && !iface.Detaching && (iface.InstanceID != "" || madeForCluster(iface)) {
			// An unmarked instance may be a node of any cluster in the VPC.
			users = e.neighbours[iface.VPCID]
		}
		for _, id := range iface.GroupIDs {
			if len(users) > 0 && only(users) != e.soleUser[id] {
				delete(e.soleUser, id)
			}
		}
	}
}

// only returns the one name of a list that has exactly one.
func only(names topology.IDs) string {
	if len(names) != 1 {
		return ""
	}
	return names[0]
}

// kept reports whether the user has said that the group is theirs.
func (e *evidence) kept(groupID string) bool {
	return e.Cluster != "" && e.GroupIDs.Has(groupID)
}

// dead reports whether the cluster is gone, and is one whose leftovers are asked about.
func (e *evidence) dead(cluster string) bool {
	return e.Gone(cluster) && (e.Cluster == "" || e.Cluster == cluster)
}

// within reports whether something is in the VPC and the account that the question is limited to.
func (e *evidence) within(vpcID, ownerID string) bool {
	return e.inScope(vpcID) && (e.Account == "" || ownerID == "" || ownerID == e.Account)
}

func (e *evidence) clustersOf(iface topology.Interface) topology.IDs {
	if more := e.clustersOfInstance[iface.InstanceID]; len(more) > 0 {
		return more
	}
	return iface.Clusters
}

// madeForCluster reports whether a CNI or EKS is proven to have created the interface.
func madeForCluster(iface topology.Interface) bool {
	return iface.Role.MadeForCluster() && iface.Marked && !iface.Unmanaged
}

// clusterOf returns the one cluster that an interface served, or "" if that cannot be told.
func (e *evidence) clusterOf(iface topology.Interface) string {
	if named := e.clustersOf(iface); len(named) > 0 {
		return only(named)
	}
	var users topology.IDs
	for _, id := range iface.GroupIDs {
		users = users.With(e.soleUser[id])
	}
	cluster := only(users)
	if slices.ContainsFunc(iface.GroupIDs, func(id string) bool { return len(e.served[id]) > 0 && !e.served[id].Has(cluster) }) {
		return ""
	}
	return cluster
}

// orphaned reports whether every cluster that the group served is gone, or has been replaced and has another primary.
func (e *evidence) orphaned(group topology.Group) bool {
	names := e.served[group.ID]
	return len(names) > 0 && !slices.ContainsFunc(names, func(name string) bool { return !e.Gone(name) && !e.replaced(group, name) })
}

func (e *evidence) replaced(group topology.Group, name string) bool {
	cluster := e.Clusters[name]
	return cluster != nil && group.IsPrimary() && group.Tags[topology.EKSClusterKey] == name &&
		cluster.PrimaryID != "" && cluster.PrimaryID != group.ID
}

// controllerWrote reports whether a load balancer controller wrote the rule. The legacy controller gives its rules no
// description, so they are known by their shape: all traffic, from its own group, into a group of the same cluster.
func (e *evidence) controllerWrote(rule topology.Rule) bool {
	if wiring.Managed(rule) {
		return false
	}
	cluster := only(e.served[rule.PeerID])
	return strings.HasPrefix(rule.Description, "elbv2.k8s.aws/") ||
		e.Groups[rule.PeerID].MadeBy() == topology.MadeByLegacyController &&
			rule.Direction == topology.Ingress && rule.Ports == topology.AllTraffic && rule.Description == "" && len(rule.Tags) == 0 &&
			(e.served[rule.GroupID].Has(cluster) || e.kept(rule.GroupID))
}

// admittedByAnother finds a rule by which other clusters let a load balancer in, and returns those clusters. A balancer
// keeps its maker's tags when a successor takes over its target groups. On a group that the two shared, the successor
// needs no rule but the one that is there.
func (e *evidence) admittedByAnother(object topology.ELBObject) (topology.Rule, topology.IDs) {
	for _, rule := range e.Rules {
		heirs := e.served[rule.GroupID].Where(func(name string) bool { return !e.Gone(name) })
		if len(heirs) > 0 && rule.Direction == topology.Ingress && object.GroupIDs.Has(rule.PeerID) && e.Groups[rule.PeerID].IsControllerMade() {
			return rule, heirs
		}
	}
	return topology.Rule{}, nil
}

// foreignTargetGroups names the target groups to which a load balancer forwards, and that are not this cluster's alone.
func (e *evidence) foreignTargetGroups(balancer topology.ELBObject) topology.IDs {
	var names []string
	for _, object := range e.ELB {
		if object.UsedBy.Has(balancer.ID) && only(object.Tags.Served()) != e.Cluster {
			names = append(names, object.Name)
		}
	}
	return topology.NewIDs(names...)
}

// blocks reports whether a rule keeps the group that it names from being deleted. A group's reference
// to itself goes with it, and one from a peered VPC merely goes stale.
func (e *evidence) blocks(rule topology.Rule) bool {
	on, known := e.Groups[rule.GroupID]
	if known {
		return rule.PeerID != rule.GroupID && on.VPCID == e.Groups[rule.PeerID].VPCID
	}
	return rule.PeerID != rule.GroupID && rule.PeerVPCID == ""
}
