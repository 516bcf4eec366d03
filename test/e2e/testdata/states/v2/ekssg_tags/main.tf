resource "ekssg_tags" "this" {
  cluster              = "arn:aws:eks:us-east-1:111111111111:cluster/shop"
  cluster_groups       = ["primary", "additional"]
  inherit_cluster_tags = true
  tags                 = { CostCenter = "4711" }
  remove_keys          = ["Obsolete"]
  normalize = {
    Environment = { case = "lower", aliases = { prod = "production" }, fold_key = true }
  }
}
