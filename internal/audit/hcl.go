package audit

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

// argument is one line of a resource; value is an HCL expression.
type argument struct {
	name, value string
}

// label returns a resource name that no other remedy of this audit has.
func (a *auditor) label(base string) string {
	if a.labels[base]++; a.labels[base] > 1 {
		return fmt.Sprintf("%s_%d", base, a.labels[base])
	}
	return base
}

// resource writes a block as terraform fmt would.
func resource(kind, label string, arguments ...argument) string {
	width := 0
	for _, arg := range arguments {
		width = max(width, len(arg.name))
	}
	var out strings.Builder
	fmt.Fprintf(&out, "resource %q %q {\n", kind, label)
	for _, arg := range arguments {
		fmt.Fprintf(&out, "  %-*s = %s\n", width, arg.name, arg.value)
	}
	return out.String() + "}\n"
}

func (a *auditor) clusterArgument() argument {
	return argument{"cluster", quote(a.Cluster.ARN)}
}

// selection names groups for one of our resources: the primary by its role, the rest by ID.
func (a *auditor) selection(idsArgument string, ids topology.IDs) []argument {
	var roles topology.IDs
	if ids.Has(a.Cluster.PrimaryID) {
		roles = topology.IDs{"primary"}
	}
	arguments := []argument{a.clusterArgument(), {"cluster_groups", list(roles)}}
	if others := ids.Without(topology.IDs{a.Cluster.PrimaryID}); len(others) > 0 {
		arguments = append(arguments, argument{idsArgument, list(others)})
	}
	return arguments
}

func (a *auditor) tagsResource(label string, ids topology.IDs, arguments ...argument) string {
	return resource("ekssg_tags", a.label(label), append(a.selection("security_group_ids", ids), arguments...)...)
}

func list(items topology.IDs) string {
	quoted := make([]string, len(items))
	for i, item := range items {
		quoted[i] = quote(item)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}

func object(tags topology.Tags) string {
	var pairs []string
	for _, key := range topology.Keys(tags) {
		pairs = append(pairs, quote(key)+" = "+quote(tags[key]))
	}
	return "{ " + strings.Join(pairs, ", ") + " }"
}

// quote writes text as an HCL string in which nothing is interpolated.
func quote(text string) string {
	var out strings.Builder
	for _, r := range strings.NewReplacer(`\`, `\\`, `"`, `\"`, "${", "$${", "%{", "%%{").Replace(text) {
		if unicode.IsControl(r) {
			fmt.Fprintf(&out, `\u%04x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return `"` + out.String() + `"`
}
