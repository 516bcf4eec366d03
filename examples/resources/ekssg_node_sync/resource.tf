resource "ekssg_node_sync" "this" {
  cluster = module.eks.cluster_arn

  # Runs in the apply that changes a launch template.
  triggers = { for name, group in module.eks.self_managed_node_groups : name => group.launch_template_latest_version }

  depends_on = [module.eks]
}
