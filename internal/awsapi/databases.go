package awsapi

import (
	"context"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/rds"
	rdstypes "github.com/aws/aws-sdk-go-v2/service/rds/types"

	"github.com/ekssg/terraform-provider-ekssg/internal/lists"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

// Databases returns the RDS instances, clusters and proxies that have one of the host names or ARNs, in order of ARN. RDS
// cannot filter by host name, so it lists each kind that the form of some name calls for.
func (c *Client) Databases(ctx context.Context, names topology.IDs) ([]topology.Database, error) {
	var wantInstances, wantClusters, wantProxies bool
	for _, name := range lists.Map(names, strings.ToLower) {
		proxy := strings.Contains(name, ".proxy-") || strings.Contains(name, ":db-proxy:")
		cluster := strings.Contains(name, ".cluster-") || strings.Contains(name, ":cluster:")
		wantInstances, wantClusters, wantProxies = wantInstances || !proxy, wantClusters || cluster, wantProxies || proxy
	}
	var instances []rdstypes.DBInstance
	var clusters []rdstypes.DBCluster
	var proxies []rdstypes.DBProxy
	err := Together(ctx,
		listIf(wantInstances, &instances, func(ctx context.Context, marker *string) ([]rdstypes.DBInstance, *string, error) {
			out, err := c.describeDBInstances(ctx, &rds.DescribeDBInstancesInput{Marker: marker})
			if err != nil {
				return nil, nil, err
			}
			return out.DBInstances, out.Marker, nil
		}),
		listIf(wantClusters, &clusters, func(ctx context.Context, marker *string) ([]rdstypes.DBCluster, *string, error) {
			out, err := c.describeDBClusters(ctx, &rds.DescribeDBClustersInput{Marker: marker})
			if err != nil {
				return nil, nil, err
			}
			return out.DBClusters, out.Marker, nil
		}),
		listIf(wantProxies, &proxies, func(ctx context.Context, marker *string) ([]rdstypes.DBProxy, *string, error) {
			out, err := c.describeDBProxies(ctx, &rds.DescribeDBProxiesInput{Marker: marker})
			if err != nil {
				return nil, nil, err
			}
			return out.DBProxies, out.Marker, nil
		}))
	if err != nil {
		return nil, err
	}
	all := slices.Concat(lists.Map(instances, databaseFrom), lists.Map(proxies, proxyFrom), databaseClusters(clusters, instances))
	named := lists.Where(all, func(d topology.Database) bool { return slices.ContainsFunc(names, d.Named) })
	return inOrder(named, func(d topology.Database) string { return d.ARN }), nil
}

// listIf returns the step that reads a listing, if it is wanted.
func listIf[T any](wanted bool, items *[]T, fetch func(ctx context.Context, marker *string) ([]T, *string, error)) func(context.Context) error {
	return func(ctx context.Context) (err error) {
		if wanted {
			*items, err = paged(func(marker *string) ([]T, *string, error) { return fetch(ctx, marker) })
		}
		return err
	}
}

func databaseFrom(found rdstypes.DBInstance) topology.Database {
	database := topology.Database{ARN: aws.ToString(found.DBInstanceArn), GroupIDs: memberships(found.VpcSecurityGroups)}
	if endpoint := found.Endpoint; endpoint != nil {
		database.Hosts, database.Port = hosts(aws.ToString(endpoint.Address)), aws.ToInt32(endpoint.Port)
	}
	if group := found.DBSubnetGroup; group != nil {
		database.VPCID = aws.ToString(group.VpcId)
		database.SubnetIDs = topology.NewIDs(lists.Map(group.Subnets, func(s rdstypes.Subnet) string { return aws.ToString(s.SubnetIdentifier) })...)
	}
	return database
}

// databaseClusters takes each cluster's VPC and subnets from one of its instances, since its own listing lacks them.
func databaseClusters(clusters []rdstypes.DBCluster, instances []rdstypes.DBInstance) []topology.Database {
	member := map[string]topology.Database{}
	for _, instance := range instances {
		member[aws.ToString(instance.DBClusterIdentifier)] = databaseFrom(instance)
	}
	return lists.Map(clusters, func(found rdstypes.DBCluster) topology.Database {
		placed := member[aws.ToString(found.DBClusterIdentifier)]
		return topology.Database{
			ARN: aws.ToString(found.DBClusterArn), VPCID: placed.VPCID, SubnetIDs: placed.SubnetIDs, GroupIDs: memberships(found.VpcSecurityGroups),
			Hosts: hosts(append(found.CustomEndpoints, aws.ToString(found.Endpoint), aws.ToString(found.ReaderEndpoint))...), Port: aws.ToInt32(found.Port),
		}
	})
}

func proxyFrom(found rdstypes.DBProxy) topology.Database {
	return topology.Database{
		ARN: aws.ToString(found.DBProxyArn), VPCID: aws.ToString(found.VpcId), Hosts: hosts(aws.ToString(found.Endpoint)),
		GroupIDs: topology.NewIDs(found.VpcSecurityGroupIds...), SubnetIDs: topology.NewIDs(found.VpcSubnetIds...),
	}
}

func hosts(names ...string) topology.IDs {
	return topology.NewIDs(lists.Map(names, strings.ToLower)...)
}

func memberships(groups []rdstypes.VpcSecurityGroupMembership) topology.IDs {
	staying := lists.Where(groups, func(g rdstypes.VpcSecurityGroupMembership) bool { return aws.ToString(g.Status) != "removing" })
	return topology.NewIDs(lists.Map(staying, func(g rdstypes.VpcSecurityGroupMembership) string { return aws.ToString(g.VpcSecurityGroupId) })...)
}
