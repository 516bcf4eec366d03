package rules

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/ekssg/terraform-provider-ekssg/internal/awsapi"
	"github.com/ekssg/terraform-provider-ekssg/internal/engine"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
	"github.com/ekssg/terraform-provider-ekssg/internal/wiring"
)

// EndpointSpec is the configuration of ekssg_endpoint_access. Its cluster may be empty.
type EndpointSpec struct {
	engine.Target
	Sources            topology.Selection
	Endpoints          wiring.WantedEndpoints
	GroupID, ClaimName string
}

func (s EndpointSpec) resource() resource {
	return resource{
		Target: s.Target, front: &endpointFront{spec: s}, needsPrimary: s.Sources.Primary,
		previewTitle: "Endpoint rule changes", description: wiring.EndpointDescription, uniqueKey: s.ClaimName != "",
	}
}

// PreviewEndpoints warns of what ApplyEndpoints would do now.
func PreviewEndpoints(ctx context.Context, op *engine.Op, spec EndpointSpec, prior *State) {
	spec.resource().preview(ctx, op, prior)
}

// ApplyEndpoints creates the resource, when prior is nil, or updates it. With an error it returns the state to keep.
func ApplyEndpoints(ctx context.Context, op *engine.Op, spec EndpointSpec, prior *State) (*State, error) {
	return spec.resource().apply(ctx, op, prior)
}

// RefreshEndpoints returns the state, nil if the resource is gone, and what an apply would do.
func RefreshEndpoints(ctx context.Context, op *engine.Op, spec EndpointSpec, state State) (*State, []string, error) {
	return spec.resource().refresh(ctx, op, state)
}

// DestroyEndpoints gives up every claim.
func DestroyEndpoints(ctx context.Context, op *engine.Op, _ EndpointSpec, state State) error {
	return destroy(ctx, op, state, false)
}

// ImportEndpoints rebuilds a resource from its claims. spec has the cluster, or
// else vpcID is set, and the claim's name; the sources and endpoints are filled in.
func ImportEndpoints(ctx context.Context, op *engine.Op, spec *EndpointSpec, vpcID string) (State, error) {
	client, cluster, err := spec.resource().find(ctx, op, op.Open)
	if err != nil {
		return State{}, err
	}
	scope := cmp.Or(cluster.ARN, vpcID)
	state, err := adopt(ctx, client, cluster, wiring.ClaimKey(scope, spec.ClaimName))
	if err != nil {
		return State{}, err
	}
	if len(state.Grants) == 0 {
		return State{}, nothingToImport(scope, spec.ClaimName, state.Claim.Key)
	}
	endpoints, err := client.Endpoints(ctx, awsapi.ByVPC(cmp.Or(cluster.VPCID, vpcID)))
	if err != nil {
		return State{}, fmt.Errorf("listing the endpoints: %w", err)
	}
	var sources topology.IDs
	for _, grant := range state.Grants {
		flow := wiring.FlowOf(grant.Rule)
		sources = sources.With(flow.From[0].Name)
		for _, endpoint := range endpoints {
			if endpoint.GroupIDs.Has(flow.To[0].Name) {
				spec.Endpoints.IDs = spec.Endpoints.IDs.With(endpoint.ID)
			}
		}
	}
	spec.Sources = topology.Selection{
		Primary:    sources.Has(cluster.PrimaryID),
		Additional: len(cluster.AdditionalIDs) > 0 && len(cluster.AdditionalIDs.Without(sources)) == 0,
	}
	spec.Sources.IDs = sources.Without(spec.Sources.Resolve(cluster))
	state.OpensEgress = true
	return state, nil
}

// endpointFront admits the sources to the endpoints, and lets them out if it can. A role that may not touch egress, and
// a state from before egress was handled, get a warning where a rule is missing, and no failure or lasting drift.
type endpointFront struct {
	spec    EndpointSpec
	sources topology.Groups
	found   wiring.FoundEndpoints
	// gates are those of the endpoints' groups that this account may change.
	gates topology.Groups
	// survey holds as much as it takes to judge the sources' egress, but for the rules.
	survey topology.Survey
	// unseen is why egress cannot be judged, and refused why it cannot be opened.
	unseen, refused *topology.Problem
}

// plan has all the rules that are needed, whether or not they can be made.
func (f *endpointFront) plan(ctx context.Context, j *job) (wiring.Plan, error) {
	plan, err := wiring.AdmitToEndpoints(wiring.EndpointInput{
		Holdings: j.Holdings, Sources: topology.Keys(f.sources), Endpoints: f.found.Endpoints,
		GroupID: f.spec.GroupID, ClusterGroups: j.cluster.GroupIDs(), Groups: f.gates,
	})
	if err != nil || f.unseen != nil {
		return plan.KeepingEgress(j.Holdings), err
	}
	survey := f.survey
	survey.Rules = map[string][]topology.Rule{}
	for id := range ownGroups(j.groups, j.cluster.Account) {
		survey.Rules[id] = nil
	}
	return wiring.ReachEndpoints(ctx, plan, &survey, topology.Keys(ownGroups(f.sources, j.cluster.Account)), j.Holdings), nil
}

func (f *endpointFront) decide(ctx context.Context, j *job) (wiring.Plan, error) {
	plan, err := f.plan(ctx, j)
	if j.purpose != refreshing {
		j.state.OpensEgress = f.unseen == nil && f.refused == nil
	}
	if err != nil || j.state.OpensEgress {
		return plan, err
	}
	if f.unseen != nil {
		plan.Warnings = append(plan.Warnings, wiring.CannotOpenEgress(f.unseen.Detail))
		return plan, nil
	}
	if f.refused != nil {
		// The rules that the refused ones were to replace must stay.
		plan = plan.KeepingEgress(j.Holdings)
	}
	plan, lacking := plan.WithoutNewEgress()
	if len(lacking) == 0 {
		return plan, nil
	}
	cause := "they lack these rules.\n" + strings.Join(lacking, "\n") + "\n"
	if f.refused != nil {
		cause += f.refused.Detail + " "
	}
	warning := wiring.CannotOpenEgress(cause + "The next update of this resource tries to add them; change triggers to start one.")
	if plan.Warnings = append(plan.Warnings, warning); j.purpose == refreshing {
		j.op.Warn(warning)
	}
	return plan, nil
}

// checkQuota leaves the verdict to EC2, which sees the fullest group first. This resource has no rules_per_group_quota to say that
// the quota was raised.
func (*endpointFront) checkQuota(j *job, plan wiring.Plan) error {
	if batch, over := wiring.OverQuota(plan.Batches(j.Rules, j.lists), 0); over && j.purpose == previewing {
		j.op.Warn(topology.Problemf("This needs more than the default rule quota", "%s", batch.NoRoom(j.groups).Detail))
	}
	return nil
}

func (f *endpointFront) forgive(_ *job, batch wiring.Batch, err error) bool {
	forgiven := batch.Direction == topology.Egress && (awsapi.HasClass(err, awsapi.Denied) || engine.IsProblem(err))
	if forgiven {
		f.refused = engine.Explain(err)
	}
	return forgiven
}
