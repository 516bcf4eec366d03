package awsapi

import (
	"context"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing/types"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbv2types "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/ekssg/terraform-provider-ekssg/internal/lists"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

// Unattached matches the interfaces that are attached to nothing.
func Unattached() Filter { return Filter{"status", []string{"available"}} }

// SubnetVPCs returns the VPC of each of the subnets that exists.
func (c *Client) SubnetVPCs(ctx context.Context, ids topology.IDs) (map[string]string, error) {
	found, err := list(ctx, func(ctx context.Context, filters []ec2types.Filter, token *string) ([]ec2types.Subnet, *string, error) {
		out, err := c.describeSubnets(ctx, &ec2.DescribeSubnetsInput{Filters: filters, NextToken: token, MaxResults: aws.Int32(ec2PageSize)})
		if err != nil {
			return nil, nil, err
		}
		return out.Subnets, out.NextToken, nil
	}, Filter{"subnet-id", ids})
	vpcs := make(map[string]string, len(found))
	for _, subnet := range found {
		vpcs[aws.ToString(subnet.SubnetId)] = aws.ToString(subnet.VpcId)
	}
	return vpcs, err
}

// StillInUse reports whether a deletion was refused because something holds the object.
func StillInUse(err error) bool {
	return HasCode(err, "DependencyViolation", "InvalidGroup.InUse", "InvalidNetworkInterface.InUse", "ResourceInUse") ||
		HasCode(err, "InvalidParameterValue") && strings.Contains(err.Error(), "currently in use")
}

// unlessMissing drops the error of a deletion that had nothing to delete.
func unlessMissing(err error, codes ...string) error {
	if HasCode(err, codes...) {
		return nil
	}
	return err
}

// DeleteInterface deletes an interface, if it exists. EC2 refuses one that is attached.
func (c *Client) DeleteInterface(ctx context.Context, id string) error {
	_, err := c.deleteInterface(ctx, &ec2.DeleteNetworkInterfaceInput{NetworkInterfaceId: &id})
	return unlessMissing(err, CodeInterfaceNotFound)
}

// DeleteGroup deletes a group, if it exists. EC2 refuses one that is held.
func (c *Client) DeleteGroup(ctx context.Context, id string) error {
	_, err := c.deleteGroup(ctx, &ec2.DeleteSecurityGroupInput{GroupId: &id})
	return unlessMissing(err, CodeGroupNotFound)
}

// DeleteELBObject deletes a load balancer or a target group, if it exists.
func (c *Client) DeleteELBObject(ctx context.Context, object topology.ELBObject) (err error) {
	switch object.Kind {
	case topology.KindLoadBalancer:
		_, err = c.deleteBalancer(ctx, &elbv2.DeleteLoadBalancerInput{LoadBalancerArn: &object.ID})
	case topology.KindClassic:
		_, err = c.deleteClassic(ctx, &elb.DeleteLoadBalancerInput{LoadBalancerName: &object.Name})
	case topology.KindTargetGroup:
		_, err = c.deleteTargetGroup(ctx, &elbv2.DeleteTargetGroupInput{TargetGroupArn: &object.ID})
	}
	return unlessMissing(err, elbGoneCodes...)
}

var elbGoneCodes = []string{"LoadBalancerNotFound", codeTargetGroupNotFound}

// ELBObjects returns the load balancers and target groups of a VPC, or of the region if vpcID is empty, in order of ID.
// Deletion protection and the targets' health are read only for those that are tagged for cluster.
func (c *Client) ELBObjects(ctx context.Context, vpcID, cluster string) ([]topology.ELBObject, error) {
	sources := []elbSource{{c.listBalancers, c.balancerTags}, {c.listTargetGroups, c.balancerTags}, {c.listClassics, c.classicTags}}
	objects, err := gather(ctx, sources, func(ctx context.Context, source elbSource) ([]topology.ELBObject, error) {
		listed, err := paged(func(marker *string) ([]topology.ELBObject, *string, error) { return source.page(ctx, marker) })
		if err != nil {
			return nil, err
		}
		listed = slices.DeleteFunc(listed, func(o topology.ELBObject) bool { return vpcID != "" && o.VPCID != vpcID })
		return gather(ctx, slices.Collect(slices.Chunk(listed, elbTagARNs)), source.withTags)
	})
	if err != nil {
		return nil, err
	}
	objects, err = gather(ctx, objects, func(ctx context.Context, o topology.ELBObject) ([]topology.ELBObject, error) {
		switch ours := o.Tags.Served().Has(cluster); {
		case ours && o.Kind == topology.KindLoadBalancer:
			return c.withProtection(ctx, o)
		case ours && len(o.UsedBy) > 0:
			return c.withHealth(ctx, o)
		case ours && o.HealthUnread:
			return c.withInstanceHealth(ctx, o)
		}
		return []topology.ELBObject{o}, nil
	})
	return inOrder(objects, func(o topology.ELBObject) string { return o.ID }), err
}

// elbSource is how one kind of object is listed and has its tags read.
type elbSource struct {
	page func(ctx context.Context, marker *string) ([]topology.ELBObject, *string, error)
	tags func(ctx context.Context, ids []string) (map[string]topology.Tags, error)
}

// withTags leaves out an object that has been deleted since it was listed. One such fails the call for its whole batch.
func (s elbSource) withTags(ctx context.Context, batch []topology.ELBObject) ([]topology.ELBObject, error) {
	tags, err := s.tags(ctx, lists.Map(batch, func(o topology.ELBObject) string { return o.ID }))
	switch gone := HasCode(err, elbGoneCodes...); {
	case gone && len(batch) == 1:
		return nil, nil
	case gone:
		return gather(ctx, slices.Collect(slices.Chunk(batch, 1)), s.withTags)
	}
	for i := range batch {
		batch[i].Tags = tags[batch[i].ID]
	}
	return batch, err
}

func (c *Client) withProtection(ctx context.Context, o topology.ELBObject) ([]topology.ELBObject, error) {
	out, err := c.describeBalancerAttributes(ctx, &elbv2.DescribeLoadBalancerAttributesInput{LoadBalancerArn: &o.ID})
	if err != nil {
		return nil, unlessMissing(err, elbGoneCodes...)
	}
	for _, attribute := range out.Attributes {
		if aws.ToString(attribute.Key) == "deletion_protection.enabled" {
			o.Protected = strings.EqualFold(aws.ToString(attribute.Value), "true")
		}
	}
	return []topology.ELBObject{o}, nil
}

func (c *Client) withHealth(ctx context.Context, o topology.ELBObject) ([]topology.ELBObject, error) {
	out, err := c.describeTargets(ctx, &elbv2.DescribeTargetHealthInput{TargetGroupArn: &o.ID})
	if err != nil {
		return nil, unlessMissing(err, elbGoneCodes...)
	}
	o.Serving = slices.ContainsFunc(out.TargetHealthDescriptions, func(target elbv2types.TargetHealthDescription) bool {
		return target.TargetHealth != nil && slices.Contains(servingStates, target.TargetHealth.State)
	})
	return []topology.ELBObject{o}, nil
}

// servingStates include a target that is being registered, and one whose health checks are switched off.
var servingStates = []elbv2types.TargetHealthStateEnum{
	elbv2types.TargetHealthStateEnumHealthy, elbv2types.TargetHealthStateEnumInitial, elbv2types.TargetHealthStateEnumUnavailable,
}

// withInstanceHealth leaves a classic load balancer serving when AWS will not say how its instances are.
func (c *Client) withInstanceHealth(ctx context.Context, o topology.ELBObject) ([]topology.ELBObject, error) {
	switch out, err := c.describeClassicHealth(ctx, &elb.DescribeInstanceHealthInput{LoadBalancerName: &o.Name}); {
	case err == nil:
		o.HealthUnread = false
		o.Serving = slices.ContainsFunc(out.InstanceStates, func(s elbtypes.InstanceState) bool { return aws.ToString(s.State) != "OutOfService" })
	case HasCode(err, elbGoneCodes...) || !HasClass(err, Denied, Refused):
		return nil, unlessMissing(err, elbGoneCodes...)
	}
	return []topology.ELBObject{o}, nil
}

func (c *Client) listBalancers(ctx context.Context, marker *string) (objects []topology.ELBObject, next *string, err error) {
	out, err := c.describeBalancers(ctx, &elbv2.DescribeLoadBalancersInput{Marker: marker, PageSize: aws.Int32(elbPageSize)})
	if err != nil {
		return nil, nil, err
	}
	for _, b := range out.LoadBalancers {
		objects = append(objects, topology.ELBObject{
			Kind: topology.KindLoadBalancer, ID: aws.ToString(b.LoadBalancerArn), Name: aws.ToString(b.LoadBalancerName),
			VPCID: aws.ToString(b.VpcId), GroupIDs: topology.NewIDs(b.SecurityGroups...),
		})
	}
	return objects, out.NextMarker, nil
}

func (c *Client) listTargetGroups(ctx context.Context, marker *string) (objects []topology.ELBObject, next *string, err error) {
	out, err := c.describeTargetGroups(ctx, &elbv2.DescribeTargetGroupsInput{Marker: marker, PageSize: aws.Int32(elbPageSize)})
	if err != nil {
		return nil, nil, err
	}
	for _, g := range out.TargetGroups {
		objects = append(objects, topology.ELBObject{
			Kind: topology.KindTargetGroup, ID: aws.ToString(g.TargetGroupArn), Name: aws.ToString(g.TargetGroupName),
			VPCID: aws.ToString(g.VpcId), UsedBy: topology.NewIDs(g.LoadBalancerArns...),
		})
	}
	return objects, out.NextMarker, nil
}

func (c *Client) listClassics(ctx context.Context, marker *string) (objects []topology.ELBObject, next *string, err error) {
	out, err := c.describeClassics(ctx, &elb.DescribeLoadBalancersInput{Marker: marker, PageSize: aws.Int32(elbPageSize)})
	if err != nil {
		return nil, nil, err
	}
	for _, b := range out.LoadBalancerDescriptions {
		name := aws.ToString(b.LoadBalancerName)
		objects = append(objects, topology.ELBObject{
			Kind: topology.KindClassic, ID: name, Name: name, VPCID: aws.ToString(b.VPCId), GroupIDs: topology.NewIDs(b.SecurityGroups...),
			Serving: len(b.Instances) > 0, HealthUnread: len(b.Instances) > 0,
		})
	}
	return objects, out.NextMarker, nil
}

func (c *Client) balancerTags(ctx context.Context, arns []string) (map[string]topology.Tags, error) {
	out, err := c.describeBalancerTags(ctx, &elbv2.DescribeTagsInput{ResourceArns: arns})
	if err != nil {
		return nil, err
	}
	byARN := map[string]topology.Tags{}
	for _, described := range out.TagDescriptions {
		tags := topology.Tags{}
		for _, tag := range described.Tags {
			tags[aws.ToString(tag.Key)] = aws.ToString(tag.Value)
		}
		byARN[aws.ToString(described.ResourceArn)] = tags
	}
	return byARN, nil
}

func (c *Client) classicTags(ctx context.Context, names []string) (map[string]topology.Tags, error) {
	out, err := c.describeClassicTags(ctx, &elb.DescribeTagsInput{LoadBalancerNames: names})
	if err != nil {
		return nil, err
	}
	byName := map[string]topology.Tags{}
	for _, described := range out.TagDescriptions {
		tags := topology.Tags{}
		for _, tag := range described.Tags {
			tags[aws.ToString(tag.Key)] = aws.ToString(tag.Value)
		}
		byName[aws.ToString(described.LoadBalancerName)] = tags
	}
	return byName, nil
}
