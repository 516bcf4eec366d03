package sandbox

import (
	"cmp"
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
