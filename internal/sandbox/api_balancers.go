package sandbox

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
)

const (
	// loadBalancing is the service name of both load balancer APIs, which only their versions tell apart.
	loadBalancing  = "elasticloadbalancing"
	classicVersion = "2012-06-01"

	maxBalancerNames = 20
)

var balancerPages = pageLimits{min: 1, max: 400, byDefault: 400}

func balancerNotFound(string) *apiError {
	return refuse("LoadBalancerNotFound", "One or more load balancers not found")
}

func targetGroupNotFound(string) *apiError {
	return refuse("TargetGroupNotFound", "One or more target groups not found")
}

// balancersOf returns the caller's balancers that the API of the call knows.
func (s *Server) balancersOf(r *request) []*balancer {
	return s.balancers.where(func(lb *balancer) bool { return lb.owner == r.scope() && (lb.spec.Type == Classic) == r.Classic })
}

func (s *Server) balancerAt(r *request, arn string) (*balancer, *apiError) {
	if lb := s.balancers.get(arn); lb != nil && lb.owner == r.scope() && (lb.spec.Type == Classic) == r.Classic {
		return lb, nil
	}
	return nil, balancerNotFound(arn)
}

func (s *Server) targetGroupAt(r *request, arn string) (*targetGroup, *apiError) {
	if tg := s.targetGroups.get(arn); tg != nil && tg.owner == r.scope() {
		return tg, nil
	}
	return nil, targetGroupNotFound(arn)
}

// batch returns a list parameter that may name at most 20 things.
func (r *request) batch(name string) ([]string, *apiError) {
	values := r.args.texts(name)
	if len(values) > maxBalancerNames {
		return nil, r.invalidValue("You cannot specify more than %d values in %s", maxBalancerNames, name)
	}
	return values, nil
}

// narrowed keeps the items that a list parameter names, if it names any. One unknown name fails the call.
func narrowed[T any](r *request, items []T, name string, key func(T) string, missing func(string) *apiError) ([]T, *apiError) {
	if _, err := r.batch(name); err != nil {
		return nil, err
	}
	return selector[T]{idParam: name, id: key, notFound: missing}.apply(r, items)
}

func (s *Server) describeLoadBalancers(r *request) *apiError {
	return s.xmlPage(r, "LoadBalancers", balancerPages, func() (listing, *apiError) {
		found, err := narrowed(r, s.balancersOf(r), "LoadBalancerArns", func(lb *balancer) string { return lb.ARN }, balancerNotFound)
		if err == nil {
			found, err = narrowed(r, found, "Names", func(lb *balancer) string { return lb.Name }, balancerNotFound)
		}
		return shuffled(s, found, (*body).balancer), err
	})
}

func (b *body) balancer(lb *balancer) {
	b.balancerCore(lb)
	b.text("LoadBalancerArn", lb.ARN)
	b.text("VpcId", lb.net.id)
	b.text("Type", string(lb.spec.Type))
	b.text("IpAddressType", either(lb.net.ipv6, "dualstack", "ipv4"))
	if lb.spec.ExemptPrivateLink {
		b.text("EnforceSecurityGroupInboundRulesOnPrivateLinkTraffic", "off")
	}
	b.raw("<State><Code>active</Code></State>")
	writeList(b, "AvailabilityZones", "member", lb.subnets, func(sub *subnet) {
		b.text("SubnetId", sub.id)
		b.text("ZoneName", sub.zone)
	})
}

// balancerCore writes what both APIs say about a balancer.
func (b *body) balancerCore(lb *balancer) {
	b.text("LoadBalancerName", lb.Name)
	b.text("DNSName", lb.DNSName)
	b.text("Scheme", either(lb.spec.InternetFacing, "internet-facing", "internal"))
	b.text("CreatedTime", timestamp)
	if len(lb.spec.Groups) > 0 {
		b.texts("SecurityGroups", "member", lb.spec.Groups)
	}
}

func (s *Server) describeTargetGroups(r *request) *apiError {
	return s.xmlPage(r, "TargetGroups", balancerPages, func() (listing, *apiError) {
		arn := r.args.text("LoadBalancerArn")
		if _, err := s.balancerAt(r, arn); arn != "" && err != nil {
			return listing{}, err
		}
		found := s.targetGroups.where(func(tg *targetGroup) bool { return tg.owner == r.scope() && (arn == "" || tg.Balancer == arn) })
		found, err := narrowed(r, found, "TargetGroupArns", func(tg *targetGroup) string { return tg.arn }, targetGroupNotFound)
		return shuffled(s, found, (*body).targetGroup), err
	})
}

func (b *body) targetGroup(tg *targetGroup) {
	b.text("TargetGroupArn", tg.arn)
	b.text("TargetGroupName", tg.name)
	b.text("VpcId", tg.net.id)
	b.text("Protocol", tg.Protocol)
	b.number("Port", tg.Port)
	b.text("TargetType", tg.TargetType)
	b.text("IpAddressType", either(len(tg.Targets) > 0 && strings.Contains(tg.Targets[0].ID, ":"), "ipv6", "ipv4"))
	b.flag("HealthCheckEnabled", true)
	b.text("HealthCheckProtocol", either(tg.speaksHTTP(), tg.Protocol, "TCP"))
	b.text("HealthCheckPort", either(tg.HealthCheckPort == 0, "traffic-port", strconv.Itoa(tg.HealthCheckPort)))
	b.texts("LoadBalancerArns", "member", either(tg.Balancer == "", nil, []string{tg.Balancer}))
}

