resource "ekssg_endpoint_access" "this" {
  cluster                   = module.eks.cluster_arn
  cluster_groups            = ["primary"]
  source_security_group_ids = [module.eks.node_security_group_id] # what the module's nodes really carry
  services                  = ["ec2", "ecr.api", "ecr.dkr", "sts"]
}
