package command

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/ekssg/terraform-provider-ekssg/internal/audit"
	"github.com/ekssg/terraform-provider-ekssg/internal/awsapi"
	"github.com/ekssg/terraform-provider-ekssg/internal/engine"
	"github.com/ekssg/terraform-provider-ekssg/internal/engine/inspect"
	"github.com/ekssg/terraform-provider-ekssg/internal/lists"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

// auditProfiles audits with each profile in turn, so that only one at a time asks for an MFA code. It looks for a name
// in every account, and for an ARN in its own.
func (r *run) auditProfiles(ctx context.Context, refs []topology.ClusterRef, options audit.Options) []clusterAudit {
	var rows []clusterAudit
	at, found := map[[3]string]int{}, map[topology.ClusterRef]bool{}
	for _, profile := range r.profiles {
		one := *r
		one.settings.Profile = profile
		one.engine = engine.New(one.settings, r.status)
		one.engine.Kubernetes = r.engine.Kubernetes
		audited := func(account string, target engine.Target) bool {
			i, seen := at[[3]string{account, cmp.Or(target.Cluster.Region, target.Region), target.Cluster.Name}]
			return seen && rows[i].Error == "" && rows[i].gaps == 0
		}
		for _, row := range one.auditAccount(ctx, refs, options, audited) {
			row.Profile = profile
			key := [3]string{cmp.Or(row.Account, profile), row.Region, row.Cluster}
			if i, seen := at[key]; !seen {
				at[key], rows = len(rows), append(rows, row)
			} else if row.Error == "" && (rows[i].Error != "" || row.gaps < rows[i].gaps) {
				// Of two profiles for one account, the one that may read more counts.
				rows[i] = row
			}
			found[topology.ClusterRef{Name: row.Cluster}] = true
			found[topology.ClusterRef{Name: row.Cluster, Account: row.Account, Region: row.Region}] = true
		}
	}
	for _, ref := range refs {
		if !found[topology.ClusterRef{Name: ref.Name, Account: ref.Account, Region: ref.Region}] {
			rows = append(rows, r.failedAudit(ctx, engine.Target{Cluster: ref, Region: strings.Join(r.regions, ", ")},
				topology.Problemf("Cluster not found", "None of the profiles that could be used leads to a cluster %q.", cmp.Or(ref.ARN, ref.Name))))
		}
	}
	return rows
}

// auditAccount audits those of the clusters that the run's profile leads to, or with no refs all of them, but for those
// that were audited already. A failure is a row of its own.
func (r *run) auditAccount(ctx context.Context, refs []topology.ClusterRef, options audit.Options, audited func(account string, target engine.Target) bool) []clusterAudit {
	home := engine.Target{Region: cmp.Or(r.regions...)}
	if len(refs) > 0 {
		home.Region = cmp.Or(home.Region, refs[0].Region)
	}
	account, err := r.account(ctx, home)
	if err != nil {
		return []clusterAudit{r.failedAudit(ctx, engine.Target{Region: strings.Join(r.regions, ", ")}, err)}
	}
	own := lists.Where(refs, func(ref topology.ClusterRef) bool { return cmp.Or(ref.Account, account) == account })
	if len(refs) > 0 && len(own) == 0 {
		return nil
	}
	op := r.engine.Op()
	fleet := inspect.NewFleet(op)
	search := r.findTargets(ctx, fleet, own)
	targets := slices.DeleteFunc(search.targets, func(target engine.Target) bool { return audited(account, target) })
	rows := append(r.auditTargets(ctx, op, fleet, targets, options), search.unlisted...)
	for i := range rows {
		rows[i].Account = account
	}
	return rows
}

// account returns the account of the run's credentials.
func (r *run) account(ctx context.Context, target engine.Target) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	client, err := r.engine.Op().Client(ctx, target)
	if err != nil {
		return "", err
	}
	return client.Account(ctx)
}

// refusingAccount returns the account that denied a cluster or lacks it. After any other failure, asking would only fail again.
func (r *run) refusingAccount(ctx context.Context, survey *topology.Survey, target engine.Target, failure error) string {
	if survey == nil && engine.Explain(failure).Topic != topology.UnknownClusterName {
		return ""
	}
	// The failure that is being reported matters more than this one.
	account, _ := r.account(awsapi.Optional(ctx), target)
	return account
}
