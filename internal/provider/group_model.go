package provider

import (
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/ekssg/terraform-provider-ekssg/internal/lists"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

type groupModel struct {
	ID          types.String `tfsdk:"id"`
	ARN         types.String `tfsdk:"arn"`
	Name        types.String `tfsdk:"name"`
	Description types.String `tfsdk:"description"`
	VPCID       types.String `tfsdk:"vpc_id"`
	OwnerID     types.String `tfsdk:"owner_id"`
	Tags        types.Map    `tfsdk:"tags"`
	Rules       []ruleModel  `tfsdk:"rules"`
}

type ruleModel struct {
	ID           string       `tfsdk:"id"`
	Direction    string       `tfsdk:"direction"`
	Protocol     string       `tfsdk:"protocol"`
	FromPort     int32        `tfsdk:"from_port"`
	ToPort       int32        `tfsdk:"to_port"`
	Description  string       `tfsdk:"description"`
	CIDR         types.String `tfsdk:"cidr"`
	PrefixListID types.String `tfsdk:"prefix_list_id"`
	GroupID      types.String `tfsdk:"security_group_id"`
}

func groupAttributes() map[string]schema.Attribute {
	return map[string]schema.Attribute{
		"id":          outString("The group's ID."),
		"arn":         outString("The group's ARN."),
		"name":        outString("The group's name, which is not its `Name` tag."),
		"description": outString("The group's description."),
		"vpc_id":      outString("The VPC that the group was made in."),
		"owner_id":    outString("The account that owns the group."),
		"tags":        schema.MapAttribute{Computed: true, ElementType: types.StringType, MarkdownDescription: "All its tags, `aws:` tags included."},
		"rules": outObjects("Its rules, in order of ID.", map[string]schema.Attribute{
			"id":                outString("The rule's ID."),
			"direction":         outString("`ingress` or `egress`."),
			"protocol":          outString("`tcp`, `udp`, `icmp`, `icmpv6`, a protocol number, or `-1` for all."),
			"from_port":         outNumber("First port, or ICMP type; `-1` for all."),
			"to_port":           outNumber("Last port, or ICMP code; `-1` for all."),
			"description":       outString("The rule's description; empty if it has none."),
			"cidr":              outString("The IPv4 or IPv6 range that the rule names, or null."),
			"prefix_list_id":    outString("The prefix list that the rule names, or null."),
			"security_group_id": outString("The group that the rule names, or null."),
		}),
	}
}

func newGroupModel(group topology.Group, rules []topology.Rule) groupModel {
	return groupModel{
		ID: types.StringValue(group.ID), ARN: types.StringValue(group.ARN), Name: types.StringValue(group.Name),
		Description: types.StringValue(group.Description), VPCID: types.StringValue(group.VPCID), OwnerID: types.StringValue(group.OwnerID),
		Tags: stringMap(group.Tags), Rules: lists.Map(rules, newRuleModel),
	}
}

func newRuleModel(rule topology.Rule) ruleModel {
	from, to := rule.Ports.InEC2()
	m := ruleModel{
		ID: rule.ID, Direction: string(rule.Direction), Protocol: rule.Ports.Protocol, FromPort: from, ToPort: to,
		Description: rule.Description, PrefixListID: stringOrNull(rule.PrefixListID), GroupID: stringOrNull(rule.PeerID),
	}
	if rule.CIDR.IsValid() {
		m.CIDR = types.StringValue(rule.CIDR.String())
	}
	return m
}
