package traffic

import (
	"github.com/ekssg/terraform-provider-ekssg/internal/reach"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

// WithRouting returns the network as it would be with other route tables and network ACLs. Its ends stay valid.
func (n *Network) WithRouting(tables []topology.RouteTable, acls []topology.NetworkACL) *Network {
	survey, x, other := *n.survey, *n.index, *n
	survey.RouteTables, survey.ACLs = tables, acls
	x.survey, x.vpc = &survey, reach.New(&survey.Facts)
	x.vpc.Subnets, other.index = n.vpc.Subnets, &x
	return other.With(Variant{})
}

// Rejudge returns what this network does to the traffic of a path that should be open, and that another one judged.
func (n *Network) Rejudge(path *Path) Outcome {
	return n.path(path.From, path.To, path.Ports, path.Purpose).Outcome
}

// RouteTable returns the table that a subnet uses, or nil if that is not known.
func (n *Network) RouteTable(subnetID string) *topology.RouteTable {
	return n.vpc.Table(subnetID)
}
