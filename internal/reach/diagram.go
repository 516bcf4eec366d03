package reach

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

// edge is all the paths from one box to another that have the same verdict.
type edge struct {
	from, to int
	verdict  Verdict
}

// box is places that the diagram draws as one, because they have the same
// groups and the same verdicts.
type box struct {
	names  topology.IDs
	groups topology.IDs
}

// Diagram draws the report as a Mermaid flowchart.
func (r Report) Diagram() string {
	boxes, boxOf := r.boxes()
	var edges []edge
	ports := map[edge][]string{}
	for _, path := range r.Paths {
		targets := []*Place{path.To}
		if path.Purpose == DNS {
			// Working DNS joins every pool to every other, which would hide the rest.
			targets = path.Unreached
		}
		for _, to := range targets {
			e := edge{boxOf[path.From], boxOf[to], path.Verdict}
			edges = appendNew(edges, []edge{e})
			ports[e] = appendNew(ports[e], []string{path.Port.String()})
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
		if e.verdict == Allowed {
			fmt.Fprintf(&out, "  n%d -->|\"%s\"| n%d\n", e.from, label, e.to)
			continue
		}
		colour := map[Verdict]string{Blocked: "red", Unknown: "orange"}[e.verdict]
		fmt.Fprintf(&out, "  n%d -.->|\"%s %s\"| n%d\n", e.from, label, e.verdict, e.to)
		fmt.Fprintf(&out, "  linkStyle %d stroke:%s,color:%s,stroke-width:2px\n", i, colour, colour)
	}
	return out.String()
}

// boxes keeps the diagram within what Mermaid renders, 500 edges by default,
// for as long as a cluster's pools and endpoints are mostly alike.
func (r Report) boxes() ([]box, map[*Place]int) {
	places := slices.Clone(r.Places)
	verdicts := map[*Place][]Verdict{}
	for _, path := range r.Paths {
		ends := []*Place{path.From, path.To}
		if path.Purpose == DNS {
			ends = ends[:1]
		}
		places = appendNew(places, ends)
		for _, end := range ends {
			verdicts[end] = append(verdicts[end], path.Verdict)
		}
	}
	var boxes []box
	boxOf, byLook := map[*Place]int{}, map[string]int{}
	for _, place := range places {
		look := fmt.Sprint(place.Kind, place.GroupIDs, verdicts[place])
		if _, drawn := byLook[look]; !drawn {
			byLook[look] = len(boxes)
			boxes = append(boxes, box{groups: place.GroupIDs})
		}
		i := byLook[look]
		boxOf[place], boxes[i].names = i, boxes[i].names.With(place.Name)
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
