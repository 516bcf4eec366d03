package inspect

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/ekssg/terraform-provider-ekssg/internal/awsapi"
	"github.com/ekssg/terraform-provider-ekssg/internal/nodes"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

func (s *surveyor) listBalancers(ctx context.Context) error {
	byVPC, err := once(awsapi.Optional(ctx), s, "load balancers", s.client.LoadBalancers)
	s.LoadBalancers = slices.Clone(byVPC[s.Cluster.VPCID])
	return s.note(ctx, topology.PartLoadBalancers, err)
}

// findBalancerInterfaces gives each balancer its interfaces, which name it in their description.
func (s *surveyor) findBalancerInterfaces() {
	byDescription := map[string][]string{}
	for i := range s.Interfaces {
		if iface := &s.Interfaces[i]; iface.Role == topology.RoleLoadBalancer {
			byDescription[iface.Description] = append(byDescription[iface.Description], iface.ID)
		}
	}
	for i := range s.LoadBalancers {
		balancer := &s.LoadBalancers[i]
		balancer.InterfaceIDs = topology.NewIDs(byDescription[balancer.InterfaceDescription()]...)
	}
}

// taggedTargetGroup is a target group with the clusters that its tags give it to.
type taggedTargetGroup struct {
	awsapi.ListedTargetGroup
	clusters topology.IDs
}

// readTargets gives each balancer those of its target groups that serve the cluster.
func (s *surveyor) readTargets(ctx context.Context, pools []topology.Pool) error {
	s.findBalancerInterfaces()
	if len(s.LoadBalancers) == 0 || len(pools) == 0 {
		return nil
	}
	groups, err := s.ownTargetGroups(awsapi.Optional(ctx), pools)
	for i := range s.LoadBalancers {
		for _, group := range groups {
			if balancer := &s.LoadBalancers[i]; group.BalancerARNs.Has(balancer.ARN) {
				balancer.TargetGroups = append(balancer.TargetGroups, group.TargetGroup)
			}
		}
	}
	return s.note(ctx, topology.PartLoadBalancers, err)
}

// ownTargetGroups asks for the members of the groups that tags give to this cluster or to none. One that is bound with
// a TargetGroupBinding has no tags, so only its members tell it from a stranger's.
func (s *surveyor) ownTargetGroups(ctx context.Context, pools []topology.Pool) ([]taggedTargetGroup, error) {
	all, err := ofVPC(ctx, s, topology.PartLoadBalancers, s.vpcTargetGroups)
	if err != nil {
		return nil, err
	}
	groups := slices.DeleteFunc(slices.Clone(all), func(g taggedTargetGroup) bool { return len(g.clusters) > 0 && !g.clusters.Has(s.Cluster.Name) })
	err = forEachTargetGroup(ctx, groups, func(ctx context.Context, g *taggedTargetGroup) (err error) {
		g.Members, err = once(ctx, s, "members of "+g.ARN, func(ctx context.Context) ([]topology.Member, error) {
			return s.client.Members(ctx, g.ListedTargetGroup)
		})
		return err
	})
	if err != nil || len(groups) == 0 {
		return nil, err
	}
	var members []topology.Member
	for _, group := range groups {
		members = append(members, group.Members...)
	}
	inCluster := nodes.Hosted(pools, members)
	groups = slices.DeleteFunc(groups, func(g taggedTargetGroup) bool {
		return len(g.clusters) == 0 && !slices.ContainsFunc(g.Members, inCluster)
	})
	err = forEachTargetGroup(ctx, groups, func(ctx context.Context, g *taggedTargetGroup) (err error) {
		if len(g.Members) > 0 && slices.ContainsFunc(s.LoadBalancers, func(b topology.LoadBalancer) bool { return b.Network && g.BalancerARNs.Has(b.ARN) }) {
			g.PreservesClientIP, err = s.client.PreservesClientIP(ctx, g.TargetGroup)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return groups, nil
}

// vpcTargetGroups returns the target groups that the VPC's balancers use.
func (s *surveyor) vpcTargetGroups(ctx context.Context, _ string) ([]taggedTargetGroup, error) {
	listed, err := once(ctx, s, "target groups", s.client.TargetGroups)
	if err != nil {
		return nil, err
	}
	var groups []taggedTargetGroup
	var arns []string
	for _, group := range listed {
		if slices.ContainsFunc(s.LoadBalancers, func(b topology.LoadBalancer) bool { return group.BalancerARNs.Has(b.ARN) }) {
			groups, arns = append(groups, taggedTargetGroup{ListedTargetGroup: group}), append(arns, group.ARN)
		}
	}
	tags, err := s.client.TargetGroupTags(ctx, arns)
	for i := range groups {
		found := tags[groups[i].ARN]
		groups[i].clusters = found.Clusters().With(found["elbv2.k8s.aws/cluster"])
	}
	return groups, err
}

func forEachTargetGroup(ctx context.Context, groups []taggedTargetGroup, read func(context.Context, *taggedTargetGroup) error) error {
	batch, ctx := errgroup.WithContext(ctx)
	batch.SetLimit(awsapi.Concurrency)
	for i := range groups {
		batch.Go(func() error { return read(ctx, &groups[i]) })
	}
	return batch.Wait()
}
