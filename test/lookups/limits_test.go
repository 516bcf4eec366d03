package lookups

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

func TestALargeSetIsReadAndStaysInTheState(t *testing.T) {
	t.Parallel()
	w := kit.NewWorld(t, kit.Spec{})
	var ids []string
	for i := range 40 {
		ids = append(ids, w.Group(fmt.Sprint("group-", i)))
	}
	w.AddRule(w.Cluster.Node, kit.HTTPS(ids[39]))
	root := w.Root(fmt.Sprintf(`data "ekssg_dependencies" "this" { security_group_ids = ["%s"] }`, strings.Join(ids, `", "`)))
	root.MustApply()
	type holder struct {
		GroupID string `json:"security_group_id"`
	}
	got := kit.Object[struct {
		IDs     []string `json:"security_group_ids"`
		Holders []holder
	}](root, "data.ekssg_dependencies.this")
	kit.WantIDs(t, got.IDs, ids...)
	if !slices.Equal(got.Holders, []holder{{ids[39]}}) {
		t.Errorf("the holders are %v", got.Holders)
	}
}

func TestARefreshThatTimesOutNamesTheWayOut(t *testing.T) {
	t.Parallel()
	w := kit.NewWorld(t, kit.Spec{})
	config := func(read string) string {
		return fmt.Sprintf("resource \"ekssg_tags\" \"this\" {\ncluster = \"shop\"\ncluster_groups = [\"primary\"]\ntags = { a = 1 }\ntimeouts { read = %q }\n}", read)
	}
	root := w.Root(config("1s"))
	root.MustApply()
	w.Inject(sandbox.Fault{Kind: sandbox.Hang, Repeat: sandbox.Always})
	root.Configure(config("5m"))
	kit.WantPhrases(t, root.MustFail("Timed out").Text(), "-refresh=false")
	w.ClearFaults()
	root.MustApply("-refresh=false")
	root.MustPlan(false)
}
