package traffic

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/ekssg/terraform-provider-ekssg/internal/ipset"
	"github.com/ekssg/terraform-provider-ekssg/internal/reach"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

var (
	// bootServices are those without which a node does not start. S3, which holds the image layers, is judged apart.
	bootServices = topology.NewIDs("ec2", "ecr.api", "ecr.dkr")
	// IdentityServices give pods their credentials. Either may be the one in use.
	IdentityServices = topology.NewIDs("eks-auth", "sts")
)

// listensOnHTTPS is false for the AWS services that use other ports, and for private ones, whose owners choose theirs.
func listensOnHTTPS(service string) bool {
	service = strings.TrimSuffix(service, "-fips")
	// dsql is Aurora DSQL's API, and dsql-ID its PostgreSQL endpoint.
	return !strings.Contains(service, "vpce-svc-") && !strings.HasPrefix(service, "dsql-") && !strings.HasPrefix(service, "mail-manager-smtp") &&
		!slices.Contains([]string{"email-smtp", "cassandra", "transfer.server"}, service)
}

// services adds the paths to AWS. An endpoint that captures DNS takes all the traffic for its service.
func (b *builtIn) services(pods, kubelets []*End) {
	var captured, uncaptured topology.IDs
	var endpoints []*End
	var classes []*class
	for _, end := range b.endpoints {
		classes = append(classes, end.classes...)
	}
	scope := newEnd(EndpointPlace, "endpoints", classes)
	for _, end := range b.endpoints {
		switch service := b.service(end.Endpoint); {
		case !end.Endpoint.CapturesDNS():
			uncaptured = uncaptured.With(service)
		case listensOnHTTPS(service):
			// One group for all the endpoints is the usual set-up, and opens nothing that was not meant.
			scoped := *end
			scoped.scope = scope
			captured, endpoints = captured.With(service), append(endpoints, &scoped)
		}
	}
	for _, pool := range pods {
		for _, end := range endpoints {
			purpose, service := Endpoint, b.service(end.Endpoint)
			if bootServices.Has(service) || service == string(S3Place) {
				purpose = AWSService
			}
			b.add(pool, end, topology.HTTPS, purpose).Services = topology.IDs{service}
		}
	}
	internet, s3 := b.internetEnd(), b.s3()
	for _, pool := range kubelets {
		needed := bootServices.Without(captured)
		if pool.Pool.Kind == topology.Fargate {
			needed = needed.Without(topology.IDs{"ec2"})
		}
		switch {
		case len(needed) > 0:
			b.toService(pool, internet, needed, uncaptured)
		case len(IdentityServices.Without(captured)) == len(IdentityServices):
			b.toService(pool, internet, IdentityServices, uncaptured).Advisory = true
		}
		if !captured.Has(string(S3Place)) {
			b.toService(pool, s3, topology.IDs{string(S3Place)}, nil)
		}
	}
}

// toService adds a path to services that have no endpoint which captures DNS. A failure is no proof where the pool may
// reach them in a way that cannot be seen.
func (b *builtIn) toService(pool, to *End, services, uncaptured topology.IDs) *Path {
	path := b.add(pool, to, topology.HTTPS, AWSService)
	path.Services = services
	switch {
	case path.Verdict == reach.Allowed:
		b.warnOfBrokenIPv4(path)
	case !b.survey.Saw(topology.PartEndpoints):
		path.StandIn, path.Outcome = true, unjudged("cannot see the VPC's endpoints, which may lead to "+services.String())
	case len(services.Without(uncaptured)) == 0 && b.mayGoByEndpoints(path):
	case to.Kind == S3Place && !b.survey.Saw(topology.PartRoutes) && to.Endpoint != nil && to.listID == "":
		path.Advisory = true
	default:
		b.mayGoElsewhere(path)
	}
	return path
}

func (p *Path) excuse(why string, detours ...string) {
	p.Advisory, p.Excuse, p.Detours = true, why, topology.NewIDs(detours...)
	p.note(why)
}

func (o Outcome) hasFault() bool {
	return slices.ContainsFunc(o.Causes, func(c Cause) bool { return c.fault })
}

// warnOfBrokenIPv4 makes a warning of a path that passes over IPv6 alone, because the way that was built for IPv4 is broken.
func (b *builtIn) warnOfBrokenIPv4(path *Path) {
	if !b.survey.Cluster.IPv6 {
		return
	}
	if t := b.judge(question{from: path.From, to: path.To, ports: path.Ports, only: new(reach.IPv4)}); t.hasFault() {
		path.Outcome = t.Outcome
		path.excuse("IPv6 still leads out, which serves nodes that use the services' dual-stack names", string(InternetPlace))
	}
}

