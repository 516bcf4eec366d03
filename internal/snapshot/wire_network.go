package snapshot

import "net/netip"

type vpc struct {
	CIDRs         []netip.Prefix `json:"cidrs,omitempty"`
	DNSSupport    bool           `json:"dnsSupport,omitempty"`
	DNSHostnames  bool           `json:"dnsHostnames,omitempty"`
	AmazonDNSOnly bool           `json:"amazonDnsOnly,omitempty"`
}

type subnet struct {
	ID                string            `json:"id,omitempty"`
	OwnerID           string            `json:"ownerId,omitempty"`
	Zone              string            `json:"zone,omitempty"`
	BlockPublicAccess string            `json:"blockPublicAccess,omitempty"`
	CIDRs             []netip.Prefix    `json:"cidrs,omitempty"`
	PublicOnLaunch    bool              `json:"publicOnLaunch,omitempty"`
	FreeAddresses     *int32            `json:"freeAddresses,omitempty"`
	Tags              map[string]string `json:"tags,omitempty"`
}

type routeTable struct {
	ID         string   `json:"id,omitempty"`
	Main       bool     `json:"main,omitempty"`
	SubnetIDs  []string `json:"subnetIds,omitempty"`
	GatewayIDs []string `json:"gatewayIds,omitempty"`
	Routes     []route  `json:"routes,omitempty"`
}

type route struct {
	CIDR         netip.Prefix `json:"cidr,omitzero"`
	PrefixListID string       `json:"prefixListId,omitempty"`
	TargetID     string       `json:"targetId,omitempty"`
	Blackhole    bool         `json:"blackhole,omitempty"`
	// FormerHop is in format 1. The hop follows from the target.
	FormerHop skipped `json:"hop,omitzero"`
}

type acl struct {
	ID        string     `json:"id,omitempty"`
	Default   bool       `json:"default,omitempty"`
	SubnetIDs []string   `json:"subnetIds,omitempty"`
	Entries   []aclEntry `json:"entries,omitempty"`
}

type aclEntry struct {
	Number    int32        `json:"number,omitempty"`
	Direction direction    `json:"direction,omitzero"`
	Allow     bool         `json:"allow,omitempty"`
	Ports     ports        `json:"ports,omitzero"`
	CIDR      netip.Prefix `json:"cidr,omitzero"`
}

type ports struct {
	Protocol string `json:"protocol,omitempty"`
	From     int32  `json:"from,omitempty"`
	To       int32  `json:"to,omitempty"`
}

type natGateway struct {
	ID               string       `json:"id,omitempty"`
	SubnetID         string       `json:"subnetId,omitempty"`
	RouteTableID     string       `json:"routeTableId,omitempty"`
	Private          bool         `json:"private,omitempty"`
	PublicAddresses  []netip.Addr `json:"publicAddresses,omitempty"`
	PrivateAddresses []netip.Addr `json:"privateAddresses,omitempty"`
}

type endpoint struct {
	ID              string   `json:"id,omitempty"`
	VPCID           string   `json:"vpcId,omitempty"`
	OwnerID         string   `json:"ownerId,omitempty"`
	Service         string   `json:"service,omitempty"`
	Type            string   `json:"type,omitempty"`
	Policy          string   `json:"policy,omitempty"`
	PrivateDNS      bool     `json:"privateDns,omitempty"`
	InboundOnly     bool     `json:"inboundOnly,omitempty"`
	IPv6            bool     `json:"ipv6,omitempty"`
	GuardDuty       bool     `json:"guardDuty,omitempty"`
	NetworkFirewall bool     `json:"networkFirewall,omitempty"`
	GroupIDs        []string `json:"groupIds,omitempty"`
	SubnetIDs       []string `json:"subnetIds,omitempty"`
	InterfaceIDs    []string `json:"interfaceIds,omitempty"`
}

type group struct {
	ID               string            `json:"id,omitempty"`
	ARN              string            `json:"arn,omitempty"`
	Name             string            `json:"name,omitempty"`
	Description      string            `json:"description,omitempty"`
	VPCID            string            `json:"vpcId,omitempty"`
	OwnerID          string            `json:"ownerId,omitempty"`
	Tags             map[string]string `json:"tags,omitempty"`
	AssociatedVPCIDs []string          `json:"associatedVpcIds,omitempty"`
}

