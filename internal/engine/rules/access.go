package rules

import (
	"context"
	"slices"

	"github.com/ekssg/terraform-provider-ekssg/internal/engine"
	"github.com/ekssg/terraform-provider-ekssg/internal/engine/inspect"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
	"github.com/ekssg/terraform-provider-ekssg/internal/traffic"
	"github.com/ekssg/terraform-provider-ekssg/internal/wiring"
)

// AccessSpec is the configuration of ekssg_access.
type AccessSpec struct {
	engine.Target
	Flows       []traffic.Flow
	AllowPublic bool
	ClaimName   string
	// RuleQuota is zero for EC2's default.
	RuleQuota int
}

func (s AccessSpec) resource() resource {
	return resource{
		Target: s.Target, planner: &accessPlanner{spec: s},
		previewTitle: "Rule changes", description: wiring.AccessDescription, uniqueKey: s.ClaimName != "",
	}
}

// ImportAccess rebuilds a resource from its claims. spec has the cluster and the claim's name, and gets a flow for each rule.
func ImportAccess(ctx context.Context, op *engine.Op, spec *AccessSpec) (State, error) {
	client, cluster, err := op.Open(ctx, spec.Target, false)
	if err != nil {
		return State{}, err
	}
	state, err := spec.resource().adopt(ctx, client, cluster, wiring.AccessKey(cluster.ARN, spec.ClaimName))
	if err != nil {
		return State{}, err
	}
	if len(state.Grants) == 0 {
		return State{}, nothingToImport(cluster.ARN, spec.ClaimName, state.Claim.Key)
	}
	for i, grant := range state.Grants {
		flow := wiring.FlowOf(grant.Rule)
		spec.Flows, state.Grants[i].Reasons = append(spec.Flows, flow), []string{wiring.Reason(flow)}
	}
	spec.AllowPublic = wiring.CheckPublic(spec.Flows) != nil
	return state, nil
}

type accessPlanner struct {
	addOnly
	spec   AccessSpec
	survey *topology.Survey
}

func (p *accessPlanner) read(ctx context.Context, j *job) (err error) {
	if problem := wiring.CheckPublic(p.spec.Flows); problem != nil && !p.spec.AllowPublic {
		return problem
	}
	if j.purpose == refreshing {
		if settled, err := p.quickCheck(ctx, j); settled || err != nil {
			return err
		}
	}
	if p.survey, err = surveyFlows(ctx, j, p.spec.Flows, nil, p.needs); err != nil {
		return err
	}
	for _, gap := range p.survey.Gaps {
		if j.purpose != refreshing && slices.Contains([]topology.Part{topology.PartRoutes, topology.PartACLs, topology.PartFargate, topology.PartRefreshes}, gap.Part) {
			j.op.Warn(topology.Problemf("The flows were only partly checked", "The %s could not be read: %s %s", gap.Part, gap.Cause, gap.Remedy))
		}
	}
	return p.setScope(ctx, j)
}

// quickCheck reports whether the cheap survey shows nothing to do. It cannot choose groups, so anything else takes the full one.
func (p *accessPlanner) quickCheck(ctx context.Context, j *job) (settled bool, err error) {
	if p.survey, err = inspect.SurveyFor(ctx, j.op, j.Target, traffic.Places(p.spec.Flows)); err == nil {
		err = checkGaps(p.survey, p.needs)
	}
	if err == nil {
		err = p.setScope(ctx, j)
	}
	if err != nil {
		return false, err
	}
	plan, err := j.plan(ctx)
	return err == nil && len(j.pending(plan)) == 0, nil
}

func (p *accessPlanner) setScope(ctx context.Context, j *job) error {
	return j.setScope(ctx, surveyScope(p.survey, wiring.AccessKey(j.cluster.ARN, p.spec.ClaimName)), p.survey.Rules)
}

func (p *accessPlanner) needs(survey *topology.Survey, gap topology.Gap) bool {
	names := func(kinds ...traffic.PlaceKind) bool {
		return slices.ContainsFunc(traffic.Places(p.spec.Flows), func(place traffic.Place) bool { return slices.Contains(kinds, place.Kind) })
	}
	switch gap.Part {
	case topology.PartEndpoints:
		// The owner of a shared VPC never shows its endpoints, and S3's prefix list is then the best that can be known.
		return names(traffic.EndpointPlace) || names(traffic.S3Place) && !gap.SharedVPC
	case topology.PartRouteLists:
		return names(traffic.S3Place) && survey.S3ListID == ""
	case topology.PartLoadBalancers:
		return names(traffic.LoadBalancerPlace)
	}
	return !gap.Part.Optional()
}

func (p *accessPlanner) decide(ctx context.Context, j *job) (wiring.Plan, error) {
	return wiring.OpenFlows(ctx, wiring.AccessInput{
		Holdings: j.Holdings, Survey: p.survey, Flows: p.spec.Flows, AllowPublic: p.spec.AllowPublic, Checking: j.purpose == refreshing,
	})
}

func (p *accessPlanner) checkQuota(j *job, plan wiring.Plan) error {
	return refuseOverQuota(j, plan.Batches(j.Rules, j.lists), p.spec.RuleQuota)
}
