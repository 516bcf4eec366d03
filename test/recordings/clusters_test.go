//go:build acceptance

package recordings_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

type pool struct {
	Nodes    int      `json:"node_count"`
	Expected []string `json:"expected_ids"`
	Actual   []string `json:"actual_ids"`
	Reason   string   `json:"primary_reason"`
	Stale    []string `json:"stale_instance_ids"`
}

type finding struct {
	Code, Severity, Message string
	RemedyHCL               string `json:"remedy_hcl"`
}

// recordedCluster is what a cluster's recording says of it.
type recordedCluster struct {
	recording, name, primary string
	additional               []string
	pools                    map[string]pool
	// errors and warnings hold each code once. Every audit also warns of the listings that were not recorded.
	errors, warnings []string
	// causes each hold the phrases of one finding.
	causes [][]string
}

// nodePool is a pool of one Karpenter node, which is how the recordings without a cluster present each instance.
func nodePool(groups ...string) pool { return pool{Nodes: 1, Actual: groups} }

func launching(reason string, groups ...string) pool { return pool{Expected: groups, Reason: reason} }

const (
	addedPrimary     = "sg-0000000000000000a"
	hardeneksPrimary = "sg-0dd65297ae1b63014"
	managedPrimary   = "sg-011881a979158b227"
)

var recordedClusters = []recordedCluster{
	{
		recording: "custodian-clusters", name: "serious-bluegrass-ladybug", primary: "sg-043afa2e5acd4754c",
		pools: map[string]pool{"auto_mode/general-purpose": {}, "auto_mode/system": {}}, warnings: []string{"no_workloads"},
	},
	{recording: "custodian-clusters", name: "seriously-dangerous-rabbit", primary: "sg-00ffcad35cb685971", warnings: []string{"no_workloads"}},
	{
		recording: "custodian-clusters", name: "test_f2", primary: "sg-0632d8642bffeb988",
		additional: []string{"sg-02cd34a089ca06602", "sg-0d30141b566cfa039"}, warnings: []string{"no_workloads"},
	},
	{
		recording: "custodian-clusters", name: "c7n-test-eks-cluster", primary: "sg-064bff5efd27cce0f",
		additional: []string{"sg-093f8a75c1ecc3fd1"}, warnings: []string{"isolated_api", "no_workloads"},
	},
	{
		recording: "hardeneks-nodes", name: "eks-bp-cli", primary: hardeneksPrimary,
		pools: map[string]pool{
			"managed/ng-401a7ef2":        {Nodes: 2, Expected: []string{hardeneksPrimary}, Actual: []string{hardeneksPrimary}, Reason: "no_launch_template"},
			"managed/private-node-group": {Nodes: 2, Expected: []string{hardeneksPrimary}, Actual: []string{hardeneksPrimary}, Reason: "no_launch_template"},
		},
	},
	{
		recording: "pulumi-extra-sg", name: "extra-sg-eksCluster-b8677c0", primary: "sg-0d90076121c947a6c", additional: []string{"sg-08ef98b012524978c"},
		pools: map[string]pool{
			"self_managed/example-mng-86115fe":                        launching("", "sg-058e42dd9d29f6d76", "sg-069900f9d1c55eb7a", "sg-0d3a6c798fbf4a9cc"),
			"self_managed/example-ng-6a91c9d4-NodeGroup-PSl7Nw3ySkW0": launching("", "sg-058e42dd9d29f6d76", "sg-0d3a6c798fbf4a9cc"),
		},
		errors: []string{"ambiguous_cluster_tag"}, warnings: []string{"open_ingress"},
		causes: [][]string{{"example-mng-86115fe", "sg-058e42dd9d29f6d76", "sg-069900f9d1c55eb7a"}, {"sg-0d3a6c798fbf4a9cc", "TCP 80"}},
	},
	{
		recording: "pulumi-fargate", name: "example-cluster-fargate-eksCluster-bad46bb", primary: "sg-0a1e03e445ab5eea9", additional: []string{"sg-0f431589196341c2d"},
		pools: map[string]pool{"fargate/example-cluster-fargate-fargateProfile-d0f6470": launching("fargate_default", "sg-0a1e03e445ab5eea9")},
		// Its idle node group is only information, since no launch template could name it.
	},
	{
		recording: "pulumi-managed-nodegroups", name: "example-managed-nodegroups-eksCluster-35ddec1", primary: managedPrimary, additional: []string{"sg-01969e8c7a3622721"},
		pools: map[string]pool{
			"managed/aws-managed-ng1":             launching("no_launch_template", managedPrimary),
			"managed/aws-managed-ng2":             launching("no_launch_template", managedPrimary),
			"managed/example-managed-ng0-fef99ee": launching("template_names_no_groups", managedPrimary),
			"managed/example-managed-ng3-f80d68f": launching("template_names_no_groups", managedPrimary),
			"managed/example-managed-ng4-480d986": launching("template_names_no_groups", managedPrimary),
		},
		warnings: []string{"unattached_group"}, causes: [][]string{{"sg-0e88e9f4961b9731f", "no interface"}},
	},
	// The instances below were never nodes, so a cluster's paths are blocked among them.
	{
		recording: "batfish-endpoint", name: "added", primary: addedPrimary,
		pools:  map[string]pool{"karpenter/private-web01": nodePool("sg-0973207c61f3466e1"), "karpenter/public-web01": nodePool("sg-0973207c61f3466e1")},
		errors: []string{"blocked_path"}, warnings: []string{"open_ingress", "public_exposure", "restricted_path"},
		causes: [][]string{{"private-web01", "igw-051ef323d8b6da33a", "public"}},
	},
	{
		recording: "batfish-public-private", name: "added", primary: addedPrimary,
		pools:  map[string]pool{"karpenter/i-094a9e5b545a4fde4": nodePool("sg-0662342465612f419"), "karpenter/i-099cf38911942421c": nodePool("sg-063f2bb51713c3236")},
		errors: []string{"blocked_path"}, warnings: []string{"open_ingress", "public_exposure", "restricted_path"},
	},
	{
		recording: "npguard-aws_mixed", name: "added", primary: addedPrimary,
		pools: map[string]pool{
			"karpenter/p1": nodePool("sg-00000000000000035"), "karpenter/p2": nodePool("sg-00000000000000009"),
			"karpenter/p3": nodePool("sg-00000000000000009", "sg-00000000000000035"), "karpenter/q1": nodePool("sg-00000000000000015"),
			"karpenter/q2": nodePool("sg-00000000000000009"), "karpenter/r1": nodePool("sg-00000000000000022"),
		},
		errors: []string{"blocked_path", "missing_cluster_tag"}, warnings: []string{"open_ingress", "restricted_path"},
		causes: [][]string{{"acl-00000000000000053"}},
	},
	{
		recording: "npguard-aws_sg_1", name: "added", primary: addedPrimary,
		pools: map[string]pool{
			"karpenter/app1": nodePool("sg-00000000000000042"), "karpenter/app2": nodePool("sg-00000000000000042"), "karpenter/dashboard": nodePool("sg-00000000000000050"),
			"karpenter/mydb": nodePool("sg-00000000000000027"), "karpenter/proxy": nodePool("sg-00000000000000035"),
		},
		errors: []string{"blocked_path"}, warnings: []string{"open_ingress", "restricted_path"},
	},
}

