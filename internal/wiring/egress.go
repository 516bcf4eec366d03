package wiring

import (
	"context"
	"fmt"
	"net/netip"
	"slices"

	"github.com/ekssg/terraform-provider-ekssg/internal/lists"
	"github.com/ekssg/terraform-provider-ekssg/internal/reach"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
	"github.com/ekssg/terraform-provider-ekssg/internal/traffic"
)

// EgressInput is everything that the narrow rules on a primary depend on.
type EgressInput struct {
	Holdings
	Survey *topology.Survey
	// Keep are the user's flows. One without From comes from whatever carries the primary.
	Keep []traffic.Flow
	// Drop are the flows that may be cut.
	Drop []traffic.Flow
	// Checking is true in a refresh. A flow that another of this provider's resources has admitted since the last apply
	// is then no drift, because that resource has seen to its egress.
	Checking bool
}

// CloseEgress plans the rules that the primary needs in place of its allow-all egress, or refuses.
// The plan is the same whether or not that rule is still there.
func CloseEgress(ctx context.Context, in EgressInput) (Plan, error) {
	_, plan, err := decideEgress(ctx, in)
	if err != nil || in.Checking {
		return plan, err
	}
	// A rule that is held gains the reasons of all that it covers. Deciding again as its holder gives those now, so
	// that the next refresh changes nothing. The former grants still count: one may have been merged into a rule that
	// has yet to be made.
	in.Grants = slices.Concat(in.Grants, plan.Grants)
	n, plan, err := decideEgress(ctx, in)
	if err == nil {
		n.warnOfAddressRules(&plan)
		n.warnOfGateways(&plan)
		n.warnOfFargate(&plan)
		n.warnOfDormantLosses(&plan)
		n.warnOfDormantRules(&plan)
	}
	return plan, err
}

func decideEgress(ctx context.Context, in EgressInput) (*narrowing, Plan, error) {
	n, err := narrow(ctx, in)
	if err != nil {
		return nil, Plan{}, err
	}
	plan, err := n.plan()
	return n, plan, err
}

// SafeKeep returns a keep with which ekssg_egress applies and cuts nothing that the survey shows: the flows that were
// asked for, and the internet if the cluster needs it. The error says why there is none. A quota of zero is EC2's default.
func SafeKeep(ctx context.Context, survey *topology.Survey, asked []traffic.Flow, ruleQuota int) ([]traffic.Flow, error) {
	actual := *survey
	actual.Pools = lists.Where(survey.Pools, func(pool topology.Pool) bool { return pool.Kind != topology.Candidate })
	in := EgressInput{Survey: &actual}
	for _, id := range topology.Keys(survey.Rules) {
		in.Rules = append(in.Rules, survey.Rules[id]...)
	}
	n, err := narrow(ctx, in)
	if err != nil {
		return nil, err
	}
	in.Keep = append(keepFor(n.outward), asked...)
	_, plan, err := decideEgress(ctx, in)
	if batch, over := OverQuota(plan.Batches(in.Rules, survey.PrefixLists), ruleQuota); over {
		err = batch.NoRoom(survey.Groups)
	}
	return in.Keep, err
}

// narrowing collects what passes only because of the allow-all rule.
type narrowing struct {
	*judge
	primary  string
	carriers []carrier
	// planned stand in for the rules collected so far.
	planned []topology.Rule
	// wanted are those to make, and leaned are other people's rules on the primary that are used instead.
	wanted, leaned Plan
	// outward are the built-in paths that need the internet, which only keep can grant.
	outward []traffic.Path
}

