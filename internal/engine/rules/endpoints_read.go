package rules

import (
	"cmp"
	"context"
	"fmt"
	"maps"

	"github.com/ekssg/terraform-provider-ekssg/internal/awsapi"
	"github.com/ekssg/terraform-provider-ekssg/internal/engine"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
	"github.com/ekssg/terraform-provider-ekssg/internal/wiring"
)

func (f *endpointFront) read(ctx context.Context, j *job) error {
	vpcID, err := f.readSources(ctx, j)
	if err == nil {
		err = f.readEndpoints(ctx, j, vpcID)
	}
	if err != nil {
		return err
	}
	// A group that is too new to be listed would pass for another account's.
	groups, err := engine.ReadGroups(ctx, j.client, f.found.GroupIDs(), j.patience())
	if err != nil {
		return err
	}
	f.gates = ownGroups(groups, j.cluster.Account)
	maps.Copy(groups, f.sources)
	f.survey = topology.Survey{Facts: topology.Facts{Cluster: j.cluster, Endpoints: f.found.Endpoints, Groups: groups}}
	f.survey.Cluster.VPCID = vpcID
	s := scene{claimKey: wiring.ClaimKey(cmp.Or(j.cluster.ARN, vpcID), f.spec.ClaimName), groups: groups, ruleGroups: f.found.GroupIDs().With(topology.Keys(f.sources)...)}
	if err := j.learn(ctx, s, nil); err != nil {
		return err
	}
	plan, err := f.plan(ctx, j)
	if _, lacking := plan.WithoutNewEgress(); err != nil || len(lacking)+len(plan.Warnings) == 0 {
		return err
	}
	if err = f.readCarriers(ctx, j, s); awsapi.HasClass(err, awsapi.Denied) {
		f.unseen, j.state.OpensEgress = engine.Explain(err), false
		return nil
	}
	return err
}

func ownGroups(groups topology.Groups, account string) topology.Groups {
	own := maps.Clone(groups)
	maps.DeleteFunc(own, func(_ string, g topology.Group) bool { return g.OwnerID != "" && g.OwnerID != account })
	return own
}

// readCarriers is for sources whose own rules do not plainly let them out: another group beside them, or a rule by address, may.
func (f *endpointFront) readCarriers(ctx context.Context, j *job, s scene) (err error) {
	survey := f.survey
	err = awsapi.Together(ctx, func(ctx context.Context) (err error) {
		survey.Interfaces, err = j.client.Interfaces(ctx, awsapi.ByGroup(s.ruleGroups...))
		return err
	}, func(ctx context.Context) (err error) {
		survey.Subnets, err = j.client.Subnets(ctx, survey.Cluster.VPCID)
		return err
	})
	if err != nil {
		return fmt.Errorf("looking for the interfaces that carry %s: %w", topology.Keys(f.sources).Brief(), err)
	}
	var carried []string
	for _, iface := range survey.Interfaces {
		carried = append(carried, iface.GroupIDs...)
	}
	more, err := engine.ReadGroups(ctx, j.client, topology.NewIDs(carried...).Without(topology.Keys(s.groups)), 0)
	if err != nil {
		return err
	}
	maps.Copy(s.groups, more)
	s.ruleGroups = s.ruleGroups.With(topology.Keys(more)...)
	if err := j.learn(ctx, s, nil); err != nil {
		return err
	}
	var lists []string
	for _, rule := range j.Rules {
		lists = append(lists, rule.PrefixListID)
	}
	if survey.PrefixLists, err = j.client.PrefixLists(ctx, topology.NewIDs(lists...)); err != nil {
		return fmt.Errorf("reading the prefix lists that the sources' rules name: %w", err)
	}
	f.survey = survey
	return nil
}

// readSources returns the VPC to work in.
func (f *endpointFront) readSources(ctx context.Context, j *job) (string, error) {
	selected := f.spec.Sources
	ids := selected.Resolve(j.cluster)
	err := awsapi.AwaitUpTo(ctx, j.patience(), func() (done bool, err error) {
		f.sources, err = j.client.Groups(ctx, awsapi.ByGroup(ids...))
		return len(engine.RequiredGroups(selected, j.cluster).Without(topology.Keys(f.sources))) == 0, err
	})
	if err != nil {
		return "", fmt.Errorf("reading the source groups %s: %w", ids.Brief(), err)
	}
	if err := j.op.CheckSelected(selected, j.cluster, f.sources); err != nil {
		return "", err
	}
	switch {
	case len(f.sources) > 0:
		return f.commonVPC(ctx, j)
	case j.cluster.VPCID == "":
		return "", topology.Problemf("No source group", "Without cluster, source_security_group_ids must name at least one group.")
	}
	j.op.Warn(topology.Problemf("No source group", "cluster_groups and source_security_group_ids select no group, so nothing is admitted."))
	return j.cluster.VPCID, nil
}

