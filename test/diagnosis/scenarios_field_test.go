package diagnosis

import (
	"github.com/ekssg/terraform-provider-ekssg/internal/audit"
	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
)

func (w *world) makePrivate() {
	w.Cluster.Change(func(spec *sandbox.ClusterSpec) { spec.PublicAccess = false })
}

// server adds an interface of something outside the cluster that opens connections.
func (w *world) server(groups ...string) string {
	return w.Network.ServiceInterface(sandbox.Lambda, sandbox.InterfaceSpec{Groups: groups})
}

// hybrid gives the cluster remote networks, with their rules and routes.
func (w *world) hybrid() {
	const nodes, pods = "172.16.0.0/16", "172.17.0.0/16"
	w.Cluster.Change(func(spec *sandbox.ClusterSpec) { spec.RemoteNodes, spec.RemotePods = []string{nodes}, []string{pods} })
	gateway := w.Network.Gateway(sandbox.TransitGateway)
	for _, cidr := range []string{nodes, pods} {
		w.SetRoute(w.Network.MainRouteTable, cidr, gateway)
		w.AddRule(w.Cluster.Additional, sandbox.Ingress("tcp", 443, 443, cidr))
	}
}

// serviceScenarios are about who calls the cluster, and what runs in it.
func serviceScenarios() []scenario {
	return []scenario{
		{audit.LatticeIngress, "the guide's rule on the primary alone", func(w *world, broken bool) []string {
			list := w.AWSPrefixList("vpc-lattice")
			if w.AddRule(w.Cluster.Primary, everything(list)); !broken {
				w.AddRule(w.Cluster.Node, sandbox.Ingress("tcp", 8080, 8080, list))
			}
			return []string{list, "managed/web", w.Cluster.Node}
		}, "ekssg_access"},
		{audit.IsolatedAPI, "an admitted group that only endpoints carry", func(w *world, broken bool) []string {
			w.makePrivate()
			shared := w.manual("eksctl-shop-cluster-ClusterSharedNodeSecurityGroup-1ABCDEFGHIJKL", sandbox.Tags{"alpha.eksctl.io/cluster-name": "shop"})
			w.AddRule(shared, everything(w.Cluster.Node))
			w.AddRule(w.Cluster.Primary, everything(shared))
			if w.Network.Endpoint("sts", sandbox.EndpointSpec{Groups: []string{shared}}); !broken {
				w.server(shared)
			}
			return []string{"runner or bastion"}
		}, ""},
		{audit.NoWorkloads, "unless the nodes are hybrid", func(w *world, broken bool) []string {
			if w.web.Delete(); broken {
				w.DeleteTags(w.Cluster.Node, w.Cluster.Key)
			} else {
				w.hybrid()
			}
			return []string{"has no node"}
		}, ""},
		{audit.BlockedPath, "Auto Mode's load balancer, on a group that it may not change", func(w *world, broken bool) []string {
			node := w.Cluster.AutoMode("own", sandbox.PoolSpec{Nodes: 1, Groups: []string{w.Cluster.Node}}).Nodes[0]
			w.Cluster.Expose("front", sandbox.ExposeSpec{
				Controller: sandbox.AutoModeController, TargetsGroup: either(broken, "", w.Cluster.Node),
				Targets: []sandbox.Target{{ID: w.InterfaceAddress(node.ID).String()}},
			})
			return []string{"eks:eks-cluster-name=shop", w.Cluster.Node, "lets EKS delete the group", "IAM role"}
		}, ""},
		{audit.PrimaryNameTag, "unless EKS may delete the group by another tag", func(w *world, broken bool) []string {
			w.SetTags(w.Cluster.Primary, sandbox.Tags{"Name": "shop", either(broken, "Team", "eks:eks-cluster-name"): "shop"})
			return []string{"eks:eks-cluster-name"}
		}, "ekssg_tags"},
	}
}
