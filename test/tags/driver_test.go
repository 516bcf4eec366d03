package tags

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/ekssg/terraform-provider-ekssg/internal/engine"
	tagengine "github.com/ekssg/terraform-provider-ekssg/internal/engine/tags"
	"github.com/ekssg/terraform-provider-ekssg/internal/tagging"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

var (
	setTeam        = tagging.Policy{Set: tags{"Team": "mine"}}
	setClusterTag  = tagging.Policy{Set: tags{clusterTag: "owned"}}
	dropClusterTag = tagging.Policy{Remove: topology.IDs{clusterTag}}
)

// driver is one resource, run without Terraform. Each command has a provider process of its own, unless process is set.
type driver struct {
	w        *world
	process  *engine.Engine
	spec     tagengine.Spec
	state    *tagengine.State
	warnings []*topology.Problem
}

func (w *world) drive(policy tagging.Policy, ids ...string) *driver {
	return &driver{w: w, spec: tagengine.Spec{Target: w.Target(), Policy: policy, Groups: topology.Selection{IDs: topology.NewIDs(ids...)}}}
}

func (d *driver) run(do func(context.Context, *engine.Op) error) error {
	ctx, cancel := context.WithTimeout(d.w.T.Context(), 5*time.Minute)
	defer cancel()
	op := cmp.Or(d.process, d.w.Engine()).Op()
	defer func() { d.warnings = append(d.warnings, op.Warnings...) }()
	return do(ctx, op)
}

func (d *driver) try() error {
	return d.run(func(ctx context.Context, op *engine.Op) (err error) {
		d.state, err = tagengine.Apply(ctx, op, d.spec, d.state)
		return err
	})
}

func (d *driver) apply() {
	d.w.T.Helper()
	d.w.Must(d.try())
}

func (d *driver) fail(phrases ...string) {
	d.w.T.Helper()
	d.w.WantError(d.try(), phrases...)
}

func (d *driver) preview() {
	d.w.Must(d.run(func(ctx context.Context, op *engine.Op) error {
		tagengine.Preview(ctx, op, d.spec, d.state)
		return nil
	}))
}

// refused wants the plan to warn of, and the apply to give, an error before any write.
func (d *driver) refused(phrases ...string) {
	d.w.T.Helper()
	d.w.ResetCalls()
	d.preview()
	d.warned(append([]string{"This will fail at apply"}, phrases...)...)
	d.fail(phrases...)
	d.w.WantWrites(0)
}

// refresh wants the pending changes to have the phrases or, without any, to be empty.
func (d *driver) refresh(phrases ...string) {
	d.w.T.Helper()
	var pending []string
	d.w.Must(d.run(func(ctx context.Context, op *engine.Op) (err error) {
		d.state, pending, err = tagengine.Refresh(ctx, op, d.spec, *d.state)
		return err
	}))
	if len(phrases) == 0 && len(pending) > 0 {
		d.w.T.Errorf("pending: %q", pending)
	}
	kit.WantPhrases(d.w.T, fmt.Sprint(pending), phrases...)
}

func (d *driver) tryDestroy() error {
	return d.run(func(ctx context.Context, op *engine.Op) error { return tagengine.Destroy(ctx, op, d.spec, *d.state) })
}

func (d *driver) destroy() {
	d.w.T.Helper()
	d.w.Must(d.tryDestroy())
}

// warned wants the warnings since it was last called to have the phrases or, without any, to be none.
func (d *driver) warned(phrases ...string) {
	d.w.T.Helper()
	// Every group but the primary looks like Terraform's, and that warning has tests of its own.
	d.warnings = slices.DeleteFunc(d.warnings, func(p *topology.Problem) bool { return strings.HasPrefix(p.Title, otherOwner) })
	if len(phrases) == 0 && len(d.warnings) > 0 {
		d.w.T.Errorf("warnings: %v", d.warnings)
	}
	kit.WantPhrases(d.w.T, fmt.Sprint(d.warnings), phrases...)
	d.warnings = nil
}

// manages wants exactly these managed tags, in the state and on the groups.
func (d *driver) manages(want map[string]tags) {
	d.w.T.Helper()
	if !maps.EqualFunc(d.state.Effective, want, func(got topology.Tags, want tags) bool { return maps.Equal(got, topology.Tags(want)) }) {
		d.w.T.Errorf("the effective tags are %v, want %v", d.state.Effective, want)
	}
	for id, own := range want {
		d.w.WantTags(id, own)
	}
}

func set(pairs tags) tagging.Policy { return tagging.Policy{Set: pairs} }

func normalizing(key string, rule tagging.Rule) tagging.Policy {
	return tagging.Policy{Normalize: map[string]tagging.Rule{key: rule}}
}
