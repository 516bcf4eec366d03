package sandbox

import (
	"net/netip"
	"slices"
	"strconv"
)

func interfaceNotFound(id string) *apiError {
	return refuse("InvalidNetworkInterfaceID.NotFound", "The networkInterface ID '%s' does not exist", id)
}

func (s *Server) describeNetworkInterfaces(r *request) *apiError {
	limits := pageLimits{min: 5, max: 1000, notWith: "NetworkInterfaceId"}
	return s.xmlPage(r, "networkInterfaceSet", limits, func() (listing, *apiError) {
		at, seen, hiddenToo := r.scope(), s.replica.read(), showsHidden(r, "NetworkInterfaceId")
		sel := selector[*networkInterface]{
			idParam: "NetworkInterfaceId", id: func(eni *networkInterface) string { return eni.id }, notFound: interfaceNotFound,
			filters: map[string]func(*networkInterface, patterns) bool{
				"network-interface-id": func(eni *networkInterface, p patterns) bool { return p.match(eni.id) },
				"vpc-id":               func(eni *networkInterface, p patterns) bool { return p.match(eni.net.id) },
				"subnet-id":            func(eni *networkInterface, p patterns) bool { return p.match(eni.subnet.id) },
				"group-id": func(eni *networkInterface, p patterns) bool {
					return slices.ContainsFunc(eni.groups.at(seen), func(g *group) bool { return p.match(g.id) })
				},
			},
		}
		visible := s.interfaces.where(func(eni *networkInterface) bool { return eni.visibleTo(at) && (hiddenToo || !eni.hidden) })
		return selected(s, r, sel, visible, func(b *body, eni *networkInterface) {
			b.interfaceCore(eni, seen)
			b.text("availabilityZone", eni.subnet.zone)
			b.nonEmpty("requesterId", eni.requester)
			b.defaulted("requesterManaged", strconv.FormatBool(eni.requester != ""), "false")
			b.attachment(eni)
			b.tagSet(eni.tagsFor(at, eni.tags.now))
		})
	})
}

// interfaceCore writes what DescribeInstances and DescribeNetworkInterfaces both say about an interface.
func (b *body) interfaceCore(eni *networkInterface, seen revision) {
	status := "available"
	if eni.instance != nil || eni.requester != "" || eni.kind == "branch" {
		status = "in-use"
	}
	b.text("networkInterfaceId", eni.id)
	b.text("subnetId", eni.subnet.id)
	b.text("vpcId", eni.net.id)
	b.text("ownerId", eni.owner.account)
	b.text("status", status)
	b.defaulted("description", eni.description, "")
	b.defaulted("interfaceType", eni.kind, "interface")
	b.filler("<macAddress>02:00:00:00:00:01</macAddress><sourceDestCheck>true</sourceDestCheck>")
	b.operator(eni.hidden)
	b.groupSet(eni.groups.at(seen))
	b.privateAddress(eni.ipv4)
	b.open("privateIpAddressesSet")
	for i := range eni.addresses {
		b.open("item")
		b.privateAddress(offsetAddress(eni.ipv4, i))
		b.flag("primary", i == 0)
		b.close("item")
	}
	b.close("privateIpAddressesSet")
	if eni.ipv6.IsValid() {
		b.raw("<ipv6AddressesSet><item>")
		b.address("ipv6Address", eni.ipv6)
		b.raw("<isPrimaryIpv6>false</isPrimaryIpv6></item></ipv6AddressesSet>")
	} else {
		b.filler("<ipv6AddressesSet/>")
	}
}

func (b *body) privateAddress(address netip.Addr) {
	b.address("privateIpAddress", address)
	if b.sparse {
		return
	}
	b.raw("<privateDnsName>ip")
	for _, octet := range address.As4() {
		b.bytes = strconv.AppendUint(append(b.bytes, '-'), uint64(octet), 10)
	}
	b.raw(".ec2.internal</privateDnsName>")
}

func (b *body) attachment(eni *networkInterface) {
	switch {
	case eni.instance != nil:
		b.in("attachment", func() {
			b.attachmentCore(eni)
			b.text("instanceId", eni.instance.id)
			b.text("instanceOwnerId", eni.owner.account)
		})
	case eni.requester != "":
		b.in("attachment", func() {
			b.text("attachmentId", "eni-attach"+eni.id[len("eni"):])
			b.text("instanceOwnerId", eni.requester)
			b.raw("<deviceIndex>1</deviceIndex><status>attached</status><deleteOnTermination>false</deleteOnTermination>")
		})
	}
}

func (b *body) attachmentCore(eni *networkInterface) {
	b.text("attachmentId", "eni-attach"+eni.id[len("eni"):])
	b.number("deviceIndex", eni.device)
	b.defaulted("networkCardIndex", strconv.Itoa(eni.card), "0")
	b.text("status", "attached")
	b.filler("<attachTime>" + timestamp + "</attachTime><deleteOnTermination>true</deleteOnTermination>")
}

// modifyNetworkInterface replaces an interface's groups. The CNI's copy to secondary interfaces, which takes up to
// 30 seconds on a real node, is part of the same write.
func (s *Server) modifyNetworkInterface(r *request) *apiError {
	id := r.args.text("NetworkInterfaceId")
	eni := s.interfaces.get(id)
	if eni == nil || !eni.visibleTo(r.scope()) {
		return interfaceNotFound(id)
	}
	if err := eni.checkOwner(r, id); err != nil {
		return err
	}
	if eni.requester != "" || eni.hidden {
		return refuse("OperationNotPermitted", "The network interface '%s' is managed by an AWS service", id)
	}
	ids := r.args.texts("SecurityGroupId")
	if len(ids) == 0 {
		return refuse("InvalidParameterCombination", "No attributes specified.")
	}
	for _, groupID := range ids {
		g, err := s.writableGroup(r, groupID)
		if err != nil {
			return err
		}
		if g.net != eni.net {
			return refuse("InvalidGroup.NotFound", "You have specified two resources that belong to different networks.")
		}
	}
	groups := s.mustGroups(ids)
	if len(groups) > s.quotas.GroupsPerInterface {
		return refuse("SecurityGroupsPerInterfaceLimitExceeded", "The maximum number of security groups per interface has been reached.")
	}
	by := s.replica.write()
	for _, changed := range eni.withFollowers() {
		changed.groups.write(by, groups)
	}
	r.out.flag("return", true)
	return nil
}
