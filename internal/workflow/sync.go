package workflow

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/hashicorp/terraform-plugin-log/tflog"
	"golang.org/x/sync/errgroup"

	"github.com/ekssg/terraform-provider-ekssg/internal/awsapi"
	"github.com/ekssg/terraform-provider-ekssg/internal/controllers"
	"github.com/ekssg/terraform-provider-ekssg/internal/nodes"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

// syncBatch is how many nodes are re-read and then edited together. An edit
// replaces all of an interface's groups, so what it builds on must be fresh.
const syncBatch = 50

// SyncSpec is the configuration of ekssg_node_sync.
type SyncSpec struct {
	Target
	Policy nodes.SyncPolicy
}

// SyncState is what ekssg_node_sync remembers.
type SyncState struct {
	Anchor
	SyncedIDs topology.IDs
}

func planSync(ctx context.Context, client *awsapi.Client, cluster topology.Cluster, policy nodes.SyncPolicy) (nodes.SyncPlan, error) {
	compute, err := client.Compute(ctx, cluster, awsapi.ComputeScope{})
	if err != nil {
		return nodes.SyncPlan{}, fmt.Errorf("reading the nodes of cluster %s: %w", cluster.Name, err)
	}
	return nodes.PlanSync(policy, nodes.Pools(cluster, compute)), nil
}

// checkedSync makes every check that must precede the first write.
func (o *Op) checkedSync(ctx context.Context, client *awsapi.Client, cluster topology.Cluster, policy nodes.SyncPolicy) (nodes.SyncPlan, error) {
	plan, err := planSync(ctx, client, cluster, policy)
	if err != nil {
		return plan, err
	}
	o.warn(plan.Skipped...)
	groups, err := readGroups(ctx, client, plan.GroupIDs())
	if err != nil {
		return plan, err
	}
	return plan, plan.Guard(controllers.Judge{Cluster: cluster.Name, Groups: groups})
}

// PreviewSync warns of what ApplySync would do now.
func (o *Op) PreviewSync(ctx context.Context, spec SyncSpec, _ *SyncState) {
	client, cluster, err := o.peek(ctx, spec.Target, false)
	var plan nodes.SyncPlan
	if err == nil {
		plan, err = o.checkedSync(ctx, client, cluster, spec.Policy)
	}
	o.warnIfApplyWouldFail(err)
	o.warnOfChanges("Node changes for cluster "+cluster.Name, plan.Describe())
}

// ApplySync edits the stale nodes. With an error it returns the state to keep,
// which is prior when no node was changed. Finished nodes are not rolled back.
func (o *Op) ApplySync(ctx context.Context, spec SyncSpec, prior *SyncState) (*SyncState, error) {
	client, cluster, err := o.open(ctx, spec.Target, false)
	if err != nil {
		return prior, err
	}
	plan, err := o.checkedSync(ctx, client, cluster, spec.Policy)
	if err != nil {
		return prior, err
	}
	run := syncRun{client: client}
	err = run.all(ctx, plan.Edits)
	if err != nil && len(run.done) == 0 {
		return prior, err
	}
	state := &SyncState{Anchor: anchorOf(cluster), SyncedIDs: topology.IDs{}}
	for _, edit := range run.done {
		state.SyncedIDs = append(state.SyncedIDs, edit.InstanceID)
	}
	slices.Sort(state.SyncedIDs)
	return state, err
}

// RefreshSync returns the state, nil if the cluster is gone, and what an apply would do.
func (o *Op) RefreshSync(ctx context.Context, spec SyncSpec, state SyncState) (*SyncState, []string, error) {
	visit, err := o.revisit(ctx, spec.Target, state.Anchor, false)
	switch {
	case err != nil || visit.gone:
		return nil, nil, err
	case visit.obstacle != "":
		return &state, []string{visit.obstacle}, nil
	}
	var plan nodes.SyncPlan
	err = awsapi.Linger(ctx, settleTime, func() (done bool, err error) {
		plan, err = planSync(ctx, visit.client, visit.cluster, spec.Policy)
		return !slices.ContainsFunc(plan.Edits, func(e nodes.Edit) bool { return state.SyncedIDs.Has(e.InstanceID) }), err
	})
	return &state, plan.Describe(), err
}

