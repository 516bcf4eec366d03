package awsapi

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

// liveStates includes stopped instances: those of a warm pool come back with the groups they had.
var liveStates = Filter{"instance-state-name", []string{"pending", "running", "stopping", "stopped"}}

// clusterInstances returns a cluster's instances. Filters on different tags
// cannot be ORed, so it asks for any of the keys and checks the values here.
func (c *Client) clusterInstances(ctx context.Context, cluster topology.Cluster, bare bool) ([]topology.Instance, error) {
	describe := c.describeInstances
	if bare {
		describe = c.describeBare
	}
	return listInstances(ctx, describe, func(i topology.Instance) bool { return i.Clusters.Has(cluster.Name) },
		ByTagKey(topology.MembershipKeys(cluster.Name)...), ByVPC(cluster.VPCID).literal(), liveStates.literal())
}

// InstanceClusters returns the clusters that each visible instance is a node of.
func (c *Client) InstanceClusters(ctx context.Context, ids topology.IDs) (map[string]topology.IDs, error) {
	instances, err := listInstances(ctx, c.describeBare, func(topology.Instance) bool { return true }, Filter{"instance-id", ids})
	clusters := make(map[string]topology.IDs, len(instances))
	for _, instance := range instances {
		clusters[instance.ID] = instance.Clusters
	}
	return clusters, err
}

func listInstances(ctx context.Context, describe call[ec2.DescribeInstancesInput, ec2.DescribeInstancesOutput],
	keep func(topology.Instance) bool, split Filter, fixed ...ec2types.Filter,
) ([]topology.Instance, error) {
	instances, err := includingHidden(func(include *bool) ([]topology.Instance, error) {
		return list(ctx, func(ctx context.Context, filters []ec2types.Filter, token *string) ([]topology.Instance, *string, error) {
			out, err := describe(ctx, &ec2.DescribeInstancesInput{
				Filters: filters, NextToken: token, MaxResults: aws.Int32(ec2PageSize), IncludeManagedResources: include,
			})
			if err != nil {
				return nil, nil, err
			}
			var kept []topology.Instance
			for _, reservation := range out.Reservations {
				for i := range reservation.Instances {
					if instance := instanceFrom(&reservation.Instances[i]); keep(instance) {
						kept = append(kept, instance)
					}
				}
			}
			return kept, out.NextToken, nil
		}, split, fixed...)
	})
	return inOrder(instances, func(i topology.Instance) string { return i.ID }), err
}

// instancesReply and instanceInterfaces list every field that instanceFrom reads. No other is decoded.
func instancesReply(more ...shape) shape {
	return element("", "nextToken", itemSet("reservationSet", "",
		itemSet("instancesSet", "instanceId instanceType", append(more, itemSet("tagSet", "key value"))...)))
}

var instanceInterfaces = itemSet("networkInterfaceSet", "networkInterfaceId subnetId privateIpAddress interfaceType description",
	itemSet("groupSet", "groupId groupName"), itemSet("ipv6AddressesSet", "ipv6Address"),
	element("attachment", "networkCardIndex deviceIndex"))

func instanceFrom(found *ec2types.Instance) topology.Instance {
	tags := tagsFrom(found.Tags)
	instance := topology.Instance{
		ID: aws.ToString(found.InstanceId), Type: string(found.InstanceType), Origin: topology.OriginOf(tags), Clusters: tags.Clusters(),
	}
	for _, n := range found.NetworkInterfaces {
		iface := topology.Interface{
			ID: aws.ToString(n.NetworkInterfaceId), SubnetID: aws.ToString(n.SubnetId), GroupIDs: groupIDsFrom(n.Groups),
			InstanceID: instance.ID, Addresses: withAddress(nil, n.PrivateIpAddress), Primary: len(found.NetworkInterfaces) == 1,
		}
		for _, address := range n.Ipv6Addresses {
			iface.Addresses = withAddress(iface.Addresses, address.Ipv6Address)
		}
		if n.Attachment != nil {
			iface.Primary = isFirst(n.Attachment.NetworkCardIndex, n.Attachment.DeviceIndex)
		}
		for _, group := range n.Groups {
			if (topology.Group{Name: aws.ToString(group.GroupName)}).IsFirewallManaged() {
				instance.FirewallManaged = instance.FirewallManaged.With(aws.ToString(group.GroupId))
			}
		}
		iface.Classify(aws.ToString(n.InterfaceType), aws.ToString(n.Description), nil)
		instance.Interfaces = append(instance.Interfaces, iface)
	}
	return instance
}
