// Package traffic decides whether traffic gets through security groups, network ACLs and routes, and which rules
// would let it. Its work follows the distinct pairs of groups and subnet in a VPC, not its interfaces.
package traffic

import (
	"cmp"
	"context"
	"slices"

	"github.com/ekssg/terraform-provider-ekssg/internal/reach"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

// Network judges traffic in one survey's VPC. It is not safe for concurrent use.
type Network struct {
	*atlas
	// ctx is that of the one operation that the network serves.
	ctx     context.Context
	variant Variant
	// filters holds the rules that bear on each question.
	filters map[filterKey]*filter
	// mostPorts is true when a range passes an ACL that shuts only a few of its ports.
	mostPorts bool
}

// Variant is a supposition to judge under. Each field may be left out.
type Variant struct {
	// Rules stand in for the survey's.
	Rules map[string][]topology.Rule
	// Prefer ranks rules that would serve equally. RuleIDs names the highest.
	Prefer func(topology.Rule) int
	// EgressOn is the group that gets a missing egress rule wherever an interface carries it.
	EgressOn string
}

// New indexes a survey, which must not change afterwards. Once ctx is done every path is unknown, so check it before
// trusting an answer.
func New(ctx context.Context, survey *topology.Survey) *Network {
	return (&Network{ctx: ctx, atlas: newAtlas(survey), variant: Variant{Rules: survey.Rules}}).With(Variant{})
}

// With returns the same network under a further supposition. It shares the index, so it costs little.
func (n *Network) With(v Variant) *Network {
	if v.Rules == nil {
		v.Rules = n.variant.Rules
	}
	if v.Prefer == nil {
		v.Prefer = n.variant.Prefer
	}
	v.EgressOn = cmp.Or(v.EgressOn, n.variant.EgressOn)
	return &Network{ctx: n.ctx, atlas: n.atlas, variant: v, filters: map[filterKey]*filter{}}
}

// Without returns the network as it would be without some rules.
func (n *Network) Without(ruleIDs topology.IDs) *Network {
	rules := make(map[string][]topology.Rule, len(n.variant.Rules))
	for id, own := range n.variant.Rules {
		rules[id] = slices.DeleteFunc(slices.Clone(own), func(r topology.Rule) bool { return ruleIDs.Has(r.ID) })
	}
	return n.With(Variant{Rules: rules})
}

// trial is the judging of one path.
type trial struct {
	*Network
	from, to *End
	ports    topology.Ports
	// only, when set, is the one family that is tried.
	only *family
	Outcome
	// shutGroups and shutSubnets are those at the far end that the traffic does not reach.
	shutGroups, shutSubnets map[string]bool
}

// judge decides whether all traffic on the ports gets from every site of one end to every site of the other.
func (n *Network) judge(from, to *End, ports topology.Ports) *trial {
	try := func(only *family) *trial { return n.judgeIn(only, from, to, ports) }
	if from.Kind != InternetPlace && to.Kind != InternetPlace && to.Kind != S3Place {
		return try(nil)
	}
	// Clients fall back from one family to the other.
	first := try(new(ipv4))
	if first.Verdict != reach.Allowed && (n.survey.Cluster.IPv6 || from.Kind == InternetPlace) {
		if second := try(new(ipv6)); second.Verdict == reach.Allowed {
			return second
		}
	}
	return first
}

func (n *Network) judgeIn(only *family, from, to *End, ports topology.Ports) *trial {
	t := &trial{Network: n, from: from, to: to, ports: ports, only: only, shutGroups: map[string]bool{}, shutSubnets: map[string]bool{}}
	t.run()
	return t
}

func (t *trial) run() {
	if err := t.ctx.Err(); err != nil {
		t.Outcome = unjudged(err.Error())
		return
	}
	if why := unjudgeable(t.from, t.to); why != "" {
		t.Outcome = unjudged(why)
		return
	}
	if t.isAmazons(t.to, t.ports) && len(t.from.side(outsideVPC)) == 0 {
		t.note("this is a service of the VPC itself, which no security group or network ACL filters")
		return
	}
	t.judgeEnds()
	for _, sides := range [][2]side{{everySite, insideVPC}, {leavingVPC, outsideVPC}} {
		sources, targets := t.from.side(sides[0]), t.to.side(sides[1])
		t.judgeGroups(sources, targets, topology.Egress)
		t.judgeGroups(targets, sources, topology.Ingress)
		for _, source := range t.from.located(sides[0]) {
			for _, target := range t.to.located(sides[1]) {
				t.judgeWays(source, target)
			}
		}
	}
}

func unjudgeable(from, to *End) string {
	if why := cmp.Or(from.unknown, to.unknown); why != "" {
		return why
	}
	if !slices.ContainsFunc(slices.Concat(from.sites, to.sites), func(s *site) bool { return !s.outside }) {
		return "neither " + from.Name + " nor " + to.Name + " is in the cluster's VPC"
	}
	return ""
}

// family returns the family in which two sites talk: IPv6 in an IPv6 cluster where both have it, and otherwise IPv4.
func (t *trial) family(a, b *site) (f family, shared bool) {
	both := func(f family) bool { return a.spaces[f] != nil && b.spaces[f] != nil }
	switch {
	case t.only != nil:
		return *t.only, both(*t.only)
	case both(ipv6) && (t.survey.Cluster.IPv6 || !both(ipv4)):
		return ipv6, true
	case a.spaces[ipv4] == nil || b.spaces[ipv4] == nil:
		return ipv6, false
	}
	return ipv4, true
}

// unreached returns those of the far end's pools that the traffic does not reach.
func (t *trial) unreached() []*End {
	if t.Verdict == reach.Allowed {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(t.to.parts), func(pool *End) bool {
		return !slices.ContainsFunc(pool.sites, func(s *site) bool { return t.shutSubnets[s.subnetID] || t.shutGroups[s.groups.String()] })
	})
}
