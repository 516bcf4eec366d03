package traffic

import (
	"net/netip"
	"slices"

	"github.com/ekssg/terraform-provider-ekssg/internal/ipset"
	"github.com/ekssg/terraform-provider-ekssg/internal/reach"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

// A user's flow can be right to the letter and still miss what was meant. This file adds what the three layers do not say.

// Explain is Paths for a reader, who would take a blocked flow to be shut. It says where a part gets through.
func (n *Network) Explain(flow Flow) []Path {
	paths := n.Paths(flow)
	for i := range paths {
		if path := &paths[i]; path.Verdict == reach.Blocked && !path.ExpectBlocked {
			if part := n.judgeAny(path.From, path.To, path.Ports); part.Verdict == reach.Allowed {
				path.Caveats = append(path.Caveats, "not all of it is blocked: "+part.Notes[0])
			}
		}
		n.judgeOverlay(&paths[i])
	}
	return paths
}

// judgeAPI accounts for the cluster's endpoint settings, which decide whether a client uses its interfaces at all.
func (n *Network) judgeAPI(path *Path) {
	cluster, from := n.survey.Cluster, path.From
	if path.To.Kind != ControlPlanePlace || !path.Ports.Overlaps(topology.HTTPS) || from.unknown != "" {
		return
	}
	admitted := ipset.Of(reach.Everywhere[reach.IPv4])
	if len(cluster.PublicCIDRs) > 0 {
		admitted = ipset.Of(cluster.PublicCIDRs...)
	}
	var clients []netip.Prefix
	for _, s := range from.outside() {
		for _, f := range reach.Families {
			if s.Addresses[f] != nil {
				clients = append(clients, ipset.Intersect(s.Addresses[f].Set, ipset.Public).Prefixes()...)
			}
		}
	}
	switch let := ipset.Intersect(ipset.Of(clients...), admitted); {
	case cluster.PublicAccess && !ipset.IsEmpty(let):
		whom := from.Name
		if !ipset.IsEmpty(ipset.Subtract(ipset.Of(reach.IPv4.Only(clients)...), admitted)) {
			whom = brief(let.Prefixes())
		}
		note := "the cluster's public endpoint, which no security group filters, admits " + whom
		if path.ExpectBlocked && path.Verdict != reach.Allowed {
			path.Outcome, path.ByPublicEndpoint = Outcome{Notes: []string{note}}, true
		} else {
			path.Caveats = append(path.Caveats, "this is the way to the cluster's interfaces in the VPC, but "+note)
		}
	case path.ExpectBlocked:
	case len(clients) > 0 && path.VerdictOf(reach.RouteLayer) == reach.Blocked:
		path.Caveats = append(path.Caveats, "a client on the internet uses the cluster's public endpoint instead, "+
			"which no security group filters, so it needs endpoint_public_access and its address in public_access_cidrs")
	case cluster.PublicAccess && !cluster.PrivateAccess && from.Pool == nil:
		path.Caveats = append(path.Caveats, "private access is off, so the cluster's name leads kubectl to the public endpoint and not this way "+
			"(set endpoint_private_access = true)")
	}
}

// amazonServices are the addresses of Amazon's resolver, time service and instance metadata.
var amazonServices = ipset.Of(
	netip.MustParsePrefix("169.254.169.123/32"), netip.MustParsePrefix("169.254.169.253/32"), netip.MustParsePrefix("169.254.169.254/32"),
	netip.MustParsePrefix("fd00:ec2::123/128"), netip.MustParsePrefix("fd00:ec2::253/128"), netip.MustParsePrefix("fd00:ec2::254/128"),
)

// Unfiltered reports whether a path leads to a service that neither security groups nor network ACLs filter.
func (n *Network) Unfiltered(path Path) bool {
	return n.unfiltered(question{from: path.From, to: path.To, ports: path.Ports})
}

// unfiltered reports whether traffic goes to one of the services that every interface reaches. The resolver also answers on
// the third address of the VPC.
func (x *index) unfiltered(q question) bool {
	end, ports := q.to, q.ports
	if end.Kind != AddressPlace || len(end.cidrs) != 1 || !end.cidrs[0].IsSingleIP() || len(q.from.outside()) > 0 {
		return false
	}
	address := end.cidrs[0].Addr()
	return amazonServices.Contains(address) || address.Is4() && slices.Contains(dnsPorts, ports) &&
		slices.ContainsFunc(x.vpc.Ranges.Prefixes(), func(cidr netip.Prefix) bool { return cidr.Addr().Next().Next() == address })
}