func TestEachRecordedClusterIsReadAndAuditedAsItIs(t *testing.T) {
	for _, c := range recordedClusters {
		t.Run(c.recording+"/"+c.name, func(t *testing.T) {
			t.Parallel()
			var config []string
			for _, source := range []string{"primary_security_group", "additional_security_groups", "node_security_groups", "audit", "dependencies"} {
				config = append(config, fmt.Sprintf(`data "ekssg_%s" "this" { cluster = %q }`, source, c.name))
			}
			root := rootOn(t, c.recording, config...)
			root.MustApply()
			wantEqual(t, "the primary", c.primary, kit.Object[struct{ ID string }](root, "data.ekssg_primary_security_group.this").ID)
			wantEqual(t, "the additional groups", c.additional, kit.Object[struct{ IDs []string }](root, "data.ekssg_additional_security_groups.this").IDs)
			wantEqual(t, "the pools", c.pools, kit.Object[struct{ Pools map[string]pool }](root, "data.ekssg_node_security_groups.this").Pools)
			wantEqual(t, "what could be removed of a live cluster", nil, kit.Object[dependencies](root, "data.ekssg_dependencies.this").Removable)
			c.wantAudit(t, root)
		})
	}
}

func (c recordedCluster) wantAudit(t *testing.T, root *kit.Root) {
	audit := kit.Object[struct {
		OK       bool
		Findings []finding
	}](root, "data.ekssg_audit.this")
	codes, remedies := map[string][]string{}, ""
	for _, f := range audit.Findings {
		if !slices.Contains(codes[f.Severity], f.Code) {
			codes[f.Severity] = append(codes[f.Severity], f.Code)
		}
		remedies += f.RemedyHCL + "\n"
	}
	wantEqual(t, "ok", len(c.errors) == 0, audit.OK)
	wantEqual(t, "the errors", c.errors, codes["error"])
	wantEqual(t, "the warnings", append([]string{"partly_checked"}, c.warnings...), codes["warning"])
	for _, phrases := range c.causes {
		if !slices.ContainsFunc(audit.Findings, func(f finding) bool { return kit.Phrases(phrases...).MatchString(f.Message) }) {
			t.Errorf("no finding names %q: %+v", phrases, audit.Findings)
		}
	}
	// All the remedies, pasted together, must plan.
	if strings.TrimSpace(remedies) != "" {
		check(t, root.WriteFile("remedies.tf", remedies))
		root.MustPlan(true)
	}
}

func TestAClusterOlderThanPrimaryGroupsHasOnlyAdditionalOnes(t *testing.T) {
	t.Parallel()
	root := rootOn(t, "custodian-clusters", `
data "ekssg_additional_security_groups" "this" { cluster = "devk8s" }
output "ids" { value = data.ekssg_additional_security_groups.this.ids }`)
	root.MustApply()
	wantEqual(t, "the additional groups", []string{"sg-0e7a18bc9826f06a1"}, kit.Output[[]string](root, "ids"))
	check(t, root.WriteFile("primary.tf", `data "ekssg_primary_security_group" "this" { cluster = "devk8s" }`))
	root.MustFail("no primary security group", "devk8s", "1.14")
}
