//go:build acceptance

package account

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/aws/smithy-go"
)

// EveryRun selects what any run has marked.
const EveryRun = ""

const (
	// kindTimeout is how long one kind may take to go. EKS needs about ten minutes for a cluster.
	kindTimeout  = 30 * time.Minute
	pollInterval = 5 * time.Second
)

// object is something in the account that could carry the marker.
type object struct {
	id     string
	tags   map[string]string
	remove func(context.Context) error
}

type kind struct {
	name string
	list func(context.Context) ([]object, error)
}

// kinds is in order of deletion. Endpoints and rules come before clusters,
// because EKS leaves a primary group behind while anything holds it.
func (a *Account) kinds() []kind {
	return []kind{
		{"Auto Scaling group", a.scalingGroups},
		{"node group", a.nodeGroups},
		{"endpoint", a.endpoints},
		{"rule", a.groupReferences},
		{"cluster", a.clusters},
		{"launch template", a.launchTemplates},
		{"security group", a.securityGroups},
		{"subnet", a.subnets},
		{"VPC", a.vpcs},
		{"role", a.roles},
	}
}

// marked is the one place that decides what may be deleted. It goes by the tags themselves, whatever filter listed them.
func (k kind) marked(ctx context.Context, run string) ([]object, error) {
	objects, err := k.list(ctx)
	if err != nil {
		return nil, fmt.Errorf("listing each %s: %w", k.name, err)
	}
	return slices.DeleteFunc(objects, func(o object) bool {
		value, has := o.tags[Marker]
		return !has || run != EveryRun && value != run
	}), nil
}

// Marked names everything that carries a run's marker, as "KIND ID".
func (a *Account) Marked(ctx context.Context, run string) ([]string, error) {
	var names []string
	for _, k := range a.kinds() {
		objects, err := k.marked(ctx, run)
		if err != nil {
			return nil, err
		}
		for _, o := range objects {
			names = append(names, k.name+" "+o.id)
		}
	}
	return names, nil
}

// Sweep deletes everything that carries a run's marker, and tells report of each deletion. A failure
// does not stop the rest, so that one stuck group cannot keep a cluster on the bill.
func (a *Account) Sweep(ctx context.Context, run string, report func(string)) error {
	var errs []error
	for _, k := range a.kinds() {
		errs = append(errs, k.sweep(ctx, run, report))
	}
	return errors.Join(errs...)
}

// sweep returns when the kind is gone, since deletion is asynchronous and the next kind is held until then.
func (k kind) sweep(ctx context.Context, run string, report func(string)) error {
	ctx, cancel := context.WithTimeout(ctx, kindTimeout)
	defer cancel()
	outcomes := map[string]error{}
	for waited := false; ; waited = true {
		objects, err := k.marked(ctx, run)
		if err != nil {
			return err
		}
		var failures []error
		pending := false
		for _, o := range objects {
			err, tried := outcomes[o.id]
			if !tried || inUse(err) {
				if err = o.remove(ctx); err == nil {
					report(k.name + " " + o.id)
				}
				outcomes[o.id] = err
			}
			if err != nil {
				failures = append(failures, fmt.Errorf("deleting %s %s: %w", k.name, o.id, err))
			}
			pending = pending || err == nil || inUse(err)
		}
		if !pending {
			return errors.Join(failures...)
		}
		if waited {
			select {
			case <-ctx.Done():
				return errors.Join(append(failures, fmt.Errorf("waiting for each %s to go: %w", k.name, ctx.Err()))...)
			case <-time.After(pollInterval):
			}
		}
	}
}

func inUse(err error) bool {
	return hasCode(err, "DependencyViolation", "ResourceInUse", "ResourceInUseException", "ScalingActivityInProgress")
}

func hasCode(err error, codes ...string) bool {
	api, ok := errors.AsType[smithy.APIError](err)
	return ok && slices.Contains(codes, api.ErrorCode())
}

type paginator[Page, Options any] interface {
	HasMorePages() bool
	NextPage(context.Context, ...func(*Options)) (Page, error)
}

// collect reads every page and turns each into objects.
func collect[Page, Options any](ctx context.Context, pages paginator[Page, Options], convert func(Page) ([]object, error)) ([]object, error) {
	var all []object
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		objects, err := convert(page)
		if err != nil {
			return nil, err
		}
		all = append(all, objects...)
	}
	return all, nil
}
