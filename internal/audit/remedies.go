package audit

import (
	"slices"

	"github.com/ekssg/terraform-provider-ekssg/internal/controllers"
	"github.com/ekssg/terraform-provider-ekssg/internal/tagging"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
	"github.com/ekssg/terraform-provider-ekssg/internal/traffic"
)

// remedies is what those offered so far would do. People paste them all, and Terraform applies them in any order, so a
// further remedy is offered only if it works before, between and after them.
type remedies struct {
	retags []retag
	syncs  []groupChange
	// editedNodes holds the change that syncs make to each instance.
	editedNodes map[string]groupChange
	accesses    []accessRemedy
}

// accessRemedy is one ekssg_access remedy.
type accessRemedy struct {
	finding string
	paths   []*traffic.Path
	rules   []traffic.MissingRule
}

// opener returns the finding whose remedy already holds the path, or adds a rule that it lacks or a wider one.
func (o remedies) opener(path *traffic.Path, rule traffic.MissingRule) string {
	covers := func(r traffic.MissingRule) bool {
		return r.GroupID == rule.GroupID && r.Direction == rule.Direction && r.Peer() == rule.Peer() && r.Ports.Contains(rule.Ports)
	}
	for _, earlier := range o.accesses {
		if slices.ContainsFunc(earlier.rules, covers) || slices.Contains(earlier.paths, path) {
			return earlier.finding
		}
	}
	return ""
}

// rulesOn returns the rules that the remedies would add to a group.
func (o remedies) rulesOn(id string) []topology.Rule {
	var rules []topology.Rule
	for _, earlier := range o.accesses {
		for _, rule := range earlier.rules {
			if rule.GroupID == id {
				rules = append(rules, rule.Rule())
			}
		}
	}
	return rules
}

// retag is one ekssg_tags remedy.
type retag struct {
	// finding is the key of the finding that offers it.
	finding string
	changes []tagging.Change
}

// groupChange is a change that ekssg_node_sync would make to the groups of some nodes.
type groupChange struct {
	from, to topology.IDs
}

// maxRetagsTogether bounds the orders that are tried. No sound interface has its groups changed by more remedies.
const maxRetagsTogether = 6

// writer returns the finding whose remedy already changes this tag of this group.
func (o remedies) writer(id, key string) string {
	for _, r := range o.retags {
		if slices.ContainsFunc(r.changes, func(c tagging.Change) bool { return c.GroupID == id && c.Key == key }) {
			return r.finding
		}
	}
	return ""
}

// touching returns the remedies that change a tag of any of the groups.
func touching(retags []retag, ids topology.IDs) []retag {
	return slices.DeleteFunc(slices.Clone(retags), func(r retag) bool {
		return !slices.ContainsFunc(r.changes, func(c tagging.Change) bool { return ids.Has(c.GroupID) })
	})
}

// after returns a judge of these groups as they are once the remedies are applied.
func after(judge controllers.Judge, ids topology.IDs, retags ...retag) controllers.Judge {
	groups := topology.Groups{}
	for _, id := range ids {
		groups[id] = judge.Groups[id]
	}
	for _, r := range retags {
		groups = tagging.Applied(groups, slices.DeleteFunc(slices.Clone(r.changes), func(c tagging.Change) bool { return !ids.Has(c.GroupID) }))
	}
	judge.Groups = groups
	return judge
}

// planRetag works out what ekssg_tags would do. ok is false if it would refuse, break a controller, or fight another remedy.
func (a *auditor) planRetag(ids topology.IDs, policy tagging.Policy) (r retag, ok bool) {
	plan, err := tagging.Decide(tagging.Input{Policy: policy, Cluster: a.Cluster, Selected: ids, Groups: a.Groups})
	if err != nil {
		return r, false
	}
	r.changes = plan.Changes
	if slices.ContainsFunc(r.changes, func(c tagging.Change) bool { return a.remedies.writer(c.GroupID, c.Key) != "" }) {
		return r, false
	}
	shapes := slices.Clone(a.remedies.syncs)
	for _, c := range a.cohorts {
		if !a.harmless(r, groupChange{c.GroupIDs, c.GroupIDs}, c.OnInstances) {
			return r, false
		}
	}
	karpenter := a.discoveredInVPC()
	shapes = append(shapes, groupChange{karpenter, karpenter})
	return r, !slices.ContainsFunc(shapes, func(s groupChange) bool { return !a.harmless(r, s, true) })
}

// harmless reports whether the controllers that can use an interface still can after each step, in every order of the
// tag remedies and the interface's own change of groups.
func (a *auditor) harmless(next retag, shape groupChange, onInstance bool) bool {
	ids := shape.from.With(shape.to...)
	if len(touching([]retag{next}, ids)) == 0 {
		return true
	}
	retags := append(touching(a.remedies.retags, ids), next)
	if len(retags) > maxRetagsTogether {
		return false
	}
	// The resources' own guards know nothing of the audit's options.
	for _, judge := range []controllers.Judge{a.judge, {Cluster: a.Cluster.Name, Groups: a.Groups}} {
		for _, done := range subsets(retags) {
			before := after(judge, ids, done...)
			if regresses(before, before, shape.from, shape.to, onInstance) {
				return false
			}
			for _, r := range retags {
				then := after(before, ids, r)
				if regresses(before, then, shape.from, shape.from, onInstance) || regresses(before, then, shape.to, shape.to, onInstance) {
					return false
				}
			}
		}
	}
	return true
}

func regresses(before, then controllers.Judge, from, to topology.IDs, onInstance bool) bool {
	return len(controllers.Regressions(before.Failures(from, onInstance), then.Failures(to, onInstance))) > 0
}

func subsets(retags []retag) [][]retag {
	all := [][]retag{nil}
	for _, r := range retags {
		for _, subset := range all {
			all = append(all, append(slices.Clone(subset), r))
		}
	}
	return all
}

// cured reports whether every controller can choose on the cohorts after the remedies so far and these further ones.
func (a *auditor) cured(cohorts []cohort, further ...retag) bool {
	retags := slices.Concat(a.remedies.retags, further)
	return !slices.ContainsFunc(cohorts, func(c cohort) bool {
		return len(after(a.judge, c.GroupIDs, retags...).Failures(c.GroupIDs, c.OnInstances)) > 0
	})
}

// offerRetag makes the change the finding's remedy.
func (a *auditor) offerRetag(f *Finding, r retag, hcl string) {
	r.finding, f.HCL = f.Key, hcl
	a.remedies.retags = append(a.remedies.retags, r)
}

// leftToOwner says where to change the tag, and reports true, if any of the groups has an owner that would undo our change.
func (a *auditor) leftToOwner(f *Finding, ids topology.IDs, key string) bool {
	owned := ids.Where(func(id string) bool { return a.tagSource(id, key) != "" })
	for _, id := range owned {
		f.advise("For %s, make the change in %s.", id, a.tagSource(id, key))
	}
	return len(owned) > 0
}

// leftToOtherCluster says whose the groups are, and reports true, if any of them serves another cluster.
func (a *auditor) leftToOtherCluster(f *Finding, ids topology.IDs) bool {
	shared := ids.Where(func(id string) bool { return len(a.otherClusters(id)) > 0 })
	for _, id := range shared {
		f.advise("%s serves cluster %s, which may rely on its tags, so ask that cluster's owners before you change it.", id, a.otherClusters(id).Brief())
	}
	return len(shared) > 0
}
