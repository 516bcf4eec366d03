package traffic

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	"github.com/ekssg/terraform-provider-ekssg/internal/lists"
	"github.com/ekssg/terraform-provider-ekssg/internal/reach"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

func (a *atlas) namedBalancer(place Place) *End {
	var names topology.IDs
	for _, balancer := range a.survey.LoadBalancers {
		names = names.With(balancerPrefix + balancer.Name)
	}
	name := find(place.Name, names)
	for i, balancer := range a.survey.LoadBalancers {
		if balancerPrefix+balancer.Name == name {
			return a.balancer(&a.survey.LoadBalancers[i], a.interfaces(isBalancer))
		}
	}
	return a.missing(place, topology.PartLoadBalancers, names)
}

func isBalancer(iface *topology.Interface) bool {
	return iface.Role == topology.RoleLoadBalancer
}

// balancer finds a load balancer's interfaces among some. An NLB keeps its addresses, and an ALB takes new ones as it scales.
func (a *atlas) balancer(balancer *topology.LoadBalancer, among []*topology.Interface) *End {
	interfaces := slices.DeleteFunc(slices.Clone(among), func(iface *topology.Interface) bool { return !balancer.InterfaceIDs.Has(iface.ID) })
	sites := a.spread(site{groups: balancer.GroupIDs, anyReplyPort: true, public: perhapsPublic}, interfaces, balancer.SubnetIDs, false)
	if balancer.Network {
		pin(sites)
	}
	end := newEnd(LoadBalancerPlace, balancerPrefix+balancer.Name, sites)
	if len(balancer.GroupIDs) == 0 && slices.ContainsFunc(balancer.TargetGroups, func(g topology.TargetGroup) bool { return g.PreservesClientIP }) {
		end.caveat = end.Name + " has no security group and keeps its clients' addresses, so its own carry little but health checks, " +
			"and the targets must admit the clients' ranges too"
	}
	return end
}

// listener is a port on which a load balancer calls some of one pool's interfaces.
type listener struct {
	pool  string
	ports topology.Ports
	// fromClients is true for traffic that keeps the clients' addresses, and v6 for that to IPv6 targets.
	fromClients, v6 bool
}

// balancers adds the paths from each load balancer to those of its targets that are in the cluster.
func (b *builtIn) balancers() {
	if len(b.survey.LoadBalancers) == 0 {
		return
	}
	siteOf, interfaces := b.memberSites(), b.interfaces(isBalancer)
	for i := range b.survey.LoadBalancers {
		balancer := &b.survey.LoadBalancers[i]
		var order []listener
		sites, groups := map[listener][]*site{}, map[listener]topology.IDs{}
		for _, group := range balancer.TargetGroups {
			for _, member := range group.Members {
				s := siteOf[topology.Member{InstanceID: member.InstanceID, Address: member.Address}]
				if s == nil {
					continue
				}
				all := []listener{{s.owner, topology.OnePort(topology.TCP, cmp.Or(member.HealthPort, member.Port)), false, member.Address.Is6()}}
				for _, protocol := range group.Protocols {
					all = lists.AppendNew(all, listener{s.owner, topology.OnePort(protocol, member.Port), group.PreservesClientIP, member.Address.Is6()})
				}
				for _, l := range all {
					if sites[l] == nil {
						order = append(order, l)
					}
					if sites[l] = lists.AppendNew(sites[l], s); !groups[l].Has(group.Name) {
						groups[l] = groups[l].With(group.Name)
					}
				}
			}
		}
		from := b.balancer(balancer, interfaces)
		for _, l := range order {
			b.toListener(from, l, sites[l]).Services = groups[l]
		}
	}
}

func (b *builtIn) toListener(from *End, l listener, sites []*site) *Path {
	f := map[bool]family{false: ipv4, true: ipv6}[l.v6]
	to := newEnd(PoolPlace, l.pool, nil)
	for _, s := range sites {
		to.sites, to.GroupIDs = append(to.sites, s.narrowed(1-f, nil)), to.GroupIDs.With(s.groups...)
	}
	to.Pool, to.scope = b.pools[slices.IndexFunc(b.pools, func(p *End) bool { return p.Name == l.pool })].Pool, b.workloads
	if !l.fromClients {
		return b.add(from, to, l.ports, LoadBalancer)
	}
	return b.fromClients(from, to, l.ports)
}

// fromClients adds the path of traffic that keeps its clients' addresses. They may be anywhere, so it is blocked only
// if no rule admits any of them. A rule that names the load balancer's group admits them all.
func (b *builtIn) fromClients(balancer, to *End, ports topology.Ports) *Path {
	at := func(where spaces) *End {
		end := newEnd(LoadBalancerPlace, balancer.Name, []*site{{groups: balancer.GroupIDs, spaces: where}})
		end.scope = balancer
		return end
	}
	facesInternet := slices.ContainsFunc(balancer.sites, func(s *site) bool { return s.public == public })
	anywhere := subtract(publicAddresses, b.vpcRanges)
	if !facesInternet {
		anywhere = setOf(everyAddress[:]...)
		for _, s := range balancer.sites {
			if own := s.spaces[ipv4]; own != nil && own.extent == exact {
				anywhere = subtract(anywhere, own.set)
			}
		}
	}
	path := b.add(at(spacesOf(anywhere, unlocated)), to, ports, LoadBalancer)
	if path.Verdict == reach.Unknown {
		path.Outcome = Outcome{Notes: []string{"the traffic keeps its clients' addresses, so rules by address were not judged"}}
	}
	if path.Verdict != reach.Blocked {
		return path
	}
	if len(path.Missing) == 0 {
		path.Causes[0].Text = fmt.Sprintf("no ingress rule on %s allows %s from the clients of %s", b.survey.Groups.Labels(to.GroupIDs), ports, balancer.Name)
		path.Causes[0].Cure = fmt.Sprintf("%s keeps its clients' addresses, so admit the clients' ranges on %s in %s.", balancer.Name, ports, b.BestGroup(to.sites[0].groups))
	}
	if !facesInternet && b.judge(at(b.nowhere), to, ports).Verdict != reach.Blocked {
		path.excuse("its own addresses are admitted, which is enough for clients that come through PrivateLink")
	}
	return path
}

// memberSites finds the sites of the targets that are the cluster's nodes or pods. Its keys have no ports.
func (a *atlas) memberSites() map[topology.Member]*site {
	found := map[topology.Member]*site{}
	// The CNI delegates /28 and /80 prefixes, so a target's address names the only one that can hold it.
	byPrefix := map[netip.Prefix][]topology.Member{}
	for _, balancer := range a.survey.LoadBalancers {
		for _, group := range balancer.TargetGroups {
			for _, m := range group.Members {
				member := topology.Member{InstanceID: m.InstanceID, Address: m.Address}
				found[member] = nil
				if prefix, err := m.Address.Prefix(map[family]int{ipv4: 28, ipv6: 80}[familyOf(m.Address)]); err == nil && m.Address.IsValid() {
					byPrefix[prefix] = append(byPrefix[prefix], member)
				}
			}
		}
	}
	place := func(member topology.Member, s *site) {
		if _, wanted := found[member]; wanted {
			found[member] = s
		}
	}
	for _, s := range a.workloads.sites {
		for _, iface := range s.members {
			if s.workload == topology.NodeWorkload {
				place(topology.Member{InstanceID: iface.InstanceID}, s)
			}
			for _, address := range iface.Addresses {
				place(topology.Member{Address: address}, s)
			}
			for _, prefix := range iface.Delegated {
				for _, member := range byPrefix[prefix] {
					found[member] = s
				}
			}
		}
	}
	return found
}
