package sandbox

import (
	"maps"
	"slices"
	"strings"
)

const maxScalingNames = 50

var scalingPages = pageLimits{min: 1, max: 100, byDefault: 50}

// namedIn returns a test for the request's list of names. Unlike EC2, Auto Scaling skips a name it does not know.
func namedIn(r *request, parameter string) (func(string) bool, *apiError) {
	names := r.args.texts(parameter)
	if len(names) > maxScalingNames {
		return nil, r.invalidValue("The number of names in %s must not exceed %d", parameter, maxScalingNames)
	}
	return func(name string) bool { return len(names) == 0 || slices.Contains(names, name) }, nil
}

func (s *Server) describeAutoScalingGroups(r *request) *apiError {
	return s.xmlPage(r, "AutoScalingGroups", scalingPages, func() (listing, *apiError) {
		named, err := namedIn(r, "AutoScalingGroupNames")
		if err != nil {
			return listing{}, err
		}
		groups := s.scalingGroups.where(func(g *scalingGroup) bool { return g.owner == r.scope() && named(g.pool.ASG) })
		for _, filter := range r.args.list("Filters") {
			test, err := scalingFilter(r, filter)
			if err != nil {
				return listing{}, err
			}
			groups = slices.DeleteFunc(groups, func(g *scalingGroup) bool { return !test(g.pool.tags) })
		}
		withInstances := r.args.text("IncludeInstances") != "false"
		return shuffled(s, groups, func(b *body, g *scalingGroup) { b.scalingGroup(g, withInstances) }), nil
	})
}

// scalingFilter matches exactly: Auto Scaling has no wildcards.
func scalingFilter(r *request, filter *param) (func(Tags) bool, *apiError) {
	name, values := filter.text("Name"), filter.texts("Values")
	key, byValue := strings.CutPrefix(name, "tag:")
	if len(values) == 0 || !byValue && name != "tag-key" {
		return nil, r.invalidValue("The filter '%s' is invalid", name)
	}
	return func(tags Tags) bool {
		for k, v := range tags {
			if byValue && k == key && slices.Contains(values, v) || !byValue && slices.Contains(values, k) {
				return true
			}
		}
		return false
	}, nil
}

func (b *body) scalingGroup(g *scalingGroup, withInstances bool) {
	p, nodes := g.pool, g.pool.live()
	b.text("AutoScalingGroupName", p.ASG)
	b.text("AutoScalingGroupARN", g.arn)
	b.number("MinSize", 0)
	b.number("MaxSize", max(len(nodes), 1))
	b.number("DesiredCapacity", len(nodes))
	b.text("VPCZoneIdentifier", strings.Join(p.spec.Subnets, ","))
	b.filler("<CreatedTime>" + timestamp + "</CreatedTime><DefaultCooldown>300</DefaultCooldown><HealthCheckType>EC2</HealthCheckType>")
	b.texts("TargetGroupARNs", "member", p.spec.TargetGroups)
	b.texts("LoadBalancerNames", "member", p.spec.ClassicBalancers)
	if len(g.overrides) == 0 {
		b.launchSource("LaunchTemplate", p.sources[0])
	} else {
		b.raw("<MixedInstancesPolicy><LaunchTemplate>")
		b.launchSource("LaunchTemplateSpecification", p.sources[0])
		writeList(b, "Overrides", "member", g.overrides, func(override launchSource) {
			b.text("InstanceType", "t3.medium")
			b.launchSource("LaunchTemplateSpecification", override)
		})
		b.raw("</LaunchTemplate></MixedInstancesPolicy>")
	}
	writeList(b, "Tags", "member", slices.Sorted(maps.Keys(p.tags)), func(key string) {
		b.text("Key", key)
		b.text("Value", p.tags[key])
		b.text("ResourceId", p.ASG)
		b.raw("<ResourceType>auto-scaling-group</ResourceType><PropagateAtLaunch>true</PropagateAtLaunch>")
	})
	if !withInstances {
		return
	}
	writeList(b, "Instances", "member", nodes, func(node *instance) {
		b.text("InstanceId", node.id)
		b.text("AvailabilityZone", node.subnet.zone)
		b.raw("<InstanceType>t3.medium</InstanceType><LifecycleState>InService</LifecycleState>" +
			"<HealthStatus>Healthy</HealthStatus><ProtectedFromScaleIn>false</ProtectedFromScaleIn>")
		b.launchSource("LaunchTemplate", node.source)
	})
}

func (b *body) launchSource(templateElement string, source launchSource) {
	b.nonEmpty("LaunchConfigurationName", source.configuration)
	if source.template == nil {
		return
	}
	b.in(templateElement, func() {
		b.text("LaunchTemplateId", source.template.id)
		b.text("LaunchTemplateName", source.template.name)
		b.defaulted("Version", source.version, "$Default")
	})
}

func (s *Server) describeLaunchConfigurations(r *request) *apiError {
	return s.xmlPage(r, "LaunchConfigurations", scalingPages, func() (listing, *apiError) {
		named, err := namedIn(r, "LaunchConfigurationNames")
		if err != nil {
			return listing{}, err
		}
		found := s.configurations.where(func(c *configuration) bool { return c.owner == r.scope() && named(c.name) })
		return shuffled(s, found, func(b *body, c *configuration) {
			b.text("LaunchConfigurationName", c.name)
			b.text("LaunchConfigurationARN", c.arn)
			b.texts("SecurityGroups", "member", c.groups)
			b.filler("<ImageId>" + imageID + "</ImageId><InstanceType>t3.medium</InstanceType><CreatedTime>" + timestamp + "</CreatedTime>")
		}), nil
	})
}
