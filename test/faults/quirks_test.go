package faults

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
)

// furnishForReading adds to a world what only the data sources look at.
func (w *world) furnishForReading() {
	c := w.Cluster
	c.Managed("empty", sandbox.PoolSpec{Groups: []string{c.Node}})
	c.Managed("doubled", sandbox.PoolSpec{Nodes: 2, Secondary: 1, Groups: []string{c.Node, c.Primary}})
	w.BranchInterface(c.Karpenter("spot", sandbox.PoolSpec{Nodes: 2, Groups: []string{c.Node}}).Nodes[0].ID, w.extra)
	for _, profile := range []string{"jobs", "system"} {
		c.FargateProfile(profile)
		c.FargatePod(profile)
	}
	c.DetachedInterface(c.Node)
	offices := w.PrefixList("offices", sandbox.PrefixListSpec{CIDRs: []string{"192.0.2.0/24", "10.0.0.0/17", "10.0.128.0/17"}})
	w.AddRule(w.extra, sandbox.Ingress("tcp", 0, 65535, offices))
	w.AddRule(w.extra, sandbox.Ingress("icmp", 0, 0, "0.0.0.0/0"))
}

// tour reads every data source and takes every resource through its life. It returns all that a user could see.
func (tr *trial) tour(quirks sandbox.Quirks, autoMode bool) (seen []string) {
	toured := []*subject{tagger, endpointAccess, syncer}
	w, p := newWorld(tr.World, toured...), tr.plugin(defaultRetries)
	w.furnishForReading()
	if autoMode {
		w.Cluster.AutoMode("general-purpose", sandbox.PoolSpec{Nodes: 2})
	}
	tr.SetQuirks(quirks)
	note := func(name string, state tftypes.Value) {
		values := attributes(state)
		for _, attribute := range slices.Sorted(maps.Keys(values)) {
			seen = append(seen, fmt.Sprintf("%s.%s = %s", name, attribute, anonymous(values[attribute].String())))
		}
	}
	for _, source := range sources {
		state, err := p.read(source, w.config())
		tr.must(err)
		note(source, state)
	}
	for _, s := range toured {
		op, in := s.operations[1], tr.instance(s.kind, defaultRetries)
		for _, config := range []string{op.from(w), op.to(w), absent} {
			in.mustApply(config)
			in.wantEmptyPlan()
			note(op.kind, in.state)
			seen = append(seen, string(w.shape()))
		}
	}
	return seen
}

func TestAwkwardAnswersGiveTheSameResults(t *testing.T) {
	t.Parallel()
	compare := func(autoMode bool, all ...sandbox.Quirks) {
		var want []string
		try(t, "without quirks", func(tr *trial) { want = tr.tour(sandbox.Quirks{}, autoMode) })
		for _, quirks := range all {
			try(t, fmt.Sprintf("%+v", quirks), func(tr *trial) {
				for i, got := range tr.tour(quirks, autoMode) {
					if got != want[i] {
						tr.fatalf("\n got %s\nwant %s", got, want[i])
					}
				}
			})
		}
	}
	compare(true, sandbox.Quirks{EmptyPages: true, PageSize: 1, OmitOptional: true})
	// An EC2 that refuses the parameter has no managed instances to hide.
	compare(false, sandbox.Quirks{RejectIncludeManaged: true, PageSize: 2})
}
