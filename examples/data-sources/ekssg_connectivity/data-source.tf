data "ekssg_connectivity" "this" {
  cluster       = module.eks.cluster_arn
  webhook_ports = [9443]

  destinations = {
    database = { security_group_ids = ["sg-0123456789abcdef0"], port = 5432 }
  }

  depends_on = [module.eks] # the ARN does not wait for the nodes
}

output "missing_rules" {
  value = distinct(flatten(data.ekssg_connectivity.this.paths[*].missing_rules))
}

output "diagram" {
  value = data.ekssg_connectivity.this.diagram
}
