resource "ekssg_node_sync" "this" {
  cluster = "arn:aws:eks:us-east-1:111111111111:cluster/shop"
}
