package tagging

import (
	"bytes"
	"compress/flate"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/ekssg/terraform-provider-ekssg/internal/lists"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

const (
	// markPrefix is followed by a checksum of the mark's text, a colon, and the number of the part.
	markPrefix = "ekssg:originals:"
	// maxMarkSize bounds what a mark may unpack to, since anyone who can tag a group can write one.
	maxMarkSize = 4 << 20
)

// Mark keeps entries in tags of a group while no state has them: during the apply that makes them, or on their way
// from one resource to another. It may hold the entries of other groups.
type Mark struct {
	GroupID string
	Entries Ledger
	// Handover says that a resource has left the entries to another. Otherwise they precede writes that may not have been made.
	Handover bool
	parts    topology.Tags
}

// storedMark is a mark's format, which later releases must still read.
type storedMark struct {
	Handover bool                              `json:"h,omitempty"`
	Entries  map[string]map[string]storedEntry `json:"e"`
}

type storedEntry struct {
	Original *string   `json:"o,omitempty"`
	Written  []*string `json:"w"`
	Reason   string    `json:"r"`
}

func (v Value) pointer() *string {
	if !v.Present {
		return nil
	}
	return &v.Text
}

func valueAt(text *string) Value {
	if text == nil {
		return Value{}
	}
	return Some(*text)
}

func markName(text string) string {
	return fmt.Sprintf("%s%.4x:", markPrefix, sha256.Sum256([]byte(text)))
}

// newMark spells the entries in characters that every AWS service takes in a tag.
func newMark(entries Ledger, handover bool) Mark {
	stored := storedMark{handover, map[string]map[string]storedEntry{}}
	for slot, entry := range entries.All() {
		if stored.Entries[slot.GroupID] == nil {
			stored.Entries[slot.GroupID] = map[string]storedEntry{}
		}
		stored.Entries[slot.GroupID][slot.Key] = storedEntry{entry.Original.pointer(), lists.Map(entry.Written, Value.pointer), string(entry.Reason)}
	}
	// None of these calls can fail: the level is valid, the values are text, and the destination is memory.
	var packed bytes.Buffer
	packer, _ := flate.NewWriter(&packed, flate.BestCompression)
	_ = json.NewEncoder(packer).Encode(stored)
	_ = packer.Close()
	text := base64.RawStdEncoding.EncodeToString(packed.Bytes())
	mark, name := Mark{Entries: entries, Handover: handover, parts: topology.Tags{}}, markName(text)
	for part := range slices.Chunk([]byte(text), maxValueLength) {
		mark.parts[name+strconv.Itoa(len(mark.parts))] = string(part)
	}
	return mark
}

// Marks returns the marks on the groups. A tag that only looks like one, or a mark that lacks a part, is none.
func Marks(groups topology.Groups) []Mark {
	var marks []Mark
	for _, id := range topology.Keys(groups) {
		for _, key := range topology.Keys(groups[id].Tags) {
			if !strings.HasPrefix(key, markPrefix) || !strings.HasSuffix(key, ":0") {
				continue
			}
			if mark, ok := readMark(id, groups[id].Tags, strings.TrimSuffix(key, "0")); ok {
				marks = append(marks, mark)
			}
		}
	}
	return marks
}

func readMark(id string, tags topology.Tags, name string) (Mark, bool) {
	mark := Mark{GroupID: id, Entries: Ledger{}, parts: topology.Tags{}}
	var text strings.Builder
	for key := name + "0"; tags.Has(key); key = name + strconv.Itoa(len(mark.parts)) {
		mark.parts[key] = tags[key]
		text.WriteString(tags[key])
	}
	var stored storedMark
	unpacked := flate.NewReader(base64.NewDecoder(base64.RawStdEncoding, strings.NewReader(text.String())))
	if markName(text.String()) != name || json.NewDecoder(io.LimitReader(unpacked, maxMarkSize)).Decode(&stored) != nil {
		return mark, false
	}
	mark.Handover = stored.Handover
	for group, entries := range stored.Entries {
		for key, entry := range entries {
			if len(entry.Written) == 0 {
				return mark, false
			}
			mark.Entries.Put(Slot{group, key}, Entry{valueAt(entry.Original), lists.Map(entry.Written, valueAt), Reason(entry.Reason)})
		}
	}
	return mark, true
}

// Additions returns the changes that put the marks on their groups.
func Additions(marks []Mark) []Change {
	var changes []Change
	for _, mark := range marks {
		for _, key := range topology.Keys(mark.parts) {
			changes = append(changes, Change{GroupID: mark.GroupID, Key: key, To: Some(mark.parts[key]), Reason: Marking})
		}
	}
	return changes
}

// Room counts the tags that each group can take at every moment of some changes.
type Room map[string]int

// RoomDuring returns the room that the groups have both before and after the changes. It is negative for a group that
// the changes would overfill.
func RoomDuring(groups topology.Groups, changes []Change) Room {
	room, after := Room{}, Applied(groups, changes)
	for id, group := range groups {
		room[id] = MaxTags - max(userTags(group.Tags), userTags(after[id].Tags))
	}
	return room
}

// Place packs the entries into marks, and takes the room for them. A mark goes on the first of the hosts that has room,
// or else on the one group that it is about. Place returns the entries that fit nowhere.
func (r Room) Place(entries Ledger, handover bool, hosts []string) (marks []Mark, left Ledger) {
	ids := topology.Keys(entries)
	if len(ids) == 0 {
		return nil, nil
	}
	candidates := hosts
	if len(ids) == 1 {
		candidates = slices.Concat(hosts, ids)
	}
	mark := newMark(entries, handover)
	for _, id := range candidates {
		if r[id] >= len(mark.parts) {
			r[id] -= len(mark.parts)
			mark.GroupID = id
			return []Mark{mark}, nil
		}
	}
	if len(ids) == 1 {
		return nil, entries
	}
	for half := range slices.Chunk(ids, (len(ids)+1)/2) {
		placed, rest := r.Place(entries.Where(func(slot Slot) bool { return half.Has(slot.GroupID) }), handover, hosts)
		marks, left = append(marks, placed...), left.With(rest)
	}
	return marks, left
}

// Recovery is what one resource learns from the marks.
type Recovery struct {
	// Ledger is the resource's own, with the entries that the marks add to it.
	Ledger Ledger
	// Spent are the marks that it has read. They can go once its state has the ledger.
	Spent []Mark
	// Others are the entries of those marks that were left to other resources.
	Others Ledger
}

// Recover reads the marks that concern a resource. A resource that is being created takes only entries whose tag is still
// as they say it was left, so the marks of a state that was thrown away cannot outrank a later edit.
func Recover(ledger Ledger, groups topology.Groups, concerns func(Slot) bool, creating bool) Recovery {
	recovery := Recovery{Ledger: ledger.With(nil), Others: Ledger{}}
	for _, mark := range Marks(groups) {
		own := mark.Entries.Where(func(slot Slot) bool { return concerns(slot) || ledger.Has(slot) })
		others := mark.Entries.Where(func(slot Slot) bool { return !own.Has(slot) })
		switch {
		case len(own) == 0:
			continue
		case mark.Handover:
			recovery.Others = recovery.Others.With(others)
		case ledger.couldLeadTo(own):
			// One killed apply wrote it all, so what the configuration has dropped since is this resource's to restore.
			own = mark.Entries
		default:
			// Another resource wrote over this one's tags, and is still owed the rest of what it wrote.
			recovery.Others = recovery.Others.With(others.Where(func(slot Slot) bool { return others[slot.GroupID][slot.Key].Shown(groups, slot) }))
		}
		recovery.Spent = append(recovery.Spent, mark)
		for slot, entry := range own.All() {
			saved, known := ledger[slot.GroupID][slot.Key]
			// A state that says how the write went knows more than the mark that preceded it.
			outdated := !mark.Handover && known && (saved.Shown(groups, slot) || saved.unmade())
			if entry.Shown(groups, slot) && !outdated || mark.Handover && !creating {
				recovery.Ledger.Join(slot, entry, groups)
			}
		}
	}
	return recovery
}

// couldLeadTo reports whether an apply that began with this ledger could have made one of the entries.
func (l Ledger) couldLeadTo(entries Ledger) bool {
	for slot, entry := range entries.All() {
		if saved, known := l[slot.GroupID][slot.Key]; !known || saved.Original == entry.Original {
			return true
		}
	}
	return false
}

// Unmarked returns the groups as they are once the spent marks are gone.
func (r Recovery) Unmarked(groups topology.Groups) topology.Groups {
	return Applied(groups, Reversed(Additions(r.Spent)))
}
