package traffic

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ekssg/terraform-provider-ekssg/internal/lists"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

// resolution is a place as the source or the target of a flow.
type resolution struct {
	Place
	source bool
}

func byName(a, b *End) int {
	return strings.Compare(a.Name, b.Name)
}

// resolve returns the ends that a place stands for: one for each pool of pools, and otherwise one.
func (a *atlas) resolve(place Place, source bool) []*End {
	key := resolution{place, source}
	if a.resolved[key] == nil {
		if a.resolved[key] = []*End{a.end(place, source)}; len(a.resolved[key][0].parts) > 0 {
			a.resolved[key] = a.resolved[key][0].parts
		}
	}
	return a.resolved[key]
}

// resolveAll resolves one side of a flow. Its pools share a scope: a rule that serves several of them opens nothing more.
func (a *atlas) resolveAll(places []Place, source bool) [][]*End {
	all, scope := make([][]*End, len(places)), &End{}
	for i, place := range places {
		all[i] = a.resolve(place, source)
		for _, end := range all[i] {
			if end.Kind == PoolPlace {
				scope.sites = append(scope.sites, end.sites...)
			}
		}
		if place.Kind == PoolPlace && len(places) > 1 {
			all[i] = []*End{new(*all[i][0])}
			all[i][0].scope = scope
		}
	}
	return all
}

func (a *atlas) end(place Place, source bool) *End {
	if !a.survey.Saw() {
		return &End{Kind: place.Kind, Name: place.Name, unknown: "the cluster cannot be read"}
	}
	switch place.Kind {
	case AllPoolsPlace:
		return a.allPools(a.poolsWith(a.sharesNodeGroups))
	case PoolPlace:
		return a.namedPool(place)
	case ControlPlanePlace:
		return a.control
	case InternetPlace:
		return a.internetEnd()
	case S3Place:
		return a.s3()
	case GroupPlace:
		return a.group(place)
	case InterfacePlace, InstancePlace:
		return a.host(place)
	case EndpointPlace:
		return a.endpoint(place)
	case LoadBalancerPlace:
		return a.namedBalancer(place)
	case SubnetPlace, AddressPlace, PrefixListPlace, DestinationPlace:
	}
	return a.addresses(place, source)
}

// missing is the end of a place that was not found among those that there are, in a part of the survey.
func (a *atlas) missing(place Place, part topology.Part, others topology.IDs) *End {
	end := &End{Kind: place.Kind, Name: place.Name, absent: a.survey.Saw(part)}
	if !end.absent {
		end.unknown = fmt.Sprintf("cannot see the %s, so %s is not known", part, place.Name)
		return end
	}
	end.unknown = fmt.Sprintf("there is no %s %s in %s", place.Kind, place.Name, a.survey.Cluster.VPCID)
	if near := topology.Nearest(place.Name, others); near != "" {
		end.unknown += fmt.Sprintf(" (the nearest is %s)", near)
	} else if strings.Contains(place.Name, "/") && len(others) > 0 {
		end.unknown += fmt.Sprintf(" (it has %s)", others.Brief())
	}
	return end
}

// Absent returns a problem for each place of the flows that does not exist.
func (n *Network) Absent(flows []Flow) []*topology.Problem {
	var problems []*topology.Problem
	for _, flow := range flows {
		for _, place := range Places([]Flow{flow}) {
			if end := n.resolve(place, slices.Contains(flow.From, place))[0]; end.absent {
				problems = append(problems, topology.Problemf("Place not found", "Flow %q names %s, but %s.", flow.Name, place, end.unknown))
			}
		}
	}
	return problems
}

// poolsWith returns the pools that have sites which keep accepts, with only those.
func (a *atlas) poolsWith(keep func(*End, *site) bool) []*End {
	var pools []*End
	for _, pool := range a.pools {
		if sites := lists.Where(pool.sites, func(s *site) bool { return keep(pool, s) }); len(sites) > 0 {
			end := newEnd(PoolPlace, pool.Name, sites)
			end.Pool, end.scope = pool.Pool, a.workloads
			pools = append(pools, end)
		}
	}
	return pools
}

// allPools joins pools into one end, so that a path to all of them costs no more than a path to each kind.
func (a *atlas) allPools(pools []*End) *End {
	var sites []*site
	for _, pool := range pools {
		sites = append(sites, pool.sites...)
	}
	end := newEnd(AllPoolsPlace, string(AllPoolsPlace), merged(sites, (*site).shape))
	if end.parts, end.scope = pools, a.workloads; len(pools) == 0 {
		end.unknown, end.absent = "the cluster has no pool whose groups are known, so name the group that its nodes will get", a.survey.Saw(topology.PartNodes)
	}
	return end
}

// find returns the one of names that is name, or else the only one that differs from it in letter case alone.
func find(name string, names topology.IDs) string {
	if alike := names.Where(func(n string) bool { return strings.EqualFold(n, name) }); len(alike) == 1 {
		return alike[0]
	}
	return name
}

func (a *atlas) namedPool(place Place) *End {
	name := find(place.Name, Names(a.pools))
	for _, pool := range a.poolsWith(func(pool *End, s *site) bool { return pool.Name == name && a.sharesNodeGroups(pool, s) }) {
		pool.scope = nil
		return pool
	}
	if Names(a.pools).Has(name) {
		return &End{Kind: PoolPlace, Name: name, unknown: name + " has no node, and what it would launch with is not known"}
	}
	return a.missing(place, topology.PartNodes, Names(a.pools))
}

