# Reads everything about one cluster's security groups and writes nothing.
# Credentials come from the environment: terraform apply -var cluster=arn:aws:eks:...

terraform {
  required_version = ">= 1.5"
  required_providers {
    ekssg = { source = "ekssg/ekssg" }
  }
}

variable "cluster" {
  description = "The cluster's ARN."
  type        = string
}

data "ekssg_primary_security_group" "this" {
  cluster = var.cluster
}

data "ekssg_additional_security_groups" "this" {
  cluster = var.cluster
}

data "ekssg_node_security_groups" "this" {
  cluster = var.cluster
}

data "ekssg_connectivity" "this" {
  cluster = var.cluster
}

data "ekssg_audit" "this" {
  cluster = var.cluster
}

output "groups" {
  value = merge(
    {
      primary    = [data.ekssg_primary_security_group.this.id]
      additional = data.ekssg_additional_security_groups.this.ids
    },
    { for key, pool in data.ekssg_node_security_groups.this.pools : key => pool.actual_ids },
  )
}

output "findings" {
  value = data.ekssg_audit.this.findings
}

output "diagram" {
  value = data.ekssg_connectivity.this.diagram
}
