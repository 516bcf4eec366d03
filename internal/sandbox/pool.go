package sandbox

import (
	"cmp"
	"slices"
	"strconv"
)

// PoolSpec describes nodes that are launched alike.
type PoolSpec struct {
	// Nodes is how many to launch now.
	Nodes int
	// Groups are what nodes get. For a managed or self-managed pool this is short for a Template that names them.
	// With neither, managed and Auto Mode nodes get the primary group, and others the VPC's default group.
	Groups []string
	// Secondary is how many CNI interfaces each node has besides its primary one.
	Secondary int
	// Subnets take nodes in turn; by default the cluster's.
	Subnets []string
	// Tags are added to the instances and the Auto Scaling group, and OmitTags are default keys to leave off them.
	Tags     Tags
	OmitTags []string

	// Template and Version are the user's launch template of a managed or self-managed pool, as in [TemplateRef].
	Template, Version string
	// RemoteAccess gives a managed pool without a template the group that opens port 22 to the world.
	RemoteAccess bool
	// Overrides give a self-managed pool a mixed instances policy. Nodes launch from Template and from each
	// override in turn. An override without an ID changes only the instance type.
	Overrides []TemplateRef
	// LaunchConfiguration puts the Groups of a self-managed pool in a launch configuration, not a template.
	LaunchConfiguration bool
	// TargetGroups, by ARN, and ClassicBalancers, by name, are attached to the Auto Scaling group.
	TargetGroups, ClassicBalancers []string
}

// Pool is a set of nodes that are launched alike.
type Pool struct {
	Name string
	// Nodes are those launched when the pool was created.
	Nodes []Node
	// ASG is the name of the Auto Scaling group of a managed or self-managed pool.
	ASG string
	// Template is the user's launch template, if any.
	Template string
	// EKSTemplate is the template that EKS made for a managed pool, which its nodes really launch from.
	EKSTemplate       string
	RemoteAccessGroup string

	cluster   *Cluster
	spec      PoolSpec
	tags      Tags
	hidden    bool
	sources   []launchSource // nodes launch from each in turn
	instances []*instance
	scaling   *scalingGroup
	managed   *nodegroup
}

// launchSource is a template version, a launch configuration, or bare groups.
type launchSource struct {
	template      *template
	version       string
	configuration string
	groups        []string
}

// Karpenter creates a Karpenter node pool. Its nodes name a launch template that is already deleted.
func (c *Cluster) Karpenter(name string, spec PoolSpec) *Pool {
	defer c.s.lock()()
	p := c.newPool(name, spec, Tags{
		c.Key: "owned", "eks:eks-cluster-name": c.Name,
		"karpenter.sh/nodepool": name, "karpenter.sh/nodeclaim": name, "karpenter.k8s.aws/ec2nodeclass": "default",
	})
	t := c.VPC.addTemplate("karpenter.k8s.aws/"+strconv.FormatUint(c.s.unique(), 10), TemplateData{Groups: spec.Groups})
	c.s.templates.remove(t.id)
	return p.start(launchSource{template: t})
}

// AutoMode creates an Auto Mode node pool. Its instances, interfaces and template are left out of listings that
// do not set IncludeManagedResources, and its instances lack the cluster tag.
func (c *Cluster) AutoMode(name string, spec PoolSpec) *Pool {
	defer c.s.lock()()
	c.state.autoMode = true
	if (name == "general-purpose" || name == "system") && !slices.Contains(c.state.NodePools, name) {
		c.state.NodePools = append(c.state.NodePools, name)
	}
	p := c.newPool(name, spec, Tags{
		"eks:eks-cluster-name": c.Name, "eks:kubernetes-node-pool-name": name, "eks:kubernetes-node-class-name": "default",
	})
	if len(spec.Groups) == 0 {
		spec.Groups = []string{c.Primary}
	}
	t := c.VPC.addTemplate("eks-auto-"+c.s.newUUID(), TemplateData{Groups: spec.Groups})
	p.hidden, t.hidden = true, true
	return p.start(launchSource{template: t})
}

// Standalone creates nodes that belong to no Auto Scaling group or controller. The name is their Name tag.
func (c *Cluster) Standalone(name string, spec PoolSpec) *Pool {
	defer c.s.lock()()
	return c.newPool(name, spec, Tags{c.Key: "owned", "Name": name}).start(launchSource{groups: slices.Clone(spec.Groups)})
}

// Launch adds nodes with what the pool would launch now, and returns them.
func (p *Pool) Launch(count int) []Node {
	defer p.cluster.s.lock()()
	return p.launch(count)
}

