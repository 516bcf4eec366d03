package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/ekssg/terraform-provider-ekssg/internal/harness"
	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
)

// addReviewedCluster gives a tenth of the groups to pools, each with a redundant rule, and the rest to strangers that
// reach the nodes. So both answers grow with the number of groups.
func addReviewedCluster(s *sandbox.Server, groups int) {
	c := s.VPC(sandbox.VPCSpec{}).ModuleCluster("shop", sandbox.ClusterSpec{})
	s.AddRule(c.Node, sandbox.Ingress("tcp", 22, 22, c.VPC.CIDR))
	for i := range groups {
		name := fmt.Sprint("team", i)
		group := c.VPC.Group(name, nil)
		if s.AddRule(group, sandbox.Ingress("tcp", 5432, 5432, group)); i%10 == 0 {
			c.Karpenter(name, sandbox.PoolSpec{Nodes: 1, Groups: []string{c.Node, group}})
		} else {
			c.VPC.ServiceInterface(sandbox.Lambda, sandbox.InterfaceSpec{Groups: []string{group}})
		}
	}
}

// measureReview asks both questions of a security review at two sizes, ten times apart.
func measureReview(ctx context.Context, r *rig, runs int) ([]table, error) {
	if err := r.needCommand(ctx); err != nil {
		return nil, err
	}
	var tables []table
	for _, line := range []string{"who shop pools", "rules shop"} {
		t := table{title: "`ekssg " + line + "` by the number of groups", columns: []column{callsColumn, timeColumn, cpuColumn, cpuRatioColumn, peakColumn}}
		for _, groups := range []int{200, 2000} {
			s, err := r.review(ctx, line, groups, runs)
			if err != nil {
				return nil, fmt.Errorf("%s with %d groups: %w", line, groups, err)
			}
			t.names, t.samples = append(t.names, fmt.Sprint(groups)), append(t.samples, s)
		}
		tables = append(tables, t)
	}
	return tables, nil
}

func (r *rig) review(ctx context.Context, line string, groups, runs int) (s sample, err error) {
	cloud, err := sandbox.Start()
	if err != nil {
		return s, err
	}
	defer func() { err = errors.Join(err, cloud.Close()) }()
	addReviewedCluster(cloud, groups)
	cloud.SetDelay(callDelay)
	meterLog := filepath.Join(r.dir, "meter.log")
	var times []time.Duration
	for range runs {
		cloud.ResetCalls()
		cmd := exec.CommandContext(ctx, r.meter, strings.Fields(line+" --format json")...)
		cmd.Env = r.commandEnv(cloud, meterLog)
		start := time.Now()
		result, err := harness.Run(cmd)
		times, s = append(times, time.Since(start)), sample{calls: len(cloud.Calls())}
		var answer struct{ Peers, Rules []json.RawMessage }
		if err = errors.Join(err, json.Unmarshal([]byte(result.Stdout), &answer), s.takeUsage(meterLog, "meter")); err != nil {
			return s, err
		}
		// An answer that lost a part would be quick for the wrong reason.
		if len(answer.Peers) < groups && len(answer.Rules) < groups/5 || result.Stderr != "" {
			return s, fmt.Errorf("the answer has only %d peers and %d rules: %s", len(answer.Peers), len(answer.Rules), result.Stderr)
		}
	}
	s.wall = median(times)
	return s, nil
}
