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

// unreadError is a failed read, which fails a refresh where a verdict on the configuration would not.
type unreadError struct{ error }

func (e unreadError) Unwrap() error {
	return e.error
}

// gapFilter reports whether a resource's rules depend on what a survey could not see.
type gapFilter func(*topology.Survey, topology.Gap) bool

// surveyFlows reads everything, and waits for places that the same apply may be creating. A place that is only
// in drop, or in a blocked flow, may be gone.
func surveyFlows(ctx context.Context, j *job, flows, drop []traffic.Flow, needs gapFilter) (survey *topology.Survey, err error) {
	err = awsapi.AwaitUpTo(ctx, j.maxWait(), func() (done bool, err error) {
		if survey, err = inspect.Survey(ctx, j.op, j.Target, traffic.NamedIDs(slices.Concat(flows, drop))); err == nil {
			err = checkGaps(survey, needs)
		}
		return err != nil || j.maxWait() == 0 || len(traffic.New(ctx, survey).Absent(wiring.Wanted(flows))) == 0, err
	})
	return survey, err
}

func checkGaps(survey *topology.Survey, needs gapFilter) error {
	for _, gap := range survey.Gaps {
		switch {
		case !needs(survey, gap):
		case gap.SharedVPC:
			return wiring.Unseen(gap)
		default:
			return unreadError{wiring.Unseen(gap)}
		}
	}
	return nil
}

func surveyScope(survey *topology.Survey, claimKey string, closes ...string) scope {
	return scope{claimKey: claimKey, groups: survey.Groups, lists: survey.PrefixLists, ruleGroups: topology.Keys(survey.Rules), closes: closes}
}
