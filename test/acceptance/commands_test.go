//go:build acceptance

package acceptance_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
	"github.com/google/go-cmp/cmp"

	"github.com/ekssg/terraform-provider-ekssg/internal/awsapi"
	"github.com/ekssg/terraform-provider-ekssg/internal/command"
	"github.com/ekssg/terraform-provider-ekssg/internal/harness"
	"github.com/ekssg/terraform-provider-ekssg/test/acceptance/account"
	"github.com/ekssg/terraform-provider-ekssg/test/acceptance/moto"
)

// made returns what a call made, which must not fail.
func made[T any](out T, err error) T {
	if err != nil {
		panic(err)
	}
	return out
}

// buildOutage makes a cluster whose nodes' and NAT gateway's tables lack their default routes, whose NAT gateway's ACL
// denies HTTPS, and beside it a group that admits nobody.
func buildOutage(t *testing.T, a *account.Account) (vpcID string) {
	ctx := t.Context()
	vpc := made(a.EC2.CreateVpc(ctx, &ec2.CreateVpcInput{CidrBlock: new("10.0.0.0/16")})).Vpc.VpcId
	made(a.EC2.ModifyVpcAttribute(ctx, &ec2.ModifyVpcAttributeInput{VpcId: vpc, EnableDnsHostnames: &ec2types.AttributeBooleanValue{Value: new(true)}}))
	gateway := made(a.EC2.CreateInternetGateway(ctx, &ec2.CreateInternetGatewayInput{})).InternetGateway.InternetGatewayId
	made(a.EC2.AttachInternetGateway(ctx, &ec2.AttachInternetGatewayInput{VpcId: vpc, InternetGatewayId: gateway}))
	var subnets []string
	for i, zone := range []string{"a", "b", "a"} {
		in := &ec2.CreateSubnetInput{VpcId: vpc, CidrBlock: new(fmt.Sprintf("10.0.%d.0/24", i)), AvailabilityZone: new(a.Region + zone)}
		subnets = append(subnets, *made(a.EC2.CreateSubnet(ctx, in)).Subnet.SubnetId)
	}
	private, public := subnets[:2], &subnets[2]
	table := made(a.EC2.CreateRouteTable(ctx, &ec2.CreateRouteTableInput{VpcId: vpc})).RouteTable.RouteTableId
	made(a.EC2.AssociateRouteTable(ctx, &ec2.AssociateRouteTableInput{RouteTableId: table, SubnetId: public}))
	address := made(a.EC2.AllocateAddress(ctx, &ec2.AllocateAddressInput{Domain: ec2types.DomainTypeVpc})).AllocationId
	made(a.EC2.CreateNatGateway(ctx, &ec2.CreateNatGatewayInput{SubnetId: public, AllocationId: address}))
	acl := made(a.EC2.DescribeNetworkAcls(ctx, &ec2.DescribeNetworkAclsInput{Filters: account.Where("vpc-id", *vpc)})).NetworkAcls[0].NetworkAclId
	made(a.EC2.CreateNetworkAclEntry(ctx, &ec2.CreateNetworkAclEntryInput{
		NetworkAclId: acl, RuleNumber: new(int32(50)), Egress: new(false), RuleAction: ec2types.RuleActionDeny, CidrBlock: new("10.0.0.0/16"),
		Protocol: new("6"), PortRange: &ec2types.PortRange{From: new(int32(443)), To: new(int32(443))},
	}))
	made(a.EC2.CreateSecurityGroup(ctx, &ec2.CreateSecurityGroupInput{VpcId: vpc, GroupName: new("orders"), Description: new("orders")}))
	role := new("arn:aws:iam::123456789012:role/eks")
	made(a.EKS.CreateCluster(ctx, &eks.CreateClusterInput{
		Name: new("shop"), RoleArn: role, ResourcesVpcConfig: &ekstypes.VpcConfigRequest{SubnetIds: private, EndpointPrivateAccess: new(true)},
	}))
	made(a.EKS.CreateNodegroup(ctx, &eks.CreateNodegroupInput{ClusterName: new("shop"), NodegroupName: new("web"), NodeRole: role, Subnets: private}))
	return *vpc
}

