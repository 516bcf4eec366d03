package sandbox

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
)

// Listener is a port of a load balancer. Protocol is "HTTP" on an ALB and otherwise "TCP" by default. InstancePort is
// where a classic balancer sends the traffic; by default to the same port.
type Listener struct {
	Protocol           string
	Port, InstancePort int
}

// listeners returns a balancer's listeners with their defaults. Without any in its spec it listens on port 80.
func (lb *balancer) listeners() []Listener {
	all := slices.Clone(either(len(lb.spec.Listeners) == 0, []Listener{{Port: 80}}, lb.spec.Listeners))
	for i, l := range all {
		all[i] = Listener{cmp.Or(l.Protocol, either(lb.spec.Type == Application, "HTTP", "TCP")), l.Port, cmp.Or(l.InstancePort, l.Port)}
	}
	return all
}

func (s *Server) describeListeners(r *request) *apiError {
	return s.xmlPage(r, "Listeners", balancerPages, func() (listing, *apiError) {
		lb, err := s.balancerAt(r, r.args.text("LoadBalancerArn"))
		if err != nil {
			return listing{}, err
		}
		return shuffled(s, lb.listeners(), func(b *body, l Listener) {
			b.text("LoadBalancerArn", lb.ARN)
			b.text("Protocol", l.Protocol)
			b.number("Port", l.Port)
		}), nil
	})
}

func (b *body) classicListeners(lb *balancer) {
	writeList(b, "ListenerDescriptions", "member", lb.listeners(), func(l Listener) {
		b.in("Listener", func() {
			b.text("Protocol", l.Protocol)
			b.number("LoadBalancerPort", l.Port)
			b.text("InstanceProtocol", l.Protocol)
			b.number("InstancePort", l.InstancePort)
		})
	})
	b.in("HealthCheck", func() {
		b.text("Target", cmp.Or(lb.spec.HealthCheck, fmt.Sprint("TCP:", lb.listeners()[0].InstancePort)))
		b.raw("<Interval>10</Interval><Timeout>5</Timeout><UnhealthyThreshold>6</UnhealthyThreshold><HealthyThreshold>2</HealthyThreshold>")
	})
}

// targetHealth gives the state of a target that was given none, and the reason for it.
func (s *Server) targetHealth(tg *targetGroup, target Target) (state, reason string) {
	address, _ := netip.ParseAddr(target.ID)
	node := s.instances.get(target.ID)
	home := slices.IndexFunc(tg.net.subnets, func(sub *subnet) bool {
		return node != nil && node.subnet == sub || sub.ipv4.Contains(address) || sub.ipv6.Contains(address)
	})
	inHomeZone := func(sub *subnet) bool { return sub.zone == tg.net.subnets[home].zone }
	switch {
	case target.State != "":
		return target.State, ""
	case tg.Balancer == "", home >= 0 && !slices.ContainsFunc(s.balancers.must(tg.Balancer).subnets, inHomeZone):
		return "unused", "Target.NotInUse"
	case !address.IsValid() && (node == nil || node.state != "running"):
		return "unused", "Target.InvalidState"
	}
	return "healthy", ""
}
