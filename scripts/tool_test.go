package scripts_test

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/harness"
)

// curlStub answers `curl ... -o FILE URL` from the directory $RELEASES.
const curlStub = `#!/bin/sh
while [ "$1" != -o ]; do shift; done
cp "$RELEASES/${3##*/}" "$2"
`

// machine is a checkout on a computer without micromamba, where one release of hashicorp/aws can be downloaded.
type machine struct {
	checkout, bin, releases string
}

var archiveName = fmt.Sprintf("terraform-provider-aws_1.2.3_%s_%s.zip", runtime.GOOS, runtime.GOARCH)

func newMachine(t *testing.T) machine {
	t.Helper()
	m := machine{checkout: t.TempDir(), bin: t.TempDir(), releases: t.TempDir()}
	script, err := os.ReadFile("tool.sh")
	check(t, err)
	check(t, os.Mkdir(filepath.Join(m.checkout, "scripts"), 0o755))
	check(t, os.WriteFile(filepath.Join(m.checkout, "scripts", "tool.sh"), script, 0o755))

	check(t, os.WriteFile(filepath.Join(m.bin, "curl"), []byte(curlStub), 0o755))
	for _, name := range strings.Fields("awk chmod cp cut dirname find ln mkdir mktemp readlink rm sed sha256sum shasum uname unzip") {
		if path, err := exec.LookPath(name); err == nil {
			check(t, os.Symlink(path, filepath.Join(m.bin, name)))
		}
	}

	sums := fmt.Sprintf("%x  %s\n", sha256.Sum256(m.offer(t, "genuine")), archiveName)
	check(t, os.WriteFile(filepath.Join(m.releases, "terraform-provider-aws_1.2.3_SHA256SUMS"), []byte(sums), 0o644))
	return m
}

// offer replaces the archive with one whose program has the given content.
func (m machine) offer(t *testing.T, content string) []byte {
	t.Helper()
	var archive bytes.Buffer
	writer := zip.NewWriter(&archive)
	file, err := writer.Create("terraform-provider-aws_v1.2.3_x5")
	check(t, err)
	_, err = file.Write([]byte(content))
	check(t, err)
	check(t, writer.Close())
	check(t, os.WriteFile(filepath.Join(m.releases, archiveName), archive.Bytes(), 0o644))
	return archive.Bytes()
}

func (m machine) install() (harness.Result, error) {
	cmd := exec.Command("bash", filepath.Join(m.checkout, "scripts", "tool.sh"), "terraform-provider-aws@1.2.3")
	cmd.Env = []string{"PATH=" + m.bin, "RELEASES=" + m.releases}
	return harness.Run(cmd)
}

func (m machine) wantInstall(t *testing.T) {
	result, err := m.install()
	if err != nil {
		t.Error(err)
		return
	}
	if content, err := os.ReadFile(strings.TrimSpace(result.Stdout)); string(content) != "genuine" {
		t.Errorf("%q holds %q, %v", result.Stdout, content, err)
	}
}

func (m machine) wantCopies(t *testing.T, want int) {
	t.Helper()
	copies, err := os.ReadDir(filepath.Join(m.checkout, ".tools", ".store"))
	if err != nil || len(copies) != want {
		t.Errorf("the store holds %v, %v; want %d copies", copies, err, want)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestConcurrentInstallsLeaveOneCopyThatIsReused(t *testing.T) {
	m := newMachine(t)
	var installs sync.WaitGroup
	for range 4 {
		installs.Go(func() { m.wantInstall(t) })
	}
	installs.Wait()
	m.wantCopies(t, 1)

	check(t, os.RemoveAll(m.releases))
	m.wantInstall(t)
}

func TestACorruptDownloadInstallsNothingAndCanBeRetried(t *testing.T) {
	m := newMachine(t)
	m.offer(t, "corrupt")
	if result, err := m.install(); err == nil || !strings.Contains(result.Stderr, "does not match its checksum") {
		t.Fatalf("got %+v, %v; want a checksum error", result, err)
	}
	m.wantCopies(t, 0)

	m.offer(t, "genuine")
	m.wantInstall(t)
}

func TestAMovedCheckoutInstallsAgain(t *testing.T) {
	m := newMachine(t)
	m.wantInstall(t)
	moved := filepath.Join(t.TempDir(), "new place")
	check(t, os.Rename(m.checkout, moved))
	m.checkout = moved
	m.wantInstall(t)
}
