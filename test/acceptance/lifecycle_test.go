//go:build acceptance

package acceptance_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/google/go-cmp/cmp"

	"github.com/ekssg/terraform-provider-ekssg/test/acceptance/account"
)

var ourResources = []string{"ekssg_tags.primary", "ekssg_tags.shared", "ekssg_endpoint_access.this", "ekssg_node_sync.this"}

// TestLifecycle takes one cluster through its life, since a real one costs a quarter of an hour to make.
func TestLifecycle(t *testing.T) {
	t.Parallel()
	l := &lifecycle{stack: newStack(t), workerGroups: []string{"primary", "node", "storage"}}
	_ = t.Run("one apply builds everything", l.build) &&
		t.Run("the second plan is empty", l.wantEmptyPlan) &&
		t.Run("without ignore_tags aws_security_group would undo our tag", l.planWithoutIgnoreTags) &&
		t.Run("drift is named and repaired", l.repairDrift) &&
		t.Run("an upgrade keeps every rule and node", l.upgrade) &&
		t.Run("a tag moves from aws_ec2_tag without a write", l.handOverTag) &&
		t.Run("the plan after both is empty", l.wantEmptyPlan) &&
		t.Run("destroy takes back only the tags that we added", l.destroyTags) &&
		t.Run("destroy leaves nothing", func(t *testing.T) {
			l.destroy(t)
			l.wantNothingLeft(t)
		})
}

type lifecycle struct {
	*stack
	// workerIDs are the self-managed nodes of the first apply, which are never replaced.
	workerIDs    []string
	workerGroups []string
}

func (l *lifecycle) build(t *testing.T) {
	l.apply(t)
	if l.workerIDs = instanceIDs(l.workers(t)); len(l.workerIDs) != 2 {
		t.Fatalf("the workers are %v, want two", l.workerIDs)
	}
	l.wantSettled(t, nil)
}

func (l *lifecycle) repairDrift(t *testing.T) {
	ctx, worker, rule := t.Context(), l.workers(t)[0], l.rules(t, "endpoints")[0]
	_, err := l.EC2.CreateTags(ctx, &ec2.CreateTagsInput{Resources: l.ids("primary"), Tags: account.TagList(map[string]string{"Environment": "staging"})})
	check(t, err)
	_, err = l.EC2.DeleteTags(ctx, &ec2.DeleteTagsInput{Resources: l.ids("node"), Tags: account.TagList(map[string]string{"CostCenter": "4711"})})
	check(t, err)
	_, err = l.EC2.RevokeSecurityGroupIngress(ctx, &ec2.RevokeSecurityGroupIngressInput{GroupId: rule.GroupId, SecurityGroupRuleIds: []string{*rule.SecurityGroupRuleId}})
	check(t, err)
	_, err = l.EC2.ModifyNetworkInterfaceAttribute(ctx, &ec2.ModifyNetworkInterfaceAttributeInput{
		NetworkInterfaceId: worker.NetworkInterfaces[0].NetworkInterfaceId, Groups: l.ids("primary", "node"),
	})
	check(t, err)
	// The plan must not run before EC2 shows the damage.
	l.wantTags(t, "primary", map[string]string{account.Marker: l.name, "Environment": "staging", "Owner": "platform"})
	l.wantTags(t, "node", map[string]string{account.Marker: l.name, l.clusterTag(): "owned"})
	wantInCloud(t, l.stack, "the number of rules", 1, func() int { return len(l.rules(t, "endpoints")) })
	l.wantGroups(t, []string{*worker.InstanceId}, "primary", "node")

	changes := l.plan(t)
	wantUpdates(t, changes, ourResources...)
	for address, phrase := range map[string]string{
		"ekssg_tags.primary":         "Environment",
		"ekssg_tags.shared":          "CostCenter",
		"ekssg_endpoint_access.this": *rule.ReferencedGroupInfo.GroupId,
		"ekssg_node_sync.this":       *worker.InstanceId,
	} {
		if pending := attribute[[]string](t, changes[address].Before, "pending_changes"); len(pending) != 1 || !strings.Contains(pending[0], phrase) {
			t.Errorf("%s has pending changes %q, want one that names %s", address, pending, phrase)
		}
	}
	l.apply(t, planFile)
	l.wantSettled(t, []string{*worker.InstanceId})
}

