// Package tags tests ekssg_tags: through Terraform, and the finer points of its workflow directly against the sandbox.
package tags

import (
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

func TestMain(m *testing.M) { kit.Main(m) }
