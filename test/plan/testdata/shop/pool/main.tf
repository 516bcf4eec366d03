variable "name" { type = string }
variable "groups" { type = list(string) }
variable "subnets" { type = list(object({ id = string })) }

variable "cluster" {
  type = object({ name = string, role = string, size = optional(number, 2) })
}

resource "aws_launch_template" "this" {
  name_prefix            = "${var.name}-"
  vpc_security_group_ids = compact(distinct(var.groups))
}

resource "aws_eks_node_group" "this" {
  cluster_name    = var.cluster.name
  node_group_name = var.name
  node_role_arn   = var.cluster.role
  subnet_ids      = [for subnet in var.subnets : subnet.id]

  launch_template {
    id      = aws_launch_template.this.id
    version = aws_launch_template.this.latest_version
  }

  scaling_config {
    min_size     = var.cluster.size
    max_size     = var.cluster.size
    desired_size = var.cluster.size
  }
}
