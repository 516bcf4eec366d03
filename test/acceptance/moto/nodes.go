//go:build acceptance

package moto

import (
	"context"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	scalingtypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/ekssg/terraform-provider-ekssg/test/acceptance/account"
)

// nodeGroup is the part of moto's answer that says what EKS would launch.
type nodeGroup struct {
	NodegroupName  string
	Subnets        []string
	ScalingConfig  struct{ MinSize, MaxSize, DesiredSize int32 }
	LaunchTemplate *struct{ ID, Version string }
	Resources      struct{ AutoScalingGroups [1]struct{ Name string } }
}

// scalingGroup is the name that moto reports without making the group. EKS's copy of the template shares it.
func (g nodeGroup) scalingGroup() string {
	return g.Resources.AutoScalingGroups[0].Name
}

func (x *exchange) nodeGroup() (nodeGroup, error) {
	var out struct{ Nodegroup nodeGroup }
	err := x.decodeAnswer(&out)
	return out.Nodegroup, err
}

// createNodeGroup makes EKS's copy of the template, and an Auto Scaling group that launches from it.
func (p *proxy) createNodeGroup(ctx context.Context, x *exchange) error {
	group, err := x.nodeGroup()
	if err != nil {
		return err
	}
	c, name := p.clusters[x.PathValue("cluster")], group.scalingGroup()
	var groupIDs []string
	if template := group.LaunchTemplate; template != nil {
		if groupIDs, err = p.templateGroups(ctx, template.ID, template.Version); err != nil {
			return err
		}
	}
	if len(groupIDs) == 0 {
		groupIDs = []string{c.primaryID}
	}
	copied, err := p.moto.EC2.CreateLaunchTemplate(ctx, &ec2.CreateLaunchTemplateInput{
		LaunchTemplateName: &name,
		LaunchTemplateData: &ec2types.RequestLaunchTemplateData{ImageId: new("ami-12345678"), InstanceType: ec2types.InstanceTypeT3Medium, SecurityGroupIds: groupIDs},
	})
	if err != nil {
		return err
	}
	var tags []scalingtypes.Tag
	for key, value := range map[string]string{"eks:cluster-name": c.name, "eks:nodegroup-name": group.NodegroupName, c.key(): "owned"} {
		tags = append(tags, scalingtypes.Tag{Key: &key, Value: &value, PropagateAtLaunch: new(true)})
	}
	size := group.ScalingConfig
	_, err = p.moto.Scaling.CreateAutoScalingGroup(ctx, &autoscaling.CreateAutoScalingGroupInput{
		AutoScalingGroupName: &name, Tags: tags, VPCZoneIdentifier: new(strings.Join(group.Subnets, ",")),
		MinSize: &size.MinSize, MaxSize: &size.MaxSize, DesiredCapacity: &size.DesiredSize,
		LaunchTemplate: &scalingtypes.LaunchTemplateSpecification{LaunchTemplateId: copied.LaunchTemplate.LaunchTemplateId, Version: new("1")},
	})
	if err != nil {
		return err
	}
	return p.applyTemplateGroups(ctx, name)
}

// dropRemoteAccess removes the SSH key and the group that moto invents for every node group.
func dropRemoteAccess(_ context.Context, x *exchange) error {
	return x.amend(document{"nodegroup": document{"remoteAccess": nil, "resources": document{"remoteAccessSecurityGroup": nil}}})
}

func (p *proxy) deleteNodeGroup(ctx context.Context, x *exchange) error {
	group, err := x.nodeGroup()
	if err != nil {
		return err
	}
	name := group.scalingGroup()
	if _, err := p.moto.Scaling.DeleteAutoScalingGroup(ctx, &autoscaling.DeleteAutoScalingGroupInput{AutoScalingGroupName: &name, ForceDelete: new(true)}); err != nil {
		return err
	}
	if _, err := p.moto.EC2.DeleteLaunchTemplate(ctx, &ec2.DeleteLaunchTemplateInput{LaunchTemplateName: &name}); err != nil {
		return err
	}
	return p.releaseInterfaces(ctx, name)
}

func (p *proxy) templateGroups(ctx context.Context, id, version string) ([]string, error) {
	out, err := p.moto.EC2.DescribeLaunchTemplateVersions(ctx, &ec2.DescribeLaunchTemplateVersionsInput{LaunchTemplateId: &id, Versions: []string{version}})
	if err != nil {
		return nil, err
	}
	return out.LaunchTemplateVersions[0].LaunchTemplateData.SecurityGroupIds, nil
}

// applyTemplateGroups gives a new Auto Scaling group's instances the groups of its template, which moto ignores.
// It runs once, so that a later change to the template leaves running nodes stale.
func (p *proxy) applyTemplateGroups(ctx context.Context, scalingGroup string) error {
	out, err := p.moto.Scaling.DescribeAutoScalingGroups(ctx, &autoscaling.DescribeAutoScalingGroupsInput{AutoScalingGroupNames: []string{scalingGroup}})
	if err != nil {
		return err
	}
	template := out.AutoScalingGroups[0].LaunchTemplate
	groupIDs, err := p.templateGroups(ctx, *template.LaunchTemplateId, *template.Version)
	if err != nil {
		return err
	}
	return p.eachInterface(ctx, scalingGroup, func(id *string) error {
		_, err := p.moto.EC2.ModifyNetworkInterfaceAttribute(ctx, &ec2.ModifyNetworkInterfaceAttributeInput{NetworkInterfaceId: id, Groups: groupIDs})
		return err
	})
}

// releaseInterfaces deletes the interfaces of a deleted Auto Scaling group's instances, which moto keeps.
func (p *proxy) releaseInterfaces(ctx context.Context, scalingGroup string) error {
	return p.eachInterface(ctx, scalingGroup, func(id *string) error {
		_, err := p.moto.EC2.DeleteNetworkInterface(ctx, &ec2.DeleteNetworkInterfaceInput{NetworkInterfaceId: id})
		return err
	})
}

func (p *proxy) eachInterface(ctx context.Context, scalingGroup string, do func(id *string) error) error {
	out, err := p.moto.EC2.DescribeInstances(ctx, &ec2.DescribeInstancesInput{Filters: account.Where("tag:aws:autoscaling:groupName", scalingGroup)})
	if err != nil {
		return err
	}
	for _, reservation := range out.Reservations {
		for _, instance := range reservation.Instances {
			if err := do(instance.NetworkInterfaces[0].NetworkInterfaceId); err != nil {
				return err
			}
		}
	}
	return nil
}
