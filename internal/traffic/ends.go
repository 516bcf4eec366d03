package traffic

import (
	"fmt"
	"slices"

	"github.com/ekssg/terraform-provider-ekssg/internal/reach"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

// judgeEnds covers the ends whose sites would pass a layer only because it has nothing to look at.
func (t *trial) judgeEnds() {
	if e := t.to.Endpoint; e != nil && e.IsInterface() && len(e.SubnetIDs)+len(e.InterfaceIDs) == 0 {
		t.refuse(Cause{
			Layer: reach.RouteLayer, Verdict: reach.Blocked, Key: e.ID, Text: "endpoint " + e.ID + " is in no subnet, so it has no address",
			Cure: "Give " + e.ID + " subnets (subnet_ids in aws_vpc_endpoint).",
		})
	}
	if t.from.onlyPods() && len(t.to.side(outsideVPC)) > 0 {
		t.note("these pods were judged under their own addresses, but by default they leave the VPC under their node's, so ask about their pool too")
	}
	t.judgeOtherVPC(t.from, t.to)
	t.judgeOtherVPC(t.to, t.from)
	if e := t.to; e.Kind == AddressPlace && len(e.cidrs) == 1 && e.cidrs[0].IsSingleIP() && !e.sites[0].outside && len(e.sites[0].members) == 0 {
		t.note(fmt.Sprintf("no visible interface has %s, so no security group was judged at that end", e.cidrs[0].Addr()))
	}
}

// judgeOtherVPC handles a group of another VPC. Its addresses are not known, so any route to another network may do.
func (t *trial) judgeOtherVPC(near, far *End) {
	group, visible := t.survey.Groups[far.Name]
	if far.Kind != GroupPlace || !visible || group.UsableIn(t.survey.Cluster.VPCID) || !t.survey.Saw(topology.PartAssociations) {
		return
	}
	leadsAway := func(route topology.Route) bool {
		return !route.Blackhole && (leadsOn(route.Hop) ||
			slices.ContainsFunc(t.survey.NATGateways, func(g topology.NATGateway) bool { return g.ID == route.TargetID && g.Private }))
	}
	for _, s := range near.located(insideVPC) {
		if table := t.tables[s.subnetID]; table == nil || slices.ContainsFunc(table.Routes, leadsAway) {
			t.note(fmt.Sprintf("%s is in %s, and the way there was not judged", group.ID, group.VPCID))
		} else {
			t.refuse(Cause{
				Layer: reach.RouteLayer, Verdict: reach.Blocked, Key: table.ID + "/" + group.VPCID,
				Text: fmt.Sprintf("%s is in %s, and route table %s of %s leads to no other VPC", group.ID, group.VPCID, table.ID, s.subnetID),
				Cure: fmt.Sprintf("Add to %s a route to %s, by a peering connection or a transit gateway.", table.ID, group.VPCID),
			})
		}
	}
}
