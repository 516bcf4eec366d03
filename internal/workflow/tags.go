package workflow

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/ekssg/terraform-provider-ekssg/internal/awsapi"
	"github.com/ekssg/terraform-provider-ekssg/internal/tagging"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

// TagsSpec is the configuration of ekssg_tags.
type TagsSpec struct {
	Target
	Groups               topology.Selection
	Policy               tagging.Policy
	Keep, AllowAmbiguous bool
}

// TagsState is what ekssg_tags remembers.
type TagsState struct {
	Anchor
	Ledger    tagging.Ledger
	Effective map[string]topology.Tags
}

func (s TagsSpec) input(cluster topology.Cluster, ledger tagging.Ledger) tagging.Input {
	return tagging.Input{Policy: s.Policy, Cluster: cluster, Selected: s.Groups.Resolve(cluster), Ledger: ledger, Keep: s.Keep}
}

// ledgerAt returns the part of a state, which may be nil, that concerns the cluster's account and region.
func (s *TagsState) ledgerAt(cluster topology.Cluster) tagging.Ledger {
	if s == nil || s.elsewhere(anchorOf(cluster)) {
		return nil
	}
	return s.Ledger
}

func readTagged(ctx context.Context, client *awsapi.Client, in *tagging.Input) (err error) {
	ids := in.Selected.With(topology.Keys(in.Ledger)...)
	if in.Groups, err = client.Groups(ctx, awsapi.ByGroup(ids...)); err != nil {
		return fmt.Errorf("reading %s: %w", ids.Brief(), err)
	}
	return nil
}

// readSettled reads the groups, doubting for a moment tags that are not as we
// left them, and waiting up to patience for the required groups to appear.
func readSettled(ctx context.Context, client *awsapi.Client, in *tagging.Input, required topology.IDs, patience time.Duration) error {
	start := time.Now()
	return awsapi.Linger(ctx, max(patience, settleTime), func() (bool, error) {
		err := readTagged(ctx, client, in)
		found := topology.Keys(in.Groups)
		doubtful := in.Ledger.Contradicted(in.Groups) || len(in.Selected.Without(found)) > 0
		return len(required.Without(found)) == 0 && (!doubtful || time.Since(start) > settleTime), err
	})
}

// planTags makes every check that must precede the first write.
func (o *Op) planTags(ctx context.Context, client *awsapi.Client, spec TagsSpec, in *tagging.Input) (tagging.Plan, error) {
	if err := o.checkSelected(spec.Groups, in.Cluster, in.Groups); err != nil {
		return tagging.Plan{}, err
	}
	plan, err := tagging.Decide(*in)
	if err != nil {
		return plan, err
	}
	if plan, err = guardTags(ctx, client, plan, in.Groups, spec.AllowAmbiguous); err != nil {
		return plan, err
	}
	o.warn(plan.Skipped...)
	o.warn(plan.Cautions(in.Cluster)...)
	return plan, nil
}

// checkSelected fails when a selected group does not exist. A deleted
// additional group is only a warning: the user did not name it.
func (o *Op) checkSelected(selection topology.Selection, cluster topology.Cluster, groups topology.Groups) error {
	missing := selection.Resolve(cluster).Without(topology.Keys(groups))
	if named := missing.Where(selection.IDs.Has); len(named) > 0 {
		return topology.Problemf("Security group not found",
			"%s cannot be seen in account %s, region %s. Check the ID; a group of another account needs a provider for that account.",
			named, cluster.Account, cluster.Region)
	}
	if missing.Has(cluster.PrimaryID) {
		return primaryDeleted(cluster)
	}
	if len(missing) > 0 {
		o.warn(additionalDeleted(cluster, missing))
	}
	return nil
}

func requiredGroups(selection topology.Selection, cluster topology.Cluster) topology.IDs {
	selection.Additional = false
	return selection.Resolve(cluster)
}

// PreviewTags warns of what ApplyTags would do now.
func (o *Op) PreviewTags(ctx context.Context, spec TagsSpec, prior *TagsState) {
	client, cluster, err := o.peek(ctx, spec.Target, spec.Groups.Primary)
	in := spec.input(cluster, prior.ledgerAt(cluster))
	if err == nil {
		err = readTagged(ctx, client, &in)
	}
	var plan tagging.Plan
	if err == nil {
		plan, err = o.planTags(ctx, client, spec, &in)
	}
	o.warnIfApplyWouldFail(err)
	o.warnOfChanges("Tag changes for cluster "+cluster.Name, lines(plan.Changes))
}

