package kit

import (
	"context"
	"flag"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime/debug"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/harness"
)

// testsAtOnce is well above the number of cores, because a test that drives Terraform waits in real time.
const testsAtOnce = "16"

// shared is set by Main before any test runs.
var shared *harness.Harness

// Main is the whole of a test package's TestMain.
func Main(m *testing.M) {
	// Tests make much garbage and keep little, so memory is a cheap way to save CPU.
	debug.SetGCPercent(400)
	os.Exit(harness.Main(m, func(_ context.Context, h *harness.Harness) error {
		shared = h
		// A client that overlooks its endpoint fails here, and stays on this machine. The server ends with the process.
		stray := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, "the test set no endpoint for this service", http.StatusBadRequest)
		}))
		if err := os.Setenv("AWS_ENDPOINT_URL", stray.URL); err != nil {
			return err
		}
		// The framework would otherwise write a trace line for each value in a plan.
		for _, name := range []string{"TF_LOG_SDK", "TF_LOG_SDK_FRAMEWORK", "TF_LOG_PROVIDER_EKSSG"} {
			if err := os.Setenv(name, "off"); err != nil {
				return err
			}
		}
		// The command line is parsed later, so -parallel still wins.
		return flag.Set("test.parallel", testsAtOnce)
	}))
}
