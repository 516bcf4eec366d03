package provider

import (
	"context"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework-validators/mapvalidator"
	"github.com/hashicorp/terraform-plugin-framework/attr"
	sourceschema "github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/ekssg/terraform-provider-ekssg/internal/reach"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
	"github.com/ekssg/terraform-provider-ekssg/internal/traffic"
)

const (
	// maxPlaces bounds one end of a flow, and maxPlacePairs the paths that a map of flows asks for.
	maxPlaces     = 200
	maxPlacePairs = 10000

	placesDescription = "Each is `pools`, a pool's key, `control_plane`, `internet`, `s3`, `endpoint/SERVICE`, `load_balancer/NAME`, " +
		"an address, a CIDR, or the ID of a group, interface, instance, subnet, prefix list or endpoint."
	fromDescription     = "The places that open the connection. " + placesDescription
	toDescription       = "The places that they connect to. " + placesDescription
	portDescription     = "The port, or the first of a range. Leave it out only for protocol `all`."
	toPortDescription   = "The last port of a range."
	protocolDescription = "`tcp` (default), `udp` or `all`."
	expectDescription   = "`allowed` (default), or `blocked` for traffic of which no part may get through."
)

// sourceFlows is a data source's map of flows.
func sourceFlows(description string) sourceschema.MapNestedAttribute {
	return sourceschema.MapNestedAttribute{
		Optional: true, MarkdownDescription: description, Validators: flowValidators,
		NestedObject: sourceschema.NestedAttributeObject{Attributes: map[string]sourceschema.Attribute{
			"from":     sourceschema.ListAttribute{Required: true, ElementType: types.StringType, MarkdownDescription: fromDescription},
			"to":       sourceschema.ListAttribute{Required: true, ElementType: types.StringType, MarkdownDescription: toDescription},
			"port":     sourceschema.Int64Attribute{Optional: true, MarkdownDescription: portDescription},
			"to_port":  sourceschema.Int64Attribute{Optional: true, MarkdownDescription: toPortDescription},
			"protocol": sourceschema.StringAttribute{Optional: true, MarkdownDescription: protocolDescription},
			"expect":   sourceschema.StringAttribute{Optional: true, MarkdownDescription: expectDescription},
		}},
	}
}

// resourceFlows is a resource's optional map of flows. It has the same fields as a data source's, so that one map serves
// both: Terraform would drop a field that the schema lacks, and a flow that must stay blocked would then be opened.
// ownFrom, when not empty, makes from optional and describes it.
func resourceFlows(description, ownFrom string) schema.MapNestedAttribute {
	from := schema.ListAttribute{Required: true, ElementType: types.StringType, MarkdownDescription: fromDescription}
	if ownFrom != "" {
		from = schema.ListAttribute{Optional: true, ElementType: types.StringType, MarkdownDescription: ownFrom}
	}
	return schema.MapNestedAttribute{
		Optional: true, MarkdownDescription: description, Validators: flowValidators,
		NestedObject: schema.NestedAttributeObject{Attributes: map[string]schema.Attribute{
			"from":     from,
			"to":       schema.ListAttribute{Required: true, ElementType: types.StringType, MarkdownDescription: toDescription},
			"port":     schema.Int64Attribute{Optional: true, MarkdownDescription: portDescription},
			"to_port":  schema.Int64Attribute{Optional: true, MarkdownDescription: toPortDescription},
			"protocol": schema.StringAttribute{Optional: true, MarkdownDescription: protocolDescription},
			"expect":   schema.StringAttribute{Optional: true, MarkdownDescription: "A flow with `blocked` here is left out, so that one map also serves the data sources."},
		}},
	}
}

// readFlows returns the flows in order of name. Null flows and null places are left out.
func readFlows(values types.Map) []traffic.Flow {
	var flows []traffic.Flow
	elements := values.Elements()
	for _, key := range topology.Keys(elements) {
		if value := elements[key]; known(value) {
			// The validator has refused what does not parse.
			ports, _ := flowPorts(value)
			flows = append(flows, traffic.Flow{
				Name: key, From: places(value, "from"), To: places(value, "to"), Ports: ports,
				ExpectBlocked: word(field[types.String](value, "expect")) == reach.Blocked.String(),
			})
		}
	}
	return flows
}

func flowPorts(flow attr.Value) (topology.Ports, error) {
	return traffic.ParsePorts(word(field[types.String](flow, "protocol")),
		field[types.Int64](flow, "port").ValueInt64Pointer(), field[types.Int64](flow, "to_port").ValueInt64Pointer())
}

func places(flow attr.Value, end string) []traffic.Place {
	var out []traffic.Place
	for _, text := range texts(field[types.List](flow, end)) {
		if place, err := traffic.ParsePlace(text); err == nil {
			out = append(out, place)
		}
	}
	return traffic.Distinct(out)
}

var flowValidators = []validator.Map{mapvalidator.SizeAtMost(maxEntries), namedEntries, validFlows{}}

// validFlows checks as much of each flow as is known.
type validFlows struct{}

func (validFlows) Description(context.Context) string {
	return "must be valid flows"
}

func (v validFlows) MarkdownDescription(ctx context.Context) string {
	return v.Description(ctx)
}

func (validFlows) ValidateMap(ctx context.Context, req validator.MapRequest, resp *validator.MapResponse) {
	elements, pairs := req.ConfigValue.Elements(), 0
	if len(elements) > maxEntries {
		return
	}
	for _, key := range topology.Keys(elements) {
		flow := elements[key]
		if !known(flow) {
			continue
		}
		if err := checkFlow(ctx, flow); err != nil {
			resp.Diagnostics.AddAttributeError(req.Path.AtMapKey(key), "Invalid flow", fmt.Sprintf("Flow %.100q: %s.", key, err))
			continue
		}
		pairs += max(1, len(places(flow, "from"))) * len(places(flow, "to"))
	}
	if pairs > maxPlacePairs {
		resp.Diagnostics.AddAttributeError(req.Path, "Too many paths",
			fmt.Sprintf("These flows join %d pairs of places, and the limit is %d. Name a group or a prefix list in place of its members.", pairs, maxPlacePairs))
	}
}

func checkFlow(ctx context.Context, flow attr.Value) error {
	for _, end := range []string{"from", "to"} {
		list := field[types.List](flow, end)
		if count := len(list.Elements()); count > maxPlaces {
			return fmt.Errorf("%s has %d places, and the limit is %d", end, count, maxPlaces)
		}
		for _, text := range texts(list) {
			if _, err := traffic.ParsePlace(text); err != nil {
				return fmt.Errorf("in %s, %w", end, err)
			}
		}
		if known(list) && fullyKnown(ctx, list) && len(texts(list)) == 0 {
			return fmt.Errorf("%s names no place. To switch a flow off, set the whole flow to null", end)
		}
	}
	if expect := field[types.String](flow, "expect"); known(expect) {
		if err := oneOf(reach.Allowed.String(), reach.Blocked.String()).test(name(expect)); err != nil {
			return fmt.Errorf("expect %w", err)
		}
	}
	if !fullyKnown(ctx, field[types.String](flow, "protocol"), field[types.Int64](flow, "port"), field[types.Int64](flow, "to_port")) {
		return nil
	}
	_, err := flowPorts(flow)
	return err
}
