//go:build acceptance

package account

import (
	"context"
	"errors"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
)

var withMarker = Where("tag-key", Marker)

func (a *Account) endpoints(ctx context.Context) ([]object, error) {
	pages := ec2.NewDescribeVpcEndpointsPaginator(a.EC2, &ec2.DescribeVpcEndpointsInput{Filters: withMarker})
	return collect(ctx, pages, func(page *ec2.DescribeVpcEndpointsOutput) (found []object, _ error) {
		for _, endpoint := range page.VpcEndpoints {
			if strings.EqualFold(string(endpoint.State), "deleted") {
				continue
			}
			found = append(found, object{*endpoint.VpcEndpointId, TagMap(endpoint.Tags), func(ctx context.Context) error {
				out, err := a.EC2.DeleteVpcEndpoints(ctx, &ec2.DeleteVpcEndpointsInput{VpcEndpointIds: []string{*endpoint.VpcEndpointId}})
				if err == nil && len(out.Unsuccessful) > 0 {
					return errors.New(aws.ToString(out.Unsuccessful[0].Error.Message))
				}
				return err
			}})
		}
		return found, nil
	})
}

// groupReferences lists the ingress rules that name another group. A rule is part of its group, and goes by that group's tags.
func (a *Account) groupReferences(ctx context.Context) ([]object, error) {
	groups, err := a.securityGroups(ctx)
	if err != nil {
		return nil, err
	}
	var all []object
	for _, group := range groups {
		pages := ec2.NewDescribeSecurityGroupRulesPaginator(a.EC2, &ec2.DescribeSecurityGroupRulesInput{Filters: Where("group-id", group.id)})
		rules, err := collect(ctx, pages, func(page *ec2.DescribeSecurityGroupRulesOutput) (found []object, _ error) {
			for _, rule := range page.SecurityGroupRules {
				if peer := rule.ReferencedGroupInfo; aws.ToBool(rule.IsEgress) || peer == nil || aws.ToString(peer.GroupId) == group.id {
					continue
				}
				found = append(found, object{*rule.SecurityGroupRuleId, group.tags, func(ctx context.Context) error {
					_, err := a.EC2.RevokeSecurityGroupIngress(ctx, &ec2.RevokeSecurityGroupIngressInput{
						GroupId: &group.id, SecurityGroupRuleIds: []string{*rule.SecurityGroupRuleId},
					})
					return err
				}})
			}
			return found, nil
		})
		if err != nil {
			return nil, err
		}
		all = append(all, rules...)
	}
	return all, nil
}

func (a *Account) securityGroups(ctx context.Context) ([]object, error) {
	pages := ec2.NewDescribeSecurityGroupsPaginator(a.EC2, &ec2.DescribeSecurityGroupsInput{Filters: withMarker})
	return collect(ctx, pages, func(page *ec2.DescribeSecurityGroupsOutput) (found []object, _ error) {
		for _, group := range page.SecurityGroups {
			found = append(found, object{*group.GroupId, TagMap(group.Tags), func(ctx context.Context) error {
				_, err := a.EC2.DeleteSecurityGroup(ctx, &ec2.DeleteSecurityGroupInput{GroupId: group.GroupId})
				return err
			}})
		}
		return found, nil
	})
}

func (a *Account) subnets(ctx context.Context) ([]object, error) {
	pages := ec2.NewDescribeSubnetsPaginator(a.EC2, &ec2.DescribeSubnetsInput{Filters: withMarker})
	return collect(ctx, pages, func(page *ec2.DescribeSubnetsOutput) (found []object, _ error) {
		for _, subnet := range page.Subnets {
			found = append(found, object{*subnet.SubnetId, TagMap(subnet.Tags), func(ctx context.Context) error {
				_, err := a.EC2.DeleteSubnet(ctx, &ec2.DeleteSubnetInput{SubnetId: subnet.SubnetId})
				return err
			}})
		}
		return found, nil
	})
}

func (a *Account) vpcs(ctx context.Context) ([]object, error) {
	pages := ec2.NewDescribeVpcsPaginator(a.EC2, &ec2.DescribeVpcsInput{Filters: withMarker})
	return collect(ctx, pages, func(page *ec2.DescribeVpcsOutput) (found []object, _ error) {
		for _, vpc := range page.Vpcs {
			found = append(found, object{*vpc.VpcId, TagMap(vpc.Tags), func(ctx context.Context) error {
				_, err := a.EC2.DeleteVpc(ctx, &ec2.DeleteVpcInput{VpcId: vpc.VpcId})
				return err
			}})
		}
		return found, nil
	})
}
