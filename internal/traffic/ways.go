package traffic

import (
	"fmt"
	"slices"

	"github.com/ekssg/terraform-provider-ekssg/internal/reach"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

// way is the course that some of the traffic between two sites takes.
type way struct {
	// from and to hold only the addresses that take it.
	from, to *site
	gates    []gate
	// refusal is set when the routes do not lead there, and note says by what it leaves the VPC.
	refusal *Cause
	note    string
	// exit is the last hop that can be seen, and nat the gateway before it, if there is one.
	exit topology.Hop
	nat  *topology.NATGateway
}

// journey works out the ways between two sites.
type journey struct {
	*atlas
	family family
	// far names the end that is outside the VPC, if one is.
	far       *End
	everyPart bool
}

func (t *trial) judgeWays(from, to *site) {
	f, shared := t.family(from, to)
	if !shared {
		lacking := t.from
		if from.spaces[f] != nil {
			lacking = t.to
		}
		who := lacking.Name
		if slices.ContainsFunc(lacking.sites, func(s *site) bool { return s.spaces[f] != nil }) {
			who = "part of " + who
		}
		t.refuse(Cause{
			Layer: reach.RouteLayer, Verdict: reach.Blocked, Key: lacking.Name + "/" + f.String(),
			Text: fmt.Sprintf("%s has no %s address", who, f), Cure: "Use addresses of a family that both ends have.",
		})
		return
	}
	for _, w := range t.journey(t.from, t.to, from, f).ways(from, to) {
		t.note(w.note)
		if w.refusal != nil {
			t.refuse(*w.refusal)
		}
		passed := w.refusal == nil
		for _, g := range w.gates {
			passed = t.passesGate(g, w, f) && passed
		}
		if !passed {
			t.shutSubnets[to.subnetID] = true
		}
	}
}

func (a *atlas) journey(from, to *End, source *site, f family) journey {
	if source.outside {
		return journey{atlas: a, family: f, far: from}
	}
	return journey{atlas: a, family: f, far: to}
}

func (j journey) ways(from, to *site) []way {
	switch {
	case from.subnetID != "" && to.outside:
		return j.outward(from.subnetID, way{from: from, to: to, gates: j.leaving(from.subnetID, from)})
	case from.outside && to.subnetID != "":
		return j.inward(way{from: from, to: to, gates: j.entering(to.subnetID, from)})
	case from.subnetID == "" || to.subnetID == "" || from.subnetID == to.subnetID:
		return []way{{from: from, to: to}}
	}
	w := way{from: from, to: to, gates: append(j.leaving(from.subnetID, from), j.entering(to.subnetID, from)...)}
	j.divert(&w, from, to)
	j.divert(&w, to, from)
	return []way{w}
}

// divert looks for a route that takes traffic between two subnets off the local route, as for a firewall.
func (j journey) divert(w *way, near, far *site) {
	// A VPC's ranges are no larger than this, so a shorter route loses to the local one.
	const vpcBits = 16
	t := j.tables[near.subnetID]
	if t == nil {
		return
	}
	for _, leg := range t.divide(far, j.family, true) {
		if r := leg.route; r != nil && (r.Hop == topology.HopAppliance || r.Hop == topology.HopNAT) && r.CIDR.Bits() >= vpcBits && !j.deadEnd(w, t, near.subnetID, leg) {
			w.note = outOfSight(t, r)
		}
	}
}

func outOfSight(t *table, route *topology.Route) string {
	return fmt.Sprintf("judged up to %s %s, where route table %s sends %s", route.Hop, route.TargetID, t.ID, destination(route))
}

func by(t *table, route *topology.Route) string {
	return fmt.Sprintf("it goes by %s %s, through route table %s", route.Hop, route.TargetID, t.ID)
}

func (w *way) stop(key, text, cure string) {
	w.refusal = &Cause{Layer: reach.RouteLayer, Verdict: reach.Blocked, Key: key, Text: text, Cure: cure}
}

// deadEnd stops a way whose leg has no route, or one to something that is gone.
func (j journey) deadEnd(w *way, t *table, subnetID string, leg leg) bool {
	switch route := leg.route; {
	case route == nil && len(t.unreadable) > 0:
		w.stop(t.ID+"/"+t.unreadable.String(), fmt.Sprintf("cannot read %s, by which route table %s may lead to %s", t.unreadable, t.ID, j.far.Name), "")
		w.refusal.Verdict = reach.Unknown
	case route == nil || route.Hop == topology.HopLocal:
		j.noRoute(w, t, subnetID, "has no route to "+j.target(leg.space))
	case route.Blackhole:
		w.stop(t.ID+"/"+destination(route), fmt.Sprintf("the route to %s in route table %s of %s is a blackhole, because %s is gone", destination(route), t.ID, subnetID, route.TargetID),
			fmt.Sprintf("Point the route to %s in %s at a target that exists.", destination(route), t.ID))
	default:
		return false
	}
	return true
}

// target names part of the far end.
func (j journey) target(part *space) string {
	if j.far.Kind == AddressPlace && part.extent == exact || j.far.Kind == PrefixListPlace {
		return part.prefixes[0].String()
	}
	return map[bool]string{true: "the internet", false: j.far.Name}[j.far.Kind == InternetPlace]
}

func (j journey) noRoute(w *way, t *table, subnetID, what string) {
	text := fmt.Sprintf("route table %s of %s %s", t.ID, subnetID, what)
	switch gateway := j.far.Endpoint; {
	case gateway != nil && !gateway.IsInterface():
		w.stop(t.ID+"/"+gateway.ID, fmt.Sprintf("%s, and is not among the tables of gateway endpoint %s", text, gateway.ID),
			fmt.Sprintf("Add %s to the route tables of %s.", t.ID, gateway.ID))
	case j.far.Kind == InternetPlace || j.far.Kind == S3Place:
		w.stop(t.ID+"/internet", text, fmt.Sprintf("Give %s a default route to a NAT gateway. For an AWS service, a VPC endpoint will do instead.", t.ID))
	default:
		w.stop(t.ID+"/"+j.far.Name, text, fmt.Sprintf("Add to %s a route to %s, by the gateway or peering connection that leads there.", t.ID, j.far.Name))
	}
}

// outward follows traffic from a subnet to the outside. w.nat is set when that subnet is a NAT gateway's.
func (j journey) outward(subnetID string, start way) []way {
	t := j.tables[subnetID]
	if t == nil {
		return []way{start}
	}
	var ways []way
	for _, leg := range t.divide(start.to, j.family, j.everyPart) {
		w := start
		w.to = start.to.narrowed(j.family, leg.space)
		switch route := leg.route; {
		case j.deadEnd(&w, t, subnetID, leg):
		case route.Hop == topology.HopNAT && w.nat == nil:
			ways = append(ways, j.throughNAT(w, t, subnetID, route)...)
			continue
		case leadsOn(route.Hop):
			w.exit, w.note = route.Hop, outOfSight(t, route)
		case route.Hop == topology.HopGatewayEndpoint:
			w.exit, w.note = route.Hop, by(t, route)
		case route.Hop == topology.HopNAT && route.TargetID != w.nat.ID:
			w.exit, w.note = route.Hop, outOfSight(t, route)
		case route.Hop == topology.HopNAT:
			w.stop(w.nat.ID, fmt.Sprintf("NAT gateway %s is in %s, whose route table %s sends %s back to it", w.nat.ID, subnetID, t.ID, destination(route)),
				"Put the NAT gateway in a subnet whose default route leads to an internet gateway.")
		default:
			j.byInternet(&w, t, subnetID, leg, w.from)
		}
		if w.refusal != nil && w.refusal.Verdict == reach.Blocked {
			w.refusal.fault = leg.route != nil && leg.route.Blackhole || w.nat != nil && !w.nat.Private
		}
		ways = append(ways, w)
	}
	return ways
}

func (j journey) throughNAT(w way, t *table, subnetID string, route *topology.Route) []way {
	i := slices.IndexFunc(j.survey.NATGateways, func(g topology.NATGateway) bool { return g.ID == route.TargetID })
	if i < 0 {
		w.exit, w.note = route.Hop, outOfSight(t, route)
		return []way{w}
	}
	if w.nat = &j.survey.NATGateways[i]; w.nat.SubnetID == "" {
		// A regional gateway has routes of its own, and they lead to the internet.
		j.byInternet(&w, t, subnetID, leg{w.to.spaces[j.family], route}, w.from)
		return []way{w}
	}
	if w.nat.SubnetID != subnetID {
		w.gates = slices.Concat(w.gates, j.entering(w.nat.SubnetID, w.from), j.leaving(w.nat.SubnetID, &site{anyReplyPort: true}))
	}
	return j.outward(w.nat.SubnetID, w)
}

// byInternet checks the ends of traffic that passes an internet gateway. near is the site in the VPC.
func (j journey) byInternet(w *way, t *table, subnetID string, leg leg, near *site) {
	w.exit = topology.HopInternet
	switch privateRange := subtract(leg.space.set, publicAddresses); {
	case !isEmpty(privateRange):
		j.noRoute(w, t, subnetID, fmt.Sprintf("sends the private range %s to the internet", privateRange.Prefixes()[0]))
	case w.nat != nil && w.nat.Private:
		w.stop(w.nat.ID, fmt.Sprintf("NAT gateway %s is private, so it cannot reach the internet", w.nat.ID), "Route through a public NAT gateway.")
	case w.nat != nil:
		w.note = fmt.Sprintf("it goes by NAT gateway %s", w.nat.ID)
	case j.family == ipv6 || near.public == public:
		w.note = by(t, leg.route)
	case near.public == perhapsPublic:
		w.note = fmt.Sprintf("interfaces in %s need a public address, since its route leads to an internet gateway", subnetID)
	default:
		w.stop(t.ID+"/public address", fmt.Sprintf("route table %s of %s leads to internet gateway %s, but the interfaces there have no public address", t.ID, subnetID, leg.route.TargetID),
			"Give them public addresses, or use a subnet whose default route leads to a NAT gateway.")
	}
}

// inward judges traffic from the outside by the route that its replies take.
func (j journey) inward(start way) []way {
	subnetID := start.to.subnetID
	t := j.tables[subnetID]
	if t == nil {
		return []way{start}
	}
	var ways []way
	for _, leg := range t.divide(start.from, j.family, j.everyPart) {
		w := start
		w.from = start.from.narrowed(j.family, leg.space)
		switch route := leg.route; {
		case j.deadEnd(&w, t, subnetID, leg):
		case leadsOn(route.Hop):
			w.note = outOfSight(t, route)
		case route.Hop == topology.HopInternet:
			j.byInternet(&w, t, subnetID, leg, w.to)
		case j.far.Kind == InternetPlace:
			w.stop(t.ID+"/inward", fmt.Sprintf("route table %s of %s leads to %s %s, which lets no connection in", t.ID, subnetID, route.Hop, route.TargetID),
				"Put it, or a load balancer in front of it, in a public subnet.")
		default:
			j.noRoute(&w, t, subnetID, fmt.Sprintf("sends %s to %s %s, which lets no connection in", j.target(leg.space), route.Hop, route.TargetID))
		}
		ways = append(ways, w)
	}
	return ways
}
