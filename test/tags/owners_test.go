package tags

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/tagging"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

const otherOwner = "Another provider may own"

func TestTheFirstPlanSaysThatAnotherProviderMayOwnATag(t *testing.T) {
	t.Parallel()
	lower := normalizing("Environment", tagging.Rule{Case: "lower"})
	with := func(w *world, id, value string) string {
		w.SetTags(id, tags{"Environment": value})
		return id
	}
	for name, c := range map[string]struct {
		group  func(w *world) string
		policy tagging.Policy
		cure   string
	}{
		"a value that the owner set":     {func(w *world) string { return with(w, w.additional, "PROD") }, lower, "security_group_tags"},
		"a value that is already right":  {func(w *world) string { return with(w, w.additional, "prod") }, lower, ""},
		"a new key on Terraform's group": {func(w *world) string { return w.Group("demo-node-20260101120000000000000001") }, setTeam, "ignore_tags"},
		"a new key on another group":     {func(w *world) string { return w.Network.ManualGroup("office", nil) }, setTeam, ""},
		"the primary":                    {func(w *world) string { return with(w, w.primary, "PROD") }, lower, ""},
		"a copy of the cluster's tag on the primary": {func(w *world) string {
			w.Cluster.SetTags(tags{"Environment": "PROD"})
			return with(w, w.primary, "PROD")
		}, lower, "create_primary_security_group_tags = false"},
	} {
		t.Run(name, func(t *testing.T) {
			virtual(t, func(w *world) {
				id := c.group(w)
				d := w.drive(c.policy, id)
				if d.preview(); c.cure != "" {
					kit.WantPhrases(w.T, fmt.Sprint(d.warnings), otherOwner, id, c.cure)
					d.apply()
					d.warnings = nil
					d.preview()
				}
				if strings.Contains(fmt.Sprint(d.warnings), otherOwner) {
					w.T.Errorf("a needless warning: %v", d.warnings)
				}
			})
		})
	}
}
