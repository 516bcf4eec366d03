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
		Target: s.Target, planner: &endpointPlanner{spec: s}, needsPrimary: s.Sources.Primary,
		previewTitle: "Endpoint rule changes", description: wiring.EndpointDescription, uniqueKey: s.ClaimName != "",
	}
}

// ImportEndpoints rebuilds a resource from its claims. spec has the cluster, or
// else vpcID is set, and the claim's name; the sources and endpoints are filled in.
func ImportEndpoints(ctx context.Context, op *engine.Op, spec *EndpointSpec, vpcID string) (State, error) {
	client, cluster, err := spec.resource().find(ctx, op, op.Open)
	if err != nil {
		return State{}, err
	}
	scope := cmp.Or(cluster.ARN, vpcID)
	state, err := spec.resource().adopt(ctx, client, cluster, wiring.ClaimKey(scope, spec.ClaimName))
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

// endpointPlanner admits the sources to the endpoints, and lets them out if it can. A role that may not touch egress, and
// a state from before egress was handled, get a warning where a rule is missing, and no failure or lasting drift.
type endpointPlanner struct {
	addOnly
	spec    EndpointSpec
	sources topology.Groups
	found   wiring.FoundEndpoints
	// endpointGroups are those of the endpoints' groups that this account may change.
	endpointGroups topology.Groups
	// endpointCarriers are the interfaces that carry them, if a rule is to be made.
	endpointCarriers []topology.Interface
	// survey holds as much as it takes to judge the sources' egress, but for the rules.
	survey topology.Survey
	// unread is why egress cannot be judged, and refused why it cannot be opened.
	unread, refused *topology.Problem
}

// plan has all the rules that are needed, whether or not they can be made.
func (p *endpointPlanner) plan(ctx context.Context, j *job) (wiring.Plan, error) {
	plan, err := wiring.AdmitToEndpoints(wiring.EndpointInput{
		Holdings: j.Holdings, Sources: topology.Keys(p.sources), Endpoints: p.found.Endpoints,
		GroupID: p.spec.GroupID, ClusterGroups: j.cluster.GroupIDs(), Groups: p.endpointGroups, Carriers: p.endpointCarriers,
	})
	if err != nil || p.unread != nil {
		return plan.KeepingEgress(j.Holdings), err
	}
	survey := p.survey
	survey.Rules = map[string][]topology.Rule{}
	for id := range ownGroups(j.groups, j.cluster.Account) {
		survey.Rules[id] = nil
	}
	return wiring.ReachEndpoints(ctx, plan, &survey, topology.Keys(ownGroups(p.sources, j.cluster.Account)), j.Holdings), nil
}

func (p *endpointPlanner) decide(ctx context.Context, j *job) (wiring.Plan, error) {
	plan, err := p.plan(ctx, j)
	if j.purpose != refreshing {
		j.state.OpensEgress = p.unread == nil && p.refused == nil
	}
	if err != nil || j.state.OpensEgress {
		return plan, err
	}
	if p.unread != nil {
		plan.Warnings = append(plan.Warnings, wiring.CannotOpenEgress(p.unread.Detail))
		return plan, nil
	}
	if p.refused != nil {
		// The rules that the refused ones were to replace must stay.
		plan = plan.KeepingEgress(j.Holdings)
	}
	plan, lacking := plan.WithoutNewEgress()
	if len(lacking) == 0 {
		return plan, nil
	}
	cause := "they lack these rules.\n" + strings.Join(lacking, "\n") + "\n"
	if p.refused != nil {
		cause += p.refused.Detail + " "
	}
	warning := wiring.CannotOpenEgress(cause + "The next update of this resource tries to add them; change triggers to start one.")
	if plan.Warnings = append(plan.Warnings, warning); j.purpose == refreshing {
		j.op.Warn(warning)
	}
	return plan, nil
}

// checkQuota leaves the verdict to EC2, which sees the fullest group first. This resource has no rules_per_group_quota to say that
// the quota was raised.
func (*endpointPlanner) checkQuota(j *job, plan wiring.Plan) error {
	if batch, over := wiring.OverQuota(plan.Batches(j.Rules, j.lists), 0); over && j.purpose == previewing {
		j.op.Warn(topology.Problemf("This needs more than the default rule quota", "%s", batch.NoRoom(j.groups).Detail))
	}
	return nil
}

func (p *endpointPlanner) tolerate(batch wiring.Batch, err error) bool {
	tolerated := batch.Direction == topology.Egress && (awsapi.HasClass(err, awsapi.Denied) || engine.IsProblem(err))
	if tolerated {
		p.refused = engine.Explain(err)
	}
	return tolerated
}
