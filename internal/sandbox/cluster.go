package sandbox

import (
	"cmp"
	"fmt"
	"slices"
)

// ClusterSpec describes an EKS cluster. The zero value is an active IPv4 cluster with private endpoint access, in
// all of the VPC's subnets.
type ClusterSpec struct {
	// Additional is vpc_config.security_group_ids.
	Additional []string
	Subnets    []string
	Tags       Tags
	Status     string
	// PublicOnly turns private endpoint access off.
	PublicOnly bool
	// PublicAccess turns public endpoint access on beside private access.
	PublicAccess bool
	// PublicAccessCIDRs may use the public endpoint; AnyIPv4 by default.
	PublicAccessCIDRs []string
	// RemoteNodes and RemotePods are the CIDRs of hybrid nodes and their pods.
	RemoteNodes, RemotePods []string
	// EgressMode is controlPlaneEgressMode, such as "CUSTOMER_ROUTED"; absent by default.
	EgressMode string
	// Addons are the names of the installed EKS add-ons.
	Addons []string
	// Health is what EKS reports as wrong.
	Health []HealthIssue
	// IPv6 sets the IP family. It needs a VPC with IPv6.
	IPv6 bool
	// NodePools turns Auto Mode on with these built-in pools: "general-purpose", "system".
	NodePools []string
	// Endpoint and Authority are the URL of the Kubernetes API server and its certificate authority in PEM. The sandbox
	// serves no such API, so by default they lead nowhere.
	Endpoint  string
	Authority []byte
}

// HealthIssue is a problem that EKS reports about a cluster or a node group.
type HealthIssue struct {
	Code        string   `json:"code"`
	Message     string   `json:"message"`
	ResourceIDs []string `json:"resourceIds,omitzero"`
}

// Cluster is an EKS cluster.
type Cluster struct {
	Name, ARN string
	// Key is the tag key kubernetes.io/cluster/NAME.
	Key string
	// Primary is the group that EKS created.
	Primary string
	// ControlPlane are the control plane's two interfaces.
	ControlPlane []string
	VPC          *VPC

	s     *Server
	state *cluster
}

type cluster struct {
	ClusterSpec
	name, arn   string
	owner       scope
	net         *network // nil for a connector
	primary     string
	hidePrimary bool
	autoMode    bool
	created     int64
	pools       []*Pool
	profiles    []fargateProfile
	pods        []string
	identities  []podIdentityJSON
}

type fargateProfile struct {
	name      string
	subnets   []string
	selectors []FargateSelector
}

// Cluster creates a cluster with what EKS adds: the primary group, its tags and rules, and control-plane interfaces.
func (v *VPC) Cluster(name string, spec ClusterSpec) *Cluster {
	defer v.s.lock()()
	return v.addCluster(name, spec)
}

// Connector registers an external cluster, which has no VPC configuration, and returns its ARN.
func (a *Account) Connector(name string) string {
	defer a.s.lock()()
	return a.s.register(a.scope(), name, ClusterSpec{}).arn
}

func (c *cloud) register(at scope, name string, spec ClusterSpec) *cluster {
	const firstSecondOf2026 = 1767225600
	spec.Status, spec.Tags = cmp.Or(spec.Status, "ACTIVE"), merged(spec.Tags)
	spec.Additional, spec.NodePools = slices.Clone(spec.Additional), slices.Clone(spec.NodePools)
	state := &cluster{
		ClusterSpec: spec, name: name, arn: at.arn("eks", "cluster/"+name), owner: at,
		autoMode: len(spec.NodePools) > 0, created: firstSecondOf2026 + int64(len(c.clusters.rows)),
	}
	c.clusters.add(state.arn, state)
	return state
}

func (v *VPC) addCluster(name string, spec ClusterSpec) *Cluster {
	s := v.s
	spec.Subnets = subnetsOr(spec.Subnets, v.Subnets)
	state := s.register(v.at, name, spec)
	primary := v.addGroup(fmt.Sprintf("eks-cluster-sg-%s-%d", name, s.unique()%2e9),
		"EKS created security group applied to ENI that is attached to EKS Control Plane master nodes, as well as any managed workloads.", nil)
	state.net, state.primary = v.net, primary.id
	c := &Cluster{Name: name, ARN: state.arn, Key: "kubernetes.io/cluster/" + name, Primary: primary.id, VPC: v, s: s, state: state}
	c.restoreDefaults()
	s.openEgress(primary, spec.IPv6)
	for i := range 2 {
		eni := v.addInterface(InterfaceSpec{
			Description: "Amazon EKS " + name, Requester: awsServiceAccount, NotRequesterManaged: true,
			Subnet: spec.Subnets[i%len(spec.Subnets)], Groups: append([]string{primary.id}, spec.Additional...),
		}, 1)
		c.ControlPlane = append(c.ControlPlane, eni.id)
	}
	return c
}

