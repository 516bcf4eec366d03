package command

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/ekssg/terraform-provider-ekssg/internal/audit"
	"github.com/ekssg/terraform-provider-ekssg/internal/engine"
	"github.com/ekssg/terraform-provider-ekssg/internal/engine/inspect"
	"github.com/ekssg/terraform-provider-ekssg/internal/lists"
	"github.com/ekssg/terraform-provider-ekssg/internal/plan/flowfile"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

// auditFlags are the data source's arguments, as far as a command line can give them.
type auditFlags struct {
	all, info, legacyController bool
	ignore, requiredTags        []string
	severities, selector        map[string]string
	webhookPorts                []int32
	ruleQuota                   int
	flows                       string
	// ownCode knows the command's own finding codes, if it has any.
	ownCode func(string) bool
}

func (r *run) auditCommand() *cobra.Command {
	var f auditFlags
	cmd := &cobra.Command{
		Use:   "audit CLUSTER... | --all",
		Short: "Find what is wrong, and how to mend it",
		Long:  "Audits clusters, by name or ARN. One that cannot be read does not stop the rest, but makes the exit code 2.",
		Example: `  ekssg audit shop
  ekssg audit shop --webhook-port 15017 --ignore open_egress
  ekssg audit shop --flows flows.hcl
  ekssg audit --all --region eu-west-1 --region us-east-1 --format json
  ekssg audit --from shop.json --format markdown`,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			options, err := r.auditOptions(cmd.Context(), f)
			switch {
			case err != nil:
				return err
			case f.all && len(args) > 0, !f.all && len(args) == 0 && r.file == "":
				return usagef("name some clusters, or pass --all")
			}
			result := audits{withInfo: f.info}
			if result.Clusters, err = r.audit(cmd.Context(), args, options); err != nil {
				return err
			}
			for _, cluster := range result.Clusters {
				r.exit = max(r.exit, cluster.exit())
			}
			return r.print(result)
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&f.all, "all", false, "audit every cluster in the regions")
	flags.BoolVar(&f.info, "info", false, "print the info findings in full, with their fixes")
	f.declare(cmd)
	return cmd
}

// declare adds the flags that audit and plan share.
func (f *auditFlags) declare(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.flows, "flows", "", "`file` with your own paths to check: the provider's map of flows, as JSON or HCL")
	flags.StringSliceVar(&f.ignore, "ignore", nil, "`code` or key of findings to leave out")
	flags.StringToStringVar(&f.severities, "severity", nil, "`CODE=SEVERITY`, where SEVERITY is error, warning or info")
	flags.StringArrayVar(&f.requiredTags, "required-tag", nil, "`key` that every group of a cluster must have")
	flags.Int32SliceVar(&f.webhookPorts, "webhook-port", nil, "`port` of a webhook's pods, which the control plane must reach")
	flags.StringToStringVar(&f.selector, "controller-selector-tag", nil, "`KEY=VALUE` from the Load Balancer Controller's --service-target-eni-security-group-tags")
	flags.BoolVar(&f.legacyController, "legacy-controller", true, "set to false if only the AWS Load Balancer Controller makes load balancers")
	flags.IntVar(&f.ruleQuota, "rules-per-group-quota", 0,
		fmt.Sprintf("the account's quota of rules for each direction of a group, if it is not %d", topology.DefaultRuleQuota))
}

// auditOptions checks the flags and reads the flows. inputs are the command's other files, of which one may be standard input.
func (r *run) auditOptions(ctx context.Context, f auditFlags, inputs ...string) (audit.Options, error) {
	options, err := f.options()
	switch {
	case err != nil:
		return options, usageError{err}
	case len(lists.Where(append(inputs, r.file, f.flows), func(name string) bool { return name == "-" })) > 1:
		return options, usagef("only one file can be standard input")
	case f.flows == "":
		return options, nil
	}
	// The reader has a limit of its own, which it reaches at once.
	in, err := r.open(f.flows, "flows", func(int64) error { return nil })
	if err != nil {
		return options, err
	}
	defer in.Close()
	if options.Flows, err = flowfile.Read(ctx, in); err != nil {
		return options, topology.Problemf("The flows cannot be read", "%s: %s", f.flows, strings.TrimSuffix(strings.ReplaceAll(err.Error(), "\n", "; "), ".")+".")
	}
	return options, nil
}

