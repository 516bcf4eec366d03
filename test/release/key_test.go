//go:build release

package release_test

import (
	"os"
	"regexp"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/harness"
)

// signingKey is a throwaway RSA key in a keyring of its own.
type signingKey struct {
	home        string
	fingerprint string
	armored     string
}

// id is the form in which the CLI reports a key.
func (k signingKey) id() string {
	return k.fingerprint[len(k.fingerprint)-16:]
}

func newSigningKey(t *testing.T) signingKey {
	t.Helper()
	// Not t.TempDir, whose name is too long for the path of the agent's socket.
	home, err := os.MkdirTemp("", "gpg")
	check(t, err)
	t.Cleanup(func() { check(t, os.RemoveAll(home)) })

	env := append(harness.AmbientEnv(), "GNUPGHOME="+home)
	// gpg starts an agent for this keyring, which would outlive the test.
	t.Cleanup(func() { run(t, home, env, "gpgconf", "--kill", "gpg-agent") })
	run(t, home, env, "gpg", "--batch", "--pinentry-mode", "loopback", "--passphrase", "",
		"--quick-generate-key", "Release test <test@example.com>", "rsa3072", "sign", "never")

	listing := run(t, home, env, "gpg", "--batch", "--with-colons", "--list-keys")
	match := regexp.MustCompile(`(?m)^fpr:+([0-9A-F]{40}):`).FindStringSubmatch(listing)
	if match == nil {
		t.Fatalf("no fingerprint in:\n%s", listing)
	}
	return signingKey{home: home, fingerprint: match[1], armored: run(t, home, env, "gpg", "--batch", "--armor", "--export")}
}
