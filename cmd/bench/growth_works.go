package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
)

// axis is one way in which a module cluster grows. grow returns the audit's further arguments.
type axis struct {
	noun  string
	small int
	grow  func(s *sandbox.Server, c *sandbox.Module, size int) string
}

var axes = []axis{
	{"pools with groups of their own", 30, func(_ *sandbox.Server, c *sandbox.Module, size int) string {
		for i := range size {
			name := fmt.Sprint("pool", i)
			c.Managed(name, sandbox.PoolSpec{Nodes: 1, Groups: []string{c.Node, c.VPC.Group(name, nil)}})
		}
		return `required_tags = ["Team"]`
	}},
	{"strangers' groups", 250, func(s *sandbox.Server, c *sandbox.Module, size int) string {
		for i := range size {
			group := c.VPC.Group(fmt.Sprint("team", i), nil)
			s.AddRule(group, sandbox.Ingress("tcp", 5432, 5432, group))
			c.VPC.ServiceInterface(sandbox.RDS, sandbox.InterfaceSpec{Groups: []string{group}})
		}
		return ""
	}},
	{"rules on the nodes' group", 100, func(s *sandbox.Server, c *sandbox.Module, size int) string {
		for i := range size {
			s.AddRule(c.Node, sandbox.Ingress("tcp", 20000+2*i, 20000+2*i, []string{c.Additional, fmt.Sprintf("10.%d.%d.0/24", i/256, i%256)}[i%2]))
		}
		return ""
	}},
	{"subnets with a node and a route table each", 20, func(s *sandbox.Server, c *sandbox.Module, size int) string {
		var subnets []string
		for i := range size {
			subnets = append(subnets, c.VPC.Subnet(fmt.Sprintf("10.1.%d.0/24", i)))
			s.SetRoute(c.VPC.RouteTable(subnets[i]), sandbox.AnyIPv4, c.VPC.NAT.ID)
		}
		c.Managed("spread", sandbox.PoolSpec{Nodes: size, Groups: []string{c.Node}, Subnets: subnets})
		return ""
	}},
	{"flows, half of them blocked by mistake", 20, func(_ *sandbox.Server, c *sandbox.Module, size int) string {
		var flows strings.Builder
		for i := range size {
			group := c.VPC.Group(fmt.Sprint("db", i), nil)
			c.VPC.ServiceInterface(sandbox.RDS, sandbox.InterfaceSpec{Groups: []string{group}})
			fmt.Fprintf(&flows, "db%d = { from = [\"pools\"], to = [%q], port = %d, expect = %q }\n", i, group, 5000+i, []string{"allowed", "blocked"}[i%2])
		}
		return "flows = {\n" + flows.String() + "}"
	}},
	{"targets of 10 load balancers", 1000, func(s *sandbox.Server, c *sandbox.Module, size int) string {
		const balancers = 10
		nodes := c.Managed("targets", sandbox.PoolSpec{Nodes: size / balancers, Groups: []string{c.Node}}).Nodes
		for i := range balancers {
			spec := sandbox.ExposeSpec{TargetsGroup: c.Node, Port: 8080 + i}
			for _, node := range nodes {
				spec.Targets = append(spec.Targets, sandbox.Target{ID: s.InterfaceAddress(node.ID).String()})
			}
			c.Expose(fmt.Sprint("web", i), spec)
		}
		return ""
	}},
}

// measureGrowth audits each axis at two sizes, ten times apart.
func measureGrowth(ctx context.Context, r *rig, runs int) ([]table, error) {
	var tables []table
	for _, a := range axes {
		work := providerWork{
			title: "`ekssg_audit` by the number of " + a.noun, steps: []step{plan},
			columns: []column{callsColumn, cpuColumn, cpuRatioColumn, peakColumn}, ways: []rootModule{a.at(a.small), a.at(10 * a.small)},
		}
		more, err := work.measure(ctx, r, runs)
		if err != nil {
			return nil, err
		}
		tables = append(tables, more...)
	}
	return tables, nil
}

var cpuRatioColumn = column{"CPU against the smaller", func(s, first sample) string { return fmt.Sprintf("%.1fx", s.cpu.Seconds()/first.cpu.Seconds()) }}

func (a axis) at(size int) rootModule {
	return rootModule{name: fmt.Sprint(size), providers: []string{"ekssg"}, build: func(s *sandbox.Server) string {
		c := s.VPC(sandbox.VPCSpec{}).ModuleCluster("grown", sandbox.ClusterSpec{PublicAccess: true})
		c.Managed("system", sandbox.PoolSpec{Nodes: 3, Groups: []string{c.Node}})
		return fmt.Sprintf("data \"ekssg_audit\" \"this\" {\ncluster = %q\n%s\n}\n", c.Name, a.grow(s, c, size))
	}}
}
