// Package nodes tests the lookup of the nodes' groups, and ekssg_node_sync.
package nodes

import (
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

func TestMain(m *testing.M) { kit.Main(m) }
