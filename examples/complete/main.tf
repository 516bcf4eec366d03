# A private cluster from terraform-aws-modules/eks v21, wired, tagged and audited in one apply.

terraform {
  required_version = ">= 1.5.7"
  required_providers {
    aws   = { source = "hashicorp/aws", version = ">= 6.28" }
    ekssg = { source = "ekssg/ekssg" }
  }
}

variable "region" {
  description = "Where to build the cluster."
  type        = string
  default     = "eu-west-1"
}

provider "aws" {
  region = var.region
}

provider "ekssg" {
  region = var.region
}

locals {
  name = "shop"
}

module "eks" {
  source  = "terraform-aws-modules/eks/aws"
  version = "~> 21.19"

  name       = local.name
  vpc_id     = aws_vpc.this.id
  subnet_ids = aws_subnet.private[*].id

  endpoint_private_access = true
  endpoint_public_access  = false

  # ekssg_tags owns the primary group's tags.
  create_primary_security_group_tags = false

  addons = {
    vpc-cni                = { before_compute = true }
    eks-pod-identity-agent = { before_compute = true }
    kube-proxy             = {}
    coredns                = {}
  }

  eks_managed_node_groups = {
    general = { instance_types = ["m6i.large"], min_size = 1, desired_size = 2, max_size = 3 }
  }

  tags = { Environment = "Prod", Team = "payments" }
}

# This needs only the node group, not the cluster, so the rule is there long before the first node boots.
# Never add depends_on = [module.eks]: the module waits for nodes that cannot join without the rule.
resource "ekssg_endpoint_access" "nodes" {
  claim_name                = "${local.name}-nodes"
  cluster_groups            = []
  source_security_group_ids = [module.eks.node_security_group_id]
  vpc_endpoint_ids          = [for endpoint in aws_vpc_endpoint.interface : endpoint.id]
}

resource "ekssg_tags" "primary" {
  cluster              = module.eks.cluster_arn
  cluster_groups       = ["primary"]
  inherit_cluster_tags = true

  normalize = {
    Environment = { case = "lower", aliases = { prod = "production" }, fold_key = true }
  }
}

check "security_groups" {
  data "ekssg_audit" "this" {
    cluster    = module.eks.cluster_arn
    depends_on = [module.eks, ekssg_endpoint_access.nodes, ekssg_tags.primary]
  }

  assert {
    condition     = data.ekssg_audit.this.ok
    error_message = data.ekssg_audit.this.summary
  }
}
