package kubernetes

import (
	"encoding/pem"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// apiServer stands in for a Kubernetes API server on loopback. It serves at most two items on a page, and answers 404
// for a custom kind that has no object.
type apiServer struct {
	*httptest.Server
	objects []object

	mu       sync.Mutex
	requests []*http.Request
	// intercept, if set, may answer in its place, and then returns true.
	intercept func(http.ResponseWriter, *http.Request) bool
}

func newAPIServer(t *testing.T, objects ...object) *apiServer {
	s := &apiServer{objects: objects}
	s.Server = httptest.NewUnstartedServer(s)
	s.EnableHTTP2, s.Config.ErrorLog = true, log.New(io.Discard, "", 0)
	s.StartTLS()
	t.Cleanup(s.Close)
	return s
}

func (s *apiServer) authority() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw})
}

func (s *apiServer) interceptWith(intercept func(http.ResponseWriter, *http.Request) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.intercept = intercept
}

// refuse answers with the status wherever the path holds the text, and repeats the credentials as a careless proxy would.
func (s *apiServer) refuse(text string, status int) {
	s.interceptWith(func(w http.ResponseWriter, r *http.Request) bool {
		if strings.Contains(r.URL.Path, text) {
			http.Error(w, r.Header.Get("Authorization"), status)
		}
		return strings.Contains(r.URL.Path, text)
	})
}

func (s *apiServer) seen() []*http.Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.requests
}

// collectionPath is where the objects of a kind are, in one namespace or with "" in all.
func collectionPath(o object, namespace string) string {
	path := "/apis/" + o["apiVersion"].(string)
	if o["apiVersion"] == "v1" {
		path = "/api/v1"
	}
	if namespace != "" {
		path += "/namespaces/" + namespace
	}
	return path + "/" + plural(o["kind"].(string))
}

func plural(kind string) string {
	return strings.NewReplacer("classs", "classes", "policys", "policies").Replace(strings.ToLower(kind) + "s")
}

func namespaceOf(o object) string {
	namespace, _ := o["metadata"].(object)["namespace"].(string)
	return namespace
}

func (s *apiServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	s.requests = append(s.requests, r)
	intercept := s.intercept
	s.mu.Unlock()
	if intercept != nil && intercept(w, r) {
		return
	}
	items := []object{}
	for _, o := range s.objects {
		switch r.URL.Path {
		case collectionPath(o, namespaceOf(o)) + "/" + o["metadata"].(object)["name"].(string):
			_, _ = w.Write(asJSON(o))
			return
		case collectionPath(o, ""):
			bare := maps.Clone(o)
			delete(bare, "kind")
			delete(bare, "apiVersion")
			items = append(items, bare)
		}
	}
	builtIn := r.URL.Path == "/api/v1/services" || strings.Contains(r.URL.Path, ".k8s.io/")
	if len(items) == 0 && !builtIn {
		http.NotFound(w, r)
		return
	}
	from, _ := strconv.Atoi(r.URL.Query().Get("continue"))
	to, metadata := min(from+2, len(items)), object{}
	if to < len(items) {
		metadata["continue"] = strconv.Itoa(to)
	}
	_, _ = w.Write(asJSON(object{"kind": "List", "metadata": metadata, "items": items[from:to]}))
}
