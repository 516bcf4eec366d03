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
	e, plan, err := decideEgress(ctx, in)
	if err == nil {
		e.warnOfAddressRules(&plan)
		e.warnOfGateways(&plan)
		e.warnOfFargate(&plan)
		e.warnOfDormantLosses(&plan)
		e.warnOfDormantRules(&plan)
	}
	return plan, err
}

func decideEgress(ctx context.Context, in EgressInput) (*egressPlanner, Plan, error) {
	e, err := narrow(ctx, in)
	if err != nil {
		return nil, Plan{}, err
	}
	plan, err := e.plan()
	return e, plan, err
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
	e, err := narrow(ctx, in)
	if err != nil {
		return nil, err
	}
	in.Keep = append(keepFor(e.outward), asked...)
	_, plan, err := decideEgress(ctx, in)
	if batch, over := OverQuota(plan.Batches(in.Rules, survey.PrefixLists), ruleQuota); over {
		err = batch.NoRoom(survey.Groups)
	}
	return in.Keep, err
}

// egressPlanner collects what passes only because of the allow-all rule.
type egressPlanner struct {
	*planner
	primary  string
	carriers []carrier
	// planned stand in for the rules collected so far.
	planned []topology.Rule
	// wanted are those to make, and borrowed are other people's rules on the primary that are used instead.
	wanted, borrowed Plan
	// outward are the built-in paths that need the internet, which only keep can grant.
	outward []traffic.Path
}

func narrow(ctx context.Context, in EgressInput) (*egressPlanner, error) {
	survey := in.Survey
	if err := checkClosable(in); err != nil {
		return nil, err
	}
	e := &egressPlanner{primary: survey.Cluster.PrimaryID, carriers: carriersOf(survey)}
	if in.Checking {
		in.Rules = lists.Where(in.Rules, func(rule topology.Rule) bool { return !admittedSince(in, rule) })
	}
	e.planner = newPlanner(ctx, survey, in.Holdings, func(rule topology.Rule) bool {
		return rule.Direction == topology.Ingress || !Managed(rule) && !IsOpenRule(rule, e.primary)
	})
	if len(survey.Pools)+len(e.dormantPools(e.Grants)) == 0 {
		return nil, noPools(survey.Cluster)
	}
	for _, flow := range Wanted(in.Keep) {
		if err := e.keep(flow); err != nil {
			return nil, err
		}
	}
	e.keepImplied()
	return e, e.keepBuiltIn()
}

func (e *egressPlanner) plan() (Plan, error) {
	if len(e.outward) > 0 {
		return Plan{}, needsInternet(e.outward)
	}
	plan := Plan{Claim: e.Claim}
	for _, grant := range merged(e.wanted.Grants) {
		grant.Rule = e.real(grant.Rule)
		grant.Owned = grant.Rule.ID == "" || Managed(grant.Rule)
		plan.put(grant)
	}
	for _, grant := range e.borrowed.Grants {
		plan.put(grant)
	}
	return plan, nil
}

// closed is the network without the allow-all rule, and with the rules collected so far and some more.
func (e *egressPlanner) closed(more ...topology.Rule) *traffic.Network {
	return e.with(nil, slices.Concat(e.planned, more), e.primary)
}

func (e *egressPlanner) open() *traffic.Network {
	all := func(cidr string) topology.Rule {
		return e.propose(OpenRule{CIDR: netip.MustParsePrefix(cidr)}.Permission(e.primary))
	}
	return e.closed(all("0.0.0.0/0"), all("::/0"))
}

func (e *egressPlanner) onPrimary(rule topology.Rule) bool {
	return rule.GroupID == e.primary && rule.Direction == topology.Egress
}

// lacks reports whether one of the paths needs another egress rule on the primary.
func (e *egressPlanner) lacks(paths []traffic.Path) bool {
	return slices.ContainsFunc(paths, func(path traffic.Path) bool {
		return slices.ContainsFunc(path.Missing, func(m traffic.MissingRule) bool { return e.onPrimary(m.Rule()) })
	})
}

func (e *egressPlanner) want(permission topology.Permission, reason string) {
	e.planned = append(e.planned, e.propose(permission))
	e.wanted.add(permission.Rule(), reason)
}

