// Package endpoints tests ekssg_endpoint_access: through Terraform, and through
// package workflow where a test needs many operations or an exact interleaving.
package endpoints

import (
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

func TestMain(m *testing.M) { kit.Main(m) }