// Update does what any EKS cluster update does to the primary group: missing default tags and self rules come back.
// A default tag whose value was changed stays as it is.
func (c *Cluster) Update() {
	defer c.s.lock()()
	c.restoreDefaults()
}

func (c *Cluster) restoreDefaults() {
	g := c.s.groups.must(c.Primary)
	g.tags.force(merged(Tags{"Name": g.name, c.Key: "owned", "aws:eks:cluster-name": c.Name}, g.tags.now))
	c.s.addRule(g, Ingress(AllProtocols, -1, -1, g.id))
	c.s.addRule(g, Egress(AllProtocols, -1, -1, g.id))
}

// SetStatus sets the status: "CREATING", "ACTIVE", "UPDATING", "DELETING", "FAILED" or "PENDING".
func (c *Cluster) SetStatus(status string) {
	defer c.s.lock()()
	c.state.Status = status
}

// Change edits the settings that only DescribeCluster and ListAddons report: endpoint access, remote networks, the
// egress mode, add-ons and health. The function runs under the lock, so it must not call the sandbox.
func (c *Cluster) Change(edit func(*ClusterSpec)) {
	defer c.s.lock()()
	edit(&c.state.ClusterSpec)
}

// HidePrimary makes DescribeCluster leave out the primary group, as it may early in creation or after a failure.
func (c *Cluster) HidePrimary(hide bool) {
	defer c.s.lock()()
	c.state.hidePrimary = hide
}

// SetTags replaces the cluster's own tags.
func (c *Cluster) SetTags(tags Tags) {
	defer c.s.lock()()
	c.state.Tags = merged(tags)
}

// SetAdditional replaces the additional groups, on the control-plane interfaces too.
func (c *Cluster) SetAdditional(groupIDs ...string) {
	defer c.s.lock()()
	c.state.Additional = slices.Clone(groupIDs)
	for _, id := range c.ControlPlane {
		c.s.interfaces.must(id).groups.force(c.s.mustGroups(append([]string{c.Primary}, groupIDs...)))
	}
}

// FargateProfile creates a Fargate profile, by default in the cluster's subnets.
func (c *Cluster) FargateProfile(name string, subnetIDs ...string) {
	defer c.s.lock()()
	c.state.profiles = append(c.state.profiles, fargateProfile{name, subnetsOr(subnetIDs, c.state.Subnets), []FargateSelector{{Namespace: name}}})
}

// FargatePod creates a pod's interface in a subnet of the profile and returns its ID. It is requester-managed and has
// no instance ID, description or tags. Without groups it has the primary.
func (c *Cluster) FargatePod(profile string, groupIDs ...string) string {
	defer c.s.lock()()
	i := slices.IndexFunc(c.state.profiles, func(p fargateProfile) bool { return p.name == profile })
	if i < 0 {
		panic("sandbox: " + c.Name + " has no Fargate profile " + profile)
	}
	if len(groupIDs) == 0 {
		groupIDs = []string{c.Primary}
	}
	subnets := c.state.profiles[i].subnets
	eni := c.VPC.addInterface(InterfaceSpec{
		Requester: awsServiceAccount, Subnet: subnets[len(c.state.pods)%len(subnets)], Groups: groupIDs,
	}, 1)
	c.state.pods = append(c.state.pods, eni.id)
	return eni.id
}

// Delete deletes the cluster with its control plane, managed and Auto Mode nodes and Fargate pods, and deletes the
// primary group as [Server.DeleteGroup] does. Other nodes keep running.
func (c *Cluster) Delete() {
	defer c.s.lock()()
	c.remove()
	c.removePrimary()
}

// DeleteLeavingPrimary is Delete, except that the primary group and the rules that name it stay.
func (c *Cluster) DeleteLeavingPrimary() {
	defer c.s.lock()()
	c.remove()
}

// Recreate returns a new cluster with the same name, ARN and settings, a new primary group and no nodes. If the old
// cluster still exists, it is deleted first, with its primary.
func (c *Cluster) Recreate() *Cluster {
	defer c.s.lock()()
	if c.exists() {
		c.remove()
		c.removePrimary()
	}
	return c.VPC.addCluster(c.Name, c.state.ClusterSpec)
}

func (c *Cluster) exists() bool { return c.s.clusters.get(c.ARN) == c.state }

func (c *Cluster) remove() {
	if !c.exists() {
		return
	}
	for _, id := range slices.Concat(c.ControlPlane, c.state.pods) {
		c.s.removeInterface(id)
	}
	for _, p := range c.state.pools {
		if p.managed != nil || p.hidden {
			p.remove()
		}
	}
	c.s.clusters.remove(c.ARN)
}

func (c *Cluster) removePrimary() {
	if g := c.s.groups.get(c.Primary); g != nil {
		c.s.deleteGroup(g)
	}
}