// describeNetwork lists the rules, routes and ACL entries.
func describeNetwork(t *testing.T, a *account.Account, vpcID string) (lines []string) {
	add := func(id *string, item any) { lines = append(lines, *id+string(made(json.Marshal(item)))) }
	inVPC := account.Where("vpc-id", vpcID)
	for _, group := range made(a.EC2.DescribeSecurityGroups(t.Context(), &ec2.DescribeSecurityGroupsInput{Filters: inVPC})).SecurityGroups {
		add(group.GroupId, group)
	}
	for _, table := range made(a.EC2.DescribeRouteTables(t.Context(), &ec2.DescribeRouteTablesInput{Filters: inVPC})).RouteTables {
		add(table.RouteTableId, table.Routes)
	}
	for _, acl := range made(a.EC2.DescribeNetworkAcls(t.Context(), &ec2.DescribeNetworkAclsInput{Filters: inVPC})).NetworkAcls {
		add(acl.NetworkAclId, acl.Entries)
	}
	return lines
}

func TestPrintedCommandsMendWithTheRealCLIAndUndoGivesBackTheCloud(t *testing.T) {
	t.Parallel()
	cli := made(harness.Tool(t.Context(), "awscli"))
	server := moto.Start(t, tools.Env())
	vpcID := buildOutage(t, server.Account)
	url := aws.ToString(server.Account.EC2.Options().BaseEndpoint)

	// Only the commands themselves say which profile and region to use.
	const profile = "on-call&$HOME"
	credentials := filepath.Join(t.TempDir(), "credentials")
	check(t, os.WriteFile(credentials, []byte("["+profile+"]\naws_access_key_id = moto\naws_secret_access_key = moto\n"), 0o600))
	shell := func(lines []string) {
		cmd := exec.CommandContext(t.Context(), "sh", "-ec", strings.Join(lines, "\n"))
		cmd.Env = append(tools.Env(), "AWS_ENDPOINT_URL="+url, "AWS_SHARED_CREDENTIALS_FILE="+credentials, "AWS_PAGER=",
			"PATH="+filepath.Dir(cli)+string(os.PathListSeparator)+os.Getenv("PATH"))
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%s\n%v: %s", strings.Join(lines, "\n"), err, out)
		}
	}
	audit := func(wantExit int) (remedy, undo []string) {
		var out, said strings.Builder
		flows := strings.NewReader(`{"orders": {"from": ["pools"], "to": ["group/orders"], "port": 5432}}`)
		exit := command.Run(t.Context(), []string{"audit", "shop", "--profile", profile, "--region", moto.Region, "--flows", "-", "--format", "json"},
			command.Console{In: flows, Out: &out, Err: &said},
			awsapi.Settings{
				ConfigFiles: []string{os.DevNull}, CredentialFiles: []string{credentials}, SkipIMDS: new(true),
				Endpoints: awsapi.Endpoints{AutoScaling: url, EC2: url, EKS: url, LoadBalancing: url, RDS: url, STS: url},
			})
		var answer struct {
			Clusters []struct {
				Findings []struct {
					Remedy []string `json:"remedy_commands"`
					Undo   []string `json:"undo_commands"`
				}
			}
		}
		if exit != wantExit || json.Unmarshal([]byte(out.String()), &answer) != nil {
			t.Fatalf("the audit exits with %d, want %d:\n%s%s", exit, wantExit, &out, &said)
		}
		for _, finding := range answer.Clusters[0].Findings {
			remedy, undo = append(remedy, finding.Remedy...), slices.Concat(finding.Undo, undo)
		}
		return remedy, undo
	}

	broken := describeNetwork(t, server.Account, vpcID)
	remedy, undo := audit(command.Broken)
	t.Log(strings.Join(remedy, "\n"))
	for _, want := range []string{"authorize-security-group-ingress", "--nat-gateway-id", "--gateway-id", "create-network-acl-entry"} {
		if !strings.Contains(strings.Join(remedy, "\n"), want) {
			t.Errorf("no command has %s", want)
		}
	}
	shell(remedy)
	audit(command.Fine)
	shell(undo)
	if diff := cmp.Diff(broken, describeNetwork(t, server.Account, vpcID), unordered); diff != "" {
		t.Errorf("after the undo (-before +after):\n%s", diff)
	}
}
