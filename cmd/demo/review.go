package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/ekssg/terraform-provider-ekssg/internal/awsapi"
	"github.com/ekssg/terraform-provider-ekssg/internal/command"
	"github.com/ekssg/terraform-provider-ekssg/internal/harness"
	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
)

// review plans a harmful change without applying it, and wants ekssg plan to catch it.
func (d demo) review(ctx context.Context, repair *harness.Workspace) error {
	heading("A pull request would remove the endpoint access: terraform show -json tfplan | ekssg plan -")
	if _, err := repair.Plan(ctx, "-destroy", "-target=ekssg_endpoint_access.this", "-out=tfplan"); err != nil {
		return err
	}
	plan, err := repair.Run(ctx, "show", "-json", "tfplan")
	if err != nil {
		return err
	}
	url := d.cloud.URL
	settings := awsapi.Settings{
		Region: d.cloud.Region, AccessKey: sandbox.AccessKey, SecretKey: sandbox.SecretKey,
		Endpoints: awsapi.Endpoints{AutoScaling: url, EC2: url, LoadBalancing: url, EKS: url, STS: url},
	}
	var out strings.Builder
	exit := command.Run(ctx, []string{"plan", "-", "--config", repair.Dir}, command.Console{In: strings.NewReader(plan.Stdout), Out: &out, Err: &out}, settings)
	if printIndented(out.String()); exit != command.Broken {
		return fmt.Errorf("ekssg plan exited with %d for a plan that cuts the nodes off from their registry", exit)
	}
	return nil
}
