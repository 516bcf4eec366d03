package faults

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

// cli is an operation that is about to be performed by the real Terraform.
type cli struct {
	*kit.Root
	*reference
	t *testing.T
	w *world
}

func prepareCLI(t *testing.T, name string) *cli {
	t.Helper()
	op := operations[slices.IndexFunc(operations, func(op operation) bool { return op.String() == name })]
	c := &cli{t: t, w: newWorld(sandbox.New(t))}
	b := newBatch(t)
	b.start(name, func(tr *trial) { c.reference = tr.rehearse(op) })
	if b.wait(); t.Failed() {
		t.FailNow()
	}
	c.Root = kit.NewRoot(t, c.w.ProviderBlock("max_retries = 0"))
	if from := op.from(c.w); from != absent {
		c.declare(from)
		c.MustApply()
	}
	c.declare(op.to(c.w))
	c.w.ResetCalls()
	return c
}

func (c *cli) declare(config string) {
	c.t.Helper()
	text := fmt.Sprintf(`{"resource": {%q: {"this": %s}}}`, c.op.kind, config)
	if config == absent {
		text = "{}"
	}
	if err := c.WriteFile("resource.tf.json", text); err != nil {
		c.t.Fatal(err)
	}
}

func file(t *testing.T, root *kit.Root, name string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(root.Dir, name))
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func (c *cli) wantConvergence() {
	c.t.Helper()
	c.w.ClearFaults()
	c.MustApply()
	if got := c.w.shape(); got != c.after {
		c.t.Fatalf("the cloud differs from that of a run without faults:\n%s", c.after.Diff(got))
	}
	c.MustPlan(false)
}

func (c *cli) wantCleanDestroy() {
	c.t.Helper()
	c.w.ClearFaults()
	want := c.w.original
	if c.op.kind == syncer {
		want = c.w.Snapshot()
	}
	c.MustDestroy()
	if diff := want.Diff(c.w.Snapshot()); diff != "" {
		c.t.Errorf("destroy left:\n%s", diff)
	}
}

// These few points show that the real Terraform treats a failure as instance does.
func TestAnOutageAfterALostReplyIsRepairedThroughTheCLI(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		operation, action string
		tainted, destroy  bool
	}{
		{"ekssg_tags create", "ec2:DeleteTags", true, false},
		{"ekssg_tags update", "ec2:CreateTags", false, true},
		{"ekssg_endpoint_access create", "ec2:AuthorizeSecurityGroupIngress", true, true},
		{"ekssg_endpoint_access update of claim_name", "ec2:CreateTags", false, false},
		{"ekssg_endpoint_access delete", "ec2:DeleteTags", false, true},
		{"ekssg_node_sync update", "ec2:ModifyNetworkInterfaceAttribute", false, false},
	} {
		t.Run(tc.operation, func(t *testing.T) {
			t.Parallel()
			c := prepareCLI(t, tc.operation)
			lost := c.w.Inject(sandbox.Fault{Action: tc.action, Kind: sandbox.ReplyLost})
			c.w.Inject(sandbox.Fault{Kind: sandbox.ServerError, Repeat: sandbox.Always, Match: func(sandbox.Call) bool { return lost.Hits() > 0 }})
			if text := c.MustFail(tc.action).Text(); strings.Contains(text, "bug in the provider") {
				t.Errorf("Terraform blames the provider: %s", text)
			}
			if state := file(t, c.Root, "terraform.tfstate"); !strings.Contains(state, c.op.kind) || strings.Contains(state, `"tainted"`) != tc.tainted {
				t.Errorf("want the resource in the state with tainted = %t, got:\n%s", tc.tainted, state)
			}
			if !tc.destroy {
				c.wantConvergence()
			}
			c.wantCleanDestroy()
		})
	}
}
