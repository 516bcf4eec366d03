package traffic

import (
	"strings"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

func TestOrdinarySpellingsOfAPlaceAreForgiven(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		" Pools\n": "pools", "CONTROL_PLANE": "control_plane", "S3": "s3", "Managed / General": "managed/General",
		"SG-0123ABCD": "sg-0123abcd", "i-0123456789abcdef0": "i-0123456789abcdef0", "Endpoint/ECR.api": "endpoint/ecr.api",
		"load_balancer/Shop": "load_balancer/Shop", "10.20.0.7/24": "10.20.0.0/24", "10.20.0.7": "10.20.0.7/32",
		"2001:DB8::1/56": "2001:db8::/56", "::ffff:10.0.0.1": "10.0.0.1/32", "self_managed/a/b": "self_managed/a/b",
		"10.0.0.5:53": "10.0.0.5/32", "[2001:db8::1]:443": "2001:db8::1/128", "node/ip-10-0-0-6.ec2.internal": "ip-10-0-0-6.ec2.internal",
		"aws:///us-east-1a/i-0123456789abcdef0": "i-0123456789abcdef0", "aws:///us-east-1a/0a1b/fargate-ip-10-0-0-5.ec2.internal": "fargate-ip-10-0-0-5.ec2.internal",
	} {
		if place, err := ParsePlace(text); err != nil || place.Name != want {
			t.Errorf("%q gives %q, %v; want %q", text, place, err, want)
		}
	}
}

func TestWhatIsNoPlaceIsRefusedWithItsCause(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"": "is not a place", "control-plane": `Did you mean "control_plane"`, "managed/": "is not a place", "sg-0123456789ab": "8 or 17",
		"10.0.0.0/33": "is not a CIDR", "10.0.0.256": "is not a place", "pools/x": "is not a place", "fe80::1%eth0": "is not a place",
		strings.Repeat("x", 400): "at most 300 bytes", "general": "as in managed/general or group/general", "node/pools": "is not a place",
	} {
		if _, err := ParsePlace(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v; want %q", text, err, want)
		}
	}
}

func TestPortsAreReadOrRefused(t *testing.T) {
	t.Parallel()
	n := func(v int64) *int64 { return &v }
	for _, test := range []struct {
		protocol     string
		port, toPort *int64
		want         string
	}{
		{"", n(443), nil, "TCP 443"}, {" UDP", n(0), n(65535), "UDP 0-65535"}, {"17", n(53), nil, "UDP 53"},
		{"ALL", nil, nil, topology.AllTraffic.String()}, {"-1", n(0), n(0), topology.AllTraffic.String()},
		{"all", n(443), nil, "leave the port out"}, {"tcp", nil, n(80), "needs a port"}, {"icmp", n(8), nil, "not tcp, udp or all"},
		{"", n(0), nil, "from 1 to 65535"}, {"", n(80), n(1 << 32), "from 1 to 65535"}, {"", n(90), n(80), "ends before it starts"},
	} {
		ports, err := ParsePorts(test.protocol, test.port, test.toPort)
		if err == nil && ports.String() != test.want || err != nil && !strings.Contains(err.Error(), test.want) {
			t.Errorf("got %v, %v; want %s", ports, err, test.want)
		}
	}
}

func TestAPublicRangeWiderThanAnyOwnersIsVast(t *testing.T) {
	for text, want := range map[string]bool{
		"internet": true, "::/0": true, "203.0.113.7/3": true, "10.20.0.5/2": true, "2001:db8::1/12": true,
		"10.0.0.0/8": false, "44.0.0.0/8": false, "fc00::/7": false, "2001:db8::/32": false, "pools": false,
	} {
		if place, err := ParsePlace(text); err != nil || place.Vast() != want {
			t.Errorf("%s: vast is %v (%v), want %v", text, place.Vast(), err, want)
		}
	}
}
