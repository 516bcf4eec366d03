package awsapi

import (
	"context"
	"net/netip"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

// includingHidden makes a call with IncludeManagedResources, which shows Auto
// Mode's resources. An endpoint that does not know the parameter hides nothing.
func includingHidden[Out any](attempt func(include *bool) (Out, error)) (Out, error) {
	out, err := attempt(aws.Bool(true))
	if HasCode(err, "UnknownParameter", "InvalidParameter", "InvalidParameterValue") && strings.Contains(err.Error(), "IncludeManagedResources") {
		return attempt(nil)
	}
	return out, err
}

// Interfaces returns the interfaces that match, in order of ID.
func (c *Client) Interfaces(ctx context.Context, filter Filter) ([]topology.Interface, error) {
	interfaces, err := includingHidden(func(include *bool) ([]topology.Interface, error) {
		return list(ctx, func(ctx context.Context, filters []ec2types.Filter, token *string) ([]topology.Interface, *string, error) {
			out, err := c.describeInterfaces(ctx, &ec2.DescribeNetworkInterfacesInput{
				Filters: filters, NextToken: token, MaxResults: aws.Int32(ec2PageSize), IncludeManagedResources: include,
			})
			if err != nil {
				return nil, nil, err
			}
			return convert(out.NetworkInterfaces, interfaceFrom), out.NextToken, nil
		}, filter)
	})
	return inOrder(interfaces, func(n topology.Interface) string { return n.ID }), err
}

// interfacesReply lists every field that interfaceFrom reads. No other is decoded.
var interfacesReply = element("", "nextToken",
	itemSet("networkInterfaceSet", "networkInterfaceId subnetId status privateIpAddress interfaceType description",
		itemSet("groupSet", "groupId"), itemSet("ipv6AddressesSet", "ipv6Address"), itemSet("tagSet", "key value"),
		element("attachment", "instanceId networkCardIndex deviceIndex")))

func interfaceFrom(n ec2types.NetworkInterface) topology.Interface {
	iface := topology.Interface{
		ID: aws.ToString(n.NetworkInterfaceId), SubnetID: aws.ToString(n.SubnetId), GroupIDs: groupIDsFrom(n.Groups),
		Detached: n.Status == ec2types.NetworkInterfaceStatusAvailable, Addresses: withAddress(nil, n.PrivateIpAddress),
	}
	for _, address := range n.Ipv6Addresses {
		iface.Addresses = withAddress(iface.Addresses, address.Ipv6Address)
	}
	if a := n.Attachment; a != nil {
		iface.InstanceID = aws.ToString(a.InstanceId)
		iface.Primary = iface.InstanceID != "" && isFirst(a.NetworkCardIndex, a.DeviceIndex)
	}
	iface.Classify(string(n.InterfaceType), aws.ToString(n.Description), tagsFrom(n.TagSet))
	return iface
}

func isFirst(card, device *int32) bool {
	return aws.ToInt32(card) == 0 && aws.ToInt32(device) == 0
}

func groupIDsFrom(groups []ec2types.GroupIdentifier) topology.IDs {
	return topology.NewIDs(convert(groups, func(g ec2types.GroupIdentifier) string { return aws.ToString(g.GroupId) })...)
}

func withAddress(addresses []netip.Addr, text *string) []netip.Addr {
	if address, err := netip.ParseAddr(aws.ToString(text)); err == nil {
		return append(addresses, address)
	}
	return addresses
}

// SetInterfaceGroups replaces all the groups of an interface.
func (c *Client) SetInterfaceGroups(ctx context.Context, interfaceID string, groupIDs topology.IDs) error {
	_, err := c.modifyInterface(ctx, &ec2.ModifyNetworkInterfaceAttributeInput{NetworkInterfaceId: &interfaceID, Groups: groupIDs})
	return err
}
