// Package audit finds what is wrong with a cluster's security groups.
package audit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ekssg/terraform-provider-ekssg/internal/controllers"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

// SampleSize is how many affected IDs a finding lists.
const SampleSize = 10

// Severity ranks findings, worst first.
type Severity int

// The severities.
const (
	Error Severity = iota
	Warning
	Info
)

func (s Severity) String() string {
	return [...]string{"error", "warning", "info"}[s]
}

// Code names a kind of finding. Configurations depend on these names.
type Code string

// The codes.
const (
	AmbiguousClusterTag Code = "ambiguous_cluster_tag"
	MissingClusterTag   Code = "missing_cluster_tag"
	BlockedPath         Code = "blocked_path"
	MissingGroup        Code = "missing_group"
	KarpenterSelector   Code = "karpenter_selector"
	NotVisible          Code = "not_visible"
	PrimaryNameTag      Code = "primary_name_tag"
	ClusterTagValue     Code = "cluster_tag_value"
	StaleNodes          Code = "stale_nodes"
	UnattachedGroup     Code = "unattached_group"
	SharedGroup         Code = "shared_group"
	RuleQuota           Code = "rule_quota"
	OpenIngress         Code = "open_ingress"
	NoWorkloads         Code = "no_workloads"
	OpenEgress          Code = "open_egress"
)

var severities = map[Code]Severity{
	AmbiguousClusterTag: Error, MissingClusterTag: Error, BlockedPath: Error,
	MissingGroup: Error, KarpenterSelector: Error, NotVisible: Error,
	PrimaryNameTag: Warning, ClusterTagValue: Warning, StaleNodes: Warning, UnattachedGroup: Warning,
	SharedGroup: Warning, RuleQuota: Warning, OpenIngress: Warning, NoWorkloads: Warning,
	OpenEgress: Info,
}

// Severity returns the severity of every finding with this code.
func (c Code) Severity() Severity {
	return severities[c]
}

// Codes lists every code.
func Codes() topology.IDs {
	var codes topology.IDs
	for code := range severities {
		codes = codes.With(string(code))
	}
	return codes
}

// Finding is one thing that is wrong.
type Finding struct {
	Code    Code
	Message string
	// Advice is the lasting remedy in words, and HCL a configuration that applies it, if there is one.
	Advice, HCL string
	GroupIDs    topology.IDs
	// Affected are the interfaces, nodes, pools, rules or groups that the finding is about.
	Affected topology.IDs
}

// Remedy is the advice followed by the HCL.
func (f Finding) Remedy() string {
	return strings.TrimSpace(f.Advice + "\n\n" + f.HCL)
}

// Options tunes an audit.
type Options struct {
	WebhookPorts []int32
	Ignore       topology.IDs
	Selector     topology.Tags
	Candidates   map[string]topology.IDs
	RuleQuota    int
}

// Report is the findings, worst first.
type Report struct {
	Cluster  string
	Findings []Finding
}

type auditor struct {
	// Survey's pools include the candidates.
	*topology.Survey
	options  Options
	judge    controllers.Judge
	cohorts  []cohort
	findings []Finding
	// labels counts the resource names used in remedies, so that all can be pasted together.
	labels map[string]int
}

// Run audits a survey.
func Run(survey topology.Survey, options Options) Report {
	survey.Pools = slices.Clone(survey.Pools)
	for _, name := range topology.Keys(options.Candidates) {
		survey.Pools = append(survey.Pools, topology.Pool{Kind: topology.Candidate, Name: name, Launches: []topology.IDs{options.Candidates[name]}})
	}
	a := auditor{
		Survey: &survey, options: options, labels: map[string]int{}, cohorts: cohortsOf(survey.Pools),
		judge: controllers.Judge{Cluster: survey.Cluster.Name, Groups: survey.Groups, Selector: options.Selector},
	}
	a.checkGaps()
	a.checkPools()
	a.checkPaths()
	if a.Saw(topology.PartGroups) {
		a.checkInterfaceTags()
		a.checkKarpenter()
		a.checkGroupTags()
		a.checkMissingGroups()
		a.checkUnattached()
		a.checkShared()
	}
	a.checkRules()
	slices.SortStableFunc(a.findings, func(x, y Finding) int {
		return cmp.Or(cmp.Compare(x.Code.Severity(), y.Code.Severity()), cmp.Compare(x.Code, y.Code))
	})
	return Report{Cluster: survey.Cluster.Name, Findings: a.findings}
}

func (a *auditor) report(finding Finding) {
	if !a.options.Ignore.Has(string(finding.Code)) {
		a.findings = append(a.findings, finding)
	}
}

func (a *auditor) checkGaps() {
	for _, gap := range a.Gaps {
		finding := Finding{Code: NotVisible, Message: fmt.Sprintf("The %s could not be audited: %s", gap.Part, gap.Cause), Advice: gap.Remedy}
		if gap.SharedVPC {
			a.report(finding)
			continue
		}
		// A failed call must never pass for a clean audit, so it cannot be ignored.
		a.findings = append(a.findings, finding)
	}
}

// OK reports whether there is no error finding.
func (r Report) OK() bool {
	return !slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Code.Severity() == Error })
}

// Summary gives the errors and warnings as plain text.
func (r Report) Summary() string {
	const shown = 20
	counts := map[Severity]int{}
	var lines []string
	for _, finding := range r.Findings {
		severity := finding.Code.Severity()
		if counts[severity]++; severity != Info {
			lines = append(lines, fmt.Sprintf("- %s %s: %s\n  Fix: %s", severity, finding.Code, finding.Message, finding.Advice))
		}
	}
	if len(lines) > shown {
		lines = append(lines[:shown], fmt.Sprintf("- and %d more in findings", len(lines)-shown))
	}
	head := fmt.Sprintf("Cluster %s: %s, %s.", r.Cluster, topology.Count(counts[Error], "error"), topology.Count(counts[Warning], "warning"))
	return strings.Join(append([]string{head}, lines...), "\n")
}
