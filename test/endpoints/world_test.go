package endpoints

import (
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
)

const (
	authorize  = "ec2:AuthorizeSecurityGroupIngress"
	revoke     = "ec2:RevokeSecurityGroupIngress"
	createTags = "ec2:CreateTags"
	deleteTags = "ec2:DeleteTags"
	readRules  = "ec2:DescribeSecurityGroupRules"
)

// world is a cluster, a group for nodes, and an ecr.api endpoint whose group admits nobody.
type world struct {
	*sandbox.Server
	t           *testing.T
	vpc         *sandbox.VPC
	cluster     *sandbox.Cluster
	nodes, gate string
	ecr         sandbox.Endpoint
}

func newWorld(t *testing.T, s *sandbox.Server) *world {
	w := &world{Server: s, t: t, vpc: s.VPC(sandbox.VPCSpec{})}
	w.cluster = w.vpc.Cluster("shop", sandbox.ClusterSpec{})
	w.nodes, w.gate = w.vpc.Group("nodes", nil), w.vpc.Group("endpoints", nil)
	w.ecr = w.endpoint("ecr.api", w.gate)
	return w
}

func parallelWorld(t *testing.T) *world {
	t.Helper()
	t.Parallel()
	return newWorld(t, sandbox.New(t))
}

func (w *world) endpoint(service string, groups ...string) sandbox.Endpoint {
	return w.vpc.Endpoint(service, sandbox.EndpointSpec{Groups: groups})
}

func https(source string) sandbox.Rule {
	return sandbox.Ingress("tcp", 443, 443, source)
}

// admits reports whether a rule on one of the groups lets source in on TCP 443.
func (w *world) admits(source string, groups ...string) bool {
	return slices.ContainsFunc(groups, func(group string) bool {
		return slices.ContainsFunc(w.IngressRules(group), func(r sandbox.Rule) bool {
			return r.Peer == source && (r.Protocol == sandbox.AllProtocols || r.Protocol == "tcp" && r.From <= 443 && 443 <= r.To)
		})
	})
}

// rule returns the group's first ingress rule that names source.
func (w *world) rule(group, source string) sandbox.Rule {
	w.t.Helper()
	for _, rule := range w.IngressRules(group) {
		if rule.Peer == source {
			return rule
		}
	}
	w.t.Errorf("no rule on %s names %s", group, source)
	return sandbox.Rule{}
}

func claimKeys(rule sandbox.Rule) []string {
	return slices.DeleteFunc(slices.Collect(maps.Keys(rule.Tags)), func(key string) bool { return !strings.HasPrefix(key, "ekssg:claim:") })
}

// wantSources wants the group's ingress to be exactly TCP 443 from the sources, each with this many claims.
func (w *world) wantSources(group string, claims int, sources ...string) {
	w.t.Helper()
	var got []string
	for _, rule := range w.IngressRules(group) {
		got = append(got, rule.Peer)
		if rule.Protocol != "tcp" || rule.From != 443 || rule.To != 443 || len(claimKeys(rule)) != claims {
			w.t.Errorf("%s has %+v, want TCP 443 with %d claims", group, rule, claims)
		}
	}
	if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(sources))) {
		w.t.Errorf("%s admits %v, want %v", group, got, sources)
	}
}

func (w *world) wantCalls(action string, want int) {
	w.t.Helper()
	if got := w.Calls().Count(action); got != want {
		w.t.Errorf("%d calls of %s, want %d:\n%s", got, action, want, w.Calls().Writes())
	}
}

func (w *world) wantNoWrites() {
	w.t.Helper()
	if writes := w.Calls().Writes(); len(writes) > 0 {
		w.t.Errorf("want no write, got:\n%s", writes)
	}
}

func (w *world) wantCloud(want sandbox.Snapshot) {
	w.t.Helper()
	if diff := want.Diff(w.Snapshot()); diff != "" {
		w.t.Errorf("the cloud differs:\n%s", diff)
	}
}

// guard fails the test if any write leaves source shut out of all the groups.
func (w *world) guard(source string, groups ...string) (stop func()) {
	return w.After("ec2:*", func(call sandbox.Call) {
		if call.Write && !w.admits(source, groups...) {
			w.t.Errorf("after %s, none of %v admits %s", call.Action, groups, source)
		}
	})
}

// denyReadAfter denies the first reading of a group's rules that follows a call of action.
func (w *world) denyReadAfter(action string) {
	var seen atomic.Bool
	w.After(action, func(sandbox.Call) { seen.Store(true) })
	w.Inject(sandbox.Fault{Action: readRules, Match: func(call sandbox.Call) bool {
		return seen.Load() && call.Params.Get("Filter.1.Name") == "group-id"
	}})
}

// once runs fn before the next call of action takes effect. fn may make such calls itself.
func (w *world) once(action string, fn func()) {
	var done atomic.Bool
	w.Before(action, func(sandbox.Call) {
		if done.CompareAndSwap(false, true) {
			fn()
		}
	})
}
