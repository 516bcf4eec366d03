package audit

import (
	"slices"

	"github.com/ekssg/terraform-provider-ekssg/internal/reach"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
	"github.com/ekssg/terraform-provider-ekssg/internal/traffic"
)

// isolatedAPI goes by the rules alone, since a runner or a bastion can be anywhere.
func (a *auditor) isolatedAPI() []Finding {
	ids := a.Cluster.GroupIDs().Without(a.Cluster.GroupIDs().Where(a.Deleted))
	if !a.Cluster.PrivateAccess || a.Cluster.PublicAccess || len(ids) == 0 || !a.Saw(topology.PartGroups, topology.PartInterfaces, topology.PartNodes) {
		return nil
	}
	// While the nodes are shut out too, that error says more.
	if slices.ContainsFunc(a.paths.Paths, func(p traffic.Path) bool {
		return p.Purpose == traffic.API && !p.Advisory && p.VerdictOf(reach.GroupLayer) == reach.Blocked
	}) {
		return nil
	}
	// A stranger's group that nothing carries may be that of a runner which comes and goes.
	noCallers := a.clusterGroups().With(a.answeringGroups()...).Without(a.outsideCallers()).Where(func(id string) bool { return len(a.otherClusters(id)) == 0 })
	admitsOthers := func(rule topology.Rule) bool {
		return rule.Direction == topology.Ingress && rule.Ports.Overlaps(topology.HTTPS) && !noCallers.Has(rule.PeerID)
	}
	for _, id := range ids {
		if rules, known := a.Rules[id]; !known || slices.ContainsFunc(rules, admitsOthers) {
			return nil
		}
	}
	return []Finding{{
		GroupIDs: ids, Affected: topology.IDs{a.Cluster.Name},
		Message: "The Kubernetes API has no public endpoint, and its groups admit no caller from beyond the cluster on TCP 443. " +
			"kubectl, Helm and Terraform time out from any runner or bastion outside the cluster.",
		Advice: `Admit the runner's group or range with ekssg_access, in a flow such as { from = ["10.20.0.0/24"], to = ["control_plane"], port = 443 }. ` +
			"The same flow in an audit, or the ekssg why command, tells whether it gets through. Ignore this finding if everything that calls the API runs in the cluster.",
	}}
}

// outsideCallers returns the groups that something beyond the cluster carries, and that could open a connection.
func (a *auditor) outsideCallers() topology.IDs {
	ours := map[string]bool{}
	for _, pool := range a.Pools {
		// A node's ID is its instance's, which also accounts for its trunk.
		for i := range pool.Nodes {
			ours[pool.Nodes[i].ID] = true
		}
		for i := range pool.Secondary {
			ours[pool.Secondary[i].ID] = true
		}
	}
	var ids []string
	for i := range a.Interfaces {
		iface := &a.Interfaces[i]
		leftover := iface.Detached && iface.Marked
		controlPlane := iface.Role == topology.RoleControlPlane && iface.Clusters.Has(a.Cluster.Name)
		if !ours[iface.ID] && !ours[iface.InstanceID] && !leftover && !controlPlane && !onlyAnswers(iface) {
			ids = append(ids, iface.GroupIDs...)
		}
	}
	// A controller's load balancers call pods, never the API.
	return topology.NewIDs(ids...).Where(func(id string) bool { return !a.Groups[id].IsControllerMade() })
}

func onlyAnswers(iface *topology.Interface) bool {
	return iface.Role == topology.RoleEndpoint || iface.Role == topology.RoleFileSystem || iface.Role == topology.RoleDatabase
}

// answeringGroups returns the groups of the interfaces that open no connection.
func (a *auditor) answeringGroups() topology.IDs {
	var ids []string
	for i := range a.Interfaces {
		if onlyAnswers(&a.Interfaces[i]) {
			ids = append(ids, a.Interfaces[i].GroupIDs...)
		}
	}
	return topology.NewIDs(ids...)
}
