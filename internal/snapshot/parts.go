package snapshot

import (
	"cmp"
	"slices"

	"github.com/ekssg/terraform-provider-ekssg/internal/lists"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

// keysOfPart are the keys, in lower case, that a file must have for a part to count as read.
var keysOfPart = map[topology.Part][]string{
	topology.PartNodes:         {"instances", "nodegroups", "scalinggroups", "launches"},
	topology.PartGroups:        {"groups"},
	topology.PartRules:         {"rules"},
	topology.PartPrefixLists:   {"prefixlists"},
	topology.PartSubnets:       {"subnets"},
	topology.PartEndpoints:     {"endpoints"},
	topology.PartInterfaces:    {"interfaces"},
	topology.PartRoutes:        {"routetables"},
	topology.PartACLs:          {"acls"},
	topology.PartNATGateways:   {"natgateways"},
	topology.PartLoadBalancers: {"loadbalancers"},
	topology.PartAddons:        {"addons"},
	topology.PartFargate:       {"fargateprofiles"},
	topology.PartRefreshes:     {"refreshing"},
	topology.PartAssociations:  {"remoteranges"},
	topology.PartRouteLists:    {"prefixlists", "s3listid"},
	topology.PartVPC:           {"vpc"},
	topology.PartDNS:           {"vpc"},
	topology.PartPodIdentities: {"podidentities"},
	topology.PartDatabases:     {"databases"},
	topology.PartGroupUses:     {"launchedbyothers"},
	topology.PartKubernetes:    {"kubernetes"},
}

// noteMissingParts gives a gap to each part that the file lacks and does not explain, if an audit reads it or the file claims it.
func noteMissingParts(f *topology.Facts, keys map[string]bool) {
	for _, part := range lists.AppendNew(topology.AWSParts(), f.Read...) {
		whole := slices.Contains(f.Read, part) && !slices.ContainsFunc(keysOfPart[part], func(key string) bool { return !keys[key] })
		if !whole && !slices.ContainsFunc(f.Gaps, func(gap topology.Gap) bool { return gap.Part == part }) {
			f.Gaps = append(f.Gaps, topology.Gap{Part: part, Cause: "The snapshot does not hold them.", Remedy: "Take a new snapshot with this release."})
		}
	}
	slices.SortFunc(f.Gaps, func(a, b topology.Gap) int { return cmp.Compare(a.Part, b.Part) })
	f.Read = lists.Where(f.Read, func(part topology.Part) bool { return f.Saw(part) })
}
