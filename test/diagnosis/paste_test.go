package diagnosis

import (
	"context"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/gohcl"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"

	"github.com/ekssg/terraform-provider-ekssg/internal/audit"
	"github.com/ekssg/terraform-provider-ekssg/internal/engine"
	"github.com/ekssg/terraform-provider-ekssg/internal/engine/nodesync"
	"github.com/ekssg/terraform-provider-ekssg/internal/engine/rules"
	"github.com/ekssg/terraform-provider-ekssg/internal/engine/tags"
	"github.com/ekssg/terraform-provider-ekssg/internal/nodes"
	"github.com/ekssg/terraform-provider-ekssg/internal/tagging"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
	"github.com/ekssg/terraform-provider-ekssg/internal/traffic"
)

// remedy is a resource block as the audit writes them. Any other argument fails to decode.
type remedy struct {
	Kind          string            `hcl:"kind,label"`
	Name          string            `hcl:"name,label"`
	Cluster       string            `hcl:"cluster"`
	ClusterGroups []string          `hcl:"cluster_groups,optional"`
	GroupIDs      []string          `hcl:"security_group_ids,optional"`
	Tags          map[string]string `hcl:"tags,optional"`
	RemoveKeys    []string          `hcl:"remove_keys,optional"`
	OnDestroy     string            `hcl:"on_destroy,optional"`
	Normalize     map[string]struct {
		Allowed  []string `cty:"allowed"`
		Fallback *string  `cty:"fallback"`
	} `hcl:"normalize,optional"`
	Pools       []string       `hcl:"pools,optional"`
	RemoveExtra bool           `hcl:"remove_extra,optional"`
	ClaimName   string         `hcl:"claim_name,optional"`
	RuleQuota   int            `hcl:"rules_per_group_quota,optional"`
	Flows       *hcl.Attribute `hcl:"flows,optional"`
	Keep        *hcl.Attribute `hcl:"keep,optional"`
}

// parse reads the findings' HCL as one file, which must be formatted and declare no resource, claim or flow twice.
func (w *world) parse(findings []audit.Finding) []remedy {
	w.T.Helper()
	var text string
	for _, f := range findings {
		text += f.HCL
	}
	file, diags := hclsyntax.ParseConfig([]byte(text), "remedies.tf", hcl.InitialPos)
	var config struct {
		Remedies []remedy `hcl:"resource,block"`
	}
	if diags = append(diags, gohcl.DecodeBody(file.Body, nil, &config)...); diags.HasErrors() || string(hclwrite.Format([]byte(text))) != text {
		w.T.Fatalf("not well-formed (%v):\n%s", diags, text)
	}
	var declared []string
	for _, r := range config.Remedies {
		declared = append(declared, r.Kind+"."+r.Name, r.ClaimName)
		for _, flow := range w.flowsOf(r.Flows) {
			for _, from := range flow.From {
				for _, to := range flow.To {
					declared = append(declared, strings.Join([]string{from.Name, to.Name, flow.Ports.String()}, " "))
				}
			}
		}
	}
	if declared = slices.DeleteFunc(declared, func(s string) bool { return s == "" }); len(topology.NewIDs(declared...)) < len(declared) {
		w.T.Fatalf("something is declared twice:\n%s", text)
	}
	return config.Remedies
}

func (w *world) flowsOf(attribute *hcl.Attribute) []traffic.Flow {
	w.T.Helper()
	if attribute == nil {
		return nil
	}
	decode := func(diags hcl.Diagnostics) {
		if diags.HasErrors() {
			w.T.Fatal(diags)
		}
	}
	entries, diags := hcl.ExprMap(attribute.Expr)
	decode(diags)
	var flows []traffic.Flow
	for _, entry := range entries {
		var from, to []string
		var protocol string
		var port, toPort *int64
		targets := map[string]any{"from": &from, "to": &to, "protocol": &protocol, "port": &port, "to_port": &toPort}
		fields, diags := hcl.ExprMap(entry.Value)
		decode(diags)
		for _, field := range fields {
			decode(gohcl.DecodeExpression(field.Value, nil, targets[hcl.ExprAsKeyword(field.Key)]))
		}
		ports, err := traffic.ParsePorts(protocol, port, toPort)
		w.Must(err)
		flows = append(flows, traffic.Flow{Name: hcl.ExprAsKeyword(entry.Key), From: w.places(from...), To: w.places(to...), Ports: ports})
	}
	return flows
}

// paste applies the findings' HCL, and wants the next plan to be empty.
func (w *world) paste(findings []audit.Finding) {
	w.T.Helper()
	var plans []func() []string
	for _, r := range w.parse(findings) {
		plans = append(plans, w.create(r))
	}
	for _, plan := range plans {
		if pending := plan(); len(pending) > 0 {
			w.T.Errorf("the next plan has %q", pending)
		}
	}
}

// create applies one resource, and returns what plans it again.
func (w *world) create(r remedy) func() []string {
	w.T.Helper()
	ref, err := topology.ParseClusterRef(r.Cluster)
	w.Must(err)
	target := engine.Target{Cluster: ref}
	switch r.Kind {
	case "ekssg_tags":
		policy := tagging.Policy{Set: r.Tags, Remove: r.RemoveKeys, Normalize: map[string]tagging.Rule{}}
		for key, rule := range r.Normalize {
			policy.Normalize[key] = tagging.Rule{Allowed: rule.Allowed, Fallback: rule.Fallback}
		}
		groups := topology.Selection{Primary: slices.Contains(r.ClusterGroups, "primary"), IDs: r.GroupIDs}
		return applied(w, tags.Spec{Target: target, Groups: groups, Policy: policy, Keep: r.OnDestroy == "keep"}, tags.Apply, tags.Refresh)
	case "ekssg_node_sync":
		return applied(w, nodesync.Spec{Target: target, Policy: nodes.SyncPolicy{Pools: r.Pools, RemoveExtra: r.RemoveExtra}}, nodesync.Apply, nodesync.Refresh)
	case "ekssg_access":
		return applied(w, rules.AccessSpec{Target: target, Flows: w.flowsOf(r.Flows), ClaimName: r.ClaimName, RuleQuota: r.RuleQuota}, rules.Apply, rules.Refresh)
	case "ekssg_egress":
		return applied(w, rules.EgressSpec{Target: target, Keep: w.flowsOf(r.Keep), RuleQuota: r.RuleQuota}, rules.Apply, rules.Refresh)
	}
	w.T.Fatalf("%s is not a resource that remedies use", r.Kind)
	return nil
}

func applied[Spec, State any](w *world, spec Spec,
	apply func(context.Context, *engine.Op, Spec, *State) (*State, error),
	refresh func(context.Context, *engine.Op, Spec, State) (*State, []string, error),
) func() []string {
	w.T.Helper()
	state, err := apply(w.T.Context(), w.Op(), spec, nil)
	if err != nil {
		w.T.Fatalf("applying %+v: %v", spec, err)
	}
	return func() []string {
		_, pending, err := refresh(w.T.Context(), w.Op(), spec, *state)
		w.Must(err)
		return pending
	}
}
