package tagging

import (
	"slices"
	"strconv"

	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

// Value is a tag's value or, as the zero Value, its absence.
type Value struct {
	Text    string
	Present bool
}

// Some returns a present value.
func Some(text string) Value {
	return Value{Text: text, Present: true}
}

func valueOf(tags topology.Tags, key string) Value {
	text, present := tags[key]
	return Value{text, present}
}

func (v Value) store(tags topology.Tags, key string) {
	if v.Present {
		tags[key] = v.Text
	} else {
		delete(tags, key)
	}
}

func (v Value) String() string {
	if !v.Present {
		return "absent"
	}
	return strconv.Quote(v.Text)
}

// Reason is why a tag is changed.
type Reason string

// The reasons. A ledger holds the first three.
const (
	Set       Reason = "set"
	Remove    Reason = "remove"
	Normalize Reason = "normalize"
	Restore   Reason = "restore"
)

// Entry records one tag that we changed.
type Entry struct {
	Original Value
	// Written is what we left. It holds a second value after a write whose
	// outcome is not known, since either would then be ours.
	Written []Value
	Reason  Reason
}

func (e Entry) ours(current Value) bool {
	return slices.Contains(e.Written, current)
}

// renamed reports whether a normalize rule added or removed the key, as only fold_key can.
func (e Entry) renamed() bool {
	return slices.ContainsFunc(e.Written, func(written Value) bool { return written.Present != e.Original.Present })
}

// Ledger records every tag that we changed, by group and key.
type Ledger map[string]map[string]Entry

func (l Ledger) put(group, key string, entry Entry) {
	if l[group] == nil {
		l[group] = map[string]Entry{}
	}
	l[group][key] = entry
}

// Contradicted reports whether a tag is not as we left it.
func (l Ledger) Contradicted(groups topology.Groups) bool {
	for id, entries := range l {
		for key, entry := range entries {
			if group, exists := groups[id]; exists && !entry.ours(valueOf(group.Tags, key)) {
				return true
			}
		}
	}
	return false
}

// Unfinished returns the ledger to keep when a plan was cut short and the
// given changes may or may not have been made.
func (l Ledger) Unfinished(attempted []Change) Ledger {
	out := Ledger{}
	for group, entries := range l {
		for key, entry := range entries {
			out.put(group, key, entry)
		}
	}
	for _, change := range attempted {
		old, known := l[change.GroupID][change.Key]
		entry := record(old, known, change)
		if known && old.ours(change.From) {
			entry.Written = append(entry.Written, change.From)
			// The old reason is what tells the next plan that a dropped key has yet to be restored.
			if change.Reason == Restore || change.Reason == Normalize {
				entry.Reason = old.Reason
			}
		}
		out.put(change.GroupID, change.Key, entry)
	}
	return out
}

// record returns a tag's entry once change is made.
func record(old Entry, known bool, change Change) Entry {
	entry := Entry{Original: change.From, Written: []Value{change.To}, Reason: change.Reason}
	// Repairing drift keeps the first original. But a key that is only normalised
	// is anyone's to write, so a value put there since is the one to give back.
	if known && (old.ours(change.From) || change.Reason != Normalize && old.Reason != Normalize) {
		entry.Original = old.Original
	}
	return entry
}
