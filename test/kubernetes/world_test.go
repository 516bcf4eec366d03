// Package kubernetes tests what the command and the data sources make of a cluster's Kubernetes objects.
package kubernetes

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/command"
	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

func TestMain(m *testing.M) { kit.Main(m) }

// world is the kit's, with one pool. It runs in real time, since API servers listen on loopback.
type world struct {
	*kit.World
	web *sandbox.Pool
	// pod is the address of one of the pool's nodes.
	pod string
}

func newWorld(t *testing.T) world {
	t.Parallel()
	return newSerialWorld(t)
}

func newSerialWorld(t *testing.T) world {
	return withPool(kit.InMemory(t, kit.Spec{}))
}

func withPool(w *kit.World) world {
	web := w.Pool("web")
	return world{w, web, w.InterfaceAddress(web.Nodes[0].Interface).String()}
}

func writeFile(t *testing.T, dir, name string, content []byte) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, content, 0o700); err != nil {
		t.Fatal(err)
	}
	return path
}

func (w world) file(content []byte) string {
	return writeFile(w.T, w.T.TempDir(), "file", content)
}

// dump returns the flag for a dump of the objects.
func (w world) dump(objects ...object) string {
	return "--kubernetes-from=" + w.file(asJSON(list(objects...)))
}

// endpoint makes the server the cluster's own, and returns the flag that reads it.
func (w world) endpoint(url string, authority []byte) string {
	w.Cluster.Change(func(spec *sandbox.ClusterSpec) { spec.Endpoint, spec.Authority = url, authority })
	return "--kubernetes"
}

func kubeconfigOf(cluster, user object) object {
	return object{
		"apiVersion": "v1", "kind": "Config", "current-context": "here", "contexts": []object{{"name": "here", "context": object{"cluster": "c", "user": "u"}}},
		"clusters": []object{{"name": "c", "cluster": cluster}}, "users": []object{{"name": "u", "user": user}},
	}
}

// kubeconfig returns the flag for a kubeconfig that leads to the server.
func (w world) kubeconfig(url string, authority []byte, user object) string {
	return "--kubeconfig=" + w.file(asJSON(kubeconfigOf(object{"server": url, "certificate-authority-data": authority}, user)))
}

type result struct {
	out, err string
	exit     int
}

// ekssg runs the command, and fails if it shows the secret.
func (w world) ekssg(args ...string) result {
	w.T.Helper()
	var out, errs strings.Builder
	exit := command.Run(w.T.Context(), args, command.Console{In: strings.NewReader(""), Out: &out, Err: &errs}, w.Settings())
	wantNoSecret(w.T, out.String()+errs.String())
	return result{out.String(), errs.String(), exit}
}

func wantNoSecret(t *testing.T, text string) {
	t.Helper()
	// The second is the secret in base64, and the third starts an EKS token.
	for _, planted := range []string{secret, "aHVudGVyMi1wbGFudGVk", "k8s-aws-v1."} {
		if strings.Contains(text, planted) {
			t.Errorf("%s is shown in:\n%s", planted, text)
		}
	}
}

// want wants the exit code, and the phrases in order on standard output and then standard error.
func (w world) want(r result, exit int, phrases ...string) {
	w.T.Helper()
	if kit.WantPhrases(w.T, r.out+r.err, phrases...); r.exit != exit {
		w.T.Errorf("exit code %d, want %d:\n%s%s", r.exit, exit, r.out, r.err)
	}
}

type finding struct {
	Key, Code, Severity, Message, Remedy string
	HCL                                  string `json:"remedy_hcl"`
}

func (w world) findings(args ...string) []finding {
	w.T.Helper()
	r := w.ekssg(append([]string{"audit", "--format=json"}, args...)...)
	var answer struct {
		Clusters []struct{ Findings []finding }
	}
	if err := json.Unmarshal([]byte(r.out), &answer); err != nil || r.exit == command.CouldNotRun {
		w.T.Fatalf("the audit did not run: %+v", r)
	}
	return answer.Clusters[0].Findings
}

// added returns the errors and warnings that the flags add to an audit of AWS alone.
func (w world) added(flags ...string) []finding {
	w.T.Helper()
	before := w.findings("shop")
	return slices.DeleteFunc(w.findings(append(flags, "shop")...), func(f finding) bool {
		return f.Severity == "info" || slices.ContainsFunc(before, func(old finding) bool { return old.Key == f.Key && old.Severity == f.Severity })
	})
}

func (w world) wantNothing(flags ...string) {
	w.T.Helper()
	if added := w.added(flags...); len(added) > 0 {
		w.T.Errorf("want no new finding; got %+v", added)
	}
}

// wantOne wants the flag to add one finding, with each of the phrases in its message or remedy.
func (w world) wantOne(flag, severity, code string, phrases ...string) finding {
	w.T.Helper()
	added := w.added(flag)
	if len(added) != 1 {
		w.T.Fatalf("want one %s %s; got %+v", severity, code, added)
	}
	return w.wantAmong(added, severity, code, phrases...)
}

func (w world) wantAmong(findings []finding, severity, code string, phrases ...string) finding {
	w.T.Helper()
	for _, f := range findings {
		lacks := func(phrase string) bool { return !strings.Contains(f.Message+" "+f.Remedy, phrase) }
		if f.Severity == severity && f.Code == code && !slices.ContainsFunc(phrases, lacks) {
			return f
		}
	}
	w.T.Fatalf("want %s %s with %q; got %+v", severity, code, phrases, findings)
	return finding{}
}

// admit opens a port of the nodes' group to a source.
func (w world) admit(protocol string, port int, source string) {
	w.AddRule(w.Cluster.Node, sandbox.Ingress(protocol, port, port, source))
}
