package faults

import (
	"fmt"
	"strings"
)

var _ = register(&subject{
	kind: "ekssg_access", surveys: true, draw: drawAccess,
	operations: life(
		func(w *world) string { return w.config(w.flows(map[string]int{"database": 5432, "cache": 6379})) },
		func(w *world) string { return w.config(w.flows(map[string]int{"database": 5433, "cache": 6379})) },
	),
	furnish: func(w *world) {
		w.groups["database"], w.groups["cache"] = w.Group("database"), w.Group("cache")
		w.Pool("web")
	},
	disturb: func(m *model, _ *tenant) { m.revokeOne(m.groups["database"]) },
})

// flows lead from the first cluster's nodes to the named groups. Another cluster that asks for one shares its rule.
func (w *world) flows(ports map[string]int) string {
	var flows []string
	for name, port := range ports {
		flows = append(flows, fmt.Sprintf(`%q: {"from": [%q], "to": [%q], "port": %d}`, name, w.Cluster.Node, w.groups[name], port))
	}
	return `"flows": {` + strings.Join(flows, ", ") + "}"
}

// claimName gives only one of a cluster's blocks a claim_name.
func claimName(block string) string {
	if block == "named" {
		return `"claim_name": "named"`
	}
	return `"claim_name": null`
}

func drawAccess(m *model, t *tenant) []wish {
	var wishes []wish
	for _, claim := range m.some("named", "blue", "green") {
		ports := map[string]int{}
		for _, name := range m.some("database", "cache") {
			ports[name] = 5432 + 2*m.IntN(2)
		}
		wishes = append(wishes, wish{name: claim, config: configFor(t.Module, claimName(claim), m.flows(ports)), unmet: func() string {
			for name, port := range ports {
				if !m.admits(m.groups[name], port, m.Cluster.Node) {
					return fmt.Sprintf("the %s does not admit the nodes on %d", name, port)
				}
			}
			return ""
		}})
	}
	return wishes
}
