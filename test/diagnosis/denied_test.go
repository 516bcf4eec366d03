package diagnosis

import (
	"slices"
	"strings"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/audit"
	"github.com/ekssg/terraform-provider-ekssg/internal/diagram"
	"github.com/ekssg/terraform-provider-ekssg/internal/engine/inspect"
	"github.com/ekssg/terraform-provider-ekssg/internal/holders"
	"github.com/ekssg/terraform-provider-ekssg/internal/reach"
	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/internal/traffic"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

// enrich leaves the world healthy, and adds everything that makes diagnosis call one more API.
func (w *world) enrich() {
	w.Cluster.SelfManaged("legacy", sandbox.PoolSpec{Nodes: 1, Groups: []string{w.Cluster.Node}, LaunchConfiguration: true})
	w.Cluster.FargateProfile("default")
	w.Cluster.FargatePod("default")
	w.AddRule(w.Cluster.Primary, everything(w.Network.CIDR))
	w.AddRule(w.Cluster.Node, everything(w.Cluster.Primary))
	w.AddRule(w.Cluster.Node, everything(w.balancer(30080, 0)))
	w.Endpoint("sts", w.PrefixList("vpc", sandbox.PrefixListSpec{CIDRs: []string{w.Network.CIDR}}))
}

// eachCallFailing runs check once for each call that read makes and each way for that call to fail.
// Each gets a new world, since a call that one failure cancels could arrive late and use up the next fault.
func eachCallFailing(t *testing.T, read func(*world), check func(w *world, action string)) {
	t.Helper()
	var calls sandbox.Calls
	virtual(t, kit.Spec{}, func(w *world) {
		w.enrich()
		read(w)
		calls = w.Calls()
	})
	for _, action := range calls.Actions() {
		for n := range calls.Count(action) {
			for _, kind := range []sandbox.FaultKind{sandbox.Denied, sandbox.Refused} {
				// Only a denial of the cluster itself is data; any other failure there is an error.
				if kind == sandbox.Refused && action == "eks:DescribeCluster" {
					continue
				}
				virtual(t, kit.Spec{}, func(w *world) {
					w.enrich()
					fault := w.Inject(sandbox.Fault{Action: action, Nth: n + 1, Kind: kind, Code: "Blocked", Message: "This account is blocked"})
					if check(w, action); fault.Hits() != 1 {
						t.Errorf("call %d of %s was not struck", n+1, action)
					}
				})
			}
		}
	}
}

func TestAFailedCallIsOneFindingAndInventsNoProblem(t *testing.T) {
	t.Parallel()
	eachCallFailing(t, func(w *world) { w.wantProblems() }, func(w *world, action string) {
		w.options = audit.Options{Ignore: []string{string(audit.NotVisible)}, Severities: map[audit.Code]audit.Severity{audit.NotVisible: audit.Info}}
		survey := w.survey()
		report := w.judge(survey, w.options)
		optional := len(survey.Gaps) > 0 && survey.Gaps[0].Part.Optional()
		f := problems(report)
		if report.OK() != optional || len(f) != 1 || f[0].Code != either(optional, audit.PartlyChecked, audit.NotVisible) || !strings.Contains(f[0].Message, action) || f[0].Advice == "" {
			t.Errorf("without %s:\n%s", action, report.Summary())
		}
		if slices.ContainsFunc(report.Findings, func(f audit.Finding) bool { return f.HCL != "" }) {
			t.Errorf("without %s, a remedy is offered on a partial view: %+v", action, report.Findings)
		}
		if paths := report.Paths; paths.OK() != optional || slices.ContainsFunc(paths.Paths, func(p traffic.Path) bool { return p.Verdict == reach.Blocked }) {
			t.Errorf("without %s, the paths are ok: %t\n%s", action, paths.OK(), diagram.Draw(paths))
		}
	})
}

func TestAFailedCallNeverLooksLikeNoHolder(t *testing.T) {
	t.Parallel()
	read := func(w *world) (string, error) {
		op := w.Op()
		_, err := inspect.Dependencies(w.T.Context(), op, w.Target(), holders.Question{})
		var warnings []string
		for _, warning := range op.Warnings {
			warnings = append(warnings, warning.Error())
		}
		return strings.Join(warnings, "\n"), err
	}
	eachCallFailing(t, func(w *world) {
		_, err := read(w)
		w.Must(err)
	}, func(w *world, action string) {
		if warnings, err := read(w); !strings.Contains(warnings, action) && (err == nil || !strings.Contains(err.Error(), action)) {
			t.Errorf("without %s: %v", action, err)
		}
	})
}

func TestARoleWithTheFirstReleasesPermissionsGetsItsVerdictAndOneWarning(t *testing.T) {
	t.Parallel()
	allowed := []string{
		"eks:DescribeCluster", "eks:ListNodegroups", "eks:DescribeNodegroup", "eks:ListFargateProfiles", "eks:DescribeFargateProfile",
		"ec2:DescribeSecurityGroups", "ec2:DescribeSecurityGroupRules", "ec2:DescribeInstances", "ec2:DescribeNetworkInterfaces", "ec2:DescribeSubnets",
		"ec2:DescribeVpcEndpoints", "ec2:DescribeLaunchTemplateVersions", "ec2:DescribeManagedPrefixLists", "ec2:GetManagedPrefixListEntries",
		"autoscaling:DescribeAutoScalingGroups", "autoscaling:DescribeLaunchConfigurations", "sts:GetCallerIdentity",
	}
	virtual(t, kit.Spec{}, func(w *world) {
		w.enrich()
		w.Inject(sandbox.Fault{Repeat: sandbox.Always, Match: func(call sandbox.Call) bool { return !slices.Contains(allowed, call.Action) }})
		report := w.wantProblems(audit.PartlyChecked)
		if !report.OK() {
			t.Error(report.Summary())
		}
		for _, phrase := range []string{"ec2:DescribeRouteTables", "ec2:DescribeNetworkAcls", "elasticloadbalancing:DescribeLoadBalancers", "eks:ListAddons", "whether network ACLs let traffic through"} {
			kit.WantPhrases(t, report.Findings[0].Message, phrase)
		}
		w.Endpoint("ec2")
		w.wantProblems(audit.BlockedPath, audit.PartlyChecked)
	})
}

func TestWhatCanBeSeenIsStillJudged(t *testing.T) {
	t.Parallel()
	virtual(t, kit.Spec{}, func(w *world) {
		w.Pool("both", w.Cluster.Primary, w.Cluster.Node)
		w.Deny("ec2:DescribeSecurityGroupRules")
		w.wantProblems(audit.AmbiguousClusterTag, audit.NotVisible)
	})
}
