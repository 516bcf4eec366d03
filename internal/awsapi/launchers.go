package awsapi

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	astypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/ekssg/terraform-provider-ekssg/internal/lists"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

// Launchers returns the region's Auto Scaling groups and managed node groups, with what each would launch with.
// A call that is denied, or whose service cannot be reached, does not stop the others: unread names each
// such action, and the launchers are then incomplete.
func (c *Client) Launchers(ctx context.Context) (launchers []topology.Launcher, unread topology.IDs, err error) {
	r := &launcherReader{Client: c}
	var scaling, managed []launchSources
	err = Together(Optional(ctx),
		func(ctx context.Context) (err error) {
			scaling, err = r.scalingSources(ctx)
			return r.tolerate(err)
		},
		func(ctx context.Context) (err error) {
			managed, err = r.nodeGroupSources(ctx)
			return r.tolerate(err)
		})
	if err != nil {
		return nil, nil, err
	}
	sources := slices.Concat(managed, scaling)
	// Many groups launch from one template, which is read once.
	names := map[topology.LaunchRef]func() ([]string, error){}
	for _, source := range sources {
		for _, ref := range source.refs {
			names[ref] = sync.OnceValues(func() ([]string, error) { return r.namedBy(Optional(ctx), ref) })
		}
	}
	launchers, err = gather(ctx, sources, func(_ context.Context, source launchSources) ([]topology.Launcher, error) {
		for _, ref := range source.refs {
			named, err := names[ref]()
			if err = r.tolerate(err); err != nil {
				return nil, err
			}
			source.Uses = source.Uses.With(named...)
		}
		return []topology.Launcher{source.Launcher}, nil
	})
	return launchers, r.unread, err
}

// launchSources is a launcher whose templates and launch configurations are still to be read.
type launchSources struct {
	topology.Launcher
	refs []topology.LaunchRef
}

type launcherReader struct {
	*Client
	mu     sync.Mutex
	unread topology.IDs
}

// tolerate notes a call that these credentials or this network will never let through, and returns any other error.
func (r *launcherReader) tolerate(err error) error {
	var call *Error
	if !errors.As(err, &call) || !HasClass(call, Denied, Unreachable) {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.unread = r.unread.With(call.Action)
	return nil
}

func (r *launcherReader) scalingSources(ctx context.Context) ([]launchSources, error) {
	groups, err := paged(func(token *string) ([]astypes.AutoScalingGroup, *string, error) {
		out, err := r.describeScalingGroups(ctx, &autoscaling.DescribeAutoScalingGroupsInput{
			MaxRecords: aws.Int32(smallPageSize), IncludeInstances: aws.Bool(false), NextToken: token,
		})
		if err != nil {
			return nil, nil, err
		}
		// Only a group that is being deleted has a status.
		return lists.Where(out.AutoScalingGroups, func(g astypes.AutoScalingGroup) bool { return aws.ToString(g.Status) == "" }), out.NextToken, nil
	})
	if err != nil {
		return nil, err
	}
	return gather(ctx, inOrder(groups, func(g astypes.AutoScalingGroup) string { return aws.ToString(g.AutoScalingGroupName) }), r.scalingSource)
}

func (r *launcherReader) scalingSource(ctx context.Context, found astypes.AutoScalingGroup) ([]launchSources, error) {
	group := scalingGroupFrom(found)
	source := launchSources{refs: launchRefs(group)}
	source.Label, source.Uses = "Auto Scaling group "+group.Name, topology.NewIDs(slices.Concat(found.TargetGroupARNs, found.LoadBalancerNames)...)
	for _, tag := range found.Tags {
		source.Clusters = source.Clusters.With(topology.Tags{aws.ToString(tag.Key): aws.ToString(tag.Value)}.Clusters()...)
	}
	if group.NodeGroup != "" {
		return []launchSources{source}, nil
	}
	// A refresh launches from its desired configuration, while the group goes on naming the old one.
	refreshes, err := r.latestRefreshes(ctx, group.Name)
	if HasCode(err, "ValidationError") {
		// The group has been deleted since it was listed.
		err = nil
	}
	for _, refresh := range refreshes {
		if desired := refresh.DesiredConfiguration; desired != nil && slices.Contains(refreshUnderWay, refresh.Status) {
			next := scalingGroupFrom(astypes.AutoScalingGroup{LaunchTemplate: desired.LaunchTemplate, MixedInstancesPolicy: desired.MixedInstancesPolicy})
			source.refs = append(source.refs, launchRefs(next)...)
		}
	}
	return []launchSources{source}, r.tolerate(err)
}

func launchRefs(group topology.ScalingGroup) []topology.LaunchRef {
	return append(lists.Map(group.Overrides, func(o topology.Override) topology.LaunchRef { return o.Launch }), group.Launch)
}

// nodeGroupSources adds to the Auto Scaling groups what a node group that is being created or updated is about to use.
func (r *launcherReader) nodeGroupSources(ctx context.Context) ([]launchSources, error) {
	clusters, err := r.ClusterNames(ctx)
	if err != nil {
		return nil, err
	}
	return gather(ctx, clusters, func(ctx context.Context, cluster string) ([]launchSources, error) {
		groups, err := r.nodeGroups(ctx, cluster)
		return lists.Map(groups, func(g topology.NodeGroup) launchSources {
			launcher := topology.Launcher{Label: "node group " + g.Name + " of cluster " + cluster, Clusters: topology.IDs{cluster}}
			return launchSources{launcher, []topology.LaunchRef{g.Template}}
		}), r.tolerate(unlessGone(err))
	})
}

// namedBy returns the groups and interfaces that a launch configuration or a template's version names, if it still exists.
func (r *launcherReader) namedBy(ctx context.Context, ref topology.LaunchRef) (names []string, err error) {
	switch {
	case ref.IsZero():
		return nil, nil
	case ref.Configuration != "":
		found, err := r.configurations(ctx, topology.IDs{ref.Configuration})
		for _, configuration := range found {
			names = slices.Concat(names, configuration.spec.GroupIDs, configuration.spec.GroupNames)
		}
		return names, err
	}
	versions, err := r.versionsOf(ctx, ref)
	for _, version := range versions {
		if data := version.LaunchTemplateData; data != nil {
			names = slices.Concat(names, data.SecurityGroupIds, data.SecurityGroups)
			for _, n := range data.NetworkInterfaces {
				names = append(append(names, n.Groups...), aws.ToString(n.NetworkInterfaceId))
			}
		}
	}
	return names, err
}

// versionsOf returns the one version that ref names, or none if it has been deleted.
func (c *Client) versionsOf(ctx context.Context, ref topology.LaunchRef) ([]ec2types.LaunchTemplateVersion, error) {
	in := ec2.DescribeLaunchTemplateVersionsInput{LaunchTemplateId: optional(ref.TemplateID), LaunchTemplateName: optional(ref.TemplateName), Versions: []string{ref.Version}}
	versions, err := includingHidden(func(include *bool) ([]ec2types.LaunchTemplateVersion, error) {
		return paged(func(token *string) ([]ec2types.LaunchTemplateVersion, *string, error) {
			in.IncludeManagedResources, in.NextToken = include, token
			out, err := c.describeVersions(ctx, &in)
			if err != nil {
				return nil, nil, err
			}
			return out.LaunchTemplateVersions, out.NextToken, nil
		})
	})
	return versions, unlessMissing(err, "InvalidLaunchTemplateId.NotFound", "InvalidLaunchTemplateName.NotFoundException", "InvalidLaunchTemplateId.VersionNotFound")
}
