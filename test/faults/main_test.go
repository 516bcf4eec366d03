// Package faults runs every object against an AWS that fails, lags, throttles
// and hangs, and under a Terraform that is interrupted or killed.
package faults

import (
	"runtime/debug"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

func TestMain(m *testing.M) {
	// The trials make much garbage and keep little, so memory is a cheap way to save CPU.
	debug.SetGCPercent(400)
	kit.Main(m)
}
