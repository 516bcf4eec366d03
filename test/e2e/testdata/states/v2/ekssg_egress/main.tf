resource "ekssg_egress" "this" {
  cluster = "arn:aws:eks:us-east-1:111111111111:cluster/shop"
  keep    = { https = { to = ["internet"], port = 443 } }
}
