package awsapi

import (
	"context"
	"net/netip"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/ekssg/terraform-provider-ekssg/internal/lists"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

var deadEndpointStates = []string{"deleting", "deleted", "rejected", "failed", "expired"}

// Endpoints returns the matching endpoints that exist or are being created, in order of ID.
func (c *Client) Endpoints(ctx context.Context, filter Filter) ([]topology.Endpoint, error) {
	endpoints, err := list(ctx, func(ctx context.Context, filters []ec2types.Filter, token *string) ([]topology.Endpoint, *string, error) {
		out, err := c.describeEndpoints(ctx, &ec2.DescribeVpcEndpointsInput{Filters: filters, NextToken: token, MaxResults: aws.Int32(ec2PageSize)})
		if err != nil {
			return nil, nil, err
		}
		live := slices.DeleteFunc(out.VpcEndpoints, func(e ec2types.VpcEndpoint) bool {
			return slices.Contains(deadEndpointStates, strings.ToLower(string(e.State)))
		})
		return lists.Map(live, endpointFrom), out.NextToken, nil
	}, filter)
	return inOrder(endpoints, func(e topology.Endpoint) string { return e.ID }), err
}

func endpointFrom(e ec2types.VpcEndpoint) topology.Endpoint {
	return topology.Endpoint{
		ID: aws.ToString(e.VpcEndpointId), VPCID: aws.ToString(e.VpcId), OwnerID: aws.ToString(e.OwnerId),
		Service: aws.ToString(e.ServiceName), Type: strings.ToLower(string(e.VpcEndpointType)),
		PrivateDNS:      aws.ToBool(e.PrivateDnsEnabled),
		InboundOnly:     e.DnsOptions != nil && aws.ToBool(e.DnsOptions.PrivateDnsOnlyForInboundResolverEndpoint),
		IPv6:            e.IpAddressType == ec2types.IpAddressTypeDualstack || e.IpAddressType == ec2types.IpAddressTypeIpv6,
		GuardDuty:       strings.Contains(aws.ToString(e.ServiceName), ".guardduty-data"),
		GroupIDs:        topology.NewIDs(lists.Map(e.Groups, func(g ec2types.SecurityGroupIdentifier) string { return aws.ToString(g.GroupId) })...),
		SubnetIDs:       topology.NewIDs(e.SubnetIds...),
		InterfaceIDs:    topology.NewIDs(e.NetworkInterfaceIds...),
		Policy:          aws.ToString(e.PolicyDocument),
		NetworkFirewall: e.VpcEndpointType == ec2types.VpcEndpointTypeGatewayLoadBalancer && tagsFrom(e.Tags).Has("AWSNetworkFirewallManaged"),
	}
}

// Subnets returns a VPC's subnets by ID.
func (c *Client) Subnets(ctx context.Context, vpcID string) (map[string]topology.Subnet, error) {
	found, err := list(ctx, func(ctx context.Context, filters []ec2types.Filter, token *string) ([]topology.Subnet, *string, error) {
		out, err := c.describeSubnets(ctx, &ec2.DescribeSubnetsInput{Filters: filters, NextToken: token, MaxResults: aws.Int32(ec2PageSize)})
		if err != nil {
			return nil, nil, err
		}
		return lists.Map(out.Subnets, subnetFrom), out.NextToken, nil
	}, ByVPC(vpcID))
	subnets := make(map[string]topology.Subnet, len(found))
	for _, subnet := range found {
		subnets[subnet.ID] = subnet
	}
	return subnets, err
}

func subnetFrom(s ec2types.Subnet) topology.Subnet {
	cidrs := []netip.Prefix{prefixFrom(aws.ToString(s.CidrBlock))}
	for _, block := range s.Ipv6CidrBlockAssociationSet {
		if state := block.Ipv6CidrBlockState; state == nil || state.State == ec2types.SubnetCidrBlockStateCodeAssociated {
			cidrs = append(cidrs, prefixFrom(aws.ToString(block.Ipv6CidrBlock)))
		}
	}
	subnet := topology.Subnet{
		ID: aws.ToString(s.SubnetId), OwnerID: aws.ToString(s.OwnerId), PublicOnLaunch: aws.ToBool(s.MapPublicIpOnLaunch),
		CIDRs: slices.DeleteFunc(cidrs, func(p netip.Prefix) bool { return !p.IsValid() }),
		Zone:  aws.ToString(s.AvailabilityZone), Tags: tagsFrom(s.Tags),
	}
	if aws.ToString(s.CidrBlock) != "" {
		subnet.FreeAddresses = s.AvailableIpAddressCount
	}
	if states := s.BlockPublicAccessStates; states != nil && states.InternetGatewayBlockMode != ec2types.BlockPublicAccessModeOff {
		subnet.BlockPublicAccess = topology.PublicAccessBlock(states.InternetGatewayBlockMode)
	}
	return subnet
}

// PrefixLists returns those of the lists that are visible, with their entries.
func (c *Client) PrefixLists(ctx context.Context, ids topology.IDs) (map[string]topology.PrefixList, error) {
	return c.prefixLists(ctx, Filter{"prefix-list-id", ids})
}

// S3PrefixList returns the list of S3's IPv4 addresses in the region. Its ID is empty if there is none.
func (c *Client) S3PrefixList(ctx context.Context) (topology.PrefixList, error) {
	lists, err := c.prefixLists(ctx, Filter{"prefix-list-name", []string{"com.amazonaws." + c.Region + ".s3"}})
	if len(lists) == 0 {
		return topology.PrefixList{}, err
	}
	return lists[topology.Keys(lists)[0]], err
}

func (c *Client) prefixLists(ctx context.Context, filter Filter) (map[string]topology.PrefixList, error) {
	found, err := list(ctx, func(ctx context.Context, filters []ec2types.Filter, token *string) ([]topology.PrefixList, *string, error) {
		out, err := c.describePrefixLists(ctx, &ec2.DescribeManagedPrefixListsInput{Filters: filters, NextToken: token, MaxResults: aws.Int32(smallPageSize)})
		if err != nil {
			return nil, nil, err
		}
		return lists.Map(out.PrefixLists, func(l ec2types.ManagedPrefixList) topology.PrefixList {
			return topology.PrefixList{
				ID: aws.ToString(l.PrefixListId), Name: aws.ToString(l.PrefixListName),
				IPv6: strings.EqualFold(aws.ToString(l.AddressFamily), "IPv6"), MaxEntries: int(aws.ToInt32(l.MaxEntries)),
			}
		}), out.NextToken, nil
	}, filter)
	if err == nil {
		found, err = gather(ctx, found, c.withEntries)
	}
	lists := make(map[string]topology.PrefixList, len(found))
	for _, l := range found {
		lists[l.ID] = l
	}
	return lists, err
}

func (c *Client) withEntries(ctx context.Context, l topology.PrefixList) ([]topology.PrefixList, error) {
	var err error
	l.Entries, err = paged(func(token *string) ([]netip.Prefix, *string, error) {
		out, err := c.getPrefixEntries(ctx, &ec2.GetManagedPrefixListEntriesInput{PrefixListId: &l.ID, NextToken: token, MaxResults: aws.Int32(smallPageSize)})
		if err != nil {
			return nil, nil, err
		}
		return lists.Map(out.Entries, func(e ec2types.PrefixListEntry) netip.Prefix { return prefixFrom(aws.ToString(e.Cidr)) }), out.NextToken, nil
	})
	slices.SortFunc(l.Entries, netip.Prefix.Compare)
	return []topology.PrefixList{l}, err
}
