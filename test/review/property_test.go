package review

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/lists"
	"github.com/ekssg/terraform-provider-ekssg/internal/review"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
	"github.com/ekssg/terraform-provider-ekssg/internal/traffic"
)

// names reads a peer as the manual says to, and reports whether it stands for a host.
func names(peer traffic.Peer, h host) bool {
	if slices.ContainsFunc(peer.Except, func(cidr netip.Prefix) bool { return cidr.Contains(h.address) }) ||
		strings.Contains(peer.Description, "over IPv") && strings.Contains(peer.Description, "over IPv6") != h.address.Is6() {
		return false
	}
	cidr, err := netip.ParsePrefix(peer.Place)
	switch {
	case peer.Place == "internet" || peer.Place == "::/0":
		return h.subnet == "" && !h.address.IsPrivate()
	case err == nil && strings.HasPrefix(peer.Description, "part of "):
		return cidr.Contains(h.address)
	case err == nil:
		return cidr.Contains(h.address) && len(h.groups) == 0
	}
	return peer.Place == h.owner || peer.Place == h.id || h.id != "" && slices.Contains(h.groups, peer.Place)
}

func (p probe) ports() topology.Ports {
	if p.protocol == "icmp" {
		return topology.Ports{Protocol: p.protocol, From: p.port, To: p.code}
	}
	return topology.OnePort(p.protocol, p.port)
}

// comparison holds one answer against the oracle.
type comparison struct {
	*generated
	subject  []host
	outbound bool
	peers    []traffic.Peer
}

// truth returns the rules by which any of the hosts and any of the subject's get through, and whether some do.
func (c comparison) truth(hosts []host, p probe) (ruleIDs []string, reached bool) {
	for _, h := range hosts {
		for _, own := range c.subject {
			from, to := h, own
			if c.outbound {
				from, to = own, h
			}
			if ids, delivered := c.deliver(from, to, p); delivered {
				ruleIDs, reached = append(ruleIDs, ids...), true
			}
		}
	}
	return ruleIDs, reached
}

// mismatch describes the first host that the answer has wrong on a probe, and counts those that get through.
func (c comparison) mismatch(p probe, through *int) string {
	open := lists.Where(c.peers, func(peer traffic.Peer) bool { return peer.Ports.Contains(p.ports()) })
	listing := func(hosts ...host) []traffic.Peer {
		return lists.Where(open, func(peer traffic.Peer) bool {
			return slices.ContainsFunc(hosts, func(h host) bool { return names(peer, h) })
		})
	}
	for _, h := range slices.Concat(c.present, c.bare) {
		hosts := []host{h}
		if c.dual && h.id != "" {
			// An interface is named when it gets through in either family.
			hosts = lists.Where(c.present, func(other host) bool { return other.id == h.id })
		}
		ruleIDs, reached := c.truth(hosts, p)
		listed := listing(hosts...)
		if self := h.id != "" && h.id == c.subject[0].id && h.owner == ""; reached != (len(listed) > 0) && !self {
			return fmt.Sprintf("%+v gets through: %t", h, reached)
		}
		if len(listed) == 0 {
			continue
		}
		*through++
		credited := topology.NewIDs(slices.Concat(lists.Map(listed, func(peer traffic.Peer) []string { return peer.RuleIDs })...)...)
		if missing := topology.NewIDs(ruleIDs...).Without(credited); len(missing) > 0 {
			return fmt.Sprintf("%+v also gets through by %s", h, missing)
		}
	}
	for _, h := range lists.Where(c.future, func(h host) bool { return !h.stale && !c.dual }) {
		_, reached := c.truth([]host{h}, p)
		if reached && len(listing(h, host{subnet: h.subnet, address: h.address})) == 0 || !reached && len(listing(h)) > 0 {
			return fmt.Sprintf("the future %+v gets through: %t", h, reached)
		}
	}
	return ""
}

func TestWhoListsExactlyThePeersAndPortsThatSendingEveryPacketFinds(t *testing.T) {
	t.Parallel()
	seen, through := map[string]int{}, 0
	for seed := range uint64(90) {
		g := generate(seed)
		name := pick(g, "pools", "managed/pool0", "control_plane", g.survey.Interfaces[1].ID)
		place, err := traffic.ParsePlace(name)
		if err != nil {
			t.Fatal(err)
		}
		subject := lists.Where(slices.Concat(g.present, g.future), func(h host) bool {
			return h.id == name || h.owner == name || name == "pools" && strings.HasPrefix(h.owner, "managed/")
		})
		for _, outbound := range []bool{false, true} {
			found, err := review.Who(t.Context(), &g.survey, traffic.PeerQuestion{Place: place, Ports: topology.AllTraffic, Outbound: outbound})
			if err != nil {
				t.Fatal(err)
			}
			for _, p := range probes {
				if wrong := (comparison{g, subject, outbound, found.Peers}).mismatch(p, &through); wrong != "" {
					t.Fatalf("seed %d, %s, outbound %t, %v: %s; the answer is\n%s", seed, name, outbound, p, wrong, strings.Join(lists.Map(found.Peers, describe), "\n"))
				}
			}
			for _, peer := range found.Peers {
				parsed, err := traffic.ParsePlace(peer.Place)
				if seen[fmt.Sprint(parsed.Kind, len(peer.Except) > 0)]++; err != nil || peer.Ports.IsEmpty() {
					t.Fatalf("seed %d: %s: %v", seed, describe(peer), err)
				}
			}
		}
	}
	if len(seen) < 8 || through < 5000 {
		t.Errorf("the VPCs are one-sided: %d get through, as %v", through, seen)
	}
}

