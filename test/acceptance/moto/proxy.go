//go:build acceptance

package moto

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync"

	"github.com/ekssg/terraform-provider-ekssg/test/acceptance/account"
)

type proxy struct {
	// mu admits one request at a time: moto's state is not safe for threads, and no
	// client may see a cluster or node whose side effects are half made.
	mu       sync.Mutex
	routes   *http.ServeMux
	upstream *httputil.ReverseProxy
	// moto is reached directly, for the side effects.
	moto     *account.Account
	fail     func(format string, args ...any)
	clusters map[string]*cluster
	calls    []url.Values
}

// exchange is a request and the answer that will be sent for it.
type exchange struct {
	*http.Request
	body   []byte
	answer *httptest.ResponseRecorder
}

type step func(context.Context, *exchange) error

func newProxy(upstream *url.URL, fail func(string, ...any)) *proxy {
	p := &proxy{
		routes: http.NewServeMux(), upstream: httputil.NewSingleHostReverseProxy(upstream),
		moto: accountAt(upstream.String()), fail: fail, clusters: map[string]*cluster{},
	}
	p.route("POST /clusters", p.forward, p.createCluster, p.completeCluster)
	p.route("GET /clusters/{cluster}", p.forward, p.completeCluster)
	p.route("DELETE /clusters/{cluster}", p.forward, p.deleteCluster)
	p.route("POST /clusters/{cluster}/updates", p.upgradeCluster, reportUpgrade)
	p.route("GET /clusters/{cluster}/updates/{update}", reportUpgrade)
	p.route("POST /clusters/{cluster}/node-groups", p.forward, p.createNodeGroup, dropRemoteAccess)
	p.route("GET /clusters/{cluster}/node-groups/{group}", p.forward, dropRemoteAccess)
	p.route("DELETE /clusters/{cluster}/node-groups/{group}", p.forward, p.deleteNodeGroup)
	p.route("POST /{$}", p.forward, p.afterQuery)
	p.route("/", p.forward)
	return p
}

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.routes.ServeHTTP(w, r)
}

// route runs the steps in order until one leaves a refusal as the answer.
func (p *proxy) route(pattern string, steps ...step) {
	p.routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		// A client that hangs up must not leave a side effect half made.
		ctx := context.WithoutCancel(r.Context())
		x := &exchange{Request: r, body: body, answer: httptest.NewRecorder()}
		for _, step := range steps {
			if err := step(ctx, x); err != nil {
				p.fail("the proxy failed at %s %s: %v", r.Method, r.URL, err)
				http.Error(w, err.Error(), http.StatusBadRequest)
				return
			}
			if x.answer.Code != http.StatusOK {
				break
			}
		}
		maps.Copy(w.Header(), x.answer.Header())
		w.Header().Del("Content-Length")
		w.WriteHeader(x.answer.Code)
		_, _ = x.answer.Body.WriteTo(w)
	})
}

func (p *proxy) forward(ctx context.Context, x *exchange) error {
	r := x.Clone(ctx)
	r.Body = io.NopCloser(bytes.NewReader(x.body))
	p.upstream.ServeHTTP(x.answer, r)
	return nil
}

// afterQuery follows a call to any service but EKS.
func (p *proxy) afterQuery(ctx context.Context, x *exchange) error {
	call, err := url.ParseQuery(string(x.body))
	if err != nil {
		return err
	}
	p.calls = append(p.calls, call)
	switch call.Get("Action") {
	case "CreateAutoScalingGroup":
		return p.applyTemplateGroups(ctx, call.Get("AutoScalingGroupName"))
	case "DeleteAutoScalingGroup":
		return p.releaseInterfaces(ctx, call.Get("AutoScalingGroupName"))
	}
	return nil
}

func (x *exchange) decodeAnswer(into any) error {
	return json.Unmarshal(x.answer.Body.Bytes(), into)
}

// document is a JSON object.
type document = map[string]any

// amend merges a patch into the answer, as in RFC 7386: objects merge, and nil deletes.
func (x *exchange) amend(patch document) error {
	answer := document{}
	if x.answer.Body.Len() > 0 {
		if err := x.decodeAnswer(&answer); err != nil {
			return err
		}
	}
	merge(answer, patch)
	x.answer.Body.Reset()
	return json.NewEncoder(x.answer.Body).Encode(answer)
}

func merge(into, patch document) {
	for key, value := range patch {
		inner, isObject := value.(document)
		existing, hasObject := into[key].(document)
		switch {
		case value == nil:
			delete(into, key)
		case isObject && hasObject:
			merge(existing, inner)
		default:
			into[key] = value
		}
	}
}
