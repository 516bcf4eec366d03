resource "aws_security_group_rule" "runners" {
  security_group_id = module.eks.cluster_security_group_id
  type              = "ingress"
  protocol          = "tcp"
  from_port         = 443
  to_port           = 443
  cidr_blocks       = [aws_subnet.public.cidr_block]
}
