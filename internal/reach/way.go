package reach

import (
	"slices"

	"go4.org/netipx"

	"github.com/ekssg/terraform-provider-ekssg/internal/ipset"
	"github.com/ekssg/terraform-provider-ekssg/internal/lists"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

// Way is the course of some of the traffic between two classes, with every check that it meets.
type Way struct {
	// From and To hold only the addresses that take it.
	From, To *Class
	Family   Family
	// Minor is true for a part of the internet that has a route of its own and is less than a quarter of it, unless all are.
	Minor bool
	Route
	Checks []Check

	window span
}

// All returns the ports on which every address at one end reaches every address at the other.
func (w *Way) All() PortSet {
	if w.End.Verdict() != Allowed {
		return PortSet{}
	}
	var shut []span
	for _, check := range w.Checks {
		for _, m := range check.Matches {
			if m.Verdict != Allowed {
				shut = append(shut, m.span)
			}
		}
	}
	return setOfSpans([]span{w.window}).Without(setOfSpans(shut))
}

// Opening is ports on which some addresses get through.
type Opening struct {
	From, To *netipx.IPSet
	// RuleIDs are all the security group rules that take part.
	RuleIDs []string
	// Uncertain is a check that may or may not pass it, because its rules or its peer's addresses are not known.
	Uncertain *Check

	span span
}

// Ports spells the opening's ports.
func (o Opening) Ports() topology.Ports {
	return o.span.ports()
}

// PortsOf returns the ports of the openings.
func PortsOf(openings []Opening) PortSet {
	return setOfSpans(lists.Map(openings, func(o Opening) span { return o.span }))
}

// Openings returns all that gets through, be it between two addresses only and from one source port.
func (w *Way) Openings() []Opening {
	return w.openings(func(m *Match) *netipx.IPSet { return m.ajar })
}

// Hopeless reports whether no check blocks the way by itself, and yet there is a port on which no two addresses work.
func (w *Way) Hopeless() bool {
	if slices.ContainsFunc(w.Checks, func(c Check) bool { return c.Worst().Verdict == Blocked }) {
		return false
	}
	return !PortsOf(w.openings(func(m *Match) *netipx.IPSet { return m.open })).Equal(setOfSpans([]span{w.window}))
}

func (w *Way) openings(passing func(*Match) *netipx.IPSet) []Opening {
	if w.End.Verdict() == Blocked {
		return nil
	}
	var cuts []span
	for _, check := range w.Checks {
		for _, m := range check.Matches {
			cuts = append(cuts, m.span)
		}
	}
	var found []Opening
	// Every check's matches are in the order of the parts, so each is passed once.
	at := make([]int, len(w.Checks))
	for _, part := range w.window.split(cuts) {
		o, open := Opening{From: w.From.Addresses[w.Family].Set, To: w.To.Addresses[w.Family].Set, span: part}, true
		for i := range w.Checks {
			check := &w.Checks[i]
			for !check.Matches[at[i]].span.contains(part) {
				at[i]++
			}
			open = open && o.narrow(check, passing(&check.Matches[at[i]]))
		}
		if !open {
			continue
		}
		for i := range w.Checks {
			for _, c := range w.Checks[i].Matches[at[i]].rules {
				if c.whole || slices.ContainsFunc(c.cidrs, (*o.side(&w.Checks[i])).OverlapsPrefix) {
					o.RuleIDs = append(o.RuleIDs, c.rule.ID)
				}
			}
		}
		found = append(found, o)
	}
	return found
}

// side returns the addresses that a check looks at.
func (o *Opening) side(check *Check) **netipx.IPSet {
	if check.OnSource {
		return &o.From
	}
	return &o.To
}

// narrow keeps the addresses that pass a check, and reports whether there may be any.
func (o *Opening) narrow(check *Check, passing *netipx.IPSet) bool {
	if passing == check.addresses.Set {
		return true
	}
	side := o.side(check)
	if check.Translated {
		return !ipset.IsEmpty(passing)
	}
	switch left := ipset.Intersect(*side, passing); {
	case ipset.IsEmpty(left) && len(check.Unreadable) == 0:
		return false
	case ipset.IsEmpty(left), check.addresses.Extent == Unlocated:
		o.Uncertain = check
	default:
		*side = left
	}
	return true
}
