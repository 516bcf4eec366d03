//go:build acceptance

package acceptance_test

import (
	"encoding/json"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/harness"
)

// edits are values for the variables of a root.
type edits map[string]string

// predictor runs the built command beside a stack.
type predictor struct {
	*stack
	command string
	// kept are the edits that later plans start from.
	kept edits
	// exists is true once the cluster has been created.
	exists bool
}

func newPredictor(t *testing.T, s *stack) *predictor {
	t.Helper()
	p := &predictor{stack: s, command: filepath.Join(t.TempDir(), "ekssg"), kept: edits{}}
	build := exec.CommandContext(t.Context(), "go", "build", "-ldflags=-s -w", "-o", p.command, "../../cmd/ekssg")
	build.Env = harness.AmbientEnv()
	_, err := harness.Run(build)
	check(t, err)
	return p
}

func (p *predictor) keep(edit edits) {
	maps.Copy(p.kept, edit)
}

// ekssg decodes the one cluster of an answer in JSON.
func (p *predictor) ekssg(t *testing.T, args ...string) (harness.Result, verdict) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), p.command, args...)
	cmd.Dir, cmd.Env = p.root.Dir, p.root.Env
	result, _ := harness.Run(cmd) // The exit code is part of the answer.
	if !slices.Contains(args, "--format=json") {
		return result, verdict{}
	}
	var answer struct{ Clusters []verdict }
	if err := json.Unmarshal([]byte(result.Stdout), &answer); err != nil || len(answer.Clusters) != 1 {
		t.Fatalf("ekssg %s does not answer for one cluster (%v):\n%s%s", args, err, result.Stdout, result.Stderr)
	}
	v := answer.Clusters[0]
	v.exit, v.text = result.ExitCode, result.Stdout
	return result, v
}

// verdict is the answer of plan or of audit.
type verdict struct {
	OK                             bool
	Findings, Introduced, Resolved []judged
	Opened                         []struct {
		From     string
		CausedBy []string `json:"caused_by"`
	}
	Unjudged []struct{ Address string }

	exit int
	text string
}

type judged struct {
	Code, Key, Severity string
	CausedBy            []string `json:"caused_by"`
}

// savePlan leaves a plan in planFile, and its JSON in plan.json.
func (p *predictor) savePlan(t *testing.T, args ...string) {
	t.Helper()
	_, err := p.root.Plan(t.Context(), append(args, "-out="+planFile)...)
	check(t, err)
	shown, err := p.root.Run(t.Context(), "show", "-json", planFile)
	check(t, err)
	check(t, p.root.WriteFile("plan.json", shown.Stdout))
}

// predict saves a plan and judges it.
func (p *predictor) predict(t *testing.T, edit edits) verdict {
	t.Helper()
	variables := maps.Clone(p.kept)
	maps.Copy(variables, edit)
	var args []string
	for name, value := range variables {
		args = append(args, "-var", name+"="+value)
	}
	p.savePlan(t, args...)
	_, v := p.ekssg(t, "plan", "plan.json", "--format=json")
	return v
}

func (p *predictor) audit(t *testing.T) verdict {
	t.Helper()
	if !p.exists {
		return verdict{OK: true}
	}
	_, v := p.ekssg(t, "audit", p.name, "--format=json")
	v.Findings = slices.DeleteFunc(v.Findings, func(f judged) bool { return f.Severity == "info" })
	return v
}

// predictAndApply wants the verdict on a plan to be the difference between the audits before and after its apply.
func (p *predictor) predictAndApply(t *testing.T, edit edits) verdict {
	t.Helper()
	before, predicted := p.audit(t), p.predict(t, edit)
	p.apply(t, planFile)
	p.exists = true
	after := p.audit(t)

	// Keys hold IDs and names that the apply gives, so a new finding is known by its code and severity.
	alike := func(list []judged, f judged) bool {
		return slices.ContainsFunc(list, func(other judged) bool { return other.Code == f.Code && other.Severity == f.Severity })
	}
	same := func(list []judged, f judged) bool {
		lasting := strings.NewReplacer("renamed", "shop-node")
		return slices.ContainsFunc(list, func(other judged) bool {
			start, _, hidden := strings.Cut(other.Key, "(sensitive)")
			return lasting.Replace(other.Key) == lasting.Replace(f.Key) || hidden && strings.HasPrefix(f.Key, start)
		})
	}
	var wrong []string
	if predicted.OK != after.OK || len(predicted.Unjudged) > 0 {
		wrong = append(wrong, "ok differs, or something is unjudged")
	}
	for _, f := range predicted.Introduced {
		if !strings.HasPrefix(f.Code, "apply_") && !alike(after.Findings, f) {
			wrong = append(wrong, "a false alarm: "+f.Key)
		}
		if len(f.CausedBy) == 0 {
			wrong = append(wrong, "no cause for "+f.Key)
		}
	}
	for _, f := range after.Findings {
		// A finding that only shrinks gets a new key too, and is neither new nor gone.
		if !same(before.Findings, f) && !alike(predicted.Introduced, f) && (!alike(before.Findings, f) || f.Severity == "error" && before.OK) {
			wrong = append(wrong, "not foreseen: "+f.Key)
		}
	}
	for _, f := range before.Findings {
		if resolved := same(predicted.Resolved, f); resolved && same(after.Findings, f) || !resolved && !alike(after.Findings, f) {
			wrong = append(wrong, "wrongly in or out of resolved: "+f.Key)
		}
	}
	if len(wrong) > 0 {
		t.Fatalf("with %v: %s\nbefore: %s\nplan: %s\nafter: %s", edit, strings.Join(wrong, "; "), before.text, predicted.text, after.text)
	}
	return predicted
}

// wantError wants exactly one error, with these causes, or with an empty code none.
func (v verdict) wantError(t *testing.T, code string, causes ...string) {
	t.Helper()
	errors := slices.DeleteFunc(slices.Clone(v.Introduced), func(f judged) bool { return f.Severity != "error" })
	switch {
	case code == "" && (v.exit != 0 || len(errors) > 0):
		t.Errorf("want exit 0 and no error, got exit %d:\n%s", v.exit, v.text)
	case code != "" && (v.exit != 1 || len(errors) != 1 || errors[0].Code != code || !slices.Equal(errors[0].CausedBy, causes)):
		t.Errorf("want exit 1 and %s caused by %s, got exit %d:\n%s", code, causes, v.exit, v.text)
	}
}

func (v verdict) wantNothing(t *testing.T) {
	t.Helper()
	if v.exit != 0 || len(v.Introduced)+len(v.Resolved)+len(v.Opened)+len(v.Unjudged) > 0 {
		t.Errorf("want exit 0 and every list empty, got exit %d:\n%s", v.exit, v.text)
	}
}