func (f auditFlags) options() (audit.Options, error) {
	options := audit.Options{
		Ignore: topology.NewIDs(f.ignore...), RequiredTags: topology.NewIDs(f.requiredTags...), Selector: f.selector,
		WebhookPorts: f.webhookPorts, NoLegacyController: !f.legacyController, RuleQuota: f.ruleQuota, Severities: map[audit.Code]audit.Severity{},
	}
	own := func(text string) bool { return f.ownCode != nil && f.ownCode(text) }
	for _, entry := range options.Ignore {
		if err := audit.CheckIgnore(entry); err != nil && !own(entry) {
			return options, err
		}
	}
	for _, name := range topology.Keys(f.severities) {
		code, err := audit.ParseCode(name)
		if own(name) {
			code, err = audit.Code(strings.ToLower(strings.TrimSpace(name))), nil
		}
		if err == nil {
			options.Severities[code], err = audit.ParseSeverity(f.severities[name])
		}
		if err != nil {
			return options, err
		}
	}
	for _, port := range f.webhookPorts {
		if port < 1 || port > topology.MaxPort {
			return options, usagef("--webhook-port is a number from 1 to %d, not %d", topology.MaxPort, port)
		}
	}
	if f.ruleQuota < 0 {
		return options, usagef("--rules-per-group-quota must be above zero")
	}
	return options, nil
}

// audit audits the named clusters, or with no name all of them.
func (r *run) audit(ctx context.Context, names []string, options audit.Options) ([]clusterAudit, error) {
	if r.file != "" {
		if len(names) > 1 {
			return nil, usagef("a snapshot holds one cluster")
		}
		survey, err := r.load(strings.Join(names, ""))
		if err != nil {
			return nil, err
		}
		ctx, cancel := context.WithTimeout(ctx, r.timeout)
		defer cancel()
		report, err := audit.Run(ctx, *survey, options)
		return []clusterAudit{newClusterAudit(survey.Cluster, report)}, err
	}
	if err := r.kubernetes.checkClusters(len(names) != 1 || len(r.regions) > 1); err != nil {
		return nil, err
	}
	op := r.engine.Op()
	fleet := inspect.NewFleet(op)
	targets, unlisted, err := r.targets(ctx, fleet, names)
	if err != nil {
		return nil, err
	}
	read := fleet.Survey
	if len(targets) == 1 {
		read = func(ctx context.Context, target engine.Target, extra topology.IDs) (*topology.Survey, error) {
			return inspect.Survey(ctx, op, target, extra)
		}
	}
	results := make([]clusterAudit, len(targets))
	var group errgroup.Group
	group.SetLimit(r.settings.Concurrency)
	for i, target := range targets {
		group.Go(func() error {
			ctx, cancel := context.WithTimeout(ctx, r.timeout)
			defer cancel()
			survey, err := read(ctx, target, options.NamedIDs())
			if err == nil {
				err = needs(survey)
			}
			var report audit.Report
			if err == nil {
				report, err = audit.Run(ctx, *survey, options)
			}
			if err != nil {
				results[i] = r.failedAudit(ctx, target, err)
			} else {
				results[i] = newClusterAudit(survey.Cluster, report)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return slices.Concat(results, unlisted), nil
}

// targets finds the clusters to audit. A name is looked for in each region, when there are several. unlisted has the
// regions that could not be listed, and the names that none of them has.
func (r *run) targets(ctx context.Context, fleet *inspect.Fleet, names []string) (targets []engine.Target, unlisted []clusterAudit, err error) {
	var wanted topology.IDs
	seen := map[topology.ClusterRef]bool{}
	for _, name := range names {
		switch ref, err := topology.ParseClusterRef(name); {
		case err != nil:
			return nil, nil, usageError{err}
		case seen[ref]:
		case ref.ARN == "" && len(r.regions) > 1:
			wanted = wanted.With(ref.Name)
		default:
			targets, seen[ref] = append(targets, engine.Target{Cluster: ref}), true
		}
	}
	if len(names) > 0 && len(wanted) == 0 {
		return targets, nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	regions, absent := r.regions, wanted
	if len(regions) == 0 {
		regions = []string{""}
	}
	for _, region := range regions {
		found, err := fleet.Clusters(ctx, region)
		if err != nil && len(regions) == 1 {
			return nil, nil, err
		}
		if err != nil {
			unlisted = append(unlisted, r.failedAudit(ctx, engine.Target{Region: region}, err))
		}
		for _, target := range found {
			if len(names) == 0 || wanted.Has(target.Cluster.Name) {
				targets, absent = append(targets, target), absent.Without(topology.IDs{target.Cluster.Name})
			}
		}
	}
	for _, name := range absent {
		unlisted = append(unlisted, r.failedAudit(ctx, engine.Target{Cluster: topology.ClusterRef{Name: name}, Region: strings.Join(regions, ", ")},
			topology.Problemf("Cluster not found", "None of the regions that could be listed has a cluster %q.", name)))
	}
	return targets, unlisted, nil
}
