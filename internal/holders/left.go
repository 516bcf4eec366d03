package holders

import (
	"fmt"
	"strings"

	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

// left leaves out the rules that name the user's own groups: whatever deletes those groups deletes its rules too.
func (j *judge) left() []string {
	var lines []string
	add := func(kind topology.Kind, name string, maker topology.Maker, reason, command string) {
		line := fmt.Sprintf("The %s %s (made by: %s). %s", strings.ReplaceAll(string(kind), "_", " "), name, maker, reason)
		if command != "" {
			line += " To delete it: " + command
		}
		lines = append(lines, line)
	}
	var balanced topology.IDs
	for _, object := range j.answer.ELB {
		if !object.Removable {
			balanced = balanced.With(object.GroupIDs...)
			add(object.Kind, object.Name, object.Maker, object.Reason, object.Command)
		}
	}
	for _, object := range j.ELB {
		if object.Tags.Served().Has(j.Cluster) && object.Owner().Cluster == "" && j.inScope(object.VPCID) {
			add(object.Kind, object.Name, topology.MadeByUnknown, "It is tagged for the cluster but lacks the marks of a controller's, so it is for its owner to delete.", "")
		}
	}
	leftover := map[string]bool{}
	for _, group := range j.answer.Groups {
		if !group.Removable && !j.kept(group.ID) && !group.IsVPCDefault() {
			add(topology.KindGroup, group.Label(), group.MadeBy(), group.Reason, group.Command)
			leftover[group.ID] = group.IsPrimary() || group.IsControllerMade()
		}
	}
	for _, h := range j.answer.Holders {
		// The interfaces of a load balancer that has a line of its own go with it.
		listed := h.Leaked && h.Kind == NetworkInterface && h.Owner == string(topology.RoleLoadBalancer) && balanced.Has(h.HeldID)
		if h.Removable || listed || h.Kind == Rule && !leftover[h.HeldID] || j.usesSharedGroup(h) {
			continue
		}
		shown := h.IDs.First(SampleSize)
		ids := shown.String()
		if more := h.Count - len(shown); more > 0 {
			ids += fmt.Sprintf(" and %d more", more)
		}
		lines = append(lines, fmt.Sprintf("%s holding %s (owner: %s): %s. %s", CountOf(h.Count, h.Kind), h.HeldID, h.Owner, ids, h.Remedy))
	}
	return lines
}

// usesSharedGroup is true for the living users of a group that another cluster shares, which nobody is about to delete.
func (j *judge) usesSharedGroup(h Holder) bool {
	return !h.Leaked && !j.kept(h.HeldID) && j.subjects.Has(h.HeldID) && !j.orphaned(j.Groups[h.HeldID])
}
