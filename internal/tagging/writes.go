package tagging

import (
	"fmt"
	"slices"

	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

// Write is one CreateTags or DeleteTags call. It is never empty.
type Write struct {
	Delete   bool
	GroupIDs topology.IDs
	// Tags are set or deleted. On a delete, a nil value matches any.
	Tags    map[string]*string
	Changes []Change
}

// Writes turns changes into calls, in the order to make them. Groups that need
// the same change share a call. Tags are added before any is deleted, so a
// renamed key is never missing, except on a group that has no room for both.
func Writes(groups topology.Groups, changes []Change) []Write {
	sets, deletes := map[string][]Change{}, map[string][]Change{}
	for _, change := range changes {
		if change.To.Present {
			sets[change.GroupID] = append(sets[change.GroupID], change)
		} else {
			deletes[change.GroupID] = append(deletes[change.GroupID], change)
		}
	}
	early := map[string][]Change{}
	for id := range deletes {
		if userTags(Applied(groups, sets[id])[id].Tags) > MaxTags {
			early[id] = deletes[id]
			delete(deletes, id)
		}
	}
	return slices.Concat(share(early), share(sets), share(deletes))
}

func share(byGroup map[string][]Change) []Write {
	var writes []Write
	index := map[string]int{}
	for _, id := range topology.Keys(byGroup) {
		changes := byGroup[id]
		tags, signature := map[string]*string{}, ""
		for _, change := range changes {
			sent := change.To
			// Matching on the value spares a tag that someone changed since we looked.
			if !sent.Present && change.Reason == Restore {
				sent = change.From
			}
			tags[change.Key] = nil
			if sent.Present {
				tags[change.Key] = &sent.Text
			}
			signature += fmt.Sprintf("%q=%s;", change.Key, sent)
		}
		if _, ok := index[signature]; !ok {
			index[signature] = len(writes)
			writes = append(writes, Write{Delete: !changes[0].To.Present, Tags: tags})
		}
		write := &writes[index[signature]]
		write.GroupIDs = append(write.GroupIDs, id)
		write.Changes = append(write.Changes, changes...)
	}
	return writes
}
