package reach

import (
	"strings"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

func TestASetOfPortsIsSpelledExactly(t *testing.T) {
	t.Parallel()
	all, ssh, echo := PortSetOf(topology.AllTraffic), PortSetOf(topology.OnePort("tcp", 22)), PortSetOf(topology.PortsOf("icmp", 8, -1))
	for want, set := range map[string]PortSet{
		"":                    {},
		"all":                 all,
		"tcp/22 icmp/8":       ssh.Union(echo),
		"icmp/3.4":            PortSetOf(topology.PortsOf("icmp", 3, 4)),
		"icmp protocol/50-51": PortSetOf(topology.PortsOf("50", -1, -1), topology.PortsOf("51", -1, -1), topology.PortsOf("icmp", -1, -1)),
		"tcp/0-21 tcp/23-65535 udp/0-65535 other": all.Without(ssh),
		"tcp/0-65535 udp/0-65535 icmp/0-7 icmp/9-255 icmpv6 protocol/0 protocol/2-5 protocol/7-16 protocol/18-57 protocol/59-255": all.Without(echo),
	} {
		if got := strings.Join(set.Spelled(), " "); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