// mayGoByEndpoints makes a warning of a failed path whose source reaches an endpoint of each of its services.
func (b *builtIn) mayGoByEndpoints(path *Path) bool {
	var detours []string
	for _, service := range path.Services {
		if !slices.ContainsFunc(b.endpoints, func(end *End) bool {
			return b.service(end.Endpoint) == service && b.judge(question{from: path.From, to: end, ports: topology.HTTPS}).Verdict != reach.Blocked
		}) {
			return false
		}
		detours = append(detours, endpointPrefix+service)
	}
	path.excuse("the VPC has endpoints for these without private DNS, which serve if a private hosted zone points at them", detours...)
	return true
}

// detourPorts are that of central endpoints, and those that proxies usually listen on.
var detourPorts = []int32{443, 3128, 8080, 8888}

// mayGoElsewhere makes a warning of a failed path whose source reaches another network, where a proxy or central
// endpoints may be.
func (b *builtIn) mayGoElsewhere(path *Path) {
	t := b.vpc.Table(path.From.classes[0].SubnetID)
	if t == nil || path.To.Endpoint != nil && path.VerdictOf(reach.RouteLayer) == reach.Blocked || path.hasFault() {
		return
	}
	for _, route := range t.Routes {
		if cidrs := append(slices.Clone(b.survey.PrefixLists[route.PrefixListID].Entries), route.CIDR); reach.LeadsOn(&route) {
			beyond := reach.NewDualStack(ipset.Subtract(ipset.Subtract(ipset.Of(cidrs...), ipset.Public), b.vpc.Ranges), reach.Exact)
			to := newEnd(AddressPlace, destination(&route), []*class{newClass(nil, reach.Location{Outside: true, Addresses: beyond})})
			if beyond != (reach.DualStack{}) && slices.ContainsFunc(detourPorts, func(port int32) bool {
				return b.judgeAny(path.From, to, topology.OnePort(topology.TCP, port)).Verdict == reach.Allowed
			}) {
				path.excuse(fmt.Sprintf("%s %s leads to another network, which may have a proxy or central endpoints", route.Hop, route.TargetID), to.Name)
				return
			}
		}
	}
}

// publicAPI adds, for a cluster without private access, the path from a pool's nodes to the public endpoint.
func (b *builtIn) publicAPI(pool *End) {
	cluster := b.survey.Cluster
	if cluster.PrivateAccess || !cluster.PublicAccess {
		return
	}
	internet := b.internetEnd()
	path := b.add(pool, internet, topology.HTTPS, API)
	admitted := ipset.Of(cluster.PublicCIDRs...)
	if len(cluster.PublicCIDRs) == 0 || admitted.ContainsPrefix(reach.Everywhere[reach.IPv4]) {
		return
	}
	for _, w := range b.judge(question{from: pool, to: internet, ports: topology.HTTPS, only: new(reach.IPv4)}).ways {
		addresses, holder := seenAs(w, pool)
		if w.End.Verdict() == reach.Allowed && len(addresses) == 0 {
			path.note("the address that the nodes leave from is not known, so publicAccessCidrs was not checked")
		}
		if i := slices.IndexFunc(addresses, func(a netip.Addr) bool { return !admitted.Contains(a) }); i >= 0 {
			path.refuse(Cause{
				Layer: reach.RouteLayer, Verdict: reach.Blocked, Key: "publicAccessCidrs",
				Text: fmt.Sprintf("private access is off, and the cluster's publicAccessCidrs do not admit %s, the address of %s", addresses[i], holder),
				Cure: fmt.Sprintf("Turn on the cluster's private access (endpoint_private_access = true), or add %s to its public_access_cidrs.", ipset.Single(addresses[i])),
			})
		}
	}
}

// seenAs returns the public addresses that traffic on a way comes from, and whose they are.
func seenAs(w way, pool *End) (addresses []netip.Addr, holder string) {
	switch nat := w.NAT(); {
	case w.End != reach.Arrives && w.End != reach.Asymmetric:
		return nil, ""
	case nat != nil:
		return nat.PublicAddresses, "NAT gateway " + nat.ID
	}
	for _, iface := range w.From.Interfaces {
		if isPublic(iface) {
			addresses = append(addresses, iface.PublicAddress)
		}
	}
	return addresses, "a node of " + pool.Name
}
