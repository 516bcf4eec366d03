package audit

import (
	"slices"

	"github.com/ekssg/terraform-provider-ekssg/internal/controllers"
	"github.com/ekssg/terraform-provider-ekssg/internal/lists"
	"github.com/ekssg/terraform-provider-ekssg/internal/tagging"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
	"github.com/ekssg/terraform-provider-ekssg/internal/traffic"
)

// remedies is what those offered so far would do. People paste them all, and Terraform applies them in any order, so a
// further remedy is offered only if it works before, between and after them.
type remedies struct {
	retags   []retag
	syncs    []groupChange
	accesses []accessRemedy
	// editedNodes holds the change that syncs make to each instance.
	editedNodes map[string]groupChange

	// retagsOf indexes retags by group. syncsOf and rulesOn hold the other remedies' changes by group.
	retagsOf map[string][]int
	syncsOf  map[string][]groupChange
	rulesOn  map[string][]topology.Rule
	// openedPaths holds the finding whose remedy opens a path, and openedPorts those that add a rule, by all but its ports.
	openedPaths map[*traffic.Path]string
	openedPorts map[topology.Permission][]openedPorts
}

func newRemedies() remedies {
	return remedies{
		editedNodes: map[string]groupChange{}, retagsOf: map[string][]int{}, syncsOf: map[string][]groupChange{}, rulesOn: map[string][]topology.Rule{},
		openedPaths: map[*traffic.Path]string{}, openedPorts: map[topology.Permission][]openedPorts{},
	}
}

// accessRemedy is one ekssg_access remedy.
type accessRemedy struct {
	finding string
	paths   []*traffic.Path
	rules   []traffic.MissingRule
}

type openedPorts struct {
	finding string
	ports   topology.Ports
}

func withoutPorts(rule traffic.MissingRule) topology.Permission {
	rule.Ports = topology.Ports{}
	return rule.Permission
}

func (o *remedies) addAccess(remedy accessRemedy) {
	o.accesses = append(o.accesses, remedy)
	for _, path := range remedy.paths {
		o.openedPaths[path] = remedy.finding
	}
	for _, rule := range remedy.rules {
		key := withoutPorts(rule)
		o.rulesOn[rule.GroupID], o.openedPorts[key] = append(o.rulesOn[rule.GroupID], rule.Rule()), append(o.openedPorts[key], openedPorts{remedy.finding, rule.Ports})
	}
}

// opener returns the finding whose remedy already adds a rule that the path lacks or a wider one, or holds the path.
func (o *remedies) opener(path *traffic.Path, rule traffic.MissingRule) string {
	for _, earlier := range o.openedPorts[withoutPorts(rule)] {
		if earlier.ports.Contains(rule.Ports) {
			return earlier.finding
		}
	}
	return o.openedPaths[path]
}

func (o *remedies) addSync(instanceID string, change groupChange) {
	o.editedNodes[instanceID] = change
	// A pool's nodes come one after another, and mostly change alike.
	if last := len(o.syncs) - 1; last >= 0 && slices.Equal(o.syncs[last].from, change.from) && slices.Equal(o.syncs[last].to, change.to) {
		return
	}
	o.syncs = append(o.syncs, change)
	for _, id := range change.from.With(change.to...) {
		o.syncsOf[id] = append(o.syncsOf[id], change)
	}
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
func (o *remedies) writer(id, key string) string {
	for _, r := range o.touching(topology.IDs{id}) {
		if slices.ContainsFunc(r.changes, func(c tagging.Change) bool { return c.GroupID == id && c.Key == key }) {
			return r.finding
		}
	}
	return ""
}

// touching returns the remedies that change a tag of any of the groups.
func (o *remedies) touching(ids topology.IDs) []retag {
	indexes := slices.Concat(lists.Map(ids, func(id string) []int { return o.retagsOf[id] })...)
	slices.Sort(indexes)
	return lists.Map(slices.Compact(indexes), func(i int) retag { return o.retags[i] })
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
	for _, id := range tagging.GroupIDs(r.changes) {
		if slices.ContainsFunc(a.cohortsWith[id], func(c *cohort) bool { return !a.harmless(r, groupChange{c.GroupIDs, c.GroupIDs}, c.OnInstances) }) ||
			slices.ContainsFunc(a.remedies.syncsOf[id], func(change groupChange) bool { return !a.harmless(r, change, true) }) ||
			a.discoveredInVPC.Has(id) && !a.harmless(r, groupChange{a.discoveredInVPC, a.discoveredInVPC}, true) {
			return r, false
		}
	}
	return r, true
}

// harmless reports whether the controllers that can use an interface still can after each step, in every order of the
// tag remedies and the interface's own change of groups.
func (a *auditor) harmless(next retag, shape groupChange, onInstance bool) bool {
	ids := shape.from.With(shape.to...)
	retags := append(a.remedies.touching(ids), next)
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
	return !slices.ContainsFunc(cohorts, func(c cohort) bool {
		return len(after(a.judge, c.GroupIDs, append(a.remedies.touching(c.GroupIDs), further...)...).Failures(c.GroupIDs, c.OnInstances)) > 0
	})
}

// offerRetag makes the change the finding's remedy.
func (a *auditor) offerRetag(f *Finding, r retag, hcl string) {
	r.finding, f.HCL = f.Key, hcl
	for _, id := range tagging.GroupIDs(r.changes) {
		a.remedies.retagsOf[id] = append(a.remedies.retagsOf[id], len(a.remedies.retags))
	}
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
