//go:build acceptance

package account

import (
	"context"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	scalingtypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/iam"
)

// eksNotFound is the answer for something that went between being listed and being described.
const eksNotFound = "ResourceNotFoundException"

func (a *Account) scalingGroups(ctx context.Context) ([]object, error) {
	pages := autoscaling.NewDescribeAutoScalingGroupsPaginator(a.Scaling, &autoscaling.DescribeAutoScalingGroupsInput{
		Filters: []scalingtypes.Filter{{Name: new("tag-key"), Values: []string{Marker}}},
	})
	return collect(ctx, pages, func(page *autoscaling.DescribeAutoScalingGroupsOutput) (found []object, _ error) {
		for _, group := range page.AutoScalingGroups {
			tags := map[string]string{}
			for _, tag := range group.Tags {
				tags[aws.ToString(tag.Key)] = aws.ToString(tag.Value)
			}
			found = append(found, object{*group.AutoScalingGroupName, tags, func(ctx context.Context) error {
				_, err := a.Scaling.DeleteAutoScalingGroup(ctx, &autoscaling.DeleteAutoScalingGroupInput{
					AutoScalingGroupName: group.AutoScalingGroupName, ForceDelete: new(true),
				})
				return err
			}})
		}
		return found, nil
	})
}

func (a *Account) launchTemplates(ctx context.Context) ([]object, error) {
	pages := ec2.NewDescribeLaunchTemplatesPaginator(a.EC2, &ec2.DescribeLaunchTemplatesInput{Filters: withMarker})
	return collect(ctx, pages, func(page *ec2.DescribeLaunchTemplatesOutput) (found []object, _ error) {
		for _, template := range page.LaunchTemplates {
			found = append(found, object{*template.LaunchTemplateId, TagMap(template.Tags), func(ctx context.Context) error {
				_, err := a.EC2.DeleteLaunchTemplate(ctx, &ec2.DeleteLaunchTemplateInput{LaunchTemplateId: template.LaunchTemplateId})
				return err
			}})
		}
		return found, nil
	})
}

// clusters, like roles, cannot be listed by tag, so the name narrows down whose tags to read.
func (a *Account) clusters(ctx context.Context) ([]object, error) {
	return collect(ctx, eks.NewListClustersPaginator(a.EKS, &eks.ListClustersInput{}), func(page *eks.ListClustersOutput) (found []object, _ error) {
		for _, name := range page.Clusters {
			if !strings.HasPrefix(name, NamePrefix) {
				continue
			}
			out, err := a.EKS.DescribeCluster(ctx, &eks.DescribeClusterInput{Name: &name})
			if hasCode(err, eksNotFound) {
				continue
			} else if err != nil {
				return nil, err
			}
			found = append(found, object{name, out.Cluster.Tags, func(ctx context.Context) error {
				_, err := a.EKS.DeleteCluster(ctx, &eks.DeleteClusterInput{Name: &name})
				return err
			}})
		}
		return found, nil
	})
}

func (a *Account) nodeGroups(ctx context.Context) ([]object, error) {
	clusters, err := a.clusters(ctx)
	if err != nil {
		return nil, err
	}
	var all []object
	for _, cluster := range clusters {
		groups, err := a.nodeGroupsOf(ctx, cluster.id)
		if err != nil && !hasCode(err, eksNotFound) {
			return nil, err
		}
		all = append(all, groups...)
	}
	return all, nil
}

func (a *Account) nodeGroupsOf(ctx context.Context, cluster string) ([]object, error) {
	pages := eks.NewListNodegroupsPaginator(a.EKS, &eks.ListNodegroupsInput{ClusterName: &cluster})
	return collect(ctx, pages, func(page *eks.ListNodegroupsOutput) (found []object, _ error) {
		for _, name := range page.Nodegroups {
			out, err := a.EKS.DescribeNodegroup(ctx, &eks.DescribeNodegroupInput{ClusterName: &cluster, NodegroupName: &name})
			if hasCode(err, eksNotFound) {
				continue
			} else if err != nil {
				return nil, err
			}
			found = append(found, object{cluster + "/" + name, out.Nodegroup.Tags, func(ctx context.Context) error {
				_, err := a.EKS.DeleteNodegroup(ctx, &eks.DeleteNodegroupInput{ClusterName: &cluster, NodegroupName: &name})
				return err
			}})
		}
		return found, nil
	})
}

func (a *Account) roles(ctx context.Context) ([]object, error) {
	return collect(ctx, iam.NewListRolesPaginator(a.IAM, &iam.ListRolesInput{}), func(page *iam.ListRolesOutput) (found []object, _ error) {
		for _, role := range page.Roles {
			name := aws.ToString(role.RoleName)
			if !strings.HasPrefix(name, NamePrefix) {
				continue
			}
			out, err := a.IAM.ListRoleTags(ctx, &iam.ListRoleTagsInput{RoleName: &name})
			if hasCode(err, "NoSuchEntity") {
				continue
			} else if err != nil {
				return nil, err
			}
			tags := map[string]string{}
			for _, tag := range out.Tags {
				tags[aws.ToString(tag.Key)] = aws.ToString(tag.Value)
			}
			found = append(found, object{name, tags, func(ctx context.Context) error { return a.deleteRole(ctx, name) }})
		}
		return found, nil
	})
}

func (a *Account) deleteRole(ctx context.Context, name string) error {
	attached, err := a.IAM.ListAttachedRolePolicies(ctx, &iam.ListAttachedRolePoliciesInput{RoleName: &name})
	if err != nil {
		return err
	}
	for _, policy := range attached.AttachedPolicies {
		if _, err := a.IAM.DetachRolePolicy(ctx, &iam.DetachRolePolicyInput{RoleName: &name, PolicyArn: policy.PolicyArn}); err != nil {
			return err
		}
	}
	_, err = a.IAM.DeleteRole(ctx, &iam.DeleteRoleInput{RoleName: &name})
	return err
}
