package sandbox

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
)

// PrefixListSpec describes a managed prefix list.
type PrefixListSpec struct {
	// CIDRs are of one family, which becomes the list's.
	CIDRs []string
	// MaxEntries is what a rule that names the list counts towards the quota; by default the number of CIDRs.
	MaxEntries int
	// AWSManaged makes it one of AWS's own: every account in the region sees it, and MaxEntries is its weight,
	// 1 by default, which the API does not report.
	AWSManaged bool
}

type prefixList struct {
	PrefixListSpec
	id, name string
	owner    scope
}

// PrefixList creates a managed prefix list and returns its ID.
func (a *Account) PrefixList(name string, spec PrefixListSpec) string {
	defer a.s.lock()()
	list := &prefixList{PrefixListSpec: spec, id: a.s.newID("pl"), name: name, owner: a.scope()}
	list.CIDRs = slices.Clone(spec.CIDRs)
	list.MaxEntries = cmp.Or(spec.MaxEntries, len(spec.CIDRs), 1)
	if spec.AWSManaged {
		list.owner.account, list.MaxEntries = "aws", cmp.Or(spec.MaxEntries, 1)
	}
	a.s.prefixLists.add(list.id, list)
	return list.id
}

func (l *prefixList) visibleTo(at scope) bool {
	return l.owner == at || l.AWSManaged && l.owner.region == at.region
}

func (l *prefixList) isIPv6() bool { return len(l.CIDRs) > 0 && strings.Contains(l.CIDRs[0], ":") }

// awsPrefixLists are the lists that AWS keeps in every region, by the end of their names. Their entries are samples.
var awsPrefixLists = []struct {
	service string
	global  bool
	weight  int
	cidrs   []string
}{
	{"s3", false, 1, []string{"3.5.0.0/19", "52.216.0.0/15", "54.231.0.0/16"}},
	{"dynamodb", false, 1, []string{"3.218.180.0/22", "52.94.0.0/22"}},
	{"s3express", false, 6, []string{"18.34.244.0/22"}},
	{"route53-healthchecks", false, 25, []string{"15.177.0.0/18"}},
	{"ipv6.route53-healthchecks", false, 25, []string{"2600:f0f0:30e::/48"}},
	{"vpc-lattice", false, 10, []string{"169.254.171.0/24"}},
	{"ec2-instance-connect", false, 2, []string{"18.206.107.24/29"}},
	{"secretsmanager-managed-external-secrets", false, 20, []string{"18.97.0.0/24"}},
	{"cloudfront.origin-facing", true, 55, []string{"13.124.199.0/24", "130.176.0.0/18"}},
	{"groundstation", true, 5, []string{"3.2.16.0/20"}},
}

// AWSPrefixList returns the ID of one of AWS's own lists in the account's region, by the end of its name: "s3",
// "dynamodb", "s3express", "route53-healthchecks", "ipv6.route53-healthchecks", "vpc-lattice", "ec2-instance-connect",
// "secretsmanager-managed-external-secrets", "cloudfront.origin-facing" or "groundstation".
func (a *Account) AWSPrefixList(service string) string {
	defer a.s.lock()()
	return a.s.awsPrefixList(a.Region, service).id
}

func (c *cloud) awsPrefixList(region, service string) *prefixList {
	c.seedAWSPrefixLists(region)
	return c.prefixLists.must(awsPrefixListID(region, service))
}

// awsPrefixListID has the short form that AWS's older lists have.
func awsPrefixListID(region, service string) string {
	return fmt.Sprintf("pl-%08x", crc32.ChecksumIEEE([]byte(region+" "+service)))
}

func (c *cloud) seedAWSPrefixLists(region string) {
	for _, known := range awsPrefixLists {
		if id := awsPrefixListID(region, known.service); c.prefixLists.get(id) == nil {
			c.prefixLists.add(id, &prefixList{
				PrefixListSpec: PrefixListSpec{CIDRs: known.cidrs, MaxEntries: known.weight, AWSManaged: true},
				id:             id, name: "com.amazonaws." + either(known.global, "global", region) + "." + known.service, owner: scope{"aws", region},
			})
		}
	}
}
