package main

import (
	"fmt"

	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
)

var normalizeWork = providerWork{
	title: "`normalize` with 20 rules of 500 aliases and 500 allowed values", steps: []step{plan},
	columns: []column{ratioColumn("Against Terraform's own"), timeColumn},
	ways: []rootModule{
		{"`terraform_data`", []string{"floor"}, withRules(`
data "floor_echo" "this" { id = "started" }
resource "terraform_data" "this" { input = local.rules }
`)},
		{"`ekssg_tags`", []string{"ekssg"}, withRules(`
resource "ekssg_tags" "this" {
  cluster        = "c0"
  cluster_groups = ["primary"]
  normalize      = local.rules
}
`)},
	},
}

func withRules(config string) func(*sandbox.Server) string {
	return lookup(config + fmt.Sprintf(`
locals {
  rules = { for r in range(%d) : "Key${r}" => {
    aliases = { for i in range(%[2]d) : "alias${i}" => "value${i}" }
    allowed = [for i in range(%[2]d) : "value${i}"]
  } }
}
`, 20, 500))
}
