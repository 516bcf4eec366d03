package tagging

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

var (
	lower  = map[string]Rule{"Env": {Case: "lower"}}
	folded = map[string]Rule{"Env": {Case: "lower", FoldKey: true}}
)

func numbered(prefix string, count int) tags {
	out := tags{}
	for i := range count {
		out[fmt.Sprint(prefix, i)] = "v"
	}
	return out
}

func wantText(t *testing.T, got any, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(fmt.Sprint(got), phrase) {
			t.Errorf("%v lacks %q", got, phrase)
		}
	}
}

func TestConfigurationsInTurnThenDestroy(t *testing.T) {
	t.Parallel()
	set := tags{"Env": "mine"}
	for name, c := range map[string]struct {
		cluster, original, want tags
		policies                []Policy
	}{
		"tags beat inherited ones, removal beats both, and rules see the result": {
			cluster: tags{"Env": "PROD", "Team": "a", "Gone": "x", "Name": "demo", "aws:x": "y"}, original: tags{"Gone": "y"},
			policies: []Policy{{Inherit: true, Set: tags{"Team": "b"}, Remove: topology.IDs{"Gone"}, Normalize: lower}},
			want:     tags{"Env": "prod", "Team": "b"},
		},
		"a set key beats an inherited one in another spelling": {
			cluster: tags{"env": "theirs"}, policies: []Policy{{Inherit: true, Set: set, Normalize: folded}}, want: set,
		},
		"a rule adds no key": {policies: []Policy{{Normalize: map[string]Rule{"Env": {Allowed: []string{"a"}, Fallback: new("a")}}}}},
		"without fold_key other spellings are other keys": {
			original: tags{"env": "A", "Env": "B"}, policies: []Policy{{Normalize: lower}}, want: tags{"env": "A", "Env": "b"},
		},
		"spellings that agree once normalised are merged": {
			original: tags{"env": "A", "ENV": " a"}, policies: []Policy{{Normalize: folded}}, want: tags{"Env": "a"},
		},
		"removing a folded key removes every spelling": {
			original: tags{"env": "A", "Env": "B"}, policies: []Policy{{Normalize: folded, Remove: topology.IDs{"Env"}}},
		},
		"a dropped key is restored and then normalised": {
			original: tags{"Env": "PROD"}, policies: []Policy{{Set: set, Normalize: lower}, {Normalize: lower}}, want: tags{"Env": "prod"},
		},
		"dropping a value that stood in for a folded key brings that back": {
			original: tags{"env": "PROD"}, policies: []Policy{{Normalize: folded}, {Set: set, Normalize: folded}, {Normalize: folded}},
			want: tags{"Env": "prod"},
		},
		"dropping fold_key undoes the whole renaming": {
			original: tags{"env": "PROD"}, policies: []Policy{{Normalize: folded}, {Normalize: lower}}, want: tags{"env": "PROD"},
		},
		"a rule can be tightened once it has done its work": {
			original: tags{"Env": "prod"}, want: tags{"Env": "production"},
			policies: []Policy{
				{Normalize: map[string]Rule{"Env": {Aliases: map[string]string{"prod": "production"}}}},
				{Normalize: map[string]Rule{"Env": {Allowed: []string{"production"}}}},
			},
		},
		"a full group makes room first": {
			original: numbered("old", 50), want: numbered("new", 50),
			policies: []Policy{{Set: numbered("new", 50), Remove: topology.Keys(numbered("old", 50))}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, map[string]tags{"a": c.original})
			w.cluster.Tags = c.cluster
			for _, policy := range c.policies {
				w.apply(policy, "a")
			}
			w.want("a", c.want)
			w.destroy()
			w.want("a", c.original)
		})
	}
}

func TestWhichForeignValueBecomesTheOriginal(t *testing.T) {
	t.Parallel()
	set, normalize := Policy{Set: tags{"Env": "mine"}}, Policy{Normalize: lower}
	for name, c := range map[string]struct {
		before, after Policy
		want          string
	}{
		"not drift in a key that we set":            {set, set, "FIRST"},
		"a new value of a normalised key":           {normalize, normalize, "THEIRS"},
		"a new value of a key that we go on to set": {normalize, set, "THEIRS"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, map[string]tags{"a": {"Env": "FIRST"}})
			w.apply(c.before, "a")
			w.groups["a"].Tags["Env"] = "THEIRS"
			w.apply(c.after, "a")
			w.destroy()
			w.want("a", tags{"Env": c.want})
		})
	}
}

