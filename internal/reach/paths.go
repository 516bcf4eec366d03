package reach

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

const (
	kubeletPort = 10250
	dnsPort     = 53
)

// Purpose is what a path is needed for.
type Purpose string

// The purposes.
const (
	API         Purpose = "api"
	Kubelet     Purpose = "kubelet"
	Webhook     Purpose = "webhook"
	DNS         Purpose = "dns"
	Endpoint    Purpose = "endpoint"
	Destination Purpose = "destination"
)

// Target is somewhere else that workloads must reach.
type Target struct {
	GroupIDs topology.IDs
	Port     topology.Port
}

// Options adds to the built-in paths.
type Options struct {
	WebhookPorts []int32
	Destinations map[string]Target
}

// Path is traffic that must flow, and whether it can.
type Path struct {
	From, To *Place
	Port     topology.Port
	Purpose  Purpose
	Outcome
	// Unreached are the pools that a DNS path, which goes to all of them, does not reach.
	Unreached []*Place
}

// Reason gives the rules that allow the path, or why it is not allowed.
func (p Path) Reason() string {
	switch {
	case p.Verdict == Allowed:
		return "allowed by " + p.RuleIDs.Brief()
	case len(p.Unreached) > 0:
		return "to " + Names(p.Unreached).Brief() + ": " + p.Cause()
	}
	return p.Cause()
}

// Cause gives the first few reasons why the path is not allowed.
func (p Path) Cause() string {
	const shown = 3
	if more := len(p.Causes) - shown; more > 0 {
		return fmt.Sprintf("%s; and %d more", strings.Join(p.Causes[:shown], "; "), more)
	}
	return strings.Join(p.Causes, "; ")
}

// Names returns the names of places.
func Names(places []*Place) topology.IDs {
	names := make([]string, len(places))
	for i, place := range places {
		names[i] = place.Name
	}
	return topology.NewIDs(names...)
}

// Report is every path of a cluster.
type Report struct {
	Places []*Place
	Paths  []Path
	groups topology.Groups
}

// OK reports whether some path was judged and all are allowed.
func (r Report) OK() bool {
	return len(r.Paths) > 0 && !slices.ContainsFunc(r.Paths, func(p Path) bool { return p.Verdict != Allowed })
}

// Check judges the paths that the survey's pools need.
func Check(survey *topology.Survey, options Options) Report {
	a, engine := atlas{survey}, NewEngine(survey)
	var pools, targets []*Place
	for i := range survey.Pools {
		if place := a.pool(&survey.Pools[i]); place != nil {
			pools = append(pools, place)
		}
	}
	var endpoints []*Place
	for i, endpoint := range survey.Endpoints {
		if endpoint.CapturesDNS() {
			endpoints = append(endpoints, a.endpoint(&survey.Endpoints[i]))
		}
	}
	slices.SortStableFunc(endpoints, func(a, b *Place) int { return strings.Compare(a.Name, b.Name) })
	names := topology.Keys(options.Destinations)
	for _, name := range names {
		targets = append(targets, a.destination(name, options.Destinations[name].GroupIDs))
	}
	control := a.controlPlane()
	report := Report{Places: slices.Concat([]*Place{control}, pools, endpoints, targets), groups: survey.Groups}
	add := func(from, to *Place, port topology.Port, purpose Purpose) {
		report.Paths = append(report.Paths, Path{From: from, To: to, Port: port, Purpose: purpose, Outcome: engine.Judge(from.sites, to.sites, port)})
	}

	resolvers := newResolvers(pools)
	for _, pool := range pools {
		if survey.Cluster.PrivateAccess {
			add(pool, control, topology.HTTPS, API)
		}
		add(control, pool, topology.Port{Protocol: topology.TCP, Number: kubeletPort}, Kubelet)
		for _, port := range options.WebhookPorts {
			if port != kubeletPort {
				add(control, pool, topology.Port{Protocol: topology.TCP, Number: port}, Webhook)
			}
		}
		for _, protocol := range []string{topology.TCP, topology.UDP} {
			report.Paths = append(report.Paths, resolvers.path(engine, pool, topology.Port{Protocol: protocol, Number: dnsPort}))
		}
		for _, endpoint := range endpoints {
			add(pool, endpoint, topology.HTTPS, Endpoint)
		}
		for i, name := range names {
			add(pool, targets[i], options.Destinations[name].Port, Destination)
		}
	}
	report.addUnseen(survey, control, resolvers.all)
	return report
}

// addUnseen stands an unknown path in for the paths that could not even be listed.
func (r *Report) addUnseen(survey *topology.Survey, control, pools *Place) {
	for _, gap := range survey.Gaps {
		path := Path{From: pools, Port: topology.HTTPS, Outcome: Outcome{
			Verdict: Unknown, Causes: []string{fmt.Sprintf("cannot see the %s: %s %s", gap.Part, gap.Cause, gap.Remedy)},
		}}
		if gap.Part == topology.PartEndpoints {
			path.To, path.Purpose = &Place{Kind: EndpointPlace, Name: "endpoints"}, Endpoint
		} else {
			path.To, path.Purpose = control, API
		}
		r.Paths = append(r.Paths, path)
	}
}

// resolvers are the pools on which cluster DNS may run, which is all real ones.
type resolvers struct {
	all   *Place
	pools []*Place
}

func newResolvers(pools []*Place) resolvers {
	actual := slices.DeleteFunc(slices.Clone(pools), func(p *Place) bool { return p.Pool.Kind == topology.Candidate })
	return resolvers{all: &Place{Kind: PoolPlace, Name: "pools", sites: merged(actual)}, pools: actual}
}

func (r resolvers) path(engine *Engine, from *Place, port topology.Port) Path {
	sites, pools := r.all.sites, r.pools
	if from.Pool.Kind == topology.Candidate {
		sites, pools = slices.Concat(sites, from.sites), append(slices.Clone(pools), from)
	}
	path := Path{From: from, To: r.all, Port: port, Purpose: DNS, Outcome: engine.Judge(from.sites, sites, port)}
	if path.Verdict != Allowed {
		for _, pool := range pools {
			if engine.Judge(from.sites, pool.sites, port).Verdict == path.Verdict {
				path.Unreached = append(path.Unreached, pool)
			}
		}
	}
	return path
}