// InstanceIDs returns the sorted IDs of the pool's nodes that are not terminated.
func (p *Pool) InstanceIDs() []string {
	defer p.cluster.s.lock()()
	ids := []string{}
	for _, node := range p.live() {
		ids = append(ids, node.id)
	}
	slices.Sort(ids)
	return ids
}

// Delete terminates the pool's nodes, and deletes its node group and Auto Scaling group.
func (p *Pool) Delete() {
	defer p.cluster.s.lock()()
	p.remove()
}

func (c *Cluster) newPool(name string, spec PoolSpec, tags Tags) *Pool {
	spec.Subnets, spec.OmitTags = subnetsOr(spec.Subnets, c.state.Subnets), slices.Clone(spec.OmitTags)
	p := &Pool{Name: name, cluster: c, spec: spec, tags: merged(withoutKeys(tags, spec.OmitTags), spec.Tags)}
	c.state.pools = append(c.state.pools, p)
	return p
}

func (p *Pool) start(sources ...launchSource) *Pool {
	p.sources = sources
	p.Nodes = p.launch(p.spec.Nodes)
	return p
}

func (p *Pool) live() []*instance {
	return slices.DeleteFunc(slices.Clone(p.instances), func(node *instance) bool { return node.state == terminated })
}

func (p *Pool) remove() {
	c := p.cluster
	for _, node := range p.instances {
		c.s.terminate(node)
	}
	if p.scaling != nil {
		c.s.scalingGroups.remove(p.scaling.arn)
	}
	c.s.templates.remove(p.EKSTemplate)
	if g := c.s.groups.get(p.RemoteAccessGroup); g != nil {
		c.s.deleteGroup(g)
	}
	c.state.pools = without(c.state.pools, p)
}

// launchPlan is a launchSource resolved at one moment. Its nodes share its tags.
type launchPlan struct {
	source     launchSource
	interfaces []TemplateInterface
	tags       Tags
}

func (p *Pool) plan(source launchSource) launchPlan {
	data, system := TemplateData{Groups: source.groups}, Tags{"aws:eks:cluster-name": p.cluster.Name}
	if t := source.template; t != nil {
		number := t.mustResolve(source.version)
		data, source.version = t.versions[number-1], strconv.Itoa(number)
		system["aws:ec2launchtemplate:id"], system["aws:ec2launchtemplate:version"] = t.id, source.version
	}
	if p.ASG != "" {
		system["aws:autoscaling:groupName"] = p.ASG
	}
	return launchPlan{source, p.cluster.VPC.interfacesOf(data), merged(withoutKeys(system, p.spec.OmitTags), p.tags)}
}

func (p *Pool) launch(count int) []Node {
	if count == 0 {
		return nil
	}
	var plans []launchPlan
	for _, source := range p.launchSources() {
		plans = append(plans, p.plan(source))
	}
	nodes := make([]Node, count)
	for i := range nodes {
		nodes[i] = p.launchOne(plans[len(p.instances)%len(plans)])
	}
	return nodes
}

func (p *Pool) launchOne(plan launchPlan) Node {
	s := p.cluster.s
	node := &instance{
		id: s.newID("i"), state: "running", cluster: p.cluster, hidden: p.hidden, source: plan.source,
		subnet: s.subnets.must(p.spec.Subnets[len(p.instances)%len(p.spec.Subnets)]),
	}
	node.tags.force(plan.tags)
	for _, spec := range plan.interfaces {
		eni := node.attach(InterfaceSpec{Groups: spec.Groups}, addressesPerInterface)
		eni.card, eni.device = spec.Card, spec.Device
	}
	// EC2 gives no public address to an instance that launches with several interfaces.
	if *cmp.Or(plan.interfaces[0].PublicIP, &node.subnet.mapPublicIP) && len(node.interfaces) == 1 {
		node.interfaces[0].public = s.newPublicIP()
	}
	for range p.spec.Secondary {
		node.attachSecondary(nil)
	}
	s.instances.add(node.id, node)
	p.instances = append(p.instances, node)

	launched := Node{ID: node.id, Interface: node.interfaces[0].id}
	for _, eni := range node.interfaces[1:] {
		launched.Secondary = append(launched.Secondary, eni.id)
	}
	return launched
}

// userTemplate returns the spec's template, or makes one that names the spec's groups.
func (p *Pool) userTemplate() launchSource {
	c := p.cluster
	p.Template = p.spec.Template
	if p.Template == "" {
		p.Template = c.VPC.addTemplate(c.Name+"-"+p.Name, TemplateData{Groups: p.spec.Groups}).id
	}
	return launchSource{template: c.s.templates.must(p.Template), version: cmp.Or(p.spec.Version, "$Default")}
}
