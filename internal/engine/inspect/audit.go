package inspect

import (
	"context"

	"github.com/ekssg/terraform-provider-ekssg/internal/audit"
	"github.com/ekssg/terraform-provider-ekssg/internal/engine"
)

// Audit reads a cluster and judges it. A call that AWS denies is a finding, not an error.
func Audit(ctx context.Context, op *engine.Op, target engine.Target, options audit.Options) (audit.Report, error) {
	survey, err := Survey(ctx, op, target, options.NamedIDs())
	if err != nil {
		return audit.Report{}, err
	}
	return audit.Run(ctx, *survey, options)
}
