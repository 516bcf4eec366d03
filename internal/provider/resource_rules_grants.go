package provider

import (
	"encoding/json"
	"net/netip"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/ekssg/terraform-provider-ekssg/internal/lists"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
	"github.com/ekssg/terraform-provider-ekssg/internal/wiring"
)

func rulesAttribute(description string) schema.ListNestedAttribute {
	port := func(description string) schema.Int64Attribute {
		return schema.Int64Attribute{Computed: true, MarkdownDescription: description + " Null for protocol `all`."}
	}
	return schema.ListNestedAttribute{
		Computed: true, MarkdownDescription: description,
		NestedObject: schema.NestedAttributeObject{Attributes: map[string]schema.Attribute{
			"rule_id":                resultString("The rule's ID."),
			"security_group_id":      resultString("The group that has the rule."),
			"direction":              resultString("`ingress` or `egress`."),
			"protocol":               resultString("`tcp`, `udp`, `all`, or another protocol as EC2 spells it."),
			"port":                   port("The first port."),
			"to_port":                port("The last port."),
			"peer_security_group_id": resultString("The group that the rule names, or null."),
			"peer_cidr":              resultString("The CIDR that the rule names, or null."),
			"peer_prefix_list_id":    resultString("The prefix list that the rule names, or null."),
			"owned":                  schema.BoolAttribute{Computed: true, MarkdownDescription: "False for someone else's rule, which is never tagged or revoked."},
			"reasons":                resultStrings("What the rule is for."),
		}},
	}
}

var ruleType = rulesAttribute("").NestedObject.Type().(types.ObjectType)

func ruleValues(grants []wiring.Grant) types.List {
	return types.ListValueMust(ruleType, lists.Map(grants, func(grant wiring.Grant) attr.Value {
		rule, cidr := grant.Rule, types.StringNull()
		if rule.CIDR.IsValid() {
			cidr = types.StringValue(rule.CIDR.String())
		}
		protocol, port, toPort := portAttributes(rule.Ports)
		return types.ObjectValueMust(ruleType.AttrTypes, map[string]attr.Value{
			"rule_id": types.StringValue(rule.ID), "security_group_id": types.StringValue(rule.GroupID), "direction": types.StringValue(string(rule.Direction)),
			"protocol": protocol, "port": port, "to_port": toPort,
			"peer_security_group_id": stringOrNull(rule.PeerID), "peer_cidr": cidr, "peer_prefix_list_id": stringOrNull(rule.PrefixListID),
			"owned": types.BoolValue(grant.Owned), "reasons": stringList(topology.Distinct(append(lists.Map(grant.Pools, poolReason), grant.Reasons...)...)),
		})
	}))
}

func portAttributes(ports topology.Ports) (protocol types.String, port, toPort types.Int64) {
	if ports == topology.AllTraffic {
		return types.StringValue("all"), types.Int64Null(), types.Int64Null()
	}
	return types.StringValue(ports.Protocol), types.Int64Value(int64(ports.From)), types.Int64Value(int64(ports.To))
}

func readGrants(list types.List) []wiring.Grant {
	return lists.Map(list.Elements(), func(value attr.Value) wiring.Grant {
		text := func(attribute string) string { return name(field[types.String](value, attribute)) }
		number := func(attribute string) int32 { return int32(field[types.Int64](value, attribute).ValueInt64()) }
		cidr, _ := netip.ParsePrefix(text("peer_cidr")) // Null is the invalid prefix.
		rule := topology.Rule{ID: text("rule_id"), Permission: topology.Permission{
			GroupID: text("security_group_id"), Direction: topology.Direction(text("direction")),
			Ports:  topology.PortsOf(text("protocol"), number("port"), number("to_port")),
			PeerID: text("peer_security_group_id"), CIDR: cidr, PrefixListID: text("peer_prefix_list_id"),
		}}
		return wiring.Grant{Rule: rule, Owned: field[types.Bool](value, "owned").ValueBool(), Reasons: texts(field[types.List](value, "reasons"))}
	})
}

// poolNeed is a wiring.PoolNeed in private state, which lists them by the rule's ID.
type poolNeed struct {
	Reason string `json:"reason"`
	Pool   string `json:"pool"`
}

// poolReason is how the reasons attribute shows a pool's need.
func poolReason(need wiring.PoolNeed) string {
	return need.Reason + ", for pool " + need.Pool
}

func (m *claimModel) setGrants(grants []wiring.Grant) {
	needs := map[string][]poolNeed{}
	for _, grant := range grants {
		for _, need := range grant.Pools {
			needs[grant.Rule.ID] = append(needs[grant.Rule.ID], poolNeed(need))
		}
	}
	m.Rules = ruleValues(grants)
	m.Private, _ = json.Marshal(needs) // Strings always marshal.
}

func (m *claimModel) grants() []wiring.Grant {
	grants := readGrants(m.Rules)
	var needs map[string][]poolNeed
	if json.Unmarshal(m.Private, &needs) != nil {
		// The first releases had no private state, and named pools only in the reasons.
		return lists.Map(grants, wiring.UpgradeGrant)
	}
	for i := range grants {
		grant := &grants[i]
		for _, need := range needs[grant.Rule.ID] {
			grant.Pools = append(grant.Pools, wiring.PoolNeed(need))
		}
		grant.Reasons = slices.DeleteFunc(grant.Reasons, topology.NewIDs(lists.Map(grant.Pools, poolReason)...).Has)
	}
	return grants
}
