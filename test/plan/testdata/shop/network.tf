resource "aws_vpc" "this" {
  cidr_block           = "10.0.0.0/16"
  enable_dns_hostnames = true
}

resource "aws_subnet" "private" {
  count             = 2
  vpc_id            = aws_vpc.this.id
  cidr_block        = cidrsubnet(aws_vpc.this.cidr_block, 4, count.index)
  availability_zone = "us-west-2${element(["a", "b"], count.index)}"
}

resource "aws_subnet" "public" {
  vpc_id            = aws_vpc.this.id
  cidr_block        = "10.0.255.0/24"
  availability_zone = "us-west-2a"
}

resource "aws_subnet" "spare" {
  vpc_id            = aws_vpc.this.id
  cidr_block        = "10.0.254.0/24"
  availability_zone = "us-west-2b"
}

resource "aws_internet_gateway" "this" {
  vpc_id = aws_vpc.this.id
}

resource "aws_eip" "nat" {
  domain = "vpc"
}

resource "aws_nat_gateway" "this" {
  allocation_id = aws_eip.nat.id
  subnet_id     = var.edit == "nat_in_private_subnet" ? aws_subnet.spare.id : aws_subnet.public.id
}

resource "aws_route_table" "public" {
  vpc_id = aws_vpc.this.id

  route {
    cidr_block = var.edit == "inline_route_narrowed" ? "192.0.2.0/24" : "0.0.0.0/0"
    gateway_id = aws_internet_gateway.this.id
  }
}

resource "aws_route_table_association" "public" {
  route_table_id = aws_route_table.public.id
  subnet_id      = aws_subnet.public.id
}

resource "aws_route_table" "private" {
  vpc_id = aws_vpc.this.id
  tags   = var.edit == "route_removed" ? { Name = "private" } : {}
}

resource "aws_route_table" "empty" {
  count  = var.edit == "table_swapped" ? 1 : 0
  vpc_id = aws_vpc.this.id
}

resource "aws_route_table_association" "private" {
  count          = 2
  route_table_id = count.index == 0 ? aws_route_table.private.id : try(aws_route_table.empty[0].id, aws_route_table.private.id)
  subnet_id      = aws_subnet.private[count.index].id
}

resource "aws_route" "nat" {
  for_each               = toset(var.edit == "route_removed" ? [] : [var.edit == "route_renamed" ? "out" : "default"])
  route_table_id         = aws_route_table.private.id
  destination_cidr_block = "0.0.0.0/0"
  nat_gateway_id         = aws_nat_gateway.this.id
}

resource "aws_default_network_acl" "this" {
  count                  = contains(["default_acl_emptied", "default_acl_adopted"], var.edit) ? 1 : 0
  default_network_acl_id = aws_vpc.this.default_network_acl_id

  dynamic "ingress" {
    for_each = var.edit == "default_acl_adopted" ? [100] : []
    iterator = entry
    content {
      rule_no    = entry.value
      action     = "allow"
      protocol   = "-1"
      from_port  = 0
      to_port    = 0
      cidr_block = "0.0.0.0/0"
    }
  }

  egress {
    rule_no    = 100
    action     = "allow"
    protocol   = "-1"
    from_port  = 0
    to_port    = 0
    cidr_block = "0.0.0.0/0"
  }

  lifecycle {
    ignore_changes = [subnet_ids]
  }
}

resource "aws_network_acl_rule" "deny" {
  for_each       = var.edit == "acl_entries" ? { dns = [10, "udp", 53], smtp = [20, "tcp", 25] } : {}
  network_acl_id = aws_vpc.this.default_network_acl_id
  rule_number    = each.value[0]
  rule_action    = "deny"
  protocol       = each.value[1]
  from_port      = each.value[2]
  to_port        = each.value[2]
  cidr_block     = "0.0.0.0/0"
}

resource "aws_security_group" "endpoints" {
  count  = startswith(var.edit, "endpoint_") ? 1 : 0
  name   = "endpoints"
  vpc_id = aws_vpc.this.id
}

resource "aws_ec2_managed_prefix_list" "private" {
  count          = var.edit == "endpoint_admits_list" ? 1 : 0
  name           = "private"
  address_family = "IPv4"
  max_entries    = 2

  dynamic "entry" {
    for_each = aws_subnet.private
    content {
      cidr = entry.value.cidr_block
    }
  }
}

resource "aws_vpc_security_group_ingress_rule" "endpoints" {
  count             = length(aws_ec2_managed_prefix_list.private)
  security_group_id = one(aws_security_group.endpoints[*].id)
  prefix_list_id    = aws_ec2_managed_prefix_list.private[0].id
  ip_protocol       = "tcp"
  from_port         = 443
  to_port           = 443
}

resource "aws_vpc_endpoint" "ecr" {
  count               = length(aws_security_group.endpoints)
  vpc_id              = aws_vpc.this.id
  service_name        = "com.amazonaws.us-west-2.ecr.api"
  vpc_endpoint_type   = "Interface"
  private_dns_enabled = true
  subnet_ids          = aws_subnet.private[*].id
  security_group_ids  = aws_security_group.endpoints[*].id
}

resource "aws_security_group" "balancer" {
  name   = "balancer"
  vpc_id = aws_vpc.this.id

  ingress {
    protocol    = "tcp"
    from_port   = 80
    to_port     = 80
    cidr_blocks = [aws_vpc.this.cidr_block]
  }

  egress {
    protocol    = "-1"
    from_port   = 0
    to_port     = 0
    cidr_blocks = [aws_vpc.this.cidr_block]
  }
}

resource "aws_lb" "web" {
  name            = "web"
  internal        = true
  subnets         = aws_subnet.private[*].id
  security_groups = [aws_security_group.balancer.id]
}

resource "aws_lb_target_group" "web" {
  name     = "web"
  vpc_id   = aws_vpc.this.id
  protocol = "HTTP"
  port     = 30080

  health_check {
    port = var.edit == "health_port_moved" ? "30081" : "traffic-port"
  }
}

resource "aws_lb_listener" "web" {
  load_balancer_arn = aws_lb.web.arn
  port              = 80

  default_action {
    type             = "forward"
    target_group_arn = aws_lb_target_group.web.arn
  }
}

# The dependency puts off the read until the apply.
resource "terraform_data" "late" {
  count = contains(["allow_list_late", "stranger_rule_late"], var.edit) ? 1 : 0
}

data "aws_eip" "late" {
  count      = length(terraform_data.late)
  id         = aws_eip.nat.id
  depends_on = [terraform_data.late]
}

resource "aws_vpc_security_group_ingress_rule" "stranger" {
  count             = var.edit == "stranger_rule_late" ? 1 : 0
  security_group_id = aws_security_group.spare.id
  cidr_ipv4         = "${data.aws_eip.late[0].public_ip}/32"
  ip_protocol       = "-1"
}
