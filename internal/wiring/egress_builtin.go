package wiring

import (
	"fmt"
	"slices"

	"github.com/ekssg/terraform-provider-ekssg/internal/reach"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
	"github.com/ekssg/terraform-provider-ekssg/internal/traffic"
)

// keepBuiltIn keeps the cluster's own paths, and returns those that lead to the internet and would be cut.
func (e *egressPlanner) keepBuiltIn() (outward []traffic.Path, err error) {
	name := func(path traffic.Path) string {
		return fmt.Sprintf("%s (%s to %s on %s)", path.Purpose, path.From.Name, path.To.Name, path.Ports)
	}
	// A path that is blocked today may still work in part, so only those that are surely idle are given up.
	var idle []bool
	var open []traffic.Path
	e.builtIn = e.open().BuiltIn(nil)
	for _, path := range e.builtIn {
		noWayOut := path.VerdictOf(reach.RouteLayer) == reach.Blocked && len(e.survey.NATGateways) == 0 && e.survey.Saw(topology.PartNATGateways)
		idle = append(idle, path.Verdict == reach.Blocked && (path.Advisory && path.Purpose != traffic.LoadBalancer || noWayOut))
		if !idle[len(idle)-1] {
			open = append(open, path)
		}
	}
	busy := func(network *traffic.Network) (paths []traffic.Path) {
		for i, path := range network.BuiltIn(nil) {
			if !idle[i] {
				paths = append(paths, path)
			}
		}
		return paths
	}
	closed := e.collect(busy, func(path traffic.Path, m traffic.MissingRule) bool {
		return path.To.Kind != traffic.InternetPlace && !m.OpenToWorld()
	}, name)
	e.keepForDormant(closed, "built-in paths")
	for i, path := range closed {
		today := open[i].VerdictOf(reach.GroupLayer)
		switch {
		case path.StandIn && !path.Advisory:
			return nil, cannotJudge(path)
		case !path.From.GroupIDs.Has(e.primary):
		case e.lacks(closed[i : i+1]):
			outward = append(outward, path)
		case today == reach.Unknown && !path.Advisory, path.VerdictOf(reach.GroupLayer) > today:
			return nil, cannotJudge(path)
		}
	}
	return append(outward, e.mayNeedInternet()...), nil
}

// mayNeedInternet returns the paths on which pods may be going to the internet, although no built-in path that passes does.
func (e *egressPlanner) mayNeedInternet() []traffic.Path {
	var paths []traffic.Path
	for _, path := range e.builtIn {
		if path.Detours.Has(string(traffic.InternetPlace)) {
			paths = append(paths, path)
		}
	}
	const service = "eks-auth"
	if !e.survey.Addons.Has("eks-pod-identity-agent") || slices.ContainsFunc(e.survey.Endpoints, func(endpoint topology.Endpoint) bool {
		return endpoint.CapturesDNS() && topology.ShortService(endpoint.Service, e.survey.Cluster.Region) == service
	}) {
		return paths
	}
	for _, path := range e.closed().Paths(traffic.Flow{From: placeOf(string(traffic.AllPoolsPlace)), To: internet(), Ports: topology.HTTPS}) {
		path.Purpose, path.Services, path.Advisory = traffic.AWSService, topology.IDs{service}, true
		paths = append(paths, path)
	}
	return paths
}
