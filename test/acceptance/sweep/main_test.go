//go:build acceptance

package main

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/test/acceptance/account"
)

func TestSweepMakesNoCallWithoutTheOptIn(t *testing.T) {
	endpoint := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("the sweeper sent %s %s", r.Method, r.URL)
		w.WriteHeader(http.StatusForbidden)
	}))
	defer endpoint.Close()
	// Should the guard ever break, the sweeper must find this server and not the user's account.
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL": endpoint.URL, "AWS_REGION": "us-west-2", "AWS_PROFILE": "", "AWS_EC2_METADATA_DISABLED": "true",
		"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test", "AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
	} {
		t.Setenv(name, value)
	}
	for _, value := range []string{"", "0", "false"} {
		t.Setenv(account.OptIn, value)
		if err := run(t.Context(), io.Discard); !errors.Is(err, account.ErrNoOptIn) {
			t.Errorf("with %s=%q: got %v, want a refusal", account.OptIn, value, err)
		}
	}
}
