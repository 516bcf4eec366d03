package kit

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
)

// warnings collects what terraform-plugin-testing has no way to check.
type warnings struct {
	mu   sync.Mutex
	seen []string
}

func (w *warnings) add(diagnostics []*tfprotov6.Diagnostic) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, d := range diagnostics {
		if text := d.Summary + ": " + d.Detail; d.Severity == tfprotov6.DiagnosticSeverityWarning && !slices.Contains(w.seen, text) {
			w.seen = append(w.seen, text)
		}
	}
}

// Warnings returns the distinct warnings since ResetWarnings, each as "summary: detail".
func (c *Case) Warnings() []string {
	c.warnings.mu.Lock()
	defer c.warnings.mu.Unlock()
	return slices.Clone(c.warnings.seen)
}

// ResetWarnings forgets the warnings so far.
func (c *Case) ResetWarnings() {
	c.warnings.mu.Lock()
	defer c.warnings.mu.Unlock()
	c.warnings.seen = nil
}

// Warned reports whether one warning has all the phrases, in order.
func (c *Case) Warned(phrases ...string) bool {
	return slices.ContainsFunc(c.Warnings(), Phrases(phrases...).MatchString)
}

// WantWarning fails the test unless Warned.
func (c *Case) WantWarning(phrases ...string) {
	c.t.Helper()
	if !c.Warned(phrases...) {
		c.t.Errorf("no warning has %q; got:\n%s", phrases, strings.Join(c.Warnings(), "\n"))
	}
}

// recorder passes on the calls that can warn. The framework's server always returns a response.
type recorder struct {
	tfprotov6.ProviderServer
	to *warnings
}

func (r recorder) ConfigureProvider(ctx context.Context, req *tfprotov6.ConfigureProviderRequest) (*tfprotov6.ConfigureProviderResponse, error) {
	resp, err := r.ProviderServer.ConfigureProvider(ctx, req)
	r.to.add(resp.Diagnostics)
	return resp, err
}

func (r recorder) ReadDataSource(ctx context.Context, req *tfprotov6.ReadDataSourceRequest) (*tfprotov6.ReadDataSourceResponse, error) {
	resp, err := r.ProviderServer.ReadDataSource(ctx, req)
	r.to.add(resp.Diagnostics)
	return resp, err
}

func (r recorder) ReadResource(ctx context.Context, req *tfprotov6.ReadResourceRequest) (*tfprotov6.ReadResourceResponse, error) {
	resp, err := r.ProviderServer.ReadResource(ctx, req)
	r.to.add(resp.Diagnostics)
	return resp, err
}

func (r recorder) PlanResourceChange(ctx context.Context, req *tfprotov6.PlanResourceChangeRequest) (*tfprotov6.PlanResourceChangeResponse, error) {
	resp, err := r.ProviderServer.PlanResourceChange(ctx, req)
	r.to.add(resp.Diagnostics)
	return resp, err
}

func (r recorder) ApplyResourceChange(ctx context.Context, req *tfprotov6.ApplyResourceChangeRequest) (*tfprotov6.ApplyResourceChangeResponse, error) {
	resp, err := r.ProviderServer.ApplyResourceChange(ctx, req)
	r.to.add(resp.Diagnostics)
	return resp, err
}
