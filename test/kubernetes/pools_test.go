package kubernetes

import (
	"slices"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
)

const deletedGroup = "sg-0123456789abcdef0"

func TestAClassIsJudgedBeforeItHasANode(t *testing.T) {
	for kind, class := range map[string]func(string, ...object) object{"EC2NodeClass": ec2NodeClass, "NodeClass": autoModeClass} {
		t.Run(kind, func(t *testing.T) {
			w := newWorld(t)
			stray := w.Group("workers")
			w.wantAmong(w.added(w.dump(class("gpu", object{"name": "workers"}))), "error", "blocked_path", kind+" gpu", "TCP 443", stray)
			w.wantNothing(w.dump(class("gpu", object{"id": w.Cluster.Node, "name": "workers"})))
			w.wantNothing(w.dump(class("gpu", object{"name": "shop-node-*"})))
			w.wantNothing(w.dump(class("gpu", object{"tags": object{"Name": "shop-node", w.Cluster.Key: "*"}})))
		})
	}
}

func TestAClassThatSelectsNothingIsAnError(t *testing.T) {
	w := newWorld(t)
	for _, term := range []object{{"name": "shop-node"}, {"id": deletedGroup}, {"tags": object{"Name": "shop-node", "Team": "*"}}} {
		w.wantOne(w.dump(ec2NodeClass("gpu", term)), "error", "node_class", "EC2NodeClass gpu", "no security group")
	}
	class := ec2NodeClass("gpu", object{"id": w.Cluster.Node})
	w.wantOne(w.dump(with(class, "subnetSelectorTerms", object{"tags": object{"Team": "ml"}})), "error", "node_class", "no subnet")
	w.wantNothing(w.dump(with(class, "subnetSelectorTerms", object{"id": w.Network.Subnets[0]})))
}

func TestAClassThatSelectsAGroupOfAnotherVPCIsAnError(t *testing.T) {
	w := newWorld(t)
	foreign := w.VPC(sandbox.VPCSpec{}).Group("shop-node-staging", nil)
	w.wantOne(w.dump(ec2NodeClass("gpu", object{"name": "shop-node-*"})), "error", "node_class", "EC2NodeClass gpu", foreign)
}

func TestTheTagsOfWhatAClassSelectsAreJudged(t *testing.T) {
	w := newWorld(t)
	w.wantAmong(w.added(w.dump(ec2NodeClass("gpu", object{"tags": object{w.Cluster.Key: "owned"}}))), "error", "ambiguous_cluster_tag", "EC2NodeClass gpu", w.Cluster.Primary)
}

func TestAClassIsJudgedInTheSubnetsThatItSelects(t *testing.T) {
	w := newWorld(t)
	isolated := w.Network.Subnet("10.0.200.0/24")
	table := w.Network.RouteTable(isolated)
	class := with(ec2NodeClass("gpu", object{"id": w.Cluster.Node}), "subnetSelectorTerms", object{"id": isolated})
	w.wantAmong(w.added(w.dump(class)), "error", "blocked_path", "karpenter/gpu", table)
}

func TestAClassGivesItsRunningPoolItsLaunchSettings(t *testing.T) {
	w := newWorld(t)
	w.Cluster.Karpenter("burst", sandbox.PoolSpec{Nodes: 1, Groups: []string{w.Cluster.Node}})
	w.wantNothing(w.dump(ec2NodeClass("default", object{"id": w.Cluster.Node})))
	stray := w.Group("workers")
	w.wantAmong(w.added(w.dump(ec2NodeClass("default", object{"id": stray}))), "error", "blocked_path", "karpenter/burst", stray)
}

func TestClassesReplaceTheGuessFromDiscoveryTags(t *testing.T) {
	w := newWorld(t)
	for _, id := range []string{w.Cluster.Primary, w.Cluster.Node} {
		w.SetTags(id, sandbox.Tags{"karpenter.sh/discovery": "shop"})
	}
	isGuess := func(f finding) bool { return f.Code == "karpenter_selector" }
	if !slices.ContainsFunc(w.findings("shop", w.dump(hookAt("policy", 9443, w.pod)...)), isGuess) {
		t.Error("a dump without classes dropped the guess")
	}
	w.want(w.ekssg("audit", "shop", w.dump(ec2NodeClass("default", object{"id": w.Cluster.Node}))), 0)
}

func TestAutoModePodsAreJudgedByTheirOwnSelector(t *testing.T) {
	w := newWorld(t)
	pods := w.Group("pods")
	class := with(autoModeClass("apps", object{"id": w.Cluster.Primary}), "podSubnetSelectorTerms", object{"id": w.Network.Subnets[1]})
	w.wantAmong(w.added(w.dump(with(class, "podSecurityGroupSelectorTerms", object{"id": pods}))), "error", "blocked_path", "TCP 443", pods)
	w.wantAmong(w.added(w.dump(with(class, "podSecurityGroupSelectorTerms", object{"id": deletedGroup}))), "error", "node_class", "podSecurityGroupSelectorTerms")
}

