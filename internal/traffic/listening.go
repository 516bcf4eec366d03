package traffic

import (
	"slices"

	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

// MayListen is false for a file system, or an endpoint of one of AWS's services, whose one port is not among the ports.
func (n *Network) MayListen(iface *topology.Interface, ports topology.Ports) bool {
	switch iface.Role {
	case topology.RoleFileSystem:
		return ports.Overlaps(nfsPort)
	case topology.RoleEndpoint:
		return ports.Overlaps(topology.HTTPS) || !slices.ContainsFunc(n.survey.Endpoints, func(endpoint topology.Endpoint) bool {
			return slices.Contains(endpoint.InterfaceIDs, iface.ID) && endpoint.IsInterface() && listensOnHTTPS(n.service(&endpoint))
		})
	default:
		return true
	}
}
