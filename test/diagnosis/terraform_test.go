package diagnosis

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

type finding struct {
	Code, Severity, Message, Remedy string
	HCL                             *string  `json:"remedy_hcl"`
	GroupIDs                        []string `json:"security_group_ids"`
	AffectedCount                   int      `json:"affected_count"`
	SampleIDs                       []string `json:"sample_ids"`
}

type missingRule struct {
	GroupID             string `json:"security_group_id"`
	Direction, Protocol string
	Port                int
	PeerID              string `json:"peer_security_group_id"`
}

type path struct {
	From, To, Protocol, Verdict, Reason string
	Port                                int
	Missing                             []missingRule `json:"missing_rules"`
}

type holder struct {
	GroupID             string `json:"security_group_id"`
	Kind, Owner, Remedy string
	Leaked              bool
	Count               int
	IDs                 []string
}

// state is the attributes of any of the three data sources.
type state struct {
	ID               *string
	OK               bool
	Summary, Diagram string
	Findings         []finding
	Paths            []path
	Holders          []holder
}

// source is a data source of the world's cluster, with an output named after its kind.
func (w *world) source(kind string, arguments ...string) string {
	return dataSource(kind, append(arguments, fmt.Sprintf("cluster = %q", w.c.ARN))...)
}

func dataSource(kind string, arguments ...string) string {
	return fmt.Sprintf("data \"ekssg_%[1]s\" \"this\" {\n%[2]s\n}\noutput %[1]q { value = data.ekssg_%[1]s.this }\n", kind, strings.Join(arguments, "\n"))
}

// apply applies data sources, which must not write.
func (w *world) apply(sources ...string) *kit.Root {
	w.t.Helper()
	root := kit.NewRoot(w.t, w.ProviderBlock()+strings.Join(sources, ""))
	root.MustApply()
	if writes := w.Calls().Writes(); len(writes) > 0 {
		w.t.Errorf("data sources wrote:\n%s", writes)
	}
	return root
}

func (w *world) read(kind string, arguments ...string) state {
	w.t.Helper()
	return kit.Output[state](w.apply(w.source(kind, arguments...)), kind)
}

// only returns the one finding that is an error or a warning, which must have this code.
func (s state) only(t *testing.T, code string) finding {
	t.Helper()
	problems := slices.DeleteFunc(slices.Clone(s.Findings), func(f finding) bool { return f.Severity == "info" })
	if len(problems) != 1 || problems[0].Code != code || s.OK != (problems[0].Severity == "warning") {
		t.Fatalf("want only %s; ok is %t:\n%s", code, s.OK, s.Summary)
	}
	return problems[0]
}

func (s state) wantClean(t *testing.T) {
	t.Helper()
	if !s.OK || !strings.HasSuffix(s.Summary, ": 0 errors, 0 warnings.") {
		t.Errorf("ok is %t:\n%s", s.OK, s.Summary)
	}
}

func (s state) failing() []path {
	return slices.DeleteFunc(slices.Clone(s.Paths), func(p path) bool { return p.Verdict == "allowed" })
}

func wantIDs(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		t.Errorf("got %v, want %v", got, want)
	}
}
