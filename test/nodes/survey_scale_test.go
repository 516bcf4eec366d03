package nodes

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"time"

	"github.com/ekssg/terraform-provider-ekssg/internal/awsapi"
	"github.com/ekssg/terraform-provider-ekssg/internal/engine"
	"github.com/ekssg/terraform-provider-ekssg/internal/engine/inspect"
	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

const listInterfaces = "ec2:DescribeNetworkInterfaces"

// recorder keeps what an engine reports.
type recorder struct {
	kit.Silent
	mu       sync.Mutex
	calls    []awsapi.Call
	progress string
}

func (r *recorder) Call(_ context.Context, call awsapi.Call) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.calls = append(r.calls, call)
}

func (r *recorder) Progress(_ context.Context, message string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.progress += message + "\n"
}

func mostAtOnce(calls sandbox.Calls) (most int) {
	for _, call := range calls {
		most = max(most, len(slices.DeleteFunc(slices.Clone(calls), func(c sandbox.Call) bool { return c.Start.After(call.Start) || !c.End.After(call.Start) })))
	}
	return most
}

func TestASmallClusterMakesOneCallForEachListing(t *testing.T) {
	kit.Virtual(t, kit.Spec{}, func(w *kit.World) {
		w.Pool("web")
		w.SetDelay(20 * time.Millisecond)
		surveyOf(w)
		calls := w.Calls()
		// Three actions are called twice: groups by VPC and by Karpenter's tag, each DNS attribute, and both kinds of load balancer.
		if len(calls) != 25 || len(calls.Actions()) != 22 || calls.RoundTrips() > 6 {
			w.T.Errorf("%d round trips:\n%s", calls.RoundTrips(), calls)
		}
	})
}

func TestALargeListingIsSplitBySubnetAndLosesNothing(t *testing.T) {
	kit.Virtual(t, kit.Spec{}, func(w *kit.World) {
		w.Cluster.AutoMode("web", sandbox.PoolSpec{Nodes: 1100, Secondary: 2})
		w.SetPageDelay(time.Second)
		w.SetDelay(time.Millisecond)
		var seen recorder
		split, err := inspect.Survey(w.T.Context(), engine.New(w.Settings(), &seen).Op(), w.Target(), nil)
		w.Must(err)
		// The first page, two for each private subnet, and one for the public subnet.
		if pages := w.Calls().Of(listInterfaces); len(pages) != 8 || pages.RoundTrips() != 3 || w.Calls().Count("ec2:DescribeSubnets") != 1 {
			w.T.Errorf("%d round trips:\n%s", pages.RoundTrips(), w.Calls())
		}
		kit.WantPhrases(w.T, seen.progress, "Reading cluster shop", "Read 3303 network interfaces of "+w.Network.ID)

		w.ResetCalls()
		denial := w.Deny("ec2:DescribeSubnets")
		serial := surveyOf(w)
		w.WantCalls(listInterfaces, 4)
		wantEqual(w, "counts", []int{len(split.Interfaces), len(split.Pools[0].Nodes)}, []int{3303, 1100})
		if !slices.EqualFunc(split.Interfaces, serial.Interfaces, func(a, b topology.Interface) bool { return a.ID == b.ID }) {
			w.T.Error("the split and the serial listing differ")
		}

		denial.Remove()
		w.Inject(sandbox.Fault{Action: listInterfaces, Nth: 3})
		if survey := surveyOf(w); survey.Saw(topology.PartInterfaces) || len(survey.Interfaces) != 3300 || len(survey.Pools[0].Nodes) != 1100 {
			w.T.Errorf("with one page denied there are %d interfaces and the gaps %v", len(survey.Interfaces), survey.Gaps)
		}
	})
}

func TestTheNodeLookupSplitsOnlyAboveFiveThousandNodes(t *testing.T) {
	kit.Virtual(t, kit.Spec{}, func(w *kit.World) {
		w.SetQuirks(sandbox.Quirks{OmitOptional: true})
		pool := w.Cluster.Karpenter("web", sandbox.PoolSpec{Nodes: 4999})
		for _, want := range []struct{ nodes, subnetCalls int }{{5000, 0}, {5001, 1}} {
			pool.Launch(1)
			_, pools, err := inspect.Pools(w.T.Context(), w.Op(), w.Target())
			w.Must(err)
			wantEqual(w, "nodes", len(pools[0].Nodes), want.nodes)
			w.WantCalls("ec2:DescribeSubnets", want.subnetCalls)
		}
	})
}

// spoiler changes the first successful listing of interfaces on its way back.
type spoiler struct {
	next  http.RoundTripper
	once  sync.Once
	spoil func(reply []byte) io.Reader
}

func (s *spoiler) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := s.next.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	reply, err := io.ReadAll(resp.Body)
	resp.Body = io.NopCloser(bytes.NewReader(reply))
	if bytes.Contains(reply, []byte("<DescribeNetworkInterfacesResponse")) {
		s.once.Do(func() { resp.Body = io.NopCloser(s.spoil(reply)) })
	}
	return resp, err
}

func TestABrokenReplyIsRetriedOrReportedButNeverTakenAsWhole(t *testing.T) {
	kit.Virtual(t, kit.Spec{}, func(w *kit.World) {
		w.Pool("web")
		spoiled := func(spoil func([]byte) io.Reader) *topology.Survey {
			settings := w.Settings()
			settings.Transport = &spoiler{next: settings.Transport, spoil: spoil}
			survey, err := inspect.Survey(w.T.Context(), engine.New(settings, kit.Silent{}).Op(), w.Target(), nil)
			w.Must(err)
			return survey
		}
		wantEqual(w, "after a connection that broke halfway", spoiled(func(reply []byte) io.Reader {
			return io.MultiReader(bytes.NewReader(reply[:len(reply)/2]), iotest.ErrReader(io.ErrUnexpectedEOF))
		}), surveyOf(w))
		gaps := spoiled(func([]byte) io.Reader { return strings.NewReader("<html>Sign in</html>") }).Gaps
		kit.WantPhrases(w.T, fmt.Sprint(gaps), listInterfaces+" failed: the reply is cut off or is not EC2's XML")
	})
}

