//go:build acceptance

// Package moto runs the moto emulator on loopback, behind a proxy that adds
// what EKS and Auto Scaling do in EC2 and moto does not. The proxy works
// through moto's own API, and shares no code with the sandbox or the provider.
package moto

import (
	"context"
	"errors"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/ekssg/terraform-provider-ekssg/internal/harness"
	"github.com/ekssg/terraform-provider-ekssg/test/acceptance/account"
)

const (
	region       = "us-west-2"
	accessKey    = "moto"
	startTimeout = 2 * time.Minute
)

// Server is an empty account.
type Server struct {
	// Account goes through the proxy, as Terraform does.
	Account *account.Account
	url     string
	proxy   *proxy
}

// Start runs a moto of its own for the test. env is the environment to run it in.
func Start(t *testing.T, env []string) *Server {
	t.Helper()
	upstream, err := launch(t, env)
	if err != nil {
		t.Fatal("starting moto: ", err)
	}
	p := newProxy(upstream, t.Errorf)
	front := httptest.NewServer(p)
	t.Cleanup(front.Close)
	return &Server{Account: accountAt(front.URL), url: front.URL, proxy: p}
}

// Env returns the settings that send both providers here, for every service.
func (s *Server) Env() []string {
	return []string{"AWS_ENDPOINT_URL=" + s.url, "AWS_REGION=" + region, "AWS_ACCESS_KEY_ID=" + accessKey, "AWS_SECRET_ACCESS_KEY=" + accessKey}
}

// Calls returns the parameters of every EC2, Auto Scaling, IAM and STS call so far, oldest first.
func (s *Server) Calls() []url.Values {
	s.proxy.mu.Lock()
	defer s.proxy.mu.Unlock()
	return slices.Clone(s.proxy.calls)
}

func accountAt(endpoint string) *account.Account {
	return account.New(aws.Config{
		Region: region, BaseEndpoint: &endpoint,
		Credentials: aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
			return aws.Credentials{AccessKeyID: accessKey, SecretAccessKey: accessKey}, nil
		}),
	})
}

var listening = regexp.MustCompile(`Running on (http://127\.0\.0\.1:\d+)\s`)

// launch lets moto choose its port, and reads that from its log.
func launch(t *testing.T, env []string) (*url.URL, error) {
	program, err := harness.Tool(t.Context(), "moto")
	if err != nil {
		return nil, err
	}
	log, err := os.Create(filepath.Join(t.TempDir(), "moto.log"))
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd := exec.Command(program, "--host", "127.0.0.1", "--port", "0")
	cmd.Env = append(slices.Clone(env), "MOTO_IAM_LOAD_MANAGED_POLICIES=true", "MOTO_EC2_LOAD_DEFAULT_AMIS=false")
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait() // It only ever ends by being killed, or by a failure that its log explains.
		close(exited)
	}()
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		<-exited
	})

	deadline := time.After(startTimeout)
	for failed := false; ; {
		text, err := os.ReadFile(log.Name())
		if err != nil {
			return nil, err
		}
		if match := listening.FindSubmatch(text); match != nil {
			return url.Parse(string(match[1]))
		}
		if failed {
			return nil, errors.New("it did not start listening:\n" + string(text))
		}
		select {
		case <-exited:
			failed = true
		case <-deadline:
			failed = true
		case <-time.After(100 * time.Millisecond):
		}
	}
}
