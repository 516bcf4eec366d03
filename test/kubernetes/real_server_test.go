//go:build acceptance

package kubernetes

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/ekssg/terraform-provider-ekssg/internal/harness"
	"github.com/ekssg/terraform-provider-ekssg/test/acceptance/daemon"
)

// The real server's users. The reader is in the group that the guide binds, and the stranger in none.
const (
	adminToken    = "admin-token"
	readerToken   = "reader-" + secret
	strangerToken = "stranger-" + secret
)

// realServer is kube-apiserver and etcd on loopback. No controller runs, and it never dials out: admission webhooks
// are off, and no test gives it an APIService or a conversion webhook.
type realServer struct {
	t         *testing.T
	url       string
	authority []byte
	client    *http.Client
	auditLog  string
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func freeAddress() string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	return listener.Addr().String()
}

func tool(t *testing.T, name string) string {
	path, err := harness.Tool(t.Context(), name)
	if _, missing := exec.LookPath("micromamba"); err != nil && missing != nil {
		t.Skipf("%s comes from conda-forge, and micromamba is not installed", name)
	}
	return must(path, err)
}

func startRealServer(t *testing.T) *realServer {
	dir, store, peer, address := t.TempDir(), "http://"+freeAddress(), "http://"+freeAddress(), freeAddress()
	start := func(program, ready string, args ...string) {
		cmd := exec.Command(tool(t, program), args...)
		cmd.Dir = dir
		daemon.Start(t, cmd, regexp.MustCompile(ready))
	}
	start("etcd", "(ready to serve client requests)", "--data-dir=data", "--listen-client-urls="+store, "--advertise-client-urls="+store,
		"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer, "--initial-cluster=default="+peer)

	key := must(x509.MarshalECPrivateKey(must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))))
	writeFile(t, dir, "key", pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: key}))
	writeFile(t, dir, "tokens", fmt.Appendf(nil, "%s,admin,1,system:masters\n%s,reader,2,ekssg-readers\n%s,stranger,3\n", adminToken, readerToken, strangerToken))
	writeFile(t, dir, "policy", asJSON(object{"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": []object{{"level": "Metadata", "users": []string{"reader"}}}}))
	_, port, _ := strings.Cut(address, ":")
	start("kubernetes-server", "(Serving securely)", "--etcd-servers="+store, "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--secure-port="+port,
		"--endpoint-reconciler-type=none", "--cert-dir=.", "--token-auth-file=tokens", "--authorization-mode=RBAC", "--service-cluster-ip-range=172.20.0.0/16",
		"--service-account-key-file=key", "--service-account-signing-key-file=key", "--service-account-issuer=test",
		"--disable-admission-plugins=MutatingAdmissionWebhook,ValidatingAdmissionWebhook", "--audit-policy-file=policy", "--audit-log-path=audit.log")

	s := &realServer{t: t, url: "https://" + address, authority: must(os.ReadFile(filepath.Join(dir, "apiserver.crt"))), auditLog: filepath.Join(dir, "audit.log")}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(s.authority)
	s.client = &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
	s.await(adminToken, http.MethodGet, "/readyz", nil)
	return s
}

// await repeats a request until it succeeds, since the server takes a moment to act on a new definition or role.
func (s *realServer) await(token, method, path string, body []byte) []byte {
	s.t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(100 * time.Millisecond) {
		request := must(http.NewRequestWithContext(s.t.Context(), method, s.url+path, bytes.NewReader(body)))
		request.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/yaml"}}
		answer, err := s.client.Do(request)
		if err != nil {
			s.t.Fatal(err)
		}
		text := must(io.ReadAll(answer.Body))
		_ = answer.Body.Close()
		if answer.StatusCode < http.StatusMultipleChoices {
			return text
		}
		if answer.StatusCode == http.StatusUnprocessableEntity || answer.StatusCode == http.StatusBadRequest || time.Now().After(deadline) {
			s.t.Fatalf("%s %s: %s: %s", method, path, answer.Status, text)
		}
	}
}

func (s *realServer) create(objects ...object) {
	s.t.Helper()
	for _, o := range objects {
		s.await(adminToken, http.MethodPost, collectionPath(o, namespaceOf(o)), asJSON(o))
	}
}

// define installs the kind of a custom object, with no schema.
func (s *realServer) define(example object) {
	kind, scope := example["kind"].(string), "Cluster"
	group, version, _ := strings.Cut(example["apiVersion"].(string), "/")
	if namespaceOf(example) != "" {
		scope = "Namespaced"
	}
	s.create(newObject("apiextensions.k8s.io/v1", "CustomResourceDefinition", plural(kind)+"."+group, object{"spec": object{
		"group": group, "scope": scope, "names": object{"kind": kind, "plural": plural(kind)},
		"versions": []object{{"name": version, "served": true, "storage": true,
			"schema": object{"openAPIV3Schema": object{"type": "object", "x-kubernetes-preserve-unknown-fields": true}}}},
	}}))
}
