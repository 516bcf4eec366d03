// Package cleanup removes what a deleted cluster left in its VPC. Package holders decides what that is.
package cleanup

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/ekssg/terraform-provider-ekssg/internal/awsapi"
	"github.com/ekssg/terraform-provider-ekssg/internal/engine"
	"github.com/ekssg/terraform-provider-ekssg/internal/engine/inspect"
	"github.com/ekssg/terraform-provider-ekssg/internal/holders"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

// Spec is what a user asks for. The question's VPC may be empty when there are subnets to find it by.
type Spec struct {
	holders.Question
	Region    string
	SubnetIDs topology.IDs
}

// State is whose leftovers a destroy removes, and the only place where it removes any.
type State struct {
	Account, Region, VPCID, Cluster string
}

// Record finds where the cluster is, or will be, and writes nothing. prior is nil the first time.
func Record(ctx context.Context, op *engine.Op, spec Spec, prior *State) (State, error) {
	client, err := op.Client(ctx, engine.Target{Region: spec.Region})
	if err != nil {
		return State{}, err
	}
	state := State{Region: client.Region, Cluster: spec.Cluster}
	if prior != nil {
		if err := CheckAccount(ctx, op, *prior); err != nil {
			return State{}, err
		}
	}
	if state.Account, err = client.Account(ctx); err != nil {
		return State{}, fmt.Errorf("finding whose credentials these are: %w", err)
	}
	if state.VPCID, err = findVPC(ctx, client, spec, state.Account); err != nil {
		return State{}, err
	}
	switch {
	case prior == nil:
		warnOfLikelyFailure(ctx, op, client, state)
	case *prior != state:
		op.Warn(topology.Problemf("The former cluster will not be cleaned up",
			"This clean-up was for cluster %s in %s, and is now for cluster %s in %s. "+
				"To remove what the former leaves, apply and destroy a second clean-up for it once it is gone.",
			prior.Cluster, prior.VPCID, state.Cluster, state.VPCID))
	}
	return state, nil
}

// CheckAccount fails when the credentials are not for the recorded account.
func CheckAccount(ctx context.Context, op *engine.Op, state State) error {
	client, err := op.Session.Client(ctx, state.Region)
	if err != nil {
		return err
	}
	return engine.Anchor{Account: state.Account, Region: state.Region}.CheckAccount(ctx, client)
}

func findVPC(ctx context.Context, client *awsapi.Client, spec Spec, account string) (string, error) {
	if len(spec.SubnetIDs) == 0 {
		return spec.VPCID, checkVPC(ctx, client, spec.VPCID, account)
	}
	var bySubnet map[string]string
	err := awsapi.AwaitUpTo(ctx, engine.AppearTime, func() (done bool, err error) {
		bySubnet, err = client.SubnetVPCs(ctx, spec.SubnetIDs)
		return len(bySubnet) == len(spec.SubnetIDs), err
	})
	vpcs := topology.NewIDs(slices.Collect(maps.Values(bySubnet))...)
	switch missing := spec.SubnetIDs.Without(topology.Keys(bySubnet)); {
	case err != nil:
		return "", fmt.Errorf("reading subnets %s: %w", spec.SubnetIDs.Brief(), err)
	case len(missing) > 0:
		return "", topology.Problemf("Subnet not found",
			"Account %s has no subnet %s in %s. Check the ID and the region. If the subnets are already deleted, give the VPC's ID instead.",
			account, missing.Brief(), client.Region)
	case len(vpcs) > 1:
		return "", topology.Problemf("The subnets are in several VPCs", "They are in %s, but a cluster has one VPC. List only that cluster's subnets.", vpcs)
	case spec.VPCID != "" && spec.VPCID != vpcs[0]:
		return "", topology.Problemf("The subnets are in another VPC", "They are in %s, not in %s. Correct the subnets or the VPC's ID.", vpcs[0], spec.VPCID)
	}
	return vpcs[0], nil
}

// checkVPC looks for any group of the VPC, since every VPC has one, so that no permission to describe VPCs is needed.
func checkVPC(ctx context.Context, client *awsapi.Client, vpcID, account string) error {
	if vpcID == "" {
		return topology.Problemf("No VPC to clean up", "Give the cluster's subnets, or the ID of its VPC.")
	}
	var groups topology.Groups
	err := awsapi.AwaitUpTo(ctx, engine.AppearTime, func() (done bool, err error) {
		groups, err = client.Groups(ctx, awsapi.ByVPC(vpcID))
		return len(groups) > 0, err
	})
	switch {
	case err != nil:
		return fmt.Errorf("reading the groups of %s: %w", vpcID, err)
	case len(groups) == 0:
		return topology.Problemf("VPC not found", "Account %s has no security group in a VPC %s in %s. Check the ID and the region.", account, vpcID, client.Region)
	}
	return nil
}

// warnOfLikelyFailure says now what would otherwise show only in the middle of a destroy.
func warnOfLikelyFailure(ctx context.Context, op *engine.Op, client *awsapi.Client, state State) {
	switch cluster, err := inspect.ClusterOrNil(ctx, client, topology.ClusterRef{Name: state.Cluster}); {
	case err != nil:
		op.Warn(topology.Problemf("The clean-up may fail",
			"It deletes nothing until EKS says that cluster %s is gone, and EKS could not be asked. %s", state.Cluster, engine.Explain(err).Detail))
	case cluster != nil && cluster.VPCID != "" && cluster.VPCID != state.VPCID:
		op.Warn(topology.Problemf("The cluster is in another VPC",
			"Cluster %s is in %s, but the clean-up will look only in %s. Unless the cluster is moving there, correct the subnets.", state.Cluster, cluster.VPCID, state.VPCID))
	}
}
