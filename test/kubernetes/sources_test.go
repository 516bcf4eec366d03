package kubernetes

import (
	"encoding/base64"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

// brokenCluster has a fault of each kind, more Services than fit on a page, and the secret in every object.
func (w world) brokenCluster() []object {
	return slices.Concat(hookAt("first", 9443, w.pod), hookAt("second", 9443, w.pod), hookAt("policy", 8000, w.pod), cilium("routing-mode=native", "enable-wireguard=true"), []object{
		daemonSet("aws-node", customNetworking+"=true", "ENABLE_POD_ENI=true"), eniConfig("pods", w.Network.Subnets[0], deletedGroup),
		ec2NodeClass("gpu", object{"name": "none"}), podPolicy("hooks/base", w.Cluster.Node),
		webhook("outside", "Ignore", object{"url": "https://hooks.example.com/" + secret}),
	})
}

func (w world) wantSame(want []finding, args ...string) {
	w.T.Helper()
	if diff := cmp.Diff(want, w.findings(args...)); diff != "" {
		w.T.Errorf("audit %v differs (-want +got):\n%s", args, diff)
	}
}

// wantBroken returns the findings from a dump of the broken cluster.
func (w world) wantBroken() []finding {
	w.T.Helper()
	findings := w.findings("shop", w.dump(w.brokenCluster()...))
	w.wantAmong(findings, "error", "blocked_path", "TCP 8000")
	w.wantAmong(findings, "error", "blocked_path", "UDP 51871")
	w.wantAmong(findings, "error", "missing_group", deletedGroup)
	w.wantAmong(findings, "error", "node_class", "gpu")
	return findings
}

func TestTheEndpointAKubeconfigADumpAndASnapshotAgree(t *testing.T) {
	w := newWorld(t)
	server, want := newAPIServer(t, w.brokenCluster()...), w.wantBroken()
	endpoint := w.endpoint(server.URL, server.authority())
	w.wantSame(want, "shop", endpoint, "--verbose")
	w.wantSame(want, "shop", w.kubeconfig(server.URL, server.authority(), object{"token": secret}), "--verbose")
	w.wantSame(want, "--from", w.file([]byte(w.ekssg("snapshot", "shop", endpoint).out)))
	w.wantSame(want, "--from", w.file([]byte(w.ekssg("snapshot", "shop").out)), w.dump(w.brokenCluster()...))

	for _, r := range server.seen() {
		isList := !strings.Contains(r.URL.Path, "/namespaces/")
		if r.Method != http.MethodGet || strings.Contains(r.URL.Path, "secrets") || r.URL.Query().Has("watch") || isList != r.URL.Query().Has("limit") {
			t.Errorf("unwanted request %s %s", r.Method, r.URL)
		}
	}
}

func TestTheTokenIsARequestToSTSThatIsSignedForTheCluster(t *testing.T) {
	w := newWorld(t)
	server := newAPIServer(t)
	w.wantNothing(w.endpoint(server.URL, server.authority()))
	encoded, found := strings.CutPrefix(server.seen()[0].Header.Get("Authorization"), "Bearer k8s-aws-v1.")
	text, err := base64.RawURLEncoding.DecodeString(encoded)
	w.Must(err)
	signed, err := url.Parse(string(text))
	w.Must(err)
	query := signed.Query()
	if !found || signed.Host != "sts."+w.Region+".amazonaws.com" || query.Get("Action") != "GetCallerIdentity" || query.Get("X-Amz-Expires") != "60" ||
		query.Get("X-Amz-SignedHeaders") != "host;x-k8s-aws-id" || !strings.HasPrefix(query.Get("X-Amz-Credential"), w.AccessKey) {
		t.Errorf("the token is for %s", signed)
	}
	w.WantCalls("sts:GetCallerIdentity", 0)
}

func TestUnaskedKubernetesIsNeitherCalledNorAGap(t *testing.T) {
	w := newWorld(t)
	server := newAPIServer(t, w.brokenCluster()...)
	w.endpoint(server.URL, server.authority())
	if r := w.ekssg("audit", "shop", "--severity=partly_checked=error"); r.exit != 0 || r.err != "" || len(server.seen()) > 0 {
		t.Errorf("got %+v after %d requests", r, len(server.seen()))
	}
	w.WantCalls("eks:DescribeCluster", 1)
}

func TestAFailingServerIsOneWarningAndTheVerdictFromAWSStands(t *testing.T) {
	hang := func(_ http.ResponseWriter, r *http.Request) bool { <-r.Context().Done(); return true }
	for cause, spoil := range map[string]func(*apiServer){
		"refused":            func(s *apiServer) { s.Close() },
		"401 Unauthorized":   func(s *apiServer) { s.refuse("/", http.StatusUnauthorized) },
		"403 Forbidden":      func(s *apiServer) { s.refuse("/", http.StatusForbidden) },
		"500":                func(s *apiServer) { s.refuse("/", http.StatusInternalServerError) },
		"302":                func(s *apiServer) { s.refuse("/", http.StatusFound) },
		"not that of a Kube": func(s *apiServer) { s.refuse("/", http.StatusNotFound) },
		"not answer in time": func(s *apiServer) { s.interceptWith(hang) },
	} {
		t.Run(cause, func(t *testing.T) {
			w := newWorld(t)
			server := newAPIServer(t, w.brokenCluster()...)
			endpoint := w.endpoint(server.URL, server.authority())
			spoil(server)
			if f := w.wantOne(endpoint, "warning", "partly_checked", cause); strings.Count(f.Message, "Kubernetes API at") != 1 {
				t.Errorf("the cause is repeated: %s", f.Message)
			}
		})
	}
}

func TestAServerWithAnotherCertificateGetsNoToken(t *testing.T) {
	w := newWorld(t)
	server := newAPIServer(t)
	config := kubeconfigOf(object{"server": server.URL, "certificate-authority-data": server.authority(), "tls-server-name": "other.test"}, object{"token": secret})
	if w.wantOne("--kubeconfig="+w.file(asJSON(config)), "warning", "partly_checked", "not trusted"); len(server.seen()) > 0 {
		t.Error("the server got a request")
	}
}

func TestAForbiddenKindIsUnknownAndTheRestIsJudged(t *testing.T) {
	w := newWorld(t)
	server := newAPIServer(t, w.brokenCluster()...)
	endpoint := w.endpoint(server.URL, server.authority())
	server.refuse("eniconfigs", http.StatusForbidden)
	added := w.added(endpoint)
	w.wantAmong(added, "warning", "partly_checked", "eniconfigs", "403")
	w.wantAmong(added, "error", "blocked_path", "TCP 8000")
	if slices.ContainsFunc(added, func(f finding) bool { return f.Code == "eni_config" || f.Code == "missing_group" }) {
		t.Errorf("the unread ENIConfigs were judged: %+v", added)
	}
}

func TestABusyServerIsAskedAgain(t *testing.T) {
	w := newWorld(t)
	server := newAPIServer(t, hookAt("policy", 8000, w.pod)...)
	server.interceptWith(func(answer http.ResponseWriter, _ *http.Request) bool {
		server.interceptWith(nil)
		answer.WriteHeader(http.StatusTooManyRequests)
		return true
	})
	w.wantOne(w.endpoint(server.URL, server.authority()), "error", "blocked_path", "TCP 8000")
}

func TestObjectsOfAnotherClusterAreNotJudged(t *testing.T) {
	w := newWorld(t)
	objects := hookAt("policy", 8000, "192.168.7.7")
	w.wantOne(w.dump(append(objects, servedAt("default/kubernetes", 443, "192.168.1.1")...)...), "warning", "partly_checked", "another cluster")
	own := w.InterfaceAddress(w.Cluster.ControlPlane[0]).String()
	w.wantOne(w.dump(append(objects, servedAt("default/kubernetes", 443, own)...)...), "error", "blocked_path", "hostNetwork")
}

func TestFlagsThatContradictEachOtherAreRefused(t *testing.T) {
	w := newWorld(t)
	dump := w.dump()
	w.want(w.ekssg("audit", "shop", "--kubernetes", dump), 2, "--kubernetes-from")
	w.want(w.ekssg("audit", "shop", "other", dump), 2, "one cluster")
	w.want(w.ekssg("audit", "--all", dump), 2, "one cluster")
	w.want(w.ekssg("audit", "--from", w.file([]byte(w.ekssg("snapshot", "shop").out)), "--kubernetes"), 2, "--kubeconfig")
}

func TestTheDataSourcesReadTheEndpointAndTheirCuresMendTheCluster(t *testing.T) {
	t.Parallel()
	w := withPool(kit.NewWorld(t, kit.Spec{}))
	w.Group("workers")
	server := newAPIServer(t, slices.Concat(hookAt("policy", 8000, w.pod), cilium(), []object{ec2NodeClass("gpu", object{"name": "workers"})})...)
	endpoint := w.endpoint(server.URL, server.authority())
	config := []string{`
data "ekssg_connectivity" "this" {
  cluster    = "shop"
  kubernetes = true
}
data "ekssg_audit" "this" {
  cluster    = "shop"
  kubernetes = true
}`}
	root := w.Root(config...)
	applied := root.MustApply()
	audit := kit.Object[struct{ Findings []finding }](root, "data.ekssg_audit.this")
	w.wantAmong(audit.Findings, "error", "blocked_path", "TCP 8000")
	if kit.Object[struct{ OK bool }](root, "data.ekssg_connectivity.this").OK {
		t.Error("ekssg_connectivity is ok")
	}
	wantNoSecret(t, applied.Stdout+applied.Stderr+string(asJSON(root.State())))

	var cures []string
	for _, f := range audit.Findings {
		if f.Severity == "error" {
			cures = append(cures, f.HCL)
		}
	}
	root.Configure(cures...)
	root.MustApply()
	w.want(w.ekssg("audit", "shop", endpoint), 0)
}