func describe(p traffic.Peer) string {
	return fmt.Sprint(p.Place, " (", p.Description, ") except ", p.Except, " on ", p.Ports.Spelled(), " by ", p.RuleIDs)
}

// hide adds carriers that the survey shows only indirectly, or not at all, and returns them.
func (g *generated) hide() (hidden []host) {
	s := &g.survey
	carry := func(id string, addresses ...string) {
		for _, address := range addresses {
			hidden = append(hidden, host{groups: []string{id}, address: netip.MustParseAddr(address)})
		}
	}
	switch id := groupID(g.IntN(groupCount)); g.IntN(8) {
	case 0:
		s.LaunchedByOthers = topology.IDs{id}
		carry(id, "10.0.0.3", "10.0.0.30")
	case 1:
		s.Groups[id] = topology.Group{ID: id, VPCID: "vpc-1", AssociatedVPCIDs: topology.IDs{"vpc-2"}}
		carry(id, "192.168.1.1")
	case 2:
		// The group is another account's, in a peered VPC.
		delete(s.Groups, groupID(groupCount-1))
		carry(groupID(groupCount-1), "192.168.1.1")
	case 3:
		s.Read = lists.Where(s.Read, func(part topology.Part) bool { return part != topology.PartInterfaces })
		s.Interfaces = nil
	case 4:
		s.Read = topology.AWSParts()
		carry(id, "10.0.0.3", "192.168.1.1")
	case 5:
		s.Pools[0].Launches = nil
	}
	return hidden
}

// everyPeer has each set of groups at every address that its carriers could have, and hosts without groups.
func (g *generated) everyPeer() (sets, peers []host) {
	for _, h := range slices.Concat(g.present, g.future) {
		if !slices.ContainsFunc(sets, func(other host) bool { return slices.Equal(other.groups, h.groups) }) {
			sets = append(sets, h)
		}
	}
	for _, h := range append(slices.Clone(sets), host{}) {
		for n := range 32 {
			peers = append(peers, host{groups: h.groups, address: netip.AddrFrom4([4]byte{10, 0, 0, byte(n)})})
			if g.dual && n < 24 {
				peers = append(peers, host{groups: h.groups, address: netip.MustParseAddr(fmt.Sprintf("2600:1::%x", n))})
			}
		}
	}
	return sets, append(peers, g.bare[len(g.bare)-len(outsideAddresses):]...)
}

// Each end's groups are compared by themselves, so no ACL, route or other end can hide a difference.
func TestRevokingEveryOfferedRuleAtOnceChangesNobodysAccess(t *testing.T) {
	t.Parallel()
	seen := map[review.Verdict]int{}
	for seed := range uint64(120) {
		g := generate(seed)
		sets, peers := g.everyPeer()
		hidden := g.hide()
		found, err := review.JudgeRules(t.Context(), &g.survey, traffic.Options{})
		if err != nil {
			t.Fatal(err)
		}
		offered, after := map[string]bool{}, map[string][]topology.Rule{}
		for _, rule := range found.Rules {
			seen[rule.Verdict]++
			offered[rule.ID] = rule.Verdict.CanGo()
		}
		for id, rules := range g.survey.Rules {
			after[id] = lists.Where(rules, func(rule topology.Rule) bool { return !offered[rule.ID] })
		}
		for _, own := range append(sets, hidden...) {
			for _, peer := range append(peers, hidden...) {
				for _, direction := range []topology.Direction{topology.Ingress, topology.Egress} {
					for _, p := range probes {
						if before := g.matching(g.survey.Rules, own, peer, direction, p); len(before) > 0 && len(g.matching(after, own, peer, direction, p)) == 0 {
							t.Fatalf("seed %d: without %v, %v loses %s %v for %+v", seed, before, own.groups, direction, p, peer)
						}
					}
				}
			}
		}
		// One round is enough: a second review finds nothing more.
		g.survey.Rules = after
		again, err := review.JudgeRules(t.Context(), &g.survey, traffic.Options{})
		if i := slices.IndexFunc(again.Rules, func(rule review.Rule) bool { return rule.Verdict.CanGo() }); err != nil || i >= 0 {
			t.Fatalf("seed %d: a second review offers rule %d: %v", seed, i, err)
		}
	}
	if min(seen[review.Redundant], seen[review.Unused], seen[review.Needed], seen[review.Other]) < 50 {
		t.Errorf("the VPCs are one-sided: %v", seen)
	}
}
