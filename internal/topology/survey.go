package topology

import "slices"

// Survey is the facts about a cluster, with the pools that are derived from them.
type Survey struct {
	Facts
	Pools []Pool
}

// Facts is what AWS said of a cluster and of everything around it that diagnosis needs.
type Facts struct {
	Cluster Cluster
	// Groups holds the VPC's groups and any others that the cluster names or selects.
	Groups Groups
	// Rules holds the rules of Groups, by group. A group whose rules were not read has no entry.
	Rules       map[string][]Rule
	PrefixLists map[string]PrefixList
	Subnets     map[string]Subnet
	Endpoints   []Endpoint
	// Interfaces are the VPC's interfaces, in order of ID.
	Interfaces  []Interface
	RouteTables []RouteTable
	ACLs        []NetworkACL
	NATGateways []NATGateway
	// LoadBalancers are all those of the VPC, each with only the target groups that serve this cluster.
	LoadBalancers []LoadBalancer
	// Addons are the names of the installed EKS add-ons.
	Addons IDs
	// S3ListID is the prefix list of S3 in the region, which is among PrefixLists.
	S3ListID string
	Gaps     []Gap
}

// Part is a part of a survey that can be missing by itself.
type Part string

// The parts of a survey.
const (
	PartCluster     Part = "cluster"
	PartNodes       Part = "nodes"
	PartGroups      Part = "security groups"
	PartRules       Part = "security group rules"
	PartPrefixLists Part = "prefix lists"
	PartSubnets     Part = "subnets"
	PartEndpoints   Part = "VPC endpoints"
	PartInterfaces  Part = "network interfaces"

	PartRoutes        Part = "route tables"
	PartACLs          Part = "network ACLs"
	PartNATGateways   Part = "NAT gateways"
	PartLoadBalancers Part = "load balancers"
	PartAddons        Part = "add-ons"
	PartFargate       Part = "Fargate profiles"
	PartRefreshes     Part = "instance refreshes"
	PartAssociations  Part = "VPC associations of security groups"
	// PartRouteLists are the prefix lists that no rule names: S3's and those of routes.
	PartRouteLists Part = "prefix lists of S3 and of routes"
)

// Optional reports whether a verdict is still given, with a warning, when the part cannot be read.
func (p Part) Optional() bool {
	return slices.Contains([]Part{
		PartRoutes, PartACLs, PartNATGateways, PartLoadBalancers, PartAddons, PartFargate, PartRefreshes, PartAssociations, PartRouteLists,
	}, p)
}

// Gap is a part of a survey that could not be seen.
type Gap struct {
	Part          Part
	Cause, Remedy string
	// SharedVPC is true when the cause is another account's ownership, not a failed call.
	SharedVPC bool
}

// Saw reports whether all the parts were read in full.
func (s *Facts) Saw(parts ...Part) bool {
	return !slices.ContainsFunc(s.Gaps, func(gap Gap) bool {
		return gap.Part == PartCluster || slices.Contains(parts, gap.Part)
	})
}

// Deleted reports whether a group is known not to exist.
func (s *Facts) Deleted(id string) bool {
	_, found := s.Groups[id]
	return !found && s.Saw(PartGroups, PartSubnets) && !s.InSharedVPC()
}

// InSharedVPC reports whether another account owns the cluster's VPC.
func (s *Facts) InSharedVPC() bool {
	owner := VPCOwner(s.Subnets)
	return owner != "" && owner != s.Cluster.Account
}
