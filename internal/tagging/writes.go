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
// Marks come first of all, in the same call as the first tags where they go on the same group.
func Writes(groups topology.Groups, changes []Change) []Write {
	marks, sets, deletes := map[string][]Change{}, map[string][]Change{}, map[string][]Change{}
	for _, change := range changes {
		batch := deletes
		if change.Marks() {
			batch = marks
		} else if change.To.Present {
			batch = sets
		}
		batch[change.GroupID] = append(batch[change.GroupID], change)
	}
	early := map[string][]Change{}
	for id := range deletes {
		if userTags(Applied(topology.Groups{id: groups[id]}, slices.Concat(marks[id], sets[id]))[id].Tags) > MaxTags {
			early[id] = deletes[id]
			delete(deletes, id)
		}
	}
	if ids := topology.Keys(sets); len(ids) == 1 && len(early) == 0 {
		sets[ids[0]] = slices.Concat(marks[ids[0]], sets[ids[0]])
		delete(marks, ids[0])
	}
	return slices.Concat(share(marks), share(early), share(sets), share(deletes))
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
