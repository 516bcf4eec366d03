package snapshot

import "net/netip"

// These types are the format. A JSON name never changes, and a new one needs a new Version once this one is released.
// Each field is copied to and from the field of topology that has the same Go name.
//
// JSON names are matched in any letter case, so these types also read most of format 1.

// facts always has all its keys, so that a missing one shows that the part is missing.
type facts struct {
	Cluster         cluster                   `json:"cluster"`
	Read            []part                    `json:"read"`
	Gaps            []gap                     `json:"gaps"`
	VPC             vpc                       `json:"vpc"`
	Subnets         map[string]subnet         `json:"subnets"`
	RemoteRanges    map[string][]netip.Prefix `json:"remoteRanges"`
	RouteTables     []routeTable              `json:"routeTables"`
	ACLs            []acl                     `json:"acls"`
	NATGateways     []natGateway              `json:"natGateways"`
	Endpoints       []endpoint                `json:"endpoints"`
	Groups          map[string]group          `json:"groups"`
	Rules           map[string][]rule         `json:"rules"`
	PrefixLists     map[string]prefixList     `json:"prefixLists"`
	S3ListID        string                    `json:"s3ListId"`
	LoadBalancers   []loadBalancer            `json:"loadBalancers"`
	Databases       []database                `json:"databases"`
	Addons          []string                  `json:"addons"`
	PodIdentities   []podIdentity             `json:"podIdentities"`
	NodeGroups      []nodeGroup               `json:"nodeGroups"`
	ScalingGroups   map[string]scalingGroup   `json:"scalingGroups"`
	Refreshing      []string                  `json:"refreshing"`
	FargateProfiles []fargateProfile          `json:"fargateProfiles"`
	Kubernetes      *kubernetes               `json:"kubernetes"`
	// LaunchList is Launches, whose keys JSON cannot have.
	LaunchList       []launch           `json:"launches"`
	GroupsByName     map[string]string  `json:"groupsByName"`
	LaunchedByOthers []string           `json:"launchedByOthers"`
	Instances        []instance         `json:"instances"`
	Interfaces       []networkInterface `json:"interfaces"`
}

type gap struct {
	Part      part   `json:"part,omitzero"`
	Cause     string `json:"cause,omitempty"`
	Remedy    string `json:"remedy,omitempty"`
	SharedVPC bool   `json:"sharedVpc,omitempty"`
}

type cluster struct {
	Name            string            `json:"name,omitempty"`
	ARN             string            `json:"arn,omitempty"`
	Account         string            `json:"account,omitempty"`
	Region          string            `json:"region,omitempty"`
	Status          string            `json:"status,omitempty"`
	VPCID           string            `json:"vpcId,omitempty"`
	APIHost         string            `json:"apiHost,omitempty"`
	PrimaryID       string            `json:"primaryId,omitempty"`
	AdditionalIDs   []string          `json:"additionalIds,omitempty"`
	SubnetIDs       []string          `json:"subnetIds,omitempty"`
	AutoModePools   []string          `json:"autoModePools,omitempty"`
	Tags            map[string]string `json:"tags,omitempty"`
	PrivateAccess   bool              `json:"privateAccess,omitempty"`
	PublicAccess    bool              `json:"publicAccess,omitempty"`
	IPv6            bool              `json:"ipv6,omitempty"`
	Connector       bool              `json:"connector,omitempty"`
	AutoMode        bool              `json:"autoMode,omitempty"`
	CustomerRouted  bool              `json:"customerRouted,omitempty"`
	PublicCIDRs     []netip.Prefix    `json:"publicCidrs,omitempty"`
	RemoteNodeCIDRs []netip.Prefix    `json:"remoteNodeCidrs,omitempty"`
	RemotePodCIDRs  []netip.Prefix    `json:"remotePodCidrs,omitempty"`
	Health          []healthIssue     `json:"health,omitempty"`
}

type healthIssue struct {
	Code        string   `json:"code,omitempty"`
	Message     string   `json:"message,omitempty"`
	ResourceIDs []string `json:"resourceIds,omitempty"`
}

type podIdentity struct {
	Namespace      string `json:"namespace,omitempty"`
	ServiceAccount string `json:"serviceAccount,omitempty"`
}

type nodeGroup struct {
	Name          string        `json:"name,omitempty"`
	Status        string        `json:"status,omitempty"`
	RemoteAccess  string        `json:"remoteAccess,omitempty"`
	Template      launchRef     `json:"template,omitzero"`
	ScalingGroups []string      `json:"scalingGroups,omitempty"`
	SubnetIDs     []string      `json:"subnetIds,omitempty"`
	Health        []healthIssue `json:"health,omitempty"`
}

type scalingGroup struct {
	Name      string     `json:"name,omitempty"`
	NodeGroup string     `json:"nodeGroup,omitempty"`
	Launch    launchRef  `json:"launch,omitzero"`
	Overrides []override `json:"overrides,omitempty"`
	SubnetIDs []string   `json:"subnetIds,omitempty"`
}

type override struct {
	InstanceType string    `json:"instanceType,omitempty"`
	Launch       launchRef `json:"launch,omitzero"`
}

type launch struct {
	Ref  launchRef  `json:"ref,omitzero"`
	Spec launchSpec `json:"spec,omitzero"`
}

type launchRef struct {
	TemplateID    string `json:"templateId,omitempty"`
	TemplateName  string `json:"templateName,omitempty"`
	Version       string `json:"version,omitempty"`
	Configuration string `json:"configuration,omitempty"`
}

type launchSpec struct {
	GroupIDs        []string   `json:"groupIds,omitempty"`
	GroupNames      []string   `json:"groupNames,omitempty"`
	Secondary       [][]string `json:"secondary,omitempty"`
	ReusesInterface bool       `json:"reusesInterface,omitempty"`
	PublicAddress   string     `json:"publicAddress,omitempty"`
}

type fargateProfile struct {
	Name      string            `json:"name,omitempty"`
	SubnetIDs []string          `json:"subnetIds,omitempty"`
	Selectors []fargateSelector `json:"selectors,omitempty"`
}

type fargateSelector struct {
	Namespace string            `json:"namespace,omitempty"`
	Labels    map[string]string `json:"labels,omitempty"`
}

type instance struct {
	ID      string `json:"id,omitempty"`
	Type    string `json:"type,omitempty"`
	DNSName string `json:"dnsName,omitempty"`
	Origin  origin `json:"origin,omitzero"`
}

type origin struct {
	NodeGroup     string `json:"nodeGroup,omitempty"`
	ScalingGroup  string `json:"scalingGroup,omitempty"`
	KarpenterPool string `json:"karpenterPool,omitempty"`
	AutoModePool  string `json:"autoModePool,omitempty"`
	TemplateID    string `json:"templateId,omitempty"`
	NodeClass     string `json:"nodeClass,omitempty"`
}