// upgrade also adds a group to the workers' template. EKS puts the cluster tag back on the primary, and the same apply must take it off.
func (l *lifecycle) upgrade(t *testing.T) {
	const version = "1.35"
	rules, wantNoCall := l.endpointRuleIDs(t), l.recordCalls()
	l.set("kubernetes_version", version)
	l.set("worker_groups", `["node", "storage", "metrics"]`)
	l.workerGroups = append(l.workerGroups, "metrics")

	changes := l.plan(t)
	wantUpdates(t, changes, append([]string{
		"aws_eks_cluster.this", "aws_launch_template.workers", "aws_autoscaling_group.workers", "aws_vpc_endpoint.by_attachment",
	}, ourResources...)...)
	for _, address := range ourResources {
		if !attribute[bool](t, changes[address].AfterUnknown, "cluster") {
			t.Errorf("%s knows its cluster at plan time, so this does not test an unknown one", address)
		}
	}
	l.apply(t, planFile)

	cluster, err := l.EKS.DescribeCluster(t.Context(), &eks.DescribeClusterInput{Name: &l.name})
	check(t, err)
	if got := *cluster.Cluster.Version; got != version {
		t.Errorf("the cluster runs %s, want %s", got, version)
	}
	wantNoCall(t, "RevokeSecurityGroupIngress", "AuthorizeSecurityGroupIngress", "ModifyVpcEndpoint")
	if after := l.endpointRuleIDs(t); !slices.Equal(after, rules) {
		t.Errorf("the rules were %v and are now %v", rules, after)
	}
	l.wantSettled(t, l.workerIDs)
}

// seen is the output of that name.
type seen struct {
	Primary                   string
	Additional, Common, Stale []string
	Pools                     map[string]pool
	// Verdicts holds the far end of each path, by verdict.
	Verdicts                         map[string][]string
	Findings, Holders, Rules, Synced []string
}

type pool struct {
	Nodes            int
	Expected, Actual []string
	Reason           string
}

// wantSettled checks the cloud, and then what every data source and resource says of it. synced are the nodes that the last apply had to change.
func (l *lifecycle) wantSettled(t *testing.T, synced []string) {
	t.Helper()
	l.wantTags(t, "primary", map[string]string{account.Marker: l.name, "Environment": "production", "Owner": "platform"})
	l.wantTags(t, "additional", map[string]string{account.Marker: l.name, "CostCenter": "4711"})
	l.wantTags(t, "node", map[string]string{account.Marker: l.name, "CostCenter": "4711", l.clusterTag(): "owned"})
	l.wantTags(t, "storage", map[string]string{account.Marker: l.name})
	l.wantRules(t, "endpoints", "in tcp 443-443 primary, 1 tag", "in tcp 443-443 node, 1 tag")
	l.wantGroups(t, l.workerIDs, l.workerGroups...)

	managed, workers := "managed/system", "self_managed/"+l.name+"-workers"
	fromEachPool := []string{"control_plane", "endpoint/ec2", "endpoint/ecr.api", "endpoint/ecr.dkr", "endpoint/sts", "s3"}
	// DNS takes two paths, and pods' common ports four.
	fromEachPool = append(fromEachPool, slices.Repeat([]string{"pools"}, 6)...)
	want := seen{
		Primary: l.built.Groups["primary"], Additional: l.ids("additional"), Common: l.ids("primary"),
		Pools: map[string]pool{
			managed: {Nodes: 1, Expected: l.ids("primary"), Actual: l.ids("primary"), Reason: "template_names_no_groups"},
			workers: {Nodes: 2, Expected: l.ids(l.workerGroups...), Actual: l.ids(l.workerGroups...), Reason: "named_in_template"},
		},
		Verdicts: map[string][]string{
			"allowed": slices.Concat(fromEachPool, fromEachPool, []string{managed, workers}),
			"blocked": {"destination/closed", "destination/closed"},
		},
		// Beyond the cluster, only an endpoint carries a group that the private API admits.
		Findings: []string{"isolated_api", "open_egress"},
		Holders:  []string{"network_interface: EC2 instance", "network_interface: EKS control plane", "rule: ekssg_endpoint_access", "vpc_endpoint: VPC endpoint"},
		Rules:    l.endpointRuleIDs(t), Synced: synced,
	}
	var got seen
	check(t, l.root.Output(t.Context(), "seen", &got))
	// Only a real node runs the CNI, which adds interfaces when it sees fit.
	got.Holders = slices.DeleteFunc(got.Holders, func(holder string) bool { return holder == "network_interface: VPC CNI" })
	if diff := cmp.Diff(want, got, unordered); diff != "" {
		t.Errorf("the provider's view (-want +got):\n%s", diff)
	}
}
