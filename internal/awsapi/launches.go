package awsapi

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	astypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/ekssg/terraform-provider-ekssg/internal/lists"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

// scalingNames is how many names one Auto Scaling call takes.
const scalingNames = 50

func (c *Client) scalingGroups(ctx context.Context, in autoscaling.DescribeAutoScalingGroupsInput) ([]topology.ScalingGroup, error) {
	in.MaxRecords, in.IncludeInstances = aws.Int32(smallPageSize), aws.Bool(false)
	return paged(func(token *string) ([]topology.ScalingGroup, *string, error) {
		in.NextToken = token
		out, err := c.describeScalingGroups(ctx, &in)
		if err != nil {
			return nil, nil, err
		}
		return lists.Map(out.AutoScalingGroups, scalingGroupFrom), out.NextToken, nil
	})
}

func (c *Client) taggedScalingGroups(ctx context.Context, cluster string) ([]topology.ScalingGroup, error) {
	return c.scalingGroups(ctx, autoscaling.DescribeAutoScalingGroupsInput{
		Filters: []astypes.Filter{{Name: aws.String("tag-key"), Values: []string{topology.ClusterTag(cluster)}}},
	})
}

func (c *Client) namedScalingGroups(ctx context.Context, names []string) ([]topology.ScalingGroup, error) {
	return gather(ctx, slices.Collect(slices.Chunk(names, scalingNames)), func(ctx context.Context, names []string) ([]topology.ScalingGroup, error) {
		return c.scalingGroups(ctx, autoscaling.DescribeAutoScalingGroupsInput{AutoScalingGroupNames: names})
	})
}

func scalingGroupFrom(found astypes.AutoScalingGroup) topology.ScalingGroup {
	group := topology.ScalingGroup{
		Name:      aws.ToString(found.AutoScalingGroupName),
		SubnetIDs: topology.NewIDs(lists.Map(strings.Split(aws.ToString(found.VPCZoneIdentifier), ","), strings.TrimSpace)...),
		Launch:    cmp.Or(specificationRef(found.LaunchTemplate), topology.LaunchRef{Configuration: aws.ToString(found.LaunchConfigurationName)}),
	}
	for _, tag := range found.Tags {
		if aws.ToString(tag.Key) == topology.NodeGroupKey {
			group.NodeGroup = aws.ToString(tag.Value)
		}
	}
	if mixed := found.MixedInstancesPolicy; mixed != nil && mixed.LaunchTemplate != nil {
		group.Launch = cmp.Or(specificationRef(mixed.LaunchTemplate.LaunchTemplateSpecification), group.Launch)
		group.Overrides = lists.Map(mixed.LaunchTemplate.Overrides, func(o astypes.LaunchTemplateOverrides) topology.Override {
			return topology.Override{InstanceType: aws.ToString(o.InstanceType), Launch: specificationRef(o.LaunchTemplateSpecification)}
		})
	}
	return group
}

func specificationRef(spec *astypes.LaunchTemplateSpecification) topology.LaunchRef {
	if spec == nil {
		return topology.LaunchRef{}
	}
	return templateRef(spec.LaunchTemplateId, spec.LaunchTemplateName, spec.Version)
}

func templateRef(id, name, version *string) topology.LaunchRef {
	ref := topology.LaunchRef{TemplateID: aws.ToString(id)}
	if ref.TemplateID == "" {
		ref.TemplateName = aws.ToString(name)
	}
	if !ref.IsZero() {
		ref.Version = cmp.Or(aws.ToString(version), "$Default")
	}
	return ref
}

type launch struct {
	ref  topology.LaunchRef
	spec topology.LaunchSpec
}

// readLaunches adds to known those of refs that it lacks and that still exist.
func (c *Client) readLaunches(ctx context.Context, refs []topology.LaunchRef, known map[topology.LaunchRef]topology.LaunchSpec) error {
	var templates []topology.LaunchRef
	var configurations []string
	asked := map[topology.LaunchRef]bool{}
	for _, ref := range refs {
		switch _, have := known[ref]; {
		case have || ref.IsZero() || asked[ref]:
		case ref.Configuration != "":
			configurations = append(configurations, ref.Configuration)
		default:
			templates = append(templates, ref)
		}
		asked[ref] = true
	}
	var fromTemplates, fromConfigurations []launch
	err := Together(ctx,
		func(ctx context.Context) (err error) {
			fromTemplates, err = gather(ctx, templates, c.templateVersion)
			return err
		},
		func(ctx context.Context) (err error) {
			fromConfigurations, err = gather(ctx, slices.Collect(slices.Chunk(topology.NewIDs(configurations...), scalingNames)), c.configurations)
			return err
		})
	for _, found := range slices.Concat(fromTemplates, fromConfigurations) {
		known[found.ref] = found.spec
	}
	return err
}

func (c *Client) templateVersion(ctx context.Context, ref topology.LaunchRef) ([]launch, error) {
	versions, err := c.versionsOf(ctx, ref)
	if err != nil || len(versions) == 0 || versions[0].LaunchTemplateData == nil {
		return nil, err
	}
	data := versions[0].LaunchTemplateData
	spec := specFrom(slices.Concat(data.SecurityGroupIds, data.SecurityGroups), nil)
	for _, n := range data.NetworkInterfaces {
		switch {
		case isFirst(n.NetworkCardIndex, n.DeviceIndex) && aws.ToString(n.InterfaceType) != "efa-only":
			spec.GroupIDs = spec.GroupIDs.With(n.Groups...)
			spec.ReusesInterface = aws.ToString(n.NetworkInterfaceId) != ""
			spec.PublicAddress = publicAddressing(n.AssociatePublicIpAddress)
		case len(n.Groups) > 0 && aws.ToString(n.InterfaceType) != "efa-only":
			spec.Secondary = append(spec.Secondary, topology.NewIDs(n.Groups...))
		}
	}
	if spec.ReusesInterface {
		spec.PublicAddress = ""
	} else if len(data.NetworkInterfaces) > 1 {
		// EC2 gives no public address to an instance that launches with several interfaces.
		spec.PublicAddress = topology.PublicNever
	}
	return []launch{{ref, spec}}, nil
}

func (c *Client) configurations(ctx context.Context, names topology.IDs) ([]launch, error) {
	return paged(func(token *string) ([]launch, *string, error) {
		out, err := c.describeConfigurations(ctx, &autoscaling.DescribeLaunchConfigurationsInput{
			LaunchConfigurationNames: names, NextToken: token, MaxRecords: aws.Int32(smallPageSize),
		})
		if err != nil {
			return nil, nil, err
		}
		return lists.Map(out.LaunchConfigurations, func(found astypes.LaunchConfiguration) launch {
			return launch{topology.LaunchRef{Configuration: aws.ToString(found.LaunchConfigurationName)}, specFrom(found.SecurityGroups, found.AssociatePublicIpAddress)}
		}), out.NextToken, nil
	})
}

// specFrom tells IDs from names, which cannot start with sg-.
func specFrom(groups []string, public *bool) topology.LaunchSpec {
	all := topology.NewIDs(groups...)
	ids := all.Where(func(group string) bool { return strings.HasPrefix(group, "sg-") })
	return topology.LaunchSpec{GroupIDs: ids, GroupNames: all.Without(ids), PublicAddress: publicAddressing(public)}
}

func publicAddressing(associate *bool) topology.PublicAddressing {
	switch {
	case associate == nil:
		return topology.PublicBySubnet
	case *associate:
		return topology.PublicAlways
	}
	return topology.PublicNever
}
