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
		Target: s.Target, front: &accessFront{spec: s},
		previewTitle: "Rule changes", description: wiring.AccessDescription, uniqueKey: s.ClaimName != "",
	}
}

// PreviewAccess warns of what ApplyAccess would do now.
func PreviewAccess(ctx context.Context, op *engine.Op, spec AccessSpec, prior *State) {
	spec.resource().preview(ctx, op, prior)
}

// ApplyAccess creates the resource, when prior is nil, or updates it. With an error it returns the state to keep.
func ApplyAccess(ctx context.Context, op *engine.Op, spec AccessSpec, prior *State) (*State, error) {
	return spec.resource().apply(ctx, op, prior)
}

// RefreshAccess returns the state, nil if the resource is gone, and what an apply would do.
func RefreshAccess(ctx context.Context, op *engine.Op, spec AccessSpec, state State) (*State, []string, error) {
	return spec.resource().refresh(ctx, op, state)
}

// DestroyAccess gives up every claim.
func DestroyAccess(ctx context.Context, op *engine.Op, _ AccessSpec, state State) error {
	return destroy(ctx, op, state, false)
}

// ImportAccess rebuilds a resource from its claims. spec has the cluster and the claim's name, and gets a flow for each rule.
func ImportAccess(ctx context.Context, op *engine.Op, spec *AccessSpec) (State, error) {
	client, cluster, err := op.Open(ctx, spec.Target, false)
	if err != nil {
		return State{}, err
	}
	state, err := adopt(ctx, client, cluster, wiring.AccessKey(cluster.ARN, spec.ClaimName))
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

type accessFront struct {
	spec   AccessSpec
	survey *topology.Survey
}

func (f *accessFront) read(ctx context.Context, j *job) (err error) {
	if problem := wiring.CheckPublic(f.spec.Flows); problem != nil && !f.spec.AllowPublic {
		return problem
	}
	if j.purpose == refreshing {
		if settled, err := f.glance(ctx, j); settled || err != nil {
			return err
		}
	}
	if f.survey, err = surveyFlows(ctx, j, f.spec.Flows, nil, f.needs); err != nil {
		return err
	}
	for _, gap := range f.survey.Gaps {
		if j.purpose != refreshing && slices.Contains([]topology.Part{topology.PartRoutes, topology.PartACLs, topology.PartFargate, topology.PartRefreshes}, gap.Part) {
			j.op.Warn(topology.Problemf("The flows were only partly checked", "The %s could not be read: %s %s", gap.Part, gap.Cause, gap.Remedy))
		}
	}
	return f.learn(ctx, j)
}

// glance reports whether the cheap survey shows nothing to do. It cannot choose groups, so anything else takes the full one.
func (f *accessFront) glance(ctx context.Context, j *job) (settled bool, err error) {
	if f.survey, err = inspect.SurveyFor(ctx, j.op, j.Target, traffic.Places(f.spec.Flows)); err == nil {
		err = checkGaps(f.survey, f.needs)
	}
	if err == nil {
		err = f.learn(ctx, j)
	}
	if err != nil {
		return false, err
	}
	plan, err := f.decide(ctx, j)
	return err == nil && len(j.pending(plan)) == 0, nil
}

func (f *accessFront) learn(ctx context.Context, j *job) error {
	return learnSurvey(ctx, j, f.survey, wiring.AccessKey(j.cluster.ARN, f.spec.ClaimName))
}

func (f *accessFront) needs(survey *topology.Survey, gap topology.Gap) bool {
	names := func(kinds ...traffic.PlaceKind) bool {
		return slices.ContainsFunc(traffic.Places(f.spec.Flows), func(place traffic.Place) bool { return slices.Contains(kinds, place.Kind) })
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

func (f *accessFront) decide(ctx context.Context, j *job) (wiring.Plan, error) {
	return wiring.OpenFlows(ctx, wiring.AccessInput{
		Holdings: j.Holdings, Survey: f.survey, Flows: f.spec.Flows, AllowPublic: f.spec.AllowPublic, Checking: j.purpose == refreshing,
	})
}

func (f *accessFront) checkQuota(j *job, plan wiring.Plan) error {
	return refuseOverQuota(j, plan.Batches(j.Rules, j.lists), f.spec.RuleQuota)
}
