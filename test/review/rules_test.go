package review

import (
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/internal/wiring"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

func TestTheModulesRulesAreNeededAndNoneIsOffered(t *testing.T) {
	run(t, kit.Spec{}, func(w world) {
		want := map[string]string{w.admit(8080, "10.0.0.0/8"): "other"}
		for _, rule := range append(w.IngressRules(w.Cluster.Additional), w.Rules(w.Cluster.Node)...) {
			if rule.Egress || rule.From == 53 || rule.From == 10250 || rule.Peer == w.Cluster.Node && rule.From == 443 {
				want[rule.ID] = "needed"
			}
		}
		w.wantRules(want)
		w.WantWrites(0)
	})
}

func TestOfTwoRulesThatCoverEachOtherOneStays(t *testing.T) {
	run(t, kit.Spec{Bare: true}, func(w world) {
		first, second := w.Group("first"), w.Group("second")
		w.ClearRules(first)
		w.ClearRules(second)
		w.Pool("both", w.Cluster.Primary, first, second)
		a, b := w.AddRule(first, kit.HTTPS("192.0.2.0/24")), w.AddRule(second, kit.HTTPS("192.0.2.0/24"))
		w.wantRules(map[string]string{a: "redundant", b: "other"})
		out, _ := w.ekssg(0, "rules shop", "")
		kit.WantPhrases(w.T, out, "1 of", "can go", a, "is redundant", b, "Not checked:")
		w.Cluster.Managed("empty", sandbox.PoolSpec{Groups: []string{first}})
		w.wantRules(map[string]string{a: "other", b: "redundant"})
		w.host(second)
		w.wantRules(map[string]string{a: "other", b: "other"})
	})
}

func TestARangeCoversAGroupOnlyIfItHoldsEveryAddressThatTheGroupMayGet(t *testing.T) {
	run(t, kit.Spec{}, func(w world) {
		tools := w.Group("tools")
		address := w.InterfaceAddress(w.host(tools)).String() + "/32"
		byGroup, byAddress := w.admit(22, tools), w.admit(22, address)
		w.wantRules(map[string]string{byGroup: "other", byAddress: "other"})
		w.admit(22, w.Network.CIDR)
		w.wantRules(map[string]string{byGroup: "redundant", byAddress: "redundant"})
		// The rule now admits the balancer's clients too, whatever their addresses.
		w.Network.Balancer("edge", sandbox.BalancerSpec{Type: sandbox.Network, Groups: []string{tools}})
		w.wantRules(map[string]string{byGroup: "other", byAddress: "redundant"})
	})
}

func TestARuleIsUnusedOnlyIfNothingCarriesItsGroupOrWould(t *testing.T) {
	run(t, kit.Spec{}, func(w world) {
		want := map[string]string{}
		naming := func(name, verdict string) []string {
			id := w.Group(name)
			want[w.admit(22, id)] = verdict
			return []string{id}
		}
		naming("gone", "unused")
		w.Network.Cluster("mall", sandbox.ClusterSpec{}).SelfManaged("idle", sandbox.PoolSpec{Groups: naming("others", "other")})
		w.Network.Interface(sandbox.InterfaceSpec{Groups: naming("detached", "other")})
		w.VPC(sandbox.VPCSpec{}).Associate(naming("associated", "other")[0])
		w.SetTags(naming("discovered", "other")[0], sandbox.Tags{"karpenter.sh/discovery": "mall"})
		w.wantRules(want)
	})
}

func TestNoRuleIsOfferedThatAnUnreadPartCouldBearOn(t *testing.T) {
	run(t, kit.Spec{}, func(w world) {
		unused, narrow := w.admit(22, w.Group("gone")), w.admit(22, "192.0.2.0/25")
		w.admit(22, "192.0.2.0/24")
		for _, action := range []string{
			"ec2:DescribeNetworkInterfaces", "autoscaling:DescribeAutoScalingGroups", "eks:ListClusters", "ec2:DescribeLaunchTemplateVersions", "ec2:DescribeSecurityGroupVpcAssociations",
		} {
			denied := w.Deny(action)
			w.wantRules(map[string]string{unused: "other", narrow: "redundant"})
			denied.Remove()
		}
		w.wantRules(map[string]string{unused: "unused", narrow: "redundant"})
		w.TrunkInterface(w.web.Nodes[0].ID, w.Cluster.Node)
		w.wantRules(map[string]string{unused: "other", narrow: "redundant"})
	})
}

func TestARuleThatItsMakerWouldPutBackIsNeverOfferedButALookAlikeIs(t *testing.T) {
	run(t, kit.Spec{}, func(w world) {
		c := w.Cluster
		want := map[string]string{w.AddRule(c.Primary, sandbox.Ingress(sandbox.AllProtocols, -1, -1, c.Additional)): "redundant"}
		for _, rule := range w.Rules(c.Primary) {
			if rule.Peer == c.Primary {
				want[rule.ID] = "other by EKS"
			}
		}
		exposed := c.Expose("shop", sandbox.ExposeSpec{TargetsGroup: c.Node, Port: 8080, NoBalancer: true})
		want[exposed.Rule], want[w.admit(8081, exposed.Backend)] = "other by AWS Load Balancer Controller", "unused"
		gone := w.Group("gone")
		for port, marks := range []struct {
			description, verdict string
			tags                 sandbox.Tags
		}{
			{wiring.AccessDescription, "other by ekssg_access", sandbox.Tags{wiring.AccessKey(c.ARN, ""): "token"}},
			{"kubernetes.io/rule/nlb/client=a1b2", "other by legacy controller", nil},
			{"like the load balancer controller's", "unused", nil},
		} {
			want[w.AddRule(c.Node, sandbox.Rule{Protocol: "tcp", From: port, To: port, Peer: gone, Description: marks.description, Tags: marks.tags})] = marks.verdict
		}
		w.wantRules(want)
	})
}

func TestAFlowKeepsTheRuleOfAGroupThatNothingCarriesYet(t *testing.T) {
	run(t, kit.Spec{}, func(w world) {
		runner := w.Group("runner")
		rule := w.admit(22, runner)
		w.wantRules(map[string]string{rule: "unused"})
		out, _ := w.ekssg(0, "rules shop --flows -", `{"ssh": {"from": ["`+runner+`"], "to": ["pools"], "port": 22}}`)
		kit.WantPhrases(w.T, out, "0 of", rule, "needed: ssh")
		_, errs := w.ekssg(2, "rules shop --flows -", `{"ssh": {"from": ["sg-0123456789abcdef0"], "to": ["pools"], "port": 22}}`)
		kit.WantPhrases(w.T, errs, "Place not found", "sg-0123456789abcdef0")
	})
}

func TestASnapshotGivesTheSameAnswersAsAWS(t *testing.T) {
	run(t, kit.Spec{}, func(w world) {
		idle := w.Group("idle")
		w.Network.Cluster("mall", sandbox.ClusterSpec{}).SelfManaged("idle", sandbox.PoolSpec{Groups: []string{idle}})
		w.wantRules(map[string]string{w.admit(22, idle): "other", w.admit(22, w.Group("gone")): "unused"})
		snapshot, _ := w.ekssg(0, "snapshot shop", "")
		for live, saved := range map[string]string{"rules shop": "rules", "who shop pools": "who pools", "who shop pools 443": "who pools 443", "who shop control_plane": "who shop control_plane"} {
			want, _ := w.ekssg(0, live, "")
			got, _ := w.ekssg(0, saved+" --from -", snapshot)
			w.want(saved, got, want)
		}
	})
}
