# The cluster's name or ARN.
terraform import ekssg_node_sync.this shop
