package awsapi

import (
	"context"
	"strings"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/sts"
)

// call is one API operation, with errors turned into *Error.
type call[In, Out any] func(context.Context, *In) (*Out, error)

// Client talks to one region.
//
// It holds bound methods, not SDK clients, and so does its own paging: once an
// SDK client can be reached from an interface value, the linker keeps all of
// EC2's operations, and Terraform hashes that far larger binary on every run.
type Client struct {
	Region  string
	account atomic.Pointer[string]

	getCallerIdentity call[sts.GetCallerIdentityInput, sts.GetCallerIdentityOutput]

	describeCluster        call[eks.DescribeClusterInput, eks.DescribeClusterOutput]
	listClusters           call[eks.ListClustersInput, eks.ListClustersOutput]
	listNodegroups         call[eks.ListNodegroupsInput, eks.ListNodegroupsOutput]
	describeNodegroup      call[eks.DescribeNodegroupInput, eks.DescribeNodegroupOutput]
	listFargateProfiles    call[eks.ListFargateProfilesInput, eks.ListFargateProfilesOutput]
	describeFargateProfile call[eks.DescribeFargateProfileInput, eks.DescribeFargateProfileOutput]

	describeScalingGroups  call[autoscaling.DescribeAutoScalingGroupsInput, autoscaling.DescribeAutoScalingGroupsOutput]
	describeConfigurations call[autoscaling.DescribeLaunchConfigurationsInput, autoscaling.DescribeLaunchConfigurationsOutput]

	describeGroups      call[ec2.DescribeSecurityGroupsInput, ec2.DescribeSecurityGroupsOutput]
	describeRules       call[ec2.DescribeSecurityGroupRulesInput, ec2.DescribeSecurityGroupRulesOutput]
	describeInstances   call[ec2.DescribeInstancesInput, ec2.DescribeInstancesOutput]
	describeBare        call[ec2.DescribeInstancesInput, ec2.DescribeInstancesOutput]
	describeInterfaces  call[ec2.DescribeNetworkInterfacesInput, ec2.DescribeNetworkInterfacesOutput]
	describeVersions    call[ec2.DescribeLaunchTemplateVersionsInput, ec2.DescribeLaunchTemplateVersionsOutput]
	describeEndpoints   call[ec2.DescribeVpcEndpointsInput, ec2.DescribeVpcEndpointsOutput]
	describeSubnets     call[ec2.DescribeSubnetsInput, ec2.DescribeSubnetsOutput]
	describePrefixLists call[ec2.DescribeManagedPrefixListsInput, ec2.DescribeManagedPrefixListsOutput]
	getPrefixEntries    call[ec2.GetManagedPrefixListEntriesInput, ec2.GetManagedPrefixListEntriesOutput]
	createTags          call[ec2.CreateTagsInput, ec2.CreateTagsOutput]
	deleteTags          call[ec2.DeleteTagsInput, ec2.DeleteTagsOutput]
	authorizeIngress    call[ec2.AuthorizeSecurityGroupIngressInput, ec2.AuthorizeSecurityGroupIngressOutput]
	revokeIngress       call[ec2.RevokeSecurityGroupIngressInput, ec2.RevokeSecurityGroupIngressOutput]
	modifyInterface     call[ec2.ModifyNetworkInterfaceAttributeInput, ec2.ModifyNetworkInterfaceAttributeOutput]
}

func bind[In, Out, Options any](redactor *strings.Replacer, action string, method func(context.Context, *In, ...func(*Options)) (*Out, error), options ...func(*Options)) call[In, Out] {
	return func(ctx context.Context, in *In) (*Out, error) {
		retried := false
		out, err := method(context.WithValue(ctx, retriedKey{}, &retried), in, options...)
		if err != nil {
			failure := newError(action, err, redactor)
			failure.retried = retried
			return nil, failure
		}
		return out, nil
	}
}

// override points a service at url, if there is one. The SDK refuses a custom
// URL together with FIPS or dual-stack; as in hashicorp/aws, the URL wins.
func override(url string, base **string, fips *aws.FIPSEndpointState, dualStack *aws.DualStackEndpointState) {
	if url != "" {
		*base = &url
	}
	if *base != nil {
		*fips, *dualStack = aws.FIPSEndpointStateDisabled, aws.DualStackEndpointStateDisabled
	}
}

