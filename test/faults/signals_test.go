//go:build unix

package faults

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/ekssg/terraform-provider-ekssg/internal/harness"
	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

// hangMidway lets some writes through and then answers no more.
func (c *cli) hangMidway() (hung func() bool) {
	fault := c.w.Inject(sandbox.Fault{Kind: sandbox.Hang, Repeat: sandbox.Always, Match: func(call sandbox.Call) bool {
		writes := len(c.w.Calls().Writes())
		// Nodes are edited at once, so only the read that follows shows that the provider has had the replies.
		if c.op.kind == syncer {
			return writes > 0 && !call.Write
		}
		return writes > 1
	}})
	return func() bool { return fault.Hits() > 0 }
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
	for kind, done := range map[string]func(*world) []string{
		tags:   func(*world) []string { return []string{"original-1"} },
		access: func(w *world) []string { return ruleID.FindAllString(w.original.Diff(w.Snapshot()), -1) },
		syncer: func(w *world) []string { return w.workers.InstanceIDs() },
	} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			c := prepareCLI(t, kind+" create")
			result := c.signalApply(syscall.SIGINT, c.hangMidway())
			if !kit.Phrases("Error: Interrupted").MatchString(result.Stderr) || strings.Contains(result.Text(), "roll back") {
				t.Errorf("want an interruption and no attempt to roll back, got:\n%s%s", result.Stdout, result.Stderr)
			}
			if c.w.Snapshot() == c.w.original {
				t.Fatal("nothing was written before the interrupt")
			}
			state := file(t, c.Root, "terraform.tfstate")
			for _, want := range done(c.w) {
				if !strings.Contains(state, want) {
					t.Errorf("the state lacks %s:\n%s", want, state)
				}
			}
			c.wantConvergence()
			c.wantCleanDestroy()
		})
	}
}

func TestAfterAKillTheNextApplyConverges(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"ekssg_endpoint_access create", "ekssg_endpoint_access delete", "ekssg_node_sync create"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := prepareCLI(t, name)
			c.signalApply(syscall.SIGKILL, c.hangMidway())
			c.wantConvergence()
			c.wantCleanDestroy()
		})
	}
}

func TestAKillLosesOnlyOriginalsThatWereLoggedBeforeTheFirstWrite(t *testing.T) {
	t.Parallel()
	c := prepareCLI(t, "ekssg_tags create")
	log := filepath.Join(c.Dir, "info.log")
	c.Env = append(c.Env, "TF_LOG=INFO", "TF_LOG_PATH="+log)
	logged := func() bool {
		content, err := os.ReadFile(log)
		text := strings.ReplaceAll(string(content), `\"`, `"`)
		for _, original := range []string{
			c.w.cluster.Primary + `: change "CostCenter" from "original-1"`, c.w.cluster.Primary + `: remove "environment" (now " Prod")`,
			c.w.cluster.Additional + `: change "Environment" from "PROD"`, c.w.cluster.Additional + `: remove "Obsolete" (now "")`,
		} {
			if err != nil || !strings.Contains(text, original) {
				return false
			}
		}
		return true
	}
	// Terraform copies the provider's log in its own time. Holding the write gives it that, and the provider cannot log more meanwhile.
	unhook := c.w.Before("ec2:CreateTags", func(sandbox.Call) {
		for start := time.Now(); !logged(); time.Sleep(10 * time.Millisecond) {
			if time.Since(start) > promptly {
				t.Error("the originals were not logged before the write")
				return
			}
		}
	})
	c.signalApply(syscall.SIGKILL, c.hangMidway())
	unhook()
	killed := c.w.Snapshot()
	if killed == c.w.original {
		t.Fatal("nothing was written before the kill")
	}
	c.wantConvergence()
	c.MustDestroy()
	if diff := killed.Diff(c.w.Snapshot()); diff != "" {
		t.Errorf("destroy should give back the tags that the kill left, but differs by:\n%s", diff)
	}
}
