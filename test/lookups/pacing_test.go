package lookups

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/ekssg/terraform-provider-ekssg/internal/awsapi"
	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

type apiCall func(ctx context.Context, w *kit.World, c *awsapi.Client) error

func readGroups(ctx context.Context, w *kit.World, c *awsapi.Client) error {
	_, err := c.Groups(ctx, awsapi.ByGroup(w.Cluster.Primary))
	return err
}

func readTargetGroups(ctx context.Context, _ *kit.World, c *awsapi.Client) error {
	_, err := c.TargetGroups(ctx)
	return err
}

func TestEachAPIIsPacedByItsOwnLimit(t *testing.T) {
	t.Parallel()
	const times = 120
	readInterfaces := func(ctx context.Context, w *kit.World, c *awsapi.Client) error {
		_, err := c.Interfaces(ctx, awsapi.ByGroup(w.Cluster.Node))
		return err
	}
	readBalancers := func(ctx context.Context, _ *kit.World, c *awsapi.Client) error {
		_, err := c.LoadBalancers(ctx)
		return err
	}
	for name, c := range map[string]struct {
		calls []apiCall
		takes time.Duration
	}{
		"Elastic Load Balancing":                  {[]apiCall{readTargetGroups}, 9 * time.Second},
		"two of its actions, which share a limit": {[]apiCall{readTargetGroups, readBalancers}, 21 * time.Second},
		"two of EC2's reads, which do not":        {[]apiCall{readGroups, readInterfaces}, 2 * time.Second},
		"EC2's tags": {[]apiCall{func(ctx context.Context, w *kit.World, c *awsapi.Client) error {
			return c.SetTags(ctx, topology.IDs{w.Cluster.Primary}, map[string]*string{"a": new("b")})
		}}, 3 * time.Second},
		"EKS, which publishes no limit": {[]apiCall{func(ctx context.Context, _ *kit.World, c *awsapi.Client) error {
			_, err := c.ClusterNames(ctx)
			return err
		}}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			kit.Virtual(t, kit.Spec{}, func(w *kit.World) {
				w.SetThrottling(true)
				client, err := w.Op().Client(w.T.Context(), w.Target())
				w.Must(err)
				start, errs := time.Now(), make([]error, times*len(c.calls))
				var running sync.WaitGroup
				for i := range errs {
					running.Go(func() { errs[i] = c.calls[i%len(c.calls)](w.T.Context(), w, client) })
				}
				running.Wait()
				w.Must(errors.Join(errs...))
				throttled := slices.ContainsFunc(w.Calls(), func(call sandbox.Call) bool {
					return call.Error == "Throttling" || call.Error == "RequestLimitExceeded"
				})
				if took := time.Since(start).Round(100 * time.Millisecond); throttled || took != c.takes {
					w.T.Errorf("took %s, want %s; throttled: %t", took, c.takes, throttled)
				}
			})
		})
	}
}

func TestAWaitForOneAPIHoldsUpNoOtherAndEndsWithTheTimeout(t *testing.T) {
	t.Parallel()
	kit.Virtual(t, kit.Spec{}, func(w *kit.World) {
		ctx, cancel := context.WithTimeout(w.T.Context(), time.Second)
		defer cancel()
		client, err := w.Op().Client(ctx, w.Target())
		w.Must(err)
		errs := make([]error, 100)
		var running sync.WaitGroup
		for i := range errs {
			running.Go(func() { errs[i] = readTargetGroups(ctx, w, client) })
		}
		time.Sleep(time.Millisecond)
		w.Must(readGroups(ctx, w, client))
		running.Wait()
		if err := errors.Join(errs...); !awsapi.HasClass(err, awsapi.TimedOut) {
			w.T.Errorf("want the last calls to time out, got %v", err)
		}
	})
}
