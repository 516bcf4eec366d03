//go:build acceptance

package replay

import (
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// pageSize is small, so that every listing is read in pages.
const pageSize = 5

var listingParameter = regexp.MustCompile(`^(Action|Version|MaxResults|NextToken|IncludeManagedResources|Filter\..*)$`)

func (s server) ec2(c call) (object, *fault) {
	listing := strings.TrimPrefix(c.action(), "Describe")
	switch listing {
	case "LaunchTemplateVersions":
		return s.templateVersions(c)
	case "GetManagedPrefixListEntries":
		var entries []object
		for _, list := range having(s.Recording["PrefixLists"], "PrefixListId", c.Values["PrefixListId"]) {
			for _, cidr := range texts(list, "Cidrs") {
				entries = append(entries, object{"Cidr": cidr})
			}
		}
		return object{"Entries": asList(entries)}, nil
	case "ManagedPrefixLists":
		return s.page(c, "PrefixLists")
	case "RouteTables", "NetworkAcls", "NatGateways":
		// Every VPC has a route table and an ACL, so none in the recording says nothing of the VPC.
		// Recorded routes do say which NAT gateways matter.
		if evidence := strings.Replace(listing, "NatGateways", "RouteTables", 1); s.Recording[evidence] == nil {
			return nil, denied("UnauthorizedOperation", "ec2:"+c.action())
		}
		return s.page(c, listing)
	case "Instances", "InternetGateways", "NetworkInterfaces", "SecurityGroupRules", "SecurityGroups", "Subnets", "VpcEndpoints", "Vpcs":
		return s.page(c, listing)
	case "SecurityGroupVpcAssociations", "VpcAttribute":
		return nil, denied("UnauthorizedOperation", "ec2:"+c.action())
	}
	return nil, s.unknown("ec2:" + c.action())
}

func (s server) page(c call, listing string) (object, *fault) {
	for parameter := range c.Values {
		if !listingParameter.MatchString(parameter) {
			return nil, s.unknown("the parameter " + parameter + " of " + c.action())
		}
	}
	items, refusal := s.filter(s.Recording[listing], c, "Filter", "Value")
	if refusal != nil {
		return nil, refusal
	}
	reply := object{}
	start, _ := strconv.Atoi(c.Get("NextToken"))
	if items = items[start:]; c.Has("MaxResults") && len(items) > pageSize {
		items, reply["NextToken"] = items[:pageSize], start+pageSize
	}
	if listing == "Instances" {
		reply["Reservations"] = []any{object{"Instances": asList(items)}}
	} else {
		reply[listing] = asList(items)
	}
	return reply, nil
}

func (s server) templateVersions(c call) (object, *fault) {
	field, missing := "LaunchTemplateId", "InvalidLaunchTemplateId.NotFound"
	if !c.Has(field) {
		field, missing = "LaunchTemplateName", "InvalidLaunchTemplateName.NotFoundException"
	}
	versions := having(s.Recording["LaunchTemplateVersions"], field, c.Values[field])
	if len(versions) == 0 {
		return nil, &fault{http.StatusBadRequest, missing, "The launch template " + c.Get(field) + " does not exist."}
	}
	wanted := c.list("LaunchTemplateVersion")
	if slices.ContainsFunc(wanted, func(version string) bool { return strings.HasPrefix(version, "$") }) {
		return nil, s.unknown("launch template versions by alias")
	}
	return object{"LaunchTemplateVersions": asList(having(versions, "VersionNumber", wanted))}, nil
}