// commonVPC returns the cluster's VPC, or without a cluster one of the sources', if every source is in it or associated with it.
func (f *endpointFront) commonVPC(ctx context.Context, j *job) (string, error) {
	named := topology.Keys(f.sources).Without(j.cluster.GroupIDs())
	var candidates topology.IDs
	for _, id := range topology.Keys(f.sources) {
		candidates = candidates.With(cmp.Or(j.cluster.VPCID, f.sources[id].VPCID))
	}
	outside := func(vpcID string) topology.IDs {
		return named.Where(func(id string) bool { return !f.sources[id].UsableIn(vpcID) })
	}
	doubt := ""
	for _, vpcID := range candidates {
		if len(outside(vpcID)) > 0 {
			if err := j.client.ReadAssociations(ctx, f.sources, vpcID); awsapi.HasClass(err, awsapi.Denied) {
				doubt = " If it is associated already: " + engine.Explain(err).Detail
			} else if err != nil {
				return "", fmt.Errorf("reading the VPC associations of %s: %w", named.Brief(), err)
			}
		}
		if len(outside(vpcID)) == 0 {
			return vpcID, nil
		}
	}
	source := f.sources[outside(candidates[0])[0]]
	return "", topology.Problemf("The source group is in another VPC",
		"%s is in %s, not %s. Associate it with that VPC, or take it out of source_security_group_ids.%s", source.Label(), source.VPCID, candidates[0], doubt)
}

func (f *endpointFront) readEndpoints(ctx context.Context, j *job, vpcID string) error {
	var endpoints []topology.Endpoint
	explained := false
	err := awsapi.AwaitUpTo(ctx, j.patience(), func() (done bool, err error) {
		if endpoints, err = j.client.Endpoints(ctx, awsapi.ByVPC(vpcID)); err != nil {
			return false, fmt.Errorf("listing the endpoints of %s: %w", vpcID, err)
		}
		f.found = f.spec.Endpoints.Select(endpoints, j.client.Region)
		missing := len(f.found.Missing()) > 0
		if !explained && (missing || f.spec.Endpoints.All && len(endpoints) == 0) {
			explained, err = true, f.explainAbsence(ctx, j, vpcID)
		}
		return !missing, err
	})
	if err != nil {
		return err
	}
	if len(f.found.Missing()) > 0 {
		return f.found.NotFound(vpcID, j.client.Region, endpoints)
	}
	for _, skipped := range f.found.Skipped {
		j.op.Warn(topology.Problemf("Endpoint skipped",
			"%s (%s) is a %s endpoint, which is reached by routes and takes no rule.", skipped.ID, skipped.Service, skipped.Type))
	}
	if f.spec.Endpoints.All && len(f.found.Endpoints) == 0 {
		j.op.Warn(topology.Problemf("No endpoint to wire", "%s has no interface endpoint with private DNS. If this configuration creates them, add depends_on.", vpcID))
	}
	return nil
}

// explainAbsence fails when waiting cannot make the missing endpoints appear.
func (f *endpointFront) explainAbsence(ctx context.Context, j *job, vpcID string) error {
	elsewhere, err := j.client.Endpoints(ctx, awsapi.ByEndpoint(f.found.MissingIDs...))
	if err != nil {
		return fmt.Errorf("looking for %s: %w", f.found.MissingIDs.Brief(), err)
	}
	for _, endpoint := range elsewhere {
		if endpoint.VPCID != vpcID {
			return topology.Problemf("The endpoint is in another VPC",
				"%s (%s) is in %s, but the source groups are in %s. Take it out of vpc_endpoint_ids.", endpoint.ID, endpoint.Service, endpoint.VPCID, vpcID)
		}
	}
	subnets, err := j.client.Subnets(ctx, vpcID)
	if err != nil {
		return fmt.Errorf("checking who owns %s, where endpoints are missing: %w", vpcID, err)
	}
	if owner := topology.VPCOwner(subnets); owner != "" && owner != j.cluster.Account {
		return wiring.CannotSee(fmt.Sprintf("%s and its endpoints belong to account %s, not %s.", vpcID, owner, j.cluster.Account))
	}
	return nil
}
