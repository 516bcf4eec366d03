// Package lookups tests the provider block, and the lookups of a cluster's primary and additional groups.
package lookups

import (
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

func TestMain(m *testing.M) { kit.Main(m) }
