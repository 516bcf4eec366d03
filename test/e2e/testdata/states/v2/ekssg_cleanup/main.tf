resource "ekssg_cleanup" "this" {
  cluster_name       = "shop"
  subnet_ids         = ["subnet-02a94fcba9e2ba360"]
  security_group_ids = ["sg-070a669aa1ea647e9", "sg-0e85cc95b82e6ab5e"]
}
