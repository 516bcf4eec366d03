resource "ekssg_endpoint_access" "this" {
  cluster                   = "arn:aws:eks:us-east-1:111111111111:cluster/shop"
  cluster_groups            = ["primary"]
  source_security_group_ids = ["sg-070a669aa1ea647e9"]
  services                  = ["ecr.api", "sts"]
}
