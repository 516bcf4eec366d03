# Puts the primary group on an endpoint, instead of adding a rule to the endpoint's own group.

terraform {
  required_providers {
    aws   = { source = "hashicorp/aws", version = ">= 6.0" }
    ekssg = { source = "ekssg/ekssg" }
  }
}

variable "cluster" {
  description = "The cluster's ARN."
  type        = string
}

variable "subnet_ids" {
  description = "Subnets for the endpoint."
  type        = list(string)
}

data "aws_region" "this" {}

data "ekssg_primary_security_group" "this" {
  cluster = var.cluster
}

resource "aws_vpc_endpoint" "sts" {
  vpc_id              = data.ekssg_primary_security_group.this.vpc_id
  service_name        = "com.amazonaws.${data.aws_region.this.region}.sts"
  vpc_endpoint_type   = "Interface"
  private_dns_enabled = true
  subnet_ids          = var.subnet_ids
  security_group_ids  = [data.ekssg_primary_security_group.this.id]
}
