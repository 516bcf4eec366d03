package cleanup

import (
	"strings"
	"testing"
	"time"

	"github.com/ekssg/terraform-provider-ekssg/internal/engine/cleanup"
	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

func TestOneDestroyRemovesAllThatTheClusterLeftAndLogsEachDeletion(t *testing.T) {
	virtual(t, func(w *world) {
		w.Pool("web")
		auto := w.c.Expose("auto", sandbox.ExposeSpec{Controller: sandbox.AutoModeController, Type: sandbox.Network, TargetsGroup: w.c.Primary})
		left := append(w.leftovers(), auto.ARN, auto.TargetGroup, auto.Frontend, auto.Backend, auto.Rule,
			w.c.Leak(sandbox.LeakSpec{Type: "trunk", Groups: []string{w.c.Node}}),
			w.c.Leak(sandbox.LeakSpec{Type: "branch", Groups: []string{w.c.Node}, Unnamed: true}),
			w.leak(w.Group("pods")),
			w.Network.Interface(sandbox.InterfaceSpec{
				Description: "Amazon EKS shop", Requester: "AROAEXAMPLE:AmazonEKS", NotRequesterManaged: true, Detached: true, Groups: []string{w.c.Additional},
			}))
		ownRules := len(w.Rules(w.c.Node)) - 2
		w.c.DeleteLeavingPrimary()

		w.Must(w.destroy())
		w.wantGone(left...)
		w.wantKept(w.c.Node, w.c.Additional, w.Network.DefaultGroup, w.Network.NAT.Interface)
		w.wantNoWarning()
		if got := len(w.Rules(w.c.Node)); got != ownRules {
			w.T.Errorf("the nodes' group has %d rules, want its own %d", got, ownRules)
		}
		w.WantWrites(len(left))
		for _, id := range left {
			// A classic balancer is logged by the name with which its ARN ends.
			kit.WantPhrases(w.T, strings.Join(w.log.lines, "\n"), "Deleted", id[strings.LastIndex(id, "/")+1:])
		}

		w.ResetCalls()
		w.Must(w.destroy())
		w.WantWrites(0)
	})
}

func TestNothingIsDeletedUnlessEKSSaysThatTheClusterIsGone(t *testing.T) {
	for name, c := range map[string]struct {
		arrange          func(w *world)
		warning, failure []string
	}{
		"it lives":  {arrange: func(*world) {}, warning: []string{"Nothing was cleaned up", "shop still exists"}},
		"it failed": {arrange: func(w *world) { w.c.SetStatus("FAILED") }, warning: []string{"still exists"}},
		"it is still deleting": {
			arrange: func(w *world) { w.c.SetStatus("DELETING") }, failure: []string{"still being deleted", "Destroy again"},
		},
		"it was recreated": {
			arrange: func(w *world) { w.c.DeleteLeavingPrimary(); w.c.Recreate() }, warning: []string{"still exists"},
		},
		"it was recreated in another VPC": {
			arrange: func(w *world) {
				w.c.DeleteLeavingPrimary()
				w.VPC(sandbox.VPCSpec{}).Cluster("shop", sandbox.ClusterSpec{})
			},
			warning: []string{"still exists"},
		},
		"describing it is denied": {
			arrange: func(w *world) { w.c.DeleteLeavingPrimary(); w.Deny("eks:DescribeCluster") }, failure: []string{"eks:DescribeCluster was denied"},
		},
		"EKS fails": {
			arrange: func(w *world) {
				w.c.DeleteLeavingPrimary()
				w.Inject(sandbox.Fault{Action: "eks:DescribeCluster", Kind: sandbox.ServerError, Repeat: sandbox.Always})
			},
			failure: []string{"eks:DescribeCluster failed"},
		},
		"the credentials are for another account": {
			arrange: func(w *world) { w.c.DeleteLeavingPrimary(); w.AddAccessKey(w.AccessKey, "444455556666") },
			failure: []string{"Wrong AWS account", "444455556666"},
		},
		"the region is another": {
			arrange: func(w *world) { w.c.DeleteLeavingPrimary(); w.spec.Region = "ap-south-1" },
			failure: []string{"Wrong AWS region", "ap-south-1"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			virtual(t, func(w *world) {
				w.leftovers()
				w.spec.RevokeReferences = true
				c.arrange(w)
				if err := w.destroy(); c.failure != nil {
					w.WantError(err, c.failure...)
				} else {
					w.Must(err)
					kit.WantPhrases(w.T, w.warnings, c.warning...)
				}
				w.WantWrites(0)
			})
		})
	}
}

func TestAMistypedNameDeletesNothingOfTheClusterThatWasMeant(t *testing.T) {
	virtual(t, func(w *world) {
		w.leftovers()
		pods := w.Group("pods")
		w.Pool("web", pods)
		for _, group := range []string{w.c.Node, w.c.Additional, pods} {
			w.c.Leak(sandbox.LeakSpec{Groups: []string{group}, Unnamed: true})
		}
		w.spec.GroupIDs, w.state.Cluster = w.spec.GroupIDs.With(pods), "sho"
		w.Must(w.destroy())
		w.WantWrites(0)
	})
}

func TestADestroyWaitsForWhatIsOnItsWayOut(t *testing.T) {
	cases(t, map[string]func(*world){
		"the cluster": func(w *world) {
			leaked := w.leak(w.c.Node)
			w.c.BeginDeletion(8 * time.Minute)
			w.Must(w.destroy())
			w.wantGone(leaked, w.c.Primary)
		},
		"an interface that is detaching": func(w *world) {
			slow := w.leak(w.c.Primary)
			w.Detach(slow, 12*time.Minute)
			w.c.DeleteLeavingPrimary()
			w.Must(w.destroy())
			w.wantGone(slow, w.c.Primary)
			w.WantCalls(deleteInterface, 1)
			kit.WantPhrases(w.T, w.log.progress[0], slow, "to finish detaching")
		},
		"but only within the timeout": func(w *world) {
			slow := w.leak(w.c.Primary)
			w.Detach(slow, 40*time.Minute)
			w.c.DeleteLeavingPrimary()
			w.WantError(w.destroy(), "waiting for", slow, "to finish detaching")
			w.Must(w.destroy())
			w.wantGone(slow, w.c.Primary)
		},
		"and not for ever for a balancer's interface": func(w *world) {
			web := w.c.Expose("web", sandbox.ExposeSpec{TargetsGroup: w.c.Node, NoBalancer: true})
			stuck := w.Network.LoadBalancer("gone", web.Backend)
			w.c.Delete()
			w.Must(w.destroy())
			w.wantGone(web.Frontend)
			w.wantKept(web.Backend, web.Rule)
			kit.WantPhrases(w.T, w.warnings, web.Backend, stuck)
		},
	})
}

func TestWhatIsLeftIsListedWithItsOwnerAndACommand(t *testing.T) {
	cases(t, map[string]func(*world){
		"a load balancer, unless asked": func(w *world) {
			web := w.c.Expose("web", sandbox.ExposeSpec{TargetsGroup: w.c.Node})
			w.c.Delete()
			w.Must(w.destroy())
			w.WantWrites(0)
			kit.WantPhrases(w.T, w.warnings, "AWS Load Balancer Controller", "aws elbv2 delete-load-balancer --load-balancer-arn "+web.ARN,
				"delete-target-group --target-group-arn "+web.TargetGroup, "delete-security-group --group-id", web.Rule, "delete_load_balancers = true")
			if strings.Contains(w.warnings, web.Interfaces[0]) {
				w.T.Errorf("the balancer's interfaces are listed beside it:\n%s", w.warnings)
			}
		},
		"a protected load balancer, with all that it uses": func(w *world) {
			w.spec.DeleteLoadBalancers = true
			safe := w.c.Expose("safe", sandbox.ExposeSpec{TargetsGroup: w.c.Node, DeletionProtection: true})
			web := w.c.Expose("web", sandbox.ExposeSpec{})
			w.c.Delete()
			w.Must(w.destroy())
			w.wantGone(web.ARN, web.TargetGroup, web.Frontend)
			w.WantWrites(3)
			kit.WantPhrases(w.T, w.warnings, safe.Name, "deletion protection")
		},
		"a load balancer that another cluster has taken over": func(w *world) {
			w.spec.DeleteLoadBalancers = true
			web := w.c.Expose("web", sandbox.ExposeSpec{TargetsGroup: w.c.Node})
			old := w.c.Expose("old", sandbox.ExposeSpec{TargetsGroup: w.c.Node, Controller: sandbox.LegacyController})
			green := w.Network.ModuleCluster("green", sandbox.ClusterSpec{})
			rule := w.AddRule(green.Node, sandbox.Ingress("tcp", 80, 80, web.Backend))
			w.c.Delete()
			w.Must(w.destroy())
			w.wantGone(old.ARN)
			w.wantKept(web.ARN, web.TargetGroup, web.Frontend, web.Backend, rule)
			kit.WantPhrases(w.T, w.warnings, web.Name, "may now serve cluster green", rule)
		},
		"a load balancer that forwards to someone else's target group": func(w *world) {
			w.spec.DeleteLoadBalancers = true
			web := w.c.Expose("web", sandbox.ExposeSpec{TargetsGroup: w.c.Node})
			theirs := w.Network.TargetGroup("green-web", sandbox.TargetGroupSpec{Balancer: web.ARN})
			w.c.Delete()
			w.Must(w.destroy())
			w.wantKept(web.ARN, theirs)
			kit.WantPhrases(w.T, w.warnings, web.Name, "forwards to target group green-web")
		},
		"a load balancer that a group shared with a live cluster admits": func(w *world) {
			w.spec.DeleteLoadBalancers = true
			green := w.Network.ModuleCluster("green", sandbox.ClusterSpec{})
			shared := w.Network.Group("shared", sandbox.Tags{w.c.Key: "shared", green.Key: "shared"})
			green.Managed("web", sandbox.PoolSpec{Nodes: 1, Groups: []string{shared}})
			web := w.c.Expose("web", sandbox.ExposeSpec{TargetsGroup: shared})
			w.c.Delete()
			w.Must(w.destroy())
			w.wantKept(web.ARN)
		},
		"another cluster's nodes on one of the user's groups": func(w *world) {
			green := w.Network.ModuleCluster("green", sandbox.ClusterSpec{})
			green.Managed("web", sandbox.PoolSpec{Nodes: 1, Groups: []string{green.Node, w.c.Node}})
			w.c.Delete()
			w.Must(w.destroy())
			kit.WantPhrases(w.T, w.warnings, "may be another cluster's")
		},
		"a load balancer whose targets still answer": func(w *world) {
			w.spec.DeleteLoadBalancers = true
			heir := w.Network.ModuleCluster("green", sandbox.ClusterSpec{}).Managed("web", sandbox.PoolSpec{Nodes: 1})
			own := w.c.Managed("own", sandbox.PoolSpec{Nodes: 1})
			taken := w.c.Expose("taken", sandbox.ExposeSpec{Targets: []sandbox.Target{{ID: heir.Nodes[0].ID}}})
			idle := w.c.Expose("idle", sandbox.ExposeSpec{Targets: []sandbox.Target{{ID: own.Nodes[0].ID}, {ID: "10.0.9.9", State: "unhealthy"}}})
			w.c.Delete()
			w.Must(w.destroy())
			w.wantKept(taken.ARN, taken.TargetGroup)
			w.wantGone(idle.ARN, idle.TargetGroup)
			kit.WantPhrases(w.T, w.warnings, taken.Name, "healthy targets")
		},
		"a person's rule, unless asked": func(w *world) {
			database := w.Group("database")
			in, out := w.AddRule(database, sandbox.Ingress("tcp", 5432, 5432, w.c.Primary)), w.AddRule(database, sandbox.Egress("tcp", 80, 80, w.c.Primary))
			ofNodes := w.AddRule(database, sandbox.Ingress("tcp", 5432, 5432, w.c.Node))
			w.c.DeleteLeavingPrimary()
			w.Must(w.destroy())
			w.WantWrites(0)
			kit.WantPhrases(w.T, w.warnings, "revoke-security-group-ingress --group-id "+database+" --security-group-rule-ids "+in, "revoke_references = true")

			w.spec.RevokeReferences = true
			w.Must(w.destroy())
			w.wantGone(in, out, w.c.Primary)
			w.wantKept(ofNodes)
		},
		"a database that carries the primary, with the rules that serve it": func(w *world) {
			w.spec.RevokeReferences = true
			database := w.Network.ServiceInterface(sandbox.RDS, sandbox.InterfaceSpec{Groups: []string{w.c.Primary}})
			w.AddRule(w.Group("backup"), kit.HTTPS(w.c.Primary))
			w.c.DeleteLeavingPrimary()
			w.Must(w.destroy())
			w.WantWrites(0)
			kit.WantPhrases(w.T, w.warnings, w.c.Primary, "owner: database", database)
		},
		"a primary that is carried in another VPC": func(w *world) {
			w.spec.RevokeReferences = true
			other := w.VPC(sandbox.VPCSpec{})
			other.Associate(w.c.Primary)
			abroad := other.ServiceInterface(sandbox.RDS, sandbox.InterfaceSpec{Groups: []string{w.c.Primary}})
			w.AddRule(w.Group("backup"), kit.HTTPS(w.c.Primary))
			w.c.DeleteLeavingPrimary()
			w.Must(w.destroy())
			w.WantWrites(0)
			kit.WantPhrases(w.T, w.warnings, abroad)
		},
		"nodes that outlived the cluster": func(w *world) {
			node := w.c.Karpenter("spot", sandbox.PoolSpec{Nodes: 1, Secondary: 1, Groups: []string{w.c.Node}}).InstanceIDs()[0]
			unnamed := w.c.Leak(sandbox.LeakSpec{Groups: []string{w.c.Node}, Unnamed: true})
			w.c.Delete()
			w.Must(w.destroy())
			w.wantGone(unnamed)
			w.WantWrites(1)
			kit.WantPhrases(w.T, w.warnings, "terminate-instances --instance-ids "+node)
		},
		"eksctl's groups": func(w *world) {
			control, _ := w.c.EksctlGroups()
			w.c.Delete()
			w.Must(w.destroy())
			w.WantWrites(0)
			kit.WantPhrases(w.T, w.warnings, control, "CloudFormation", "delete-stack --stack-name eksctl-shop-cluster")
		},
		"an interface of no known cluster": func(w *world) {
			unknown := w.c.Leak(sandbox.LeakSpec{Groups: []string{w.Group("pods")}, Unnamed: true})
			w.c.Delete()
			w.Must(w.destroy())
			w.WantWrites(0)
			kit.WantPhrases(w.T, w.warnings, "nothing shows which cluster", "describe-network-interfaces --network-interface-ids "+unknown)
		},
		"a group that something unseen holds": func(w *world) {
			w.c.DeleteLeavingPrimary()
			w.Inject(sandbox.Fault{Action: deleteGroup, Kind: sandbox.Refused, Code: "DependencyViolation", Message: "it has a dependent object", Repeat: sandbox.Always})
			w.Must(w.destroy())
			kit.WantPhrases(w.T, w.warnings, w.c.Primary, "another account or VPC", "DependencyViolation")
		},
	})
}

func TestAPrimaryThatIsListedAsTheUsersOwnStays(t *testing.T) {
	virtual(t, func(w *world) {
		w.spec.GroupIDs = w.spec.GroupIDs.With(w.c.Primary)
		w.c.DeleteLeavingPrimary()
		w.Must(w.destroy())
		w.WantWrites(0)
	})
}

func TestARuleInAPeeredVPCNeitherHoldsAGroupNorIsRevoked(t *testing.T) {
	virtual(t, func(w *world) {
		w.spec.RevokeReferences = true
		peer := w.VPC(sandbox.VPCSpec{CIDR: "10.99.0.0/16"})
		w.Network.Peer(peer)
		w.AddRule(peer.Group("far", nil), kit.HTTPS(w.c.Primary))
		w.c.DeleteLeavingPrimary()
		w.Must(w.destroy())
		w.wantGone(w.c.Primary)
		w.WantWrites(1)
	})
}

func TestLoadBalancerPermissionsAreNeededOnlyToDeleteThem(t *testing.T) {
	virtual(t, func(w *world) {
		web := w.c.Expose("web", sandbox.ExposeSpec{TargetsGroup: w.c.Node})
		w.c.DeleteLeavingPrimary()
		w.Deny("elasticloadbalancing:*")
		w.spec.DeleteLoadBalancers = true
		w.WantError(w.destroy(), "elasticloadbalancing:Describe", "denied")
		w.WantWrites(0)

		w.spec.DeleteLoadBalancers = false
		w.Must(w.destroy())
		w.wantGone(w.c.Primary)
		w.WantWrites(1)
		kit.WantPhrases(w.T, w.warnings, "Load balancers were not checked", "Allow elasticloadbalancing:Describe", web.Backend)
	})
}

func TestRecordingRefusesAPlaceThatItCannotPinDown(t *testing.T) {
	virtual(t, func(w *world) {
		other := w.VPC(sandbox.VPCSpec{})
		for _, c := range []struct {
			subnets []string
			vpc     string
			want    []string
		}{
			{subnets: []string{w.Network.Subnets[0], "subnet-0123456789abcdef0"}, want: []string{"Subnet not found", "subnet-0123456789abcdef0"}},
			{subnets: []string{w.Network.Subnets[0], other.Subnets[0]}, want: []string{"several VPCs"}},
			{subnets: w.Network.Subnets, vpc: other.ID, want: []string{"another VPC", w.Network.ID, other.ID}},
			{vpc: "vpc-0123456789abcdef0", want: []string{"VPC not found"}},
			{want: []string{"No VPC"}},
		} {
			w.spec.SubnetIDs, w.spec.VPCID = topology.NewIDs(c.subnets...), c.vpc
			_, err := cleanup.Record(w.T.Context(), w.Op(), w.spec, nil)
			w.WantError(err, c.want...)
		}

		w.spec.VPCID = other.ID
		first, moved := w.Op(), w.Op()
		_, err := cleanup.Record(w.T.Context(), first, w.spec, nil)
		w.Must(err)
		kit.WantPhrases(w.T, warningsOf(first), "The cluster is in another VPC")
		_, err = cleanup.Record(w.T.Context(), moved, w.spec, &w.state)
		w.Must(err)
		kit.WantPhrases(w.T, warningsOf(moved), "will not be cleaned up", w.Network.ID)

		w.AddAccessKey(w.AccessKey, "444455556666")
		_, err = cleanup.Record(w.T.Context(), w.Op(), w.spec, &w.state)
		w.WantError(err, "Wrong AWS account")
		w.WantWrites(0)
	})
}
