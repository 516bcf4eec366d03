package traffic

import (
	"slices"

	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

// MayListen is false where the kind of an interface shows that it accepts no connection on the ports.
func (n *Network) MayListen(iface *topology.Interface, ports topology.Ports) bool {
	switch iface.Role {
	case topology.RoleLambda:
		return false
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
