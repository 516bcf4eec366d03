resource "ekssg_access" "this" {
  cluster = "arn:aws:eks:us-east-1:111111111111:cluster/shop"
  flows   = { runner = { from = ["10.20.0.0/24"], to = ["control_plane"], port = 443 } }
}
