package topology

import (
	"net/netip"
	"strings"
)

// VPC is the settings of the cluster's VPC.
type VPC struct {
	// CIDRs are its ranges of both families.
	CIDRs []netip.Prefix
	// DNSSupport and DNSHostnames are the attributes enableDnsSupport and enableDnsHostnames. They are PartDNS.
	DNSSupport, DNSHostnames bool
	// AmazonDNSOnly is true when the DHCP options are known to name no server but the VPC's own resolver. They are read
	// only when one of the attributes is off.
	AmazonDNSOnly bool
}

// PublicAccessBlock is a mode of VPC Block Public Access. The zero value is that it is off.
type PublicAccessBlock string

// The modes, as EC2 spells them.
const (
	// BlockIngress still lets connections out through NAT gateways and egress-only gateways.
	BlockIngress       PublicAccessBlock = "block-ingress"
	BlockBidirectional PublicAccessBlock = "block-bidirectional"
)

// Subnet is a subnet with its address ranges of both families.
type Subnet struct {
	ID, OwnerID string
	CIDRs       []netip.Prefix
	// PublicOnLaunch is true when an instance launched here gets a public IPv4 address by default.
	PublicOnLaunch bool
	Zone           string
	// FreeAddresses counts the unused IPv4 addresses. It is nil when that is not known, or the subnet has none at all.
	FreeAddresses     *int32
	Tags              Tags
	BlockPublicAccess PublicAccessBlock
}

// VPCOwner returns the account that owns the subnets, and so their VPC.
func VPCOwner(subnets map[string]Subnet) string {
	for _, subnet := range subnets {
		if subnet.OwnerID != "" {
			return subnet.OwnerID
		}
	}
	return ""
}

// Endpoint is a VPC endpoint that exists or is being created.
type Endpoint struct {
	ID, VPCID, OwnerID string
	// Service is the full name, such as com.amazonaws.eu-west-1.ecr.api.
	Service string
	// Type is in lower case: interface, gateway, and so on.
	Type       string
	PrivateDNS bool
	// InboundOnly is true when its private DNS answers only queries from outside the VPC.
	InboundOnly  bool
	IPv6         bool
	GuardDuty    bool
	GroupIDs     IDs
	SubnetIDs    IDs
	InterfaceIDs IDs
	// Policy is the policy document as JSON, or empty when there is none or it is not known.
	Policy string
	// NetworkFirewall is true for an endpoint of AWS Network Firewall, which translates no address.
	NetworkFirewall bool
}

// CarriesGroups reports whether security groups guard the endpoint.
func (e Endpoint) CarriesGroups() bool {
	return e.IsInterface() || e.Type == "resource" || e.Type == "servicenetwork" || e.Type == "tunnel"
}

// IsInterface reports whether the endpoint is an interface endpoint for a service.
func (e Endpoint) IsInterface() bool {
	return e.Type == "interface"
}

// CapturesDNS reports whether every client in the VPC is sent to this endpoint.
func (e Endpoint) CapturesDNS() bool {
	return e.IsInterface() && e.PrivateDNS && !e.InboundOnly
}

// ShortService drops what precedes the region, which differs by partition and
// service: com.amazonaws.eu-west-1.ecr.api becomes ecr.api.
func ShortService(service, region string) string {
	service = strings.ToLower(service)
	if _, suffix, ok := strings.Cut(service, "."+region+"."); ok {
		return suffix
	}
	return strings.TrimPrefix(service, "com.amazonaws.")
}
