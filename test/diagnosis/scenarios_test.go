package diagnosis

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/audit"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

// scenario breaks a world when broken is true, and otherwise stops just short.
// It returns phrases that the finding must have.
type scenario struct {
	code  audit.Code
	name  string
	build func(w *world, broken bool) []string
	// resource is the one that the remedy holds, if any.
	resource string
}

func scenarios() []scenario {
	return slices.Concat(tagScenarios(), ownerScenarios(), poolScenarios(), ruleScenarios(), pathScenarios(), networkScenarios(), serviceScenarios(), vpcScenarios())
}

func eachScenario(t *testing.T, test func(w *world, s scenario)) {
	t.Parallel()
	for _, s := range scenarios() {
		t.Run(fmt.Sprintf("%s/%s", s.code, s.name), func(t *testing.T) {
			virtual(t, kit.Spec{}, func(w *world) { test(w, s) })
		})
	}
}

func TestEveryCodeHasAScenario(t *testing.T) {
	t.Parallel()
	// test/kubernetes and test/review have these.
	elsewhere := []audit.Code{audit.NodeClass, audit.ENIConfig, audit.PublicExposure, audit.ClosedListener}
	for _, code := range audit.Codes() {
		if !slices.Contains(elsewhere, audit.Code(code)) && !slices.ContainsFunc(scenarios(), func(s scenario) bool { return string(s.code) == code }) {
			t.Errorf("%s has none", code)
		}
	}
}

func TestEachFaultGivesOneFindingWhoseRemedyClearsIt(t *testing.T) {
	eachScenario(t, func(w *world, s scenario) {
		t, phrases := w.T, s.build(w, true)
		survey := w.survey()
		report := w.judge(survey, w.options)
		found := withCode(report, s.code)
		if len(found) != 1 || len(problems(report)) != either(found[0].Severity == audit.Info, 0, 1) {
			t.Fatalf("want one %s:\n%s", s.code, report.Summary())
		}
		f := found[0]
		if report.OK() == (f.Severity == audit.Error) || f.Advice == "" {
			t.Errorf("ok is %t with %+v", report.OK(), f)
		}
		kit.WantPhrases(t, f.Message+"\n"+f.Remedy(), phrases...)
		for _, entry := range []string{string(s.code), f.Key} {
			options := w.options
			if options.Ignore = topology.NewIDs(entry, either(s.code == audit.OpenEgress, "", string(audit.OpenEgress))); len(withCode(w.judge(survey, options), s.code)) > 0 {
				t.Errorf("ignoring %s leaves the finding", entry)
			}
		}
		if (f.HCL == "") != (s.resource == "") || !strings.Contains(f.HCL, s.resource) {
			t.Fatalf("want %q in the remedy:\n%s", s.resource, f.Remedy())
		}
		if f.HCL != "" {
			w.paste(found)
			if left := withCode(w.wantProblems(), s.code); len(left) > 0 {
				t.Errorf("the remedy leaves %+v", left)
			}
		}
	})
}

func TestEachHealthyTwinGivesNoFinding(t *testing.T) {
	eachScenario(t, func(w *world, s scenario) {
		s.build(w, false)
		if found := withCode(w.wantProblems(), s.code); len(found) > 0 {
			w.T.Errorf("got %+v", found)
		}
	})
}
