//go:build unix

package faults

import (
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/ekssg/terraform-provider-ekssg/internal/harness"
	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

// promptly is loose, for loaded machines.
const promptly = 45 * time.Second

// hangMidway answers each resource's first write, and the sync's others, but then leaves them all waiting.
func (c *cli) hangMidway() (hung func() bool) {
	hang := func(action string, match func(sandbox.Call) bool) *sandbox.Injected {
		return c.w.Inject(sandbox.Fault{Action: action, Kind: sandbox.Hang, Repeat: sandbox.Always, Match: match})
	}
	faults := []*sandbox.Injected{
		hang("ec2:DeleteTags", nil),
		hang("ec2:AuthorizeSecurityGroupIngress", func(call sandbox.Call) bool { return c.w.Calls().Count(call.Action) > 1 }),
		// Nodes are edited at once, so only the read that follows shows that the provider has had the replies.
		hang("ec2:DescribeNetworkInterfaces", func(call sandbox.Call) bool {
			return call.Params.Get("Filter.1.Name") == "network-interface-id" && c.w.Calls().Count("ec2:ModifyNetworkInterfaceAttribute") > 0
		}),
	}
	return func() bool {
		return !slices.ContainsFunc(faults, func(f *sandbox.Injected) bool { return f.Hits() == 0 })
	}
}

// signalApply starts an apply and, once ready, signals Terraform and the provider alike, as a terminal does.
func (c *cli) signalApply(signal syscall.Signal, ready func() bool) harness.Result {
	c.t.Helper()
	var stdout, stderr strings.Builder
	cmd := c.Command(c.t.Context(), "apply", "-no-color", "-auto-approve")
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = &stdout, &stderr, &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		c.t.Fatal(err)
	}
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	for !ready() {
		select {
		case err := <-ended:
			c.t.Fatalf("the apply ended before the signal (%v):\n%s%s", err, &stdout, &stderr)
		case <-time.After(10 * time.Millisecond):
		}
	}
	if err := syscall.Kill(-cmd.Process.Pid, signal); err != nil {
		c.t.Fatal(err)
	}
	select {
	case err := <-ended:
		if err == nil {
			c.t.Fatalf("the apply succeeded:\n%s", &stdout)
		}
	case <-time.After(promptly):
		c.t.Fatalf("the apply still ran %v after the signal; killing it: %v, %v", promptly, syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL), <-ended)
	}
	return harness.Result{Stdout: stdout.String(), Stderr: stderr.String()}
}

func TestCtrlCStopsTheApplyAndTheStateRecordsWhatWasDone(t *testing.T) {
	t.Parallel()
	c := newCLI(t, binary, true)
	result := c.signalApply(syscall.SIGINT, c.hangMidway())
	if !kit.Phrases("Error: Interrupted").MatchString(result.Stderr) || strings.Contains(result.Text(), "roll back") {
		t.Errorf("want an interruption and no attempt to roll back, got:\n%s%s", result.Stdout, result.Stderr)
	}
	rules := ruleID.FindAllString(c.w.original.Diff(c.w.Snapshot()), -1)
	if len(rules) == 0 {
		t.Fatal("no rule was written before the interrupt")
	}
	state := file(t, c.Root, "terraform.tfstate")
	for _, want := range slices.Concat([]string{"original-1"}, rules, c.w.pools["workers"].InstanceIDs()) {
		if !strings.Contains(state, want) {
			t.Errorf("the state lacks %s:\n%s", want, state)
		}
	}
	c.wantConvergence()
	c.wantCleanDestroy()
}

func TestOriginalsOutliveAKillAndThenAReplacement(t *testing.T) {
	t.Parallel()
	c := newCLI(t, binary, true)
	c.signalApply(syscall.SIGKILL, c.hangMidway())
	c.wantConvergence()
	c.w.ResetCalls()
	kit.WantPhrases(t, c.MustApply("-replace=ekssg_tags.this").Text(), "create replacement and then destroy")
	// The one write is the mark in which the old resource leaves the originals to the new.
	c.w.WantWrites(1)
	c.wantCleanDestroy()
}
