package inspect

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/ekssg/terraform-provider-ekssg/internal/awsapi"
	"github.com/ekssg/terraform-provider-ekssg/internal/engine"
	"github.com/ekssg/terraform-provider-ekssg/internal/review"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
	"github.com/ekssg/terraform-provider-ekssg/internal/traffic"
)

// Exposure answers both questions of a security review from one reading of AWS.
func Exposure(ctx context.Context, op *engine.Op, target engine.Target, q traffic.PeerQuestion, options traffic.Options) (topology.Cluster, review.Peers, review.Rules, error) {
	survey, err := Survey(ctx, op, target, traffic.NamedIDs(append(slices.Clip(options.Flows), traffic.Flow{To: []traffic.Place{q.Place}})))
	if err == nil {
		err = Needs(survey, review.PeerParts...)
	}
	if err == nil {
		err = ReadGroupUses(ctx, op, survey)
	}
	if err != nil {
		return topology.Cluster{}, review.Peers{}, review.Rules{}, err
	}
	WarnOfUnjudged(op, survey)
	var peers review.Peers
	if q.Place.Kind == traffic.AllPoolsPlace && len(survey.Pools) == 0 {
		// The rules can be reviewed before there are nodes.
		WarnNoPools(op, survey.Cluster)
	} else if peers, err = review.Who(ctx, survey, q); err != nil {
		return topology.Cluster{}, review.Peers{}, review.Rules{}, err
	}
	rules, err := review.JudgeRules(ctx, survey, options)
	return survey.Cluster, peers, rules, err
}

// ReadGroupUses adds topology.PartGroupUses to a survey that was read from AWS. Only the review of rules needs it, and it
// costs calls for each Auto Scaling group of the region, so no other survey reads it. A denied call is a warning, and no gap,
// since it takes nothing from an audit of the same survey.
func ReadGroupUses(ctx context.Context, op *engine.Op, survey *topology.Survey) error {
	client, err := op.Client(ctx, engine.Target{Region: survey.Cluster.Region})
	if err != nil {
		return err
	}
	// These are the groups whose carriers a verdict can rest on.
	groups := topology.Groups{}
	for _, id := range review.GroupIDs(survey) {
		groups[id] = survey.Groups[id]
		for _, rule := range survey.Rules[id] {
			groups[rule.PeerID] = survey.Groups[rule.PeerID]
		}
	}
	maps.DeleteFunc(groups, func(_ string, group topology.Group) bool { return group.VPCID != survey.Cluster.VPCID })
	s := &surveyor{Facts: topology.Facts{Cluster: survey.Cluster}}
	var launchers []topology.Launcher
	var unread topology.IDs
	err = awsapi.Together(ctx,
		func(ctx context.Context) (err error) {
			launchers, unread, err = client.Launchers(ctx)
			return s.note(ctx, topology.PartGroupUses, err)
		},
		func(ctx context.Context) error {
			// With no VPC to compare with, the associations of every group are read.
			return s.note(ctx, topology.PartGroupUses, client.ReadAssociations(awsapi.Optional(ctx), groups, ""))
		})
	if err != nil {
		return err
	}
	if len(unread) > 0 {
		s.Gaps = append(s.Gaps, topology.Gap{Cause: fmt.Sprintf("Calls to %s were denied or could not reach AWS.", unread), Remedy: "Allow those actions."})
	}
	if len(s.Gaps) > 0 {
		op.Warn(topology.Problemf("Launch templates and other VPCs were not checked",
			"So no rule is called unused, or covered by a rule of another group. %s %s", s.Gaps[0].Cause, s.Gaps[0].Remedy))
		return nil
	}
	survey.Groups = maps.Clone(survey.Groups)
	maps.Copy(survey.Groups, groups)
	survey.LaunchedByOthers, survey.Read = launchedByOthers(survey, groups, launchers), append(slices.Clip(survey.Read), topology.PartGroupUses)
	return nil
}

// launchedByOthers returns those of the groups that a launcher uses in a way that the cluster's pools do not show.
func launchedByOthers(survey *topology.Survey, groups topology.Groups, launchers []topology.Launcher) topology.IDs {
	ours, others := map[string]bool{}, map[string]bool{}
	// The launch settings of a pool that is being changed may be out of date.
	settled := !slices.ContainsFunc(survey.Pools, func(pool topology.Pool) bool { return pool.Busy }) && survey.Saw(topology.PartRefreshes)
	for _, launcher := range launchers {
		uses := others
		if settled && launcher.Clusters.Only() == survey.Cluster.Name {
			uses = ours
		}
		for _, name := range launcher.Uses {
			uses[name] = true
		}
	}
	inPools := topology.PoolGroupIDs(survey.Pools)
	return topology.Keys(groups).Where(func(id string) bool {
		return others[id] || others[groups[id].Name] || (ours[id] || ours[groups[id].Name]) && !inPools.Has(id)
	})
}

// Needs fails when the cluster itself, or one of the parts, could not be read.
func Needs(survey *topology.Survey, parts ...topology.Part) error {
	for _, gap := range survey.Gaps {
		if (gap.Part == topology.PartCluster || slices.Contains(parts, gap.Part)) && !gap.SharedVPC {
			return topology.Problemf("Cannot read the "+string(gap.Part), "%s %s", gap.Cause, gap.Remedy)
		}
	}
	return nil
}
