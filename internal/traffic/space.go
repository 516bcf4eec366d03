package traffic

import (
	"math"
	"net/netip"
	"slices"

	"go4.org/netipx"
)

// family is an address family.
type family int

const (
	ipv4 family = iota
	ipv6
)

var families = []family{ipv4, ipv6}

func (f family) String() string {
	return [...]string{"IPv4", "IPv6"}[f]
}

func familyOf(address netip.Addr) family {
	if address.Is6() {
		return ipv6
	}
	return ipv4
}

// everyAddress is the /0 of each family.
var everyAddress = [...]netip.Prefix{netip.MustParsePrefix("0.0.0.0/0"), netip.MustParsePrefix("::/0")}

// extent says what it means when only some of a space's addresses get through.
type extent int

const (
	// exact addresses must all get through.
	exact extent = iota
	// available addresses are those that interfaces may come to have, such as a subnet's.
	available
	// unlocated interfaces could have any address.
	unlocated
	// vague is the internet, of which most is enough.
	vague
)

// space is the addresses of one family that a site has or may have. It is never empty.
type space struct {
	set      *netipx.IPSet
	prefixes []netip.Prefix
	extent   extent
}

// newSpace returns nil for an empty set.
func newSpace(set *netipx.IPSet, extent extent) *space {
	if prefixes := set.Prefixes(); len(prefixes) > 0 {
		return &space{set: set, prefixes: prefixes, extent: extent}
	}
	return nil
}

// spaces holds a space for each family, and nil for one that is absent.
type spaces [2]*space

func spacesOf(set *netipx.IPSet, extent extent) (s spaces) {
	for _, f := range families {
		s[f] = newSpace(intersect(set, setOf(everyAddress[f])), extent)
	}
	return s
}

func (s *space) within(cidr netip.Prefix) bool {
	// The prefixes are in order, so the two outermost decide.
	first, last := s.prefixes[0], s.prefixes[len(s.prefixes)-1]
	return cidr.Bits() <= min(first.Bits(), last.Bits()) && cidr.Contains(first.Addr()) && cidr.Contains(last.Addr())
}

func (s *space) overlaps(cidr netip.Prefix) bool {
	return cidr.IsValid() && s.set.OverlapsPrefix(cidr)
}

// The builder's only error is an invalid prefix, which it skips. That is what an absent CIDR should come to.
func built(b *netipx.IPSetBuilder) *netipx.IPSet {
	set, _ := b.IPSet()
	return set
}

func setOf(prefixes ...netip.Prefix) *netipx.IPSet {
	var b netipx.IPSetBuilder
	for _, prefix := range prefixes {
		b.AddPrefix(prefix)
	}
	return built(&b)
}

func intersect(x, y *netipx.IPSet) *netipx.IPSet {
	var b netipx.IPSetBuilder
	b.AddSet(x)
	b.Intersect(y)
	return built(&b)
}

func subtract(x, y *netipx.IPSet) *netipx.IPSet {
	var b netipx.IPSetBuilder
	b.AddSet(x)
	b.RemoveSet(y)
	return built(&b)
}

func isEmpty(set *netipx.IPSet) bool {
	return len(set.Ranges()) == 0
}

func size(set *netipx.IPSet) (addresses float64) {
	for _, prefix := range set.Prefixes() {
		addresses += math.Exp2(float64(prefix.Addr().BitLen() - prefix.Bits()))
	}
	return addresses
}

func single(address netip.Addr) netip.Prefix {
	return netip.PrefixFrom(address, address.BitLen())
}

func ofFamily(prefixes []netip.Prefix, f family) []netip.Prefix {
	return slices.DeleteFunc(slices.Clone(prefixes), func(p netip.Prefix) bool { return !p.IsValid() || familyOf(p.Addr()) != f })
}

// publicAddresses are those that the internet routes. The ranges kept for documentation count, since examples use them.
var publicAddresses = subtract(
	setOf(everyAddress[ipv4], netip.MustParsePrefix("2000::/3")),
	setOf(
		netip.MustParsePrefix("0.0.0.0/8"), netip.MustParsePrefix("10.0.0.0/8"), netip.MustParsePrefix("100.64.0.0/10"),
		netip.MustParsePrefix("127.0.0.0/8"), netip.MustParsePrefix("169.254.0.0/16"), netip.MustParsePrefix("172.16.0.0/12"),
		netip.MustParsePrefix("192.168.0.0/16"), netip.MustParsePrefix("198.18.0.0/15"), netip.MustParsePrefix("224.0.0.0/3"),
	))
