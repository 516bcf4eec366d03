package awsapi

import (
	"testing"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

func TestARouteIsKnownByItsTarget(t *testing.T) {
	for _, tc := range []struct {
		route ec2types.Route
		want  topology.Hop
	}{
		{ec2types.Route{GatewayId: new("local")}, topology.HopLocal},
		{ec2types.Route{GatewayId: new("igw-1")}, topology.HopInternet},
		{ec2types.Route{GatewayId: new("vgw-1")}, topology.HopVPN},
		{ec2types.Route{GatewayId: new("vpce-1"), DestinationPrefixListId: new("pl-1")}, topology.HopGatewayEndpoint},
		{ec2types.Route{GatewayId: new("vpce-1"), DestinationCidrBlock: new("0.0.0.0/0")}, topology.HopAppliance},
		{ec2types.Route{EgressOnlyInternetGatewayId: new("eigw-1")}, topology.HopEgressOnly},
		{ec2types.Route{NatGatewayId: new("nat-1")}, topology.HopNAT},
		{ec2types.Route{TransitGatewayId: new("tgw-1"), DestinationPrefixListId: new("pl-1")}, topology.HopTransit},
		{ec2types.Route{VpcPeeringConnectionId: new("pcx-1")}, topology.HopPeering},
		{ec2types.Route{NetworkInterfaceId: new("eni-1")}, topology.HopAppliance},
		{ec2types.Route{CoreNetworkArn: new("arn:aws:networkmanager::1:core-network/core-network-1")}, topology.HopAppliance},
	} {
		if got := routeFrom(tc.route); got.Hop != tc.want || got.TargetID == "" {
			t.Errorf("got %+v, want a %s", got, tc.want)
		}
	}
}
