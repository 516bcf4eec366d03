# A private cluster from terraform-aws-modules/eks v21, wired, tagged and audited in one apply, and gone in one destroy.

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

variable "tags" {
  description = "Tags for the cluster and what belongs to it."
  type        = map(string)
  default     = { Environment = "Prod", Team = "payments" }
}

provider "aws" {
  region = var.region
}

provider "ekssg" {
  region = var.region
}

locals {
  name = "shop"

  # ekssg_access opens these, and the audit checks them.
  flows = {
    database = { from = ["pools"], to = [aws_security_group.database.id], port = 5432 }
    runner   = { from = [aws_subnet.runners.cidr_block], to = ["control_plane"], port = 443 }
    webhook  = { from = ["control_plane"], to = ["pools"], port = 10260 }
  }

  # As triggers, these make the rules follow a new or changed node group in the same apply.
  node_templates = { for name, group in module.eks.eks_managed_node_groups : name => group.launch_template_latest_version }
}

# On destroy, this removes what the cluster leaves in the VPC. The module takes its subnets from here,
# so that it runs after the cluster is gone and before the groups and subnets go.
resource "ekssg_cleanup" "this" {
  cluster_name          = local.name
  subnet_ids            = aws_subnet.private[*].id
  security_group_ids    = [module.eks.node_security_group_id, module.eks.cluster_security_group_id]
  delete_load_balancers = true
}

module "eks" {
  source  = "terraform-aws-modules/eks/aws"
  version = "~> 21.19"

  name               = local.name
  kubernetes_version = "1.34"
  vpc_id             = aws_vpc.this.id
  subnet_ids         = ekssg_cleanup.this.subnet_ids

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

  tags = var.tags
}

# This needs only the nodes' security group, not the cluster, so the rule is there long before the first node boots.
# Never add depends_on = [module.eks]: the module waits for nodes that cannot join without the rule.
resource "ekssg_endpoint_access" "nodes" {
  claim_name                = "${local.name}-nodes"
  cluster_groups            = []
  source_security_group_ids = [module.eks.node_security_group_id]
  vpc_endpoint_ids          = [for endpoint in aws_vpc_endpoint.interface : endpoint.id]
}

resource "ekssg_access" "this" {
  cluster    = module.eks.cluster_arn
  flows      = local.flows
  triggers   = local.node_templates
  depends_on = [module.eks] # the ARN does not wait for the nodes
}

# This keeps what other groups admit from the control plane, so it comes after the webhook's rule.
resource "ekssg_egress" "this" {
  cluster    = module.eks.cluster_arn
  triggers   = local.node_templates
  depends_on = [ekssg_access.this, ekssg_endpoint_access.nodes, aws_vpc_endpoint.s3]
}

resource "ekssg_tags" "primary" {
  cluster              = module.eks.cluster_arn
  cluster_groups       = ["primary"]
  inherit_cluster_tags = true
  triggers             = var.tags # so that a change to them arrives in the same apply

  normalize = {
    Environment = { case = "lower", aliases = { prod = "production" }, fold_key = true }
  }
}

data "ekssg_primary_security_group" "this" {
  cluster    = module.eks.cluster_arn
  depends_on = [ekssg_tags.primary] # so that it shows the tags as they end up
}

data "ekssg_additional_security_groups" "this" {
  cluster = module.eks.cluster_arn
}

output "primary_group" {
  description = "The group that EKS created."
  value       = { id = data.ekssg_primary_security_group.this.id, environment = lookup(data.ekssg_primary_security_group.this.tags, "Environment", null) }
}

output "additional_groups" {
  description = "The names of the groups that the module gave the cluster, by ID."
  value       = { for id, group in data.ekssg_additional_security_groups.this.groups : id => group.name }
}

check "security_groups" {
  data "ekssg_audit" "this" {
    cluster    = module.eks.cluster_arn
    flows      = local.flows
    depends_on = [ekssg_egress.this, ekssg_tags.primary]
  }

  assert {
    condition     = data.ekssg_audit.this.ok
    error_message = data.ekssg_audit.this.summary
  }
}
