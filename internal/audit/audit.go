// Package audit finds what is wrong with a cluster's network, and how to mend it. checks.go lists what it looks for.
package audit

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ekssg/terraform-provider-ekssg/internal/controllers"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
	"github.com/ekssg/terraform-provider-ekssg/internal/traffic"
)

// Options tunes an audit. The zero value is the default.
type Options struct {
	WebhookPorts []int32
	Flows        []traffic.Flow
	// Ignore holds codes and keys.
	Ignore     topology.IDs
	Severities map[Code]Severity
	// RequiredTags are the keys that every group of the cluster must have.
	RequiredTags topology.IDs
	// Selector is the Load Balancer Controller's --service-target-eni-security-group-tags.
	Selector topology.Tags
	// NoLegacyController is true when only the Load Balancer Controller makes load balancers.
	NoLegacyController bool
	// Candidates are sets of groups to judge as if each were an empty pool.
	Candidates map[string]topology.IDs
	RuleQuota  int
}

// NamedIDs returns the groups and prefix lists that a survey must read for these options.
func (o Options) NamedIDs() topology.IDs {
	ids := traffic.NamedIDs(o.Flows)
	for _, set := range o.Candidates {
		ids = ids.With(set...)
	}
	return ids
}

func (o Options) ignores(finding Finding) bool {
	return slices.ContainsFunc(o.Ignore, func(entry string) bool {
		entry = strings.ToLower(strings.TrimSpace(entry))
		return entry == string(finding.Code) || entry == finding.Key
	})
}

// auditor holds what the checks share.
type auditor struct {
	// Survey's pools include the candidates.
	*topology.Survey
	ctx     context.Context
	options Options
	judge   controllers.Judge
	network *traffic.Network
	paths   traffic.Report
	cohorts []cohort
	// inUse are the groups of the control plane and of every pool.
	inUse topology.IDs
	// groupNames are the names that keys use, by group ID.
	groupNames map[string]string
	remedies   remedies
	findings   []Finding

	// otherClusters, poolPlaces and changedBySync fill these in when they are first needed.
	carriers, placeGroups map[string]topology.IDs
	synced                []traffic.Path
}

// Run audits a survey. Its only error is that ctx is done.
func Run(ctx context.Context, survey topology.Survey, options Options) (Report, error) {
	survey.Pools = slices.Clone(survey.Pools)
	for _, name := range topology.Keys(options.Candidates) {
		survey.Pools = append(survey.Pools, topology.Pool{Kind: topology.Candidate, Name: name, Launches: []topology.IDs{options.Candidates[name]}})
	}
	a := &auditor{
		ctx: ctx, Survey: &survey, options: options, network: traffic.New(ctx, &survey), cohorts: cohortsOf(survey.Pools), inUse: survey.Cluster.GroupIDs(),
		judge:      controllers.Judge{Cluster: survey.Cluster.Name, Groups: survey.Groups, Selector: options.Selector, NoLegacy: options.NoLegacyController},
		groupNames: lastingGroupNames(&survey), remedies: remedies{editedNodes: map[string]groupChange{}},
	}
	a.paths = a.network.Check(traffic.Options{WebhookPorts: options.WebhookPorts, Flows: options.Flows})
	for _, c := range a.cohorts {
		a.inUse = a.inUse.With(c.GroupIDs...)
	}
	for _, c := range checks {
		a.run(c)
		if err := ctx.Err(); err != nil {
			return Report{}, fmt.Errorf("auditing cluster %s: %w", survey.Cluster.Name, err)
		}
	}
	slices.SortStableFunc(a.findings, func(x, y Finding) int {
		return cmp.Or(cmp.Compare(x.Severity, y.Severity), cmp.Compare(x.Code, y.Code))
	})
	return Report{Cluster: survey.Cluster.Name, ARN: survey.Cluster.ARN, Findings: a.findings, Paths: a.paths}, nil
}

func (a *auditor) run(c check) {
	uses := map[string]int{}
	for _, finding := range c.find(a) {
		finding.Code, finding.Severity, finding.Key = c.code, c.severity, key(c.code, finding.subject)
		if uses[finding.Key]++; uses[finding.Key] > 1 {
			finding.Key += fmt.Sprintf("/%d", uses[finding.Key])
		}
		if !finding.mandatory {
			if a.options.ignores(finding) {
				continue
			}
			if severity, set := a.options.Severities[c.code]; set {
				finding.Severity = severity
			}
		}
		if mend := finding.mend; mend != nil {
			finding.mend = nil
			mend(&finding)
		}
		a.findings = append(a.findings, finding)
	}
}
