package provider

import (
	sourceschema "github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/ekssg/terraform-provider-ekssg/internal/flowspec"
	"github.com/ekssg/terraform-provider-ekssg/internal/traffic"
)

// flowKeys documents a map of flows, since a dynamic argument has no nested schema.
const flowKeys = " It is a map of objects with these keys, and any other key is an error:\n" +
	"  - `from` and `to` (lists of strings): the places that open the connection, and those that they connect to. " +
	"Each is `pools`, a pool's key, `control_plane`, `internet`, `s3`, `endpoint/SERVICE`, `load_balancer/NAME`, `group/NAME`, " +
	"a node's name, the host name of a load balancer or of the cluster's API, an address, a CIDR, the ID or ARN of a group, interface, " +
	"instance, subnet, prefix list or endpoint, or the ARN of a load balancer, node group, Fargate profile or the cluster.\n" +
	"  - `port` (number): the port, or the first of a range. Leave it out only for protocol `all`.\n" +
	"  - `to_port` (number, optional): the last port of a range.\n" +
	"  - `protocol` (string, optional): `tcp` (default), `udp` or `all`.\n" +
	"  - `expect` (string, optional): `allowed` (default), or `blocked` for traffic of which no part may get through."

// sourceFlows is a data source's map of flows.
func sourceFlows(description string) sourceschema.DynamicAttribute {
	return sourceschema.DynamicAttribute{Optional: true, MarkdownDescription: description + flowKeys, Validators: readable(flowspec.Flows)}
}

// readFlows returns the flows that are known, in order of name.
func readFlows(argument types.Dynamic) []traffic.Flow {
	flows, _ := flowspec.EgressFlows(looseValue(argument)) // The validator reports mistakes, and a missing from where that is one.
	return flows
}
