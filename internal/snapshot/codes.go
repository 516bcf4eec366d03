package snapshot

import (
	"fmt"
	"slices"

	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

// code is how files spell a value whose own text is for users, and so may change.
type code[T ~string] struct {
	value T
	// name is its spelling now, and inV1 that in format 1, if it was there.
	name, inV1 string
}

var roleCodes = []code[topology.Role]{
	{topology.RoleInstance, "instance", "EC2 instance"},
	{topology.RoleCNI, "cni", "VPC CNI"},
	{topology.RoleCilium, "cilium", ""},
	{topology.RoleTrunk, "trunk", "trunk interface"},
	{topology.RoleBranch, "branch", "pod with its own groups"},
	{topology.RoleControlPlane, "controlPlane", "EKS control plane"},
	{topology.RoleLoadBalancer, "loadBalancer", "load balancer"},
	{topology.RoleEndpoint, "endpoint", "VPC endpoint"},
	{topology.RoleLambda, "lambda", "Lambda"},
	{topology.RoleDatabase, "database", "database"},
	{topology.RoleFileSystem, "fileSystem", "file system"},
	{topology.RoleService, "service", "another AWS service"},
	{topology.RoleUnmarked, "unmarked", "Fargate or unknown"},
}

var partCodes = []code[topology.Part]{
	{topology.PartCluster, "cluster", "cluster"},
	{topology.PartNodes, "nodes", "nodes"},
	{topology.PartGroups, "groups", "security groups"},
	{topology.PartRules, "rules", "security group rules"},
	{topology.PartPrefixLists, "prefixLists", "prefix lists"},
	{topology.PartSubnets, "subnets", "subnets"},
	{topology.PartEndpoints, "endpoints", "VPC endpoints"},
	{topology.PartInterfaces, "interfaces", "network interfaces"},
	{topology.PartRoutes, "routeTables", "route tables"},
	{topology.PartACLs, "acls", "network ACLs"},
	{topology.PartNATGateways, "natGateways", "NAT gateways"},
	{topology.PartLoadBalancers, "loadBalancers", "load balancers"},
	{topology.PartAddons, "addons", "add-ons"},
	{topology.PartFargate, "fargateProfiles", "Fargate profiles"},
	{topology.PartRefreshes, "refreshes", "instance refreshes"},
	{topology.PartAssociations, "groupAssociations", "VPC associations of security groups"},
	{topology.PartRouteLists, "routePrefixLists", "prefix lists of S3 and of routes"},
	{topology.PartVPC, "vpc", ""},
	{topology.PartDNS, "dns", ""},
	{topology.PartListeners, "listeners", ""},
	{topology.PartPodIdentities, "podIdentities", ""},
	{topology.PartDetails, "details", ""},
	{topology.PartDatabases, "databases", ""},
	{topology.PartGroupUses, "groupUses", ""},
	{topology.PartKubernetes, "kubernetes", ""},
}

var directionCodes = []code[topology.Direction]{{topology.Ingress, "ingress", "ingress"}, {topology.Egress, "egress", "egress"}}

type (
	direction topology.Direction
	role      topology.Role
	part      topology.Part
)

func (r role) MarshalText() ([]byte, error) { return encode(roleCodes, topology.Role(r)) }
func (p part) MarshalText() ([]byte, error) { return encode(partCodes, topology.Part(p)) }

func (r *role) UnmarshalText(text []byte) error { return decode(roleCodes, text, (*topology.Role)(r)) }
func (p *part) UnmarshalText(text []byte) error { return decode(partCodes, text, (*topology.Part)(p)) }

func (d direction) MarshalText() ([]byte, error) {
	return encode(directionCodes, topology.Direction(d))
}
func (d *direction) UnmarshalText(text []byte) error {
	return decode(directionCodes, text, (*topology.Direction)(d))
}

func encode[T ~string](codes []code[T], value T) ([]byte, error) {
	i := slices.IndexFunc(codes, func(c code[T]) bool { return c.value == value })
	if i < 0 {
		return nil, fmt.Errorf("the snapshot format has no name for %q", value)
	}
	return []byte(codes[i].name), nil
}

func decode[T ~string](codes []code[T], text []byte, value *T) error {
	i := slices.IndexFunc(codes, func(c code[T]) bool { return c.name == string(text) || c.inV1 == string(text) })
	if i < 0 || len(text) == 0 {
		return fmt.Errorf("found %.60q in place of a word such as %q", text, codes[0].name)
	}
	*value = codes[i].value
	return nil
}

// skipped takes any JSON value and keeps nothing of it.
type skipped struct{}

func (*skipped) UnmarshalJSON([]byte) error { return nil }
