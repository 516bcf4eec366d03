package provider

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/ekssg/terraform-provider-ekssg/internal/engine/tags"
	"github.com/ekssg/terraform-provider-ekssg/internal/tagging"
)

// tagsPrivate is how a plan tells its apply how many resources need each tag. Terraform withholds private state only
// from a tainted resource, whose replacement takes the keys anyway.
type tagsPrivate struct {
	Token string        `json:"token,omitempty"`
	Users []storedUsers `json:"users,omitempty"`
}

type storedUsers struct {
	GroupID string `json:"group_id"`
	Key     string `json:"key"`
	Count   int    `json:"count"`
}

func encodeUsers(token string, users map[tagging.Slot]int) json.RawMessage {
	stored := tagsPrivate{Token: token}
	for slot, count := range users {
		stored.Users = append(stored.Users, storedUsers{slot.GroupID, slot.Key, count})
	}
	// Terraform writes a new state whenever these bytes change.
	slices.SortFunc(stored.Users, func(a, b storedUsers) int {
		return cmp.Or(cmp.Compare(a.GroupID, b.GroupID), cmp.Compare(a.Key, b.Key))
	})
	text, _ := json.Marshal(stored) // Strings and numbers always encode.
	return text
}

func decodeUsers(text json.RawMessage) (token string, users map[tagging.Slot]int) {
	var stored tagsPrivate
	_ = json.Unmarshal(text, &stored) // Absent private state counts no users.
	users = map[tagging.Slot]int{}
	for _, one := range stored.Users {
		users[tagging.Slot{GroupID: one.GroupID, Key: one.Key}] = one.Count
	}
	return stored.Token, users
}

// ModifyPlan counts the users again for a destroy, whose count would otherwise be that of an earlier run.
func (r *tagsResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	r.lifecycle.ModifyPlan(ctx, req, resp)
	if r.engine == nil || !req.Plan.Raw.IsNull() || req.State.Raw.IsNull() {
		return
	}
	diags := &resp.Diagnostics
	state, planned := r.loadState(ctx, diags, req.State, req.Private).state(), readPrivate(ctx, diags, req.Private)
	planned.Own = encodeUsers(state.Token, tags.Users(r.engine, state))
	planned.write(ctx, diags, resp.Private)
}
