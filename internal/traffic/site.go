package traffic

import (
	"net/netip"
	"slices"

	"github.com/ekssg/terraform-provider-ekssg/internal/lists"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

// site is any number of interfaces, or bare addresses, that every layer treats alike. It is the unit of work.
type site struct {
	// groups are empty where none filters the traffic: outside the VPC, on a NAT gateway, on some NLBs.
	groups topology.IDs
	// subnetID is empty outside the VPC, and for a group that no interface carries yet.
	subnetID string
	outside  bool
	spaces   spaces
	// listID is a prefix list that holds all of the site, whether or not its entries can be read.
	listID string
	// members are the interfaces that there are now.
	members []*topology.Interface
	public  exposure
	// anyReplyPort is true where connections start from any port above 1023, not from Linux's range.
	anyReplyPort bool
	// owner is the pool's key or "control_plane" on a site of the cluster, and workload is set on a pool's.
	owner    string
	workload topology.Workload
}

// exposure says whether a site has public IPv4 addresses.
type exposure int

const (
	private exposure = iota
	public
	perhapsPublic
)

// has gives the site's families in a form that can be compared.
func (s *site) has() [2]bool {
	return [2]bool{s.spaces[ipv4] != nil, s.spaces[ipv6] != nil}
}

// narrowed returns the site with only these addresses.
func (s *site) narrowed(f family, part *space) *site {
	if part == s.spaces[f] {
		return s
	}
	narrow := *s
	narrow.spaces[f] = part
	return &narrow
}

// uses reports whether one of the site's interfaces has an address for which shut is true.
func (s *site) uses(f family, shut func(netip.Prefix) bool) bool {
	return slices.ContainsFunc(s.members, func(iface *topology.Interface) bool {
		return slices.ContainsFunc(iface.Addresses, func(a netip.Addr) bool { return familyOf(a) == f && shut(single(a)) }) ||
			slices.ContainsFunc(iface.Delegated, func(p netip.Prefix) bool { return familyOf(p.Addr()) == f && shut(p) })
	})
}

// replyPorts are those that the site's connections start from, and so those that replies go to.
func (s *site) replyPorts(ports topology.Ports) topology.Ports {
	switch {
	case ports.Protocol != topology.TCP && ports.Protocol != topology.UDP:
		return ports
	case s.anyReplyPort:
		return topology.Ports{Protocol: ports.Protocol, From: 1024, To: topology.MaxPort}
	}
	return topology.Ports{Protocol: ports.Protocol, From: 32768, To: 60999}
}

// location is all that routes and network ACLs see of a site.
type location struct {
	subnetID, listID      string
	spaces                spaces
	public                exposure
	outside, anyReplyPort bool
}

func (s *site) location() location {
	return location{s.subnetID, s.listID, s.spaces, s.public, s.outside, s.anyReplyPort}
}

// shape is all that any layer sees of a site.
type shape struct {
	location
	groups   string
	workload topology.Workload
}

func (s *site) shape() shape {
	return shape{s.location(), s.groups.String(), s.workload}
}

// merged joins the sites that have the same key, and keeps all their interfaces.
func merged[K comparable](sites []*site, key func(*site) K) []*site {
	var out []*site
	joined := map[K]*site{}
	for _, s := range sites {
		k := key(s)
		if joined[k] == nil {
			joined[k] = new(*s)
			joined[k].members = slices.Clip(s.members)
			out = append(out, joined[k])
		} else {
			joined[k].members = append(joined[k].members, s.members...)
		}
	}
	return out
}

// End is one end of a path: a place as it stands in the VPC.
type End struct {
	Kind PlaceKind
	// Name parses as a place, unless it is a destination's.
	Name     string
	GroupIDs topology.IDs
	// Pool and Endpoint are set on ends of those kinds.
	Pool     *topology.Pool
	Endpoint *topology.Endpoint

	sites []*site
	// parts are the pools that an end of all pools is made of.
	parts []*End
	// scope is what a new rule may serve without opening anything beyond what was asked. By default it is the end.
	scope *End
	// cidrs or listID are how a rule names an end that was given by address.
	cidrs  []netip.Prefix
	listID string
	// unknown says why there are no sites, and absent is true if that is because the place does not exist.
	unknown string
	absent  bool
	// caveat goes on every flow from the end.
	caveat string

	// What follows is worked out on first use.
	locations map[side][]*site
	standings map[string]standing
}

func newEnd(kind PlaceKind, name string, sites []*site) *End {
	// A site with few groups has the least choice, and the rule that it needs may serve the others too.
	end := &End{Kind: kind, Name: name, sites: slices.SortedStableFunc(slices.Values(sites), func(a, b *site) int { return len(a.groups) - len(b.groups) })}
	for _, s := range sites {
		if len(s.groups.Without(end.GroupIDs)) > 0 {
			end.GroupIDs = end.GroupIDs.With(s.groups...)
		}
	}
	return end
}

// side picks some of an end's sites.
type side int

const (
	everySite side = iota
	insideVPC
	outsideVPC
	// leavingVPC are those that send to the outside in their own name. The CNI sends its pods' traffic as the node's.
	leavingVPC
)

func (e *End) side(which side) []*site {
	if which == everySite {
		return e.sites
	}
	asNodes := which == leavingVPC && !e.onlyPods()
	return lists.Where(e.sites, func(s *site) bool {
		return s.outside == (which == outsideVPC) && (!asNodes || s.workload != topology.SharedPods)
	})
}

// onlyPods is true for an end without the nodes that would send its traffic out of the VPC, such as an ENIConfig's group.
func (e *End) onlyPods() bool {
	return !slices.ContainsFunc(e.sites, func(s *site) bool { return s.workload != topology.SharedPods })
}

// located is side with one site for each location.
func (e *End) located(which side) []*site {
	if e.locations == nil {
		e.locations = map[side][]*site{}
	}
	if _, known := e.locations[which]; !known {
		e.locations[which] = merged(e.side(which), (*site).location)
	}
	return e.locations[which]
}

// Names returns the names of ends.
func Names(ends []*End) topology.IDs {
	names := make([]string, len(ends))
	for i, end := range ends {
		names[i] = end.Name
	}
	return topology.NewIDs(names...)
}
