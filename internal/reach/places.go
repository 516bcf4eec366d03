package reach

import (
	"net/netip"
	"slices"

	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

// PlaceKind is what sort of thing is at one end of a path.
type PlaceKind string

// The kinds of place.
const (
	PoolPlace         PlaceKind = "pool"
	ControlPlanePlace PlaceKind = "control_plane"
	EndpointPlace     PlaceKind = "endpoint"
	DestinationPlace  PlaceKind = "destination"
)

// Place is one end of a path.
type Place struct {
	Kind PlaceKind
	Name string
	// Pool and Endpoint are set on places of those kinds.
	Pool     *topology.Pool
	Endpoint *topology.Endpoint
	GroupIDs topology.IDs
	sites    []*Site
}

// atlas turns a survey's interfaces into sites.
type atlas struct {
	survey *topology.Survey
}

// existing drops deleted groups, unless that leaves none to name in a verdict.
func (a atlas) existing(ids topology.IDs) topology.IDs {
	if left := ids.Without(ids.Where(a.survey.Deleted)); len(left) > 0 {
		return left
	}
	return ids
}

// sites returns one site for each subnet that has one of the interfaces or is
// among those in which more can appear.
func (a atlas) sites(groups topology.IDs, interfaces []*topology.Interface, more topology.IDs) []*Site {
	addresses := map[string][]netip.Addr{}
	for _, id := range more {
		addresses[id] = nil
	}
	for _, iface := range interfaces {
		addresses[iface.SubnetID] = append(addresses[iface.SubnetID], iface.Addresses...)
	}
	var sites []*Site
	for _, id := range topology.Keys(addresses) {
		ranges := a.survey.Subnets[id].CIDRs
		sites = append(sites, &Site{
			GroupIDs: groups, Ranges: ranges, Addresses: addresses[id],
			IPv6: a.survey.Cluster.IPv6 && (len(ranges) == 0 || len(ofFamily(ranges, true)) > 0),
		})
	}
	if len(sites) == 0 {
		sites = append(sites, &Site{GroupIDs: groups, IPv6: a.survey.Cluster.IPv6})
	}
	return sites
}

func (a atlas) interfaces(match func(*topology.Interface) bool) []*topology.Interface {
	var found []*topology.Interface
	for i := range a.survey.Interfaces {
		if iface := &a.survey.Interfaces[i]; !iface.Detached && match(iface) {
			found = append(found, iface)
		}
	}
	return found
}

// pool has no sites when neither its nodes nor its launch settings are known.
func (a atlas) pool(pool *topology.Pool) *Place {
	place := &Place{Kind: PoolPlace, Name: pool.Key(), Pool: pool}
	for _, cohort := range pool.Cohorts() {
		var more topology.IDs
		if cohort.Launches {
			more = pool.SubnetIDs
			if len(more) == 0 && len(cohort.Interfaces) == 0 {
				more = a.survey.Cluster.SubnetIDs
			}
		}
		place.GroupIDs = place.GroupIDs.With(cohort.GroupIDs...)
		place.sites = append(place.sites, a.sites(a.existing(cohort.GroupIDs), cohort.Interfaces, more)...)
	}
	return place
}

func (a atlas) controlPlane() *Place {
	cluster := a.survey.Cluster
	interfaces := a.interfaces(func(iface *topology.Interface) bool {
		return iface.Role == topology.RoleControlPlane && iface.Clusters.Has(cluster.Name)
	})
	return &Place{
		Kind: ControlPlanePlace, Name: string(ControlPlanePlace), GroupIDs: cluster.GroupIDs(),
		sites: a.sites(a.existing(cluster.GroupIDs()), interfaces, cluster.SubnetIDs),
	}
}

func (a atlas) endpoint(endpoint *topology.Endpoint) *Place {
	interfaces := a.interfaces(func(iface *topology.Interface) bool { return endpoint.InterfaceIDs.Has(iface.ID) })
	place := &Place{
		Kind: EndpointPlace, Name: "endpoint/" + topology.ShortService(endpoint.Service, a.survey.Cluster.Region),
		Endpoint: endpoint, GroupIDs: endpoint.GroupIDs, sites: a.sites(endpoint.GroupIDs, interfaces, endpoint.SubnetIDs),
	}
	for _, site := range place.sites {
		site.IPv6 = site.IPv6 && endpoint.IPv6
		// An endpoint keeps its addresses for life, so a rule need cover no others.
		var fixed []netip.Prefix
		for _, address := range site.Addresses {
			if slices.ContainsFunc(site.Ranges, func(r netip.Prefix) bool { return r.Contains(address) }) {
				fixed = append(fixed, netip.PrefixFrom(address, address.BitLen()))
			}
		}
		if len(ofFamily(fixed, false)) > 0 && (!site.IPv6 || len(ofFamily(fixed, true)) > 0) {
			site.Ranges = fixed
		}
	}
	return place
}

// destination is whatever carries all the groups. While nothing does, it may
// turn up anywhere in the VPC; in another VPC its addresses are not known.
func (a atlas) destination(name string, groups topology.IDs) *Place {
	place := &Place{Kind: DestinationPlace, Name: "destination/" + name, GroupIDs: groups}
	carries := func(iface *topology.Interface) bool { return len(groups.Without(iface.GroupIDs)) == 0 }
	interfaces := a.interfaces(carries)
	place.sites = a.sites(groups, interfaces, nil)
	for _, site := range place.sites {
		site.IPv6 = site.IPv6 && slices.ContainsFunc(site.Addresses, netip.Addr.Is6)
	}
	if len(interfaces) == 0 && !slices.ContainsFunc(groups, func(id string) bool { return a.survey.Groups[id].VPCID != a.survey.Cluster.VPCID }) {
		for _, id := range topology.Keys(a.survey.Subnets) {
			place.sites[0].Ranges = append(place.sites[0].Ranges, a.survey.Subnets[id].CIDRs...)
		}
	}
	return place
}

// merged joins the sites of places that have the same groups and range, so that
// a path to all pools costs no more than a path to each kind of pool.
func merged(places []*Place) []*Site {
	var sites []*Site
	for _, place := range places {
		for _, site := range place.sites {
			i := slices.IndexFunc(sites, func(s *Site) bool {
				return slices.Equal(s.GroupIDs, site.GroupIDs) && slices.Equal(s.Ranges, site.Ranges)
			})
			if i < 0 {
				i, sites = len(sites), append(sites, &Site{GroupIDs: site.GroupIDs, Ranges: site.Ranges, IPv6: site.IPv6})
			}
			sites[i].Addresses = append(sites[i].Addresses, site.Addresses...)
		}
	}
	return sites
}
