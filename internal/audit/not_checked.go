package audit

import (
	"slices"
	"strings"

	"github.com/ekssg/terraform-provider-ekssg/internal/lists"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
	"github.com/ekssg/terraform-provider-ekssg/internal/traffic"
)

// NotChecked lists what can stop traffic and plays no part in any verdict on this survey.
func NotChecked(survey *topology.Survey) []string {
	items := []string{"network policies", "host firewalls"}
	for _, table := range survey.RouteTables {
		for _, route := range table.Routes {
			if beyond := beyondHops[route.Hop]; beyond != "" && !route.Blackhole {
				items = append(items, beyond)
			}
		}
	}
	slices.Sort(items[2:])
	for _, gap := range survey.Gaps {
		items = append(items, "the "+string(gap.Part))
	}
	return lists.Distinct(items)
}

var beyondHops = map[topology.Hop]string{
	topology.HopTransit:   "networks beyond transit gateways",
	topology.HopPeering:   "peered VPCs",
	topology.HopVPN:       "networks beyond VPN gateways",
	topology.HopAppliance: "the rules of firewalls and appliances",
}

// notChecked adds what an audit leaves out of the question whether the cluster works.
func (a *auditor) notChecked() []string {
	items := NotChecked(a.Survey)
	if slices.ContainsFunc(a.paths.Paths, func(p traffic.Path) bool { return p.Supposed != "" }) {
		items = append(items, "paths that are only supposed to work")
	}
	if a.knowsHooks() {
		return append(items, "IAM roles")
	}
	return append(items, "IAM roles", "webhook ports that only Kubernetes knows")
}

// NotCheckedLine is the sentence with which every answer ends.
func NotCheckedLine(items []string) string {
	return "Not checked: " + strings.Join(lists.Distinct(items), ", ") + "."
}
