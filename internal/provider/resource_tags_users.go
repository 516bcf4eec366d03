package provider

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/ekssg/terraform-provider-ekssg/internal/tagging"
)

// storedUsers is how a refresh tells the apply, in private state, how many resources need a tag. Terraform withholds
// that only from a tainted resource, whose replacement takes the keys anyway.
type storedUsers struct {
	GroupID string `json:"group_id"`
	Key     string `json:"key"`
	Users   int    `json:"users"`
}

func encodeUsers(users map[tagging.Slot]int) json.RawMessage {
	if len(users) == 0 {
		return nil
	}
	var stored []storedUsers
	for slot, count := range users {
		stored = append(stored, storedUsers{slot.GroupID, slot.Key, count})
	}
	// Terraform writes a new state whenever these bytes change.
	slices.SortFunc(stored, func(a, b storedUsers) int {
		return cmp.Or(cmp.Compare(a.GroupID, b.GroupID), cmp.Compare(a.Key, b.Key))
	})
	text, _ := json.Marshal(stored) // Strings and numbers always encode.
	return text
}

func decodeUsers(text json.RawMessage) map[tagging.Slot]int {
	var stored []storedUsers
	_ = json.Unmarshal(text, &stored) // Absent private state counts no users.
	users := map[tagging.Slot]int{}
	for _, one := range stored {
		users[tagging.Slot{GroupID: one.GroupID, Key: one.Key}] = one.Users
	}
	return users
}
