package rules

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/ekssg/terraform-provider-ekssg/internal/awsapi"
	"github.com/ekssg/terraform-provider-ekssg/internal/engine"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
	"github.com/ekssg/terraform-provider-ekssg/internal/traffic"
	"github.com/ekssg/terraform-provider-ekssg/internal/wiring"
)

// EgressSpec is the configuration of ekssg_egress.
type EgressSpec struct {
	engine.Target
	Keep, Drop []traffic.Flow
	// RuleQuota is zero for EC2's default.
	RuleQuota int
}

func (s EgressSpec) resource() resource {
	return resource{
		Target: s.Target, front: &egressFront{spec: s}, needsPrimary: true,
		previewTitle: "Egress rule changes", description: wiring.EgressDescription, uniqueKey: true,
	}
}

// PreviewEgress warns of what ApplyEgress would do now.
func PreviewEgress(ctx context.Context, op *engine.Op, spec EgressSpec, prior *State) {
	spec.resource().preview(ctx, op, prior)
}

// ApplyEgress creates the resource, when prior is nil, or updates it. With an error it returns the state to keep.
func ApplyEgress(ctx context.Context, op *engine.Op, spec EgressSpec, prior *State) (*State, error) {
	return spec.resource().apply(ctx, op, prior)
}

// RefreshEgress returns the state, nil if the resource is gone, and what an apply would do.
func RefreshEgress(ctx context.Context, op *engine.Op, spec EgressSpec, state State) (*State, []string, error) {
	return spec.resource().refresh(ctx, op, state)
}

// DestroyEgress puts back the allow-all rules, and then gives up every claim.
func DestroyEgress(ctx context.Context, op *engine.Op, _ EgressSpec, state State) error {
	return destroy(ctx, op, state, true)
}

// ImportEgress rebuilds a resource from the record on the primary. spec has the cluster, and gets an entry of keep
// for each rule that names addresses.
func ImportEgress(ctx context.Context, op *engine.Op, spec *EgressSpec) (State, error) {
	client, cluster, err := op.Open(ctx, spec.Target, true)
	if err != nil {
		return State{}, err
	}
	state, err := adopt(ctx, client, cluster, wiring.EgressKey(cluster.PrimaryID))
	if err != nil {
		return State{}, err
	}
	primary, err := readGroup(ctx, client, cluster.PrimaryID)
	if err != nil {
		return State{}, err
	}
	closure := wiring.ClosureOn(primary)
	if state.Claim.Token, state.Removed = cmp.Or(closure.Token, state.Claim.Token), closure.Removed; state.Claim.Token == "" {
		return State{}, topology.Problemf("Nothing to import", "ekssg_egress has not closed the egress of %s, the primary group of %s. Simply apply.", cluster.PrimaryID, cluster.Name)
	}
	for _, grant := range state.Grants {
		if flow := wiring.FlowOf(grant.Rule); grant.Rule.PeerID == "" {
			flow.From = nil
			spec.Keep = append(spec.Keep, flow)
		}
	}
	return state, nil
}

// readGroup returns the zero Group if there is none.
func readGroup(ctx context.Context, client *awsapi.Client, id string) (topology.Group, error) {
	groups, err := engine.ReadGroups(ctx, client, topology.IDs{id}, 0)
	return groups[id], err
}

type egressFront struct {
	spec    EgressSpec
	survey  *topology.Survey
	primary topology.Group
	// formerRecord is what the primary's tags held before we wrote ours, and nil until then.
	formerRecord topology.Tags
	// revoking are the allow-all rules that this apply has tried to revoke.
	revoking wiring.Closure
}

func (f *egressFront) read(ctx context.Context, j *job) (err error) {
	if f.survey, err = surveyFlows(ctx, j, f.spec.Keep, f.spec.Drop, wiring.EgressNeeds); err != nil {
		return err
	}
	f.primary = f.survey.Groups[j.cluster.PrimaryID]
	j.state.Removed = wiring.Closure{Removed: j.state.Removed}.With(wiring.ClosureOn(f.primary).Removed...).Removed
	// Should this apply fail half done, its destroy must reopen egress, not leave that to the holder whose claims it took.
	if token := wiring.ClosureOn(f.primary).Token; token != j.state.Claim.Token {
		j.state.Inherited = j.state.Inherited.With(token)
	}
	return learnSurvey(ctx, j, f.survey, wiring.EgressKey(j.cluster.PrimaryID))
}

func (f *egressFront) decide(ctx context.Context, j *job) (wiring.Plan, error) {
	plan, err := wiring.CloseEgress(ctx, wiring.EgressInput{
		Holdings: j.Holdings, Survey: f.survey, Keep: f.spec.Keep, Drop: f.spec.Drop, Checking: j.purpose == refreshing,
	})
	if len(f.closure(j).Removed) == 0 {
		plan.Warnings = append(plan.Warnings, wiring.NothingToPutBack(f.primary))
	}
	return plan, err
}

