package sandbox

import (
	"cmp"
	"slices"
	"strconv"
)

func (s *Server) describeVpcEndpoints(r *request) *apiError {
	return s.xmlPage(r, "vpcEndpointSet", pageLimits{min: 1, max: 1000, byDefault: 1000, clamp: true}, func() (listing, *apiError) {
		sel := selector[*endpoint]{
			idParam: "VpcEndpointId", id: func(e *endpoint) string { return e.ID },
			notFound: func(id string) *apiError {
				return refuse("InvalidVpcEndpointId.NotFound", "The Vpc Endpoint Id '%s' does not exist", id)
			},
			filters: map[string]func(*endpoint, patterns) bool{
				"vpc-endpoint-id": func(e *endpoint, p patterns) bool { return p.match(e.ID) },
				"vpc-id":          func(e *endpoint, p patterns) bool { return p.match(e.net.id) },
			},
		}
		return selected(s, r, sel, s.endpoints.where(func(e *endpoint) bool { return e.owner == r.scope() }), s.writeEndpoint)
	})
}

// fullAccess is the policy of an endpoint that was given none.
const fullAccess = `{"Version":"2008-10-17","Statement":[{"Effect":"Allow","Principal":"*","Action":"*","Resource":"*"}]}`

func (s *Server) writeEndpoint(b *body, e *endpoint) {
	family := either(e.net.ipv6 && !e.spec.Gateway, "dualstack", "ipv4")
	b.text("vpcEndpointId", e.ID)
	b.text("vpcEndpointType", e.spec.Type)
	b.text("vpcId", e.net.id)
	b.text("ownerId", e.owner.account)
	b.nonEmpty("serviceName", e.Service)
	switch e.spec.Type {
	case "Resource":
		b.text("resourceConfigurationArn", e.owner.arn("vpc-lattice", "resourceconfiguration/"+derivedID("rcfg", e.ID)))
	case "ServiceNetwork":
		b.text("serviceNetworkArn", e.owner.arn("vpc-lattice", "servicenetwork/"+derivedID("sn", e.ID)))
	}
	b.text("state", e.spec.State)
	if e.spec.Type == "Interface" || e.spec.Gateway {
		b.defaulted("policyDocument", cmp.Or(e.spec.Policy, fullAccess), fullAccess)
	}
	b.flag("privateDnsEnabled", !e.spec.Gateway && e.spec.Type != "GatewayLoadBalancer" && !e.spec.NoPrivateDNS)
	if e.spec.InboundResolverOnly {
		b.raw("<dnsOptions><privateDnsOnlyForInboundResolverEndpoint>true</privateDnsOnlyForInboundResolverEndpoint></dnsOptions>")
	}
	var tables []string
	for _, t := range s.routeTables.all() {
		if e.spec.Gateway && slices.ContainsFunc(t.routes, func(r route) bool { return r.target == e.ID }) {
			tables = append(tables, t.id)
		}
	}
	b.texts("routeTableIdSet", "item", tables)
	b.defaulted("ipAddressType", family, "ipv4")
	b.filler("<requesterManaged>false</requesterManaged><creationTimestamp>" + timestamp + "</creationTimestamp>")
	b.groupSet(e.groups)
	b.texts("subnetIdSet", "item", e.spec.Subnets)
	b.texts("networkInterfaceIdSet", "item", e.Interfaces)
	b.tagSet(e.spec.Tags)
}

func (s *Server) describeSubnets(r *request) *apiError {
	return s.xmlPage(r, "subnetSet", pageLimits{min: 5, max: 1000, notWith: "SubnetId"}, func() (listing, *apiError) {
		sel := selector[*subnet]{
			idParam: "SubnetId", id: func(sub *subnet) string { return sub.id },
			notFound: func(id string) *apiError {
				return refuse("InvalidSubnetID.NotFound", "The subnet ID '%s' does not exist", id)
			},
			filters: map[string]func(*subnet, patterns) bool{
				"subnet-id": func(sub *subnet, p patterns) bool { return p.match(sub.id) },
				"vpc-id":    func(sub *subnet, p patterns) bool { return p.match(sub.net.id) },
			},
		}
		visible := s.subnets.where(func(sub *subnet) bool { return sub.net.usedBy(r.scope()) })
		return selected(s, r, sel, visible, (*body).subnet)
	})
}

func (b *body) subnet(sub *subnet) {
	b.text("subnetId", sub.id)
	b.text("vpcId", sub.net.id)
	b.text("ownerId", sub.net.owner.account)
	b.text("state", "available")
	b.text("availabilityZone", sub.zone)
	b.text("cidrBlock", sub.ipv4.String())
	b.number("availableIpAddressCount", sub.available())
	b.defaulted("mapPublicIpOnLaunch", strconv.FormatBool(sub.mapPublicIP), "false")
	b.tagSet(sub.tags.now)
	if sub.blockMode != "" || !b.sparse {
		b.in("blockPublicAccessStates", func() { b.text("internetGatewayBlockMode", cmp.Or(sub.blockMode, "off")) })
	}
	if sub.ipv6.IsValid() {
		b.raw("<ipv6CidrBlockAssociationSet><item>")
		b.text("ipv6CidrBlock", sub.ipv6.String())
		b.raw("<ipv6CidrBlockState><state>associated</state></ipv6CidrBlockState></item></ipv6CidrBlockAssociationSet>")
	}
}

var prefixListPages = pageLimits{min: 1, max: 100, byDefault: 100}

func prefixListNotFound(id string) *apiError {
	return refuse("InvalidPrefixListID.NotFound", "The prefix list ID '%s' does not exist", id)
}

func (s *Server) describeManagedPrefixLists(r *request) *apiError {
	return s.xmlPage(r, "prefixListSet", prefixListPages, func() (listing, *apiError) {
		s.seedAWSPrefixLists(r.Region)
		sel := selector[*prefixList]{
			idParam: "PrefixListId", id: func(l *prefixList) string { return l.id }, notFound: prefixListNotFound,
			filters: map[string]func(*prefixList, patterns) bool{
				"prefix-list-id":   func(l *prefixList, p patterns) bool { return p.match(l.id) },
				"prefix-list-name": func(l *prefixList, p patterns) bool { return p.match(l.name) },
			},
		}
		visible := s.prefixLists.where(func(l *prefixList) bool { return l.visibleTo(r.scope()) })
		return selected(s, r, sel, visible, (*body).prefixList)
	})
}

func (b *body) prefixList(l *prefixList) {
	family := "IPv4"
	if l.isIPv6() {
		family = "IPv6"
	}
	b.text("prefixListId", l.id)
	b.text("prefixListName", l.name)
	b.text("prefixListArn", l.owner.arn("ec2", "prefix-list/"+l.id))
	b.text("addressFamily", family)
	b.text("state", "create-complete")
	if l.AWSManaged {
		b.text("ownerId", "AWS")
		return
	}
	b.text("ownerId", l.owner.account)
	b.number("maxEntries", l.MaxEntries)
	b.number("version", 1)
}

func (s *Server) getManagedPrefixListEntries(r *request) *apiError {
	return s.xmlPage(r, "entrySet", prefixListPages, func() (listing, *apiError) {
		id := r.args.text("PrefixListId")
		list := s.prefixLists.get(id)
		if list == nil || !list.visibleTo(r.scope()) {
			return listing{}, prefixListNotFound(id)
		}
		return shuffled(s, slices.Clone(list.CIDRs), func(b *body, cidr string) { b.text("cidr", cidr) }), nil
	})
}
