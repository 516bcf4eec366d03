package cleanup

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/holders"
	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

// marks are what a maker writes on one thing. HASH in the name stands for ten hexadecimal digits.
type marks struct {
	kind                         string
	name, description, requester string
	tags                         sandbox.Tags
}

const (
	shopTag    = "kubernetes.io/cluster/shop"
	node       = "i-0123456789abcdef0"
	managed    = "[k8s] Managed SecurityGroup for LoadBalancer"
	legacyName = "a0123456789abcdef01234HASH"
)

var (
	ofIngress = sandbox.Tags{"elbv2.k8s.aws/cluster": "shop", "ingress.k8s.aws/stack": "shop/web"}
	ofAuto    = sandbox.Tags{"eks:eks-cluster-name": "shop", "service.eks.amazonaws.com/stack": "shop/web"}
	ofService = sandbox.Tags{shopTag: "owned", "kubernetes.io/service-name": "shop/web"}
)

// genuine is a thing as its maker writes it. needs lists the marks without any one of which it could be anyone's.
type genuine struct {
	marks
	needs string
}

var genuines = map[string]genuine{
	"the VPC CNI's interface": {marks{kind: "interface", description: "aws-K8S-" + node, tags: sandbox.Tags{
		"node.k8s.amazonaws.com/instance_id": node, "node.k8s.amazonaws.com/createdAt": "2026-01-01T00:00:00Z",
	}}, "description tags"},
	"Cilium's interface": {marks{kind: "interface", description: "Cilium-CNI (" + node + ")", tags: sandbox.Tags{
		"io.cilium/cilium-managed": "true", "io.cilium/cluster-name": "shop",
	}}, "description tags"},
	"a trunk":                     {marks{kind: "interface", description: "aws-k8s-trunk-eni", tags: sandbox.Tags{"eks:eni:owner": "eks-vpc-resource-controller"}}, "description tags"},
	"a branch":                    {marks{kind: "interface", description: "aws-k8s-branch-eni", tags: sandbox.Tags{"eks:eni:owner": "eks-vpc-resource-controller"}}, "description tags"},
	"a control plane's interface": {marks{kind: "interface", description: "Amazon EKS shop", requester: "AROAEXAMPLE:AmazonEKS"}, "description requester"},

	"the controller's group": {marks{kind: "group", name: "k8s-shop-web-HASH", description: managed, tags: ofIngress}, "name tags"},
	"Auto Mode's group":      {marks{kind: "group", name: "k8s-shop-web-HASH", description: managed, tags: ofAuto}, "name tags"},
	"the controller's shared group": {marks{
		kind: "group", name: "k8s-traffic-shop-HASH", description: "[k8s] Shared Backend SecurityGroup for LoadBalancer", tags: sandbox.Tags{"elbv2.k8s.aws/cluster": "shop"},
	}, "name description tags"},
	"the legacy controller's group": {marks{
		kind: "group", name: "k8s-elb-" + legacyName, description: "Security group for Kubernetes ELB (shop/web)", tags: sandbox.Tags{shopTag: "owned"},
	}, "name description tags"},
	"the legacy controller's group for an NLB": {marks{kind: "group", name: "k8s-shop-web-HASH", description: managed, tags: sandbox.Tags{shopTag: "owned"}}, "name description tags"},

	"the controller's ALB":                 {marks{kind: "application", name: "k8s-shop-web-HASH", tags: ofIngress}, "tags"},
	"Auto Mode's NLB":                      {marks{kind: "network", name: "k8s-shop-web-HASH", tags: ofAuto}, "tags"},
	"the legacy controller's balancer":     {marks{kind: "classic", name: legacyName, tags: ofService}, "name tags"},
	"the legacy controller's NLB":          {marks{kind: "network", name: legacyName, tags: ofService}, "name tags"},
	"the controller's target group":        {marks{kind: "targets", name: "k8s-shop-web-HASH", tags: ofIngress}, "tags"},
	"the legacy controller's target group": {marks{kind: "targets", name: "k8s-shop-web-HASH", tags: ofService}, "name tags"},
}

