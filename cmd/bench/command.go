package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/ekssg/terraform-provider-ekssg/internal/harness"
	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
)

// commandWork is a job for `ekssg audit`. The command only reads, so all its ways and runs share one cloud.
type commandWork struct {
	title   string
	columns []column
	// pageDelay is what a full page costs beyond callDelay.
	pageDelay time.Duration
	// build fills the cloud and returns its clusters.
	build func(*sandbox.Server) []string
	ways  []invocation
}

// invocation is one way to audit the clusters. It returns the arguments of each command to run, one after another.
type invocation struct {
	name     string
	commands func(clusters []string) [][]string
}

// verdict is the part of a cluster's audit that every way must agree on.
type verdict struct {
	Cluster  string          `json:"cluster"`
	OK       bool            `json:"ok"`
	Findings json.RawMessage `json:"findings"`
}

func (w commandWork) measure(ctx context.Context, r *rig, runs int) (_ []table, err error) {
	if err := r.needCommand(ctx); err != nil {
		return nil, err
	}
	cloud, err := sandbox.Start()
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, cloud.Close()) }()
	clusters := w.build(cloud)
	cloud.SetDelay(callDelay)
	cloud.SetPageDelay(w.pageDelay)

	t := table{title: w.title, columns: w.columns, samples: make([]sample, len(w.ways))}
	times := make([][]time.Duration, len(w.ways))
	var first []verdict
	for range runs {
		for i, way := range w.ways {
			s, verdicts, err := r.audit(ctx, cloud, way.commands(clusters))
			if first == nil {
				first = verdicts
			}
			switch {
			case err != nil:
				return nil, fmt.Errorf("%s: %w", way.name, err)
			case len(verdicts) != len(clusters):
				return nil, fmt.Errorf("%s audited %d of %d clusters", way.name, len(verdicts), len(clusters))
			case !reflect.DeepEqual(verdicts, first):
				return nil, fmt.Errorf("%s did not find the same as %s", way.name, w.ways[0].name)
			}
			t.samples[i], times[i] = s, append(times[i], s.wall)
		}
	}
	for i, way := range w.ways {
		t.names, t.samples[i].wall = append(t.names, way.name), median(times[i])
	}
	return []table{t}, nil
}

// audit runs the commands through the meter. Linux starts a child's peak memory at its parent's, and this process holds the cloud.
func (r *rig) audit(ctx context.Context, cloud *sandbox.Server, commands [][]string) (s sample, verdicts []verdict, err error) {
	meterLog := filepath.Join(r.dir, "meter.log")
	env := r.commandEnv(cloud, meterLog)
	cloud.ResetCalls()
	for _, args := range commands {
		cmd := exec.CommandContext(ctx, r.meter, append([]string{"audit", "--format", "json"}, args...)...)
		cmd.Env = env
		start := time.Now()
		result, err := harness.Run(cmd)
		s.wall += time.Since(start)
		// 1 is an audit that found an error.
		if err != nil && result.ExitCode != 1 {
			return s, nil, err
		}
		var report struct {
			Clusters []verdict `json:"clusters"`
		}
		if err := json.Unmarshal([]byte(result.Stdout), &report); err != nil {
			return s, nil, fmt.Errorf("reading the audit: %w\n%s", err, result.Stderr)
		}
		verdicts = append(verdicts, report.Clusters...)
	}
	slices.SortFunc(verdicts, func(a, b verdict) int { return strings.Compare(a.Cluster, b.Cluster) })
	calls := cloud.Calls()
	// An audit that lost a part would be quick for the wrong reason.
	if i := slices.IndexFunc(calls, func(call sandbox.Call) bool { return call.Error != "" }); i >= 0 {
		return s, nil, fmt.Errorf("%s failed with %s", calls[i].Action, calls[i].Error)
	}
	s.calls, s.vpcReads = len(calls), calls.Count("ec2:DescribeSubnets")
	err = s.takeUsage(meterLog, "meter")
	return s, verdicts, err
}

func (r *rig) commandEnv(cloud *sandbox.Server, meterLog string) []string {
	return append(r.plain.Env(), "METER_meter="+r.command, "METER_LOG="+meterLog, "AWS_ENDPOINT_URL="+cloud.URL,
		"AWS_REGION="+sandbox.DefaultRegion, "AWS_ACCESS_KEY_ID="+sandbox.AccessKey, "AWS_SECRET_ACCESS_KEY="+sandbox.SecretKey)
}
