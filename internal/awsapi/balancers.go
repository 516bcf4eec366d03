package awsapi

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing/types"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbv2types "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/ekssg/terraform-provider-ekssg/internal/lists"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

// LoadBalancers returns the region's application and network load balancers by VPC, without their tags, listeners, target
// groups and interfaces. Elastic Load Balancing has no filters.
func (c *Client) LoadBalancers(ctx context.Context) (map[string][]topology.LoadBalancer, error) {
	found, err := paged(func(token *string) ([]elbv2types.LoadBalancer, *string, error) {
		out, err := c.describeBalancers(ctx, &elbv2.DescribeLoadBalancersInput{Marker: token, PageSize: aws.Int32(elbPageSize)})
		if err != nil {
			return nil, nil, err
		}
		return out.LoadBalancers, out.NextMarker, nil
	})
	byVPC := map[string][]topology.LoadBalancer{}
	for _, b := range found {
		if vpcID := aws.ToString(b.VpcId); b.Type != elbv2types.LoadBalancerTypeEnumGateway {
			byVPC[vpcID] = append(byVPC[vpcID], balancerFrom(b))
		}
	}
	return byVPC, err
}

func balancerFrom(found elbv2types.LoadBalancer) topology.LoadBalancer {
	balancer := topology.LoadBalancer{
		Name: aws.ToString(found.LoadBalancerName), ARN: aws.ToString(found.LoadBalancerArn), DNSName: strings.ToLower(aws.ToString(found.DNSName)),
		Network: found.Type == elbv2types.LoadBalancerTypeEnumNetwork, InternetFacing: found.Scheme == elbv2types.LoadBalancerSchemeEnumInternetFacing,
		GroupIDs: topology.NewIDs(found.SecurityGroups...), ExemptsPrivateLink: aws.ToString(found.EnforceSecurityGroupInboundRulesOnPrivateLinkTraffic) == "off",
	}
	for _, zone := range found.AvailabilityZones {
		balancer.SubnetIDs, balancer.Zones = balancer.SubnetIDs.With(aws.ToString(zone.SubnetId)), balancer.Zones.With(aws.ToString(zone.ZoneName))
	}
	return balancer
}

// ClassicBalancers returns the region's classic load balancers by VPC, without their tags and interfaces.
func (c *Client) ClassicBalancers(ctx context.Context) (map[string][]topology.LoadBalancer, error) {
	found, err := paged(func(token *string) ([]elbtypes.LoadBalancerDescription, *string, error) {
		out, err := c.describeClassics(ctx, &elb.DescribeLoadBalancersInput{Marker: token, PageSize: aws.Int32(elbPageSize)})
		if err != nil {
			return nil, nil, err
		}
		return out.LoadBalancerDescriptions, out.NextMarker, nil
	})
	byVPC := map[string][]topology.LoadBalancer{}
	for _, b := range found {
		byVPC[aws.ToString(b.VPCId)] = append(byVPC[aws.ToString(b.VPCId)], classicFrom(b))
	}
	return byVPC, err
}

func classicFrom(found elbtypes.LoadBalancerDescription) topology.LoadBalancer {
	balancer := topology.LoadBalancer{
		Name: aws.ToString(found.LoadBalancerName), DNSName: strings.ToLower(aws.ToString(found.DNSName)), Classic: true,
		InternetFacing: aws.ToString(found.Scheme) == "internet-facing", GroupIDs: topology.NewIDs(found.SecurityGroups...),
		SubnetIDs: topology.NewIDs(found.Subnets...), Zones: topology.NewIDs(found.AvailabilityZones...),
	}
	var healthPort int32
	if found.HealthCheck != nil {
		// The target reads TCP:31080 or HTTP:10256/healthz.
		_, port, _ := strings.Cut(aws.ToString(found.HealthCheck.Target), ":")
		port, _, _ = strings.Cut(port, "/")
		healthPort = portFrom(&port)
	}
	var members []topology.Member
	for _, described := range found.ListenerDescriptions {
		if listener := described.Listener; listener != nil {
			balancer.Listeners = append(balancer.Listeners, topology.OnePort(topology.TCP, listener.LoadBalancerPort))
			port := aws.ToInt32(listener.InstancePort)
			for _, instance := range found.Instances {
				members = append(members, topology.Member{InstanceID: aws.ToString(instance.InstanceId), Port: port, HealthPort: cmp.Or(healthPort, port)})
			}
		}
	}
	sortPorts(balancer.Listeners)
	sortMembers(members)
	balancer.TargetGroups = []topology.TargetGroup{{Name: balancer.Name, Protocols: []string{topology.TCP}, Members: slices.Compact(members)}}
	return balancer
}

func sortPorts(ports []topology.Ports) {
	slices.SortFunc(ports, func(a, b topology.Ports) int {
		return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(a.Protocol, b.Protocol))
	})
}

// BalancerTags returns the tags of the load balancers, by their ID.
func (c *Client) BalancerTags(ctx context.Context, balancers []topology.LoadBalancer) (map[string]topology.Tags, error) {
	tagged, err := gather(ctx, []bool{false, true}, func(ctx context.Context, classic bool) ([]topology.ELBObject, error) {
		source := elbSource{tags: c.balancerTags}
		if classic {
			source.tags = c.classicTags
		}
		objects := lists.Map(lists.Where(balancers, func(b topology.LoadBalancer) bool { return b.Classic == classic }),
			func(b topology.LoadBalancer) topology.ELBObject { return topology.ELBObject{ID: b.ID()} })
		return gather(ctx, slices.Collect(slices.Chunk(objects, elbTagARNs)), source.withTags)
	})
	tags := make(map[string]topology.Tags, len(tagged))
	for _, object := range tagged {
		tags[object.ID] = object.Tags
	}
	return tags, err
}

// Listeners returns the ports on which an application or network load balancer listens, in order.
func (c *Client) Listeners(ctx context.Context, arn string) ([]topology.Ports, error) {
	listeners, err := paged(func(token *string) (ports []topology.Ports, next *string, err error) {
		out, err := c.describeListeners(ctx, &elbv2.DescribeListenersInput{LoadBalancerArn: &arn, Marker: token, PageSize: aws.Int32(elbPageSize)})
		if err != nil {
			return nil, nil, unlessMissing(err, elbGoneCodes...)
		}
		for _, listener := range out.Listeners {
			for _, protocol := range transports(listener.Protocol) {
				ports = append(ports, topology.OnePort(protocol, aws.ToInt32(listener.Port)))
			}
		}
		return ports, out.NextMarker, nil
	})
	sortPorts(listeners)
	return listeners, err
}
