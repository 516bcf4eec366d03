package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
)

// measureRules plans ekssg_access and ekssg_egress at two sizes, ten times apart.
func measureRules(ctx context.Context, r *rig, runs int) ([]table, error) {
	const small = 20
	return providerWork{
		title: "`ekssg_access` and `ekssg_egress` by the number of pools and flows", steps: []step{plan},
		columns: []column{callsColumn, cpuColumn, cpuRatioColumn, peakColumn}, ways: []rootModule{wired(small), wired(10 * small)},
	}.measure(ctx, r, runs)
}

// wired has pools that depend on the primary's egress and admit the VPC, and a flow from each to a database.
func wired(size int) rootModule {
	return rootModule{name: fmt.Sprint(size), providers: []string{"ekssg"}, build: func(s *sandbox.Server) string {
		c := s.VPC(sandbox.VPCSpec{}).Cluster("wired", sandbox.ClusterSpec{})
		var flows strings.Builder
		for i := range size {
			name := fmt.Sprint("pool", i)
			own, db := c.VPC.Group(name, nil), c.VPC.Group(name+"-db", nil)
			s.ClearRules(own)
			s.AddRule(own, sandbox.Ingress("tcp", 22, 22, c.VPC.CIDR))
			c.Managed(name, sandbox.PoolSpec{Nodes: 1, Groups: []string{c.Primary, own}})
			fmt.Fprintf(&flows, "%s = { from = [\"managed/%[1]s\"], to = [%q], port = 5432 }\n", name, db)
		}
		return fmt.Sprintf(wiredConfig, c.Name, flows.String())
	}}
}

const wiredConfig = `
resource "ekssg_access" "this" {
  cluster = %[1]q
  flows = {
%[2]s  }
}

resource "ekssg_egress" "this" {
  cluster = %[1]q
  keep    = { https = { to = ["internet"], port = 443 } }
}
`
