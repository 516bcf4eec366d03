package wiring

import (
	"slices"
	"strings"

	"github.com/ekssg/terraform-provider-ekssg/internal/lists"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
	"github.com/ekssg/terraform-provider-ekssg/internal/traffic"
)

// EgressNeeds reports whether closing egress needs what a survey could not see. ACLs and NAT gateways can show only that
// traffic is blocked anyway. Load balancers matter only when one carries the primary, and Fargate profiles, which a
// region without Fargate never lists, only when a Fargate pod may.
func EgressNeeds(survey *topology.Survey, gap topology.Gap) bool {
	carriedBy := func(role topology.Role) bool {
		return slices.ContainsFunc(survey.Interfaces, func(iface topology.Interface) bool {
			return iface.Role == role && !iface.Detached && iface.GroupIDs.Has(survey.Cluster.PrimaryID)
		})
	}
	switch gap.Part {
	case topology.PartACLs, topology.PartNATGateways, topology.PartVPC, topology.PartDNS, topology.PartListeners, topology.PartPodIdentities, topology.PartDetails:
		return false
	case topology.PartLoadBalancers:
		return carriedBy(topology.RoleLoadBalancer)
	case topology.PartFargate:
		return carriedBy(topology.RoleUnmarked)
	default:
		return true
	}
}

// Unseen is the refusal to decide without a part of a survey.
func Unseen(gap topology.Gap) *topology.Problem {
	return topology.Problemf("Cannot see the "+string(gap.Part),
		"%s The rules depend on them, so nothing was changed. %s", gap.Cause, gap.Remedy)
}

func checkClosable(in EgressInput) error {
	survey := in.Survey
	for _, gap := range survey.Gaps {
		if EgressNeeds(survey, gap) {
			return Unseen(gap)
		}
	}
	if _, known := survey.Rules[survey.Cluster.PrimaryID]; !known {
		return topology.Problemf("The primary security group is gone",
			"EC2 does not show the primary group of %s, so there is no egress to close.", survey.Cluster.Name)
	}
	for _, rule := range in.Rules {
		if rule.GroupID == survey.Cluster.PrimaryID && rule.AllowsAllEgress() && Managed(rule) {
			return topology.Problemf("Another resource keeps egress open",
				"%s allows all egress from the primary group, and %s made it. Give that resource's flow to the internet a protocol and a port.", rule.ID, MadeBy(rule))
		}
	}
	return nil
}

func noPools(cluster topology.Cluster) error {
	return topology.Problemf("The cluster has no pools",
		"No nodes of %s were found, so what they need is not known, and the primary's egress was left as it is.", cluster.Name).About(topology.NoPools)
}

func cannotJudge(path traffic.Path) error {
	return topology.Problemf("Cannot tell what the cluster needs",
		"It is not certain that traffic from %s to %s on %s would still pass: %s. So nothing was changed. Remove that doubt, or add the traffic to keep.",
		path.From.Name, path.To.Name, path.Ports, strings.TrimSuffix(path.Why(), "."))
}

func (e *egressPlanner) warnOfFargate(plan *Plan) {
	for _, gap := range lists.Where(e.survey.Gaps, func(gap topology.Gap) bool { return gap.Part == topology.PartFargate }) {
		plan.warn(topology.Problemf("Fargate profiles were not checked",
			"%s No Fargate pod carries the primary now, but one that starts later may be unable to pull its images. %s", gap.Cause, gap.Remedy))
	}
}

// warnOfAbsentDrops names the places that are given up and do not exist, since a misspelt one leaves its traffic open.
// That is no refusal, because a group is dropped in order to be deleted.
func (e *egressPlanner) warnOfAbsentDrops(plan *Plan, drops []traffic.Flow) {
	for _, absent := range e.network.Absent(drops) {
		plan.warn(topology.Problemf("An entry cuts nothing", "%s Correct the name, or remove it if the place is gone.", absent.Detail))
	}
}
