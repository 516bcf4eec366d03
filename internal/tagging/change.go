package tagging

import (
	"fmt"
	"maps"
	"slices"

	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

// Change is one tag of one group going from one value to another.
type Change struct {
	GroupID, Key string
	From, To     Value
	Reason       Reason
}

func (c Change) String() string {
	switch {
	case c.Reason == Restore:
		return fmt.Sprintf("%s: restore %q from %s to %s", c.GroupID, c.Key, c.From, c.To)
	case !c.From.Present:
		return fmt.Sprintf("%s: add %q = %s", c.GroupID, c.Key, c.To)
	case !c.To.Present:
		return fmt.Sprintf("%s: remove %q (now %s)", c.GroupID, c.Key, c.From)
	}
	return fmt.Sprintf("%s: change %q from %s to %s", c.GroupID, c.Key, c.From, c.To)
}

// Applied returns groups as they are once the changes are made.
func Applied(groups topology.Groups, changes []Change) topology.Groups {
	out := maps.Clone(groups)
	for _, change := range changes {
		group := out[change.GroupID]
		tags := topology.Tags{}
		maps.Copy(tags, group.Tags)
		change.To.store(tags, change.Key)
		group.Tags = tags
		out[change.GroupID] = group
	}
	return out
}

// Unseen returns the changes that groups do not show yet. A group that is gone
// has none, and a third value is another writer's, which no wait would change.
func Unseen(groups topology.Groups, changes []Change) []Change {
	return slices.DeleteFunc(slices.Clone(changes), func(change Change) bool {
		group, exists := groups[change.GroupID]
		return !exists || valueOf(group.Tags, change.Key) != change.From
	})
}

// Uncontested returns the changes whose tags groups do not show with a third value, which would be another writer's.
func Uncontested(groups topology.Groups, changes []Change) []Change {
	return slices.DeleteFunc(slices.Clone(changes), func(change Change) bool {
		group, seen := groups[change.GroupID]
		value := valueOf(group.Tags, change.Key)
		return seen && value != change.From && value != change.To
	})
}

// Reversed returns the changes that take changes back.
func Reversed(changes []Change) []Change {
	out := make([]Change, len(changes))
	for i, change := range changes {
		out[i] = Change{change.GroupID, change.Key, change.To, change.From, Restore}
	}
	return out
}
