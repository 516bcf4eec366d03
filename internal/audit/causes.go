package audit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ekssg/terraform-provider-ekssg/internal/lists"
	"github.com/ekssg/terraform-provider-ekssg/internal/reach"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
	"github.com/ekssg/terraform-provider-ekssg/internal/traffic"
)

// obstacle is one thing to change, with every path that it holds up.
type obstacle struct {
	// name is the start of the finding's subject.
	name   string
	paths  []*traffic.Path
	causes []traffic.Cause
	// rules are those that would remove it, when it is a security group.
	rules []traffic.MissingRule
}

// obstacles sorts the causes that nameOf names, and leaves out those for which it returns "".
func (a *auditor) obstacles(nameOf func(*traffic.Path, traffic.Cause) string) []*obstacle {
	byName := map[string]*obstacle{}
	for i := range a.paths.Paths {
		path := &a.paths.Paths[i]
		if path.Holds() || path.StandIn {
			continue
		}
		for _, cause := range path.Causes {
			name := nameOf(path, cause)
			if name == "" {
				continue
			}
			if byName[name] == nil {
				byName[name] = &obstacle{name: name}
			}
			o := byName[name]
			o.paths, o.causes, o.rules = lists.AppendNew(o.paths, path), append(o.causes, cause), lists.AppendNew(o.rules, rulesFor(path, cause)...)
		}
	}
	var all []*obstacle
	for _, name := range topology.Keys(byName) {
		all = append(all, byName[name])
	}
	return all
}

// rulesFor returns those of a path's missing rules that remove one of its causes.
func rulesFor(path *traffic.Path, cause traffic.Cause) []traffic.MissingRule {
	return slices.DeleteFunc(slices.Clone(path.Missing), func(rule traffic.MissingRule) bool {
		return cause.Layer != reach.GroupLayer || !strings.HasPrefix(cause.Key, fmt.Sprintf("%s/%s/%s", rule.GroupID, rule.Direction, rule.PeerID))
	})
}

// causeName joins the causes that a person would mend in one go: the entries of one ACL, the egress of one group, the
// pools that one group does not admit, and DNS between any pools.
func (a *auditor) causeName(path *traffic.Path, cause traffic.Cause) string {
	rules := rulesFor(path, cause)
	switch {
	case cause.Layer == reach.ACLLayer:
		id, _, _ := strings.Cut(cause.Key, "/")
		return id
	case cause.Layer == "" && path.Flow != "":
		return "flow/" + path.Flow
	case len(rules) == 0:
		return cause.Key
	case rules[0].Direction == topology.Egress:
		return a.named(rules[0].GroupID) + "/egress"
	case path.Purpose == traffic.DNS:
		return string(traffic.DNS)
	case path.From.Kind == traffic.PoolPlace:
		return a.named(rules[0].GroupID) + "/from/pools"
	}
	return a.named(rules[0].GroupID) + "/from/" + a.named(path.From.Name)
}

// subject has the ports of a missing rule in it, so that waiving one port does not hide the next.
func (o *obstacle) subject() string {
	const spelled = 3
	switch ports := o.ports(); {
	case len(o.rules) == 0:
		return o.name
	case len(ports) > spelled:
		return o.name + "/" + digest(joinKey(ports))
	default:
		return o.name + "/" + joinKey(ports)
	}
}

// ports lists the paths' ports in numerical order, less those within another range.
func (o *obstacle) ports() []string {
	var ports []string
	for _, path := range slices.SortedFunc(slices.Values(o.paths), func(x, y *traffic.Path) int {
		return cmp.Or(cmp.Compare(x.Ports.From, y.Ports.From), cmp.Compare(x.Ports.To, y.Ports.To), cmp.Compare(x.Ports.Protocol, y.Ports.Protocol))
	}) {
		if !slices.ContainsFunc(o.paths, func(p *traffic.Path) bool { return p.Ports != path.Ports && p.Ports.Contains(path.Ports) }) {
			ports = lists.AppendNew(ports, path.Ports.String())
		}
	}
	return ports
}

// targets returns the ends that a path does not reach.
func targets(path *traffic.Path) []*traffic.End {
	if len(path.Unreached) > 0 {
		return path.Unreached
	}
	return []*traffic.End{path.To}
}

func (o *obstacle) ends() (from, to []*traffic.End) {
	for _, path := range o.paths {
		from, to = append(from, path.From), append(to, targets(path)...)
	}
	return from, to
}

// traffic says what the obstacle holds up.
func (o *obstacle) traffic() string {
	from, to := o.ends()
	if slices.ContainsFunc(o.paths, func(p *traffic.Path) bool { return p.From.Kind != o.paths[0].From.Kind }) {
		first := o.paths[0]
		return fmt.Sprintf("Traffic on %d paths, such as %s from %s to %s,", len(o.paths), first.Ports, first.From.Name, traffic.Names(targets(first)).Brief())
	}
	return fmt.Sprintf("%s from %s to %s", few(o.ports(), 5, ", "), traffic.Names(from).Brief(), traffic.Names(to).Brief())
}

// why gives the first few causes.
func (o *obstacle) why() string {
	var keys, texts []string
	for _, cause := range o.causes {
		if !slices.Contains(keys, cause.Key) {
			keys, texts = append(keys, cause.Key), lists.AppendNew(texts, cause.Text)
		}
	}
	return few(texts, 2, "; ")
}

// cures gives the first few cures that are not a security group rule.
func (o *obstacle) cures() string {
	const shown = 3
	var keys, cures []string
	more := false
	for _, cause := range o.causes {
		switch {
		case cause.Cure == "" || slices.Contains(cures, cause.Cure):
		case len(cures) < shown && !slices.Contains(keys, cause.Key):
			keys, cures = append(keys, cause.Key), append(cures, cause.Cure)
		default:
			more = true
		}
	}
	if more {
		cures = append(cures, "Other ports or addresses are blocked too, so audit again to see what is left.")
	}
	return strings.Join(cures, " ")
}

// finding fills in what every finding about paths has.
func (a *auditor) finding(o *obstacle, subject, message string) Finding {
	from, to := o.ends()
	pools := slices.DeleteFunc(slices.Concat(from, to), func(end *traffic.End) bool { return end.Pool == nil })
	if len(pools) == 0 {
		pools = from
	}
	var groups []string
	for _, rule := range o.rules {
		groups = append(groups, rule.GroupID, rule.PeerID)
	}
	return Finding{
		subject: subject, Message: message, Advice: o.cures(), GroupIDs: topology.NewIDs(groups...), Affected: traffic.Names(pools),
		mend: func(f *Finding) { a.open(f, o) },
	}
}

func few(items []string, shown int, separator string) string {
	if more := len(items) - shown; more > 0 {
		return fmt.Sprintf("%s%sand %d more", strings.Join(items[:shown], separator), separator, more)
	}
	return strings.Join(items, separator)
}
