package plan

import (
	"compress/gzip"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/awsapi"
	"github.com/ekssg/terraform-provider-ekssg/internal/command"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

func TestMain(m *testing.M) { kit.Main(m) }

const shop = "testdata/shop"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// saved returns one of the saved plans, or the snapshot.
func saved(t *testing.T, name string) string {
	t.Helper()
	file, err := os.Open(filepath.Join("testdata/plans", name+".json.gz"))
	must(t, err)
	defer file.Close()
	unpacked, err := gzip.NewReader(file)
	must(t, err)
	text, err := io.ReadAll(unpacked)
	must(t, err)
	return string(text)
}

func writeFile(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	must(t, os.WriteFile(path, []byte(content), 0o644))
	return path
}

type result struct {
	out, err string
	exit     int
}

func (r result) String() string {
	return r.out + r.err
}

func ekssg(t *testing.T, settings awsapi.Settings, input string, args ...string) result {
	var out, errs strings.Builder
	exit := command.Run(t.Context(), args, command.Console{In: strings.NewReader(input), Out: &out, Err: &errs}, settings)
	return result{out.String(), errs.String(), exit}
}

// offline judges a plan of the shop against its snapshot. It has no credentials, so any call to AWS would fail.
func offline(t *testing.T, plan string, args ...string) result {
	t.Helper()
	return ekssg(t, awsapi.Settings{}, plan, append([]string{"plan", "-", "--config", shop, "--from", writeFile(t, "shop.json", saved(t, "snapshot"))}, args...)...)
}

type finding struct {
	Code, Key, Severity, Message string
	CausedBy                     []string `json:"caused_by"`
}

type verdict struct {
	Cluster, Region, Error string
	OK                     bool
	Introduced, Resolved   []finding
	Findings               []finding
	Opened                 []struct {
		From, To string
		Ports    []string
		CausedBy []string `json:"caused_by"`
	}
	Writes []struct {
		Address, Action, Direction, Protocol, Peer string
		GroupID                                    string `json:"security_group_id"`
		Port                                       int
	}
	Unjudged []struct{ Address, Reason string }
}

func (r result) clusters(t *testing.T) []verdict {
	t.Helper()
	var answer struct{ Clusters []verdict }
	if err := json.Unmarshal([]byte(r.out), &answer); err != nil {
		t.Fatalf("the answer is not JSON (%v):\n%s", err, r)
	}
	return answer.Clusters
}

// only wants an exit code and one cluster.
func (r result) only(t *testing.T, exit int) verdict {
	t.Helper()
	clusters := r.clusters(t)
	if len(clusters) != 1 || r.exit != exit {
		t.Fatalf("want exit %d and one cluster, got exit %d:\n%s", exit, r.exit, r)
	}
	return clusters[0]
}

// want wants the verdict of an edit.
func (r result) want(t *testing.T, edit Edit) verdict {
	t.Helper()
	v := r.only(t, edit.Exit)
	codes, causes := map[string]topology.IDs{}, map[string]topology.IDs{}
	for _, f := range v.Introduced {
		codes[f.Severity], causes[f.Severity] = codes[f.Severity].With(f.Code), causes[f.Severity].With(f.CausedBy...)
		if len(f.CausedBy) == 0 {
			t.Errorf("%s has no cause", f.Key)
		}
	}
	var unjudged []string
	for _, u := range v.Unjudged {
		unjudged = append(unjudged, u.Address)
	}
	decisive := causes["error"]
	if len(edit.Errors) == 0 {
		decisive = causes["warning"]
	}
	// An outage brings lesser findings with it, so beside an error only the warnings that are named are checked.
	warningsMatch := len(topology.NewIDs(edit.Warnings...).Without(codes["warning"])) == 0 && (len(edit.Errors) > 0 || len(codes["warning"]) == len(edit.Warnings))
	if !slices.Equal(codes["error"], edit.Errors) || !warningsMatch || !slices.Equal(decisive, edit.CausedBy) || !slices.Equal(unjudged, edit.Unjudged) {
		t.Errorf("want %+v, got:\n%s", edit, r)
	}
	return v
}

// values are the attributes of one side of a change.
type values = map[string]any

// change writes one entry of resource_changes, for a resource of the root whose values are all known.
func change(address string, before, after values) values {
	actions := []string{"update"}
	if before == nil {
		actions = []string{"create"}
	} else if after == nil {
		actions = []string{"delete"}
	}
	resourceType, name, _ := strings.Cut(address, ".")
	name, _, _ = strings.Cut(name, "[")
	return values{"address": address, "mode": "managed", "type": resourceType, "name": name, "change": values{"actions": actions, "before": before, "after": after}}
}

// unknown marks attributes of a change as known only after the apply.
func unknown(entry values, names ...string) values {
	flags := values{}
	for _, name := range names {
		flags[name] = true
	}
	entry["change"].(values)["after_unknown"] = flags
	return entry
}

func planOf(t *testing.T, changes ...values) string {
	t.Helper()
	text, err := json.Marshal(values{"format_version": "1.2", "planned_values": values{}, "resource_changes": changes})
	must(t, err)
	return string(text)
}

// world is the kit's, with one pool, in virtual time.
type world struct{ *kit.World }

func inWorld(t *testing.T, spec kit.Spec, test func(w world)) {
	t.Helper()
	t.Parallel()
	kit.Virtual(t, spec, func(w *kit.World) {
		w.Pool("web")
		test(world{w})
		w.WantWrites(0)
	})
}

// judge reads the world's cloud, and has no sources.
func (w world) judge(args []string, changes ...values) result {
	w.T.Helper()
	return ekssg(w.T, w.Settings(), planOf(w.T, changes...), append([]string{"plan", "-", "--format", "json", "--config", w.T.TempDir()}, args...)...)
}

func rule(groupID, direction, protocol string, port int, cidr string) values {
	return values{"security_group_id": groupID, "type": direction, "protocol": protocol, "from_port": port, "to_port": port, "cidr_blocks": []string{cidr}}
}

// cutEgress deletes the rule that lets the module's nodes out.
func (w world) cutEgress(address string) values {
	return change(address, rule(w.Cluster.Node, "egress", "-1", 0, "0.0.0.0/0"), nil)
}
