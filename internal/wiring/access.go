package wiring

import (
	"context"
	"slices"
	"strings"

	"github.com/ekssg/terraform-provider-ekssg/internal/lists"
	"github.com/ekssg/terraform-provider-ekssg/internal/reach"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
	"github.com/ekssg/terraform-provider-ekssg/internal/traffic"
)

// CheckPublic refuses a flow from the internet.
func CheckPublic(flows []traffic.Flow) *topology.Problem {
	for _, flow := range Wanted(flows) {
		if i := slices.IndexFunc(flow.From, traffic.Place.Vast); i >= 0 {
			return topology.Problemf("The flow comes from the internet at large",
				"Flow %q would admit all or much of the internet (%s) on %s. Name the addresses that need it, or set allow_public = true.", flow.Name, flow.From[i], flow.Ports)
		}
	}
	return nil
}

// AccessInput is everything that the rules of flows depend on.
type AccessInput struct {
	Holdings
	Survey *topology.Survey
	// Flows include those that must stay blocked.
	Flows       []traffic.Flow
	AllowPublic bool
	// Checking is true in a refresh, which reports what has drifted and leaves it to an apply to judge the flows.
	Checking bool
}

// OpenFlows finds or plans the rules that let every flow through the security groups.
func OpenFlows(ctx context.Context, in AccessInput) (Plan, error) {
	o := newOpener(ctx, in.Survey, in.Holdings)
	plan := Plan{Claim: in.Claim}
	for _, flow := range Wanted(in.Flows) {
		if err := o.checkPlaces([]traffic.Flow{o.awake(flow)}); err != nil {
			return Plan{}, err
		}
		paths, chosen := o.open(flow, nil, "", narrowEnough)
		var used []topology.Rule
		for _, path := range paths {
			if path.VerdictOf(reach.GroupLayer) != reach.Allowed {
				return Plan{}, cannotOpen(flow, path)
			}
			used = append(used, o.used(path)...)
			warnOfOtherLayers(&plan, flow, path)
		}
		for _, rule := range append(used, o.spare(flow, used)...) {
			if err := o.vet(&plan, flow, chosen[rule.Permission]); err != nil {
				return Plan{}, err
			}
			o.record(&plan, rule, Reason(flow), o.poolNeeds(flow, rule)...)
		}
		dormant, _ := o.dormant(Reason(flow))
		for _, grant := range dormant {
			plan.put(grant)
		}
	}
	o.warnOfDormantLosses(&plan)
	return plan, nil
}

func cannotOpen(flow traffic.Flow, path traffic.Path) error {
	why := causes(path, reach.GroupLayer)
	if slices.ContainsFunc(path.Missing, func(missing traffic.MissingRule) bool { return !narrowEnough(path, missing) }) {
		why = "the prefix list of " + path.To.Name + " is not known, so the rule would have to allow every address. " +
			"Check that its endpoint is on a route table, or name the prefix list in the flow"
	}
	return topology.Problemf("Cannot open the flow", "Flow %q, from %s to %s on %s, cannot be made to pass: %s. Nothing was changed.",
		flow.Name, path.From.Name, path.To.Name, flow.Ports, why)
}

// opener chooses the rules of flows, each flow by itself so that dropping one never leaves its wider rule serving another.
type opener struct {
	*judge
	// guarded are the primaries' egress rules that ekssg_egress answers for: allow-all, and what it keeps in its place.
	guarded []topology.Rule
}

func newOpener(ctx context.Context, survey *topology.Survey, holdings Holdings) opener {
	guarded := func(rule topology.Rule) bool {
		onPrimary := rule.GroupID == survey.Cluster.PrimaryID || survey.Groups[rule.GroupID].IsPrimary()
		return onPrimary && (rule.AllowsAllEgress() && !Managed(rule) || rule.Tags.Has(EgressKey(rule.GroupID)))
	}
	return opener{
		judge:   newJudge(ctx, survey, holdings, func(rule topology.Rule) bool { return !Managed(rule) && !guarded(rule) }),
		guarded: lists.Where(holdings.Rules, guarded),
	}
}

// open returns the flow's paths once they have their rules, and the choices that this took.
//
// A flow may rest on a guarded rule only if ekssg_egress would find it as an implied flow. Any other gets an egress rule
// of its own, so that closing the primary's egress, at any time and from any state, cannot cut it.
func (o opener) open(flow traffic.Flow, given []topology.Rule, egressOn string, accept func(traffic.Path, traffic.MissingRule) bool) ([]traffic.Path, map[topology.Permission]traffic.MissingRule) {
	given = slices.Concat(given, o.serving(flow), o.carriedOver(flow, egressOn))
	givenIDs, asked := RuleIDs(given), o.asked(flow)
	guarded := lists.Where(o.guarded, func(rule topology.Rule) bool { return !givenIDs.Has(rule.ID) })
	try := func(fallbacks []topology.Rule) ([]traffic.Path, map[topology.Permission]traffic.MissingRule) {
		return o.complete(func(added []topology.Rule) []traffic.Path {
			return o.with(slices.Concat(given, added), fallbacks, egressOn).Paths(asked)
		}, accept)
	}
	paths, chosen := try(guarded)
	if slices.ContainsFunc(paths, func(path traffic.Path) bool {
		return slices.ContainsFunc(RuleIDs(guarded), path.RuleIDs.Has) && !o.implied(path)
	}) {
		return try(nil)
	}
	return paths, chosen
}

// asked is the flow as package reach is asked about it.
func (o opener) asked(flow traffic.Flow) traffic.Flow {
	return o.inBothFamilies(o.awake(flow))
}

