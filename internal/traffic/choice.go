package traffic

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/ekssg/terraform-provider-ekssg/internal/lists"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

// standing is how well a group serves for one end.
type standing struct {
	id string
	// unfit is higher the more reason there is never to use the group, and objection is that reason.
	unfit     int
	objection string
	named     bool
	// strangers counts the interfaces beyond the end and the cluster that carry the group, and stranger is one of them.
	strangers int
	stranger  *topology.Interface
	// clusters are the other clusters that it is tagged for, and siblings this cluster's parts beyond the end that carry it.
	clusters, siblings topology.IDs
	// covers counts the end's sites that carry it.
	covers int
}

func (a *atlas) standing(end *End, id string) standing {
	named := end.Kind == GroupPlace && end.Name == id
	end = cmp.Or(end.scope, end)
	if s, known := end.standings[id]; known {
		return s
	}
	group, visible := a.survey.Groups[id]
	s := standing{id: id, named: named, clusters: group.Tags.Clusters().Without(topology.IDs{a.survey.Cluster.Name}), siblings: a.owners[id]}
	switch {
	case group.IsFirewallManaged():
		s.unfit, s.objection = 3, group.Label()+" belongs to Firewall Manager"
	case group.IsControllerMade():
		s.unfit, s.objection = 2, group.Label()+" belongs to a load balancer controller"
	case group.IsVPCDefault() && !named:
		s.unfit, s.objection = 1, group.Label()+" is the VPC's default group"
	case !visible:
		s.unfit = 1
	}
	inScope := map[string]bool{}
	for _, site := range end.sites {
		if !site.groups.Has(id) {
			continue
		}
		s.covers++
		if s.siblings.Has(site.owner) {
			s.siblings = s.siblings.Without(topology.IDs{site.owner})
		}
		for _, iface := range site.members {
			if site.owner == "" {
				inScope[iface.ID] = true
			}
		}
	}
	for _, iface := range a.outsiders[id] {
		if !inScope[iface.ID] {
			s.strangers, s.stranger = s.strangers+1, cmp.Or(s.stranger, iface)
		}
	}
	if end.standings == nil {
		end.standings = map[string]standing{}
	}
	end.standings[id] = s
	return s
}

// beyond says what else carries the group, or "".
func (s standing) beyond() string {
	var others []string
	if len(s.siblings) > 0 {
		others = append(others, s.siblings.Brief())
	}
	if s.strangers > 0 {
		others = append(others, fmt.Sprintf("%s, such as %s (%s)", topology.Count(s.strangers, "other interface"), s.stranger.ID, s.stranger.Role))
	}
	if len(s.clusters) > 0 {
		others = append(others, "cluster "+s.clusters.Brief())
	}
	if len(others) == 0 {
		return ""
	}
	return s.id + " also serves " + strings.Join(others, " and ")
}

func falseFirst(x, y bool) int {
	switch {
	case x == y:
		return 0
	case y:
		return -1
	}
	return 1
}

// choose is the one choice of "which group": of ids, the one that opens least beyond the end and covers most of it.
// Among equals it takes one for which familiar is true, then any but the primary, which EKS may rewrite.
func (a *atlas) choose(end *End, ids topology.IDs, familiar func(id string) bool) standing {
	standings := make([]standing, len(ids))
	for i, id := range ids {
		standings[i] = a.standing(end, id)
	}
	primary, tag := a.survey.Cluster.PrimaryID, topology.ClusterTag(a.survey.Cluster.Name)
	return slices.MinFunc(standings, func(x, y standing) int {
		return cmp.Or(
			cmp.Compare(x.unfit, y.unfit), falseFirst(y.named, x.named),
			cmp.Compare(x.strangers+len(x.clusters), y.strangers+len(y.clusters)), cmp.Compare(len(x.siblings), len(y.siblings)),
			cmp.Compare(y.covers, x.covers), falseFirst(familiar(y.id), familiar(x.id)), falseFirst(x.id == primary, y.id == primary),
			falseFirst(a.survey.Groups[y.id].Tags.Has(tag), a.survey.Groups[x.id].Tags.Has(tag)))
	})
}

func unfamiliar(string) bool { return false }

// BestGroup returns that one of some nodes' groups which best stands for the cluster's pools, or "" if there is none.
func (n *Network) BestGroup(ids topology.IDs) string {
	if len(ids) == 0 {
		return ""
	}
	return n.choose(n.workloads, ids, unfamiliar).id
}

// Strangers says what a group serves besides this cluster's control plane, nodes and pods. It is "" when there is nothing.
func (n *Network) Strangers(groupID string) string {
	s := n.standing(n.workloads, groupID)
	s.siblings = nil
	return s.beyond()
}

// missingRules proposes nothing for a group whose rules are not known, since the rule may be there already.
func (t *trial) missingRules(ownEnd *End, own *site, peerEnd *End, peer *site, f family, direction topology.Direction) []MissingRule {
	if i := slices.IndexFunc(t.Missing, func(m MissingRule) bool {
		return m.Direction == direction && own.groups.Has(m.GroupID) && peer.groups.Has(m.PeerID)
	}); i >= 0 {
		return t.Missing[i : i+1]
	}
	candidates := own.groups.Where(func(id string) bool {
		_, readable := t.variant.Rules[id]
		return readable
	})
	if len(candidates) == 0 {
		return nil
	}
	if direction == topology.Egress && candidates.Has(t.variant.EgressOn) {
		candidates = topology.IDs{t.variant.EgressOn}
	}
	home := t.choose(ownEnd, candidates, func(id string) bool {
		return slices.ContainsFunc(t.variant.Rules[id], func(r topology.Rule) bool { return r.Direction == direction && peer.groups.Has(r.PeerID) })
	})
	rule := MissingRule{Permission: topology.Permission{GroupID: home.id, Direction: direction, Ports: t.ports}, Objection: home.objection, Beyond: home.beyond()}

	cidrs := ofFamily(peerEnd.cidrs, f)
	switch list := t.survey.PrefixLists[peerEnd.listID]; {
	case peerEnd.listID != "" && list.IPv6 == (f == ipv6):
		rule.PrefixListID = peerEnd.listID
		return []MissingRule{rule}
	case len(cidrs) > 0:
	case len(peer.groups) > 0:
		// An interface that keeps its address is better named by that than by a group that ought not to be used.
		if named := t.choose(peerEnd, peer.groups, unfamiliar); named.objection == "" || peer.spaces[f].extent != exact {
			rule.PeerID, rule.Objection = named.id, cmp.Or(rule.Objection, named.objection)
			rule.Beyond = strings.Trim(strings.Join(lists.AppendNew([]string{rule.Beyond}, named.beyond()), "; "), "; ")
			return []MissingRule{rule}
		}
		fallthrough
	case peer.spaces[f].extent != unlocated:
		cidrs = peer.spaces[f].prefixes
	}
	return byCIDR(rule, cidrs)
}

func byCIDR(rule MissingRule, cidrs []netip.Prefix) []MissingRule {
	rules := make([]MissingRule, len(cidrs))
	for i, cidr := range cidrs {
		rules[i] = rule
		rules[i].CIDR = cidr
	}
	return rules
}