func TestAFleetReadsEachVPCOnceWithinOneLimit(t *testing.T) {
	kit.Virtual(t, kit.Spec{}, func(w *kit.World) {
		addEverything(w)
		for i, vpc := range slices.Repeat([]*sandbox.VPC{w.Network, w.VPC(sandbox.VPCSpec{})}, 2) {
			c := vpc.ModuleCluster(fmt.Sprint("c", i), sandbox.ClusterSpec{})
			c.Expose(c.Name, sandbox.ExposeSpec{Targets: []sandbox.Target{{ID: c.Managed("web", sandbox.PoolSpec{Nodes: 2}).Nodes[0].ID}}})
		}
		w.SetDelay(20 * time.Millisecond)
		settings := w.Settings()
		settings.Concurrency = 5
		all := inspect.NewFleet(engine.New(settings, kit.Silent{}).Op())
		targets, err := all.Clusters(w.T.Context(), "")
		w.Must(err)
		surveys := make([]*topology.Survey, len(targets))
		var running sync.WaitGroup
		for i, target := range targets {
			running.Go(func() {
				var err error
				if surveys[i], err = all.Survey(w.T.Context(), target, nil); err != nil {
					w.T.Error(err)
				}
			})
		}
		running.Wait()
		for _, listing := range (ids{"NetworkInterfaces", "Instances", "Subnets", "RouteTables", "NetworkAcls", "NatGateways", "Vpcs", "VpcEndpoints"}) {
			w.WantCalls("ec2:Describe"+listing, 2)
		}
		// The third is for the group of another VPC that Karpenter's tag selects.
		w.WantCalls("ec2:DescribeSecurityGroupRules", 3)
		w.WantCalls("elasticloadbalancing:DescribeTargetGroups", 1)
		w.WantCalls("elasticloadbalancing:DescribeTargetHealth", 5)
		wantEqual(w, "clusters, and calls at once", []int{len(targets), mostAtOnce(w.Calls())}, []int{5, 5})
		for i, target := range targets {
			alone, err := inspect.Survey(w.T.Context(), w.Op(), target, nil)
			w.Must(err)
			wantEqual(w, target.Cluster.Name, surveys[i], alone)
		}
	})
}

func TestOneClustersTimeoutDoesNotSpoilItsNeighboursSurvey(t *testing.T) {
	kit.Virtual(t, kit.Spec{}, func(w *kit.World) {
		w.Network.Cluster("other", sandbox.ClusterSpec{})
		w.Inject(sandbox.Fault{Action: listInterfaces, Kind: sandbox.Hang})
		all := inspect.NewFleet(w.Op())
		brief, cancel := context.WithTimeout(w.T.Context(), time.Second)
		defer cancel()
		_, err := all.Survey(brief, w.Target(), nil)
		w.WantError(err, "network interfaces of cluster shop", "timeout")
		survey, err := all.Survey(w.T.Context(), engine.Target{Cluster: topology.ClusterRef{Name: "other"}}, nil)
		w.Must(err)
		if len(survey.Gaps) > 0 || len(survey.Interfaces) == 0 {
			w.T.Errorf("%d interfaces and the gaps %v", len(survey.Interfaces), survey.Gaps)
		}
	})
}

func TestEveryCallIsReportedOnce(t *testing.T) {
	kit.Virtual(t, kit.Spec{}, func(w *kit.World) {
		addEverything(w)
		w.SetDelay(20 * time.Millisecond)
		w.Inject(sandbox.Fault{Action: listInterfaces, Kind: sandbox.Throttled})
		w.Deny("eks:ListAddons")
		var seen recorder
		settings := w.Settings()
		settings.Roles = []awsapi.Role{{RoleSession: awsapi.RoleSession{ARN: "arn:aws:iam::" + w.AccountID + ":role/reader"}}}
		_, err := inspect.Survey(w.T.Context(), engine.New(settings, &seen).Op(), w.Target(), nil)
		w.Must(err)
		attempts := map[string]int{}
		for _, call := range seen.calls {
			attempts[call.Action] += call.Attempts
			if call.RequestID == "" || call.Region != w.Region || call.Duration < 20*time.Millisecond || (call.ErrorCode != "") != (call.Action == "eks:ListAddons") {
				w.T.Errorf("reported %+v", call)
			}
		}
		for _, action := range w.Calls().Actions() {
			w.WantCalls(action, attempts[action])
		}
		wantEqual(w, "calls, of which one was retried", len(seen.calls), len(w.Calls())-1)
	})
}

// BenchmarkSurvey is for profiling. The sandbox runs in the same process, so it shows in the profile too.
func BenchmarkSurvey(b *testing.B) {
	w := &kit.World{Server: sandbox.New(b)}
	w.Cluster = w.VPC(sandbox.VPCSpec{}).ModuleCluster("big", sandbox.ClusterSpec{})
	for i := range 50 {
		w.Cluster.Managed(fmt.Sprint("pool", i), sandbox.PoolSpec{Nodes: 100, Secondary: 2, Groups: ids{w.Cluster.Node}})
	}
	for b.Loop() {
		if survey, err := inspect.Survey(b.Context(), w.Op(), w.Target(), nil); err != nil || len(survey.Gaps) > 0 {
			b.Fatal(survey, err)
		}
	}
}
