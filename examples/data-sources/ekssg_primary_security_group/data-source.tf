data "ekssg_primary_security_group" "this" {
  cluster = module.eks.cluster_arn
}

output "primary_group" {
  value = data.ekssg_primary_security_group.this.id
}
