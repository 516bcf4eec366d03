package sandbox_test

import (
	"errors"
	"net/http"
	"reflect"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go"

	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
)

func config(s *sandbox.Server, a *sandbox.Account) aws.Config {
	return aws.Config{
		Region: a.Region, BaseEndpoint: &s.URL, HTTPClient: &http.Client{Transport: s.Transport()},
		Credentials: credentials.NewStaticCredentialsProvider(a.AccessKey, sandbox.SecretKey, ""),
		Retryer: func() aws.Retryer {
			return retry.NewStandard(func(o *retry.StandardOptions) {
				o.Backoff = retry.BackoffDelayerFunc(func(int, error) (time.Duration, error) { return 0, nil })
			})
		},
	}
}

func start(t *testing.T) (*sandbox.Server, *sandbox.Cluster, *ec2.Client) {
	t.Helper()
	s := sandbox.InMemory(t)
	return s, s.VPC(sandbox.VPCSpec{IPv6: true}).Cluster("demo", sandbox.ClusterSpec{}), ec2.NewFromConfig(config(s, s.Account))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func code[T any](_ T, err error) string {
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		return refusal.ErrorCode()
	}
	if err != nil {
		return err.Error()
	}
	return ""
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func filter(name string, values ...string) []types.Filter {
	return []types.Filter{{Name: &name, Values: values}}
}

func TestAssumedRolesActInTheirAccount(t *testing.T) {
	s, _, _ := start(t)
	ctx, cfg := t.Context(), config(s, s.Account)
	role := "arn:aws:iam::222222222222:role/path/deploy"
	issued := must(sts.NewFromConfig(cfg).AssumeRole(ctx, &sts.AssumeRoleInput{RoleArn: &role, RoleSessionName: new("ci"), ExternalId: new("x")})).Credentials
	equal(t, s.Calls()[0].Params.Get("ExternalId"), "x")
	equal(t, s.Calls()[0].IssuedKey, *issued.AccessKeyId)

	cfg.Credentials = credentials.NewStaticCredentialsProvider(*issued.AccessKeyId, *issued.SecretAccessKey, *issued.SessionToken)
	equal(t, *must(sts.NewFromConfig(cfg).GetCallerIdentity(ctx, nil)).Arn, "arn:aws:sts::222222222222:assumed-role/deploy/ci")
	equal(t, code(eks.NewFromConfig(cfg).DescribeCluster(ctx, &eks.DescribeClusterInput{Name: new("demo")})), "ResourceNotFoundException")

	cfg.Credentials = credentials.NewStaticCredentialsProvider("unknown", "unknown", "")
	equal(t, code(sts.NewFromConfig(cfg).GetCallerIdentity(ctx, nil)), "InvalidClientTokenId")
	equal(t, code(sts.NewFromConfig(cfg).AssumeRoleWithWebIdentity(ctx, &sts.AssumeRoleWithWebIdentityInput{
		RoleArn: &role, RoleSessionName: new("ci"), WebIdentityToken: new("token"),
	})), "")
}

func TestEKSDescribesClustersAndPools(t *testing.T) {
	s, c, _ := start(t)
	ctx, client := t.Context(), eks.NewFromConfig(config(s, s.Account))
	pool := c.Managed("ssh", sandbox.PoolSpec{Nodes: 1, RemoteAccess: true})
	c.AutoMode("system", sandbox.PoolSpec{})
	c.FargateProfile("pods", c.VPC.Subnets[1])
	s.Connector("outside")

	cluster := must(client.DescribeCluster(ctx, &eks.DescribeClusterInput{Name: &c.Name})).Cluster
	equal(t, *cluster.ResourcesVpcConfig.ClusterSecurityGroupId, c.Primary)
	equal(t, cluster.ComputeConfig.NodePools, []string{"system"})
	equal(t, must(client.ListClusters(ctx, nil)).Clusters, []string{"demo"})
	equal(t, len(must(client.ListClusters(ctx, &eks.ListClustersInput{Include: []string{"all"}})).Clusters), 2)
	equal(t, must(client.ListNodegroups(ctx, &eks.ListNodegroupsInput{ClusterName: &c.Name})).Nodegroups, []string{"ssh"})
	resources := must(client.DescribeNodegroup(ctx, &eks.DescribeNodegroupInput{ClusterName: &c.Name, NodegroupName: &pool.Name})).Nodegroup.Resources
	equal(t, *resources.AutoScalingGroups[0].Name, pool.ASG)
	equal(t, *resources.RemoteAccessSecurityGroup, pool.RemoteAccessGroup)
	names := must(client.ListFargateProfiles(ctx, &eks.ListFargateProfilesInput{ClusterName: &c.Name})).FargateProfileNames
	profile := must(client.DescribeFargateProfile(ctx, &eks.DescribeFargateProfileInput{ClusterName: &c.Name, FargateProfileName: &names[0]}))
	equal(t, profile.FargateProfile.Subnets, c.VPC.Subnets[1:2])

	again := c.Recreate()
	equal(t, []bool{s.Exists(c.Primary), s.Exists(pool.Nodes[0].ID), s.Exists(again.Primary)}, []bool{false, false, true})
}

func TestScalingGroupsLeadToTheirGroups(t *testing.T) {
	s, c, client := start(t)
	ctx, scaling, want := t.Context(), autoscaling.NewFromConfig(config(s, s.Account)), []string{c.Primary}
	describe := func(p *sandbox.Pool) *autoscaling.DescribeAutoScalingGroupsOutput {
		return must(scaling.DescribeAutoScalingGroups(ctx, &autoscaling.DescribeAutoScalingGroupsInput{AutoScalingGroupNames: []string{p.ASG}}))
	}
	data := func(id *string, version string) *types.ResponseLaunchTemplateData {
		return must(client.DescribeLaunchTemplateVersions(ctx, &ec2.DescribeLaunchTemplateVersionsInput{
			LaunchTemplateId: id, Versions: []string{version},
		})).LaunchTemplateVersions[0].LaunchTemplateData
	}

	own := describe(c.Managed("managed", sandbox.PoolSpec{})).AutoScalingGroups[0].MixedInstancesPolicy.LaunchTemplate.LaunchTemplateSpecification
	equal(t, data(own.LaunchTemplateId, *own.Version).NetworkInterfaces[0].Groups, want)

	pool := c.SelfManaged("latest", sandbox.PoolSpec{Nodes: 1, Groups: want, Version: "$Latest"})
	s.AddTemplateVersion(pool.Template, sandbox.TemplateData{GroupNames: []string{"default"}})
	equal(t, *describe(pool).AutoScalingGroups[0].Instances[0].LaunchTemplate.Version, "1")
	equal(t, data(&pool.Template, "$Default").SecurityGroupIds, want)
	equal(t, data(&pool.Template, "$Latest").SecurityGroups, []string{"default"})
	equal(t, s.InterfaceGroups(pool.Launch(1)[0].ID), []string{c.VPC.DefaultGroup})

	old := describe(c.SelfManaged("old", sandbox.PoolSpec{Groups: want, LaunchConfiguration: true})).AutoScalingGroups[0]
	equal(t, must(scaling.DescribeLaunchConfigurations(ctx, &autoscaling.DescribeLaunchConfigurationsInput{
		LaunchConfigurationNames: []string{*old.LaunchConfigurationName},
	})).LaunchConfigurations[0].SecurityGroups, want)
}

func TestTagsAndFilters(t *testing.T) {
	s, c, client := start(t)
	ctx, ids := t.Context(), []string{c.Primary}
	found := func(filters []types.Filter) int {
		return len(must(client.DescribeSecurityGroups(ctx, &ec2.DescribeSecurityGroupsInput{Filters: filters})).SecurityGroups)
	}
	must(client.CreateTags(ctx, &ec2.CreateTagsInput{Resources: ids, Tags: []types.Tag{{Key: new("k"), Value: new(" <a*> ")}}}))
	equal(t, *must(client.DescribeTags(ctx, &ec2.DescribeTagsInput{Filters: filter("key", "k")})).Tags[0].Value, " <a*> ")
	equal(t, found(filter("tag:k", `*a\*>??`)), 1)
	equal(t, found(filter("tag:k", `*\?*`)), 0)
	equal(t, found(filter("egress.ip-permission.group-id", c.Primary)), 1)
	equal(t, code(client.DescribeSecurityGroups(ctx, &ec2.DescribeSecurityGroupsInput{Filters: filter("colour", "x")})), "InvalidParameterValue")
	equal(t, code(client.DescribeSecurityGroups(ctx, &ec2.DescribeSecurityGroupsInput{Filters: filter("group-id", make([]string, 201)...)})), "FilterLimitExceeded")
	equal(t, code(client.DescribeSecurityGroups(ctx, &ec2.DescribeSecurityGroupsInput{GroupIds: []string{"sg-01234567"}})), "InvalidGroup.NotFound")
	equal(t, code(client.DescribeVolumes(ctx, nil)), "InvalidAction")

	must(client.DeleteTags(ctx, &ec2.DeleteTagsInput{Resources: ids, Tags: []types.Tag{{Key: new("k"), Value: new("")}}}))
	equal(t, s.Tags(c.Primary)["k"], " <a*> ")
	must(client.DeleteTags(ctx, &ec2.DeleteTagsInput{Resources: ids, Tags: []types.Tag{}}))
	equal(t, s.Tags(c.Primary), sandbox.Tags{"aws:eks:cluster-name": "demo"})
	c.Update()
	equal(t, s.Tags(c.Primary)[c.Key], "owned")
}

func TestRulesAreUniqueAndLimited(t *testing.T) {
	s, c, client := start(t)
	ctx, group := t.Context(), c.VPC.Group("endpoints", nil)
	original := s.Snapshot()
	authorize := func(port int32) (*ec2.AuthorizeSecurityGroupIngressOutput, error) {
		return client.AuthorizeSecurityGroupIngress(ctx, &ec2.AuthorizeSecurityGroupIngressInput{
			GroupId: &group,
			IpPermissions: []types.IpPermission{
				{IpProtocol: new("tcp"), FromPort: &port, ToPort: &port, UserIdGroupPairs: []types.UserIdGroupPair{{GroupId: &c.Primary}}},
			},
			TagSpecifications: []types.TagSpecification{{ResourceType: "security-group-rule", Tags: []types.Tag{{Key: new("claim"), Value: new("1")}}}},
		})
	}
	s.SetQuotas(sandbox.Quotas{RulesPerGroup: 1})
	id := *must(authorize(443)).SecurityGroupRules[0].SecurityGroupRuleId
	equal(t, code(authorize(443)), "InvalidPermission.Duplicate")
	equal(t, code(authorize(80)), "RulesPerSecurityGroupLimitExceeded")
	rules := must(client.DescribeSecurityGroupRules(ctx, &ec2.DescribeSecurityGroupRulesInput{Filters: filter("tag:claim", "*")})).SecurityGroupRules
	equal(t, *rules[0].ReferencedGroupInfo.GroupId, c.Primary)
	groups := must(client.DescribeSecurityGroups(ctx, &ec2.DescribeSecurityGroupsInput{GroupIds: []string{group}})).SecurityGroups
	equal(t, *groups[0].IpPermissions[0].UserIdGroupPairs[0].GroupId, c.Primary)

	revoke := &ec2.RevokeSecurityGroupIngressInput{GroupId: &group, SecurityGroupRuleIds: []string{id}}
	must(client.RevokeSecurityGroupIngress(ctx, revoke))
	equal(t, code(client.RevokeSecurityGroupIngress(ctx, revoke)), "InvalidSecurityGroupRuleId.NotFound")
	equal(t, original.Diff(s.Snapshot()), "")
}

func TestNodesArePagedAndAutoModeIsHidden(t *testing.T) {
	s, c, client := start(t)
	c.Karpenter("spot", sandbox.PoolSpec{Nodes: 7, Secondary: 2, Groups: []string{c.Primary}})
	c.AutoMode("system", sandbox.PoolSpec{Nodes: 2})
	count := func(hiddenToo bool) int {
		ids := map[string]bool{}
		pages := ec2.NewDescribeInstancesPaginator(client, &ec2.DescribeInstancesInput{IncludeManagedResources: &hiddenToo})
		for pages.HasMorePages() {
			for _, reservation := range must(pages.NextPage(t.Context())).Reservations {
				ids[*reservation.Instances[0].InstanceId] = true
				equal(t, *reservation.Instances[0].SecurityGroups[0].GroupId, c.Primary)
			}
		}
		return len(ids)
	}
	equal(t, count(false), 7)
	s.SetQuirks(sandbox.Quirks{PageSize: 4, EmptyPages: true, OmitOptional: true})
	s.ResetCalls()
	equal(t, count(true), 9)
	equal(t, s.Calls().RoundTrips(), 6)
	s.SetQuirks(sandbox.Quirks{RejectIncludeManaged: true})
	equal(t, code(client.DescribeInstances(t.Context(), &ec2.DescribeInstancesInput{IncludeManagedResources: new(true)})), "UnknownParameter")
}

func TestSecondaryInterfacesFollowThePrimary(t *testing.T) {
	s, c, client := start(t)
	node := c.Managed("web", sandbox.PoolSpec{Nodes: 1, Secondary: 1}).Nodes[0]
	custom, extra := s.SecondaryInterface(node.ID, c.Primary), c.VPC.Group("extra", nil)
	s.BranchInterface(node.ID, c.Primary)
	must(client.ModifyNetworkInterfaceAttribute(t.Context(), &ec2.ModifyNetworkInterfaceAttributeInput{NetworkInterfaceId: &node.Interface, Groups: []string{extra}}))
	equal(t, s.InterfaceGroups(custom), []string{c.Primary})
	found := must(client.DescribeNetworkInterfaces(t.Context(), &ec2.DescribeNetworkInterfacesInput{Filters: filter("group-id", extra)})).NetworkInterfaces
	equal(t, len(found), 2)
	equal(t, *found[0].Attachment.InstanceId, node.ID)
	equal(t, len(found[0].Ipv6Addresses), 1)
}

func TestSharedVPCShowsParticipantsOnlySubnets(t *testing.T) {
	s, c, owner := start(t)
	ctx, guest := t.Context(), s.In("222222222222", sandbox.DefaultRegion)
	participant := ec2.NewFromConfig(config(s, guest))
	theirs := c.VPC.SharedWith(guest).ModuleCluster("demo", sandbox.ClusterSpec{})
	c.VPC.Endpoint("ecr.api", sandbox.EndpointSpec{})

	subnet := must(participant.DescribeSubnets(ctx, &ec2.DescribeSubnetsInput{Filters: filter("vpc-id", c.VPC.ID)})).Subnets[0]
	equal(t, *subnet.OwnerId, sandbox.DefaultAccount)
	equal(t, len(subnet.Ipv6CidrBlockAssociationSet), 1)
	equal(t, len(must(participant.DescribeVpcEndpoints(ctx, nil)).VpcEndpoints), 0)
	equal(t, len(must(participant.DescribeSecurityGroups(ctx, nil)).SecurityGroups), 3)
	equal(t, *must(owner.DescribeVpcEndpoints(ctx, nil)).VpcEndpoints[0].Groups[0].GroupId, c.VPC.DefaultGroup)
	equal(t, len(must(owner.DescribeSecurityGroups(ctx, &ec2.DescribeSecurityGroupsInput{GroupIds: []string{theirs.Node}})).SecurityGroups[0].Tags), 0)
}

func TestPrefixListsHaveSizeAndEntries(t *testing.T) {
	s, _, client := start(t)
	id := s.PrefixList("office", sandbox.PrefixListSpec{CIDRs: []string{"192.0.2.0/24"}, MaxEntries: 10})
	lists := must(client.DescribeManagedPrefixLists(t.Context(), &ec2.DescribeManagedPrefixListsInput{Filters: filter("prefix-list-id", id)}))
	equal(t, *lists.PrefixLists[0].MaxEntries, 10)
	equal(t, *must(client.GetManagedPrefixListEntries(t.Context(), &ec2.GetManagedPrefixListEntriesInput{PrefixListId: &id})).Entries[0].Cidr, "192.0.2.0/24")
}
