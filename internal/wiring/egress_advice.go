package wiring

import (
	"fmt"
	"net/netip"
	"slices"
	"strconv"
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

// keepFor returns the entries of keep that would let the paths out.
func keepFor(outward []traffic.Path) []traffic.Flow {
	var flows []traffic.Flow
	for _, path := range outward {
		if !slices.ContainsFunc(flows, func(flow traffic.Flow) bool { return flow.Ports == path.Ports }) {
			name := fmt.Sprintf("%s_%d", path.Ports.Protocol, path.Ports.From)
			if path.Ports == topology.HTTPS {
				name = "https"
			}
			flows = append(flows, traffic.Flow{Name: name, To: placeOf(string(traffic.InternetPlace)), Ports: path.Ports})
		}
	}
	return flows
}

// endpointsFor lists the services. Pods' credentials need only one of two, which is judged once the others have endpoints.
func endpointsFor(services topology.IDs) string {
	const identity = "sts (for IAM roles for service accounts) or eks-auth (for Pod Identity)"
	if others := services.Without(traffic.IdentityServices); len(others) > 0 {
		return others.String() + ", and unless there is one, " + identity
	}
	return identity
}

func needsInternet(outward []traffic.Path) error {
	var sources, services topology.IDs
	endpointsWouldDo := true
	for _, path := range outward {
		sources, services = sources.With(path.From.Name), services.With(path.Services...)
		endpointsWouldDo = endpointsWouldDo && path.Purpose != traffic.API
	}
	var entries []string
	for _, flow := range keepFor(outward) {
		entries = append(entries, fmt.Sprintf(`%s = { to = ["internet"], port = %d }`, flow.Name, flow.Ports.From))
	}
	endpoints := "create VPC endpoints for: " + endpointsFor(services) + "."
	otherWay := "Or " + endpoints
	switch {
	case !slices.ContainsFunc(outward, func(path traffic.Path) bool { return path.Purpose != traffic.Webhook }):
		otherWay = "The control plane calls outside webhooks and identity providers through its own interfaces."
	case len(services) == 0:
		otherWay = "They use the cluster's public API endpoint, so switching on private access would also do."
	case !endpointsWouldDo:
		otherWay = "Or switch on the cluster's private API endpoint, and " + endpoints
	}
	return topology.Problemf("The cluster needs the internet",
		"The primary's open egress is the only way to the internet for %s, so nothing was changed. Add this to keep: %s. %s",
		sources.Brief(), strings.Join(entries, ", "), otherWay)
}

func needsDetours(cut []traffic.Path) error {
	var sources, services topology.IDs
	var places []string
	for _, path := range cut {
		sources, services = sources.With(path.From.Name), services.With(path.Services...)
		for _, place := range path.Detours {
			places = append(places, strconv.Quote(place))
		}
	}
	return topology.Problemf("The cluster may need a way that cannot be seen",
		"No usual way leads from %s to %s, but %s. Closing the primary's egress would cut that, so nothing was changed. "+
			"Add this to keep: services = { to = [%s], port = 443 }. A proxy needs a second entry, with its address and port.",
		sources.Brief(), services, cut[0].Excuse, strings.Join(topology.Distinct(places...), ", "))
}

// afterwards is the network as the apply leaves it, with the egress rules of this provider's other resources.
func (e *egressPlanner) afterwards() *traffic.Network {
	return e.closed(lists.Where(e.Rules, func(r topology.Rule) bool { return r.Direction == topology.Egress && Managed(r) && !e.Claimant.had(r) })...)
}

func (e *egressPlanner) warnOfFargate(plan *Plan) {
	for _, gap := range lists.Where(e.survey.Gaps, func(gap topology.Gap) bool { return gap.Part == topology.PartFargate }) {
		plan.warn(topology.Problemf("Fargate profiles were not checked",
			"%s No Fargate pod carries the primary now, but one that starts later may be unable to pull its images. %s", gap.Cause, gap.Remedy))
	}
}

// warnOfGateways lists the gateway endpoints, such as DynamoDB's, that the plan cuts pools off from. They have no ingress
// rule that could imply a flow.
func (e *egressPlanner) warnOfGateways(plan *Plan) {
	pools := lists.Where(e.carrying(e.primary), func(place traffic.Place) bool { return place.Kind == traffic.PoolPlace })
	closed := e.afterwards()
	var entries []string
	for _, endpoint := range e.survey.Endpoints {
		service := topology.ShortService(endpoint.Service, e.survey.Cluster.Region)
		if endpoint.Type != "gateway" || service == string(traffic.S3Place) {
			continue
		}
		if e.lacks(closed.Paths(traffic.Flow{From: pools, To: placeOf(endpoint.ID), Ports: topology.HTTPS})) {
			entries = append(entries, fmt.Sprintf(`%s = { to = ["endpoint/%[1]s"], port = 443 }`, service))
		}
	}
	if len(entries) > 0 {
		plan.warn(topology.Problemf("Traffic to a gateway endpoint is not kept",
			"Nothing shows whether pods use the VPC's gateway endpoints, and they can no longer reach them all. If they need to, add this to keep: %s.",
			strings.Join(topology.Distinct(entries...), ", ")))
	}
}

// warnOfAddressRules lists the groups that admit the cluster's subnets by address, and that the plan cuts off.
func (e *egressPlanner) warnOfAddressRules(plan *Plan) {
	subnets := e.survey.Cluster.SubnetIDs
	for _, pool := range e.survey.Pools {
		subnets = subnets.With(pool.SubnetIDs...)
	}
	for _, iface := range e.survey.Interfaces {
		if iface.GroupIDs.Has(e.primary) && !subnets.Has(iface.SubnetID) {
			subnets = subnets.With(iface.SubnetID)
		}
	}
	local := func(cidr netip.Prefix) bool {
		return slices.ContainsFunc(subnets, func(id string) bool { return slices.ContainsFunc(e.survey.Subnets[id].CIDRs, cidr.Overlaps) })
	}
	closed, from := e.afterwards(), e.carrying(e.primary)
	var cut topology.IDs
	for _, rule := range e.Rules {
		admits := local(rule.CIDR) || slices.ContainsFunc(e.survey.PrefixLists[rule.PrefixListID].Entries, local)
		if rule.Direction == topology.Ingress && admits && !cut.Has(rule.GroupID) && e.lacks(closed.Paths(e.flowInto(rule, from))) {
			cut = cut.With(rule.GroupID)
		}
	}
	if len(cut) > 0 {
		plan.warn(topology.Problemf("Traffic that is admitted by address is not kept",
			"These groups admit the cluster's subnets by address, which does not show whether the cluster uses them: %s. "+
				"Whatever relies on the primary's egress can no longer reach them. Add those that it needs to keep.", e.survey.Groups.Labels(cut)))
	}
}