func (s Settings) stsOptions(o *sts.Options) {
	override(s.Endpoints.STS, &o.BaseEndpoint, &o.EndpointOptions.UseFIPSEndpoint, &o.EndpointOptions.UseDualStackEndpoint)
}

func newClient(cfg aws.Config, s Settings) *Client {
	k := eks.NewFromConfig(cfg, func(o *eks.Options) {
		override(s.Endpoints.EKS, &o.BaseEndpoint, &o.EndpointOptions.UseFIPSEndpoint, &o.EndpointOptions.UseDualStackEndpoint)
	})
	a := autoscaling.NewFromConfig(cfg, func(o *autoscaling.Options) {
		override(s.Endpoints.AutoScaling, &o.BaseEndpoint, &o.EndpointOptions.UseFIPSEndpoint, &o.EndpointOptions.UseDualStackEndpoint)
	})
	e := ec2.NewFromConfig(cfg, func(o *ec2.Options) {
		override(s.Endpoints.EC2, &o.BaseEndpoint, &o.EndpointOptions.UseFIPSEndpoint, &o.EndpointOptions.UseDualStackEndpoint)
	})
	r := s.redactor()
	return &Client{
		Region: cfg.Region,

		getCallerIdentity: bind(r, "sts:GetCallerIdentity", sts.NewFromConfig(cfg, s.stsOptions).GetCallerIdentity),

		describeCluster:        bind(r, "eks:DescribeCluster", k.DescribeCluster),
		listClusters:           bind(r, "eks:ListClusters", k.ListClusters),
		listNodegroups:         bind(r, "eks:ListNodegroups", k.ListNodegroups),
		describeNodegroup:      bind(r, "eks:DescribeNodegroup", k.DescribeNodegroup),
		listFargateProfiles:    bind(r, "eks:ListFargateProfiles", k.ListFargateProfiles),
		describeFargateProfile: bind(r, "eks:DescribeFargateProfile", k.DescribeFargateProfile),

		describeScalingGroups:  bind(r, "autoscaling:DescribeAutoScalingGroups", a.DescribeAutoScalingGroups),
		describeConfigurations: bind(r, "autoscaling:DescribeLaunchConfigurations", a.DescribeLaunchConfigurations),

		describeGroups:      bind(r, "ec2:DescribeSecurityGroups", e.DescribeSecurityGroups),
		describeRules:       bind(r, "ec2:DescribeSecurityGroupRules", e.DescribeSecurityGroupRules),
		describeInstances:   bind(r, "ec2:DescribeInstances", e.DescribeInstances, keeping(instancesReply(instanceInterfaces))),
		describeBare:        bind(r, "ec2:DescribeInstances", e.DescribeInstances, keeping(instancesReply())),
		describeInterfaces:  bind(r, "ec2:DescribeNetworkInterfaces", e.DescribeNetworkInterfaces, keeping(interfacesReply)),
		describeVersions:    bind(r, "ec2:DescribeLaunchTemplateVersions", e.DescribeLaunchTemplateVersions),
		describeEndpoints:   bind(r, "ec2:DescribeVpcEndpoints", e.DescribeVpcEndpoints),
		describeSubnets:     bind(r, "ec2:DescribeSubnets", e.DescribeSubnets),
		describePrefixLists: bind(r, "ec2:DescribeManagedPrefixLists", e.DescribeManagedPrefixLists),
		getPrefixEntries:    bind(r, "ec2:GetManagedPrefixListEntries", e.GetManagedPrefixListEntries),
		createTags:          bind(r, "ec2:CreateTags", e.CreateTags),
		deleteTags:          bind(r, "ec2:DeleteTags", e.DeleteTags),
		authorizeIngress:    bind(r, "ec2:AuthorizeSecurityGroupIngress", e.AuthorizeSecurityGroupIngress),
		revokeIngress:       bind(r, "ec2:RevokeSecurityGroupIngress", e.RevokeSecurityGroupIngress),
		modifyInterface:     bind(r, "ec2:ModifyNetworkInterfaceAttribute", e.ModifyNetworkInterfaceAttribute),
	}
}

// Account returns the account that the credentials belong to.
func (c *Client) Account(ctx context.Context) (string, error) {
	if account := c.account.Load(); account != nil {
		return *account, nil
	}
	out, err := c.getCallerIdentity(ctx, &sts.GetCallerIdentityInput{})
	if err != nil {
		return "", err
	}
	c.account.Store(out.Account)
	return aws.ToString(out.Account), nil
}
