package diagnosis

import (
	"github.com/ekssg/terraform-provider-ekssg/internal/audit"
	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

func tagScenarios() []scenario {
	return []scenario{
		{audit.AmbiguousClusterTag, "the primary and a group made by hand", func(w *world, broken bool) []string {
			own := w.nodeLike("own", sandbox.Tags{w.Cluster.Key: "owned"})
			w.Pool("both", either(broken, w.Cluster.Primary, w.manual("other", sandbox.Tags{"KubernetesCluster": "mall"})), own)
			return []string{"managed/both", "2 groups tagged " + w.Cluster.Key, "take it off " + own}
		}, "ekssg_tags"},
		{audit.AmbiguousClusterTag, "legacy tag, which pods' interfaces may have", func(w *world, broken bool) []string {
			legacy := w.manual("legacy", sandbox.Tags{"KubernetesCluster": "shop"})
			if w.BranchInterface(w.web.Nodes[0].ID, legacy, w.Cluster.Node); broken {
				w.Pool("old", legacy, w.Cluster.Node)
			}
			return []string{"or KubernetesCluster", "leaves the legacy service controller", "take it off " + legacy}
		}, "ekssg_tags"},
		{audit.AmbiguousClusterTag, "a selector, with and without the legacy controller", func(w *world, broken bool) []string {
			w.SetTags(w.Cluster.Node, sandbox.Tags{"lb": "yes"})
			w.Pool("both", w.Cluster.Primary, w.Cluster.Node)
			w.options.Selector, w.options.NoLegacyController = topology.Tags{"lb": "yes"}, !broken
			return []string{"That leaves the legacy service controller"}
		}, ""},
		{audit.MissingClusterTag, "two groups in an empty pool", func(w *world, broken bool) []string {
			w.Cluster.Managed("idle", sandbox.PoolSpec{Groups: []string{w.nodeLike("a", nil), either(broken, w.manual("b", nil), w.Cluster.Node)}})
			return []string{"New nodes of managed/idle would carry", "none of them is tagged " + w.Cluster.Key, `= "shared"`}
		}, "ekssg_tags"},
		{audit.MissingClusterTag, "beside groups that other servers carry", func(w *world, broken bool) []string {
			before, own := w.onServers("monitoring"), w.nodeLike("own", either(broken, nil, sandbox.Tags{w.Cluster.Key: "owned"}))
			w.Pool("a", before, own)
			w.Pool("b", own, w.onServers("backup"))
			return []string{"managed/a, managed/b", "Tag " + own, `security_group_ids = ["` + own + `"]`}
		}, "ekssg_tags"},
		{audit.KarpenterSelector, "two tagged groups", func(w *world, broken bool) []string {
			for _, id := range []string{w.Cluster.Node, either(broken, w.Cluster.Primary, w.Cluster.Additional)} {
				w.SetTags(id, sandbox.Tags{discovery: "shop"})
			}
			return []string{"2 tagged groups", "Leave the discovery tag on " + w.Cluster.Node, "Karpenter then replaces its nodes"}
		}, "ekssg_tags"},
		{audit.KarpenterSelector, "another VPC", func(w *world, broken bool) []string {
			foreign := w.VPC(sandbox.VPCSpec{}).ManualGroup("foreign", sandbox.Tags{discovery: either(broken, "shop", "shop2")})
			return []string{foreign, "outside the cluster's VPC " + w.Network.ID}
		}, "ekssg_tags"},
		{audit.KarpenterSelector, "another VPC, unless associated with this one", func(w *world, broken bool) []string {
			foreign := w.VPC(sandbox.VPCSpec{}).ManualGroup("foreign", sandbox.Tags{discovery: "shop"})
			if !broken {
				w.Network.Associate(foreign)
				w.AddRule(foreign, everything(w.Network.CIDR))
				w.AddRule(w.Cluster.Node, everything(foreign))
				w.AddRule(w.Cluster.Additional, everything(foreign))
			}
			return []string{foreign}
		}, "ekssg_tags"},
		{audit.PrimaryNameTag, "overwritten", func(w *world, broken bool) []string {
			w.SetTags(w.Cluster.Primary, sandbox.Tags{"Name": either(broken, "shop", "eks-cluster-sg-mine")})
			return []string{w.Cluster.Primary, `"shop"`, "block deleting the VPC"}
		}, "ekssg_tags"},
		{audit.ClusterTagValue, "other letter case", func(w *world, broken bool) []string {
			w.SetTags(w.Cluster.Primary, sandbox.Tags{w.Cluster.Key: either(broken, "Owned", "shared")})
			return []string{`"Owned" on ` + w.Cluster.Primary}
		}, "ekssg_tags"},
		{audit.UnattachedGroup, "not even on a load balancer", func(w *world, broken bool) []string {
			group := w.manual("k8s-elb", sandbox.Tags{w.Cluster.Key: "owned"})
			w.Network.LoadBalancer("front", either(broken, w.Network.DefaultGroup, group))
			return []string{group, "on no interface"}
		}, ""},
		{audit.UnattachedGroup, "a managed node group without a template", func(w *world, broken bool) []string {
			w.web.Delete()
			w.Cluster.Managed("plain", sandbox.PoolSpec{Nodes: 1, Groups: either(broken, nil, []string{w.Cluster.Node})})
			return []string{w.Cluster.Node, "without a template of its own gets only the primary group"}
		}, ""},
		{audit.SharedGroup, "by tag", func(w *world, broken bool) []string {
			w.SetTags(either(broken, w.Cluster.Node, w.Endpoint("sts", w.Cluster.Node)), sandbox.Tags{"kubernetes.io/cluster/mall": "shared"})
			return []string{w.Cluster.Node, "1 other cluster (mall)"}
		}, ""},
		{audit.SharedGroup, "by use", func(w *world, broken bool) []string {
			w.Network.Cluster("mall", sandbox.ClusterSpec{Additional: either(broken, []string{w.Cluster.Additional}, nil)})
			return []string{w.Cluster.Additional, "mall"}
		}, ""},
	}
}

// requireOwner requires a tag that the cluster and its three groups have.
func (w *world) requireOwner() sandbox.Tags {
	tags := sandbox.Tags{"Owner": "platform"}
	w.options.RequiredTags = topology.IDs{"Owner"}
	w.Cluster.SetTags(tags)
	for _, id := range []string{w.Cluster.Primary, w.Cluster.Additional, w.Cluster.Node} {
		w.SetTags(id, tags)
	}
	return tags
}

// ownerScenarios are those whose remedy depends on who else writes the group's tags.
func ownerScenarios() []scenario {
	return []scenario{
		{audit.AmbiguousClusterTag, "the module with the primary attached", func(w *world, broken bool) []string {
			w.Pool("both", either(broken, w.Cluster.Primary, w.Group("other")), w.Cluster.Node)
			return []string{"AWS Load Balancer Controller", "cloud-provider-aws", "changing its value does not help",
				"attach_cluster_primary_security_group = false", `node_security_group_tags = { "` + w.Cluster.Key + `" = null }`}
		}, ""},
		{audit.MissingClusterTag, "a group that Terraform declares", func(w *world, broken bool) []string {
			if w.Pool("monitored", w.onServers("monitoring"), w.Cluster.Node); broken {
				w.DeleteTags(w.Cluster.Node, w.Cluster.Key)
			}
			return []string{"Tag " + w.Cluster.Node, "node_security_group_tags"}
		}, ""},
		{audit.ClusterTagValue, "on the module's group", func(w *world, broken bool) []string {
			w.SetTags(w.Cluster.Node, sandbox.Tags{w.Cluster.Key: either(broken, "", "shared")})
			return []string{"node_security_group_tags"}
		}, ""},
		{audit.KarpenterSelector, "from the module's common tags", func(w *world, broken bool) []string {
			for _, id := range []string{w.Cluster.Node, w.Cluster.Additional, either(broken, w.Cluster.Primary, w.Cluster.Node)} {
				w.SetTags(id, sandbox.Tags{discovery: "shop"})
			}
			return []string{"2 tagged groups", "move it to node_security_group_tags"}
		}, ""},
		{audit.KarpenterSelector, "a group of another live cluster", func(w *world, broken bool) []string {
			mall := w.VPC(sandbox.VPCSpec{}).Cluster("mall", sandbox.ClusterSpec{})
			w.SetTags(mall.Primary, sandbox.Tags{discovery: either(broken, "shop", "mall")})
			return []string{mall.Primary, "of cluster mall", "ask that cluster's owners"}
		}, ""},
		{audit.MissingRequiredTag, "the primary of the module's cluster", func(w *world, broken bool) []string {
			if w.requireOwner(); broken {
				w.DeleteTags(w.Cluster.Primary, "Owner")
				w.SetTags(w.Cluster.Primary, sandbox.Tags{"owner": "platform"})
			}
			return []string{w.Cluster.Primary, "1 required tag: Owner", "It has owner", "create_primary_security_group_tags"}
		}, ""},
		{audit.MissingRequiredTag, "a controller's group", func(w *world, broken bool) []string {
			tags, group := w.requireOwner(), w.manual("k8s-shop-front-0123456789", sandbox.Tags{"elbv2.k8s.aws/cluster": "shop", "ingress.k8s.aws/stack": "shop/front"})
			w.SetTags(either(broken, w.Cluster.Node, group), tags)
			return []string{group, "--default-tags"}
		}, ""},
		{audit.MissingRequiredTag, "a group made by hand, if nodes carry it", func(w *world, broken bool) []string {
			w.requireOwner()
			if group := w.manual("extra", nil); broken {
				w.Pool("extra", w.Cluster.Node, group)
			}
			return []string{"extra", `{ "Owner" = "platform" }`}
		}, "ekssg_tags"},
	}
}
