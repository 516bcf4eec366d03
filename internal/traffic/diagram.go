package traffic

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/ekssg/terraform-provider-ekssg/internal/lists"
	"github.com/ekssg/terraform-provider-ekssg/internal/reach"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

// edge is all the paths from one box to another that fare alike.
type edge struct {
	from, to int
	// fate is empty for paths that are allowed and should be, and otherwise says what happens.
	fate, colour string
}

// box is ends that the diagram draws as one, because they have the same groups and their paths fare alike.
type box struct {
	names  topology.IDs
	groups topology.IDs
}

var layerNames = map[reach.Layer]string{reach.GroupLayer: "security group", reach.ACLLayer: "network ACL", reach.RouteLayer: "route"}

// LayerName names the layer in a sentence.
func LayerName(l reach.Layer) string {
	return layerNames[l]
}

func (p Path) look() (fate, colour string) {
	var layers []string
	for _, layer := range p.BlockedBy() {
		layers = append(layers, LayerName(layer))
	}
	switch fate = strings.TrimSuffix("blocked by "+strings.Join(layers, " and "), " by "); {
	case p.Verdict == reach.Unknown:
		return "unknown", "orange"
	case p.Verdict == reach.Allowed && p.ExpectBlocked:
		return "open, but should be blocked", "red"
	case p.Verdict == reach.Allowed:
		return "", ""
	case p.ExpectBlocked:
		return fate + ", as expected", "green"
	case p.Advisory:
		return fate, "grey"
	}
	return fate, "red"
}

// drawnTo returns the ends that a path is drawn to. A working path to all pools would join each to every other and hide
// the rest, so a built-in one is drawn only where it fails.
func (p Path) drawnTo() []*End {
	switch {
	case p.Purpose == Pod && p.Verdict != reach.Allowed:
		return []*End{p.To}
	case p.Purpose == DNS || p.Purpose == Pod:
		return p.Unreached
	}
	return []*End{p.To}
}

// Diagram draws the report as a Mermaid flowchart.
func (r Report) Diagram() string {
	boxes, boxOf := r.boxes()
	var edges []edge
	ports := map[edge][]string{}
	for _, path := range r.Paths {
		fate, colour := path.look()
		for _, to := range path.drawnTo() {
			e := edge{boxOf[path.From.Name], boxOf[to.Name], fate, colour}
			if ports[e] == nil {
				edges = append(edges, e)
			}
			ports[e] = lists.AppendNew(ports[e], path.Ports.String())
		}
	}

	var out strings.Builder
	out.WriteString("flowchart LR\n")
	for i, b := range boxes {
		lines := []string{"<b>" + escape(b.names.Brief()) + "</b>"}
		for _, id := range b.groups {
			lines = append(lines, escape(r.groups.Labels(topology.IDs{id})))
		}
		fmt.Fprintf(&out, "  n%d[\"%s\"]\n", i, strings.Join(lines, "<br/>"))
	}
	for i, e := range edges {
		label := strings.Join(ports[e], ", ")
		if e.fate == "" {
			fmt.Fprintf(&out, "  n%d -->|\"%s\"| n%d\n", e.from, label, e.to)
			continue
		}
		fmt.Fprintf(&out, "  n%d -.->|\"%s %s\"| n%d\n", e.from, label, e.fate, e.to)
		fmt.Fprintf(&out, "  linkStyle %d stroke:%s,color:%s,stroke-width:2px\n", i, e.colour, e.colour)
	}
	return out.String()
}

// boxes keeps the diagram within what Mermaid renders, 500 edges by default, for as long as a cluster's pools and
// endpoints are mostly alike. It also returns the box of each end, by name.
func (r Report) boxes() ([]box, map[string]int) {
	type sight struct {
		kind   PlaceKind
		groups topology.IDs
		fates  []string
	}
	var order []string
	sights := map[string]*sight{}
	see := func(end *End, fate string) {
		if sights[end.Name] == nil {
			order, sights[end.Name] = append(order, end.Name), &sight{kind: end.Kind}
		}
		s := sights[end.Name]
		if s.fates = append(s.fates, fate); end.Kind != AllPoolsPlace && len(end.GroupIDs.Without(s.groups)) > 0 {
			s.groups = s.groups.With(end.GroupIDs...)
		}
	}
	// Ends are alike only if they also face the same others, but pools and endpoints may be any of their kind.
	class := func(end *End) string {
		if end.Kind == PoolPlace || end.Kind == EndpointPlace {
			return string(end.Kind)
		}
		return end.Name
	}
	for _, path := range r.Paths {
		fate, _ := path.look()
		fate += path.Ports.String() + path.Flow
		see(path.From, "to "+class(path.To)+fate)
		for _, to := range path.drawnTo() {
			see(to, "from "+class(path.From)+fate)
		}
	}
	var boxes []box
	boxOf, byLook := map[string]int{}, map[string]int{}
	for _, name := range order {
		s := sights[name]
		look := fmt.Sprint(s.kind, s.groups, s.fates)
		if _, drawn := byLook[look]; !drawn {
			byLook[look] = len(boxes)
			boxes = append(boxes, box{groups: s.groups})
		}
		i := byLook[look]
		boxOf[name], boxes[i].names = i, boxes[i].names.With(name)
	}
	return boxes, boxOf
}

// escape writes as an entity everything that Mermaid, Markdown or HTML could
// take for syntax, so that users' names stay text.
func escape(text string) string {
	var out strings.Builder
	inWord := false
	for _, r := range text {
		switch {
		// An underscore can open emphasis only at the start of a word.
		case unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(" -./,()", r) || r == '_' && inWord:
			out.WriteRune(r)
		case r == '$':
			// Mermaid looks for $$ formulas after it has decoded entities, so a zero-width space parts them.
			out.WriteString("#36;#8203;")
		case unicode.IsControl(r):
			out.WriteRune(' ')
		default:
			fmt.Fprintf(&out, "#%d;", r)
		}
		inWord = unicode.IsLetter(r) || unicode.IsDigit(r)
	}
	return out.String()
}
