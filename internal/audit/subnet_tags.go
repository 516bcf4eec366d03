package audit

import (
	"fmt"
	"strings"

	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

// balancerRoles are the tags by which controllers find the subnets for public and for internal load balancers.
var balancerRoles = []string{"kubernetes.io/role/elb", "kubernetes.io/role/internal-elb"}

func hasRole(subnet topology.Subnet, role string) bool {
	value, tagged := subnet.Tags[role]
	return tagged && (value == "" || value == "1")
}

func clusterTagsOf(subnet topology.Subnet) topology.IDs {
	return topology.Keys(subnet.Tags).Where(func(key string) bool {
		_, is := topology.ClusterOfTag(key)
		return is
	})
}

// onlyOtherClusters reports whether the subnet has cluster tags and this cluster's is not among them.
func (a *auditor) onlyOtherClusters(subnet topology.Subnet) bool {
	return len(clusterTagsOf(subnet)) > 0 && !subnet.Tags.Has(topology.ClusterTag(a.Cluster.Name))
}

// subnetTags leaves out the zones that have another subnet for the role, since clusters in one VPC may each have their own.
func (a *auditor) subnetTags() []Finding {
	var findings []Finding
	for _, role := range balancerRoles {
		tagged, served := topology.Keys(a.Subnets).Where(func(id string) bool { return hasRole(a.Subnets[id], role) }), map[string]bool{}
		for _, id := range tagged {
			served[a.Subnets[id].Zone] = served[a.Subnets[id].Zone] || !a.onlyOtherClusters(a.Subnets[id])
		}
		skipped := tagged.Where(func(id string) bool { return !served[a.Subnets[id].Zone] })
		if len(skipped) == 0 {
			continue
		}
		var keys []string
		for _, id := range skipped {
			keys = append(keys, clusterTagsOf(a.Subnets[id])...)
		}
		findings = append(findings, Finding{
			subject: strings.TrimPrefix(role, "kubernetes.io/role/"), Affected: skipped,
			Message: fmt.Sprintf("Load balancer controllers skip %s. The tag %s is there, but so is %s, and not this cluster's tag.",
				skipped.Brief(), role, topology.NewIDs(keys...).Brief()),
			Advice: fmt.Sprintf("If this cluster's load balancers belong there, tag those subnets %s=shared, or remove the tag of a cluster that is gone.", topology.ClusterTag(a.Cluster.Name)),
		})
	}
	return findings
}