const customNetworking = "AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG"

func TestAnENIConfigCountsOnlyUnderCustomNetworking(t *testing.T) {
	w := newWorld(t)
	config, on := eniConfig("pods", w.Network.Subnets[0], deletedGroup), daemonSet("aws-node", customNetworking+"=true")
	w.wantOne(w.dump(config, on), "error", "missing_group", "ENIConfig pods", deletedGroup)
	w.wantNothing(w.dump(config, daemonSet("aws-node")))
	w.wantNothing(w.dump(eniConfig("pods", w.Network.Subnets[0], w.Cluster.Node), on))
	w.wantNothing(w.dump(eniConfig("pods", w.Network.Subnets[0]), on))
	w.wantOne(w.dump(config, daemonSet("aws-node", customNetworking)), "warning", "partly_checked", customNetworking)
	w.wantOne(w.dump(config), "warning", "partly_checked", "aws-node")
	w.wantOne(w.dump(eniConfig("pods", "subnet-0123456789abcdef0"), on), "error", "eni_config", "subnet-0123456789abcdef0")
}

func TestThePodsOfAnENIConfigNeedTheAPI(t *testing.T) {
	w := newWorld(t)
	pods := w.Group("pods")
	dump := w.dump(eniConfig("pods", w.Network.Subnets[0], pods), daemonSet("aws-node", customNetworking+"=true"))
	w.wantAmong(w.added(dump), "error", "blocked_path", "ENIConfig pods", "TCP 443", pods)
}

func TestPodsLeaveTheVPCByTheirOwnSubnetOnlyWithExternalSNAT(t *testing.T) {
	w := newWorld(t)
	isolated := w.Network.Subnet("10.0.200.0/24")
	table := w.Network.RouteTable(isolated)
	why := func(variables ...string) result {
		return w.ekssg("why", "shop", "pools", "internet", "443", w.dump(eniConfig("pods", isolated), daemonSet("aws-node", append(variables, customNetworking+"=true")...)))
	}
	w.want(why(), 0)
	w.want(why("AWS_VPC_K8S_CNI_EXTERNALSNAT=true"), 1, table)
}

func TestEachZoneOfTheNodesNeedsItsENIConfig(t *testing.T) {
	w := newWorld(t)
	agent := daemonSet("aws-node", customNetworking+"=true", "ENI_CONFIG_LABEL_DEF=topology.kubernetes.io/zone")
	a, b, c := eniConfig(w.Region+"a", w.Network.Subnets[0]), eniConfig(w.Region+"b", w.Network.Subnets[1]), eniConfig(w.Region+"c", w.Network.Subnets[2])
	w.wantNothing(w.dump(agent, a, b, c, eniConfig("unused", "subnet-0123456789abcdef0", deletedGroup)))
	w.wantOne(w.dump(agent, a, b), "error", "eni_config", w.Region+"c")
	w.wantOne(w.dump(agent, a, b, eniConfig(w.Region+"c", w.Network.Subnets[0])), "error", "eni_config", w.Network.Subnets[0], w.Region+"a")
}

func TestAPolicyCountsOnlyWhereItIsInForce(t *testing.T) {
	w := newWorld(t)
	policy, on, off := podPolicy("shop/db", deletedGroup), daemonSet("aws-node", "ENABLE_POD_ENI=true"), daemonSet("aws-node")
	w.wantOne(w.dump(policy, on), "error", "missing_group", "SecurityGroupPolicy shop/db", deletedGroup)
	w.wantNothing(w.dump(policy, off))
	idle := podPolicy("shop/idle", deletedGroup)
	delete(idle["spec"].(object), "podSelector")
	w.wantNothing(w.dump(idle, on))

	w.Cluster.FargateProfile("other")
	w.wantNothing(w.dump(policy, off))
	w.Cluster.FargateProfile("shop")
	w.wantOne(w.dump(policy, off), "error", "missing_group", "SecurityGroupPolicy shop/db")
}

func TestAPolicyIsBlockedOnlyIfNoOtherOfItsNamespaceCanHelp(t *testing.T) {
	w := newWorld(t)
	group, on := w.Group("db-clients"), daemonSet("aws-node", "ENABLE_POD_ENI=true")
	policy := podPolicy("shop/db", group)
	w.wantAmong(w.added(w.dump(on, policy, podPolicy("other/base", w.Cluster.Node))), "error", "blocked_path", "SecurityGroupPolicy shop/db", "53", group)
	w.wantNothing(w.dump(on, policy, podPolicy("shop/base", w.Cluster.Node)))
}