// alike sorts interfaces into sites by their groups and subnets.
func (a *atlas) alike(interfaces []*topology.Interface) []*site {
	type kind struct {
		groups       string
		public, wide bool
	}
	var order []kind
	byKind := map[kind][]*topology.Interface{}
	for _, iface := range interfaces {
		k := kind{iface.GroupIDs.String(), isPublic(iface), iface.Role == topology.RoleLoadBalancer || iface.Role == topology.RoleLambda}
		if byKind[k] == nil {
			order = append(order, k)
		}
		byKind[k] = append(byKind[k], iface)
	}
	var sites []*site
	for _, k := range order {
		sites = append(sites, a.spread(site{groups: byKind[k][0].GroupIDs, anyReplyPort: k.wide}, byKind[k], nil, false)...)
	}
	return sites
}

func (a *atlas) group(place Place) *End {
	id := place.Name
	if a.survey.Deleted(id) && !a.namedByRule(topology.IDs{id}) {
		return a.missing(place, topology.PartGroups, topology.Keys(a.survey.Groups))
	}
	carries := func(s *site) bool { return s.groups.Has(id) }
	sites := slices.Concat(lists.Where(a.workloads.sites, carries), lists.Where(a.control.sites, carries))
	var listed topology.IDs
	for _, endpoint := range a.endpoints {
		sites, listed = append(sites, lists.Where(endpoint.sites, carries)...), listed.With(endpoint.Endpoint.InterfaceIDs...)
	}
	sites = append(sites, a.alike(slices.DeleteFunc(slices.Clone(a.outsiders[id]), func(iface *topology.Interface) bool {
		return iface.Detached || iface.Role == topology.RoleTrunk || listed.Has(iface.ID)
	}))...)
	if len(sites) == 0 {
		sites = a.unborn(topology.IDs{id})
	}
	return newEnd(GroupPlace, id, sites)
}

// unborn is the site of groups that nothing carries yet. It may turn up anywhere in the VPC; in another VPC its
// addresses are not known.
func (a *atlas) unborn(groups topology.IDs) []*site {
	sites := a.spread(site{groups: groups, public: perhapsPublic}, nil, nil, false)
	if !slices.ContainsFunc(groups, func(id string) bool { return !a.survey.Groups[id].UsableIn(a.survey.Cluster.VPCID) }) {
		if anywhere := spacesOf(a.subnetRanges(), available); anywhere[ipv4] != nil {
			sites[0].spaces[ipv4] = anywhere[ipv4]
		}
	}
	return sites
}

// host is an interface, or an instance by its first interface.
func (a *atlas) host(place Place) *End {
	var others []string
	for i := range a.survey.Interfaces {
		iface := &a.survey.Interfaces[i]
		id := iface.ID
		if place.Kind == InstancePlace {
			if id = iface.InstanceID; !iface.Primary {
				continue
			}
		}
		if id == place.Name {
			return newEnd(place.Kind, place.Name, pin(a.alike([]*topology.Interface{iface})))
		}
		if len(id) == len(place.Name) && (id[:8] == place.Name[:8] || id[len(id)-4:] == place.Name[len(id)-4:]) {
			others = append(others, id)
		}
	}
	return a.missing(place, topology.PartInterfaces, topology.NewIDs(others...))
}

// endpoint takes, of several for one service, those that capture DNS.
func (a *atlas) endpoint(place Place) *End {
	service := topology.ShortService(strings.TrimPrefix(place.Name, endpointPrefix), a.survey.Cluster.Region)
	names := func(e *topology.Endpoint) bool { return e.ID == place.Name || a.service(e) == service }
	found := slices.DeleteFunc(slices.Clone(a.endpoints), func(e *End) bool { return !names(e.Endpoint) })
	if i := slices.IndexFunc(found, func(e *End) bool { return e.Endpoint.CapturesDNS() }); i >= 0 {
		found = found[i : i+1]
	}
	if len(found) > 0 {
		var sites []*site
		for _, end := range found {
			sites = append(sites, end.sites...)
		}
		end := newEnd(EndpointPlace, place.Name, sites)
		end.Endpoint, end.unknown = found[0].Endpoint, found[0].unknown
		return end
	}
	var others topology.IDs
	for i := range a.survey.Endpoints {
		endpoint := &a.survey.Endpoints[i]
		if names(endpoint) {
			return a.gateway(place, endpoint)
		}
		others = others.With(endpointPrefix + a.service(endpoint))
	}
	end := a.missing(place, topology.PartEndpoints, others)
	if a.survey.InSharedVPC() {
		end.absent, end.unknown = false, "the endpoints of a shared VPC cannot be seen, so "+place.Name+" is not known"
	}
	return end
}

// destination is whatever carries all the groups, as if it carried no other.
func (a *atlas) destination(name string, groups topology.IDs) *End {
	interfaces := a.interfaces(func(iface *topology.Interface) bool {
		return !slices.ContainsFunc(groups, func(id string) bool { return !iface.GroupIDs.Has(id) })
	})
	sites := a.unborn(groups)
	if len(interfaces) > 0 {
		sites = a.spread(site{groups: groups}, interfaces, nil, false)
	}
	return newEnd(DestinationPlace, string(DestinationPlace)+"/"+name, sites)
}
