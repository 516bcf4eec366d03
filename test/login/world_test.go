// Package login tests the calls on the way to a role. Its tests set the process's environment, so none is parallel.
package login

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ekssg/terraform-provider-ekssg/internal/awsapi"
	"github.com/ekssg/terraform-provider-ekssg/internal/command"
	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

const (
	hubRole    = "arn:aws:iam::222222222222:role/hub"
	deployRole = "arn:aws:iam::111111111111:role/deploy"
)

// TestMain sends every request for a host other than loopback to a proxy that refuses it. A call that misses its
// endpoint then fails its test, and stays on this machine.
func TestMain(m *testing.M) {
	fence := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) }))
	defer fence.Close()
	must := func(err error) {
		if err != nil {
			panic(err)
		}
	}
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "AWS_") || strings.HasSuffix(strings.ToUpper(name), "_PROXY") {
			must(os.Unsetenv(name))
		}
	}
	for name, value := range map[string]string{"HTTP_PROXY": fence.URL, "HTTPS_PROXY": fence.URL, "AWS_EC2_METADATA_DISABLED": "true", "AWS_MAX_ATTEMPTS": "1"} {
		must(os.Setenv(name, value))
	}
	// net/http reads the proxy settings once, so this check holds for every test.
	for _, scheme := range []string{"http", "https"} {
		proxy, err := http.ProxyFromEnvironment(&http.Request{URL: &url.URL{Scheme: scheme, Host: "example.invalid"}})
		if must(err); proxy == nil || proxy.String() != fence.URL {
			panic("calls could leave this machine")
		}
	}
	m.Run()
}

// world is a sandbox, and a home directory that holds the only AWS configuration.
type world struct {
	*kit.World
	home string
}

func newWorld(t *testing.T) *world {
	w := &world{kit.NewWorld(t, kit.Spec{}), t.TempDir()}
	t.Setenv("HOME", w.home)
	t.Setenv("USERPROFILE", w.home)
	t.Setenv("AWS_CONFIG_FILE", filepath.Join(w.home, "config"))
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", filepath.Join(w.home, "absent"))
	return w
}

func (w *world) write(path, text string) string {
	if !filepath.IsAbs(path) {
		path = filepath.Join(w.home, path)
	}
	w.Must(os.MkdirAll(filepath.Dir(path), 0o700))
	w.Must(os.WriteFile(path, []byte(text), 0o600))
	return path
}

// configure writes the profile "work" with these lines, which may go on to other sections, and "keys" for it to start from.
func (w *world) configure(lines ...string) {
	w.write("config", fmt.Sprintf("[profile keys]\naws_access_key_id = %s\naws_secret_access_key = %s\n[profile work]\nregion = %s\n%s\n",
		w.AccessKey, sandbox.SecretKey, w.Region, strings.Join(lines, "\n")))
}

// run runs the command with the profile "work", and returns its exit code and all that it printed.
func (w *world) run(console command.Console, args ...string) (int, string) {
	var printed strings.Builder
	console.Out, console.Err = &printed, &printed
	return command.Run(w.T.Context(), append(args, "--profile", "work"), console, awsapi.Settings{}), printed.String()
}

// gateway is a named endpoint in front of the sandbox. It plays IAM Identity Center itself.
type gateway struct {
	*httptest.Server
	mu   sync.Mutex
	seen []string
}

func (w *world) gateway(start func(http.Handler) *httptest.Server) *gateway {
	target, err := url.Parse(w.URL)
	w.Must(err)
	g, cloud := &gateway{}, httputil.NewSingleHostReverseProxy(target)
	g.Server = start(http.HandlerFunc(func(reply http.ResponseWriter, r *http.Request) {
		service, answer := "sts", map[string]any(nil)
		switch scope := strings.Split(r.Header.Get("Authorization"), "/"); {
		case r.URL.Path == "/token":
			service, answer = "sso_oidc", map[string]any{"accessToken": "renewed", "expiresIn": 3600}
		case r.URL.Path == "/federation/credentials":
			service, answer = "sso", map[string]any{"roleCredentials": map[string]any{
				"accessKeyId": w.AccessKey, "secretAccessKey": sandbox.SecretKey, "expiration": time.Now().Add(time.Hour).UnixMilli(),
			}}
		case len(scope) > 3:
			service = scope[3]
		}
		g.mu.Lock()
		g.seen = append(g.seen, service)
		g.mu.Unlock()
		if answer == nil {
			cloud.ServeHTTP(reply, r)
		} else if err := json.NewEncoder(reply).Encode(answer); err != nil {
			w.T.Error(err)
		}
	}))
	w.T.Cleanup(g.Close)
	return g
}

// logins returns the services that were called on the way to a role, in order.
func (g *gateway) logins() []string {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(g.seen), func(service string) bool { return service != "sts" && !strings.HasPrefix(service, "sso") })
}
