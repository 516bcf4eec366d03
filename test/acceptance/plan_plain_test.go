//go:build acceptance

package acceptance_test

import (
	"bytes"
	"compress/gzip"
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/test/plan"
)

var recordPlans = flag.Bool("record-plans", false, "save the plans and the snapshot that test/plan reads")

// TestPlansOfPlainResourcesPredictTheAudit covers the resource types that the module does not use.
func TestPlansOfPlainResourcesPredictTheAudit(t *testing.T) {
	if os.Getenv(planVariable) == "" && !*recordPlans {
		t.Skipf("Set %s to apply these plans. test/plan judges saved copies of them.", planVariable)
	}
	t.Parallel()
	s := onMoto(t)
	s.name = "shop"
	check(t, os.CopyFS(s.root.Dir, os.DirFS("../plan/testdata/shop")))
	_, err := s.root.Init(t.Context())
	check(t, err)
	p := newPredictor(t, s)
	p.create(t)
	if *recordPlans {
		p.record(t)
		return
	}
	for _, edit := range plan.Edits {
		if edit.Unapplied == "" && !t.Run(edit.Name, func(t *testing.T) {
			if v := p.predictAndApply(t, edits{"edit": edit.Name}); v.exit != edit.Exit {
				t.Errorf("want exit %d, got %d:\n%s", edit.Exit, v.exit, v.text)
			}
			p.predictAndApply(t, nil)
		}) {
			return
		}
	}
}

// record saves the plan that created the cluster, the cluster as it then was, and the plan of each edit to that.
func (p *predictor) record(t *testing.T) {
	t.Helper()
	save := func(name string, content []byte) {
		var packed bytes.Buffer
		writer := gzip.NewWriter(&packed)
		_, err := writer.Write(content)
		check(t, err)
		check(t, writer.Close())
		check(t, os.WriteFile(filepath.Join("../plan/testdata/plans", name+".json.gz"), packed.Bytes(), 0o644))
	}
	savePlan := func(name string) {
		content, err := os.ReadFile(filepath.Join(p.root.Dir, "plan.json"))
		check(t, err)
		save(name, content)
	}
	savePlan("create")
	snapshot, _ := p.ekssg(t, "snapshot", p.name)
	save("snapshot", []byte(snapshot.Stdout))
	for _, edit := range plan.Edits {
		p.savePlan(t, "-var", "edit="+edit.Name)
		savePlan(edit.Name)
	}
	p.savePlan(t, "-destroy")
	savePlan("destroy")
}