// ApplyTags creates the resource, when prior is nil, or updates it. With an
// error it returns the state to keep, which is nil when a create left nothing behind.
func (o *Op) ApplyTags(ctx context.Context, spec TagsSpec, prior *TagsState) (*TagsState, error) {
	client, cluster, err := o.open(ctx, spec.Target, spec.Groups.Primary)
	if err != nil {
		return prior, err
	}
	in := spec.input(cluster, prior.ledgerAt(cluster))
	if err := readSettled(ctx, client, &in, requiredGroups(spec.Groups, cluster), appearTime); err != nil {
		return prior, err
	}
	plan, err := o.planTags(ctx, client, spec, &in)
	if err != nil {
		return prior, err
	}
	kept := &TagsState{Anchor: anchorOf(cluster)}
	switch {
	case prior == nil:
	case prior.elsewhere(kept.Anchor):
		if err := o.DestroyTags(ctx, spec, *prior); err != nil {
			return prior, err
		}
	default:
		kept = new(*prior)
	}

	attempted, err := writeTags(ctx, client, in.Groups, plan.Changes)
	if err == nil {
		return &TagsState{Anchor: anchorOf(cluster), Ledger: plan.Ledger, Effective: plan.Effective}, nil
	}
	if prior == nil && (len(attempted) == 0 || o.rollback(ctx, func(ctx context.Context) error {
		return undoTags(ctx, client, in.Groups, attempted)
	})) {
		return nil, err
	}
	kept.Ledger = in.Ledger.Unfinished(attempted)
	return kept, err
}

// RefreshTags returns the state, nil if the resource is gone, and what an apply would do.
func (o *Op) RefreshTags(ctx context.Context, spec TagsSpec, state TagsState) (*TagsState, []string, error) {
	visit, err := o.revisit(ctx, spec.Target, state.Anchor, spec.Groups.Primary)
	if err != nil {
		return nil, nil, err
	}
	if visit.gone {
		// Dropping the resource would lose the originals of groups that outlive the cluster.
		in := tagging.Input{Ledger: state.Ledger}
		if err := readTagged(ctx, visit.client, &in); err != nil || len(in.Groups) == 0 {
			return nil, nil, err
		}
	}
	if visit.obstacle != "" {
		return &state, []string{visit.obstacle}, nil
	}
	in := spec.input(visit.cluster, state.Ledger)
	var plan tagging.Plan
	var refusal error
	err = awsapi.Linger(ctx, settleTime, func() (bool, error) {
		if err := readTagged(ctx, visit.client, &in); err != nil {
			return false, err
		}
		plan, refusal = tagging.Decide(in)
		clean := refusal == nil && len(plan.Changes) == 0
		return (clean || !in.Ledger.Contradicted(in.Groups)) && len(requiredGroups(spec.Groups, in.Cluster).Without(topology.Keys(in.Groups))) == 0, nil
	})
	if err != nil {
		return nil, nil, err
	}
	// A refresh that failed here would also block the corrected configuration, and destroy.
	if refusal = cmp.Or(o.checkSelected(spec.Groups, in.Cluster, in.Groups), refusal); refusal != nil {
		return &state, []string{refusal.Error()}, nil
	}
	o.warn(plan.Reverts(state.Ledger, in.Cluster)...)
	state.Effective = plan.Before()
	return &state, lines(plan.Changes), nil
}

// DestroyTags puts the originals back. After a failure the same state serves for another try.
func (o *Op) DestroyTags(ctx context.Context, spec TagsSpec, state TagsState) error {
	if spec.Keep || len(state.Ledger) == 0 {
		return nil
	}
	client, err := o.Session.Client(ctx, state.Region)
	if err != nil {
		return err
	}
	in := tagging.Input{Ledger: state.Ledger}
	if err := readSettled(ctx, client, &in, nil, 0); err != nil {
		return err
	}
	if len(in.Groups) < len(in.Ledger) {
		if err := state.checkAccount(ctx, client); err != nil {
			return err
		}
	}
	plan, err := o.planTags(ctx, client, TagsSpec{}, &in)
	if err != nil {
		return err
	}
	_, err = writeTags(ctx, client, in.Groups, plan.Changes)
	return err
}
