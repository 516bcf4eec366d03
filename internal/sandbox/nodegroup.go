package sandbox

import "strconv"

type nodegroup struct {
	status  string
	user    *template // nil without a launch template
	version int
	health  []HealthIssue
}

// Managed creates a managed node group with its Auto Scaling group and EKS's own launch template. That template
// copies the user's, or names the primary group if the user's names no group or there is none.
func (c *Cluster) Managed(name string, spec PoolSpec) *Pool {
	s := c.s
	defer s.lock()()
	p := c.newPool(name, spec, Tags{
		c.Key: "owned", "eks:cluster-name": c.Name, "eks:nodegroup-name": name,
		"k8s.io/cluster-autoscaler/enabled": "true", "k8s.io/cluster-autoscaler/" + c.Name: "owned",
	})
	p.managed = &nodegroup{status: "ACTIVE"}
	if spec.Template != "" || len(spec.Groups) > 0 {
		p.managed.user = p.userTemplate().template
		p.managed.setVersion(spec.Version)
	}
	uuid := s.newUUID()
	if spec.RemoteAccess {
		if p.managed.user != nil {
			panic("sandbox: a node group cannot have both remote access and a launch template")
		}
		g := c.VPC.addGroup("eks-remoteAccess-"+uuid, "Security group for all nodes in the nodeGroup to allow SSH access", nil)
		s.addRule(g, Ingress("tcp", 22, 22, "0.0.0.0/0"))
		s.openEgress(g, false)
		p.RemoteAccessGroup = g.id
	}
	own := c.VPC.addTemplate("eks-"+uuid, p.managedData())
	p.EKSTemplate = own.id
	p.addScalingGroup("eks-" + name + "-" + uuid)
	p.scaling.overrides = []launchSource{{}}
	return p.start(launchSource{template: own, version: "1"})
}

// SetStatus sets the status of a managed node group, such as "UPDATING".
func (p *Pool) SetStatus(status string) {
	defer p.cluster.s.lock()()
	p.managed.status = status
}

// setVersion pins a number: unlike Auto Scaling, EKS resolves $Latest and $Default once.
func (n *nodegroup) setVersion(version string) { n.version = n.user.mustResolve(version) }

// copyVersion adds the node group's current data to EKS's template, and returns the new version.
func (p *Pool) copyVersion() string {
	return strconv.Itoa(p.sources[0].template.addVersion(p.managedData()))
}

func (p *Pool) managedData() TemplateData {
	if n := p.managed; n.user != nil && n.user.versions[n.version-1].namesGroups() {
		return n.user.versions[n.version-1]
	}
	groups := []string{p.cluster.Primary}
	if p.RemoteAccessGroup != "" {
		groups = append(groups, p.RemoteAccessGroup)
	}
	return TemplateData{Interfaces: []TemplateInterface{{Groups: groups}}}
}
