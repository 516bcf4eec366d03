package sandbox

import (
	"maps"
	"slices"
	"strings"
)

// operation is one API call that the sandbox knows. Its handler runs under the lock.
type operation struct {
	handle func(*Server, *request) *apiError
	// params are the top-level parameters that the handler honours. Ignoring another would hide a mistake.
	params string
	write  bool
}

const (
	ec2Listing = "Filter MaxResults NextToken "
	eksListing = "maxResults nextToken "
	elbListing = "Marker PageSize "
	anyRole    = "RoleArn RoleSessionName DurationSeconds Policy PolicyArns "
)

var operations = map[string]operation{
	"sts:GetCallerIdentity":         {handle: (*Server).getCallerIdentity},
	"sts:AssumeRole":                {handle: (*Server).assumeRole, params: anyRole + "ExternalId SerialNumber TokenCode SourceIdentity Tags TransitiveTagKeys"},
	"sts:AssumeRoleWithWebIdentity": {handle: (*Server).assumeRoleWithWebIdentity, params: anyRole + "WebIdentityToken"},

	"eks:DescribeCluster":             {handle: (*Server).describeCluster, params: "name"},
	"eks:ListClusters":                {handle: (*Server).listClusters, params: eksListing + "include"},
	"eks:ListNodegroups":              {handle: (*Server).listNodegroups, params: eksListing + "name"},
	"eks:DescribeNodegroup":           {handle: (*Server).describeNodegroup, params: "name nodegroupName"},
	"eks:ListAddons":                  {handle: (*Server).listAddons, params: eksListing + "name"},
	"eks:ListFargateProfiles":         {handle: (*Server).listFargateProfiles, params: eksListing + "name"},
	"eks:ListPodIdentityAssociations": {handle: (*Server).listPodIdentityAssociations, params: eksListing + "name"},
	"eks:DescribeFargateProfile":      {handle: (*Server).describeFargateProfile, params: "name fargateProfileName"},

	"autoscaling:DescribeAutoScalingGroups": {
		handle: (*Server).describeAutoScalingGroups,
		params: "AutoScalingGroupNames Filters IncludeInstances IncludeManagedResources MaxRecords NextToken",
	},
	"autoscaling:DescribeInstanceRefreshes": {
		handle: (*Server).describeInstanceRefreshes,
		params: "AutoScalingGroupName MaxRecords NextToken",
	},
	"autoscaling:DescribeLaunchConfigurations": {
		handle: (*Server).describeLaunchConfigurations,
		params: "LaunchConfigurationNames MaxRecords NextToken",
	},

	"ec2:DescribeSecurityGroups":      {handle: (*Server).describeSecurityGroups, params: ec2Listing + "GroupId"},
	"ec2:DescribeSecurityGroupRules":  {handle: (*Server).describeSecurityGroupRules, params: ec2Listing + "SecurityGroupRuleId"},
	"ec2:DescribeTags":                {handle: (*Server).describeTags, params: ec2Listing},
	"ec2:DescribeInstances":           {handle: (*Server).describeInstances, params: ec2Listing + "InstanceId IncludeManagedResources"},
	"ec2:DescribeNetworkInterfaces":   {handle: (*Server).describeNetworkInterfaces, params: ec2Listing + "NetworkInterfaceId IncludeManagedResources"},
	"ec2:DescribeVpcEndpoints":        {handle: (*Server).describeVpcEndpoints, params: ec2Listing + "VpcEndpointId"},
	"ec2:DescribeVpcs":                {handle: (*Server).describeVpcs, params: ec2Listing + "VpcId"},
	"ec2:DescribeVpcAttribute":        {handle: (*Server).describeVpcAttribute, params: "VpcId Attribute"},
	"ec2:DescribeDhcpOptions":         {handle: (*Server).describeDhcpOptions, params: ec2Listing + "DhcpOptionsId"},
	"ec2:DescribeSubnets":             {handle: (*Server).describeSubnets, params: ec2Listing + "SubnetId"},
	"ec2:DescribeRouteTables":         {handle: (*Server).describeRouteTables, params: ec2Listing + "RouteTableId"},
	"ec2:DescribeNetworkAcls":         {handle: (*Server).describeNetworkACLs, params: ec2Listing + "NetworkAclId"},
	"ec2:DescribeNatGateways":         {handle: (*Server).describeNATGateways, params: ec2Listing + "NatGatewayId"},
	"ec2:DescribeManagedPrefixLists":  {handle: (*Server).describeManagedPrefixLists, params: ec2Listing + "PrefixListId"},
	"ec2:GetManagedPrefixListEntries": {handle: (*Server).getManagedPrefixListEntries, params: "PrefixListId MaxResults NextToken"},
	"ec2:DescribeSecurityGroupVpcAssociations": {
		handle: (*Server).describeSecurityGroupVpcAssociations,
		params: ec2Listing,
	},
	"ec2:DescribeLaunchTemplateVersions": {
		handle: (*Server).describeLaunchTemplateVersions,
		params: "LaunchTemplateId LaunchTemplateName LaunchTemplateVersion IncludeManagedResources MaxResults NextToken",
	},

	"ec2:CreateTags":                      {handle: (*Server).createTags, params: "ResourceId Tag", write: true},
	"ec2:DeleteTags":                      {handle: (*Server).deleteTags, params: "ResourceId Tag", write: true},
	"ec2:AuthorizeSecurityGroupIngress":   {handle: (*Server).authorize, params: "GroupId IpPermissions TagSpecification", write: true},
	"ec2:RevokeSecurityGroupIngress":      {handle: (*Server).revoke, params: "GroupId SecurityGroupRuleId", write: true},
	"ec2:AuthorizeSecurityGroupEgress":    {handle: (*Server).authorize, params: "GroupId IpPermissions TagSpecification", write: true},
	"ec2:RevokeSecurityGroupEgress":       {handle: (*Server).revoke, params: "GroupId SecurityGroupRuleId", write: true},
	"ec2:ModifyNetworkInterfaceAttribute": {handle: (*Server).modifyNetworkInterface, params: "NetworkInterfaceId SecurityGroupId", write: true},
	"ec2:DeleteNetworkInterface":          {handle: (*Server).deleteNetworkInterface, params: "NetworkInterfaceId", write: true},
	"ec2:DeleteSecurityGroup":             {handle: (*Server).deleteSecurityGroup, params: "GroupId", write: true},

	"rds:DescribeDBInstances": {handle: (*Server).describeDBInstances, params: "Marker MaxRecords"},
	"rds:DescribeDBClusters":  {handle: (*Server).describeDBClusters, params: "Marker MaxRecords"},
	"rds:DescribeDBProxies":   {handle: (*Server).describeDBProxies, params: "Marker MaxRecords"},

	"elasticloadbalancing:DescribeLoadBalancers":          {handle: (*Server).describeLoadBalancers, params: elbListing + "LoadBalancerArns Names"},
	"elasticloadbalancing:DescribeTargetGroups":           {handle: (*Server).describeTargetGroups, params: elbListing + "LoadBalancerArn TargetGroupArns"},
	"elasticloadbalancing:DescribeListeners":              {handle: (*Server).describeListeners, params: elbListing + "LoadBalancerArn"},
	"elasticloadbalancing:DescribeTargetHealth":           {handle: (*Server).describeTargetHealth, params: "TargetGroupArn"},
	"elasticloadbalancing:DescribeTags":                   {handle: (*Server).describeBalancerTags, params: "ResourceArns"},
	"elasticloadbalancing:DescribeLoadBalancerAttributes": {handle: (*Server).describeLoadBalancerAttributes, params: "LoadBalancerArn"},
	"elasticloadbalancing:DescribeTargetGroupAttributes":  {handle: (*Server).describeTargetGroupAttributes, params: "TargetGroupArn"},
	"elasticloadbalancing:DeleteLoadBalancer":             {handle: (*Server).deleteLoadBalancer, params: "LoadBalancerArn", write: true},
	"elasticloadbalancing:DeleteTargetGroup":              {handle: (*Server).deleteTargetGroup, params: "TargetGroupArn", write: true},
}

var classicOperations = map[string]operation{
	"elasticloadbalancing:DescribeLoadBalancers": {handle: (*Server).describeClassicBalancers, params: elbListing + "LoadBalancerNames"},
	"elasticloadbalancing:DescribeTags":          {handle: (*Server).describeClassicTags, params: "LoadBalancerNames"},
	"elasticloadbalancing:DeleteLoadBalancer":    {handle: (*Server).deleteLoadBalancer, params: "LoadBalancerName", write: true},

	"elasticloadbalancing:DescribeInstanceHealth": {handle: (*Server).describeInstanceHealth, params: "LoadBalancerName"},
}

func (r *request) operation() (op operation, known bool) {
	op, known = either(r.Classic, classicOperations, operations)[r.Action]
	return op, known
}

func (op operation) checkParameters(r *request, quirks Quirks) *apiError {
	known := strings.Fields(op.params)
	for _, name := range slices.Sorted(maps.Keys(r.args.children)) {
		tooNew := quirks.RejectIncludeManaged && r.service == "ec2" && name == "IncludeManagedResources"
		if tooNew || !slices.Contains(known, name) {
			return refuse("UnknownParameter", "The parameter %s is not recognized", name)
		}
	}
	return nil
}
