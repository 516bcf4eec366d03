package engine

import (
	"fmt"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

func TestPlanWordsARefusalAsTheApplyDoes(t *testing.T) {
	var op Op
	op.WarnIfApplyWouldFail(fmt.Errorf("reading the databases: %w", topology.Problemf("Name its group", "Give its ID.")))
	if len(op.Warnings) != 1 || op.Warnings[0].Detail != "Name its group: Give its ID." {
		t.Errorf("the warnings are %v", op.Warnings)
	}
}
