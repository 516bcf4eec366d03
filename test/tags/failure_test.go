package tags

import (
	"fmt"
	"testing"
	"time"

	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/internal/tagging"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

// twoWrites takes a CreateTags and then a DeleteTags on a group that has Old.
var twoWrites = tagging.Policy{Set: tags{"Team": "second"}, Remove: topology.IDs{"Old"}}

func (w *world) withOriginals() (restored func()) {
	w.SetTags(w.primary, tags{"Team": "first", "Old": "first"})
	return w.Unchanged()
}

func TestAFailedCreateRollsBack(t *testing.T) {
	virtual(t, func(w *world) {
		restored := w.withOriginals()
		w.Inject(sandbox.Fault{Action: "ec2:DeleteTags"})
		d := w.drive(twoWrites, w.primary)
		if d.fail(w.primary, "ec2:DeleteTags was denied"); d.state != nil {
			w.T.Errorf("left in the state: %+v", d.state)
		}
		w.WantCalls("ec2:CreateTags", 2)
		restored()
	})
}

func TestACreateThatCannotRollBackKeepsItsOriginals(t *testing.T) {
	virtual(t, func(w *world) {
		restored := w.withOriginals()
		w.Deny("ec2:DeleteTags")
		w.Inject(sandbox.Fault{Action: "ec2:CreateTags", Nth: 2, Repeat: sandbox.Always})
		d := w.drive(twoWrites, w.primary)
		d.fail("ec2:DeleteTags")
		d.warned("Could not roll back")
		w.WantTags(w.primary, tags{"Team": "second", "Old": "first"})
		w.ClearFaults()
		d.destroy()
		restored()
	})
}

func TestARollbackSparesWhatOthersWroteMeanwhile(t *testing.T) {
	virtual(t, func(w *world) {
		w.withOriginals()
		w.Inject(sandbox.Fault{Action: "ec2:DeleteTags"})
		w.Before("ec2:DeleteTags", func(sandbox.Call) { w.SetTags(w.primary, tags{"Team": "theirs"}) })
		d := w.drive(tagging.Policy{Set: tags{"Team": "mine", "Cost": "1"}, Remove: topology.IDs{"Old"}}, w.primary)
		if d.fail("ec2:DeleteTags was denied"); d.state != nil {
			w.T.Errorf("left in the state: %+v", d.state)
		}
		w.WantTags(w.primary, tags{"Team": "theirs", "Old": "first", "Cost": absent})
	})
}

func TestAnEditDuringDestroyIsSparedAndNotWaitedOut(t *testing.T) {
	virtual(t, func(w *world) {
		d := w.drive(setTeam, w.plain)
		d.apply()
		w.Before("ec2:DeleteTags", func(sandbox.Call) { w.SetTags(w.plain, tags{"Team": "theirs"}) })
		d.destroy()
		w.WantTags(w.plain, tags{"Team": "theirs"})
	})
}

func TestAnEditStraightAfterOurWriteIsDriftNotATimeout(t *testing.T) {
	virtual(t, func(w *world) {
		w.After("ec2:CreateTags", func(sandbox.Call) { w.SetTags(w.plain, tags{"Team": "theirs"}) })
		d := w.drive(setTeam, w.plain)
		d.apply()
		d.refresh(`from "theirs" to "mine"`)
		d.warned("Another writer", "ignore_tags")
	})
}

func TestAGroupDeletedDuringAWriteDoesNotFailTheOthers(t *testing.T) {
	virtual(t, func(w *world) {
		d := w.drive(setTeam, w.plain, w.node)
		d.apply()
		w.Before("ec2:DeleteTags", func(sandbox.Call) {
			if w.Exists(w.plain) {
				w.DeleteGroup(w.plain)
			}
		})
		d.destroy()
		w.WantTags(w.node, tags{"Team": absent})
	})
}

func TestAThrottledRestoreSparesAHotFix(t *testing.T) {
	virtual(t, func(w *world) {
		w.withOriginals()
		d := w.drive(twoWrites, w.primary)
		d.apply()
		w.Inject(sandbox.Fault{Action: "ec2:CreateTags", Kind: sandbox.Throttled})
		w.Once("ec2:CreateTags", func() { w.SetTags(w.primary, tags{"Team": "hot fix"}) })
		d.destroy()
		w.WantTags(w.primary, tags{"Team": "hot fix", "Old": "first"})
	})
}

func TestAThrottledWriteIsGuardedAgain(t *testing.T) {
	virtual(t, func(w *world) {
		w.Inject(sandbox.Fault{Action: "ec2:CreateTags", Kind: sandbox.Throttled})
		w.Once("ec2:CreateTags", func() { w.launch("web", w.node, w.plain) })
		w.drive(setClusterTag, w.plain).fail("would break load balancers")
		w.WantTags(w.plain, tags{clusterTag: absent})
	})
}

func TestTheStateOutlivesAKilledUpdateOrAHotFixThatTheConfigurationFollows(t *testing.T) {
	virtual(t, func(w *world) {
		w.SetTags(w.plain, tags{"Team": "old", "Gone": "old", "Env": "Old", "Inherited": "old"})
		w.Cluster.SetTags(tags{"Inherited": "v1"})
		restored := w.Unchanged()
		policy := func(value, letters string) tagging.Policy {
			return tagging.Policy{Inherit: true, Set: tags{"Team": value, "Gone": value}, Normalize: map[string]tagging.Rule{"Env": {Case: letters}}}
		}
		d := w.drive(policy("v1", "lower"), w.plain)
		d.apply()
		w.SetTags(w.plain, tags{"Team": "v2", "Env": "OLD"})
		w.DeleteTags(w.plain, "Gone")
		d.spec.Policy = policy("v2", "upper")
		delete(d.spec.Policy.Set, "Gone")
		d.spec.Policy.Remove = topology.IDs{"Gone"}
		d.apply()
		// No argument changes here, so only a refresh sees it.
		w.Cluster.SetTags(tags{"Inherited": "v2"})
		w.SetTags(w.plain, tags{"Inherited": "v2"})
		d.refresh()
		d.destroy()
		restored()
	})
}

func TestAFailedWriteThatReadsDoNotShowYetIsUndone(t *testing.T) {
	virtual(t, func(w *world) {
		restored := w.withOriginals()
		d := w.drive(set(tags{"Team": "v1"}), w.primary)
		d.apply()
		w.SetStaleness(sandbox.Staleness{For: 5 * time.Second})
		w.Inject(sandbox.Fault{Action: "ec2:CreateTags", Kind: sandbox.ReplyLost})
		outage := w.Inject(sandbox.Fault{Action: "ec2:DescribeSecurityGroups", Nth: 2, Repeat: sandbox.Always})
		d.spec.Policy = set(tags{"Team": "v2", "New": "v2"})
		d.fail("was denied")
		outage.Remove()
		d.destroy()
		restored()
	})
}

func TestAGroupThatIsTooNewForEC2IsWaitedFor(t *testing.T) {
	virtual(t, func(w *world) {
		for _, lag := range []sandbox.Lag{{Writes: 2 * time.Minute}, {Reads: 10 * time.Second, Writes: 20 * time.Second}} {
			id := w.Group(fmt.Sprint("new", lag.Reads))
			w.Cluster.SetAdditional(id)
			w.LagGroup(id, lag)
			d := w.drive(setTeam, w.plain)
			d.spec.Groups.Additional = true
			d.apply()
			d.warned()
			w.WantTags(id, setTeam.Set)
		}
		w.LagGroup(w.node, sandbox.Lag{Writes: time.Hour})
		w.drive(setTeam, w.node).fail("waiting for EC2 to take tags on " + w.node)
	})
}

func TestTheConfirmingReadsAreApartInTime(t *testing.T) {
	virtual(t, func(w *world) {
		w.drive(setTeam, w.plain).apply()
		reads := w.Calls().Of("ec2:DescribeSecurityGroups")
		if last := len(reads) - 1; !reads[last].Start.After(reads[last-1].End) {
			w.T.Errorf("the reads are back to back:\n%s", reads)
		}
	})
}
