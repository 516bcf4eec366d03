package holders

import (
	"fmt"
	"slices"

	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

// Network is a VPC. Its Input has all the groups, interfaces and endpoints of that VPC, and names no cluster.
type Network struct {
	Input
	SubnetIDs   topology.IDs
	RouteTables []topology.RouteTable
}

// Holders says what holds one of the subnets, or, given the VPC's ID, the VPC and each of its subnets.
func (n Network) Holders(id string) []Holder {
	n.GroupIDs = topology.Keys(n.Groups)
	o := newOwnership(n.Input)
	var holds []hold
	for _, iface := range n.ownInterfaces() {
		h := o.interfaceHold(iface, o.clusterOf(iface), subnetAdvice)
		h.heldID, h.leaked = iface.SubnetID, o.disposable(iface) && iface.Detached
		// The description is what tells one load balancer, NAT gateway or function from the next.
		if iface.Description != "" && !iface.Role.MadeForCluster() {
			h.owner = fmt.Sprintf("%s, described %q", h.owner, iface.Description)
		}
		holds = append(holds, h)
	}
	for _, endpoint := range n.Endpoints {
		h := endpointHold(endpoint, "Its owner has to delete it, or move it to other subnets")
		for _, h.heldID = range endpoint.SubnetIDs {
			holds = append(holds, h)
		}
		if h.heldID == "" {
			h.heldID = n.VPCID
			holds = append(holds, h)
		}
	}
	if id != n.VPCID {
		return n.gather(slices.DeleteFunc(holds, func(h hold) bool { return h.heldID != id }))
	}
	return n.gather(append(holds, n.vpcHolds()...))
}

func (n Network) vpcHolds() (holds []hold) {
	add := func(kind, id, owner, advice string) {
		holds = append(holds, hold{holdKey: holdKey{heldID: n.VPCID, kind: kind, owner: owner, remedy: remedy{advice: advice}}, id: id})
	}
	const ownerOfVPC, withVPC = "the VPC's owner", "Whatever made the VPC usually deletes these, once nothing uses them"
	for _, id := range n.SubnetIDs {
		add(Subnet, id, ownerOfVPC, withVPC)
	}
	for id, group := range n.Groups {
		switch owner := group.Owner(); {
		case group.IsVPCDefault(), group.VPCID != n.VPCID:
		case owner.Cluster != "":
			add(SecurityGroup, id, fmt.Sprintf("%s, for cluster %s", owner.Maker, owner.Cluster),
				fmt.Sprintf("To learn what holds them and whether they can go, run ekssg holders %s", owner.Cluster))
		default:
			add(SecurityGroup, id, string(owner.Maker), "They are for their owners to delete. To learn what holds one, run ekssg holders with its ID")
		}
	}
	for _, table := range n.RouteTables {
		if !table.Main {
			add(RouteTable, table.ID, ownerOfVPC, withVPC)
		}
		for _, route := range table.Routes {
			if !route.Blackhole && slices.Contains([]topology.Hop{topology.HopInternet, topology.HopEgressOnly, topology.HopNAT, topology.HopVPN}, route.Hop) {
				add(Gateway, route.TargetID, string(route.Hop), withVPC)
			}
		}
	}
	return holds
}

// subnetAdvice says how to free a subnet of an interface that is in use.
func subnetAdvice(iface topology.Interface) string {
	switch {
	case iface.Role == topology.RoleLambda:
		return "Take the subnet out of the functions' VPC settings and delete the versions that use it; Lambda then removes the interfaces within about 20 minutes"
	case iface.Role == topology.RoleControlPlane:
		return "EKS removes these with the cluster, which can take some minutes"
	case iface.InstanceID != "":
		return "These go with their instances, which cannot move to another subnet"
	}
	return "The resource that owns these interfaces has to be deleted, or moved to other subnets"
}
