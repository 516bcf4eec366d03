package paths

import (
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

func TestTheCureForAMissingDefaultRouteIsTheWayOutThatTheVPCUses(t *testing.T) {
	run(t, kit.Spec{}, func(w world) {
		const line = "why shop pools internet 443"
		table := w.Network.RouteTable(w.Network.Subnets...)
		w.want(1, line, "Give "+table+" a default route to a NAT gateway")
		hub := w.Network.Gateway(sandbox.TransitGateway)
		w.SetRoute(w.Network.MainRouteTable, sandbox.AnyIPv4, hub)
		w.want(1, line, "Give "+table+" a default route to transit gateway", hub)
		w.RemoveRoute(w.Network.MainRouteTable, sandbox.AnyIPv4)
		w.RemoveRoute(w.Network.PublicRouteTable, sandbox.AnyIPv4)
		w.DeleteNATGateway(w.Network.NAT.ID)
		w.Network.Endpoint("sts", sandbox.EndpointSpec{})
		w.want(1, line, "No table of the VPC has a default route", "add a VPC endpoint")
	})
}