// credit adds a reason to the primary's rules that a path uses.
func (e *egressPlanner) credit(path traffic.Path, reason string) {
	e.creditRules(e.used(path), Grant{Reasons: []string{reason}})
}

// creditRules adds the reasons and pools of a grant to those of the rules that are the primary's.
func (e *egressPlanner) creditRules(rules []topology.Rule, credit Grant) {
	for _, rule := range lists.Where(rules, e.onPrimary) {
		if i, wanted := e.wanted.find(rule.Permission); wanted {
			e.wanted.Grants[i].absorb(credit)
		} else if credit.Rule = rule; e.real(rule).ID == rule.ID {
			e.borrowed.put(credit)
		}
	}
}

// collect wants the rules that the paths lack, and returns the paths as they are with those and without the allow-all rule.
func (e *egressPlanner) collect(paths func(*traffic.Network) []traffic.Path, accept func(traffic.Path, traffic.MissingRule) bool, reason func(traffic.Path) string) []traffic.Path {
	reasons := map[topology.Permission]string{}
	closed, _ := e.complete(func(added []topology.Rule) []traffic.Path { return paths(e.closed(added...)) }, func(path traffic.Path, m traffic.MissingRule) bool {
		accepted := e.onPrimary(m.Rule()) && accept(path, m)
		if accepted {
			reasons[m.Permission] = reason(path)
		}
		return accepted
	})
	for permission, why := range reasons {
		e.want(permission, why)
	}
	for _, path := range closed {
		e.credit(path, reason(path))
	}
	return closed
}

func (e *egressPlanner) keep(flow traffic.Flow) error {
	reason, fromAll := "keep "+Reason(flow), len(flow.From) == 0
	flow = e.without(flow, e.dormantPools(e.Grants))
	if err := e.checkPlaces([]traffic.Flow{flow}); err != nil {
		return err
	}
	if fromAll {
		flow.From = e.carrying(e.primary)
	}
	flow = e.inBothFamilies(flow)
	open := e.open().Paths(flow)
	closed := e.collect(func(network *traffic.Network) []traffic.Path { return network.Paths(flow) },
		narrowEnough, func(traffic.Path) string { return reason })
	e.keepForDormant(closed, reason)
	if slices.ContainsFunc(e.wanted.Grants, func(g Grant) bool { return g.Rule.AllowsAllEgress() }) {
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

func (e *egressPlanner) keepBuiltIn() error {
	name := func(path traffic.Path) string {
		return fmt.Sprintf("%s (%s to %s on %s)", path.Purpose, path.From.Name, path.To.Name, path.Ports)
	}
	// A path that is blocked today may still work in part, so only those that are surely idle are given up.
	var idle []bool
	var open []traffic.Path
	all := e.open().BuiltIn(nil)
	for _, path := range all {
		noWayOut := path.VerdictOf(reach.RouteLayer) == reach.Blocked && len(e.survey.NATGateways) == 0 && e.survey.Saw(topology.PartNATGateways)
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
	closed := e.collect(busy, func(path traffic.Path, m traffic.MissingRule) bool {
		return path.To.Kind != traffic.InternetPlace && !m.OpenToWorld()
	}, name)
	e.keepForDormant(closed, "built-in paths")
	for i, path := range closed {
		today := open[i].VerdictOf(reach.GroupLayer)
		switch {
		case path.StandIn && !path.Advisory:
			return cannotJudge(path)
		case !path.From.GroupIDs.Has(e.primary):
		case e.lacks(closed[i : i+1]):
			e.outward = append(e.outward, path)
		case today == reach.Unknown && !path.Advisory, path.VerdictOf(reach.GroupLayer) > today:
			return cannotJudge(path)
		}
	}
	return e.checkDetours(all)
}

// checkDetours refuses to cut the way by which a blocked path may be going instead. open are the built-in paths under
// the allow-all rule.
func (e *egressPlanner) checkDetours(open []traffic.Path) error {
	if !slices.ContainsFunc(open, func(path traffic.Path) bool { return len(path.Detours) > 0 }) {
		return nil
	}
	var cut []traffic.Path
	for i, path := range e.closed().BuiltIn(nil) {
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
