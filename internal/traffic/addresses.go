package traffic

import (
	"net/netip"
	"slices"

	"go4.org/netipx"

	"github.com/ekssg/terraform-provider-ekssg/internal/lists"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

func (a *atlas) subnetRanges() *netipx.IPSet {
	var cidrs []netip.Prefix
	for _, subnet := range a.survey.Subnets {
		cidrs = append(cidrs, subnet.CIDRs...)
	}
	return setOf(cidrs...)
}

func (a *atlas) internetEnd() *End {
	end := newEnd(InternetPlace, string(InternetPlace), []*site{{outside: true, spaces: a.internet, anyReplyPort: true}})
	end.cidrs = everyAddress[:]
	return end
}

// s3 is the interface endpoint that captures S3's name, and otherwise S3's addresses, wherever the routes take them.
func (a *atlas) s3() *End {
	if i := slices.IndexFunc(a.endpoints, func(e *End) bool { return a.service(e.Endpoint) == string(S3Place) && e.Endpoint.CapturesDNS() }); i >= 0 {
		end := newEnd(EndpointPlace, string(S3Place), a.endpoints[i].sites)
		end.Endpoint = a.endpoints[i].Endpoint
		return end
	}
	var gateway *topology.Endpoint
	for i := range a.survey.Endpoints {
		if endpoint := &a.survey.Endpoints[i]; a.service(endpoint) == string(S3Place) && len(endpoint.GroupIDs) == 0 {
			gateway = endpoint
		}
	}
	return a.listedService(S3Place, string(S3Place), gateway, a.survey.S3ListID)
}

// gateway is the service behind a gateway endpoint.
func (a *atlas) gateway(place Place, endpoint *topology.Endpoint) *End {
	if a.service(endpoint) == string(S3Place) {
		return a.listedService(S3Place, place.Name, endpoint, a.survey.S3ListID)
	}
	return a.listedService(EndpointPlace, place.Name, endpoint, "")
}

// listedService is an AWS service that has a prefix list. While its entries are not known it is as the internet, but for
// the rules and routes that name the list.
func (a *atlas) listedService(kind PlaceKind, name string, gateway *topology.Endpoint, listID string) *End {
	for _, t := range a.survey.RouteTables {
		for _, route := range t.Routes {
			if gateway != nil && listID == "" && route.TargetID == gateway.ID {
				listID = route.PrefixListID
			}
		}
	}
	end := a.internetEnd()
	end.Kind, end.Name, end.Endpoint, end.listID, end.sites[0].listID = kind, name, gateway, listID, listID
	if listed := newSpace(setOf(a.survey.PrefixLists[listID].Entries...), exact); listed != nil {
		end.sites[0].spaces[ipv4] = listed
	}
	return end
}

// addresses is a subnet, a CIDR or a prefix list.
func (a *atlas) addresses(place Place, source bool) *End {
	cidrs, listID := []netip.Prefix{place.Prefix}, ""
	switch place.Kind {
	case SubnetPlace:
		if cidrs = a.survey.Subnets[place.Name].CIDRs; len(cidrs) == 0 {
			return a.missing(place, topology.PartSubnets, topology.Keys(a.survey.Subnets))
		}
	case PrefixListPlace:
		list, found := a.survey.PrefixLists[place.Name]
		if !found {
			return a.missing(place, topology.PartPrefixLists, topology.Keys(a.survey.PrefixLists))
		}
		cidrs, listID = list.Entries, place.Name
	}
	if place.Public() {
		end := a.internetEnd()
		end.Kind, end.Name, end.sites[0].spaces[1-familyOf(place.Prefix.Addr())] = place.Kind, place.Name, nil
		return end
	}
	end := a.ranges(place.Kind, place.Name, cidrs, source)
	for _, s := range end.sites {
		s.listID = listID
	}
	end.listID = listID
	return end
}

// ranges is some addresses: those outside the VPC, those that interfaces hold, and the rest of each subnet's.
func (a *atlas) ranges(kind PlaceKind, name string, cidrs []netip.Prefix, source bool) *End {
	all := setOf(cidrs...)
	var sites []*site
	if inside := intersect(all, a.vpcRanges); !isEmpty(inside) {
		var held []netip.Prefix
		sites, held = a.holders(inside, cidrs, source)
		free := subtract(inside, setOf(held...))
		for _, id := range topology.Keys(a.subnets) {
			if part := spacesOf(intersect(free, setOf(a.survey.Subnets[id].CIDRs...)), exact); part != (spaces{}) {
				sites = append(sites, &site{subnetID: id, spaces: part, public: perhapsPublic})
			}
		}
		if len(sites) == 0 {
			// No subnet has these addresses yet.
			sites = []*site{{spaces: spacesOf(inside, exact)}}
		}
	}
	if outside := spacesOf(subtract(all, a.vpcRanges), exact); outside != (spaces{}) {
		// Without the subnets nothing can be told to be outside.
		sites = append(sites, &site{outside: len(a.subnets) > 0, spaces: outside})
	}
	end := newEnd(kind, name, sites)
	if end.cidrs = cidrs; len(sites) == 0 {
		end.unknown = name + " has no addresses"
	}
	return end
}

// opensConnections is false for the interfaces that only answer, or only pass on others' traffic.
func opensConnections(iface *topology.Interface) bool {
	return len(iface.GroupIDs) > 0 && !slices.Contains([]topology.Role{
		topology.RoleEndpoint, topology.RoleFileSystem, topology.RoleDatabase, topology.RoleService, topology.RoleLoadBalancer,
	}, iface.Role)
}

// holders returns the sites of the interfaces that hold some of the addresses, and those of cidrs that are a single
// address which one of them holds.
func (a *atlas) holders(inside *netipx.IPSet, cidrs []netip.Prefix, source bool) (sites []*site, held []netip.Prefix) {
	singles := slices.DeleteFunc(slices.Clone(cidrs), func(p netip.Prefix) bool { return !p.IsSingleIP() })
	wide := subtract(inside, setOf(singles...))
	var within []*topology.Interface
	for _, iface := range a.interfaces(func(iface *topology.Interface) bool { return holds(iface, inside) }) {
		if holds(iface, wide) {
			if iface.Role != topology.RoleTrunk && (!source || opensConnections(iface)) {
				within = append(within, iface)
			}
			continue
		}
		own := pin(a.alike([]*topology.Interface{iface}))[0].clipped(inside)
		sites = append(sites, own)
		for _, s := range own.spaces {
			if s != nil {
				held = append(held, s.prefixes...)
			}
		}
	}
	for _, s := range a.alike(within) {
		sites = append(sites, s.clipped(wide))
	}
	return lists.Where(sites, func(s *site) bool { return s.spaces != spaces{} }), held
}

func holds(iface *topology.Interface, set *netipx.IPSet) bool {
	return slices.ContainsFunc(iface.Addresses, set.Contains) || slices.ContainsFunc(iface.Delegated, set.OverlapsPrefix)
}

// clipped cuts the site's addresses down to those in set.
func (s *site) clipped(set *netipx.IPSet) *site {
	for f, all := range s.spaces {
		if all != nil {
			s.spaces[f] = newSpace(intersect(all.set, set), all.extent)
		}
	}
	return s
}
