data "ekssg_node_security_groups" "this" {
  cluster    = module.eks.cluster_arn
  depends_on = [module.eks] # the ARN does not wait for the nodes
}

output "why_nodes_have_the_primary" {
  value = { for key, pool in data.ekssg_node_security_groups.this.pools : key => pool.primary_reason if pool.primary_attached }
}
