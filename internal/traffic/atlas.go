package traffic

import (
	"net/netip"
	"slices"

	"go4.org/netipx"

	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

// atlas is a survey's interfaces sorted into sites, with its routes and ACLs by subnet.
type atlas struct {
	survey *topology.Survey
	// pools has every pool, in order, with all its sites. workloads is all of them as one end.
	pools             []*End
	workloads         *End
	control           *End
	endpoints         []*End
	subnets           map[string]spaces
	tables            map[string]*table
	acls              map[string]*acl
	vpcRanges         *netipx.IPSet
	internet, nowhere spaces
	// owners are the pools and the control plane that carry each group or would, and outsiders the other interfaces that do.
	owners    map[string]topology.IDs
	outsiders map[string][]*topology.Interface
	resolved  map[resolution][]*End
}

func newAtlas(survey *topology.Survey) *atlas {
	a := &atlas{
		survey: survey, subnets: map[string]spaces{}, tables: map[string]*table{}, acls: map[string]*acl{},
		owners: map[string]topology.IDs{}, outsiders: map[string][]*topology.Interface{}, resolved: map[resolution][]*End{},
		nowhere: spacesOf(setOf(everyAddress[:]...), unlocated),
	}
	a.indexSubnets()
	var sites []*site
	for i := range survey.Pools {
		a.pools = append(a.pools, a.pool(&survey.Pools[i]))
		sites = append(sites, a.pools[i].sites...)
	}
	a.workloads, a.control = newEnd(AllPoolsPlace, string(AllPoolsPlace), sites), a.controlPlane()
	a.indexCarriers()
	a.indexEndpoints()
	return a
}

func (a *atlas) indexSubnets() {
	var ranges, services []netip.Prefix
	for id, subnet := range a.survey.Subnets {
		if len(subnet.CIDRs) > 0 {
			a.subnets[id], ranges = spacesOf(setOf(subnet.CIDRs...), available), append(ranges, subnet.CIDRs...)
		}
	}
	var main *table
	for i := range a.survey.RouteTables {
		t := newTable(&a.survey.RouteTables[i], a.survey.PrefixLists)
		for _, id := range t.SubnetIDs {
			a.tables[id] = t
		}
		if t.Main {
			main = t
		}
		for _, route := range t.Routes {
			if route.Hop == topology.HopLocal {
				ranges = append(ranges, route.CIDR)
			}
		}
	}
	for id := range a.survey.Subnets {
		if a.tables[id] == nil && main != nil {
			a.tables[id] = main
		}
	}
	for _, source := range a.survey.ACLs {
		ready := newACL(source)
		for _, id := range source.SubnetIDs {
			a.acls[id] = ready
		}
	}
	// A rule or route for one of AWS's own lists, such as S3's, is no way to the internet.
	for _, list := range a.survey.PrefixLists {
		if list.MaxEntries == 0 && !slices.ContainsFunc(list.Entries, func(p netip.Prefix) bool { return p.Bits() < 8 }) {
			services = append(services, list.Entries...)
		}
	}
	a.vpcRanges = setOf(ranges...)
	a.internet = spacesOf(subtract(publicAddresses, setOf(append(services, ranges...)...)), vague)
}

// existing drops deleted groups, unless that leaves none to name in a verdict.
func (a *atlas) existing(ids topology.IDs) topology.IDs {
	if left := ids.Without(ids.Where(a.survey.Deleted)); len(left) > 0 {
		return left
	}
	return ids
}

// spread returns a copy of model for each subnet that has one of the interfaces or is among those in which more can
// appear. dual says that they get IPv6 addresses where the subnet has some.
func (a *atlas) spread(model site, interfaces []*topology.Interface, more topology.IDs, dual bool) []*site {
	members := map[string][]*topology.Interface{}
	for _, id := range more {
		members[id] = nil
	}
	for _, iface := range interfaces {
		members[iface.SubnetID] = append(members[iface.SubnetID], iface)
	}
	subnets := topology.Keys(members)
	if len(subnets) == 0 {
		subnets = []string{""}
	}
	sites := make([]*site, len(subnets))
	for i, id := range subnets {
		s := model
		s.subnetID, s.members, s.spaces = id, members[id], a.subnets[id]
		if s.spaces == (spaces{}) {
			s.subnetID, s.spaces = "", a.nowhere
		}
		if !dual && s.spaces[ipv4] != nil && !s.uses(ipv6, netip.Prefix.IsValid) {
			s.spaces[ipv6] = nil
		}
		if len(s.members) > 0 {
			s.public = private
		}
		// A stopped instance has given up its address, so one that has it speaks for the rest.
		if slices.ContainsFunc(s.members, isPublic) {
			s.public = public
		}
		sites[i] = &s
	}
	return sites
}

func isPublic(iface *topology.Interface) bool {
	return iface.PublicAddress.IsValid()
}

// pin narrows sites to the addresses in use, for interfaces that keep theirs for life.
func pin(sites []*site) []*site {
	for _, s := range sites {
		var held []netip.Prefix
		for _, iface := range s.members {
			for _, address := range iface.Addresses {
				held = append(held, single(address))
			}
			held = append(held, iface.Delegated...)
		}
		for f, all := range s.spaces {
			if all == nil {
				continue
			}
			if fixed := newSpace(intersect(all.set, setOf(held...)), exact); fixed != nil {
				s.spaces[f] = fixed
			}
		}
	}
	return sites
}

// pool has no sites when neither its nodes nor its launch settings are known.
func (a *atlas) pool(pool *topology.Pool) *End {
	type kind struct {
		workload topology.Workload
		groups   string
	}
	type cohort struct {
		groups     topology.IDs
		interfaces []*topology.Interface
		launches   bool
	}
	var order []kind
	cohorts := map[kind]*cohort{}
	join := func(groups topology.IDs, role topology.Role, first bool) *cohort {
		k := kind{pool.WorkloadOf(role, first), groups.String()}
		if cohorts[k] == nil {
			order, cohorts[k] = append(order, k), &cohort{groups: groups}
		}
		return cohorts[k]
	}
	anyPublic := false
	for i := range pool.Nodes {
		iface := pool.Nodes[i].Interface
		c := join(iface.GroupIDs, iface.Role, true)
		c.interfaces, anyPublic = append(c.interfaces, iface), anyPublic || isPublic(iface)
	}
	for i := range pool.Secondary {
		c := join(pool.Secondary[i].GroupIDs, pool.Secondary[i].Role, false)
		c.interfaces = append(c.interfaces, pool.Secondary[i])
	}
	for _, groups := range pool.Launches {
		join(groups, topology.RoleInstance, true).launches = true
	}
	for _, groups := range pool.SecondaryLaunches {
		join(groups, topology.RoleInstance, false).launches = true
	}

	var sites []*site
	for _, k := range order {
		c := cohorts[k]
		// EC2 reports no groups only for an interface on its way out.
		if len(c.groups) == 0 {
			continue
		}
		var more topology.IDs
		if c.launches {
			if more = pool.SubnetIDs; len(more) == 0 && len(c.interfaces) == 0 {
				more = a.survey.Cluster.SubnetIDs
			}
		}
		model := site{groups: a.existing(c.groups), owner: pool.Key(), workload: k.workload}
		sites = append(sites, a.spread(model, c.interfaces, more, a.survey.Cluster.IPv6)...)
	}
	for _, s := range sites {
		switch {
		case len(s.members) > 0 || s.workload != topology.NodeWorkload:
		case anyPublic || a.survey.Subnets[s.subnetID].PublicOnLaunch:
			s.public = public
		case len(pool.Nodes) == 0:
			// The launch template may ask for a public address.
			s.public = perhapsPublic
		}
	}
	end := newEnd(PoolPlace, pool.Key(), sites)
	end.Pool = pool
	return end
}

func (a *atlas) interfaces(match func(*topology.Interface) bool) []*topology.Interface {
	var found []*topology.Interface
	for i := range a.survey.Interfaces {
		if iface := &a.survey.Interfaces[i]; !iface.Detached && match(iface) {
			found = append(found, iface)
		}
	}
	return found
}

func (a *atlas) isControlPlane(iface *topology.Interface) bool {
	return iface.Role == topology.RoleControlPlane && iface.Clusters.Has(a.survey.Cluster.Name)
}

func (a *atlas) controlPlane() *End {
	cluster, name := a.survey.Cluster, string(ControlPlanePlace)
	end := newEnd(ControlPlanePlace, name, a.spread(site{groups: a.existing(cluster.GroupIDs()), owner: name}, a.interfaces(a.isControlPlane), cluster.SubnetIDs, cluster.IPv6))
	if end.GroupIDs = cluster.GroupIDs(); len(end.GroupIDs) == 0 {
		end.unknown = "the control plane's groups are not known"
	}
	return end
}

func (a *atlas) indexCarriers() {
	// A node's ID is its instance's, which also accounts for its trunk and other interfaces.
	ours := map[string]bool{}
	for i := range a.survey.Pools {
		pool := &a.survey.Pools[i]
		for i := range pool.Nodes {
			ours[pool.Nodes[i].ID] = true
		}
		for i := range pool.Secondary {
			if iface := pool.Secondary[i]; iface.InstanceID == "" || iface.Role == topology.RoleBranch {
				ours[iface.ID] = true
			}
		}
	}
	for _, s := range slices.Concat(a.workloads.sites, a.control.sites) {
		for _, id := range s.groups {
			if !a.owners[id].Has(s.owner) {
				a.owners[id] = a.owners[id].With(s.owner)
			}
		}
	}
	for i := range a.survey.Interfaces {
		iface := &a.survey.Interfaces[i]
		// A detached interface may come back, unless the CNI made it for a node or pod that is gone.
		leftover := iface.Detached && (iface.Role == topology.RoleCNI || iface.Role == topology.RoleBranch || iface.Role == topology.RoleTrunk)
		if leftover || iface.InstanceID != "" && ours[iface.InstanceID] || ours[iface.ID] || a.isControlPlane(iface) {
			continue
		}
		for _, id := range iface.GroupIDs {
			a.outsiders[id] = append(a.outsiders[id], iface)
		}
	}
}

// indexEndpoints makes an end of each endpoint that has groups, in order of name.
func (a *atlas) indexEndpoints() {
	byID := map[string]*topology.Interface{}
	for _, iface := range a.interfaces(func(iface *topology.Interface) bool { return iface.InstanceID == "" }) {
		byID[iface.ID] = iface
	}
	for i := range a.survey.Endpoints {
		endpoint := &a.survey.Endpoints[i]
		if len(endpoint.GroupIDs) == 0 && !endpoint.IsInterface() {
			continue
		}
		var interfaces []*topology.Interface
		for _, id := range endpoint.InterfaceIDs {
			if byID[id] != nil {
				interfaces = append(interfaces, byID[id])
			}
		}
		sites := a.spread(site{groups: endpoint.GroupIDs}, interfaces, endpoint.SubnetIDs, endpoint.IPv6)
		for _, s := range sites {
			if !endpoint.IPv6 && s.spaces[ipv4] != nil {
				s.spaces[ipv6] = nil
			}
		}
		end := newEnd(EndpointPlace, endpointPrefix+a.service(endpoint), pin(sites))
		if end.Endpoint = endpoint; len(endpoint.GroupIDs) == 0 {
			end.unknown = "the groups of " + endpoint.ID + " are not known"
		}
		a.endpoints = append(a.endpoints, end)
	}
	slices.SortStableFunc(a.endpoints, byName)
}

func (a *atlas) service(endpoint *topology.Endpoint) string {
	return topology.ShortService(endpoint.Service, a.survey.Cluster.Region)
}

// namedByRule reports whether some rule names one of the groups. One that this account cannot see then exists elsewhere.
func (a *atlas) namedByRule(ids topology.IDs) bool {
	for _, rules := range a.survey.Rules {
		if slices.ContainsFunc(rules, func(r topology.Rule) bool { return r.PeerVPCID != "" && ids.Has(r.PeerID) }) {
			return true
		}
	}
	return false
}
