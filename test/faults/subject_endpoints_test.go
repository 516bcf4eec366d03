package faults

import (
	"fmt"
	"slices"

	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/internal/wiring"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

const neighbourToken = "theirs"

var endpointAccess = register(&subject{
	kind: "ekssg_endpoint_access", draw: drawEndpoints,
	operations: append(life(firstEndpoints, func(w *world) string { return secondEndpoints(w) }), operation{
		name: "update of claim_name", from: firstEndpoints, to: func(w *world) string { return secondEndpoints(w, `"claim_name": "green"`) },
	}),
	furnish: func(w *world) {
		for _, service := range []string{"ecr.api", "sts", "logs", "ec2"} {
			w.groups[service] = w.Endpoint(service)
		}
		// Two rules are as another cluster's resource would have made them, and one is somebody's own.
		for i, service := range []string{"ecr.api", "sts"} {
			rule := kit.HTTPS([]string{w.Cluster.Node, w.Cluster.Primary}[i])
			rule.Description, rule.Tags = wiring.EndpointDescription, sandbox.Tags{wiring.ClaimKey("neighbour", ""): neighbourToken}
			w.AddRule(w.groups[service], rule)
		}
		w.AddRule(w.groups["logs"], sandbox.Ingress("tcp", 0, 65535, w.Cluster.Node))
	},
	relapse: func(w *world) (string, func()) {
		shared := w.IngressRules(w.groups["ecr.api"])[0]
		for key, token := range shared.Tags {
			if token != neighbourToken {
				w.DeleteTags(shared.ID, key)
			}
		}
		return "ec2:DescribeSecurityGroupRules", func() { w.SetTags(shared.ID, shared.Tags) }
	},
	disturb: func(m *model, _ *tenant) { m.revokeOne(m.groups["ec2"]) },
})

// firstEndpoints makes rules on three groups, shares two rules, and relies on someone else's.
func firstEndpoints(w *world) string {
	return w.config(`"cluster_groups": ["primary"], "services": ["ecr.api", "sts", "logs"], "source_security_group_ids": ` + list(w.Cluster.Node))
}

// secondEndpoints keeps and gives up both a rule of its own and a shared one, and makes new ones.
func secondEndpoints(w *world, arguments ...string) string {
	return w.config(append(arguments, `"cluster_groups": ["primary"], "services": ["ecr.api", "ec2"], "source_security_group_ids": `+list(w.Cluster.Node))...)
}

// drawEndpoints has both clusters draw on the same sources, so that they come to share rules.
func drawEndpoints(m *model, t *tenant) []wish {
	var wishes []wish
	for _, claim := range m.some("named", "blue", "green") {
		services, sources := m.some("ecr.api", "ec2"), m.some(m.Cluster.Node, m.extra)
		config := configFor(t.Module, claimName(claim), `"cluster_groups": []`, `"services": `+list(services...), `"source_security_group_ids": `+list(sources...))
		wishes = append(wishes, wish{name: claim, config: config, unmet: func() string {
			for _, service := range services {
				for _, source := range sources {
					if !m.admits(m.groups[service], 443, source) {
						return fmt.Sprintf("%s does not admit %s", service, source)
					}
				}
			}
			return ""
		}})
	}
	return wishes
}

func (w *world) admits(group string, port int, peers ...string) bool {
	return slices.ContainsFunc(w.IngressRules(group), func(rule sandbox.Rule) bool {
		return slices.Contains(peers, rule.Peer) && rule.From <= port && port <= rule.To
	})
}

// revokeOne takes a rule off a group that had none to begin with.
func (m *model) revokeOne(group string) {
	if rules := m.IngressRules(group); len(rules) > 0 {
		m.RemoveRule(rules[m.IntN(len(rules))].ID)
	}
}
