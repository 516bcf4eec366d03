package audit

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ekssg/terraform-provider-ekssg/internal/lists"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
	"github.com/ekssg/terraform-provider-ekssg/internal/traffic"
)

// link is traffic between two places, by their names.
type link struct {
	from, to string
	ports    topology.Ports
}

// flowsFor writes paths as the fewest flows that hold no other traffic.
func (a *auditor) flowsFor(paths []*traffic.Path) []traffic.Flow {
	var links []link
	purposes := map[link]traffic.Purpose{}
	for _, path := range paths {
		for _, l := range a.linksOf(path) {
			if _, seen := purposes[l]; !seen {
				links, purposes[l] = append(links, l), path.Purpose
			}
		}
	}
	type source struct {
		from  string
		ports topology.Ports
	}
	var sources []link
	reached := map[source]topology.IDs{}
	for _, l := range links {
		if slices.ContainsFunc(links, func(wider link) bool {
			sameTarget := wider.to == l.to || wider.to == string(traffic.InternetPlace) && l.to == string(traffic.S3Place)
			return wider != l && wider.from == l.from && sameTarget && wider.ports.Contains(l.ports)
		}) {
			continue
		}
		key := source{l.from, l.ports}
		if reached[key] == nil {
			sources = append(sources, l)
		}
		reached[key] = reached[key].With(l.to)
	}
	var flows []traffic.Flow
	uses := map[string]int{}
	for _, l := range sources {
		from, to := a.places(l.from), a.places(reached[source{l.from, l.ports}]...)
		if i := slices.IndexFunc(flows, func(f traffic.Flow) bool { return f.Ports == l.ports && slices.Equal(f.To, to) }); i >= 0 {
			flows[i].From = traffic.Distinct(append(flows[i].From, from...))
			continue
		}
		name := flowName(purposes[l], l.ports)
		if uses[name]++; uses[name] > 1 {
			name += fmt.Sprint("_", uses[name])
		}
		flows = append(flows, traffic.Flow{Name: name, From: from, To: to, Ports: l.ports})
	}
	for i := range flows {
		flows[i].From, flows[i].To = a.asAllPools(flows[i].From), a.asAllPools(flows[i].To)
	}
	return flows
}

func flowName(purpose traffic.Purpose, ports topology.Ports) string {
	if ports == topology.AllTraffic {
		return string(purpose) + "_all"
	}
	return fmt.Sprintf("%s_%s_%d", purpose, ports.Protocol, ports.From)
}

// linksOf names a path's ends as places, which outlast a rebuilt cluster. Where no place is the same as an end, as for
// pods with their own groups, it names the groups of the missing rules instead.
func (a *auditor) linksOf(path *traffic.Path) []link {
	var links []link
	from := a.placeOf(path.From, path, topology.Egress)
	for _, end := range targets(path) {
		to := a.placeOf(end, path, topology.Ingress)
		for _, rule := range path.Missing {
			source, target, peer := rule.Peer(), rule.GroupID, from
			if rule.Direction == topology.Egress {
				source, target, peer = target, source, to
			}
			// The flow for the rule at the other end names that end's group, and opens this direction too.
			if peer == "" && rule.PeerID == "" && slices.ContainsFunc(path.Missing, func(r traffic.MissingRule) bool { return r.Direction != rule.Direction }) {
				continue
			}
			if len(path.Unreached) == 0 || to != "" || end.GroupIDs.Has(target) {
				links = lists.AppendNew(links, link{cmp.Or(from, source), cmp.Or(to, target), path.Ports})
			}
		}
	}
	return links
}

// placeOf returns the place that is the same as an end, or "". own is the direction of the rules on the end's groups.
func (a *auditor) placeOf(end *traffic.End, path *traffic.Path, own topology.Direction) string {
	// ekssg_access uses the VPC's default group only for a place that names it.
	if slices.ContainsFunc(path.Missing, func(rule traffic.MissingRule) bool {
		if rule.Direction == own {
			return a.Groups[rule.GroupID].IsVPCDefault()
		}
		return a.Groups[rule.PeerID].IsVPCDefault()
	}) {
		return ""
	}
	if end.Kind == traffic.PoolPlace && (isCandidate(end.Name) || !slices.Equal(end.GroupIDs, a.poolPlaces()[end.Name])) {
		return ""
	}
	if end.Endpoint != nil && end.Kind == traffic.EndpointPlace && slices.ContainsFunc(a.Endpoints, func(e topology.Endpoint) bool {
		return e.Service == end.Endpoint.Service && e.ID != end.Endpoint.ID && e.CapturesDNS()
	}) {
		return end.Endpoint.ID
	}
	return end.Name
}

// poolPlaces returns the groups of each pool as a flow has it. Every such pool has a path to the API.
func (a *auditor) poolPlaces() map[string]topology.IDs {
	if a.placeGroups == nil {
		a.placeGroups = map[string]topology.IDs{}
		for _, path := range a.paths.Paths {
			if path.Purpose == traffic.API && path.To.Kind == traffic.ControlPlanePlace && !path.StandIn {
				a.placeGroups[path.From.Name] = path.From.GroupIDs
			}
		}
	}
	return a.placeGroups
}

func (a *auditor) places(names ...string) []traffic.Place {
	var places []traffic.Place
	for _, name := range names {
		if place, err := traffic.ParsePlace(name); err == nil {
			places = append(places, place)
		}
	}
	return traffic.Distinct(places)
}

// asAllPools puts pools in place of a list of every pool, whose names may change.
func (a *auditor) asAllPools(places []traffic.Place) []traffic.Place {
	others := slices.DeleteFunc(slices.Clone(places), func(p traffic.Place) bool { return p.Kind == traffic.PoolPlace })
	if len(others) == len(places) || len(places)-len(others) < len(a.poolPlaces()) {
		return places
	}
	return traffic.Distinct(append(others, a.places(string(traffic.AllPoolsPlace))...))
}