func narrow(ctx context.Context, in EgressInput) (*narrowing, error) {
	survey := in.Survey
	if err := checkClosable(in); err != nil {
		return nil, err
	}
	n := &narrowing{primary: survey.Cluster.PrimaryID, carriers: carriersOf(survey)}
	if in.Checking {
		in.Rules = lists.Where(in.Rules, func(rule topology.Rule) bool { return !admittedSince(in, rule) })
	}
	n.judge = newJudge(ctx, survey, in.Holdings, func(rule topology.Rule) bool {
		return rule.Direction == topology.Ingress || !Managed(rule) && !IsOpenRule(rule, n.primary)
	})
	if len(survey.Pools)+len(n.dormantPools(n.Grants)) == 0 {
		return nil, noPools(survey.Cluster)
	}
	for _, flow := range Wanted(in.Keep) {
		if err := n.keep(flow); err != nil {
			return nil, err
		}
	}
	n.keepImplied()
	return n, n.keepBuiltIn()
}

func (n *narrowing) plan() (Plan, error) {
	if len(n.outward) > 0 {
		return Plan{}, needsInternet(n.outward)
	}
	plan := Plan{Claim: n.Claim}
	for _, grant := range merged(n.wanted.Grants) {
		grant.Rule = n.real(grant.Rule)
		grant.Owned = grant.Rule.ID == "" || Managed(grant.Rule)
		plan.put(grant)
	}
	for _, grant := range n.leaned.Grants {
		plan.put(grant)
	}
	return plan, nil
}

// closed is the network without the allow-all rule, and with the rules collected so far and some more.
func (n *narrowing) closed(more ...topology.Rule) *traffic.Network {
	return n.with(nil, slices.Concat(n.planned, more), n.primary)
}

func (n *narrowing) open() *traffic.Network {
	all := func(cidr string) topology.Rule {
		return n.standIn(OpenRule{CIDR: netip.MustParsePrefix(cidr)}.Permission(n.primary))
	}
	return n.closed(all("0.0.0.0/0"), all("::/0"))
}

func (n *narrowing) onPrimary(rule topology.Rule) bool {
	return rule.GroupID == n.primary && rule.Direction == topology.Egress
}

// lacks reports whether one of the paths needs another egress rule on the primary.
func (n *narrowing) lacks(paths []traffic.Path) bool {
	return slices.ContainsFunc(paths, func(path traffic.Path) bool {
		return slices.ContainsFunc(path.Missing, func(m traffic.MissingRule) bool { return n.onPrimary(m.Rule()) })
	})
}

func (n *narrowing) want(shape topology.Permission, reason string) {
	n.planned = append(n.planned, n.standIn(shape))
	n.wanted.add(shape.Rule(), reason)
}

// credit adds a reason to the primary's rules that a path uses.
func (n *narrowing) credit(path traffic.Path, reason string) {
	n.creditRules(n.used(path), Grant{Reasons: []string{reason}})
}

// creditRules adds the reasons and pools of a grant to those of the rules that are the primary's.
func (n *narrowing) creditRules(rules []topology.Rule, credit Grant) {
	for _, rule := range lists.Where(rules, n.onPrimary) {
		if i, wanted := n.wanted.find(rule.Permission); wanted {
			n.wanted.Grants[i].absorb(credit)
		} else if credit.Rule = rule; n.real(rule).ID == rule.ID {
			n.leaned.put(credit)
		}
	}
}

// collect wants the rules that the paths lack, and returns the paths as they are with those and without the allow-all rule.
func (n *narrowing) collect(paths func(*traffic.Network) []traffic.Path, accept func(traffic.Path, traffic.MissingRule) bool, reason func(traffic.Path) string) []traffic.Path {
	reasons := map[topology.Permission]string{}
	closed, _ := n.complete(func(added []topology.Rule) []traffic.Path { return paths(n.closed(added...)) }, func(path traffic.Path, m traffic.MissingRule) bool {
		accepted := n.onPrimary(m.Rule()) && accept(path, m)
		if accepted {
			reasons[m.Permission] = reason(path)
		}
		return accepted
	})
	for shape, why := range reasons {
		n.want(shape, why)
	}
	for _, path := range closed {
		n.credit(path, reason(path))
	}
	return closed
}

