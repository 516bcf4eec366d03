package sandbox

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"time"
)

// BalancerType is a kind of load balancer.
type BalancerType string

// The kinds of load balancer. Only the older of the two APIs knows classic ones.
const (
	Application BalancerType = "application"
	Network     BalancerType = "network"
	Classic     BalancerType = "classic"
)

// BalancerSpec describes a load balancer. The zero value is an active internal ALB with the VPC's default group and
// an interface in each of the VPC's subnets. An NLB without Groups has none.
type BalancerSpec struct {
	Type               BalancerType
	Groups, Subnets    []string
	InternetFacing     bool
	DeletionProtection bool
	Tags               Tags
	// Instances are registered with a classic balancer. One is InService while it runs, unless it has a State.
	Instances []Target
	// Listeners are one on port 80 by default.
	Listeners []Listener
	// HealthCheck is a classic balancer's, such as "HTTP:10256/healthz"; by default TCP to the first instance port.
	HealthCheck string
	// ExemptPrivateLink makes an NLB's groups pass whatever comes through PrivateLink.
	ExemptPrivateLink bool
}

// Balancer is a load balancer.
type Balancer struct {
	// ARN identifies a classic balancer too, for [Server.Exists], although its API has only names.
	Name, ARN  string
	DNSName    string
	Interfaces []string
}

type balancer struct {
	resident
	Balancer
	spec    BalancerSpec
	subnets []*subnet
}

// TargetGroupSpec describes a target group.
type TargetGroupSpec struct {
	// Balancer is the ARN of the balancer whose listener forwards here, if any does.
	Balancer string
	// Protocol is "TCP" behind an NLB and otherwise "HTTP" by default, and Port is 80.
	Protocol string
	Port     int
	// HealthCheckPort is the traffic port by default.
	HealthCheckPort int
	// TargetType is "ip" by default if the first target is an address, and otherwise "instance".
	TargetType string
	Targets    []Target
	// Attributes override AWS's defaults, such as that of "preserve_client_ip.enabled".
	Attributes map[string]string
	Tags       Tags
}

// Target is an instance ID or an address. Port is the target group's by default, and State is "healthy"
// unless the instance has stopped running or the balancer has not enabled its zone.
type Target struct {
	ID    string
	Port  int
	State string
}

type targetGroup struct {
	resident
	TargetGroupSpec
	name, arn string
}

// defaultLinger is how long a deleted balancer's interfaces stay.
const defaultLinger = 30 * time.Second

// Balancer creates a load balancer with its interfaces.
func (v *VPC) Balancer(name string, spec BalancerSpec) Balancer {
	defer v.s.lockAside()()
	return v.addBalancer(name, spec)
}

// TargetGroup creates a target group and returns its ARN.
func (v *VPC) TargetGroup(name string, spec TargetGroupSpec) string {
	defer v.s.lockAside()()
	return v.addTargetGroup(name, spec)
}

// SetTargets replaces the targets of a target group.
func (s *Server) SetTargets(arn string, targets ...Target) {
	defer s.lock()()
	s.targetGroups.must(arn).Targets = slices.Clone(targets)
}

// SetLinger sets how long the interfaces of a balancer deleted through the API stay in use; 30 seconds at first.
func (s *Server) SetLinger(linger time.Duration) {
	defer s.lock()()
	s.linger = linger
}

func (v *VPC) addBalancer(name string, spec BalancerSpec) Balancer {
	s := v.s
	spec.Type, spec.Tags = cmp.Or(spec.Type, Application), merged(spec.Tags)
	eni := InterfaceSpec{Requester: "amazon-elb", Groups: spec.Groups}
	path := name
	switch spec.Type {
	case Application:
		path = fmt.Sprintf("app/%s/%016x", name, s.unique())
	case Network:
		path = fmt.Sprintf("net/%s/%016x", name, s.unique())
		eni.Type, eni.Requester, eni.NoGroups = "network_load_balancer", awsServiceAccount, len(spec.Groups) == 0
	}
	if !eni.NoGroups {
		spec.Groups = sortedIDs(v.groupsOrDefault(spec.Groups))
	}
	lb := &balancer{resident: resident{v.at, v.net}, spec: spec}
	lb.Name, lb.ARN = name, v.at.arn(loadBalancing, "loadbalancer/"+path)
	lb.DNSName = either(spec.Type == Network, name+"-0123456789abcdef.elb."+v.at.region,
		either(spec.InternetFacing, "", "internal-")+name+"-1234567890."+v.at.region+".elb") + ".amazonaws.com"
	for _, id := range subnetsOr(spec.Subnets, v.Subnets) {
		eni.Subnet, eni.Description = id, "ELB "+path
		added := v.addInterface(eni, 1)
		if spec.InternetFacing {
			added.public = s.newPublicIP()
		}
		lb.subnets, lb.Interfaces = append(lb.subnets, added.subnet), append(lb.Interfaces, added.id)
	}
	s.balancers.add(lb.ARN, lb)
	return Balancer{lb.Name, lb.ARN, lb.DNSName, slices.Clone(lb.Interfaces)}
}

func (v *VPC) addTargetGroup(name string, spec TargetGroupSpec) string {
	s := v.s
	behindNLB := spec.Balancer != "" && s.balancers.must(spec.Balancer).spec.Type == Network
	spec.Protocol, spec.Port = cmp.Or(spec.Protocol, either(behindNLB, "TCP", "HTTP")), cmp.Or(spec.Port, 80)
	if spec.TargetType == "" {
		spec.TargetType = either(len(spec.Targets) > 0 && isAddress(spec.Targets[0].ID), "ip", "instance")
	}
	defaults := Tags{"deregistration_delay.timeout_seconds": "300"}
	if !spec.speaksHTTP() {
		optional := spec.TargetType == "ip" && (spec.Protocol == "TCP" || spec.Protocol == "TLS")
		defaults["preserve_client_ip.enabled"] = strconv.FormatBool(!optional)
	}
	spec.Targets, spec.Tags, spec.Attributes = slices.Clone(spec.Targets), merged(spec.Tags), merged(defaults, spec.Attributes)
	tg := &targetGroup{resident{v.at, v.net}, spec, name, v.at.arn(loadBalancing, fmt.Sprintf("targetgroup/%s/%016x", name, s.unique()))}
	s.targetGroups.add(tg.arn, tg)
	return tg.arn
}

func (spec TargetGroupSpec) speaksHTTP() bool {
	return spec.Protocol == "HTTP" || spec.Protocol == "HTTPS"
}

func isAddress(text string) bool {
	_, err := netip.ParseAddr(text)
	return err == nil
}

// deleteBalancer frees the target groups at once, since the listeners go with it, but not the interfaces.
func (s *Server) deleteBalancer(lb *balancer) {
	s.balancers.remove(lb.ARN)
	for _, tg := range s.targetGroups.where(func(tg *targetGroup) bool { return tg.Balancer == lb.ARN }) {
		tg.Balancer = ""
	}
	s.later(s.linger, func() {
		for _, id := range lb.Interfaces {
			s.removeInterface(id)
		}
	})
}
