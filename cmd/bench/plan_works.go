package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/ekssg/terraform-provider-ekssg/internal/harness"
	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
)

// planRoot adds groups that admit the nodes, each with a rule whose group only the sources can tell, and one harmful ACL.
const planRoot = `
locals {
  teams = { for i in range(%[1]d) : "team${i}" => { port = 1024 + i } }
}
resource "aws_security_group" "team" {
  for_each = local.teams
  name     = each.key
  vpc_id   = %[2]q
}
resource "aws_vpc_security_group_ingress_rule" "team" {
  for_each                     = local.teams
  security_group_id            = aws_security_group.team[each.key].id
  referenced_security_group_id = %[3]q
  ip_protocol                  = "tcp"
  from_port                    = each.value.port
  to_port                      = each.value.port
}
resource "aws_network_acl" "shut" {
  vpc_id     = %[2]q
  subnet_ids = [%[4]q]
}
`

// measurePlan times a verdict beside the terraform plan that it judges, at two sizes ten times apart.
func measurePlan(ctx context.Context, r *rig, runs int) (_ []table, err error) {
	if err := errors.Join(r.needProviders(ctx), r.needCommand(ctx)); err != nil {
		return nil, err
	}
	cloud, err := sandbox.Start()
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, cloud.Close()) }()
	c := cloud.VPC(sandbox.VPCSpec{}).ModuleCluster("shop", sandbox.ClusterSpec{})
	c.Managed("apps", sandbox.PoolSpec{Nodes: 3, Groups: []string{c.Node}})
	cloud.SetDelay(callDelay)

	var tables []table
	growth := table{title: "`ekssg plan` by the number of resources", columns: []column{timeColumn, cpuColumn, cpuRatioColumn, peakColumn}}
	for _, size := range []int{200, 2000} {
		root, err := r.plain.NewWorkspace(map[string]string{"main.tf": providerBlocks(cloud, []string{"aws"}) + fmt.Sprintf(planRoot, size/2, c.VPC.ID, c.Node, c.VPC.Subnets[0])})
		if err != nil {
			return nil, err
		}
		planned, err := savePlan(ctx, cloud, root)
		if err != nil {
			return nil, err
		}
		var judged sample
		times := make([]time.Duration, runs)
		for i := range times {
			if judged, err = r.judge(ctx, cloud, root); err != nil {
				return nil, err
			}
			times[i] = judged.wall
		}
		judged.wall = median(times)
		tables = append(tables, table{
			title:   fmt.Sprintf("A plan that creates %d resources beside a cluster, made once, and the verdict on it", size),
			columns: []column{callsColumn, timeColumn, ratioColumn("Against the plan"), cpuColumn},
			names:   []string{"`terraform plan`", "`ekssg plan`"}, samples: []sample{planned, judged},
		})
		growth.names, growth.samples = append(growth.names, fmt.Sprint(size)), append(growth.samples, judged)
	}
	return append(tables, growth), nil
}

// savePlan leaves plan.json in the root, and measures only the planning.
func savePlan(ctx context.Context, cloud *sandbox.Server, root *harness.Workspace) (s sample, err error) {
	if _, err := root.Init(ctx); err != nil {
		return s, err
	}
	cloud.ResetCalls()
	cmd, start := root.Command(ctx, "plan", "-no-color", "-out=tfplan"), time.Now()
	if _, err := harness.Run(cmd); err != nil {
		return s, err
	}
	s = sample{wall: time.Since(start), calls: len(cloud.Calls()), cpu: cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()}
	shown, err := root.Run(ctx, "show", "-json", "tfplan")
	return s, errors.Join(err, root.WriteFile("plan.json", shown.Stdout))
}

// judge fails unless the verdict blames the ACL, since one that lost its way would be quick for the wrong reason.
func (r *rig) judge(ctx context.Context, cloud *sandbox.Server, root *harness.Workspace) (sample, error) {
	meterLog := filepath.Join(r.dir, "meter.log")
	cmd := exec.CommandContext(ctx, r.meter, "plan", "plan.json")
	cmd.Dir, cmd.Env = root.Dir, r.commandEnv(cloud, meterLog)
	cloud.ResetCalls()
	start := time.Now()
	result, _ := harness.Run(cmd) // The exit code is checked below.
	s := sample{wall: time.Since(start), calls: len(cloud.Calls())}
	if result.ExitCode != 1 || !strings.Contains(result.Stdout, "Caused by: aws_network_acl.shut\n") {
		return s, fmt.Errorf("ekssg plan exited with %d:\n%s%s", result.ExitCode, result.Stdout, result.Stderr)
	}
	return s, s.takeUsage(meterLog, "meter")
}
