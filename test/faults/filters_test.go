package faults

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
)

// many is more values than EC2 takes in the filters of one request.
const many = 205

// crowd is a cluster with many of whatever is looked up by a list of IDs.
type crowd struct {
	*plugin
	cluster *sandbox.Cluster
	groups  []string
}

func (tr *trial) crowd() crowd {
	vpc := tr.VPC(sandbox.VPCSpec{})
	c := crowd{plugin: tr.plugin(defaultRetries), cluster: vpc.Cluster("large", sandbox.ClusterSpec{})}
	for i := range many {
		c.groups = append(c.groups, vpc.Group(fmt.Sprintf("team-%d", i), sandbox.Tags{"Owner": "before"}))
	}
	return c
}

func (c crowd) config(list string, ids []string, more string) string {
	return fmt.Sprintf(`{"cluster": "large", "cluster_groups": [], %q: ["%s"], %s}`, list, strings.Join(ids, `", "`), more)
}

// wantLife applies config, wants done to hold for every group, and destroys.
func (c crowd) wantLife(s *subject, config string, done func(group string) bool) {
	in, original := c.tr.instance(s.kind, defaultRetries), c.tr.Snapshot()
	in.mustApply(config)
	if missed := slices.DeleteFunc(slices.Clone(c.groups), done); len(missed) > 0 {
		c.tr.fatalf("the apply missed %v", missed)
	}
	in.wantEmptyPlan()
	in.mustApply(absent)
	if diff := original.Diff(c.tr.Snapshot()); diff != "" && !s.lasting {
		c.tr.fatalf("destroy left:\n%s", diff)
	}
}

// wantEveryGroup wants a data source's attribute to mention all the groups.
func (c crowd) wantEveryGroup(source, config, attribute string) {
	state, err := c.read(source, config)
	c.tr.must(err)
	text := attributes(state)[attribute].String()
	if missed := slices.DeleteFunc(slices.Clone(c.groups), func(id string) bool { return strings.Contains(text, id) }); len(missed) > 0 {
		c.tr.fatalf("%s.%s lacks %v", source, attribute, missed)
	}
}

func TestMoreThan200FilterValuesMissNothing(t *testing.T) {
	t.Parallel()
	try(t, "groups to tag, with a cluster tag scan", func(tr *trial) {
		c := tr.crowd()
		for _, id := range c.groups {
			c.cluster.Standalone(id, sandbox.PoolSpec{Nodes: 1, Groups: []string{id}})
		}
		c.wantLife(tagger, c.config("security_group_ids", c.groups, fmt.Sprintf(`"tags": {"Owner": "after", %q: "shared"}`, c.cluster.Key)),
			func(id string) bool { return tr.Tags(id)["Owner"] == "after" })
	})
	try(t, "sources to admit", func(tr *trial) {
		c := tr.crowd()
		tr.SetQuotas(sandbox.Quotas{RulesPerGroup: many, GroupsPerInterface: 4})
		group := c.cluster.VPC.Group("endpoints", nil)
		c.cluster.VPC.Endpoint("sts", sandbox.EndpointSpec{Groups: []string{group}})
		c.wantLife(endpointAccess, c.config("source_security_group_ids", c.groups, `"services": ["sts"]`), func(id string) bool {
			return slices.ContainsFunc(tr.IngressRules(group), func(rule sandbox.Rule) bool { return rule.Peer == id })
		})
	})
	try(t, "endpoints to open", func(tr *trial) {
		c := tr.crowd()
		var endpoints []string
		for i, id := range c.groups {
			endpoints = append(endpoints, c.cluster.VPC.Endpoint(fmt.Sprintf("service%d", i), sandbox.EndpointSpec{Groups: []string{id}}).ID)
		}
		c.wantLife(endpointAccess, c.config("vpc_endpoint_ids", endpoints, fmt.Sprintf(`"source_security_group_ids": [%q]`, c.cluster.Primary)),
			func(id string) bool { return len(tr.IngressRules(id)) == 1 })
	})
	try(t, "pools to sync", func(tr *trial) {
		c, nodes := tr.crowd(), map[string]string{}
		for _, id := range c.groups {
			pool := c.cluster.SelfManaged(id, sandbox.PoolSpec{Nodes: 1, Groups: []string{c.cluster.Primary}, LaunchConfiguration: true})
			pool.SetLaunchConfiguration(c.cluster.Primary, id)
			nodes[id] = pool.Nodes[0].ID
		}
		c.wantLife(syncer, `{"cluster": "large"}`, func(id string) bool { return slices.Contains(tr.InterfaceGroups(nodes[id]), id) })
	})
	try(t, "groups to diagnose", func(tr *trial) {
		c := tr.crowd()
		for i := 0; i < many; i += 5 {
			c.cluster.Standalone(c.groups[i], sandbox.PoolSpec{Nodes: 1, Groups: c.groups[i : i+5]})
		}
		for _, id := range c.groups {
			tr.AddRule(id, sandbox.Ingress("tcp", 22, 22, "0.0.0.0/0"))
			tr.AddRule(id, sandbox.Ingress("-1", -1, -1, c.cluster.VPC.CIDR))
			tr.AddRule(c.cluster.Primary, sandbox.Ingress("tcp", 443, 443, id))
		}
		c.wantEveryGroup("ekssg_node_security_groups", `{"cluster": "large"}`, "ids")
		c.wantEveryGroup("ekssg_audit", `{"cluster": "large"}`, "findings")
		c.wantEveryGroup("ekssg_dependencies", fmt.Sprintf(`{"security_group_ids": ["%s"]}`, strings.Join(c.groups, `", "`)), "holders")
		state, err := c.read("ekssg_connectivity", `{"cluster": "large"}`)
		tr.must(err)
		var ok bool
		if tr.must(attributes(state)["ok"].As(&ok)); !ok {
			tr.fatalf("ekssg_connectivity is not ok, although every group admits the VPC")
		}
	})
}
