package awsapi

import (
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	astypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

var refreshUnderWay = []astypes.InstanceRefreshStatus{
	astypes.InstanceRefreshStatusPending, astypes.InstanceRefreshStatusInProgress, astypes.InstanceRefreshStatusBaking,
	astypes.InstanceRefreshStatusCancelling, astypes.InstanceRefreshStatusRollbackInProgress,
}

// Refreshing returns the self-managed pools' Auto Scaling groups that an instance refresh is moving to a desired
// configuration. Such a group names its old template until the refresh succeeds, so its new nodes look stale. Only a pool
// with stale nodes costs a call.
func (c *Client) Refreshing(ctx context.Context, pools []topology.Pool) (topology.IDs, error) {
	var suspects []string
	for _, pool := range pools {
		if pool.Kind == topology.SelfManaged && slices.ContainsFunc(pool.Nodes, topology.Node.Stale) {
			suspects = append(suspects, pool.Name)
		}
	}
	names, err := gather(ctx, suspects, func(ctx context.Context, name string) ([]string, error) {
		refreshes, err := c.latestRefreshes(ctx, name)
		if !slices.ContainsFunc(refreshes, func(refresh astypes.InstanceRefresh) bool {
			return refresh.DesiredConfiguration != nil && slices.Contains(refreshUnderWay, refresh.Status)
		}) {
			return nil, err
		}
		return []string{name}, nil
	})
	return topology.NewIDs(names...), err
}

// latestRefreshes stops at the first page that holds any: the newest come first, and only one runs at a time.
func (c *Client) latestRefreshes(ctx context.Context, group string) ([]astypes.InstanceRefresh, error) {
	return paged(func(token *string) ([]astypes.InstanceRefresh, *string, error) {
		out, err := c.describeRefreshes(ctx, &autoscaling.DescribeInstanceRefreshesInput{
			AutoScalingGroupName: &group, NextToken: token, MaxRecords: aws.Int32(smallPageSize),
		})
		switch {
		case err != nil:
			return nil, nil, err
		case len(out.InstanceRefreshes) > 0:
			return out.InstanceRefreshes, nil, nil
		}
		return nil, out.NextToken, nil
	})
}