type rule struct {
	ID           string            `json:"id,omitempty"`
	GroupID      string            `json:"groupId,omitempty"`
	Direction    direction         `json:"direction,omitzero"`
	Ports        ports             `json:"ports,omitzero"`
	CIDR         netip.Prefix      `json:"cidr,omitzero"`
	PrefixListID string            `json:"prefixListId,omitempty"`
	PeerID       string            `json:"peerId,omitempty"`
	PeerVPCID    string            `json:"peerVpcId,omitempty"`
	PeeringID    string            `json:"peeringId,omitempty"`
	Description  string            `json:"description,omitempty"`
	Tags         map[string]string `json:"tags,omitempty"`
}

type prefixList struct {
	ID         string         `json:"id,omitempty"`
	Name       string         `json:"name,omitempty"`
	IPv6       bool           `json:"ipv6,omitempty"`
	MaxEntries int            `json:"maxEntries,omitempty"`
	Entries    []netip.Prefix `json:"entries,omitempty"`
}

type loadBalancer struct {
	Name               string            `json:"name,omitempty"`
	ARN                string            `json:"arn,omitempty"`
	DNSName            string            `json:"dnsName,omitempty"`
	Network            bool              `json:"network,omitempty"`
	Classic            bool              `json:"classic,omitempty"`
	InternetFacing     bool              `json:"internetFacing,omitempty"`
	ExemptsPrivateLink bool              `json:"exemptsPrivateLink,omitempty"`
	GroupIDs           []string          `json:"groupIds,omitempty"`
	SubnetIDs          []string          `json:"subnetIds,omitempty"`
	Zones              []string          `json:"zones,omitempty"`
	InterfaceIDs       []string          `json:"interfaceIds,omitempty"`
	Tags               map[string]string `json:"tags,omitempty"`
	Listeners          []ports           `json:"listeners,omitempty"`
	TargetGroups       []targetGroup     `json:"targetGroups,omitempty"`
}

type targetGroup struct {
	Name              string   `json:"name,omitempty"`
	ARN               string   `json:"arn,omitempty"`
	Protocols         []string `json:"protocols,omitempty"`
	PreservesClientIP bool     `json:"preservesClientIp,omitempty"`
	Members           []member `json:"members,omitempty"`
}

type member struct {
	InstanceID string     `json:"instanceId,omitempty"`
	Address    netip.Addr `json:"address,omitzero"`
	Port       int32      `json:"port,omitempty"`
	HealthPort int32      `json:"healthPort,omitempty"`
	State      string     `json:"state,omitempty"`
	Reason     string     `json:"reason,omitempty"`
}

type database struct {
	ARN       string   `json:"arn,omitempty"`
	VPCID     string   `json:"vpcId,omitempty"`
	Port      int32    `json:"port,omitempty"`
	Hosts     []string `json:"hosts,omitempty"`
	GroupIDs  []string `json:"groupIds,omitempty"`
	SubnetIDs []string `json:"subnetIds,omitempty"`
}

type networkInterface struct {
	ID               string         `json:"id,omitempty"`
	SubnetID         string         `json:"subnetId,omitempty"`
	VPCID            string         `json:"vpcId,omitempty"`
	OwnerID          string         `json:"ownerId,omitempty"`
	Role             role           `json:"role,omitzero"`
	Description      string         `json:"description,omitempty"`
	InstanceID       string         `json:"instanceId,omitempty"`
	TrunkID          string         `json:"trunkId,omitempty"`
	Primary          bool           `json:"primary,omitempty"`
	Detached         bool           `json:"detached,omitempty"`
	Detaching        bool           `json:"detaching,omitempty"`
	RequesterManaged bool           `json:"requesterManaged,omitempty"`
	Marked           bool           `json:"marked,omitempty"`
	Unmanaged        bool           `json:"unmanaged,omitempty"`
	GroupIDs         []string       `json:"groupIds,omitempty"`
	Clusters         []string       `json:"clusters,omitempty"`
	Addresses        []netip.Addr   `json:"addresses,omitempty"`
	Delegated        []netip.Prefix `json:"delegated,omitempty"`
	PublicAddress    netip.Addr     `json:"publicAddress,omitzero"`
}
