package rules

import (
	"context"
	"slices"

	"github.com/ekssg/terraform-provider-ekssg/internal/awsapi"
	"github.com/ekssg/terraform-provider-ekssg/internal/engine/inspect"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
	"github.com/ekssg/terraform-provider-ekssg/internal/traffic"
	"github.com/ekssg/terraform-provider-ekssg/internal/wiring"
)

// unseenError is a failed read, which fails a refresh where a verdict on the configuration would not.
type unseenError struct{ error }

func (e unseenError) Unwrap() error {
	return e.error
}

// needing reports whether a resource's rules depend on what a survey could not see.
type needing func(*topology.Survey, topology.Gap) bool

// surveyFlows reads everything, and waits for places that the same apply may be creating. A place that is only
// in drop, or in a blocked flow, may be gone.
func surveyFlows(ctx context.Context, j *job, flows, drop []traffic.Flow, needs needing) (survey *topology.Survey, err error) {
	err = awsapi.AwaitUpTo(ctx, j.patience(), func() (done bool, err error) {
		if survey, err = inspect.Survey(ctx, j.op, j.Target, traffic.NamedIDs(slices.Concat(flows, drop))); err == nil {
			err = checkGaps(survey, needs)
		}
		return err != nil || j.patience() == 0 || len(traffic.New(ctx, survey).Absent(wiring.Wanted(flows))) == 0, err
	})
	return survey, err
}

func checkGaps(survey *topology.Survey, needs needing) error {
	for _, gap := range survey.Gaps {
		switch {
		case !needs(survey, gap):
		case gap.SharedVPC:
			return wiring.Unseen(gap)
		default:
			return unseenError{wiring.Unseen(gap)}
		}
	}
	return nil
}

// learnSurvey hands the job a survey's groups and rules.
func learnSurvey(ctx context.Context, j *job, survey *topology.Survey, claimKey string) error {
	return j.learn(ctx, scene{claimKey: claimKey, groups: survey.Groups, lists: survey.PrefixLists, ruleGroups: topology.Keys(survey.Rules)}, survey.Rules)
}
