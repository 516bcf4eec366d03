// Package plan tests ekssg plan. Its plans were saved from the root in testdata/shop by the acceptance tests, which also
// apply them.
package plan

// Edit is one value of var.edit in testdata/shop, with the verdict that its plan must get.
type Edit struct {
	Name string
	Exit int
	// Errors and Warnings are the codes that it introduces, and CausedBy the causes of those that decide the exit code.
	Errors, Warnings, CausedBy []string
	// Unjudged are addresses.
	Unjudged []string
	// Unapplied says why the acceptance tests do not apply the plan, if they do not.
	Unapplied string
}

func blocks(name string, causes ...string) Edit {
	return Edit{Name: name, Exit: 1, Errors: []string{"blocked_path"}, CausedBy: causes}
}

func (e Edit) unapplied(why string) Edit {
	e.Unapplied = why
	return e
}

// Edits has each harmful edit beside a harmless one of the same kind.
var Edits = []Edit{
	blocks("inline_egress_narrowed", "aws_security_group.nodes"),
	{Name: "group_tagged"},
	{Name: "one_more_range", Warnings: []string{"apply_gap"}, CausedBy: []string{"aws_security_group_rule.api"}},
	blocks("pool_without_rules", `module.pool["batch"].aws_eks_node_group.this`),
	{Name: "pool_like_the_first"},
	blocks("latest_template_regrouped", "aws_launch_template.legacy"),
	blocks("fargate_without_nat", "aws_eks_fargate_profile.public[0]"),
	blocks("inline_route_narrowed", "aws_route_table.public"),
	blocks("route_removed", `aws_route.nat["default"]`),
	blocks("table_swapped", "aws_route_table_association.private[1]"),
	blocks("nat_in_private_subnet", "aws_nat_gateway.this").unapplied("moto keeps the address of a deleted gateway taken"),
	blocks("acl_entries", `aws_network_acl_rule.deny["dns"]`),
	blocks("endpoint_admits_nobody", "aws_security_group.endpoints[0]", "aws_vpc_endpoint.ecr[0]"),
	{Name: "endpoint_admits_list"},
	blocks("health_port_moved", "aws_lb_target_group.web"),
	{Name: "stranger_rule_late"},
	{Name: "default_acl_adopted"},
	blocks("default_acl_emptied", "aws_default_network_acl.this[0]").unapplied("its destruction does not put the entries back"),
	blocks("group_renamed", "aws_security_group.nodes").unapplied("the self-managed nodes keep the old group, so the apply cannot delete it"),
	{
		Name: "route_renamed", Exit: 1, Errors: []string{"apply_conflict"}, CausedBy: []string{`aws_route.nat["default"]`, `aws_route.nat["out"]`},
		Unapplied: "its outcome is a matter of chance",
	},
	{Name: "allow_list_late", Exit: 2, Unjudged: []string{"aws_eks_cluster.this"}, Unapplied: "the provider fails on the value that the plan hid"},
	{
		Name: "secrets", Exit: 1, Errors: []string{"ambiguous_cluster_tag", "blocked_path"}, Warnings: []string{"open_ingress"},
		CausedBy: []string{"aws_eks_cluster.this", `module.pool["general"].aws_eks_node_group.this`, `module.pool["general"].aws_launch_template.this`},
	},
}
