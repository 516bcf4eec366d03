package kubernetes

import (
	"strings"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

func TestAWebhookIsJudgedOnItsPodsPort(t *testing.T) {
	w := newWorld(t)
	dump := w.dump(hookAt("policy", 8000, w.pod)...)
	w.wantOne(dump, "error", "blocked_path", "policy.example.com", "TCP 8000", w.Cluster.Node, `resource "ekssg_access"`)
	w.admit("tcp", 8000, w.Cluster.Additional)
	w.wantNothing(dump)
}

func TestAWebhookThatMayFailIsAWarning(t *testing.T) {
	w := newWorld(t)
	objects := append(servedAt("hooks/inject", 8000, w.pod), webhook("inject", "Ignore", toService("hooks/inject")))
	w.wantOne(w.dump(objects...), "warning", "restricted_path", "inject.example.com", "TCP 8000", w.Cluster.Node, "failurePolicy")
}

func TestAnAggregatedAPINeedsOnlyThePortThatItsServiceSendsItTo(t *testing.T) {
	w := newWorld(t)
	objects := append(servedAt("linkerd/tap", 8089, w.pod), apiService("v1alpha1.tap.linkerd.io", "linkerd/tap"))
	if f := w.wantOne(w.dump(objects...), "error", "blocked_path", "APIService v1alpha1.tap.linkerd.io", "TCP 8089"); strings.Contains(f.Message+f.Remedy, "8088") {
		t.Errorf("the metrics port is named: %+v", f)
	}
}

func TestAConversionWebhookIsJudged(t *testing.T) {
	w := newWorld(t)
	objects := append(servedAt("hooks/convert", 9876, w.pod), conversion("widgets.example.com", "hooks/convert"))
	w.wantOne(w.dump(objects...), "error", "blocked_path", "widgets.example.com", "TCP 9876")
}

func TestWhatEKSItselfInstallsIsNoFinding(t *testing.T) {
	w := newWorld(t)
	objects := append(hookAt("balancers", 9443, w.pod), servedAt("kube-system/eks-extension-metrics-api", 10443, "172.0.32.0")...)
	w.wantNothing(w.dump(append(objects,
		apiService("v1.metrics.eks.amazonaws.com", "kube-system/eks-extension-metrics-api"),
		newObject("apiregistration.k8s.io/v1", "APIService", "v1.apps", object{"spec": object{}}),
		webhook("pod-identity-webhook", "Ignore", object{"url": "https://127.0.0.1:23443/mutate"}),
		webhook("outside", "Fail", object{"url": "https://user:" + secret + "@hooks.example.com:8443/" + secret}))...))
}

func TestOnlyTheInterfacesThatHoldReadyPodsAreJudged(t *testing.T) {
	w := newWorld(t)
	w.admit("tcp", 8000, w.Cluster.Additional)
	own := w.Group("own")
	branch := w.InterfaceAddress(w.BranchInterface(w.trunked(), own)).String()
	objects := hookAt("policy", 8000, w.pod)
	w.wantNothing(w.dump(append(objects, slice("hooks/policy", "b", 8000, false, branch))...))
	w.wantOne(w.dump(append(objects, slice("hooks/policy", "b", 8000, true, branch))...), "error", "blocked_path", "TCP 8000", own)
}

// trunked gives a node a trunk interface, and returns the node.
func (w world) trunked() string {
	w.TrunkInterface(w.web.Nodes[0].ID, w.Cluster.Node)
	return w.web.Nodes[0].ID
}

func TestAPodInADelegatedPrefixIsJudgedByItsInterface(t *testing.T) {
	w := newWorld(t)
	address := w.DelegatePrefix(w.web.Nodes[1].Interface)[0].Addr().Next().String()
	w.wantNothing(w.dump(hookAt("policy", 9443, address)...))
	w.wantOne(w.dump(hookAt("policy", 8000, address)...), "error", "blocked_path", "TCP 8000", w.Cluster.Node)
}

func TestEachSliceOfARolloutHasItsOwnPort(t *testing.T) {
	w := newWorld(t)
	w.wantOne(w.dump(append(hookAt("policy", 9443, w.pod), slice("hooks/policy", "new", 7443, true, w.pod))...), "error", "blocked_path", "TCP 7443")
}

func TestWithoutPodsANumericTargetPortIsJudgedOnEveryPool(t *testing.T) {
	w := newWorld(t)
	hook := webhook("policy", "Fail", toService("hooks/policy"))
	w.wantOne(w.dump(hook, service("hooks/policy", 8000)), "error", "blocked_path", "TCP 8000", "managed/web")
	w.wantNothing(w.dump(hook, service("hooks/policy", 9443)))
}

func TestAHookWhosePortCannotBeFoundIsUnknown(t *testing.T) {
	w := newWorld(t)
	hook := webhook("policy", "Fail", toService("hooks/policy"))
	w.wantOne(w.dump(hook), "warning", "partly_checked", "policy.example.com", "Service hooks/policy was not found")
	w.wantOne(w.dump(hook, service("hooks/policy", "named"), slice("other/policy", "a", 8000, true, w.pod)), "warning", "partly_checked", "no EndpointSlice")
}

func TestAURLInTheVPCIsAPath(t *testing.T) {
	w := newWorld(t)
	group := w.Group("scanner")
	address := w.InterfaceAddress(w.Network.ServiceInterface(sandbox.RDS, sandbox.InterfaceSpec{Groups: []string{group}})).String()
	dump := w.dump(webhook("scan", "Fail", object{"url": "https://" + address + ":8443/" + secret}))
	w.wantOne(dump, "error", "blocked_path", "scan.example.com", "TCP 8443", group)
	w.AddRule(group, sandbox.Ingress("tcp", 8443, 8443, w.Cluster.Additional))
	w.wantNothing(dump)
	w.wantOne(w.dump(webhook("scan", "Fail", object{"url": "https://10.0.3.77"})), "warning", "restricted_path", "no interface holds 10.0.3.77")
}

func TestAPodInAnOverlayNeedsTheHostNetworkAndNoRule(t *testing.T) {
	w := newWorld(t)
	w.admit("udp", 8472, w.Cluster.Node)
	overlapping := cilium("routing-mode=tunnel", "cluster-pool-ipv4-cidr=10.0.0.0/8")
	for _, objects := range [][]object{hookAt("policy", 8000, "100.96.1.7"), append(hookAt("policy", 8000, "10.0.3.77"), overlapping...)} {
		if f := w.wantOne(w.dump(objects...), "error", "blocked_path", "policy.example.com", "hostNetwork"); f.HCL != "" {
			t.Errorf("a rule is offered: %s", f.HCL)
		}
	}
	w.wantNothing(w.dump(append(hookAt("policy", 9443, w.pod), overlapping...)...))
}

func TestAPodAtAnAddressThatNothingHoldsIsAWarning(t *testing.T) {
	w := newWorld(t)
	w.wantOne(w.dump(hookAt("policy", 9443, "10.0.3.77")...), "warning", "restricted_path", "policy.example.com", "no interface", "10.0.3.77")
}

func TestAHybridPodIsInNoOverlay(t *testing.T) {
	t.Parallel()
	w := withPool(kit.InMemory(t, kit.Spec{Cluster: sandbox.ClusterSpec{RemoteNodes: []string{"172.16.0.0/24"}, RemotePods: []string{"172.17.0.0/16"}}}))
	gateway := w.Network.Gateway(sandbox.TransitGateway)
	w.SetRoute(w.Network.MainRouteTable, "172.16.0.0/12", gateway)
	w.AddRule(w.Cluster.Additional, kit.HTTPS("172.16.0.0/12"))
	w.wantNothing(w.dump(hookAt("policy", 8000, "172.17.0.9")...))
}

func TestWhyToAnOverlaysAddressAdvisesNoRouteOrRule(t *testing.T) {
	w := newWorld(t)
	dump := w.dump(cilium("routing-mode=tunnel", "cluster-pool-ipv4-cidr=100.96.0.0/11")...)
	fromControlPlane := w.ekssg("why", "shop", "control_plane", "100.96.1.7", "9443", dump)
	w.want(fromControlPlane, 1, "overlay", "hostNetwork")
	fromPools := w.ekssg("why", "shop", "pools", "100.96.1.7", "80", dump)
	w.want(fromPools, 2, "overlay", "udp/8472")
	wantNoAdvice(t, fromControlPlane, fromPools)
	w.want(w.ekssg("why", "shop", "control_plane", w.pod, "9443", dump), 0)
}

func TestWhyToAnAddressThatNothingHoldsSaysSo(t *testing.T) {
	w := newWorld(t)
	w.ClearRules(w.Cluster.Node)
	r := w.ekssg("why", "shop", "pools", "10.0.3.77", "5432")
	w.want(r, 1, "o interface", "10.0.3.77")
	wantNoAdvice(t, r)
	w.want(w.ekssg("why", "shop", "pools", "10.0.3.0/24", "5432"), 1, "authorize-security-group-egress")
}

func wantNoAdvice(t *testing.T, results ...result) {
	t.Helper()
	for _, r := range results {
		if strings.Contains(r.out, "Add ") || strings.Contains(r.out, "aws ec2") {
			t.Errorf("a route or a rule is advised:\n%s", r.out)
		}
	}
}
