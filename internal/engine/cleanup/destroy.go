package cleanup

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/ekssg/terraform-provider-ekssg/internal/awsapi"
	"github.com/ekssg/terraform-provider-ekssg/internal/engine"
	"github.com/ekssg/terraform-provider-ekssg/internal/engine/inspect"
	"github.com/ekssg/terraform-provider-ekssg/internal/holders"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

const (
	// Timeout is the default for a destroy. It covers about 9,000 interfaces at the five deletions a second that EC2 allows.
	Timeout = 30 * time.Minute
	// deletingTime is how long a cluster that EKS is deleting is waited for.
	deletingTime = 15 * time.Minute
	// lingerTime is how long AWS gets to remove the interfaces of a deleted load balancer or control plane.
	lingerTime = 5 * time.Minute
	// inUseTime is how long AWS may go on saying that something is in use after the last holder that we can see has gone.
	inUseTime = time.Minute
	longPause = 30 * time.Second
	// shownLines is the most things that the warning lists.
	shownLines = 40
)

// errAlive stops a sweep: a cluster of that name exists.
var errAlive = errors.New("the cluster exists")

// sweep is one destroy. It keeps no record that the next would need: each starts from what AWS shows.
type sweep struct {
	op     *engine.Op
	client *awsapi.Client
	// asked is the input before anything is read.
	asked holders.Input
	// blindToELB is true once listing load balancers has failed, which has been warned of.
	blindToELB bool
	// lingerUntil is zero until there is something to wait for.
	lingerUntil time.Time

	mu sync.Mutex
	// removed holds what has been deleted, which reads may go on showing for a while.
	removed map[string]bool
	// inUseUntil says when to give up on something that AWS calls in use, and refused gives the reason once we have.
	inUseUntil map[string]time.Time
	refused    map[string]string
}

// Destroy removes what the cluster left in the recorded VPC, if EKS says that it is gone, and warns of what stays.
func Destroy(ctx context.Context, op *engine.Op, spec Spec, state State) error {
	client, err := op.Client(ctx, engine.Target{Region: spec.Region})
	if err != nil {
		return err
	}
	if client.Region != state.Region {
		return topology.Problemf("Wrong AWS region",
			"This clean-up was recorded in %s, but the region is now %s, so nothing was deleted. Set the region back to %s, or remove the resource from the state.",
			state.Region, client.Region, state.Region)
	}
	if err := CheckAccount(ctx, op, state); err != nil {
		return err
	}
	spec.Cluster, spec.VPCID = state.Cluster, state.VPCID
	if spec.Cluster == "" || spec.VPCID == "" {
		return topology.Problemf("The clean-up has no record", "Its state names no cluster or no VPC, so nothing was deleted. Remove it from the state and apply it again.")
	}
	s := &sweep{
		op: op, client: client, asked: holders.Input{Question: spec.Question, Region: state.Region, Account: state.Account},
		removed: map[string]bool{}, inUseUntil: map[string]time.Time{}, refused: map[string]string{},
	}
	if err = s.awaitCluster(ctx); err == nil {
		err = s.run(ctx)
	}
	switch {
	case !errors.Is(err, errAlive):
		return err
	case len(s.removed) == 0:
		op.Warn(topology.Problemf("Nothing was cleaned up",
			"Cluster %s still exists in %s, so nothing was deleted. If it is being destroyed too, it has to depend on the clean-up: take its subnets from the clean-up's subnet_ids.",
			state.Cluster, state.Region))
	default:
		op.Warn(topology.Problemf("The clean-up stopped", "A new cluster named %s appeared in %s after %s of the old one had been removed. Nothing more was deleted.",
			state.Cluster, state.Region, topology.Count(len(s.removed), "leftover")))
	}
	return nil
}

func (s *sweep) cluster(ctx context.Context) (*topology.Cluster, error) {
	return inspect.ClusterOrNil(ctx, s.client, topology.ClusterRef{Name: s.asked.Cluster})
}

// awaitCluster waits while EKS deletes the cluster. If that lasts, it fails, so that the next destroy still has the resource.
func (s *sweep) awaitCluster(ctx context.Context) error {
	var cluster *topology.Cluster
	deleting := func() bool { return cluster != nil && cluster.Status == "DELETING" }
	err := awsapi.AwaitUpTo(ctx, deletingTime, func() (done bool, err error) {
		if cluster, err = s.cluster(ctx); deleting() {
			s.op.Observer.Progress(ctx, "Waiting for EKS to delete cluster "+s.asked.Cluster)
		}
		return !deleting(), err
	})
	if err == nil && deleting() {
		return topology.Problemf("The cluster is still being deleted", "EKS has not finished deleting cluster %s, so nothing was cleaned up. Destroy again when it has.", s.asked.Cluster)
	}
	return err
}

// checkGone precedes every decision.
func (s *sweep) checkGone(ctx context.Context) error {
	cluster, err := s.cluster(ctx)
	if cluster != nil {
		return errAlive
	}
	return err
}

