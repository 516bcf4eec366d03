data "ekssg_exposure" "ssh" {
  cluster = module.eks.cluster_arn
  place   = "pools"
  port    = 22

  depends_on = [module.eks] # the ARN does not wait for the nodes
}

output "who_reaches_ssh" {
  value = data.ekssg_exposure.ssh.peers[*].place
}

output "rules_that_can_go" {
  value = [for rule in data.ekssg_exposure.ssh.rules : rule.id if contains(["redundant", "unused"], rule.verdict)]
}
