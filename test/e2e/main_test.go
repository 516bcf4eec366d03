// Package e2e tests all the objects together, through the built provider.
package e2e

import (
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

func TestMain(m *testing.M) { kit.Main(m) }
