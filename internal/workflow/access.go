package workflow

import (
	"context"
	"crypto/rand"
	"slices"

	"github.com/ekssg/terraform-provider-ekssg/internal/awsapi"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
	"github.com/ekssg/terraform-provider-ekssg/internal/wiring"
)

// AccessSpec is the configuration of ekssg_endpoint_access. Its cluster may be empty.
type AccessSpec struct {
	Target
	Sources            topology.Selection
	Endpoints          wiring.Targets
	GroupID, ClaimName string
}

// AccessState is what ekssg_endpoint_access remembers.
type AccessState struct {
	Anchor
	PrimaryID string
	Claim     wiring.Claim
	// OtherKeys are claim keys that an unfinished update may have left on rules.
	OtherKeys topology.IDs
	Grants    []wiring.Grant
}

func (s AccessState) holder() wiring.Holder {
	return wiring.Holder{Token: s.Claim.Token, Keys: s.OtherKeys.With(s.Claim.Key), RuleIDs: wiring.Plan{Grants: s.Grants}.OwnedIDs()}
}

// remembering returns grants and, so that they are not forgotten before they
// are revoked, the rules that are still to be released.
func remembering(grants []wiring.Grant, releases []wiring.Release) []wiring.Grant {
	grants = slices.DeleteFunc(slices.Clone(grants), func(g wiring.Grant) bool { return g.Rule.ID == "" })
	for _, release := range releases {
		if rule := release.Rule; !slices.ContainsFunc(grants, func(g wiring.Grant) bool { return g.Rule.ID == rule.ID }) {
			grants = append(grants, wiring.Grant{GroupID: rule.GroupID, SourceID: rule.PeerID, Rule: rule, Owned: true})
		}
	}
	return grants
}

// openForAccess is open or peek, but without a cluster it returns only an account and a region.
func (o *Op) openForAccess(ctx context.Context, spec AccessSpec, open func(context.Context, Target, bool) (*awsapi.Client, topology.Cluster, error)) (*awsapi.Client, topology.Cluster, error) {
	if spec.Cluster.Name != "" {
		return open(ctx, spec.Target, spec.Sources.Primary)
	}
	client, err := o.client(ctx, spec.Target)
	if err != nil {
		return nil, topology.Cluster{}, err
	}
	account, err := client.Account(ctx)
	return client, topology.Cluster{Account: account, Region: client.Region}, err
}

// PreviewAccess warns of what ApplyAccess would do now.
func (o *Op) PreviewAccess(ctx context.Context, spec AccessSpec, prior *AccessState) {
	client, cluster, err := o.openForAccess(ctx, spec, o.peek)
	if err == nil {
		view := accessView{client: client, spec: spec, cluster: cluster}
		if prior != nil {
			view.holder = prior.holder()
		}
		var plan wiring.Plan
		if plan, err = o.planAccess(ctx, &view, 0); err == nil {
			o.warnOfChanges("Endpoint rule changes", append(plan.Describe(), lines(view.releases(plan))...))
		}
	}
	o.warnIfApplyWouldFail(err)
}

// ApplyAccess creates the resource, when prior is nil, or updates it. With an
// error it returns the state to keep, which is nil when a create left nothing behind.
func (o *Op) ApplyAccess(ctx context.Context, spec AccessSpec, prior *AccessState) (*AccessState, error) {
	client, cluster, err := o.openForAccess(ctx, spec, o.open)
	if err != nil {
		return prior, err
	}
	kept := AccessState{Anchor: anchorOf(cluster), Claim: wiring.Claim{Token: rand.Text()}}
	moved := prior != nil && prior.elsewhere(kept.Anchor)
	if moved {
		err = prior.checkAccount(ctx, client)
	} else if prior != nil {
		kept = *prior
	}
	if err != nil {
		return prior, err
	}
	view := accessView{client: client, spec: spec, cluster: cluster, holder: kept.holder()}
	plan, err := o.planAccess(ctx, &view, appearTime)
	if err != nil {
		return prior, err
	}
	if kept.Claim.Key == "" {
		kept.Claim = plan.Claim
	}
	kept.OtherKeys = view.holder.Keys.Without(topology.IDs{kept.Claim.Key})

	grant := granting{view: &view}
	if plan.Claim == kept.Claim {
		grant.before = view.holder.RuleIDs
	}
	if plan, err = grant.converge(ctx, plan); err == nil && moved {
		err = o.DestroyAccess(ctx, spec, *prior)
	}
	if err != nil {
		// A state describes one region. After a failed move that is the old one, and the next apply takes over the rest.
		if grant.untouched() || o.rollback(ctx, grant.undo) || moved {
			return prior, err
		}
		kept.Grants = remembering(kept.Grants, grant.taken())
		return &kept, err
	}
	releases := view.releases(plan)
	if err := release(ctx, client, plan.Claim.Token, releases); err != nil {
		kept.Grants = remembering(plan.Grants, releases)
		return &kept, err
	}
	o.warn(wiring.Takeover(topology.Keys(grant.overwritten()))...)
	o.warn(plan.Rivals(view.in.Rules)...)
	return &AccessState{Anchor: anchorOf(cluster), PrimaryID: cluster.PrimaryID, Claim: plan.Claim, Grants: plan.Grants}, nil
}

// RefreshAccess returns the state, nil if the resource is gone, and what an apply would do.
func (o *Op) RefreshAccess(ctx context.Context, spec AccessSpec, state AccessState) (*AccessState, []string, error) {
	visit, err := o.revisit(ctx, spec.Target, state.Anchor, spec.Sources.Primary)
	if err != nil {
		return nil, nil, err
	}
	if visit.gone {
		// A rule of ours may be what keeps the cluster's group from being deleted.
		if releases, err := heldRules(ctx, visit.client, state.holder(), 0); err != nil || len(releases) == 0 {
			return nil, nil, err
		}
	}
	if visit.obstacle != "" {
		return &state, []string{visit.obstacle}, nil
	}
	view := accessView{client: visit.client, spec: spec, cluster: visit.cluster, holder: state.holder()}
	plan, err := o.planAccess(ctx, &view, 0)
	if err == nil && (!plan.Settled() || len(view.releases(plan)) > 0) {
		err = awsapi.Linger(ctx, settleTime, func() (done bool, err error) {
			plan, err = view.replan(ctx)
			return plan.Settled() && len(view.releases(plan)) == 0, err
		})
	}
	if isProblem(err) {
		// A refresh that failed here would also block the corrected configuration, and destroy.
		o.warnIfApplyWouldFail(err)
		return &state, []string{err.Error()}, nil
	}
	if err != nil {
		return nil, nil, err
	}
	releases := view.releases(plan)
	o.warn(plan.Losses(state.Grants, view.in)...)
	state.Grants, state.PrimaryID = remembering(plan.Grants, releases), visit.cluster.PrimaryID
	return &state, append(plan.Describe(), lines(releases)...), nil
}

// DestroyAccess gives up every claim. It needs neither the cluster nor the endpoints.
func (o *Op) DestroyAccess(ctx context.Context, _ AccessSpec, state AccessState) error {
	client, err := o.Session.Client(ctx, state.Region)
	if err != nil {
		return err
	}
	releases, err := heldRules(ctx, client, state.holder(), settleTime)
	switch {
	case err != nil:
		return err
	case len(releases) == 0:
		return state.checkAccount(ctx, client)
	}
	return release(ctx, client, state.Claim.Token, releases)
}