func TestAKeptKeyIsForgotten(t *testing.T) {
	t.Parallel()
	w := newWorld(t, map[string]tags{"a": {"Env": "first"}})
	w.keep = true
	w.apply(Policy{Set: tags{"Env": "MINE", "Team": "a"}}, "a")
	w.apply(Policy{Normalize: lower}, "a")
	w.keep = false
	w.destroy()
	w.want("a", tags{"Env": "MINE", "Team": "a"})
}

func TestARestoreThatWasCutShortIsFinishedAndBlamesNobody(t *testing.T) {
	t.Parallel()
	for _, made := range []bool{true, false} {
		w := newWorld(t, map[string]tags{"a": {"Env": "FIRST", "Team": "first"}})
		old, next := Policy{Set: tags{"Env": "mine", "Team": "mine"}}, Policy{Normalize: lower}
		w.apply(old, "a")
		changes := w.plan(next, "a").Changes
		if w.ledger = w.ledger.Unfinished(changes); made {
			w.groups = Applied(w.groups, changes)
		}
		if warnings := w.plan(old, "a").Reverts(w.ledger, w.cluster); len(warnings) > 0 {
			t.Errorf("made %t: %v", made, warnings)
		}
		w.apply(next, "a")
		w.want("a", tags{"Env": "first", "Team": "first"})
	}
}

func TestAnOriginalThatARuleRefusesIsCalledRestored(t *testing.T) {
	t.Parallel()
	w := newWorld(t, map[string]tags{"a": {"Env": "junk"}})
	rules := map[string]Rule{"Env": {Allowed: []string{"prod"}}}
	w.apply(Policy{Set: tags{"Env": "prod"}, Normalize: rules}, "a")
	_, err := w.decide(Policy{Normalize: rules}, "a")
	wantText(t, err, "On a, once Env is restored", `"junk"`)
}

func TestRestoreLeavesARepairedNameOnThePrimary(t *testing.T) {
	t.Parallel()
	w := newWorld(t, map[string]tags{"p": {"Name": "mine"}})
	repaired := tags{"Name": "eks-cluster-sg-demo-1"}
	w.apply(Policy{Set: repaired}, "p")
	wantText(t, w.destroy().Skipped, "Tag not restored", `"mine"`)
	w.want("p", repaired)
}

func TestRestoreSkipsWhatNoLongerFits(t *testing.T) {
	t.Parallel()
	w := newWorld(t, map[string]tags{"a": {"Old": "x"}})
	w.apply(Policy{Remove: topology.IDs{"Old"}}, "a")
	maps.Copy(w.groups["a"].Tags, numbered("theirs", 50))
	wantText(t, w.destroy().Skipped, `no room for "Old"`)
	w.want("a", numbered("theirs", 50))
}

func TestReservedTagsDoNotCountTowardsTheLimit(t *testing.T) {
	t.Parallel()
	w := newWorld(t, map[string]tags{"a": numbered("aws:", 3)})
	if w.apply(Policy{Set: numbered("k", 50)}, "a"); len(w.groups["a"].Tags) != 53 {
		t.Errorf("got %v", w.groups["a"].Tags)
	}
}

func TestARenamedKeyIsAddedBeforeTheOldOneGoes(t *testing.T) {
	t.Parallel()
	w := newWorld(t, map[string]tags{"a": {"env": "X"}, "b": {"env": "x"}})
	writes := Writes(w.groups, w.plan(Policy{Normalize: folded}, "a", "b").Changes)
	if len(writes) != 2 || writes[0].Delete || !writes[1].Delete || !slices.Equal(writes[1].GroupIDs, topology.IDs{"a", "b"}) {
		t.Errorf("got %+v", writes)
	}
}

func TestTheRemedyForARevertFitsTheGroupAndTheKey(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ group, key, remedy string }{
		{"p", clusterKey, "EKS restores"},
		{"p", "Team", "create_primary_security_group_tags = false"},
		{"a", clusterKey, `node_security_group_tags = { "` + clusterKey + `" = null }`},
		{"a", "Team", "list these keys in the aws provider's ignore_tags"},
	} {
		w, policy := newWorld(t, map[string]tags{c.group: {c.key: "x"}}), Policy{Remove: topology.IDs{c.key}}
		w.apply(policy, c.group)
		w.groups[c.group].Tags[c.key] = "x"
		wantText(t, w.plan(policy, c.group).Reverts(w.ledger, w.cluster), "On "+c.group+", "+c.key, c.remedy)
	}
}
