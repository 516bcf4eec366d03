package rules

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/ekssg/terraform-provider-ekssg/internal/awsapi"
	"github.com/ekssg/terraform-provider-ekssg/internal/engine"
	"github.com/ekssg/terraform-provider-ekssg/internal/lists"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
	"github.com/ekssg/terraform-provider-ekssg/internal/wiring"
)

const (
	// arrivalTime is how long Terraform may take to start the other changes that it runs alongside this one.
	arrivalTime = 500 * time.Millisecond
	// yieldTime is the longest that taking something away waits for others to add theirs.
	yieldTime = time.Minute
)

// coordinator is what the resources of one apply tell each other.
type coordinator struct {
	mu sync.Mutex
	// adders counts the operations that may yet add a rule, and lastAdders those of them that wait for the rest.
	adders, lastAdders int
	// lastPreview is when a preview last ended. During an apply, the change itself comes next.
	lastPreview time.Time
	// writes counts the times that an operation made, claimed or revoked rules.
	writes int
	// made gives the group of each rule that was made and not revoked since.
	made    map[string]string
	revoked topology.IDs
	// live and liveKeys are the tokens and keys of the claims that this apply has given to a state.
	live, liveKeys topology.IDs
	// closedBy gives the token that last closed each primary's egress.
	closedBy map[string]string
	// leaving are the ingress rules that are about to be revoked, unless they are also needed.
	leaving, needed topology.IDs
	// willAdmit are the ingress rules that previews have listed, and willClose the primaries whose egress they close.
	willAdmit []topology.Rule
	willClose topology.IDs
}

func coordinatorOf(op *engine.Op) *coordinator {
	return engine.Shared[coordinator](op.Engine)
}

// takeTurn keeps the other resources from writing rules. It covers a region, since a state names no VPC.
func takeTurn(ctx context.Context, op *engine.Op, client *awsapi.Client) (done func(), err error) {
	return op.Turn(ctx, "the security group rules in "+client.Region)
}

func (c *coordinator) lock() (unlock func()) {
	c.mu.Lock()
	if c.made == nil {
		c.made, c.closedBy = map[string]string{}, map[string]string{}
	}
	return c.mu.Unlock
}

// adding announces an operation that may add rules, until done is called.
func (c *coordinator) adding(runsLast bool) (done func()) {
	count := func(by int) {
		defer c.lock()()
		if c.adders += by; runsLast {
			c.lastAdders += by
		}
	}
	count(1)
	return sync.OnceFunc(func() { count(-1) })
}

func (c *coordinator) previewing(runsLast bool) (done func()) {
	added := c.adding(runsLast)
	return func() {
		unlock := c.lock()
		c.lastPreview = time.Now()
		unlock()
		added()
	}
}

// yield lets the others claim what they need before something is taken away, so that a rule which moves from one
// resource to another is never gone in between. Adders that run last do not wait for each other.
func (c *coordinator) yield(ctx context.Context, runsLast bool) error {
	start := time.Now()
	if err := awsapi.AwaitUpTo(ctx, arrivalTime, func() (bool, error) { return false, nil }); err != nil {
		return err
	}
	return awsapi.AwaitUpTo(ctx, yieldTime, func() (bool, error) {
		defer c.lock()()
		previewed := c.lastPreview.After(start.Add(-arrivalTime)) && time.Since(c.lastPreview) < arrivalTime
		return !previewed && (c.adders == 0 || runsLast && c.adders == c.lastAdders), nil
	})
}

func (c *coordinator) writeCount() int {
	defer c.lock()()
	return c.writes
}

func (c *coordinator) noteWrite(made []topology.Rule, revoked topology.IDs) {
	defer c.lock()()
	c.writes++
	for _, rule := range made {
		c.made[rule.ID] = rule.GroupID
	}
	c.revoked = c.revoked.With(revoked...)
	maps.DeleteFunc(c.made, func(id, _ string) bool { return revoked.Has(id) })
}

// madeOn returns the rules that this apply has put on the groups.
func (c *coordinator) madeOn(groupIDs topology.IDs) topology.IDs {
	defer c.lock()()
	return topology.Keys(c.made).Where(func(id string) bool { return groupIDs.Has(c.made[id]) })
}

// withoutRevoked drops what only a lagging read still shows. EC2 never uses a rule's ID twice.
func (c *coordinator) withoutRevoked(rules []topology.Rule) []topology.Rule {
	defer c.lock()()
	return slices.DeleteFunc(rules, func(rule topology.Rule) bool { return c.revoked.Has(rule.ID) })
}

// noteOutcome is called before an operation stops counting as an adder, which is when those that run last start to read.
func (c *coordinator) noteOutcome(plan wiring.Plan, releases []wiring.Release) {
	going := lists.Where(releases, func(r wiring.Release) bool { return r.Rule.Direction == topology.Ingress && r.Revokes() })
	defer c.lock()()
	c.needed = c.needed.With(plan.OwnedIDs()...)
	c.leaving = c.leaving.With(lists.Map(going, func(r wiring.Release) string { return r.Rule.ID })...)
}

func (c *coordinator) withoutLeaving(rules []topology.Rule) []topology.Rule {
	defer c.lock()()
	return slices.DeleteFunc(rules, func(rule topology.Rule) bool { return c.leaving.Has(rule.ID) && !c.needed.Has(rule.ID) })
}

func (c *coordinator) noteLive(claim wiring.Claim) {
	defer c.lock()()
	c.live, c.liveKeys = c.live.With(claim.Token), c.liveKeys.With(claim.Key)
}

func (c *coordinator) isLiveKey(key string) bool {
	defer c.lock()()
	return c.liveKeys.Has(key)
}

func (c *coordinator) liveTokens() topology.IDs {
	defer c.lock()()
	return c.live
}

func (c *coordinator) noteClosed(primaryID, token string) {
	defer c.lock()()
	c.closedBy[primaryID] = token
}

func (c *coordinator) closedByToken(primaryID string) (token string) {
	defer c.lock()()
	return c.closedBy[primaryID]
}

func (c *coordinator) notePreview(j *job, plan wiring.Plan) {
	defer c.lock()()
	c.willClose = c.willClose.With(j.closes...)
	for _, rule := range plan.Missing() {
		if rule.Direction == topology.Ingress {
			rule.ID, rule.Description = fmt.Sprint("planned rule ", len(c.willAdmit)+1), j.description
			c.willAdmit = append(c.willAdmit, rule)
		}
	}
}

// afterPreviews returns a job's rules as the resources that were previewed before it will leave them. Closing a primary
// keeps the traffic that their new rules admit, and once it is closed they need egress rules of their own.
func (c *coordinator) afterPreviews(j *job) []topology.Rule {
	defer c.lock()()
	if !j.runsLast {
		return lists.Where(j.Rules, func(rule topology.Rule) bool {
			return !c.willClose.Has(rule.GroupID) || !rule.AllowsAllEgress() || wiring.Managed(rule)
		})
	}
	rules, present := j.Rules, map[topology.Permission]bool{}
	for _, rule := range rules {
		present[rule.Permission] = true
	}
	for _, rule := range c.willAdmit {
		if !present[rule.Permission] && j.ruleGroups.Has(rule.GroupID) {
			rules, present[rule.Permission] = append(rules, rule), true
		}
	}
	return rules
}
