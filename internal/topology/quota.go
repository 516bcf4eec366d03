package topology

import "strings"

// DefaultRuleQuota is EC2's default limit on a group's rules, for each direction and address family.
const DefaultRuleQuota = 60

// awsListWeights are what AWS's own prefix lists count for, by a word of their names. The others count 1.
var awsListWeights = map[string]int{
	"cloudfront":           55,
	"route53-healthchecks": 25,
	"secretsmanager-managed-external-secrets": 20,
	"vpc-lattice":          10,
	"s3express":            6,
	"groundstation":        5,
	"ec2-instance-connect": 2,
}

// Weight is how many rules a rule that names the list counts for. A customer's list counts its maximum size.
func (l PrefixList) Weight() int {
	if l.MaxEntries > 0 {
		return l.MaxEntries
	}
	for word := range strings.SplitSeq(l.Name, ".") {
		if weight, ok := awsListWeights[word]; ok {
			return weight
		}
	}
	return 1
}

// RuleUsage returns how much of the quota a group's rules use in one direction, in the fuller address family.
// A rule that names a group counts in both families, and a list that is not among lists counts 1.
func RuleUsage(rules []Rule, direction Direction, lists map[string]PrefixList) int {
	var both, ipv4, ipv6 int
	for _, rule := range rules {
		list := lists[rule.PrefixListID]
		switch {
		case rule.Direction != direction:
		case rule.PeerID != "":
			both++
		case list.IPv6 || rule.CIDR.Addr().Is6():
			ipv6 += list.Weight()
		default:
			ipv4 += list.Weight()
		}
	}
	return both + max(ipv4, ipv6)
}
