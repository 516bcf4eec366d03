package wiring

import (
	"cmp"
	"slices"

	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

// Targets says which endpoints to reach. The three ways add up.
type Targets struct {
	Services, IDs topology.IDs
	All           bool
}

// Selection is the endpoints that targets stand for.
type Selection struct {
	// Endpoints are interface endpoints, in order of ID.
	Endpoints []topology.Endpoint
	// Skipped are the endpoints asked for that have no security groups.
	Skipped []topology.Endpoint
	// MissingServices and MissingIDs match nothing.
	MissingServices, MissingIDs topology.IDs
}

// Missing returns everything that was asked for and does not exist.
func (s Selection) Missing() topology.IDs {
	return s.MissingServices.With(s.MissingIDs...)
}

// NotFound explains what is missing, given the endpoints that the VPC has.
func (s Selection) NotFound(vpcID, region string, endpoints []topology.Endpoint) *topology.Problem {
	var existing topology.IDs
	for _, endpoint := range endpoints {
		label := topology.ShortService(endpoint.Service, region)
		if len(s.MissingIDs) > 0 {
			label += " (" + endpoint.ID + ")"
		}
		existing = existing.With(label)
	}
	remedy := "Correct vpc_endpoint_ids."
	if len(s.MissingServices) > 0 {
		remedy = "If this configuration creates the endpoint, pass its ID in vpc_endpoint_ids so that Terraform waits for it."
	}
	return topology.Problemf("VPC endpoint not found",
		"%s has no endpoint for %s. It has: %s. %s", vpcID, s.Missing(), cmp.Or(existing.String(), "none"), remedy)
}

// GroupIDs returns the groups of the selected endpoints.
func (s Selection) GroupIDs() topology.IDs {
	var ids topology.IDs
	for _, endpoint := range s.Endpoints {
		ids = ids.With(endpoint.GroupIDs...)
	}
	return ids
}

// Select picks from a VPC's endpoints, which come in order of ID.
func (t Targets) Select(endpoints []topology.Endpoint, region string) Selection {
	selection := Selection{MissingServices: t.Services, MissingIDs: t.IDs}
	for _, endpoint := range endpoints {
		short := topology.ShortService(endpoint.Service, region)
		services := t.Services.Where(func(service string) bool { return topology.ShortService(service, region) == short })
		named := len(services) > 0 || t.IDs.Has(endpoint.ID)
		selection.MissingServices = selection.MissingServices.Without(services)
		selection.MissingIDs = selection.MissingIDs.Without(topology.IDs{endpoint.ID})
		switch {
		case named && !endpoint.IsInterface():
			selection.Skipped = append(selection.Skipped, endpoint)
		case named || t.All && endpoint.CapturesDNS():
			selection.Endpoints = append(selection.Endpoints, endpoint)
		}
	}
	// A service with both kinds of endpoint, as S3 can have, is wired and needs no warning.
	selection.Skipped = slices.DeleteFunc(selection.Skipped, func(skipped topology.Endpoint) bool {
		return !t.IDs.Has(skipped.ID) &&
			slices.ContainsFunc(selection.Endpoints, func(e topology.Endpoint) bool { return e.Service == skipped.Service })
	})
	return selection
}
