//go:build acceptance

package moto

import (
	"bytes"
	"context"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"

	"github.com/ekssg/terraform-provider-ekssg/test/acceptance/account"
)

type proxy struct {
	// mu admits one request at a time: moto's state is not safe for threads, and no
	// client may see a cluster or node whose side effects are half made.
	mu     sync.Mutex
	routes *http.ServeMux
	// actions holds the steps of each call in the query protocol that needs more than forwarding.
	actions  map[string][]step
	upstream *httputil.ReverseProxy
	// moto is reached directly, for the side effects.
	moto     *account.Account
	fail     func(format string, args ...any)
	calls    []url.Values
	clusters map[string]*cluster
	// services is keyed by interface ID.
	services map[string]service
	// tags holds those of node groups and add-ons, by ARN.
	tags map[string]map[string]string
	// released holds the terminated instances whose interfaces are gone.
	released map[string]bool
	// descriptions is keyed by rule ID.
	descriptions map[string]string
	// refusals counts the deletions refused so far, by ID. After as many as patience, a refusal is final.
	refusals map[string]int
	patience int
}

type step func(context.Context, *exchange) error

func newProxy(upstream *url.URL, fail func(string, ...any)) *proxy {
	p := &proxy{
		routes: http.NewServeMux(), upstream: httputil.NewSingleHostReverseProxy(upstream), moto: accountAt(upstream.String()), fail: fail,
		clusters: map[string]*cluster{}, services: map[string]service{}, tags: map[string]map[string]string{}, released: map[string]bool{},
		descriptions: map[string]string{}, refusals: map[string]int{}, patience: defaultPatience,
	}
	p.route("POST /clusters", p.forward, p.createCluster, p.completeCluster)
	p.route("GET /clusters/{cluster}", p.forward, p.completeCluster)
	p.route("DELETE /clusters/{cluster}", p.forward, p.deleteCluster, skipDeletionWait)
	p.route("POST /clusters/{cluster}/updates", p.requireCluster, p.upgradeCluster, reportUpdate)
	p.route("POST /clusters/{cluster}/update-config", p.requireCluster, p.updateAccess, reportUpdate)
	p.route("GET /clusters/{cluster}/updates/{update}", reportUpdate)
	p.route("POST /clusters/{cluster}/node-groups", p.forward, p.createNodeGroup, p.completeNodeGroup)
	p.route("GET /clusters/{cluster}/node-groups/{group}", p.forward, p.completeNodeGroup)
	p.route("POST /clusters/{cluster}/node-groups/{group}/update-version", p.requireCluster, p.rollNodeGroup, reportUpdate)
	p.route("DELETE /clusters/{cluster}/node-groups/{group}", p.forward, p.deleteNodeGroup)
	p.route("GET /addons/supported-versions", listAddonVersions)
	p.route("POST /clusters/{cluster}/addons", p.requireCluster, p.createAddon)
	p.route("GET /clusters/{cluster}/addons", p.requireCluster, p.listAddons)
	p.route("GET /clusters/{cluster}/addons/{addon}", p.requireCluster, p.describeAddon)
	p.route("DELETE /clusters/{cluster}/addons/{addon}", p.requireCluster, p.describeAddon, p.deleteAddon)
	p.route("GET /clusters/{cluster}/pod-identity-associations", p.requireCluster, listNoPodIdentity)
	p.route("POST /tags/{arn...}", p.tagResource)
	p.route("POST /{$}", p.dispatch)
	p.route("/", p.forward)
	p.actions = map[string][]step{
		"CreateAutoScalingGroup":         {p.forward, with("AutoScalingGroupName", p.applyTemplateGroups)},
		"DeleteAutoScalingGroup":         {p.forward, with("AutoScalingGroupName", p.releaseInterfaces)},
		"AuthorizeSecurityGroupEgress":   {p.forward, p.noteDescriptions, p.showDescriptions},
		"AuthorizeSecurityGroupIngress":  {p.forward, p.noteDescriptions, p.showDescriptions},
		"DescribeSecurityGroupRules":     {p.forward, p.showDescriptions},
		"DescribeInstanceRefreshes":      {listNoRefresh},
		"CreateVpcEndpoint":              {p.forward, p.adoptEndpointInterfaces},
		"CreateNatGateway":               {p.forward, p.adoptGatewayInterface},
		"DeleteNatGateway":               {p.forward, with("NatGatewayId", p.deleteInterfaces)},
		"DescribeLaunchTemplates":        {p.forward, p.refreshTemplateTags},
		"DescribeLaunchTemplateVersions": {p.forward, dropTemplateTagsFromData},
		"CreateLoadBalancer":             {p.forward, p.createBalancerInterfaces},
		"DeleteLoadBalancer":             {p.forward, with("LoadBalancerArn", p.deleteInterfaces)},
		"DescribeNetworkInterfaces":      {p.forward, p.completeInterfaces},
		"DeleteNetworkInterface":         {p.refuseHeldInterface, p.forward},
		"TerminateInstances":             {p.forward, with("InstanceId.1", p.releaseInstance)},
		"DeleteSecurityGroup":            {p.refuseHeldGroup, p.forward},
		"DeleteSubnet":                   {p.refuseHeldSubnet, p.forward},
		"DeleteVpc":                      {p.refuseHeldVPC, p.forward},
	}
	return p
}

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// The proxy is also everyone's HTTP proxy, so that a call meant for another host ends here.
	if r.Method == http.MethodConnect || r.URL.IsAbs() {
		p.fail("something tried to reach %s, which is not on loopback", r.Host)
		http.Error(w, "tests talk only to loopback", http.StatusForbidden)
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.routes.ServeHTTP(w, r)
}

