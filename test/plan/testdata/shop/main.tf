# A cluster of plain resources. var.edit names one change that a pull request might make, and ../plans holds the plan of each.

terraform {
  required_providers {
    aws = { source = "hashicorp/aws" }
  }
}

variable "edit" { default = "" }

variable "partner" {
  default   = { cidr = "198.51.100.128/29", name = "Initech tunnel", port = 41873 }
  sensitive = true
}

locals {
  role = "arn:aws:iam::123456789012:role/shop"
  tag  = { "kubernetes.io/cluster/shop" = "owned" }

  egress = var.edit == "inline_egress_narrowed" ? [aws_vpc.this.cidr_block] : ["0.0.0.0/0"]
}

resource "aws_security_group" "control" {
  name   = "control"
  vpc_id = aws_vpc.this.id
}

resource "aws_security_group_rule" "api" {
  security_group_id = aws_security_group.control.id
  type              = "ingress"
  protocol          = "tcp"
  from_port         = 443
  to_port           = 443
  cidr_blocks       = concat(aws_subnet.private[*].cidr_block, var.edit == "one_more_range" ? [aws_subnet.public.cidr_block] : [])
}

resource "aws_security_group" "nodes" {
  name   = var.edit == "group_renamed" ? "workers" : "nodes"
  vpc_id = aws_vpc.this.id
  tags   = merge(local.tag, var.edit == "group_tagged" ? { Team = "billing" } : {})

  ingress {
    protocol  = "-1"
    from_port = 0
    to_port   = 0
    self      = true
  }

  dynamic "ingress" {
    for_each = { 10250 = aws_security_group.control.id, 30080 = aws_security_group.balancer.id }
    content {
      protocol        = "tcp"
      from_port       = ingress.key
      to_port         = ingress.key
      security_groups = [ingress.value]
    }
  }

  egress {
    protocol    = "-1"
    from_port   = 0
    to_port     = 0
    cidr_blocks = local.egress
  }

  lifecycle {
    create_before_destroy = true
  }
}

resource "aws_security_group" "spare" {
  name   = "spare"
  vpc_id = aws_vpc.this.id
}

resource "aws_security_group" "partner" {
  count  = var.edit == "secrets" ? 1 : 0
  name   = var.partner.name
  vpc_id = aws_vpc.this.id
  tags   = local.tag

  ingress {
    protocol    = "tcp"
    from_port   = var.partner.port
    to_port     = var.partner.port
    cidr_blocks = [var.partner.cidr, "0.0.0.0/0"]
    description = var.partner.name
  }

  # Otherwise Terraform would delete the group before it takes it off the nodes.
  lifecycle {
    create_before_destroy = true
  }
}

resource "aws_eks_cluster" "this" {
  name     = "shop"
  role_arn = local.role
  version  = "1.34"

  vpc_config {
    subnet_ids              = aws_subnet.private[*].id
    security_group_ids      = [aws_security_group.control.id]
    endpoint_private_access = !contains(["allow_list_late", "secrets"], var.edit)
    public_access_cidrs = (
      var.edit == "allow_list_late" ? ["${data.aws_eip.late[0].public_ip}/32"] :
      var.edit == "secrets" ? [var.partner.cidr] : ["0.0.0.0/0"]
    )
  }
}

module "pool" {
  source = "./pool"
  for_each = merge(
    { general = concat([aws_security_group.nodes.id], aws_security_group.partner[*].id) },
    var.edit == "pool_without_rules" ? { batch = [aws_security_group.spare.id] } : {},
    var.edit == "pool_like_the_first" ? { batch = [aws_security_group.nodes.id] } : {},
  )

  name    = each.key
  cluster = { name = aws_eks_cluster.this.id, role = local.role }
  subnets = aws_subnet.private
  groups  = each.value
}

resource "aws_eks_fargate_profile" "public" {
  count                  = var.edit == "fargate_without_nat" ? 1 : 0
  cluster_name           = aws_eks_cluster.this.name
  fargate_profile_name   = "jobs"
  pod_execution_role_arn = local.role
  subnet_ids             = [aws_subnet.spare.id]

  selector {
    namespace = "jobs"
  }
}

resource "aws_launch_template" "legacy" {
  name_prefix            = "legacy-"
  image_id               = "ami-12345678"
  instance_type          = "t3.medium"
  vpc_security_group_ids = [var.edit == "latest_template_regrouped" ? aws_security_group.spare.id : aws_security_group.nodes.id]
}

resource "aws_autoscaling_group" "legacy" {
  name                      = "legacy"
  min_size                  = 1
  max_size                  = 1
  vpc_zone_identifier       = [aws_subnet.private[0].id]
  target_group_arns         = [aws_lb_target_group.web.arn]
  wait_for_capacity_timeout = "0"

  launch_template {
    id      = aws_launch_template.legacy.id
    version = "$Latest"
  }

  dynamic "tag" {
    for_each = local.tag
    content {
      key                 = tag.key
      value               = tag.value
      propagate_at_launch = true
    }
  }
}

output "built" {
  value = { vpc = aws_vpc.this.id, subnets = aws_subnet.private[*].id }
}
