package reach

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

func TestPortSetsAgreeWithListsOfRanges(t *testing.T) {
	t.Parallel()
	r := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		x, y := []topology.Ports{randomPorts(r), randomPorts(r)}, []topology.Ports{randomPorts(r), randomPorts(r)}
		a, b := PortSetOf(x...), PortSetOf(y...)
		for _, p := range probes {
			inX, inY := slices.ContainsFunc(x, p.in), slices.ContainsFunc(y, p.in)
			if a.Union(b).Contains(p.ports()) != (inX || inY) || a.Intersect(b).Contains(p.ports()) != (inX && inY) || a.Without(b).Overlaps(p.ports()) != (inX && !inY) {
				t.Fatalf("%v in %v and %v", p, x, y)
			}
		}
		if !PortSetOf(a.Ranges()...).Equal(a) {
			t.Fatalf("%v is listed as %v", x, a.Ranges())
		}
	}
}

func TestICMPTypesAreKeptApart(t *testing.T) {
	t.Parallel()
	echo, tooBig := topology.Ports{Protocol: "icmp", From: 8, To: -1}, topology.Ports{Protocol: "icmp", From: 3, To: 4}
	if set := PortSetOf(echo); set.Overlaps(tooBig) || !slices.Equal(set.Union(PortSetOf(tooBig)).Ranges(), []topology.Ports{tooBig, echo}) {
		t.Errorf("got %v", set.Union(PortSetOf(tooBig)).Ranges())
	}
}
