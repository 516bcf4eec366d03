data "ekssg_additional_security_groups" "this" {
  cluster = module.eks.cluster_arn
}

output "additional_group_names" {
  value = { for id, group in data.ekssg_additional_security_groups.this.groups : id => group.name }
}
