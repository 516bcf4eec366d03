package tags

import (
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/internal/tagging"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

// twoWrites takes a CreateTags and then a DeleteTags on a group that has Old.
const twoWrites = `tags = { Team = "second" }` + "\n" + `remove_keys = ["Old"]`

func newWorldWithOriginals(t *testing.T) (w *world, restored func()) {
	t.Helper()
	w = newWorld(t)
	w.SetTags(w.primary, tags{"Team": "first", "Old": "first"})
	return w, w.unchanged()
}

func TestAFailedCreateRollsBack(t *testing.T) {
	w, restored := newWorldWithOriginals(t)
	w.Deny("ec2:DeleteTags")
	root := w.root(onPrimary, twoWrites)
	root.MustFail("Access denied", w.primary, "ec2:DeleteTags")
	w.wantCalls("ec2:CreateTags", 2)
	restored()
	if state, err := root.ShowState(t.Context()); err != nil || state.Values != nil {
		t.Errorf("the state is %+v, %v", state, err)
	}
}

func TestACreateThatCannotRollBackIsTaintedWithItsOriginals(t *testing.T) {
	w, restored := newWorldWithOriginals(t)
	w.Deny("ec2:DeleteTags")
	w.Inject(sandbox.Fault{Action: "ec2:CreateTags", Nth: 2, Repeat: sandbox.Always})
	root := w.root(onPrimary, twoWrites)
	wantPhrases(t, root.MustFail("ec2:DeleteTags").Text(), "Could not roll back")
	w.want(w.primary, tags{"Team": "second", "Old": "first"})
	w.ClearFaults()
	wantPhrases(t, root.MustApply().Text(), "is tainted")
	w.want(w.primary, tags{"Team": "second", "Old": absent})
	root.MustDestroy()
	restored()
}

func TestAFailedUpdateKeepsItsOriginalsAndIsTriedAgain(t *testing.T) {
	w, restored := newWorldWithOriginals(t)
	root := w.root(onPrimary, `tags = { Cost = "1" }`)
	root.MustApply()
	w.Deny("ec2:DeleteTags")
	root.Configure(w.config(onPrimary, twoWrites))
	root.MustFail("ec2:DeleteTags")
	w.want(w.primary, tags{"Team": "second", "Old": "first", "Cost": "1"})
	w.ClearFaults()
	root.MustApply("-refresh=false")
	w.want(w.primary, tags{"Team": "second", "Old": absent, "Cost": absent})
	root.MustDestroy()
	restored()
}

func TestARollbackSparesWhatOthersWroteMeanwhile(t *testing.T) {
	w, _ := newWorldWithOriginals(t)
	w.Inject(sandbox.Fault{Action: "ec2:DeleteTags"})
	w.Before("ec2:DeleteTags", func(sandbox.Call) { w.SetTags(w.primary, tags{"Team": "theirs"}) })
	d := w.drive(tagging.Policy{Set: tags{"Team": "mine", "Cost": "1"}, Remove: topology.IDs{"Old"}}, w.primary)
	if d.fail("ec2:DeleteTags was denied"); d.state != nil {
		t.Errorf("left in the state: %+v", d.state)
	}
	w.want(w.primary, tags{"Team": "theirs", "Old": "first", "Cost": absent})
}

func TestAnEditDuringDestroyIsSparedAndNotWaitedOut(t *testing.T) {
	w := newWorld(t)
	d := w.drive(setTeam, w.plain)
	d.apply()
	w.Before("ec2:DeleteTags", func(sandbox.Call) { w.SetTags(w.plain, tags{"Team": "theirs"}) })
	d.destroy()
	w.want(w.plain, tags{"Team": "theirs"})
}

func TestAnEditStraightAfterOurWriteIsDriftNotATimeout(t *testing.T) {
	w := newWorld(t)
	w.After("ec2:CreateTags", func(sandbox.Call) { w.SetTags(w.plain, tags{"Team": "theirs"}) })
	d := w.drive(setTeam, w.plain)
	d.apply()
	d.refresh(`from "theirs" to "mine"`)
	d.warned("Another writer", "ignore_tags")
}

func TestAGroupDeletedDuringAWriteDoesNotFailTheOthers(t *testing.T) {
	w := newWorld(t)
	d := w.drive(setTeam, w.plain, w.node)
	d.apply()
	w.Before("ec2:DeleteTags", func(sandbox.Call) {
		if w.Exists(w.plain) {
			w.DeleteGroup(w.plain)
		}
	})
	d.destroy()
	w.want(w.node, tags{"Team": absent})
}
