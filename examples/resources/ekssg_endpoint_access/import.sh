# CLUSTER (a name or an ARN), CLUSTER,CLAIM_NAME or, without a cluster, VPC_ID,CLAIM_NAME.
# The sources and endpoints are rebuilt from the rules that carry the claim.
terraform import ekssg_endpoint_access.this shop
terraform import ekssg_endpoint_access.this vpc-0123456789abcdef0,shop-nodes
