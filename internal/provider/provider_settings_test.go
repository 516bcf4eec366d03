package provider

import (
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/types"
)

// These arguments have no effect that a server on loopback can observe.
func TestTransportArgumentsReachTheSettings(t *testing.T) {
	t.Parallel()
	var diags diag.Diagnostics
	m := providerModel{FIPS: new(true), DualStack: new(false), RetryMode: types.StringValue(" Adaptive ")}
	if s := m.settings(&diags); len(diags) > 0 || s.FIPS != m.FIPS || s.DualStack != m.DualStack || s.RetryMode != "adaptive" {
		t.Errorf("got %+v, %v", s, diags)
	}
}
