//go:build acceptance

package moto

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http/httptest"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/ekssg/terraform-provider-ekssg/test/acceptance/account"
)

// cluster is what EKS knows of a cluster and moto does not.
type cluster struct {
	name, version, vpcID, primaryID string
	// settings are the parts of the request that moto forgets.
	settings   document
	addons     map[string]*addon
	nodeGroups map[string]*nodeGroup
}

func (c *cluster) primaryName() string {
	return "eks-cluster-sg-" + c.name + "-123456789"
}

func (c *cluster) tagKey() string {
	return "kubernetes.io/cluster/" + c.name
}

// createCluster makes the primary group, and a control-plane interface in each subnet.
func (p *proxy) createCluster(ctx context.Context, x *exchange) error {
	var in struct {
		Name, Version      string
		AccessConfig       struct{ AuthenticationMode string }
		ResourcesVpcConfig struct{ SubnetIDs, SecurityGroupIDs, PublicAccessCidrs []string }
	}
	if err := json.Unmarshal(x.body, &in); err != nil {
		return err
	}
	subnets, err := p.moto.EC2.DescribeSubnets(ctx, &ec2.DescribeSubnetsInput{SubnetIds: in.ResourcesVpcConfig.SubnetIDs})
	if err != nil {
		return err
	}
	config := in.ResourcesVpcConfig
	if len(config.PublicAccessCidrs) == 0 {
		config.PublicAccessCidrs = []string{"0.0.0.0/0"}
	}
	c := &cluster{
		name: in.Name, version: in.Version, vpcID: *subnets.Subnets[0].VpcId,
		addons: map[string]*addon{}, nodeGroups: map[string]*nodeGroup{},
		settings: document{
			"accessConfig":            document{"authenticationMode": cmp.Or(in.AccessConfig.AuthenticationMode, "CONFIG_MAP")},
			"kubernetesNetworkConfig": document{"ipFamily": "ipv4", "serviceIpv4Cidr": "172.20.0.0/16"},
			"resourcesVpcConfig":      document{"publicAccessCidrs": config.PublicAccessCidrs},
		},
	}
	p.clusters[c.name] = c
	if err := p.createPrimary(ctx, c); err != nil {
		return err
	}
	controlPlane := service{owner: c.name, description: "Amazon EKS " + c.name, interfaceType: "interface"}
	return p.createInterfaces(ctx, controlPlane, config.SubnetIDs, append([]string{c.primaryID}, config.SecurityGroupIDs...))
}

func (p *proxy) createPrimary(ctx context.Context, c *cluster) error {
	group, err := p.moto.EC2.CreateSecurityGroup(ctx, &ec2.CreateSecurityGroupInput{
		VpcId: &c.vpcID, GroupName: new(c.primaryName()), Description: new("EKS created security group"),
	})
	if err != nil {
		return err
	}
	c.primaryID = *group.GroupId
	self := []ec2types.IpPermission{{IpProtocol: new("-1"), UserIdGroupPairs: []ec2types.UserIdGroupPair{{GroupId: group.GroupId}}}}
	if _, err := p.moto.EC2.AuthorizeSecurityGroupIngress(ctx, &ec2.AuthorizeSecurityGroupIngressInput{GroupId: group.GroupId, IpPermissions: self}); err != nil {
		return err
	}
	if _, err := p.moto.EC2.AuthorizeSecurityGroupEgress(ctx, &ec2.AuthorizeSecurityGroupEgressInput{GroupId: group.GroupId, IpPermissions: self}); err != nil {
		return err
	}
	return p.tagPrimary(ctx, c)
}

func (p *proxy) tagPrimary(ctx context.Context, c *cluster) error {
	_, err := p.moto.EC2.CreateTags(ctx, &ec2.CreateTagsInput{
		Resources: []string{c.primaryID},
		Tags:      account.TagList(map[string]string{"Name": c.primaryName(), "aws:eks:cluster-name": c.name, c.tagKey(): "owned"}),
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
	if err := x.amend(document{"cluster": c.settings}); err != nil {
		return err
	}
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
	c.version = in.Version
	return p.tagPrimary(ctx, c)
}

// updateAccess stands in for UpdateClusterConfig, as far as it changes who may reach the API.
func (p *proxy) updateAccess(_ context.Context, x *exchange) error {
	var in struct{ ResourcesVpcConfig document }
	if err := json.Unmarshal(x.body, &in); err != nil {
		return err
	}
	merge(p.clusters[x.PathValue("cluster")].settings, document{"resourcesVpcConfig": in.ResourcesVpcConfig})
	return nil
}

// reportUpdate says that an update of a cluster or a node group is done.
func reportUpdate(_ context.Context, x *exchange) error {
	return x.amend(document{"update": document{"id": "update", "type": "VersionUpdate", "status": "Successful"}})
}

// deleteCluster removes what createCluster made. As in EKS, a primary group that something holds is left behind.
func (p *proxy) deleteCluster(ctx context.Context, x *exchange) error {
	c := p.clusters[x.PathValue("cluster")]
	delete(p.clusters, c.name)
	if err := p.deleteInterfaces(ctx, c.name); err != nil {
		return err
	}
	held, err := p.groupIsHeld(ctx, c.primaryID)
	if err == nil && !held {
		_, err = p.moto.EC2.DeleteSecurityGroup(ctx, &ec2.DeleteSecurityGroupInput{GroupId: &c.primaryID})
	}
	return err
}

// skipDeletionWait tells hashicorp/aws that the cluster is gone, as it now is. Told that the deletion has begun,
// it would sleep for up to a minute between its looks.
func skipDeletionWait(_ context.Context, x *exchange) error {
	if !strings.Contains(x.UserAgent(), "terraform-provider-aws") {
		return nil
	}
	x.answer = httptest.NewRecorder()
	return x.notFound("No cluster found for name: " + x.PathValue("cluster") + ".")
}

// requireCluster answers for EKS when a call that moto lacks names no cluster.
func (p *proxy) requireCluster(_ context.Context, x *exchange) error {
	if name := x.PathValue("cluster"); p.clusters[name] == nil {
		return x.notFound("No cluster found for name: " + name + ".")
	}
	return nil
}
