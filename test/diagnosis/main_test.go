// Package diagnosis tests ekssg_connectivity, ekssg_audit and ekssg_dependencies.
package diagnosis

import (
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

func TestMain(m *testing.M) { kit.Main(m) }
