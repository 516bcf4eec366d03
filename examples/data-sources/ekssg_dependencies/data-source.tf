# By name, since the cluster may already be gone.
data "ekssg_dependencies" "this" {
  cluster = "shop"
}

output "leaks" {
  value = [for holder in data.ekssg_dependencies.this.holders : holder if holder.leaked]
}
