check "security_groups" {
  data "ekssg_audit" "this" {
    cluster       = module.eks.cluster_arn
    webhook_ports = [9443]
    depends_on    = [module.eks] # the ARN does not wait for the nodes
  }

  assert {
    condition     = data.ekssg_audit.this.ok
    error_message = data.ekssg_audit.this.summary
  }
}
