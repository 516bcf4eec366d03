package traffic

import (
	"fmt"
	"slices"

	"go4.org/netipx"

	"github.com/ekssg/terraform-provider-ekssg/internal/reach"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

// leak is some traffic that gets through.
type leak struct {
	ports    topology.Ports
	family   family
	from, to *netipx.IPSet
	ruleIDs  []string
	// doubt is set when it rests on something that cannot be read.
	doubt, note string
}

// judgeAny decides whether any packet on the ports gets from any site of one end to any site of the other. Unlike judge
// it lets pods leave the VPC in their own name, as they do when the CNI's address translation is off.
func (n *Network) judgeAny(from, to *End, ports topology.Ports) Outcome {
	whole := n.judge(from, to, ports).Outcome
	if whole.Verdict == reach.Allowed || unjudgeable(from, to) != "" {
		return whole
	}
	var doubt string
	targets := merged(to.sites, (*site).shape)
	for _, source := range merged(from.sites, (*site).shape) {
		for _, target := range targets {
			for _, found := range n.leaks(from, to, source, target, ports) {
				if found.doubt != "" {
					doubt = found.doubt
					continue
				}
				outcome := Outcome{RuleIDs: topology.NewIDs(found.ruleIDs...)}
				outcome.note(fmt.Sprintf("%s gets through from %s to %s", describe(found.ports, found.family), found.from.Prefixes()[0], found.to.Prefixes()[0]))
				outcome.note(found.note)
				return outcome
			}
		}
	}
	if doubt != "" {
		return unjudged(doubt)
	}
	// Nothing gets through, so what was in doubt is blocked too, and nothing is missing.
	whole.Verdict, whole.Missing = reach.Blocked, nil
	return whole
}

// leaks tries both families, whichever the two sites would choose.
func (n *Network) leaks(from, to *End, source, target *site, ports topology.Ports) []leak {
	var found []leak
	for _, f := range families {
		if source.outside && target.outside || source.spaces[f] == nil || target.spaces[f] == nil {
			continue
		}
		j := n.journey(from, to, source, f)
		j.everyPart = true
		for _, w := range j.ways(source, target) {
			if w.refusal == nil || w.refusal.Verdict == reach.Unknown {
				found = append(found, n.leaksOn(w, f, ports)...)
			}
		}
	}
	return found
}

// hurdle is a security group's or an ACL's check of one way.
type hurdle struct {
	clauses  []clause
	onSource bool
	gate     *gate
	// unreadable are the groups and prefix lists that may let more through.
	unreadable topology.IDs
}

func (n *Network) leaksOn(w way, f family, ports topology.Ports) []leak {
	var hurdles []hurdle
	if len(w.from.groups) > 0 {
		filter := n.filter(w.from.groups, topology.Egress, ports)
		hurdles = append(hurdles, hurdle{clauses: n.clauses(filter, w.to, f), unreadable: filter.unreadable})
	}
	if len(w.to.groups) > 0 {
		filter := n.filter(w.to.groups, topology.Ingress, ports)
		hurdles = append(hurdles, hurdle{clauses: n.clauses(filter, w.from, f), onSource: true, unreadable: filter.unreadable})
	}
	for i, g := range w.gates {
		hurdles = append(hurdles, hurdle{clauses: g.acl.clauses[g.direction], onSource: g.onSource, gate: &w.gates[i]})
	}
	var all []clause
	for _, h := range hurdles {
		all = append(all, h.clauses...)
	}
	var found []leak
	for _, atom := range atoms(all, ports) {
		l := leak{ports: atom, family: f, from: w.from.spaces[f].set, to: w.to.spaces[f].set, note: w.note}
		if w.refusal != nil {
			l.doubt = w.refusal.Text
		}
		if !slices.ContainsFunc(hurdles, func(h hurdle) bool { return !l.clear(h, w) }) {
			found = append(found, l)
		}
	}
	return found
}

// clear narrows the leak to the addresses that pass the hurdle, and reports whether there are any.
func (l *leak) clear(h hurdle, w way) bool {
	left, peer := &l.to, w.to.spaces[l.family]
	if h.onSource {
		left, peer = &l.from, w.from.spaces[l.family]
	}
	ports := l.ports
	if h.gate != nil {
		ports = h.gate.ports(ports)
	}
	var open netipx.IPSetBuilder
	whole := false
	for _, p := range sift(h.clauses, newSpace(*left, peer.extent), ports) {
		open.AddSet(p.open)
		if whole = whole || p.whole; h.gate == nil {
			l.ruleIDs = append(l.ruleIDs, p.allowedBy...)
		}
	}
	switch passing := built(&open); {
	case isEmpty(passing) && len(h.unreadable) > 0:
		l.doubt = fmt.Sprintf("cannot read %s, which may allow %s", h.unreadable, l.ports)
	case isEmpty(passing):
		return false
	case !whole && peer.extent == unlocated:
		l.doubt = "a rule allows some addresses, and the subnets at that end are not known"
	default:
		*left = passing
	}
	return true
}
