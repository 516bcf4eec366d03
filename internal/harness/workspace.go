package harness

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	tfjson "github.com/hashicorp/terraform-json"
)

// interruptGrace is how long a cancelled command has to stop its providers and save state before it is killed.
const interruptGrace = 30 * time.Second

// Workspace is a root module in a directory outside the checkout.
type Workspace struct {
	Dir string
	// Env starts as the harness's. Append to it: the last entry for a name wins.
	Env []string

	cli CLI
}

// NewWorkspace makes a root module from file names and their contents. It lasts until the harness is closed.
func (h *Harness) NewWorkspace(files map[string]string) (*Workspace, error) {
	if err := declareTestInputs(); err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(h.dir, "root")
	if err != nil {
		return nil, err
	}
	w := &Workspace{Dir: dir, Env: h.Env(), cli: h.CLI}
	for name, content := range files {
		if err := w.WriteFile(name, content); err != nil {
			return nil, err
		}
	}
	return w, nil
}

// WriteFile creates or replaces a file, and any directories in its name.
func (w *Workspace) WriteFile(name, content string) error {
	path := filepath.Join(w.Dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(content), 0o644)
}

// CopyModule copies the .tf files of a directory, such as an example, but not the state or lock file that someone
// who tried it may have left there.
func (w *Workspace) CopyModule(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	copied := false
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != ".tf" {
			continue
		}
		content, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		if err != nil {
			return err
		}
		if err := w.WriteFile(entry.Name(), string(content)); err != nil {
			return err
		}
		copied = true
	}
	if !copied {
		return fmt.Errorf("%s holds no .tf file", dir)
	}
	return nil
}

// Command returns the CLI with exactly these arguments, not yet started, for callers that signal or measure it.
// Cancelling ctx interrupts it as Ctrl-C would.
func (w *Workspace) Command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, w.cli.Path, args...)
	cmd.Dir = w.Dir
	cmd.Env = w.Env
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = interruptGrace
	return cmd
}

// Run runs the CLI with exactly these arguments. A non-zero exit is an error.
func (w *Workspace) Run(ctx context.Context, args ...string) (Result, error) {
	return Run(w.Command(ctx, args...))
}

// Init runs init.
func (w *Workspace) Init(ctx context.Context, args ...string) (Result, error) {
	return w.Run(ctx, append([]string{"init", "-no-color"}, args...)...)
}

// PlanResult is the outcome of a plan that succeeded.
type PlanResult struct {
	Result
	HasChanges bool
}

// Plan runs plan with -detailed-exitcode. Finding changes is not an error.
func (w *Workspace) Plan(ctx context.Context, args ...string) (PlanResult, error) {
	result, err := w.Run(ctx, append([]string{"plan", "-no-color", "-detailed-exitcode"}, args...)...)
	if result.ExitCode == 2 {
		return PlanResult{Result: result, HasChanges: true}, nil
	}
	return PlanResult{Result: result}, err
}

// Apply runs apply without asking.
func (w *Workspace) Apply(ctx context.Context, args ...string) (Result, error) {
	return w.Run(ctx, append([]string{"apply", "-no-color", "-auto-approve"}, args...)...)
}

// Destroy runs destroy without asking.
func (w *Workspace) Destroy(ctx context.Context, args ...string) (Result, error) {
	return w.Run(ctx, append([]string{"destroy", "-no-color", "-auto-approve"}, args...)...)
}

// Output decodes one output value, as json.Unmarshal does.
func (w *Workspace) Output(ctx context.Context, name string, into any) error {
	return w.decode(ctx, into, "output", "-json", name)
}

// ShowState returns the current state.
func (w *Workspace) ShowState(ctx context.Context) (*tfjson.State, error) {
	var state tfjson.State
	if err := w.decode(ctx, &state, "show", "-json"); err != nil {
		return nil, err
	}
	return &state, nil
}

// ShowPlan returns the plan that Plan saved with "-out=FILE".
func (w *Workspace) ShowPlan(ctx context.Context, file string) (*tfjson.Plan, error) {
	var plan tfjson.Plan
	if err := w.decode(ctx, &plan, "show", "-json", file); err != nil {
		return nil, err
	}
	return &plan, nil
}

// Validate runs validate. An invalid configuration is not an error: see Valid and Diagnostics.
func (w *Workspace) Validate(ctx context.Context) (*tfjson.ValidateOutput, error) {
	result, runErr := w.Run(ctx, "validate", "-json")
	var report tfjson.ValidateOutput
	if err := json.Unmarshal([]byte(result.Stdout), &report); err != nil {
		return nil, errors.Join(runErr, fmt.Errorf("decoding the output of validate: %w", err))
	}
	return &report, nil
}

func (w *Workspace) decode(ctx context.Context, into any, args ...string) error {
	result, err := w.Run(ctx, args...)
	if err != nil {
		return err
	}
	if err := json.Unmarshal([]byte(result.Stdout), into); err != nil {
		return fmt.Errorf("decoding the output of %s: %w", args[0], err)
	}
	return nil
}