// read returns what there is now.
func (s *sweep) read(ctx context.Context) (holders.Input, error) {
	in := s.asked
	in.Clusters = map[string]*topology.Cluster{in.Cluster: nil}
	if err := s.checkGone(ctx); err != nil {
		return in, err
	}
	if !s.blindToELB {
		if err := inspect.ReadELB(ctx, s.op, s.client, &in); err != nil {
			return in, err
		}
		s.blindToELB = !in.SawELB
	}
	if err := inspect.ReadHolders(ctx, s.client, &in); err != nil {
		return in, err
	}
	in.Refused, in.DoneWaiting = s.refused, !s.lingerUntil.IsZero() && time.Now().After(s.lingerUntil)
	in.Interfaces = slices.DeleteFunc(in.Interfaces, func(n topology.Interface) bool { return s.removed[n.ID] })
	in.Rules = slices.DeleteFunc(in.Rules, func(r topology.Rule) bool { return s.removed[r.ID] || s.removed[r.GroupID] })
	in.ELB = slices.DeleteFunc(in.ELB, func(o topology.ELBObject) bool { return s.removed[o.ID] })
	for i := range in.ELB {
		in.ELB[i].UsedBy = in.ELB[i].UsedBy.Where(func(arn string) bool { return !s.removed[arn] })
	}
	for id := range s.removed {
		delete(in.Groups, id)
	}
	// Launchers take a call each, and can only keep things, so a round that writes nothing either way does without them.
	if answer := holders.Judge(in); !answer.OffersRemoval() || answer.Removals.MustWait() {
		return in, nil
	}
	err := inspect.ReadLaunchers(ctx, s.op, s.client, &in)
	return in, err
}

// run works in rounds until two in a row find nothing to do. One is not enough: it may have read a replica that is behind.
func (s *sweep) run(ctx context.Context) error {
	idle, pause := false, engine.SettleTime
	waitingFor := "AWS to catch up"
	for {
		before := len(s.removed)
		answer, err := s.round(ctx)
		if err != nil {
			return err
		}
		todo := answer.Removals.IDs().With(answer.Removals.Lingering...)
		switch {
		case len(todo) == 0 && idle:
			s.report(ctx, answer)
			return nil
		case len(s.removed) > before:
			idle, pause = false, engine.SettleTime
			continue
		case len(todo) == 0:
			idle, pause = true, engine.SettleTime
		default:
			idle, waitingFor = false, awaited(answer.Removals)
			s.op.Observer.Progress(ctx, "Waiting for "+waitingFor)
		}
		// Stopping short of the deadline lets the error say what was waited for, and not which call happened to be under way.
		if deadline, ok := ctx.Deadline(); ok && !idle && time.Until(deadline) < pause+engine.SettleTime {
			return fmt.Errorf("waiting for %s: %w", waitingFor, context.DeadlineExceeded)
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("waiting for %s: %w", waitingFor, ctx.Err())
		case <-time.After(pause):
			pause = min(2*pause, longPause)
		}
	}
}

func awaited(r holders.Removals) string {
	switch {
	case len(r.Detaching) > 0:
		return r.Detaching.Brief() + " to finish detaching"
	case len(r.Lingering) > 0:
		return "AWS to remove " + r.Lingering.Brief()
	}
	return "AWS to release " + r.IDs().Brief()
}

// round reads, decides, and takes the next step that the decision allows.
func (s *sweep) round(ctx context.Context) (holders.Answer, error) {
	done, err := s.op.Turn(ctx, s.asked.VPCID)
	if err != nil {
		return holders.Answer{}, err
	}
	defer done()
	in, err := s.read(ctx)
	if err != nil {
		return holders.Answer{}, err
	}
	answer := holders.Judge(in)
	switch r := answer.Removals; {
	case len(r.LoadBalancers) > 0:
		s.lingerUntil = time.Time{}
		err = s.removeAll(ctx, s.loadBalancers, r)
	case len(r.Interfaces) > 0:
		// No other resource writes to detached interfaces, and these can take minutes.
		done()
		err = s.deleteInterfaces(ctx, in, r.Interfaces)
	case len(r.TargetGroups) > 0:
		err = s.removeAll(ctx, s.targetGroups, r)
	case r.MustWait():
		if s.lingerUntil.IsZero() {
			s.lingerUntil = within(ctx, lingerTime)
		}
	case len(r.Rules) > 0:
		err = s.removeAll(ctx, s.rules, r)
	default:
		err = s.removeAll(ctx, s.groups, r)
	}
	return answer, err
}

// within returns the time at which patience ends, which leaves at least half of ctx's time for what follows.
func within(ctx context.Context, patience time.Duration) time.Time {
	if deadline, ok := ctx.Deadline(); ok {
		patience = min(patience, time.Until(deadline)/2)
	}
	return time.Now().Add(patience)
}

func (s *sweep) report(ctx context.Context, answer holders.Answer) {
	s.op.Observer.Log(ctx, fmt.Sprintf("Removed %s of cluster %s from %s", topology.Count(len(s.removed), "leftover"), s.asked.Cluster, s.asked.VPCID))
	lines := answer.Left
	if len(lines) == 0 {
		return
	}
	for _, line := range lines {
		s.op.Observer.Log(ctx, "Left in place: "+line)
	}
	if more := len(lines) - shownLines; more > 0 {
		lines = append(lines[:shownLines:shownLines], fmt.Sprintf("And %d more, which the log and ekssg_dependencies list.", more))
	}
	detail := fmt.Sprintf("These were left in %s, and may keep a group, a subnet or the VPC from being deleted:\n\n- %s", s.asked.VPCID, strings.Join(lines, "\n- "))
	if !s.asked.DeleteLoadBalancers && slices.ContainsFunc(answer.ELB, func(o holders.ELBObject) bool { return o.Command != "" }) {
		detail += "\n\nWith delete_load_balancers = true, a clean-up deletes the controllers' load balancers and target groups."
	}
	if !s.asked.RevokeReferences && slices.ContainsFunc(answer.Groups, func(g holders.Group) bool { return g.HeldByRule }) {
		detail += "\n\nWith revoke_references = true, a clean-up revokes the rules that name a leftover group."
	}
	s.op.Warn(&topology.Problem{Title: fmt.Sprintf("Not everything of cluster %s was removed", s.asked.Cluster), Detail: detail})
}
