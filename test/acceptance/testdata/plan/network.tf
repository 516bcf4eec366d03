resource "aws_vpc" "this" {
  cidr_block           = "10.0.0.0/16"
  enable_dns_hostnames = true
}

resource "aws_subnet" "private" {
  count             = 2
  vpc_id            = aws_vpc.this.id
  cidr_block        = cidrsubnet(aws_vpc.this.cidr_block, 4, count.index)
  availability_zone = "${var.region}${["a", "b"][count.index]}"
}

resource "aws_subnet" "public" {
  vpc_id            = aws_vpc.this.id
  cidr_block        = "10.0.255.0/24"
  availability_zone = "${var.region}a"
}

resource "aws_internet_gateway" "this" {
  vpc_id = aws_vpc.this.id
}

resource "aws_eip" "nat" {
  domain = "vpc"
}

resource "aws_nat_gateway" "this" {
  allocation_id = aws_eip.nat.id
  subnet_id     = aws_subnet.public.id
}

resource "aws_route_table" "public" {
  vpc_id = aws_vpc.this.id

  route {
    cidr_block = "0.0.0.0/0"
    gateway_id = aws_internet_gateway.this.id
  }
}

resource "aws_route_table_association" "public" {
  route_table_id = aws_route_table.public.id
  subnet_id      = aws_subnet.public.id
}

resource "aws_route_table" "private" {
  vpc_id = aws_vpc.this.id
}

resource "aws_route_table_association" "private" {
  count          = 2
  route_table_id = aws_route_table.private.id
  subnet_id      = aws_subnet.private[count.index].id
}

resource "aws_route" "nat" {
  count                  = var.nat_route ? 1 : 0
  route_table_id         = aws_route_table.private.id
  destination_cidr_block = "0.0.0.0/0"
  nat_gateway_id         = aws_nat_gateway.this.id
}

resource "aws_network_acl" "private" {
  count      = var.deny_between_subnets ? 1 : 0
  vpc_id     = aws_vpc.this.id
  subnet_ids = aws_subnet.private[*].id

  dynamic "ingress" {
    for_each = { 10 = ["deny", "10.0.0.0/19"], 100 = ["allow", "0.0.0.0/0"] }
    content {
      rule_no    = ingress.key
      action     = ingress.value[0]
      cidr_block = ingress.value[1]
      protocol   = "-1"
      from_port  = 0
      to_port    = 0
    }
  }

  egress {
    rule_no    = 100
    action     = "allow"
    cidr_block = "0.0.0.0/0"
    protocol   = "-1"
    from_port  = 0
    to_port    = 0
  }
}

# The dependency puts off the read until the apply.
resource "terraform_data" "late" {
  count = var.deny_late_range ? 1 : 0
}

data "aws_subnet" "late" {
  count      = var.deny_late_range ? 1 : 0
  vpc_id     = aws_vpc.this.id
  depends_on = [terraform_data.late]

  filter {
    name   = "cidr-block"
    values = ["10.0.255.0/24"]
  }
}

resource "aws_network_acl_rule" "late" {
  count          = var.deny_late_range ? 1 : 0
  network_acl_id = aws_vpc.this.default_network_acl_id
  rule_number    = 10
  rule_action    = "deny"
  protocol       = "-1"
  cidr_block     = data.aws_subnet.late[0].cidr_block
}