// lookalikes returns, by what is wrong with each, the things that people could have made: each lacks one mark.
func (g genuine) lookalikes() map[string]marks {
	all := map[string]marks{}
	vary := func(what string, change func(*marks)) {
		m := g.marks
		m.tags = sandbox.Tags{}
		maps.Copy(m.tags, g.tags)
		change(&m)
		all[what] = m
	}
	for need := range strings.FieldsSeq(g.needs) {
		switch need {
		case "name":
			vary("a name that only starts alike", func(m *marks) { m.name = m.name[:8] + "HASH-office" })
		case "description":
			vary("a description that only starts alike", func(m *marks) { m.description = m.description[:8] + "prod-licence-address" })
		case "requester":
			vary("a person as its requester", func(m *marks) { m.requester = "AROAEXAMPLE:alice" })
		case "tags":
			for key := range g.tags {
				vary("no "+key, func(m *marks) { delete(m.tags, key) })
			}
		}
	}
	if g.requester == "" {
		vary("the cluster tag valued shared", func(m *marks) { m.tags[shopTag] = "shared" })
	}
	if g.kind == "group" {
		vary("a place in a stack", func(m *marks) { m.tags["aws:cloudformation:stack-name"] = "company-network" })
	}
	return all
}

// build makes the thing, and returns its ID, the word by which a command would name it, and a balancer's interfaces.
// An interface carries the nodes' group.
func (w *world) build(m marks) (id, word string, interfaces []string) {
	w.built++
	v, name := w.Network, strings.ReplaceAll(m.name, "HASH", fmt.Sprintf("%010x", w.built))
	switch m.kind {
	case "interface":
		id = v.Interface(sandbox.InterfaceSpec{
			Groups: []string{w.c.Node}, Description: m.description, Requester: m.requester, NotRequesterManaged: true, Detached: true, Tags: m.tags,
		})
	case "group":
		id = v.DescribedGroup(name, m.description, m.tags)
	case "targets":
		id = v.TargetGroup(name, sandbox.TargetGroupSpec{Tags: m.tags})
	default:
		balancer := v.Balancer(name, sandbox.BalancerSpec{Type: sandbox.BalancerType(m.kind), Tags: m.tags})
		if id, interfaces = balancer.ARN, balancer.Interfaces; m.kind == "classic" {
			return id, name, interfaces
		}
	}
	return id, id, interfaces
}

var deletingCommand = regexp.MustCompile(`(aws \S+ (delete|terminate|revoke)-|eksctl delete)[^\n]*?--region`)

// wantNoCommandFor wants no command that deletes, terminates or revokes to name any of the words, whether in the last
// warnings or in the answer.
func (w *world) wantNoCommandFor(answer holders.Answer, words ...string) {
	w.T.Helper()
	for _, command := range deletingCommand.FindAllString(fmt.Sprintf("%s\n%+v", w.warnings, answer), -1) {
		targets := command
		if _, ruleIDs, revokes := strings.Cut(command, "--security-group-rule-ids"); revokes {
			targets = ruleIDs
		}
		if slices.ContainsFunc(strings.Fields(targets), func(word string) bool { return slices.Contains(words, word) }) {
			w.T.Errorf("this command is offered: %s", command)
		}
	}
}

// askAndDestroy returns what ekssg_dependencies showed before the destroy.
func (w *world) askAndDestroy() holders.Answer {
	w.T.Helper()
	q := w.spec.Question
	q.VPCID = w.Network.ID
	answer := w.ask(w.Target(), q)
	w.Must(w.destroy())
	return answer
}

func TestALeftoverGoesAndWhatLacksOneOfItsMarksStays(t *testing.T) {
	for name, g := range genuines {
		t.Run(name, func(t *testing.T) {
			virtual(t, func(w *world) {
				w.spec.DeleteLoadBalancers, w.spec.RevokeReferences = true, true
				leftover, _, _ := w.build(g.marks)
				ids, words := map[string]string{}, []string{"company-network"}
				for flaw, m := range g.lookalikes() {
					id, word, _ := w.build(m)
					ids[flaw], words = id, append(words, word)
				}
				w.c.DeleteLeavingPrimary()
				w.wantNoCommandFor(w.askAndDestroy(), words...)
				w.wantGone(leftover, w.c.Primary)
				for flaw, id := range ids {
					if !w.Exists(id) {
						w.T.Errorf("one with %s was deleted", flaw)
					}
				}
			})
		})
	}
}

