package e2e

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

var record = flag.String("record", "", "save each resource's state under this name in testdata/states, unless it is there")

// Each folder of testdata/states holds a configuration, the state that a release
// wrote for it, and the cloud as it left it. They are never edited.
func TestReleasedStatesPlanNoChangeAndDestroyCleanly(t *testing.T) {
	t.Parallel()
	for name := range newWorld(t).resources("") {
		if *record != "" {
			recordState(t, name)
		}
		folders, _ := filepath.Glob(filepath.Join("testdata", "states", "*", name))
		if len(folders) == 0 {
			t.Errorf("%s has no released state", name)
		}
		for _, folder := range folders {
			t.Run(strings.TrimPrefix(filepath.ToSlash(folder), "testdata/states/"), func(t *testing.T) {
				t.Parallel()
				openState(t, name, folder)
			})
		}
	}
}

// restore returns a root module with a folder's state, in a world as that state's apply left it, and the cloud from before.
func restore(t *testing.T, folder string) (world, *kit.Root, sandbox.Snapshot) {
	read := func(file string) string {
		text, err := os.ReadFile(filepath.Join(folder, file))
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	w := newWorld(t)
	original := w.shape()
	var cloud savedCloud
	if err := json.Unmarshal([]byte(read("cloud.json")), &cloud); err != nil {
		t.Fatal(err)
	}
	cloud.replay(w)
	root := w.Root(read("main.tf"))
	if err := root.WriteFile("terraform.tfstate", read("state.json")); err != nil {
		t.Fatal(err)
	}
	return w, root, original
}

func openState(t *testing.T, name, folder string) {
	w, root, original := restore(t, folder)
	root.MustPlan(false)
	saved := kit.Object[map[string]any](root, name+".this")
	root.MustApply("-refresh-only")
	// A later release may fill in attributes that the state lacks, but must keep those that it has.
	refreshed := kit.Object[map[string]any](root, name+".this")
	maps.DeleteFunc(refreshed, func(attribute string, _ any) bool { _, had := saved[attribute]; return !had })
	if diff := cmp.Diff(untyped(saved), untyped(refreshed)); diff != "" {
		t.Errorf("a refresh changed the state:\n%s", diff)
	}
	if name == "ekssg_node_sync" {
		original = w.shape()
	}
	root.MustDestroy()
	if diff := original.Diff(w.shape()); diff != "" {
		t.Errorf("destroy from the released state left:\n%s", diff)
	}
}

// untyped removes what differs between an argument with a fixed type and a dynamic one: the type, and null keys.
func untyped(decoded any) any {
	object, isObject := decoded.(map[string]any)
	if !isObject {
		return decoded
	}
	if len(object) == 2 && object["type"] != nil {
		return untyped(object["value"])
	}
	plain := map[string]any{}
	for key, value := range object {
		if value != nil {
			plain[key] = untyped(value)
		}
	}
	return plain
}

// An upgraded state cannot know how the configuration spells its flows.
func TestReleasedFlowsPlanNoChangeInAnotherSpellingAndSurviveBeingUnknown(t *testing.T) {
	t.Parallel()
	w, root, _ := restore(t, filepath.Join("testdata", "states", "v1", "ekssg_access"))
	config := func(source string) string {
		return fmt.Sprintf(`
variable "flows" {
  type    = map(object({ from = set(string), to = list(string), port = string, protocol = optional(string) }))
  default = { runner = { from = ["10.20.0.0/24"], to = ["control_plane"], port = 443 } }
}
resource "ekssg_access" "this" {
  cluster = %q
  flows   = %s
}
`, w.Cluster.ARN, source)
	}
	root.Configure(config("var.flows"))
	root.MustPlan(false)
	root.Configure(config(`{ runner = merge(var.flows.runner, { to = tolist([terraform_data.to.output]) }) }`), `resource "terraform_data" "to" { input = "control_plane" }`)
	root.MustApply()
	w.WantWrites(0)
}

func recordState(t *testing.T, name string) {
	folder := filepath.Join("testdata", "states", *record, name)
	if _, err := os.Stat(folder); !errors.Is(err, fs.ErrNotExist) {
		return
	}
	w := newWorld(t)
	config := strings.TrimPrefix(w.resources(`"` + w.Cluster.ARN + `"`)[name], "\n")
	root := w.Root(config)
	root.MustApply()
	state, err := os.ReadFile(filepath.Join(root.Dir, "terraform.tfstate"))
	cloud, marshalErr := json.MarshalIndent(saveCloud(w), "", "  ")
	err = errors.Join(err, marshalErr, os.MkdirAll(folder, 0o755))
	for file, content := range map[string]string{"main.tf": config, "state.json": string(state), "cloud.json": string(cloud) + "\n"} {
		err = errors.Join(err, os.WriteFile(filepath.Join(folder, file), []byte(content), 0o644))
	}
	if err != nil {
		t.Fatal(err)
	}
}

// savedCloud is the part of a world that the resources write.
type savedCloud struct {
	Tags          map[string]sandbox.Tags
	EndpointRules []sandbox.Rule
	NodeGroups    map[string][]string
	// AddedRules and RemovedRuleIDs are of the cluster's own groups, of which a fixture may add to only one.
	AddedRules     map[string][]sandbox.Rule `json:",omitempty"`
	RemovedRuleIDs []string                  `json:",omitempty"`
}

func notIn(rules, others []sandbox.Rule) []sandbox.Rule {
	return slices.DeleteFunc(rules, func(rule sandbox.Rule) bool {
		return slices.ContainsFunc(others, func(other sandbox.Rule) bool { return other.ID == rule.ID })
	})
}

func saveCloud(w world) savedCloud {
	original := newWorld(w.T)
	cloud := savedCloud{Tags: map[string]sandbox.Tags{}, EndpointRules: w.IngressRules(w.endpoint), NodeGroups: map[string][]string{}}
	for _, id := range []string{w.Cluster.Primary, w.Cluster.Additional} {
		cloud.Tags[id] = w.Tags(id)
		if added := notIn(w.Rules(id), original.Rules(id)); len(added) > 0 {
			cloud.AddedRules = map[string][]sandbox.Rule{id: added}
		}
		for _, rule := range notIn(original.Rules(id), w.Rules(id)) {
			cloud.RemovedRuleIDs = append(cloud.RemovedRuleIDs, rule.ID)
		}
	}
	for _, id := range w.workers.InstanceIDs() {
		cloud.NodeGroups[id] = w.InterfaceGroups(id)
	}
	return cloud
}

// replay relies on the sandbox giving out the same IDs in the same order.
func (c savedCloud) replay(w world) {
	for id, tags := range c.Tags {
		w.DeleteTags(id, slices.Collect(maps.Keys(w.Tags(id)))...)
		w.SetTags(id, tags)
	}
	for _, rule := range c.EndpointRules {
		w.AddRule(w.endpoint, rule)
	}
	for id, rules := range c.AddedRules {
		for _, rule := range rules {
			w.AddRule(id, rule)
		}
	}
	for _, id := range c.RemovedRuleIDs {
		w.RemoveRule(id)
	}
	for id, groups := range c.NodeGroups {
		w.SetInterfaceGroups(id, groups...)
	}
}