func (p *proxy) route(pattern string, steps ...step) {
	p.routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		x := &exchange{Request: r, body: body, answer: httptest.NewRecorder()}
		// A client that hangs up must not leave a side effect half made.
		if err := run(context.WithoutCancel(r.Context()), x, steps); err != nil {
			p.fail("the proxy failed at %s %s %s: %v", r.Method, r.URL, x.call.Get("Action"), err)
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		// Clients would retry this for minutes. It means that moto lacks the call or one of its filters.
		if x.answer.Code >= http.StatusInternalServerError {
			p.fail("moto failed at %s %s %s", r.Method, r.URL, body)
			x.answer.Code = http.StatusBadRequest
		}
		maps.Copy(w.Header(), x.answer.Header())
		w.Header().Del("Content-Length")
		w.Header().Del("X-Amz-Crc32")
		w.WriteHeader(x.answer.Code)
		_, _ = x.answer.Body.WriteTo(w)
	})
}

// run takes the steps in order until one leaves a refusal as the answer.
func run(ctx context.Context, x *exchange, steps []step) error {
	for _, step := range steps {
		if err := step(ctx, x); err != nil || x.answer.Code != http.StatusOK {
			return err
		}
	}
	return nil
}

func (p *proxy) forward(ctx context.Context, x *exchange) error {
	r := x.Clone(ctx)
	r.Body = io.NopCloser(bytes.NewReader(x.body))
	p.upstream.ServeHTTP(x.answer, r)
	return nil
}

// dispatch takes the calls to every service but EKS.
func (p *proxy) dispatch(ctx context.Context, x *exchange) (err error) {
	switch target := x.Header.Get("X-Amz-Target"); {
	case target == "AmazonSSM.GetParameter" && strings.Contains(string(x.body), "/aws/service/eks/"):
		return answerImageParameter(ctx, x)
	case target != "":
		return p.forward(ctx, x)
	}
	if x.call, err = url.ParseQuery(string(x.body)); err != nil {
		return err
	}
	p.calls = append(p.calls, x.call)
	if steps, special := p.actions[x.call.Get("Action")]; special {
		return run(ctx, x, steps)
	}
	return p.forward(ctx, x)
}

// with makes a step of a function that takes one parameter of the call.
func with(parameter string, do func(context.Context, string) error) step {
	return func(ctx context.Context, x *exchange) error { return do(ctx, x.call.Get(parameter)) }
}
