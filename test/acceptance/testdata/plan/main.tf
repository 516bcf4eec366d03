# The module with one managed node group behind a NAT gateway. Each variable is an edit that a pull request might make.

terraform {
  required_providers {
    aws = { source = "hashicorp/aws" }
  }
}

variable "region" { type = string }
variable "recommended_rules" { default = true }
variable "equal_rules" { default = false }
variable "attach_primary" { default = false }
variable "nat_route" { default = true }
variable "deny_between_subnets" { default = false }
variable "deny_late_range" { default = false }
variable "private_access" { default = true }
variable "allow_nat" { default = false }
variable "open_ssh" { default = false }
variable "secret_rule" { default = false }
variable "second_pool" { default = false }
variable "team" { default = "payments" }
variable "node_group_name" { default = "shop-node" }

variable "office" {
  default   = "203.0.113.64/27"
  sensitive = true
}

variable "partner" {
  default   = { cidr = "198.51.100.128/29", description = "Tunnel of Initech" }
  sensitive = true
}

provider "aws" {
  region = var.region
}

module "eks" {
  source  = "terraform-aws-modules/eks/aws"
  version = "~> 21.19"

  name               = "shop"
  kubernetes_version = "1.34"
  vpc_id             = aws_vpc.this.id
  subnet_ids         = aws_subnet.private[*].id

  endpoint_private_access      = var.private_access
  endpoint_public_access       = true
  endpoint_public_access_cidrs = concat([var.office], var.allow_nat ? ["${aws_eip.nat.public_ip}/32"] : [])

  node_security_group_name                     = var.node_group_name
  node_security_group_enable_recommended_rules = var.recommended_rules

  # These cost time and have no bearing on the network.
  create_kms_key              = false
  encryption_config           = null
  create_cloudwatch_log_group = false
  enable_irsa                 = false

  addons = { coredns = {} }

  eks_managed_node_groups = {
    for name in concat(["general"], var.second_pool ? ["batch"] : []) : name => {
      min_size                              = 1
      desired_size                          = 2
      max_size                              = 3
      attach_cluster_primary_security_group = var.attach_primary
    }
  }

  tags = { Team = var.team }

}

resource "aws_vpc_security_group_egress_rule" "all" {
  count             = var.equal_rules ? 1 : 0
  security_group_id = module.eks.node_security_group_id
  ip_protocol       = "-1"
  cidr_ipv4         = "0.0.0.0/0"
}

resource "aws_vpc_security_group_ingress_rule" "high_ports" {
  count                        = var.equal_rules ? 1 : 0
  security_group_id            = module.eks.node_security_group_id
  referenced_security_group_id = module.eks.node_security_group_id
  ip_protocol                  = "tcp"
  from_port                    = 1025
  to_port                      = 65535
}

resource "aws_vpc_security_group_ingress_rule" "ssh" {
  count             = var.open_ssh ? 1 : 0
  security_group_id = module.eks.node_security_group_id
  ip_protocol       = "tcp"
  from_port         = 22
  to_port           = 22
  cidr_ipv4         = "0.0.0.0/0"
}

resource "aws_security_group_rule" "partner" {
  count             = var.secret_rule ? 1 : 0
  security_group_id = module.eks.node_security_group_id
  type              = "ingress"
  protocol          = "tcp"
  from_port         = 8080
  to_port           = 8080
  cidr_blocks       = [var.partner.cidr]
  description       = var.partner.description
}
