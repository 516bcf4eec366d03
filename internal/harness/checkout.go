package harness

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Root returns the top of the checkout that holds the working directory.
func Root() (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for {
		if _, err := os.Stat(toolScript(dir)); err == nil {
			return dir, nil
		}
		parent := filepath.Dir(dir)
		if parent == dir {
			return "", errors.New("run this from inside a checkout of terraform-provider-ekssg")
		}
		dir = parent
	}
}

func toolScript(root string) string {
	return filepath.Join(root, "scripts", "tool.sh")
}

// Tool returns the path of a pinned tool, installing it if needed. scripts/tool.sh lists the names, to which
// "@VERSION" may be added.
func Tool(ctx context.Context, name string) (string, error) {
	root, err := Root()
	if err != nil {
		return "", err
	}
	cmd := exec.CommandContext(ctx, "bash", toolScript(root), name)
	cmd.Env = AmbientEnv()
	cmd.Stderr = os.Stderr // An install can take minutes, so say that one has started.
	result, err := Run(cmd)
	return strings.TrimSpace(result.Stdout), err
}

// declareTestInputs makes `go test` rerun a cached test when the provider's sources or the chosen CLI change. It
// tracks only what the test process itself reads while tests run: neither a child `go build` nor TestMain counts.
func declareTestInputs() error {
	_ = os.Getenv(cliVariable)
	root, err := Root()
	if err != nil {
		return err
	}
	for _, name := range []string{"main.go", "go.mod", "go.sum"} {
		if _, err := os.Stat(filepath.Join(root, name)); err != nil {
			return err
		}
	}
	// Listing a directory records the size and time of everything in it.
	return filepath.WalkDir(filepath.Join(root, "internal"), func(_ string, _ fs.DirEntry, err error) error { return err })
}
