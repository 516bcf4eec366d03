package topology

import (
	"net/netip"
	"testing"
)

func TestRulesCountTowardsTheQuotaAsInEC2(t *testing.T) {
	t.Parallel()
	v4 := Rule{Permission: Permission{Direction: Ingress, CIDR: netip.MustParsePrefix("10.0.0.0/8")}}
	v6 := Rule{Permission: Permission{Direction: Ingress, CIDR: netip.MustParsePrefix("2001:db8::/32")}}
	peer := Rule{Permission: Permission{Direction: Ingress, PeerID: "sg-2"}}
	list := func(id string) Rule { return Rule{Permission: Permission{Direction: Ingress, PrefixListID: id}} }
	lists := map[string]PrefixList{"own": {Name: "my.cloudfront", MaxEntries: 4}, "own6": {MaxEntries: 7, IPv6: true}}
	for name, test := range map[string]struct {
		rules []Rule
		want  int
	}{
		"families apart":          {[]Rule{v4, v4, v6, v6, v6}, 3},
		"groups in both":          {[]Rule{peer, peer, v6, v6, v4}, 4},
		"one direction only":      {[]Rule{v4, {Permission: Permission{Direction: Egress, PeerID: "sg-2"}}}, 1},
		"own list at its maximum": {[]Rule{list("own"), v4}, 5},
		"a list in its family":    {[]Rule{list("own6"), v4}, 7},
		"an unseen list as one":   {[]Rule{list("unseen")}, 1},
	} {
		if got := RuleUsage(test.rules, Ingress, lists); got != test.want {
			t.Errorf("%s: got %d, want %d", name, got, test.want)
		}
	}
}

func TestAWSPrefixListsCountAtTheirWeight(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]int{
		"eu-west-1.s3": 1, "eu-west-1.dynamodb": 1, "global.cloudfront.origin-facing": 55, "eu-west-1.route53-healthchecks": 25,
		"eu-west-1.ipv6.vpc-lattice": 10, "eu-west-1.s3express": 6, "global.groundstation": 5, "eu-west-1.ec2-instance-connect": 2,
		"eu-west-1.secretsmanager-managed-external-secrets": 20,
	} {
		if got := (PrefixList{Name: "com.amazonaws." + name}).Weight(); got != want {
			t.Errorf("%s counts %d, want %d", name, got, want)
		}
	}
}
