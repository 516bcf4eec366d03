package harness

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// cliVariable names the environment variable that chooses the binary.
const cliVariable = "EKSSG_TERRAFORM"

// CLI is a Terraform or OpenTofu binary.
type CLI struct {
	// Path is absolute.
	Path string
	// Version is, for example, "1.5.7".
	Version string
	// OpenTofu goes by what the binary says of itself, since it is often installed under the name terraform.
	OpenTofu bool
}

// String returns, for example, "Terraform 1.5.7".
func (c CLI) String() string {
	if c.OpenTofu {
		return "OpenTofu " + c.Version
	}
	return "Terraform " + c.Version
}

// FindCLI returns the binary that EKSSG_TERRAFORM names, else terraform or tofu from PATH, else the pinned Terraform,
// which it installs if needed.
func FindCLI(ctx context.Context) (CLI, error) {
	if chosen := os.Getenv(cliVariable); chosen != "" {
		cli, err := InspectCLI(ctx, chosen)
		if err != nil {
			return CLI{}, fmt.Errorf("%s: %w", cliVariable, err)
		}
		return cli, nil
	}
	for _, name := range []string{"terraform", "tofu"} {
		if path, err := exec.LookPath(name); err == nil {
			return InspectCLI(ctx, path)
		}
	}
	return PinnedCLI(ctx, "terraform")
}

// PinnedCLI returns "terraform", "terraform@VERSION" or "opentofu", installing it if needed.
func PinnedCLI(ctx context.Context, name string) (CLI, error) {
	path, err := Tool(ctx, name)
	if err != nil {
		return CLI{}, err
	}
	return InspectCLI(ctx, path)
}

// InspectCLI asks a binary, given by path or by its name on PATH, what it is.
func InspectCLI(ctx context.Context, program string) (CLI, error) {
	path, err := exec.LookPath(program)
	if err != nil {
		return CLI{}, err
	}
	if path, err = filepath.Abs(path); err != nil {
		return CLI{}, err
	}
	cmd := exec.CommandContext(ctx, path, "version")
	cmd.Env = append(withoutUserSettings(ambient), "CHECKPOINT_DISABLE=1", "TF_CLI_CONFIG_FILE="+os.DevNull)
	result, err := Run(cmd)
	if err != nil {
		return CLI{}, err
	}
	for line := range strings.Lines(result.Stdout) {
		product, version, _ := strings.Cut(strings.TrimSpace(line), " v")
		if product == "Terraform" || product == "OpenTofu" {
			return CLI{Path: path, Version: version, OpenTofu: product == "OpenTofu"}, nil
		}
	}
	return CLI{}, fmt.Errorf("%s is neither Terraform nor OpenTofu: its version is %q", path, result.Stdout)
}
