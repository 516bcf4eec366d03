package endpoints

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/internal/traffic"
)

// The oracle follows single packets through the sandbox's rules. It takes flows as plain data, and calls no product code.

type hostKind int

const (
	controlPlaneHost hostKind = iota
	nodeHost
	// strangerHost opens connections, and serviceHost only answers.
	strangerHost
	serviceHost
	// The rest are outside the VPC, and all are routed.
	networkHost
	gatewayHost
	internetHost
)

type host struct {
	kind    hostKind
	address netip.Addr
	groups  []string
	// names are the places that name it, and lists the prefix lists that hold it.
	names, lists []string
}

func (h *host) inCluster() bool {
	return h.kind <= nodeHost
}

func (h *host) matches(peer string) bool {
	prefix, err := netip.ParsePrefix(peer)
	return err == nil && prefix.Contains(h.address) || slices.Contains(h.groups, peer) || slices.Contains(h.lists, peer)
}

func (h *host) in(places []traffic.Place) bool {
	return slices.ContainsFunc(places, func(place traffic.Place) bool { return slices.Contains(h.names, place.Name) || h.matches(place.Name) })
}

// packet opens a TCP connection.
type packet struct {
	from, to *host
	port     int
}

func (p packet) String() string {
	return fmt.Sprintf("%v %s to %v %s on %d", p.from.names, p.from.address, p.to.names, p.to.address, p.port)
}

func (p packet) onPortOf(f traffic.Flow) bool {
	return int(f.Ports.From) <= p.port && p.port <= int(f.Ports.To)
}

func (p packet) in(f traffic.Flow) bool {
	return p.onPortOf(f) && (len(f.From) == 0 || p.from.in(f.From)) && p.to.in(f.To)
}

// packetsAmong returns what the hosts could send. The control plane calls only its nodes.
func packetsAmong(hosts []*host, ports []int) (packets []packet) {
	for _, from := range hosts {
		for _, to := range hosts {
			silent := from.kind == serviceHost || from.kind == gatewayHost || from.kind == internetHost
			if silent || from == to || from.kind == controlPlaneHost && to.kind != nodeHost || from.kind >= networkHost && to.kind >= networkHost {
				continue
			}
			for _, port := range ports {
				if to.kind != gatewayHost || port == 443 {
					packets = append(packets, packet{from, to, port})
				}
			}
		}
	}
	return packets
}

// ruleBook is every group's rules at one instant.
type ruleBook map[string][]sandbox.Rule

func (w *world) ruleBook(hosts []*host) ruleBook {
	book := ruleBook{}
	for _, h := range hosts {
		for _, group := range h.groups {
			book[group] = w.Rules(group)
		}
	}
	return book
}

func (b ruleBook) allows(own, peer *host, egress bool, port int) bool {
	for _, group := range own.groups {
		for _, rule := range b[group] {
			onPort := rule.Protocol == sandbox.AllProtocols || rule.Protocol == "tcp" && rule.From <= port && port <= rule.To
			if rule.Egress == egress && onPort && peer.matches(rule.Peer) {
				return true
			}
		}
	}
	return len(own.groups) == 0
}

func (b ruleBook) passes(p packet) bool {
	return b.allows(p.from, p.to, true, p.port) && b.allows(p.to, p.from, false, p.port)
}
