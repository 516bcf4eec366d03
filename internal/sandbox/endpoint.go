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
	Gateway      bool
	NoPrivateDNS bool
	State        string
	Tags         Tags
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

// Endpoint creates a VPC endpoint. The service is a suffix such as "ecr.api", or a full name.
func (v *VPC) Endpoint(service string, spec EndpointSpec) Endpoint {
	s := v.s
	defer s.lock()()
	if !strings.Contains(service, "."+v.at.region+".") {
		service = "com.amazonaws." + v.at.region + "." + service
	}
	e := &endpoint{resident: resident{v.at, v.net}, Endpoint: Endpoint{ID: s.newID("vpce"), Service: service}, spec: spec}
	e.spec.State, e.spec.Tags, e.spec.Subnets = cmp.Or(spec.State, "available"), merged(spec.Tags), nil
	if !spec.Gateway {
		e.spec.Subnets, e.groups = subnetsOr(spec.Subnets, v.Subnets), v.groupsOrDefault(spec.Groups)
	}
	for _, subnetID := range e.spec.Subnets {
		eni := v.addInterface(InterfaceSpec{
			Type: "vpc_endpoint", Description: "VPC Endpoint Interface " + e.ID, Requester: awsServiceAccount,
			Subnet: subnetID, Groups: spec.Groups,
		}, 1)
		e.Interfaces = append(e.Interfaces, eni.id)
	}
	s.endpoints.add(e.ID, e)
	return Endpoint{e.ID, e.Service, slices.Clone(e.Interfaces)}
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

// SetEndpointState sets an endpoint's state, such as "pending" or "deleting".
func (s *Server) SetEndpointState(id, state string) {
	defer s.lock()()
	s.endpoints.must(id).spec.State = state
}

// DeleteEndpoint deletes an endpoint and its interfaces.
func (s *Server) DeleteEndpoint(id string) {
	defer s.lock()()
	for _, eni := range s.endpoints.must(id).Interfaces {
		s.interfaces.remove(eni)
	}
	s.endpoints.remove(id)
}
