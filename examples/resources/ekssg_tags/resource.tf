# In module "eks", set create_primary_security_group_tags = false, or the two undo each other.
resource "ekssg_tags" "this" {
  cluster              = module.eks.cluster_arn
  cluster_groups       = ["primary"]
  inherit_cluster_tags = true
  tags                 = { CostCenter = "4711" }
  remove_keys          = ["karpenter.sh/discovery"]

  normalize = {
    Environment                  = { case = "lower", aliases = { prod = "production" }, fold_key = true }
    "kubernetes.io/cluster/shop" = { allowed = ["owned", "shared"], fallback = "owned" }
  }
}
