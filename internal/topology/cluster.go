package topology

import (
	"fmt"
	"net/netip"
	"regexp"
	"strings"
)

// Cluster is an EKS cluster.
type Cluster struct {
	Name, ARN, Account, Region string
	Status                     string
	VPCID                      string
	// APIHost is the host name of its Kubernetes API, in lower case.
	APIHost string
	// PrimaryID is the group that EKS made. It is empty while there is none.
	PrimaryID     string
	AdditionalIDs IDs
	SubnetIDs     IDs
	Tags          Tags
	PrivateAccess bool
	IPv6          bool
	Connector     bool
	// AutoMode is true when Auto Mode is on, with or without its built-in pools.
	AutoMode bool
	// AutoModePools are the built-in Auto Mode pools that are switched on.
	AutoModePools IDs
	PublicAccess  bool
	// PublicCIDRs are the addresses that the public API endpoint admits.
	PublicCIDRs []netip.Prefix
	// RemoteNodeCIDRs and RemotePodCIDRs are the ranges of hybrid nodes and their pods.
	RemoteNodeCIDRs, RemotePodCIDRs []netip.Prefix
	// CustomerRouted is true when the control plane's calls to the outside leave through its interfaces.
	CustomerRouted bool
	Health         []HealthIssue
}

// PodIdentity is a Pod Identity association: a service account whose pods get their credentials from eks-auth.
type PodIdentity struct {
	Namespace, ServiceAccount string
}

// GroupIDs returns the groups on the control plane's interfaces.
func (c Cluster) GroupIDs() IDs {
	return c.AdditionalIDs.With(c.PrimaryID)
}

// Selection names groups by their role in a cluster, by ID, or both.
type Selection struct {
	Primary, Additional bool
	IDs                 IDs
}

// Resolve returns the IDs that the selection stands for in c.
func (s Selection) Resolve(c Cluster) IDs {
	ids := s.IDs.With()
	if s.Primary {
		ids = ids.With(c.PrimaryID)
	}
	if s.Additional {
		ids = ids.With(c.AdditionalIDs...)
	}
	return ids
}

// ClusterRef is what a user gives to name a cluster. Only Name is set when it
// was not an ARN.
type ClusterRef struct {
	Name, ARN, Account, Region string
}

const (
	namePattern   = `[0-9A-Za-z][A-Za-z0-9_-]{0,99}`
	regionPattern = `[a-z]{2,4}(?:-[a-z]+)+-\d{1,2}`
)

var (
	clusterName = regexp.MustCompile(`^` + namePattern + `$`)
	clusterARN  = regexp.MustCompile(`^arn:aws[a-z-]*:eks:(` + regionPattern + `):(\d{12}):cluster/(` + namePattern + `)$`)
	regionName  = regexp.MustCompile(`^` + regionPattern + `$`)
)

// ParseClusterRef reads a cluster's name or ARN.
func ParseClusterRef(s string) (ClusterRef, error) {
	s = strings.TrimSpace(s)
	if m := clusterARN.FindStringSubmatch(s); m != nil {
		return ClusterRef{ARN: s, Region: m[1], Account: m[2], Name: m[3]}, nil
	}
	switch {
	case strings.HasPrefix(s, "arn:"):
		return ClusterRef{}, fmt.Errorf("%.200q is not the ARN of an EKS cluster, which reads arn:aws:eks:REGION:ACCOUNT:cluster/NAME", s)
	case !clusterName.MatchString(s):
		return ClusterRef{}, fmt.Errorf("%.200q is not a cluster name: use 1 to 100 letters, digits, hyphens and underscores, starting with a letter or digit, or pass the cluster's ARN", s)
	}
	return ClusterRef{Name: s}, nil
}

// ParseRegion reads the name of a region.
func ParseRegion(s string) (string, error) {
	region := strings.ToLower(strings.TrimSpace(s))
	if !regionName.MatchString(region) {
		return "", fmt.Errorf("%.200q is not a region such as eu-west-1", s)
	}
	return region, nil
}
