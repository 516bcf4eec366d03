// Package reach decides whether security groups let traffic through. It knows
// nothing of routes or network ACLs.
package reach

import (
	"fmt"
	"net/netip"
	"slices"

	"go4.org/netipx"

	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

// Verdict is what the groups do to a path. Larger is worse.
type Verdict int

// The verdicts.
const (
	Allowed Verdict = iota
	Unknown
	Blocked
)

func (v Verdict) String() string {
	return [...]string{"allowed", "unknown", "blocked"}[v]
}

// Site is any number of interfaces that carry the same groups in the same
// address range. It is the unit of work.
type Site struct {
	GroupIDs topology.IDs
	// Ranges hold every address that such an interface can have; none when that is not known.
	Ranges []netip.Prefix
	// Addresses are those in use now.
	Addresses []netip.Addr
	// IPv6 is true when the interfaces have addresses of both families.
	IPv6 bool
}

// MissingRule is a rule that would open one direction of a path.
type MissingRule struct {
	GroupID   string
	Direction topology.Direction
	Port      topology.Port
	PeerID    string
}

func (m MissingRule) String() string {
	if m.Direction == topology.Ingress {
		return fmt.Sprintf("ingress on %s from %s, %s", m.GroupID, m.PeerID, m.Port)
	}
	return fmt.Sprintf("egress on %s to %s, %s", m.GroupID, m.PeerID, m.Port)
}

// Outcome is the judgement of traffic between two sets of sites.
type Outcome struct {
	Verdict Verdict
	// RuleIDs are the rules that let traffic through.
	RuleIDs topology.IDs
	// Causes say, worst first, why it is not allowed.
	Causes  []string
	Missing []MissingRule
}

func (o *Outcome) merge(other Outcome) {
	for _, id := range other.RuleIDs {
		if !o.RuleIDs.Has(id) {
			o.RuleIDs = o.RuleIDs.With(id)
		}
	}
	if other.Verdict > o.Verdict {
		o.Verdict, o.Causes = other.Verdict, appendNew(slices.Clone(other.Causes), o.Causes)
	} else {
		o.Causes = appendNew(o.Causes, other.Causes)
	}
	o.Missing = appendNew(o.Missing, other.Missing)
}

func appendNew[T comparable](list, more []T) []T {
	for _, item := range more {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

// Engine judges traffic against one survey's rules. It judges each distinct
// question once.
type Engine struct {
	survey *topology.Survey
	judged map[question]Outcome
}

// question is one direction: do the groups of own pass traffic to or from peer?
type question struct {
	own       string
	peer      *Site
	direction topology.Direction
	port      topology.Port
	ipv6      bool
}

// NewEngine returns an engine for the survey's groups, rules and prefix lists.
func NewEngine(survey *topology.Survey) *Engine {
	return &Engine{survey: survey, judged: map[question]Outcome{}}
}

// Judge decides whether every site in from can reach every site in to. Traffic
// is IPv6 where both ends have it, and otherwise IPv4.
func (e *Engine) Judge(from, to []*Site, port topology.Port) Outcome {
	var outcome Outcome
	e.judgeSide(&outcome, from, to, topology.Egress, port)
	e.judgeSide(&outcome, to, from, topology.Ingress, port)
	return outcome
}

func (e *Engine) judgeSide(outcome *Outcome, owners, peers []*Site, direction topology.Direction, port topology.Port) {
	// Only an owner's groups and family matter, not its subnet.
	seen := map[question]bool{}
	for _, own := range owners {
		kind := question{own: own.GroupIDs.String(), ipv6: own.IPv6}
		if seen[kind] {
			continue
		}
		seen[kind] = true
		for _, peer := range peers {
			q := question{kind.own, peer, direction, port, own.IPv6 && peer.IPv6}
			answer, known := e.judged[q]
			if !known {
				answer = e.answer(own.GroupIDs, q)
				e.judged[q] = answer
			}
			outcome.merge(answer)
		}
	}
}

func (e *Engine) answer(own topology.IDs, q question) Outcome {
	var admitted netipx.IPSetBuilder
	var partial, unreadable topology.IDs
	ranges := ofFamily(q.peer.Ranges, q.ipv6)
	for _, id := range own {
		rules, readable := e.survey.Rules[id]
		if !readable {
			unreadable = unreadable.With(id)
		}
		for _, rule := range rules {
			if rule.Direction != q.direction || !rule.Covers(q.port) {
				continue
			}
			cidrs, readable := e.cidrs(rule)
			if !readable {
				unreadable = unreadable.With(rule.PrefixListID)
			}
			cidrs = ofFamily(cidrs, q.ipv6)
			if q.peer.GroupIDs.Has(rule.PeerID) || slices.ContainsFunc(cidrs, func(c netip.Prefix) bool { return c.Bits() == 0 }) {
				return Outcome{RuleIDs: topology.IDs{rule.ID}}
			}
			for _, cidr := range cidrs {
				if len(ranges) == 0 || slices.ContainsFunc(ranges, cidr.Overlaps) {
					admitted.AddPrefix(cidr)
					partial = partial.With(rule.ID)
				}
			}
		}
	}
	set, _ := admitted.IPSet() // The builder fails only on an invalid prefix, and ofFamily has dropped those.
	if len(ranges) > 0 && !slices.ContainsFunc(ranges, func(r netip.Prefix) bool { return !set.ContainsPrefix(r) }) {
		return Outcome{RuleIDs: partial}
	}
	return e.refusal(own, q, set, partial, unreadable)
}

// refusal explains a direction that the rules do not pass in full.
func (e *Engine) refusal(own topology.IDs, q question, admitted *netipx.IPSet, partial, unreadable topology.IDs) Outcome {
	toward := map[topology.Direction]string{topology.Ingress: "from", topology.Egress: "to"}[q.direction]
	traffic := fmt.Sprintf("%s %s %s", q.port, toward, q.peer.GroupIDs)
	if len(unreadable) > 0 || len(own) == 0 || len(q.peer.GroupIDs) == 0 {
		cause := fmt.Sprintf("cannot read %s, which may allow %s %s", unreadable, q.direction, traffic)
		if len(unreadable) == 0 {
			cause = "none of the groups at one end exists"
		}
		return Outcome{Verdict: Unknown, Causes: []string{cause}}
	}
	outcome := Outcome{Verdict: Blocked, Missing: []MissingRule{e.missingRule(own, q)}}
	cause := fmt.Sprintf("no %s rule on %s allows %s", q.direction, own, traffic)
	if len(partial) > 0 {
		cause = fmt.Sprintf("%s on %s allows %s %s only some addresses of %s (%s)", q.direction, own, q.port, toward, q.peer.GroupIDs, partial.Brief())
		shutOut := slices.ContainsFunc(q.peer.Addresses, func(a netip.Addr) bool { return a.Is6() == q.ipv6 && !admitted.Contains(a) })
		if !shutOut {
			outcome.Verdict = Unknown
			cause += ", so it depends on the address that the next interface gets"
		}
	}
	outcome.Causes = []string{cause}
	return outcome
}

func (e *Engine) cidrs(rule topology.Rule) (cidrs []netip.Prefix, readable bool) {
	if rule.PrefixListID == "" {
		return []netip.Prefix{rule.CIDR}, true
	}
	list, readable := e.survey.PrefixLists[rule.PrefixListID]
	return list.Entries, readable
}

func ofFamily(prefixes []netip.Prefix, ipv6 bool) []netip.Prefix {
	return slices.DeleteFunc(slices.Clone(prefixes), func(p netip.Prefix) bool { return !p.IsValid() || p.Addr().Is6() != ipv6 })
}

// missingRule picks the two groups that a person would: a pair already joined by
// a rule, and otherwise groups that serve nothing else.
func (e *Engine) missingRule(own topology.IDs, q question) MissingRule {
	best, bestScore := MissingRule{Direction: q.direction, Port: q.port}, -1
	for _, id := range own {
		for _, peer := range q.peer.GroupIDs {
			score := 2*e.suitability(id) + e.suitability(peer)
			if slices.ContainsFunc(e.survey.Rules[id], func(r topology.Rule) bool { return r.Direction == q.direction && r.PeerID == peer }) {
				score += 3
			}
			if score > bestScore {
				best.GroupID, best.PeerID, bestScore = id, peer, score
			}
		}
	}
	return best
}

func (e *Engine) suitability(id string) int {
	switch group := e.survey.Groups[id]; {
	case group.IsFirewallManaged():
		return 0
	case group.IsVPCDefault():
		return 4
	case id == e.survey.Cluster.PrimaryID:
		return 8
	}
	return 9
}
