//go:build release

package release_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/harness"
	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
)

const jobConfig = `
terraform {
  required_providers {
    ekssg = { source = "ekssg/ekssg" }
  }
}

data "ekssg_primary_security_group" "this" {
  cluster = %[1]q
}

data "ekssg_additional_security_groups" "this" {
  cluster = %[1]q
}

resource "ekssg_tags" "this" {
  cluster        = %[1]q
  cluster_groups = ["primary", "additional"]
  tags           = { CostCenter = "4711" }
  normalize      = { Environment = { case = "lower", aliases = { prod = "production" } } }
}

output "groups" {
  value = concat([data.ekssg_primary_security_group.this.id], tolist(data.ekssg_additional_security_groups.this.ids))
}
`

// job is a user's root module that looks up a cluster's groups and tags them, with a cloud of its own.
type job struct {
	*harness.Workspace
	cloud               *sandbox.Server
	primary, additional string
}

func newJob(t *testing.T, h *harness.Harness) *job {
	t.Helper()
	cloud := sandbox.New(t)
	vpc := cloud.VPC(sandbox.VPCSpec{})
	additional := vpc.Group("extra", sandbox.Tags{"Environment": "Prod"})
	cluster := vpc.Cluster("demo", sandbox.ClusterSpec{Additional: []string{additional}})
	w, err := h.NewWorkspace(map[string]string{
		"provider.tf": cloud.ProviderBlock(),
		"main.tf":     fmt.Sprintf(jobConfig, cluster.ARN),
	})
	check(t, err)
	return &job{Workspace: w, cloud: cloud, primary: cluster.Primary, additional: additional}
}

func (j *job) applyAndVerify(t *testing.T) {
	t.Helper()
	_, err := j.Apply(t.Context())
	check(t, err)

	var found []string
	check(t, j.Output(t.Context(), "groups", &found))
	groups := []string{j.primary, j.additional}
	if !slices.Equal(found, groups) {
		t.Errorf("found groups %v, want %v", found, groups)
	}
	for _, id := range groups {
		if tags := j.cloud.Tags(id); tags["CostCenter"] != "4711" {
			t.Errorf("%s was not tagged: %v", id, tags)
		}
	}
	if tags := j.cloud.Tags(j.additional); tags["Environment"] != "production" {
		t.Errorf("%s was not normalised: %v", j.additional, tags)
	}

	plan, err := j.Plan(t.Context())
	check(t, err)
	if plan.HasChanges {
		t.Errorf("the second plan is not empty:\n%s", plan.Stdout)
	}
}

func (j *job) wantUserAgent(t *testing.T, product string) {
	t.Helper()
	calls := j.cloud.Calls()
	if len(calls) == 0 {
		t.Fatal("the provider made no call")
	}
	for _, call := range calls {
		if !slices.Contains(strings.Fields(call.UserAgent), product) {
			t.Fatalf("the user agent of %s lacks %s: %s", call.Action, product, call.UserAgent)
		}
	}
}
