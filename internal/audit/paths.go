package audit

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ekssg/terraform-provider-ekssg/internal/reach"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

var consequences = map[reach.Purpose]string{
	reach.API:      "nodes cannot join the cluster",
	reach.Kubelet:  "kubectl logs and exec fail",
	reach.Webhook:  "admission webhooks time out",
	reach.DNS:      "DNS lookups fail in pods",
	reach.Endpoint: "calls to those services time out",
}

// checkPaths makes one finding of all the paths that the same rules would open.
func (a *auditor) checkPaths() {
	alike := map[string][]reach.Path{}
	for _, path := range reach.Check(a.Survey, reach.Options{WebhookPorts: a.options.WebhookPorts}).Paths {
		// A gap is reported by itself, and explains any unknown path.
		if path.Verdict == reach.Blocked || path.Verdict == reach.Unknown && !a.explainedByGap(path) {
			key := fmt.Sprint(path.Verdict, path.Purpose, path.Port, path.Missing)
			alike[key] = append(alike[key], path)
		}
	}
	for _, key := range topology.Keys(alike) {
		a.report(a.pathFinding(alike[key]))
	}
}

func (a *auditor) explainedByGap(path reach.Path) bool {
	return len(path.From.GroupIDs) == 0 || slices.ContainsFunc(a.Gaps, func(gap topology.Gap) bool { return !gap.SharedVPC })
}

func (a *auditor) pathFinding(paths []reach.Path) Finding {
	first := paths[0]
	var from, to []*reach.Place
	var groups topology.IDs
	for _, path := range paths {
		from = append(from, path.From)
		if path.Purpose == reach.DNS {
			to = append(to, path.Unreached...)
		} else {
			to = append(to, path.To)
		}
	}
	var rules []string
	for _, rule := range first.Missing {
		groups, rules = groups.With(rule.GroupID, rule.PeerID), append(rules, rule.String())
	}
	finding := Finding{Code: BlockedPath, GroupIDs: groups, Affected: reach.Names(from)}
	if first.From.Kind == reach.ControlPlanePlace {
		finding.Affected = reach.Names(to)
	}
	route := fmt.Sprintf("%s from %s to %s", first.Port, reach.Names(from).Brief(), reach.Names(to).Brief())
	if first.Verdict == reach.Blocked {
		finding.Message = fmt.Sprintf("%s is blocked, so %s: %s.", route, consequences[first.Purpose], first.Cause())
	} else {
		finding.Code, finding.Message = NotVisible, fmt.Sprintf("%s could not be judged: %s.", route, first.Cause())
	}
	if len(rules) == 0 {
		finding.Advice = "Make sure that those groups exist and are visible to this account."
		return finding
	}
	finding.Advice = "Add " + strings.Join(rules, "; ") + "."
	finding.HCL = a.openingHCL(first, to)
	return finding
}

func (a *auditor) openingHCL(path reach.Path, to []*reach.Place) string {
	var blocks []string
	sources := map[string]topology.IDs{}
	for _, rule := range path.Missing {
		if path.Purpose == reach.Endpoint && rule.Direction == topology.Ingress {
			sources[rule.GroupID] = sources[rule.GroupID].With(rule.PeerID)
			continue
		}
		port := strconv.Itoa(int(rule.Port.Number))
		blocks = append(blocks, resource("aws_vpc_security_group_"+string(rule.Direction)+"_rule", a.label(string(path.Purpose)+"_"+rule.Port.Protocol+"_"+port),
			argument{"security_group_id", quote(rule.GroupID)}, argument{"referenced_security_group_id", quote(rule.PeerID)},
			argument{"ip_protocol", quote(rule.Port.Protocol)}, argument{"from_port", port}, argument{"to_port", port}))
	}
	for _, id := range topology.Keys(sources) {
		var endpoints topology.IDs
		for _, place := range to {
			endpoints = endpoints.With(place.Endpoint.ID)
		}
		label := a.label("endpoints")
		// The name follows from what is wired, so a remedy pasted later cannot collide with this one.
		claim := strings.Join(append([]string{id, endpoints[0]}, sources[id].First(1)...), "/")
		block := resource("ekssg_endpoint_access", label, append(a.selection("source_security_group_ids", sources[id]),
			argument{"vpc_endpoint_ids", list(endpoints)}, argument{"endpoint_security_group_id", quote(id)}, argument{"claim_name", quote(claim)})...)
		if a.Groups[id].IsVPCDefault() || a.inUse().Has(id) {
			block = "# " + id + " is not the endpoint's own group, so this opens more than the endpoint. Better: give it one.\n" + block
		}
		blocks = append(blocks, block)
	}
	return strings.Join(blocks, "\n")
}
