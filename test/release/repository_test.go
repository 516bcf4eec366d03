//go:build release

package release_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/harness"
)

// gitEnv hides the user's hooks and signing settings, and the variables by which a git hook that runs these tests
// would aim our commits at the real repository.
func gitEnv() []string {
	env := slices.DeleteFunc(harness.AmbientEnv(), func(entry string) bool { return strings.HasPrefix(entry, "GIT_") })
	return append(env,
		"GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=Test", "GIT_AUTHOR_EMAIL=test@example.com",
		"GIT_COMMITTER_NAME=Test", "GIT_COMMITTER_EMAIL=test@example.com",
	)
}

// cloneWorkTree commits the work tree to a repository of its own and clones that by URL. So uncommitted changes are
// tested, ignored files are not, and the real repository gains no tag.
func cloneWorkTree(t *testing.T) string {
	t.Helper()
	root, err := harness.Root()
	check(t, err)
	origin, clone := t.TempDir(), t.TempDir()
	names := run(t, root, harness.AmbientEnv(), "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard")
	for name := range strings.SplitSeq(strings.TrimSuffix(names, "\x00"), "\x00") {
		from, to := filepath.Join(root, name), filepath.Join(origin, name)
		info, err := os.Stat(from)
		if errors.Is(err, fs.ErrNotExist) {
			continue // Deleted, but still in the index.
		}
		check(t, err)
		check(t, os.MkdirAll(filepath.Dir(to), 0o755))
		check(t, os.WriteFile(to, readFile(t, from), info.Mode()))
	}
	run(t, origin, gitEnv(), "git", "init")
	run(t, origin, gitEnv(), "git", "add", ".")
	run(t, origin, gitEnv(), "git", "commit", "-m", "Snapshot")
	run(t, clone, gitEnv(), "git", "clone", "file://"+origin, ".")
	return clone
}
