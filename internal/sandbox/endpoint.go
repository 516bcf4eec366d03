package sandbox

import (
	"cmp"
	"slices"
	"strings"
)

// EndpointSpec describes a VPC endpoint. The zero value is an available interface endpoint with private DNS, the
// VPC's default group, and an interface in each of the VPC's subnets.
type EndpointSpec struct {
	Groups  []string
	Subnets []string
	// Gateway makes a gateway endpoint, which has no groups, subnets or private DNS.
	Gateway bool
	// RouteTables get a gateway endpoint's route; by default the tables that serve the VPC's Subnets now. NoRoutes
	// puts it on none.
	RouteTables []string
	NoRoutes    bool
	// Type is "Resource", "ServiceNetwork" or "GatewayLoadBalancer", for an endpoint that is neither an interface nor
	// a gateway endpoint. The first two have groups but no service name, and the last has no groups.
	Type         string
	NoPrivateDNS bool
	// InboundResolverOnly sets PrivateDnsOnlyForInboundResolverEndpoint.
	InboundResolverOnly bool
	// Policy is a JSON document; by default one that allows everything.
	Policy string
	State  string
	Tags   Tags
}

// Endpoint is a VPC endpoint.
type Endpoint struct {
	ID string
	// Service is the full service name.
	Service    string
	Interfaces []string
}

type endpoint struct {
	resident
	Endpoint
	spec   EndpointSpec
	groups []*group
}

// Endpoint creates a VPC endpoint. The service is a suffix such as "ecr.api", a private service's ID
// ("vpce-svc-..."), or a full name.
func (v *VPC) Endpoint(service string, spec EndpointSpec) Endpoint {
	defer v.s.lock()()
	return v.addEndpoint(service, spec)
}

func (v *VPC) addEndpoint(service string, spec EndpointSpec) Endpoint {
	s := v.s
	switch {
	case spec.Type == "Resource" || spec.Type == "ServiceNetwork":
		service = ""
	case strings.HasPrefix(service, "vpce-svc-"):
		service = "com.amazonaws.vpce." + v.at.region + "." + service
	case !strings.Contains(service, "."+v.at.region+"."):
		service = "com.amazonaws." + v.at.region + "." + service
	}
	e := &endpoint{resident: resident{v.at, v.net}, Endpoint: Endpoint{ID: s.newID("vpce"), Service: service}, spec: spec}
	e.spec.State, e.spec.Tags, e.spec.Subnets = cmp.Or(spec.State, "available"), merged(spec.Tags), nil
	e.spec.Type = cmp.Or(spec.Type, either(spec.Gateway, "Gateway", "Interface"))
	balancer := spec.Type == "GatewayLoadBalancer"
	if spec.Gateway {
		v.routeToGateway(e)
	} else {
		e.spec.Subnets, e.groups = subnetsOr(spec.Subnets, v.Subnets), either(balancer, nil, v.groupsOrDefault(spec.Groups))
	}
	for _, subnetID := range e.spec.Subnets {
		eni := v.addInterface(InterfaceSpec{
			Type: either(balancer, "gateway_load_balancer_endpoint", "vpc_endpoint"), Description: "VPC Endpoint Interface " + e.ID,
			Requester: awsServiceAccount, Subnet: subnetID, Groups: spec.Groups, NoGroups: balancer,
		}, 1)
		e.Interfaces = append(e.Interfaces, eni.id)
	}
	s.endpoints.add(e.ID, e)
	return Endpoint{e.ID, e.Service, slices.Clone(e.Interfaces)}
}

// routeToGateway adds the routes that make a gateway endpoint work: one to its service's prefix list in each table.
func (v *VPC) routeToGateway(e *endpoint) {
	if e.spec.NoRoutes {
		return
	}
	tables := e.spec.RouteTables
	if len(tables) == 0 {
		for _, id := range v.Subnets {
			tables = append(tables, cmp.Or(v.s.subnets.must(id).table, v.net.mainTable).id)
		}
	}
	_, service, _ := strings.Cut(e.Service, "."+v.at.region+".")
	for _, id := range tables {
		v.s.routeTables.must(id).set(v.s.awsPrefixList(v.at.region, service).id, e.ID)
	}
}

// SetEndpointGroups replaces the groups of an interface endpoint and of its interfaces.
func (s *Server) SetEndpointGroups(id string, groupIDs ...string) {
	defer s.lock()()
	e := s.endpoints.must(id)
	e.groups = s.mustGroups(groupIDs)
	for _, eni := range e.Interfaces {
		s.interfaces.must(eni).groups.force(e.groups)
	}
}

// Firewall creates the endpoint of an AWS Network Firewall in a subnet and returns its ID, for [Server.SetRoute].
func (v *VPC) Firewall(subnetID string) string {
	defer v.s.lockAside()()
	return v.addEndpoint(v.s.newID("vpce-svc"), EndpointSpec{
		Type: "GatewayLoadBalancer", Subnets: []string{subnetID},
		Tags: Tags{"AWSNetworkFirewallManaged": "true", "Firewall": v.at.arn("network-firewall", "firewall/inspection")},
	}).ID
}

// SetEndpointPolicy replaces an endpoint's policy.
func (s *Server) SetEndpointPolicy(id, policy string) {
	defer s.lock()()
	s.endpoints.must(id).spec.Policy = policy
}

// SetEndpointState sets an endpoint's state, such as "pending" or "deleting".
func (s *Server) SetEndpointState(id, state string) {
	defer s.lock()()
	s.endpoints.must(id).spec.State = state
}

// DeleteEndpoint deletes an endpoint with its interfaces and routes.
func (s *Server) DeleteEndpoint(id string) {
	defer s.lock()()
	for _, eni := range s.endpoints.must(id).Interfaces {
		s.removeInterface(eni)
	}
	for _, t := range s.routeTables.all() {
		t.routes = slices.DeleteFunc(t.routes, func(r route) bool { return r.target == id })
	}
	s.endpoints.remove(id)
}
