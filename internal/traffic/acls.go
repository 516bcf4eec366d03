package traffic

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strconv"

	"github.com/ekssg/terraform-provider-ekssg/internal/reach"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

// defaultEntry is the number that EC2 gives an ACL's final deny, which the console shows as *.
const defaultEntry = 32767

// acl is a network ACL, ready to sift with.
type acl struct {
	id      string
	clauses map[topology.Direction][]clause
}

func newACL(source topology.NetworkACL) *acl {
	a := &acl{id: source.ID, clauses: map[topology.Direction][]clause{}}
	for _, entry := range source.Entries {
		if entry.Number < defaultEntry {
			a.clauses[entry.Direction] = append(a.clauses[entry.Direction], clause{
				id: strconv.Itoa(int(entry.Number)), allow: entry.Allow, ports: clausePorts(entry.Ports), cidrs: []netip.Prefix{entry.CIDR},
			})
		}
	}
	return a
}

// gate is one check of a connection by the ACL of one subnet.
type gate struct {
	acl       *acl
	subnetID  string
	direction topology.Direction
	// onSource is true when the entries are matched against the connection's source, and false for its target.
	onSource bool
	// client is set on a check of the replies, and is the site whose ports they go to.
	client *site
}

// ports returns what the gate sees of a connection to these ports, which are of one protocol.
func (g gate) ports(ports topology.Ports) topology.Ports {
	if g.client != nil {
		return g.client.replyPorts(ports)
	}
	return ports
}

// leaving and entering give the two checks of a connection that leaves or enters a subnet. ACLs keep no state, so the
// reply is checked too.
func (a *atlas) leaving(subnetID string, client *site) []gate {
	return a.gates(subnetID, gate{direction: topology.Egress}, gate{direction: topology.Ingress, client: client})
}

func (a *atlas) entering(subnetID string, client *site) []gate {
	return a.gates(subnetID, gate{direction: topology.Ingress, onSource: true}, gate{direction: topology.Egress, onSource: true, client: client})
}

func (a *atlas) gates(subnetID string, gates ...gate) []gate {
	if a.acls[subnetID] == nil {
		return nil
	}
	for i := range gates {
		gates[i].acl, gates[i].subnetID = a.acls[subnetID], subnetID
	}
	return gates
}

// passesGate judges one check, and records why it fails.
func (t *trial) passesGate(g gate, w way, f family) bool {
	peer, end := w.to, t.to
	if g.onSource {
		peer, end = w.from, t.from
	}
	clauses, passed := g.acl.clauses[g.direction], true
	for _, ports := range byProtocol(nil, t.ports) {
		pieces := sift(clauses, peer.spaces[f], g.ports(ports))
		shut, verdict, doubt := worst(peer, f, pieces)
		if verdict == reach.Allowed {
			continue
		}
		switch few := shutPorts(peer, f, pieces) <= fewPorts; {
		case few && g.client != nil:
			t.note(fmt.Sprintf("network ACL %s drops replies to %s, so the rare connection that starts there fails", g.acl.id, shut.ports))
			continue
		case few && t.mostPorts:
			t.note(fmt.Sprintf("network ACL %s shuts a few ports, such as %s", g.acl.id, shut.ports))
			continue
		}
		traffic := describe(shut.ports, f) + " " + g.direction.Preposition() + " " + cmp.Or(peer.subnetID, end.Name)
		cause := g.cause(shut, verdict, doubt, traffic, func() string { return t.aclPeer(end, peer, f) })
		if f == ipv6 && len(clauses) > 0 && !slices.ContainsFunc(clauses, func(c clause) bool { return c.cidrs[0].Addr().Is6() }) {
			cause.Cure = fmt.Sprintf("No %s entry of %s is for IPv6, so give each one a twin for IPv6.", bounds[g.direction], g.acl.id)
		}
		t.refuse(cause)
		passed = false
	}
	return passed
}

// fewPorts is how many of the high ports an ACL may shut without blocking its traffic. Security standards have
// ACLs deny some well-known ports, such as RDP's, which lie among the tens of thousands that connections start from.
const fewPorts = 25

func shutPorts(peer *site, f family, pieces []piece) (count int32) {
	for _, p := range pieces {
		if verdict, _ := share(peer, f, p); verdict != reach.Allowed {
			count += p.ports.To - p.ports.From + 1
		}
	}
	return count
}

// aclPeer is how entries would name a site and the others of its end.
func (t *trial) aclPeer(end *End, peer *site, f family) string {
	if peer.subnetID == "" || len(end.cidrs) > 0 {
		if s := peer.spaces[f]; s.extent == exact && len(s.prefixes) == 1 {
			return s.prefixes[0].String()
		}
		return topology.NewIDs(cidrStrings(ofFamily(end.cidrs, f))...).Brief()
	}
	var cidrs []netip.Prefix
	for _, s := range end.located(insideVPC) {
		cidrs = append(cidrs, ofFamily(t.survey.Subnets[s.subnetID].CIDRs, f)...)
	}
	return topology.NewIDs(cidrStrings(setOf(cidrs...).Prefixes())...).Brief()
}

func cidrStrings(cidrs []netip.Prefix) []string {
	texts := make([]string, len(cidrs))
	for i, cidr := range cidrs {
		texts[i] = cidr.String()
	}
	return texts
}

var bounds = map[topology.Direction]string{topology.Ingress: "inbound", topology.Egress: "outbound"}

func (g gate) cause(shut piece, verdict reach.Verdict, doubt, traffic string, cidrs func() string) Cause {
	bound := bounds[g.direction]
	if g.client != nil {
		traffic = "the replies, on " + traffic
	}
	entry := shut.deniedBy[0]
	cause := Cause{Layer: reach.ACLLayer, Verdict: verdict, Key: fmt.Sprintf("%s/%s/%s", g.acl.id, g.direction, entry)}
	if entry == "" {
		cause.Key += "default"
		cause.Text = fmt.Sprintf("network ACL %s of %s has no %s entry that allows %s", g.acl.id, g.subnetID, bound, traffic)
		cause.Cure = fmt.Sprintf("In %s, allow %s %s %s %s.", g.acl.id, bound, shut.ports, g.direction.Preposition(), cidrs())
	} else {
		cause.Text = fmt.Sprintf("%s entry %s of network ACL %s, on %s, denies %s", bound, entry, g.acl.id, g.subnetID, traffic)
		cause.Cure = fmt.Sprintf("In %s, remove or narrow %s entry %s, or allow the traffic in an entry with a lower number.", g.acl.id, bound, entry)
	}
	if doubt != "" {
		cause.Text += " for some addresses, and " + doubt
	}
	return cause
}
