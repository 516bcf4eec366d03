package reach

import (
	"net/netip"

	"go4.org/netipx"

	"github.com/ekssg/terraform-provider-ekssg/internal/ipset"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

// Check is what one end's security groups, or one subnet's network ACL, do to a way in one direction.
type Check struct {
	Layer     Layer
	Direction topology.Direction
	// Peer is the class that rules or entries are matched against, and OnSource is true when it opens the connection.
	Peer     *Class
	OnSource bool
	// Matches divide the ports that were asked about.
	Matches []Match

	// Unreadable are the groups and prefix lists whose contents are not known, and which may allow more.
	Unreadable topology.IDs
	// ByAddressOnly is true where a rule that names one of the peer's groups does not match.
	ByAddressOnly bool

	ACL      *topology.NetworkACL
	SubnetID string
	// Reply is true for the check of the replies, since ACLs keep no state.
	Reply bool

	family    Family
	addresses *Addresses
	// Translated is true when the peer is a NAT gateway on the way.
	Translated bool
}

// Match is what a check does to ports that it treats alike.
type Match struct {
	Verdict   Verdict
	Shortfall Shortfall
	// Ports are those that the check looks at. For replies they are the first that fare worst, and Needed are all of them.
	Ports, Needed topology.Ports
	// Dropped is true when replies pass, but for a few Ports.
	Dropped bool
	// DeniedBy is the first ACL entry that denies some of it, if one does.
	DeniedBy *topology.ACLEntry

	span span
	// open are the peer's addresses that get through, and ajar those that do from at least one source port.
	open, ajar *netipx.IPSet
	rules      []clause
}

// Shortfall says which of a peer's addresses a check leaves out, when it passes some.
type Shortfall int

// The shortfalls.
const (
	NoShortfall Shortfall = iota
	PartOfInternet
	NearlyAllOfInternet
	PeerNotLocated
	GivenAddress
	AddressInUse
	FutureAddress
)

var noAddress = ipset.Of()

// newMatch judges ports on which only the open addresses of the peer get through.
func (c *Check) newMatch(ports span, open *netipx.IPSet) Match {
	// Rules for a few partners' addresses are no way to the internet, and a few denied ranges are no wall.
	const most, few = 0.5, 1.0 / (1 << 14)
	all := c.addresses
	if open.Equal(all.Set) {
		open = all.Set
	}
	m := Match{Verdict: Blocked, Ports: ports.ports(), span: ports, open: open, ajar: open}
	switch {
	case open == all.Set:
		m.Verdict = Allowed
	case ipset.IsEmpty(open):
	case all.Extent == Internet && ipset.Size(open) >= most*ipset.Size(all.Set):
		m.Verdict = Allowed
	case all.Extent == Internet && ipset.Size(open) > few*ipset.Size(all.Set):
		m.Verdict, m.Shortfall = Unknown, PartOfInternet
	case all.Extent == Internet:
		m.Shortfall = NearlyAllOfInternet
	case all.Extent == Unlocated:
		m.Verdict, m.Shortfall = Unknown, PeerNotLocated
	case all.Extent == Exact:
		m.Shortfall = GivenAddress
	case c.Peer.Uses(c.family, func(used netip.Prefix) bool { return all.overlaps(used) && !open.ContainsPrefix(used) }):
		m.Shortfall = AddressInUse
	default:
		m.Verdict, m.Shortfall = Unknown, FutureAddress
	}
	if m.Verdict == Blocked && len(c.Unreadable) > 0 {
		m.Verdict = Unknown
	}
	return m
}

// LeftOut returns the first of the peer's ranges that a match does not pass.
func (c *Check) LeftOut(m Match) netip.Prefix {
	return ipset.Subtract(c.addresses.Set, m.open).Prefixes()[0]
}

// Worst returns the first match with the worst verdict, widened over the ports after it that fare the same.
func (c *Check) Worst() Match {
	return worst(c.Matches)
}

func worst(matches []Match) Match {
	found := matches[0]
	for _, m := range matches[1:] {
		switch {
		case m.Verdict > found.Verdict, m.Dropped && found.Verdict == Allowed && !found.Dropped:
			found = m
		case m.Verdict == found.Verdict && m.Shortfall == found.Shortfall && m.span.hasPorts() &&
			m.span.protocol() == found.span.protocol() && m.span.from == found.span.to+1:
			found.span.to, found.Ports.To = m.span.to, m.Ports.To
		}
	}
	return found
}

// FewPorts is how many of the high ports an ACL may shut without blocking its traffic. Security standards have ACLs
// deny some well-known ports, such as RDP's, which lie among the tens of thousands that connections start from.
const FewPorts = 25

// ShutPorts counts the ports that the check does not pass in full.
func (c *Check) ShutPorts() int32 {
	return shutPorts(c.Matches)
}

func shutPorts(matches []Match) (count int32) {
	for _, m := range matches {
		if m.Verdict != Allowed {
			count += m.span.count()
		}
	}
	return count
}
