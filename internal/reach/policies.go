package reach

import (
	"net/netip"
	"slices"

	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

// SubnetPolicy is equal for subnets that no rule, ACL entry or route tells apart, as targets of traffic within the VPC.
type SubnetPolicy struct {
	acl *topology.NetworkACL
	// within are the narrowest ranges, by family, that something names and that hold the subnet.
	within [2]netip.Prefix
	// subnetID is set on a subnet that is like no other.
	subnetID string
}

// SubnetPolicies returns the policy of each subnet.
func (n *Network) SubnetPolicies() map[string]SubnetPolicy {
	named := map[netip.Prefix]bool{}
	for id := range n.rules {
		rules, _ := n.Rules(id)
		for _, rule := range rules {
			named[rule.CIDR] = true
		}
	}
	for _, list := range n.facts.PrefixLists {
		for _, cidr := range list.Entries {
			named[cidr] = true
		}
	}
	for _, acl := range n.facts.ACLs {
		for _, entry := range acl.Entries {
			named[entry.CIDR] = true
		}
	}
	// divided are the ranges of which something names only a part.
	divided := map[netip.Prefix]bool{}
	for cidr := range named {
		for bits := range max(cidr.Bits(), 0) {
			divided[netip.PrefixFrom(cidr.Addr(), bits).Masked()] = true
		}
	}
	diverted := false
	for _, t := range n.tables {
		diverted = diverted || t != nil && t.diverts
	}
	policies := make(map[string]SubnetPolicy, len(n.facts.Subnets))
	for id, subnet := range n.facts.Subnets {
		policy := SubnetPolicy{acl: n.acls[id]}
		if diverted || len(IPv4.Only(subnet.CIDRs)) > 1 || len(IPv6.Only(subnet.CIDRs)) > 1 ||
			slices.ContainsFunc(subnet.CIDRs, func(cidr netip.Prefix) bool { return divided[cidr] }) {
			policy.subnetID = id
		}
		for _, cidr := range subnet.CIDRs {
			for bits := range cidr.Bits() + 1 {
				if outer := netip.PrefixFrom(cidr.Addr(), bits).Masked(); named[outer] {
					policy.within[FamilyOf(cidr.Addr())] = outer
				}
			}
		}
		policies[id] = policy
	}
	return policies
}
