package diagnosis

import (
	"strings"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/audit"
	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

func (w *world) wantAbsent(text string, phrases ...string) {
	w.T.Helper()
	for _, phrase := range phrases {
		if strings.Contains(text, phrase) {
			w.T.Errorf("want no %q in:\n%s", phrase, text)
		}
	}
}

func TestAWarningAboutSTSOffersNoWayToTheInternet(t *testing.T) {
	t.Parallel()
	virtual(t, kit.Spec{}, func(w *world) {
		for _, service := range []string{"ec2", "ecr.api", "ecr.dkr", "s3"} {
			w.Endpoint(service, w.Cluster.Node)
		}
		w.revoke(w.Cluster.Node, isEgress)
		w.AddRule(w.Cluster.Node, sandbox.Egress(sandbox.AllProtocols, -1, -1, w.Network.CIDR))
		f := w.only(audit.RestrictedPath)
		kit.WantPhrases(w.T, f.Message+f.Advice, "eks-auth, sts", "VPC endpoint")
		w.wantAbsent(f.Message+f.Remedy(), "only a warning because it goes by", "resource ")
		w.Endpoint("sts", w.Cluster.Node)
		w.wantProblems()
	})
}

func TestAWayOutThatIsOnlySupposedSaysWhatItRestsOn(t *testing.T) {
	t.Parallel()
	virtual(t, kit.Spec{VPC: sandbox.VPCSpec{NoInternet: true}}, func(w *world) {
		gateway := w.Network.Gateway(sandbox.TransitGateway)
		w.SetRoute(w.Network.MainRouteTable, "10.0.0.0/8", gateway)
		w.wantProblems()
		w.options.Severities = map[audit.Code]audit.Severity{audit.PartlyChecked: audit.Error}
		kit.WantPhrases(w.T, w.only(audit.PartlyChecked).Message, "transit gateway "+gateway)
	})
}

func TestWaivingTheLowPortsBetweenPodsDoesNotHideTheHighOnes(t *testing.T) {
	t.Parallel()
	virtual(t, kit.Spec{}, func(w *world) {
		w.RemoveRule(w.nodeToNode)
		w.AddRule(w.Cluster.Node, kit.HTTPS(w.Cluster.Node))
		f := withCode(w.wantProblems(), audit.RestrictedPath)[0]
		w.wantAbsent(f.Message, "ports below 1025 are shut")
		w.options.Ignore = topology.NewIDs(f.Key)
		w.wantProblems()
		w.revoke(w.Cluster.Node, func(r sandbox.Rule) bool { return r.From == 1025 })
		kit.WantPhrases(w.T, w.only(audit.RestrictedPath).Message, "TCP 80, TCP 1025-65535", "the kubelets' TCP 10250")
	})
}

func TestAdviceOnAnOpenRuleNamesWhatWroteIt(t *testing.T) {
	t.Parallel()
	virtual(t, kit.Spec{Bare: true}, func(w *world) {
		rule := sandbox.Ingress("tcp", 30080, 30080, sandbox.AnyIPv4)
		rule.Description = "kubernetes.io/rule/nlb/client=a1b2"
		id := w.AddRule(w.Cluster.Primary, rule)
		kit.WantPhrases(w.T, w.only(audit.OpenIngress).Advice, id, "loadBalancerSourceRanges")
		w.RemoveRule(id)

		w.Cluster.Managed("ssh", sandbox.PoolSpec{Nodes: 1, RemoteAccess: true})
		f := w.only(audit.OpenIngress)
		w.wantAbsent(f.Advice, "loadBalancerSourceRanges", "Narrow")
		w.RemoveRule(f.Affected[0])
		w.AddRule(f.GroupIDs[0], sandbox.Ingress("tcp", 8080, 8080, sandbox.AnyIPv4))
		w.wantAbsent(w.only(audit.OpenIngress).Advice, "remote_access")
	})
}

func TestAnNLBThatAdmitsNoClientHasACure(t *testing.T) {
	t.Parallel()
	virtual(t, kit.Spec{}, func(w *world) {
		nlb := w.Network.Balancer("edge", sandbox.BalancerSpec{Type: sandbox.Network})
		w.Network.TargetGroup("nodes", sandbox.TargetGroupSpec{Balancer: nlb.ARN, Port: 30080, HealthCheckPort: 30081, Targets: []sandbox.Target{{ID: w.web.Nodes[0].ID}}})
		w.AddRule(w.Cluster.Node, sandbox.Ingress("tcp", 30081, 30081, w.Network.CIDR))
		kit.WantPhrases(w.T, w.only(audit.BlockedPath).Advice, "clients", "TCP 30080", w.Cluster.Node)
		w.AddRule(w.Cluster.Node, sandbox.Ingress("tcp", 30080, 30080, "192.0.2.0/24"))
		w.wantProblems()
	})
}

func TestAdviceSaysOnceWhatElseAGroupServes(t *testing.T) {
	t.Parallel()
	virtual(t, kit.Spec{}, func(w *world) {
		db := w.onServers("db")
		for _, name := range []string{"a", "b"} {
			w.Pool(name, w.nodeLike(name, nil))
		}
		w.Network.ServiceInterface(sandbox.RDS, sandbox.InterfaceSpec{Groups: []string{w.Cluster.Node}})
		one := w.Network.ServiceInterface(sandbox.RDS, sandbox.InterfaceSpec{Groups: []string{db}})
		w.options.Flows = append(w.options.Flows, w.flow("orders", "pools", one, 5432))
		for _, f := range withCode(w.audit(), audit.BlockedPath) {
			if strings.Count(f.Advice, db+" also serves") > 1 {
				w.T.Errorf("got %s", f.Advice)
			}
		}

		w.Cluster.SetTags(sandbox.Tags{"Team": "shop"})
		w.Pool("c", w.Cluster.Node, db)
		w.Pool("d", db, w.onServers("cache"))
		w.options.RequiredTags = topology.NewIDs("Team")
		report := w.audit()
		for _, f := range report.Findings {
			w.wantAbsent(f.Advice, "also serves sg-", "also open sg-")
		}
		kit.WantPhrases(w.T, withCode(report, audit.MissingClusterTag)[0].Advice, "also serves")
	})
}
