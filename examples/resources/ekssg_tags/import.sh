# CLUSTER is a name or an ARN. Groups may follow: primary (the default), additional, or IDs.
# Tags that are already right have no original, so destroy leaves them.
terraform import ekssg_tags.this shop
terraform import ekssg_tags.this shop,primary,additional,sg-0123456789abcdef0