// checkQuota keeps room for the rules that destroy puts back, and for the record of them.
func (f *egressFront) checkQuota(j *job, plan wiring.Plan) error {
	if err := f.closure(j).CheckRoom(f.primary); err != nil {
		return err
	}
	rules := slices.DeleteFunc(slices.Clone(j.Rules), func(rule topology.Rule) bool { return wiring.IsOpenRule(rule, f.primary.ID) })
	for _, open := range f.closure(j).Removed {
		rules = append(rules, open.Permission(f.primary.ID).Rule())
	}
	return refuseOverQuota(j, plan.Batches(rules, j.lists), f.spec.RuleQuota)
}

// closure is what the record should be: all that the state, the group and the rules know.
func (f *egressFront) closure(j *job) wiring.Closure {
	closure := wiring.Closure{Token: j.Claim.Token, Removed: j.state.Removed}
	return closure.With(wiring.ClosureOn(f.primary).Removed...).Removing(wiring.OpenRules(j.Rules, f.primary.ID))
}

func (f *egressFront) closing(j *job) []string {
	var lines []string
	if !f.closure(j).RecordedOn(f.primary) {
		lines = append(lines, f.primary.ID+": record in its tags what destroy puts back")
	}
	for _, rule := range wiring.OpenRules(j.Rules, f.primary.ID) {
		lines = append(lines, fmt.Sprintf("%s: revoke %s, which allows all egress to %s", rule.GroupID, rule.ID, rule.CIDR))
	}
	return lines
}

func (f *egressFront) close(ctx context.Context, j *job) error {
	var recorded wiring.Closure
	err := awsapi.Confirm(ctx, "the open egress of "+f.primary.ID+" to go", func() (done bool, err error) {
		err = j.client.Afresh(ctx, func(ctx context.Context) error {
			if err := f.reread(ctx, j); err != nil {
				return err
			}
			if len(f.closing(j)) == 0 {
				done, err = f.shownClosed(ctx, j)
				return err
			}
			closure := f.closure(j)
			j.state.Removed = closure.Removed
			if !closure.RecordedOn(f.primary) && (recorded.Token == "" || len(recorded.Removed) < len(closure.Removed)) {
				if err := f.record(ctx, j, closure); err != nil {
					return err
				}
				// The next round reads again before it revokes.
				recorded = closure
				return nil
			}
			return f.revokeOpen(ctx, j)
		})
		return done, err
	})
	if err == nil {
		j.state.Removed = f.closure(j).Removed
		peersOf(j.op).noteClosed(f.primary.ID, j.Claim.Token)
	}
	return err
}

// shownClosed asks what the next plan would see. The job's own rules leave out what this apply has revoked.
func (f *egressFront) shownClosed(ctx context.Context, j *job) (bool, error) {
	rules, err := j.client.Rules(ctx, awsapi.ByGroup(f.primary.ID))
	if err != nil {
		return false, fmt.Errorf("reading the rules of %s: %w", f.primary.ID, err)
	}
	return len(wiring.OpenRules(rules, f.primary.ID)) == 0, nil
}

// reread reads the primary's tags, and every rule that could imply a flow while there is something to revoke.
func (f *egressFront) reread(ctx context.Context, j *job) error {
	groups := topology.IDs{f.primary.ID}
	if len(wiring.OpenRules(j.Rules, f.primary.ID)) > 0 {
		groups = j.ruleGroups
	}
	primary, err := readGroup(ctx, j.client, f.primary.ID)
	if err != nil {
		return err
	}
	if primary.ID == "" {
		return engine.PrimaryDeleted(j.cluster)
	}
	f.primary = primary
	return j.readRules(ctx, groups)
}

func (f *egressFront) record(ctx context.Context, j *job, closure wiring.Closure) error {
	if f.formerRecord == nil {
		f.formerRecord = wiring.ClosureTags(f.primary)
	}
	if err := j.client.SetTags(ctx, topology.IDs{f.primary.ID}, tagValues(closure.Tags())); err != nil {
		return fmt.Errorf("recording on %s what destroy puts back: %w", f.primary.Label(), err)
	}
	return nil
}

// revokeOpen revokes only if the read just made shows every narrow rule.
func (f *egressFront) revokeOpen(ctx context.Context, j *job) error {
	open := wiring.OpenRules(j.Rules, f.primary.ID)
	if len(open) == 0 {
		return nil
	}
	plan, err := f.decide(ctx, j)
	if err != nil {
		return err
	}
	if !plan.Settled() {
		return errOutdated
	}
	f.revoking = f.revoking.Removing(open)
	return revoke(ctx, j.op, j.client, open)
}

func (f *egressFront) unclose(ctx context.Context, j *job) error {
	if err := putBack(ctx, j.op, j.client, f.primary.ID, f.revoking.Removed); err != nil || f.formerRecord == nil {
		return err
	}
	ours := wiring.Closure{Token: j.Claim.Token, Removed: j.state.Removed}.Tags()
	if len(f.formerRecord) > 0 {
		if err := j.client.SetTags(ctx, topology.IDs{f.primary.ID}, tagValues(f.formerRecord)); err != nil {
			return fmt.Errorf("restoring the tags of %s: %w", f.primary.ID, err)
		}
	}
	return eraseRecord(ctx, j.client, f.primary.ID, topology.Keys(ours).Without(topology.Keys(f.formerRecord)))
}

func tagValues(tags topology.Tags) map[string]*string {
	values := make(map[string]*string, len(tags))
	for key, value := range tags {
		values[key] = &value
	}
	return values
}