func TestWhatOnlyLooksLikeALeftoverIsListed(t *testing.T) {
	virtual(t, func(w *world) {
		w.spec.DeleteLoadBalancers = true
		shared := sandbox.Tags{w.c.Key: "shared"}
		office, intranet := w.Network.ManualGroup("k8s-elb-office-allowlist", shared), w.Network.ManualGroup("k8s-elb-intranet", shared)
		balancer := w.Network.Balancer("intranet", sandbox.BalancerSpec{Groups: []string{intranet}, Tags: shared})
		address := w.Network.Interface(sandbox.InterfaceSpec{Groups: []string{w.c.Node}, Description: "aws-k8s-prod-licence-address"})
		endpoint := w.Network.Endpoint("sts", sandbox.EndpointSpec{Groups: []string{w.c.Node}}).ID
		rule := w.AddRule(w.c.Additional, kit.HTTPS(office))
		w.c.Delete()
		w.wantNoCommandFor(w.askAndDestroy(), office, intranet, balancer.ARN, address, endpoint, rule)
		w.WantWrites(0)
		for _, listed := range []string{office, "load balancer intranet", "(owner: unknown): " + address, endpoint} {
			kit.WantPhrases(w.T, w.warnings, listed)
		}
	})
}

func TestOnlyEksctlsStackOfThisClusterIsOfferedForDeletion(t *testing.T) {
	virtual(t, func(w *world) {
		w.c.EksctlGroups()
		stacks := map[string]string{"company-network": "shop", "eksctl-mall-cluster": "mall", "eksctl-shop-2-cluster": "shop"}
		var words []string
		for stack, cluster := range stacks {
			words = append(words, stack, w.Network.ManualGroup(stack, sandbox.Tags{
				w.c.Key: "owned", "alpha.eksctl.io/cluster-name": cluster, "aws:cloudformation:stack-name": stack,
			}))
		}
		w.c.Delete()
		w.wantNoCommandFor(w.askAndDestroy(), words...)
		kit.WantPhrases(w.T, w.warnings, "delete-stack --stack-name eksctl-shop-cluster ")
	})
}

func TestAnInterfaceGoesOnlyIfItIsThisClusters(t *testing.T) {
	virtual(t, func(w *world) {
		cilium := func(cluster, group string) string {
			return w.Network.Interface(sandbox.InterfaceSpec{
				Groups: []string{group}, Description: "Cilium-CNI (" + node + ")", Tags: sandbox.Tags{"io.cilium/cilium-managed": "true", "io.cilium/cluster-name": cluster},
			})
		}
		lent := w.Network.Group("lent", sandbox.Tags{w.c.Key: "shared"})
		gone := []string{cilium("shop", w.c.Primary), cilium("default", w.c.Primary), w.leak(lent), w.c.Primary}
		kept := []string{cilium("mall", w.c.Node), cilium("default", lent), w.c.Leak(sandbox.LeakSpec{Groups: []string{lent}, Unnamed: true})}
		w.c.DeleteLeavingPrimary()
		answer := w.askAndDestroy()
		w.wantGone(gone...)
		w.wantKept(kept...)
		w.wantNoCommandFor(answer, kept...)
		if h := w.holder(answer, w.c.Primary, holders.NetworkInterface, string(topology.RoleCilium)); !h.Leaked || !h.Removable {
			w.T.Errorf("got %+v", h)
		}
	})
}

func TestAnInstanceIsOfferedForTerminationOnlyIfTheClustersCNIRanOnIt(t *testing.T) {
	virtual(t, func(w *world) {
		orphan := w.c.Karpenter("spot", sandbox.PoolSpec{Nodes: 1, Secondary: 1, Groups: []string{w.c.Node}}).Nodes[0]
		bastion := w.c.Standalone("bastion", sandbox.PoolSpec{Nodes: 1, Groups: []string{w.c.Node}}).Nodes[0]
		w.SetTags(bastion.Interface, sandbox.Tags{w.c.Key: "owned"})
		w.c.Delete()
		w.wantNoCommandFor(w.askAndDestroy(), bastion.ID)
		kit.WantPhrases(w.T, w.warnings, "terminate-instances --instance-ids "+orphan.ID)
	})
}
