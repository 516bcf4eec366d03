package sandbox

import "slices"

// Module is a cluster with the groups that terraform-aws-modules/eks v21 creates by default.
type Module struct {
	*Cluster

	// Additional is the module's cluster_security_group_id.
	Additional string
	// Node is the module's node_security_group_id. Pass it in [PoolSpec.Groups], as the module's templates do.
	Node string
}

// ModuleCluster creates the module's two groups, with their base and recommended rules, and a cluster without nodes.
// spec.Tags go on the cluster and on those groups but not on the primary, as with
// create_primary_security_group_tags = false.
func (v *VPC) ModuleCluster(name string, spec ClusterSpec) *Module {
	s := v.s
	defer s.lock()()
	additional := v.addGroup(name+"-cluster-20260101000000000000000001", "EKS cluster security group",
		merged(spec.Tags, Tags{"Name": name + "-cluster"}))
	node := v.addGroup(name+"-node-20260101000000000000000002", "EKS node shared security group",
		merged(spec.Tags, Tags{"Name": name + "-node", "kubernetes.io/cluster/" + name: "owned"}))

	s.addRule(additional, Ingress("tcp", 443, 443, node.id))
	for _, port := range []int{443, 10250, 4443, 6443, 8443, 9443, 10251} {
		s.addRule(node, Ingress("tcp", port, port, additional.id))
	}
	s.addRule(node, Ingress("tcp", 53, 53, node.id))
	s.addRule(node, Ingress("udp", 53, 53, node.id))
	s.addRule(node, Ingress("tcp", 1025, 65535, node.id))
	s.openEgress(node, spec.IPv6)

	spec.Additional = append(slices.Clone(spec.Additional), additional.id)
	return &Module{Cluster: v.addCluster(name, spec), Additional: additional.id, Node: node.id}
}
