//go:build release

package release_test

import (
	"crypto/sha256"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/harness"
)

// serveRegistry offers a release on loopback by the provider registry protocol, and makes the workspace take that
// server for the public registries.
func serveRegistry(t *testing.T, r release, w *harness.Workspace) {
	t.Helper()
	server := httptest.NewUnstartedServer(nil)
	t.Cleanup(server.Close)
	mux := http.NewServeMux()
	server.Config.Handler = mux
	if runtime.GOOS == "darwin" {
		// Go programs there ignore SSL_CERT_FILE, and a test must not touch the keychain.
		server.Start()
	} else {
		server.StartTLS()
		certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
		check(t, w.WriteFile("registry.pem", string(certificate)))
		w.Env = append(w.Env, "SSL_CERT_FILE="+filepath.Join(w.Dir, "registry.pem"))
	}
	for path, body := range registryResponses(t, r, server.URL) {
		mux.HandleFunc("GET "+path, func(response http.ResponseWriter, _ *http.Request) { _, _ = response.Write(body) })
	}

	var config string
	for _, host := range []string{"registry.terraform.io", "registry.opentofu.org"} {
		config += fmt.Sprintf("host %q {\n  services = { \"providers.v1\" = %q }\n}\n", host, server.URL+"/v1/providers/")
	}
	check(t, w.WriteFile("registry.tfrc", config))
	w.Env = append(w.Env, "TF_CLI_CONFIG_FILE="+filepath.Join(w.Dir, "registry.tfrc"))
}

// registryResponses returns the body for each path.
func registryResponses(t *testing.T, r release, baseURL string) map[string][]byte {
	t.Helper()
	type object = map[string]any
	versions, err := json.Marshal(object{"versions": []object{{
		"version":   releaseVersion,
		"protocols": r.protocols(t),
		"platforms": []object{{"os": runtime.GOOS, "arch": runtime.GOARCH}},
	}}})
	check(t, err)
	download, err := json.Marshal(object{
		"protocols":             r.protocols(t),
		"os":                    runtime.GOOS,
		"arch":                  runtime.GOARCH,
		"filename":              zipName,
		"shasum":                checksum(r.zip),
		"download_url":          baseURL + "/" + zipName,
		"shasums_url":           baseURL + "/" + sumsName,
		"shasums_signature_url": baseURL + "/" + signatureName,
		"signing_keys":          object{"gpg_public_keys": []object{{"key_id": r.key.id(), "ascii_armor": r.key.armored}}},
	})
	check(t, err)

	const provider = "/v1/providers/ekssg/ekssg/"
	const downloadPath = provider + releaseVersion + "/download/" + runtime.GOOS + "/" + runtime.GOARCH
	return map[string][]byte{
		provider + "versions": versions,
		downloadPath:          download,
		"/" + zipName:         r.zip,
		"/" + sumsName:        r.sums,
		"/" + signatureName:   r.signature,
	}
}

func checksum(content []byte) string {
	return fmt.Sprintf("%x", sha256.Sum256(content))
}
