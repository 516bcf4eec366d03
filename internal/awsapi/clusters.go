package awsapi

import (
	"context"
	"errors"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

// ErrNoCluster is EKS's definite answer that this account and region have no such cluster.
var ErrNoCluster = errors.New("cluster not found")

func eksNotFound(err error) bool {
	return HasCode(err, "ResourceNotFoundException") ||
		HasCode(err, "ClientException") && strings.Contains(err.Error(), "No cluster found for name:")
}

// Cluster describes a cluster, or returns ErrNoCluster.
func (c *Client) Cluster(ctx context.Context, name string) (topology.Cluster, error) {
	out, err := c.describeCluster(ctx, &eks.DescribeClusterInput{Name: &name})
	switch {
	case eksNotFound(err):
		return topology.Cluster{}, ErrNoCluster
	case err != nil:
		return topology.Cluster{}, err
	case out.Cluster == nil:
		return topology.Cluster{}, errors.New("eks:DescribeCluster answered without a cluster; check the eks endpoint")
	}
	found := out.Cluster
	cluster := topology.Cluster{
		Name: name, ARN: aws.ToString(found.Arn), Region: c.Region, Status: string(found.Status),
		Tags: found.Tags, Connector: found.ConnectorConfig != nil,
	}
	if ref, err := topology.ParseClusterRef(cluster.ARN); err == nil {
		cluster.Account = ref.Account
	}
	if vpc := found.ResourcesVpcConfig; vpc != nil {
		cluster.VPCID, cluster.PrimaryID = aws.ToString(vpc.VpcId), aws.ToString(vpc.ClusterSecurityGroupId)
		cluster.AdditionalIDs, cluster.SubnetIDs = topology.NewIDs(vpc.SecurityGroupIds...), topology.NewIDs(vpc.SubnetIds...)
		cluster.PrivateAccess = vpc.EndpointPrivateAccess
	}
	if network := found.KubernetesNetworkConfig; network != nil {
		cluster.IPv6 = network.IpFamily == ekstypes.IpFamilyIpv6
	}
	if compute := found.ComputeConfig; compute != nil && aws.ToBool(compute.Enabled) {
		cluster.AutoModePools = topology.NewIDs(compute.NodePools...)
	}
	return cluster, nil
}

// ClusterNames lists the region's clusters.
func (c *Client) ClusterNames(ctx context.Context) (topology.IDs, error) {
	names, err := paged(func(token *string) ([]string, *string, error) {
		out, err := c.listClusters(ctx, &eks.ListClustersInput{NextToken: token, MaxResults: aws.Int32(smallPageSize)})
		if err != nil {
			return nil, nil, err
		}
		return out.Clusters, out.NextToken, nil
	})
	return topology.NewIDs(names...), err
}

func (c *Client) nodeGroups(ctx context.Context, cluster string) ([]topology.NodeGroup, error) {
	names, err := paged(func(token *string) ([]string, *string, error) {
		out, err := c.listNodegroups(ctx, &eks.ListNodegroupsInput{ClusterName: &cluster, NextToken: token, MaxResults: aws.Int32(smallPageSize)})
		if err != nil {
			return nil, nil, err
		}
		return out.Nodegroups, out.NextToken, nil
	})
	if err != nil {
		return nil, err
	}
	return gather(ctx, topology.NewIDs(names...), func(ctx context.Context, name string) ([]topology.NodeGroup, error) {
		out, err := c.describeNodegroup(ctx, &eks.DescribeNodegroupInput{ClusterName: &cluster, NodegroupName: &name})
		if err != nil || out.Nodegroup == nil {
			return nil, unlessGone(err)
		}
		return []topology.NodeGroup{nodeGroupFrom(name, out.Nodegroup)}, nil
	})
}

// unlessGone forgives something that was deleted between being listed and being described.
func unlessGone(err error) error {
	if eksNotFound(err) {
		return nil
	}
	return err
}

func nodeGroupFrom(name string, found *ekstypes.Nodegroup) topology.NodeGroup {
	group := topology.NodeGroup{Name: name, Status: string(found.Status), SubnetIDs: topology.NewIDs(found.Subnets...)}
	if template := found.LaunchTemplate; template != nil {
		group.Template = templateRef(template.Id, template.Name, template.Version)
	}
	if resources := found.Resources; resources != nil {
		group.RemoteAccess = aws.ToString(resources.RemoteAccessSecurityGroup)
		for _, scaling := range resources.AutoScalingGroups {
			group.ScalingGroups = group.ScalingGroups.With(aws.ToString(scaling.Name))
		}
	}
	return group
}

func (c *Client) fargateProfiles(ctx context.Context, cluster string) ([]topology.FargateProfile, error) {
	names, err := paged(func(token *string) ([]string, *string, error) {
		out, err := c.listFargateProfiles(ctx, &eks.ListFargateProfilesInput{ClusterName: &cluster, NextToken: token, MaxResults: aws.Int32(smallPageSize)})
		if err != nil {
			return nil, nil, err
		}
		return out.FargateProfileNames, out.NextToken, nil
	})
	if err != nil {
		return nil, err
	}
	return gather(ctx, topology.NewIDs(names...), func(ctx context.Context, name string) ([]topology.FargateProfile, error) {
		out, err := c.describeFargateProfile(ctx, &eks.DescribeFargateProfileInput{ClusterName: &cluster, FargateProfileName: &name})
		if err != nil || out.FargateProfile == nil {
			return nil, unlessGone(err)
		}
		return []topology.FargateProfile{{Name: name, SubnetIDs: topology.NewIDs(out.FargateProfile.Subnets...)}}, nil
	})
}
