package sandbox

import (
	"cmp"
	"fmt"
)

// Controller is something in a cluster that makes load balancers.
type Controller int

// The controllers.
const (
	// LoadBalancerController is the AWS Load Balancer Controller.
	LoadBalancerController Controller = iota
	// AutoModeController is the one built into Auto Mode.
	AutoModeController
	// LegacyController is cloud-provider-aws, which makes classic balancers.
	LegacyController
)

// ExposeSpec describes what a controller is asked to expose. The zero value is an ALB of the AWS Load Balancer
// Controller, with a target group on port 80 that has no targets.
type ExposeSpec struct {
	Controller Controller
	// Type is Application by default. The legacy controller makes a classic balancer whatever it says.
	Type BalancerType
	// TargetsGroup is the security group on the targets, in which the controller admits the balancer; none by default.
	TargetsGroup       string
	Port               int
	Targets            []Target
	DeletionProtection bool
	// NoBalancer leaves only the groups and the rule, as after a deletion that stopped halfway.
	NoBalancer bool
}

// Exposed is what a controller made for one Ingress or Service.
type Exposed struct {
	Balancer
	// TargetGroup is an ARN. A classic balancer has none.
	TargetGroup string
	// Frontend admits the clients. Backend is the group that the rule names: one for the whole cluster, or Frontend
	// itself with the legacy controller.
	Frontend, Backend string
	// Rule is the ID of the rule in TargetsGroup.
	Rule string
}

// Expose creates what a controller would for an Ingress or Service of this name, with the controller's names and tags.
func (c *Cluster) Expose(name string, spec ExposeSpec) Exposed {
	s, v := c.s, c.VPC
	defer s.lockAside()()
	spec.Port = cmp.Or(spec.Port, 80)
	var frontend, backend *group
	var tags Tags
	var admit Rule
	if spec.Controller == LegacyController {
		tags = Tags{c.Key: "owned", "kubernetes.io/service-name": "default/" + name}
		description := "Security group for Kubernetes ELB %s (default/" + name + ")"
		name, spec.Type = fmt.Sprintf("a%015x%016x", s.unique()>>4, s.unique()), Classic
		frontend = v.addGroup("k8s-elb-"+name, fmt.Sprintf(description, name), Tags{c.Key: "owned"})
		backend, admit = frontend, Ingress(AllProtocols, -1, -1, frontend.id)
	} else {
		clusterKey := either(spec.Controller == AutoModeController, "eks:eks-cluster-name", "elbv2.k8s.aws/cluster")
		stackKey := either(spec.Type == Network, "service.", "ingress.") +
			either(spec.Controller == AutoModeController, "eks.amazonaws.com/stack", "k8s.aws/stack")
		tags = Tags{clusterKey: c.Name, stackKey: "default/" + name}
		name = fmt.Sprintf("k8s-default-%.8s-%010x", name, s.unique()>>24)
		frontend, backend = v.addGroup(name, "[k8s] Managed SecurityGroup for LoadBalancer", tags), c.backendGroup(clusterKey)
		admit = Ingress("tcp", spec.Port, spec.Port, backend.id)
		admit.Description = "elbv2.k8s.aws/targetGroupBinding=shared"
	}
	s.addRule(frontend, Ingress("tcp", 80, 80, AnyIPv4))
	s.openEgress(frontend, v.net.ipv6)

	made := Exposed{Frontend: frontend.id, Backend: backend.id}
	if spec.TargetsGroup != "" {
		made.Rule = s.addRule(s.groups.must(spec.TargetsGroup), admit).ID
	}
	if spec.NoBalancer {
		return made
	}
	made.Balancer = v.addBalancer(name, BalancerSpec{
		Type: spec.Type, Groups: []string{frontend.id, backend.id}, Subnets: c.state.Subnets,
		DeletionProtection: spec.DeletionProtection, Tags: tags, Instances: either(spec.Type == Classic, spec.Targets, nil),
		Listeners: []Listener{{Port: 80, InstancePort: spec.Port}},
	})
	if spec.Type != Classic {
		made.TargetGroup = v.addTargetGroup(name, TargetGroupSpec{Balancer: made.ARN, Port: spec.Port, Targets: spec.Targets, Tags: tags})
	}
	return made
}

// backendGroup returns the group that all of one controller's balancers share, which it makes on first use.
func (c *Cluster) backendGroup(clusterKey string) *group {
	const resourceKey, backend = "elbv2.k8s.aws/resource", "backend-sg"
	existing := c.s.groups.where(func(g *group) bool {
		return g.net == c.VPC.net && g.tags.now[clusterKey] == c.Name && g.tags.now[resourceKey] == backend
	})
	if len(existing) > 0 {
		return existing[0]
	}
	g := c.VPC.addGroup(fmt.Sprintf("k8s-traffic-%s-%010x", c.Name, c.s.unique()>>24),
		"[k8s] Shared Backend SecurityGroup for LoadBalancer", Tags{clusterKey: c.Name, resourceKey: backend})
	c.s.openEgress(g, c.VPC.net.ipv6)
	return g
}
