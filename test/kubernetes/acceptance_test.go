//go:build acceptance

package kubernetes

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
)

func TestARealServerGivesTheSameAnswersToExactlyTheGuidesRole(t *testing.T) {
	w := newSerialWorld(t)
	server := startRealServer(t)
	role, binding, _ := bytes.Cut(must(os.ReadFile("../../examples/kubernetes/rbac.yaml")), []byte("---\n"))
	server.await(adminToken, http.MethodPost, "/apis/rbac.authorization.k8s.io/v1/clusterroles", role)
	server.await(adminToken, http.MethodPost, "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings", binding)
	server.await(readerToken, http.MethodGet, "/api/v1/services", nil)
	reader := w.kubeconfig(server.url, server.authority, object{"token": readerToken})
	// No custom kind is installed yet.
	w.wantNothing(reader)

	server.create(newObject("v1", "Namespace", "hooks", nil))
	// These sort before the hooks' Services, and push them onto the second page.
	for i := range 500 {
		server.create(newObject("v1", "Service", fmt.Sprintf("hooks/a%d", i), object{"spec": object{"type": "ExternalName", "externalName": "example.com"}}))
	}
	for _, o := range w.brokenCluster() {
		if strings.Contains(o["apiVersion"].(string), "aws") {
			server.define(o)
		}
		server.create(o)
	}
	want := w.wantBroken()
	w.wantSame(want, "shop", reader, "--verbose")
	w.wantSame(want, "--from", w.file([]byte(w.ekssg("snapshot", "shop", reader).out)))

	paged := false
	for line := range bytes.Lines(must(os.ReadFile(server.auditLog))) {
		var event struct{ Verb, RequestURI string }
		w.Must(json.Unmarshal(line, &event))
		if event.Verb != "get" && event.Verb != "list" || strings.Contains(event.RequestURI, "secrets") {
			t.Errorf("unwanted request: %+v", event)
		}
		paged = paged || strings.Contains(event.RequestURI, "continue=")
	}
	if !paged {
		t.Error("no list was paged")
	}

	w.wantOne(w.kubeconfig(server.url, server.authority, object{"token": strangerToken}), "warning", "partly_checked", "403 Forbidden", "ClusterRole")
	// The server knows no IAM, as EKS knows no role that lacks an access entry.
	w.wantOne(w.endpoint(server.url, server.authority), "warning", "partly_checked", "401 Unauthorized", "access entry")
}
