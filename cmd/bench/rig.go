package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/ekssg/terraform-provider-ekssg/internal/harness"
	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
)

// callDelay stands for the network.
const callDelay = 20 * time.Millisecond

var sources = map[string]string{"ekssg": "ekssg/ekssg", "floor": "ekssg/floor", "aws": "hashicorp/aws"}

// rig has two mirrors. Time is taken with the providers themselves, since
// Terraform hashes their binaries; memory and CPU with the meter in between.
type rig struct {
	plain, metered *harness.Harness
	dir            string
	meterEnv       []string
}

func (r *rig) open(ctx context.Context) (err error) {
	if r.dir, err = os.MkdirTemp("", "ekssg-bench"); err != nil {
		return err
	}
	if r.plain, err = harness.New(ctx); err != nil {
		return err
	}
	if r.metered, err = harness.NewWithCLI(r.plain.CLI); err != nil {
		return err
	}
	binaries := map[string]string{}
	for name, pkg := range map[string]string{"ekssg": ".", "floor": "./cmd/bench/floor", "meter": "./cmd/bench/meter"} {
		if binaries[name], err = r.build(ctx, name, pkg); err != nil {
			return err
		}
	}
	if binaries["aws"], err = harness.Tool(ctx, "terraform-provider-aws"); err != nil {
		return err
	}
	for name, source := range sources {
		r.meterEnv = append(r.meterEnv, "METER_"+name+"="+binaries[name])
		err = errors.Join(err, r.plain.AddProvider(source, "1.0.0", binaries[name]), r.metered.AddProvider(source, "1.0.0", binaries["meter"]))
	}
	return err
}

// build strips the binary, as a release does.
func (r *rig) build(ctx context.Context, name, pkg string) (string, error) {
	root, err := harness.Root()
	if err != nil {
		return "", err
	}
	binary := filepath.Join(r.dir, name)
	cmd := exec.CommandContext(ctx, "go", "build", "-ldflags", "-s -w", "-o", binary, pkg)
	cmd.Dir = root
	_, err = harness.Run(cmd)
	return binary, err
}

func (r *rig) close() error {
	err := os.RemoveAll(r.dir)
	for _, h := range []*harness.Harness{r.plain, r.metered} {
		if h != nil {
			err = errors.Join(err, h.Close())
		}
	}
	return err
}

// sample is one run of one step.
type sample struct {
	wall          time.Duration
	calls, writes int
	stateBytes    int64
	// peakBytes and cpu are those of the way's last provider, over all the times that Terraform starts it.
	peakBytes int64
	cpu       time.Duration
}

// run does every step of a work once, on a new cloud.
func (r *rig) run(ctx context.Context, steps []step, w way, metered bool) (samples []sample, err error) {
	cloud, err := sandbox.Start()
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, cloud.Close()) }()
	h := r.plain
	if metered {
		h = r.metered
	}
	root, err := h.NewWorkspace(map[string]string{"main.tf": providerBlocks(cloud, w.providers) + w.build(cloud)})
	if err != nil {
		return nil, err
	}
	meterLog := filepath.Join(root.Dir, "meter.log")
	root.Env = append(append(root.Env, r.meterEnv...), "METER_LOG="+meterLog)
	if _, err := root.Init(ctx); err != nil {
		return nil, err
	}
	cloud.SetDelay(callDelay)
	for _, step := range steps {
		cloud.ResetCalls()
		start := time.Now()
		if err := step.run(ctx, root); err != nil {
			return nil, err
		}
		s := sample{wall: time.Since(start), calls: len(cloud.Calls()), writes: len(cloud.Calls().Writes())}
		if state, err := os.Stat(filepath.Join(root.Dir, "terraform.tfstate")); err == nil {
			s.stateBytes = state.Size()
		}
		if metered {
			if err := s.takeUsage(meterLog, w.providers[len(w.providers)-1]); err != nil {
				return nil, err
			}
		}
		samples = append(samples, s)
	}
	return samples, nil
}

func (s step) run(ctx context.Context, root *harness.Workspace) error {
	if s == apply {
		_, err := root.Apply(ctx)
		return err
	}
	result, err := root.Plan(ctx)
	if err == nil && s == emptyPlan && result.HasChanges {
		return fmt.Errorf("the plan after an apply is not empty:\n%s", result.Stdout)
	}
	return err
}

// takeUsage reads and then deletes the meter's log.
func (s *sample) takeUsage(path, provider string) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	for line := range strings.Lines(string(text)) {
		var name string
		var peak, cpu int64
		if _, err := fmt.Sscan(line, &name, &peak, &cpu); err != nil {
			return fmt.Errorf("meter log: %w", err)
		}
		if name == provider {
			s.peakBytes, s.cpu = max(s.peakBytes, peak), s.cpu+time.Duration(cpu)
		}
	}
	return os.Remove(path)
}