// implied reports whether groups of the cluster's VPC admit the path, and only by naming groups. A range of addresses
// also has those that no group guards, and no ingress rule implies a flow to them.
func (o opener) implied(path traffic.Path) bool {
	ingress := lists.Where(o.used(path), func(rule topology.Rule) bool { return rule.Direction == topology.Ingress })
	return len(ingress) > 0 && !isAddresses(path.To.Kind) && !slices.ContainsFunc(ingress, func(rule topology.Rule) bool {
		return rule.PeerID == "" || !o.survey.Groups[rule.GroupID].UsableIn(o.survey.Cluster.VPCID)
	})
}

// record claims a rule of this provider's, unless it is merely one that ekssg_egress keeps.
func (o opener) record(plan *Plan, rule topology.Rule, reason string, pools ...PoolNeed) {
	grant := Grant{Rule: rule, Reasons: []string{reason}, Pools: pools}
	if o.real(rule).ID != rule.ID || slices.ContainsFunc(o.byReason[reason], func(g Grant) bool { return g.Owned && g.Rule.ID == rule.ID }) {
		grant.Rule = o.real(rule)
		grant.Owned = grant.Rule.ID == "" || Managed(grant.Rule)
	}
	plan.put(grant)
}

// vet refuses a choice that must not be written, and warns of one that opens more than the flow.
func (o opener) vet(plan *Plan, flow traffic.Flow, choice traffic.MissingRule) error {
	shape, owner := choice.Permission, o.survey.Groups[choice.GroupID].OwnerID
	switch label := o.survey.Groups.Labels(topology.NewIDs(choice.GroupID)); {
	case choice.Objection != "":
		return topology.Problemf("No suitable group for the rule",
			"Flow %q needs a rule on %s to %s, but %s. Give that place a security group of its own. Nothing was changed.",
			flow.Name, label, order(shape), strings.TrimSuffix(choice.Objection, "."))
	case owner != "" && owner != o.survey.Cluster.Account:
		return topology.Problemf("The group belongs to another account",
			"Flow %q needs a rule on %s to %s, and only account %s can add it. Nothing was changed.", flow.Name, label, order(shape), owner)
	case choice.Beyond != "":
		plan.warn(topology.Problemf("A rule opens more than its flow",
			"For flow %q, the rule on %s %s. No narrower group would do: %s.", flow.Name, label, effect(shape), strings.TrimSuffix(choice.Beyond, ".")))
	}
	return nil
}

func warnOfOtherLayers(plan *Plan, flow traffic.Flow, path traffic.Path) {
	for _, caveat := range path.Caveats {
		plan.warn(topology.Problemf("The flow may not do what is meant", "The security groups let flow %s through. Mind that %s.", flow.Name, caveat))
	}
	for _, cause := range path.Causes {
		if cause.Layer != reach.GroupLayer && cause.Verdict == reach.Blocked {
			plan.warn(topology.Problemf("The flow is still blocked", "%s", strings.TrimSpace(
				"The security groups let flow "+flow.Name+" through, but "+cause.Text+". This resource never edits routes or network ACLs. "+cause.Cure)))
		}
	}
}

// ReachEndpoints adds to a plan of ingress rules the egress that its sources lack, on the sources themselves.
func ReachEndpoints(ctx context.Context, plan Plan, survey *topology.Survey, sources topology.IDs, holdings Holdings) Plan {
	o := newOpener(ctx, survey, holdings)
	var ingress []topology.Rule
	for _, grant := range plan.Grants {
		ingress = append(ingress, o.standIn(grant.Rule.Permission))
	}
	plan.Grants = slices.Clone(plan.Grants)
	for _, source := range sources {
		flow := traffic.Flow{Name: "endpoints", From: placeOf(source), Ports: topology.HTTPS}
		for _, endpoint := range survey.Endpoints {
			flow.To = append(flow.To, placeOf(endpoint.ID)...)
		}
		paths, _ := o.open(flow, ingress, source, func(_ traffic.Path, missing traffic.MissingRule) bool {
			group := survey.Groups[missing.GroupID]
			return missing.Direction == topology.Egress && !group.IsFirewallManaged() && !group.IsControllerMade()
		})
		for _, path := range paths {
			for _, rule := range lists.Where(o.used(path), func(rule topology.Rule) bool { return rule.Direction == topology.Egress }) {
				o.record(&plan, rule, Reason(flow))
			}
			if path.VerdictOf(reach.GroupLayer) == reach.Blocked {
				plan.warn(CannotOpenEgress(causes(path, reach.GroupLayer) + ", and the group is not one to put a rule on."))
			}
		}
	}
	return plan
}

// CannotOpenEgress is the warning of endpoint access that has admitted its sources and can do no more.
func CannotOpenEgress(cause string) *topology.Problem {
	return topology.Problemf("Egress to the endpoints was not opened",
		"The endpoints admit the sources, but the sources may not be allowed to send to them: %s", cause)
}

// WithoutNewEgress returns the plan less the egress rules that it would make or claim, and those rules in words.
func (p Plan) WithoutNewEgress() (Plan, []string) {
	isNew := func(g Grant) bool { return g.Rule.Direction == topology.Egress && g.Owned && !p.Claim.Holds(g.Rule) }
	dropped := Plan{Claim: p.Claim, Grants: lists.Where(p.Grants, isNew)}
	p.Grants = lists.Where(p.Grants, func(g Grant) bool { return !isNew(g) })
	return p, dropped.Describe()
}

// KeepingEgress adds the egress rules that we hold, for when it cannot be seen whether they are still needed.
func (p Plan) KeepingEgress(holdings Holdings) Plan {
	p.Grants = slices.Clone(p.Grants)
	for _, rule := range holdings.Rules {
		if rule.Direction == topology.Egress && holdings.Claimant.had(rule) {
			p.add(rule)
		}
	}
	return p
}
