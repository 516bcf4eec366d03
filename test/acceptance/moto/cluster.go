//go:build acceptance

package moto

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/ekssg/terraform-provider-ekssg/test/acceptance/account"
)

// cluster is what EKS knows of a cluster and moto does not.
type cluster struct {
	name, version, vpcID, primaryID string
	interfaceIDs                    []string
}

func (c *cluster) primaryName() string {
	return "eks-cluster-sg-" + c.name + "-123456789"
}

func (c *cluster) key() string {
	return "kubernetes.io/cluster/" + c.name
}

// createCluster makes the primary group, and a control-plane interface in each subnet.
func (p *proxy) createCluster(ctx context.Context, x *exchange) error {
	var in struct {
		Name, Version      string
		ResourcesVpcConfig struct{ SubnetIDs, SecurityGroupIDs []string }
	}
	if err := json.Unmarshal(x.body, &in); err != nil {
		return err
	}
	subnets, err := p.moto.EC2.DescribeSubnets(ctx, &ec2.DescribeSubnetsInput{SubnetIds: in.ResourcesVpcConfig.SubnetIDs})
	if err != nil {
		return err
	}
	c := &cluster{name: in.Name, version: in.Version, vpcID: *subnets.Subnets[0].VpcId}
	p.clusters[c.name] = c
	if err := p.createPrimary(ctx, c); err != nil {
		return err
	}
	for _, subnet := range subnets.Subnets {
		out, err := p.moto.EC2.CreateNetworkInterface(ctx, &ec2.CreateNetworkInterfaceInput{
			SubnetId: subnet.SubnetId, Description: new("Amazon EKS " + c.name),
			Groups: append([]string{c.primaryID}, in.ResourcesVpcConfig.SecurityGroupIDs...),
		})
		if err != nil {
			return err
		}
		c.interfaceIDs = append(c.interfaceIDs, *out.NetworkInterface.NetworkInterfaceId)
	}
	return nil
}

func (p *proxy) createPrimary(ctx context.Context, c *cluster) error {
	group, err := p.moto.EC2.CreateSecurityGroup(ctx, &ec2.CreateSecurityGroupInput{
		VpcId: &c.vpcID, GroupName: new(c.primaryName()), Description: new("EKS created security group"),
	})
	if err != nil {
		return err
	}
	c.primaryID = *group.GroupId
	_, err = p.moto.EC2.AuthorizeSecurityGroupIngress(ctx, &ec2.AuthorizeSecurityGroupIngressInput{
		GroupId:       group.GroupId,
		IpPermissions: []ec2types.IpPermission{{IpProtocol: new("-1"), UserIdGroupPairs: []ec2types.UserIdGroupPair{{GroupId: group.GroupId}}}},
	})
	if err != nil {
		return err
	}
	return p.tagPrimary(ctx, c)
}

func (p *proxy) tagPrimary(ctx context.Context, c *cluster) error {
	_, err := p.moto.EC2.CreateTags(ctx, &ec2.CreateTagsInput{
		Resources: []string{c.primaryID},
		Tags:      account.TagList(map[string]string{"Name": c.primaryName(), "aws:eks:cluster-name": c.name, c.key(): "owned"}),
	})
	return err
}

// completeCluster adds the fields that moto leaves out of a cluster.
func (p *proxy) completeCluster(_ context.Context, x *exchange) error {
	var out struct{ Cluster struct{ Name string } }
	if err := x.decodeAnswer(&out); err != nil {
		return err
	}
	c := p.clusters[out.Cluster.Name]
	return x.amend(document{"cluster": document{
		"version":            c.version,
		"resourcesVpcConfig": document{"vpcId": c.vpcID, "clusterSecurityGroupId": c.primaryID},
	}})
}

// upgradeCluster stands in for UpdateClusterVersion, which moto lacks. As in EKS, it puts back the primary's own tags.
func (p *proxy) upgradeCluster(ctx context.Context, x *exchange) error {
	var in struct{ Version string }
	if err := json.Unmarshal(x.body, &in); err != nil {
		return err
	}
	c := p.clusters[x.PathValue("cluster")]
	if c == nil {
		return fmt.Errorf("no cluster %s", x.PathValue("cluster"))
	}
	c.version = in.Version
	return p.tagPrimary(ctx, c)
}

func reportUpgrade(_ context.Context, x *exchange) error {
	return x.amend(document{"update": document{"id": "upgrade", "type": "VersionUpdate", "status": "Successful"}})
}

// deleteCluster removes what createCluster made. As in EKS, a primary group that something
// holds is left behind; moto would delete it regardless, and hide a wrong order of destruction.
func (p *proxy) deleteCluster(ctx context.Context, x *exchange) error {
	c := p.clusters[x.PathValue("cluster")]
	delete(p.clusters, c.name)
	for _, id := range c.interfaceIDs {
		if _, err := p.moto.EC2.DeleteNetworkInterface(ctx, &ec2.DeleteNetworkInterfaceInput{NetworkInterfaceId: &id}); err != nil {
			return err
		}
	}
	held, err := p.primaryIsHeld(ctx, c)
	if err == nil && !held {
		_, err = p.moto.EC2.DeleteSecurityGroup(ctx, &ec2.DeleteSecurityGroupInput{GroupId: &c.primaryID})
	}
	return err
}

func (p *proxy) primaryIsHeld(ctx context.Context, c *cluster) (bool, error) {
	interfaces, err := p.moto.EC2.DescribeNetworkInterfaces(ctx, &ec2.DescribeNetworkInterfacesInput{Filters: account.Where("group-id", c.primaryID)})
	if err != nil {
		return false, err
	}
	rules, err := p.moto.EC2.DescribeSecurityGroupRules(ctx, &ec2.DescribeSecurityGroupRulesInput{})
	if err != nil {
		return false, err
	}
	return len(interfaces.NetworkInterfaces) > 0 || slices.ContainsFunc(rules.SecurityGroupRules, func(rule ec2types.SecurityGroupRule) bool {
		peer := rule.ReferencedGroupInfo
		return peer != nil && aws.ToString(peer.GroupId) == c.primaryID && aws.ToString(rule.GroupId) != c.primaryID
	}), nil
}