type syncRun struct {
	client *awsapi.Client
	mu     sync.Mutex
	done   []nodes.Edit
	// overQuota describes each node that cannot take more groups.
	overQuota []string
}

func (r *syncRun) all(ctx context.Context, edits []nodes.Edit) error {
	for batch := range slices.Chunk(edits, syncBatch) {
		if err := r.batch(ctx, batch); err != nil {
			return fmt.Errorf("after %d of %s: %w", len(r.done), topology.Count(len(edits), "node"), err)
		}
		tflog.Info(ctx, fmt.Sprintf("Synced %d of %s", len(r.done), topology.Count(len(edits), "node")))
	}
	err := awsapi.Confirm(ctx, "the nodes to show their new groups", func() (bool, error) {
		unfinished, err := r.unfinished(ctx, r.done)
		return len(unfinished) == 0, err
	})
	if err != nil || len(r.overQuota) == 0 {
		return err
	}
	const shown = 20
	slices.Sort(r.overQuota)
	return topology.Problemf("Too many groups for an interface",
		"EC2 refused %s; %d others were synced. Name fewer groups in the template, set remove_extra = true, "+
			"or raise the VPC quota \"Security groups per network interface\".\n\n%s",
		topology.Count(len(r.overQuota), "node"), len(r.done), strings.Join(r.overQuota[:min(shown, len(r.overQuota))], "\n"))
}

// unfinished returns the edits that their nodes still need, with the groups that those have now.
func (r *syncRun) unfinished(ctx context.Context, edits []nodes.Edit) ([]nodes.Edit, error) {
	byInterface := make(map[string]nodes.Edit, len(edits))
	for _, edit := range edits {
		byInterface[edit.InterfaceID] = edit
	}
	interfaces, err := r.client.Interfaces(ctx, awsapi.ByInterface(topology.Keys(byInterface)...))
	if err != nil {
		return nil, fmt.Errorf("reading the nodes' interfaces: %w", err)
	}
	var needed []nodes.Edit
	for _, iface := range interfaces {
		edit := byInterface[iface.ID]
		if edit.Current = iface.GroupIDs; iface.InstanceID == edit.InstanceID && !slices.Equal(edit.Target(), edit.Current) {
			needed = append(needed, edit)
		}
	}
	return needed, nil
}

func (r *syncRun) batch(ctx context.Context, edits []nodes.Edit) error {
	edits, err := r.unfinished(ctx, edits)
	if err != nil {
		return err
	}
	// A failure starts no further edit but lets those under way finish, so that their outcome is known.
	group, failed := errgroup.WithContext(ctx)
	group.SetLimit(awsapi.Concurrency)
	for _, edit := range edits {
		group.Go(func() error {
			if failed.Err() != nil {
				return ctx.Err()
			}
			return r.edit(ctx, edit)
		})
	}
	return group.Wait()
}

func (r *syncRun) edit(ctx context.Context, edit nodes.Edit) error {
	err := r.client.SetInterfaceGroups(ctx, edit.InterfaceID, edit.Target())
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case err == nil:
		r.done = append(r.done, edit)
	case awsapi.HasCode(err, awsapi.CodeInterfaceQuota, awsapi.CodeInstanceQuota):
		r.overQuota = append(r.overQuota, fmt.Sprintf("%s (%s) would have %d groups", edit.InstanceID, edit.InterfaceID, len(edit.Target())))
	case !awsapi.HasCode(err, awsapi.CodeInterfaceNotFound, awsapi.CodeInstanceNotFound):
		return fmt.Errorf("changing the groups of node %s (%s): %w", edit.InstanceID, edit.InterfaceID, err)
	}
	return nil
}