func (n *narrowing) keep(flow traffic.Flow) error {
	reason, fromAll := "keep "+Reason(flow), len(flow.From) == 0
	flow = n.without(flow, n.dormantPools(n.Grants))
	if err := n.checkPlaces([]traffic.Flow{flow}); err != nil {
		return err
	}
	if fromAll {
		flow.From = n.carrying(n.primary)
	}
	flow = n.inBothFamilies(flow)
	open := n.open().Paths(flow)
	closed := n.collect(func(network *traffic.Network) []traffic.Path { return network.Paths(flow) },
		narrowEnough, func(traffic.Path) string { return reason })
	n.keepForDormant(closed, reason)
	if slices.ContainsFunc(n.wanted.Grants, func(g Grant) bool { return g.Rule.AllowsAllEgress() }) {
		return topology.Problemf("keep would leave egress open",
			"Entry %q keeps all traffic to the whole internet, which is the very rule that this resource removes. Give it a protocol and a port.", flow.Name)
	}
	for i, path := range closed {
		if path.VerdictOf(reach.GroupLayer) > open[i].VerdictOf(reach.GroupLayer) {
			return cannotJudge(path)
		}
	}
	return nil
}

func (n *narrowing) keepBuiltIn() error {
	name := func(path traffic.Path) string {
		return fmt.Sprintf("%s (%s to %s on %s)", path.Purpose, path.From.Name, path.To.Name, path.Ports)
	}
	// A path that is blocked today may still work in part, so only those that are surely idle are given up.
	var idle []bool
	var open []traffic.Path
	all := n.open().BuiltIn(nil)
	for _, path := range all {
		noWayOut := path.VerdictOf(reach.RouteLayer) == reach.Blocked && len(n.survey.NATGateways) == 0 && n.survey.Saw(topology.PartNATGateways)
		idle = append(idle, path.Verdict == reach.Blocked && (path.Advisory && path.Purpose != traffic.LoadBalancer || noWayOut))
		if !idle[len(idle)-1] {
			open = append(open, path)
		}
	}
	busy := func(network *traffic.Network) (paths []traffic.Path) {
		for i, path := range network.BuiltIn(nil) {
			if !idle[i] {
				paths = append(paths, path)
			}
		}
		return paths
	}
	closed := n.collect(busy, func(path traffic.Path, m traffic.MissingRule) bool {
		return path.To.Kind != traffic.InternetPlace && !m.OpenToWorld()
	}, name)
	n.keepForDormant(closed, "built-in paths")
	for i, path := range closed {
		today := open[i].VerdictOf(reach.GroupLayer)
		switch {
		case path.StandIn && !path.Advisory:
			return cannotJudge(path)
		case !path.From.GroupIDs.Has(n.primary):
		case n.lacks(closed[i : i+1]):
			n.outward = append(n.outward, path)
		case today == reach.Unknown && !path.Advisory, path.VerdictOf(reach.GroupLayer) > today:
			return cannotJudge(path)
		}
	}
	return n.checkDetours(all)
}

// checkDetours refuses to cut the way by which a blocked path may be going instead. open are the built-in paths under
// the allow-all rule.
func (n *narrowing) checkDetours(open []traffic.Path) error {
	if !slices.ContainsFunc(open, func(path traffic.Path) bool { return len(path.Detours) > 0 }) {
		return nil
	}
	var cut []traffic.Path
	for i, path := range n.closed().BuiltIn(nil) {
		// Any one of several other networks may be the way, but none stands in for the VPC's own endpoints.
		lost := open[i].Detours.Without(path.Detours)
		if len(lost) > 0 && (len(path.Detours) == 0 || placeOf(lost[0])[0].Kind == traffic.EndpointPlace) {
			cut = append(cut, open[i])
		}
	}
	if len(cut) > 0 {
		return needsDetours(cut)
	}
	return nil
}
