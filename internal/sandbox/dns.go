package sandbox

import (
	"net/netip"
	"slices"
)

// DNSSpec is how a VPC's DNS differs from what EKS wants. The zero value has both attributes on, and Amazon's resolver.
type DNSSpec struct {
	NoSupport, NoHostnames bool
	// Servers are the domain-name-servers of its DHCP options, among which "AmazonProvidedDNS" may be.
	Servers []string
}

// SetDNS sets the VPC's DNS attributes and DHCP options.
func (v *VPC) SetDNS(spec DNSSpec) {
	defer v.s.lock()()
	spec.Servers = slices.Clone(spec.Servers)
	v.net.dns = spec
}

func (n *network) dhcpOptionsID() string { return derivedID("dopt", n.id) }

var vpcNotFound = notFound("InvalidVpcID.NotFound", "vpc ID")

// networksOf includes the VPCs that are shared with the caller, who may describe them, their attributes and DHCP options.
func (s *Server) networksOf(r *request) []*network {
	return s.networks.where(func(n *network) bool { return n.usedBy(r.scope()) })
}

func (s *Server) describeVpcs(r *request) *apiError {
	return s.xmlPage(r, "vpcSet", pageLimits{min: 5, max: 1000, notWith: "VpcId"}, func() (listing, *apiError) {
		sel := selector[*network]{
			idParam: "VpcId", id: func(n *network) string { return n.id }, notFound: vpcNotFound,
			filters: map[string]func(*network, patterns) bool{"vpc-id": func(n *network, p patterns) bool { return p.match(n.id) }},
		}
		return selected(s, r, sel, s.networksOf(r), (*body).vpc)
	})
}

func (b *body) vpc(n *network) {
	b.text("vpcId", n.id)
	b.text("ownerId", n.owner.account)
	b.text("state", "available")
	b.text("cidrBlock", n.blocks[0].String())
	b.text("dhcpOptionsId", n.dhcpOptionsID())
	writeList(b, "cidrBlockAssociationSet", "item", n.blocks, func(block netip.Prefix) {
		b.text("cidrBlock", block.String())
		b.raw("<cidrBlockState><state>associated</state></cidrBlockState>")
	})
	writeList(b, "ipv6CidrBlockAssociationSet", "item", either(n.ipv6, []string{ipv6Block}, nil), func(block string) {
		b.text("ipv6CidrBlock", block)
		b.raw("<ipv6CidrBlockState><state>associated</state></ipv6CidrBlockState>")
	})
}

func (s *Server) describeVpcAttribute(r *request) *apiError {
	id, attribute := r.args.text("VpcId"), r.args.text("Attribute")
	n := s.networks.get(id)
	if n == nil || !n.usedBy(r.scope()) {
		return vpcNotFound(id)
	}
	off, known := map[string]bool{"enableDnsSupport": n.dns.NoSupport, "enableDnsHostnames": n.dns.NoHostnames}[attribute]
	if !known {
		return r.invalidValue("Value (%s) for parameter attribute is invalid. Unknown attribute.", attribute)
	}
	r.out.text("vpcId", id)
	r.out.in(attribute, func() { r.out.flag("value", !off) })
	return nil
}

func (s *Server) describeDhcpOptions(r *request) *apiError {
	return s.xmlPage(r, "dhcpOptionsSet", pageLimits{min: 5, max: 1000, notWith: "DhcpOptionsId"}, func() (listing, *apiError) {
		sel := selector[*network]{
			idParam: "DhcpOptionsId", id: (*network).dhcpOptionsID, notFound: notFound("InvalidDhcpOptionID.NotFound", "dhcpOption ID"),
			filters: map[string]func(*network, patterns) bool{"dhcp-options-id": func(n *network, p patterns) bool { return p.match(n.dhcpOptionsID()) }},
		}
		return selected(s, r, sel, s.networksOf(r), func(b *body, n *network) {
			b.text("dhcpOptionsId", n.dhcpOptionsID())
			options := map[string][]string{
				"domain-name": {"ec2.internal"}, "domain-name-servers": either(len(n.dns.Servers) == 0, []string{"AmazonProvidedDNS"}, n.dns.Servers),
			}
			writeList(b, "dhcpConfigurationSet", "item", []string{"domain-name", "domain-name-servers"}, func(key string) {
				b.text("key", key)
				writeList(b, "valueSet", "item", options[key], func(value string) { b.text("value", value) })
			})
		})
	})
}
