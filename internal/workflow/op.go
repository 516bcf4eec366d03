// Package workflow runs each operation the same way: read AWS into topology
// types, let a pure package decide, write, and confirm. It knows nothing of Terraform.
package workflow

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ekssg/terraform-provider-ekssg/internal/awsapi"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

const (
	// settleTime is how long a read that contradicts our own last write is doubted.
	settleTime = 1500 * time.Millisecond
	// appearTime is how long something that the same apply may be creating is waited for.
	appearTime = 15 * time.Second
	// rollbackTime is the least that undoing a failed write gets, and so the most by which it overruns a timeout.
	rollbackTime = 10 * time.Second
)

// Op is one operation of one data source or resource.
type Op struct {
	Session *awsapi.Session
	// Warnings are for the user, whether or not the operation succeeds.
	Warnings []*topology.Problem
}

func (o *Op) warn(problems ...*topology.Problem) {
	for _, problem := range problems {
		if !slices.ContainsFunc(o.Warnings, func(p *topology.Problem) bool { return *p == *problem }) {
			o.Warnings = append(o.Warnings, problem)
		}
	}
}

// Anchor says where a resource was applied. Refresh and destroy go there,
// whatever the configuration has come to mean.
type Anchor struct {
	// ClusterARN is empty for endpoint access without a cluster.
	ClusterARN, Account, Region string
}

func anchorOf(cluster topology.Cluster) Anchor {
	return Anchor{ClusterARN: cluster.ARN, Account: cluster.Account, Region: cluster.Region}
}

func (a Anchor) elsewhere(other Anchor) bool {
	return a.Region != other.Region || a.Account != other.Account
}

// checkAccount keeps other credentials from making a resource look gone.
func (a Anchor) checkAccount(ctx context.Context, client *awsapi.Client) error {
	account, err := client.Account(ctx)
	if err == nil && account != a.Account {
		return topology.Problemf("Wrong AWS account",
			"This resource was applied in account %s, but the provider's credentials are for account %s. "+
				"Use credentials for %s, or remove the resource from the state.", a.Account, account, a.Account)
	}
	return err
}

// rollback runs undo after a failed write and reports whether nothing is left
// behind. After an interrupt it does not try: the user wants us to stop.
func (o *Op) rollback(ctx context.Context, undo func(context.Context) error) bool {
	if errors.Is(ctx.Err(), context.Canceled) {
		return false
	}
	limit := rollbackTime
	if deadline, ok := ctx.Deadline(); ok {
		limit = max(limit, time.Until(deadline))
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), limit)
	defer cancel()
	defer context.AfterFunc(ctx, func() {
		if errors.Is(ctx.Err(), context.Canceled) {
			cancel()
		}
	})()
	if err := undo(grace); err != nil {
		o.warn(topology.Problemf("Could not roll back", "%v. What was written is recorded in the state; the next apply or destroy deals with it.", err))
		return false
	}
	return true
}

// isProblem reports whether err is a verdict on the configuration, not a failed call.
func isProblem(err error) bool {
	var problem *topology.Problem
	return errors.As(err, &problem)
}

// warnIfApplyWouldFail reports at plan time what a preview ran into. It is no
// error, since other changes in the same apply may remove the cause.
func (o *Op) warnIfApplyWouldFail(err error) {
	switch {
	case err == nil, errors.Is(err, awsapi.ErrNoCluster), errors.Is(err, errNotReady):
	case isProblem(err):
		o.warn(topology.Problemf("This will fail at apply unless something else changes first", "%v", err))
	default:
		o.warn(topology.Problemf("Could not preview the changes", "%v.", err))
	}
}

// warnOfChanges shows a preview. A plan cannot: Terraform plans again at apply,
// and a value read from AWS in between would make the two plans inconsistent.
func (o *Op) warnOfChanges(title string, changes []string) {
	if len(changes) > 0 {
		o.warn(&topology.Problem{Title: title, Detail: strings.Join(changes, "\n")})
	}
}

func lines[T fmt.Stringer](items []T) []string {
	out := make([]string, len(items))
	for i, item := range items {
		out[i] = item.String()
	}
	return out
}