func (s *Server) describeTargetHealth(r *request) *apiError {
	tg, err := s.targetGroupAt(r, r.args.text("TargetGroupArn"))
	if err != nil {
		return err
	}
	b := r.out
	writeList(b, "TargetHealthDescriptions", "member", tg.Targets, func(target Target) {
		port := cmp.Or(target.Port, tg.Port)
		b.in("Target", func() {
			b.text("Id", target.ID)
			b.number("Port", port)
		})
		b.number("HealthCheckPort", cmp.Or(tg.HealthCheckPort, port))
		state, reason := s.targetHealth(tg, target)
		b.in("TargetHealth", func() {
			b.text("State", state)
			b.nonEmpty("Reason", reason)
		})
	})
	return nil
}

// pairs writes tags or attributes.
func (b *body) pairs(name string, pairs map[string]string) {
	writeList(b, name, "member", slices.Sorted(maps.Keys(pairs)), func(key string) {
		b.text("Key", key)
		b.defaulted("Value", pairs[key], "")
	})
}

func (s *Server) describeBalancerTags(r *request) *apiError {
	arns, err := r.batch("ResourceArns")
	if err != nil {
		return err
	}
	if len(arns) == 0 {
		return r.invalidValue("A resource ARN must be specified")
	}
	tags := map[string]Tags{}
	for _, arn := range arns {
		if tags[arn], err = s.tagsAt(r, arn); err != nil {
			return err
		}
	}
	writeList(r.out, "TagDescriptions", "member", slices.Sorted(maps.Keys(tags)), func(arn string) {
		r.out.text("ResourceArn", arn)
		r.out.pairs("Tags", tags[arn])
	})
	return nil
}

func (s *Server) tagsAt(r *request, arn string) (Tags, *apiError) {
	if strings.Contains(arn, ":targetgroup/") {
		tg, err := s.targetGroupAt(r, arn)
		if err != nil {
			return nil, err
		}
		return tg.Tags, nil
	}
	lb, err := s.balancerAt(r, arn)
	if err != nil {
		return nil, err
	}
	return lb.spec.Tags, nil
}

func (s *Server) describeLoadBalancerAttributes(r *request) *apiError {
	lb, err := s.balancerAt(r, r.args.text("LoadBalancerArn"))
	if err == nil {
		r.out.pairs("Attributes", map[string]string{
			"access_logs.s3.enabled": "false", "deletion_protection.enabled": strconv.FormatBool(lb.spec.DeletionProtection),
		})
	}
	return err
}

func (s *Server) describeTargetGroupAttributes(r *request) *apiError {
	tg, err := s.targetGroupAt(r, r.args.text("TargetGroupArn"))
	if err == nil {
		r.out.pairs("Attributes", tg.Attributes)
	}
	return err
}

// deleteLoadBalancer succeeds for a balancer that does not exist, as both APIs document.
func (s *Server) deleteLoadBalancer(r *request) *apiError {
	named := r.args.text(either(r.Classic, "LoadBalancerName", "LoadBalancerArn"))
	if named == "" {
		return r.invalidValue("A load balancer must be specified")
	}
	lb, missing := s.balancerAt(r, either(r.Classic, classicARN(r, named), named))
	switch {
	case missing != nil:
	case lb.spec.DeletionProtection && !r.Classic:
		return refuse("OperationNotPermitted", "Load balancer '%s' cannot be deleted because deletion protection is enabled", lb.ARN)
	default:
		s.deleteBalancer(lb)
	}
	return nil
}

func (s *Server) deleteTargetGroup(r *request) *apiError {
	tg, missing := s.targetGroupAt(r, r.args.text("TargetGroupArn"))
	switch {
	case missing != nil:
	case tg.Balancer != "":
		return refuse("ResourceInUse", "Target group '%s' is currently in use by a listener or a rule", tg.arn)
	default:
		s.targetGroups.remove(tg.arn)
	}
	return nil
}

func classicARN(r *request, name string) string {
	return r.scope().arn(loadBalancing, "loadbalancer/"+name)
}

func (s *Server) namedClassics(r *request) ([]*balancer, *apiError) {
	return narrowed(r, s.balancersOf(r), "LoadBalancerNames", func(lb *balancer) string { return lb.Name }, balancerNotFound)
}

func (s *Server) describeClassicBalancers(r *request) *apiError {
	return s.xmlPage(r, "LoadBalancerDescriptions", balancerPages, func() (listing, *apiError) {
		found, err := s.namedClassics(r)
		return shuffled(s, found, func(b *body, lb *balancer) {
			b.balancerCore(lb)
			b.text("VPCId", lb.net.id)
			writeList(b, "Subnets", "member", lb.subnets, func(sub *subnet) { b.raw(sub.id) })
			writeList(b, "AvailabilityZones", "member", lb.subnets, func(sub *subnet) { b.raw(sub.zone) })
			b.classicListeners(lb)
			writeList(b, "Instances", "member", lb.spec.Instances, func(target Target) { b.text("InstanceId", target.ID) })
		}), err
	})
}

func (s *Server) describeInstanceHealth(r *request) *apiError {
	lb, err := s.balancerAt(r, classicARN(r, r.args.text("LoadBalancerName")))
	if err != nil {
		return err
	}
	writeList(r.out, "InstanceStates", "member", lb.spec.Instances, func(target Target) {
		node := s.instances.get(target.ID)
		r.out.text("InstanceId", target.ID)
		r.out.text("State", cmp.Or(target.State, either(node != nil && node.state == "running", "InService", "OutOfService")))
	})
	return nil
}

func (s *Server) describeClassicTags(r *request) *apiError {
	if len(r.args.list("LoadBalancerNames")) == 0 {
		return r.invalidValue("A load balancer name must be specified")
	}
	found, err := s.namedClassics(r)
	writeList(r.out, "TagDescriptions", "member", found, func(lb *balancer) {
		r.out.text("LoadBalancerName", lb.Name)
		r.out.pairs("Tags", lb.spec.Tags)
	})
	return err
}
