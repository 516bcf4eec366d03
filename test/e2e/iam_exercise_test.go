package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/command"
	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

// richWorld has everything that makes an object call one more API.
type richWorld struct {
	world
	// foreign is a group of another VPC that is associated with the cluster's.
	foreign string
	// silent is a group without egress, which an interface carries alone.
	silent string
	office string
}

func newRichWorld(t *testing.T) richWorld {
	t.Helper()
	w := richWorld{world: newWorld(t)}
	c := w.Cluster
	c.SelfManaged("legacy", sandbox.PoolSpec{Nodes: 1, Groups: []string{c.Node}, LaunchConfiguration: true})
	c.FargateProfile("default")
	c.FargatePod("default")
	w.office = w.PrefixList("office", sandbox.PrefixListSpec{CIDRs: []string{"192.0.2.0/24"}})
	w.AddRule(c.Node, sandbox.Ingress("tcp", 22, 22, w.office))
	c.Expose("web", sandbox.ExposeSpec{
		Type: sandbox.Network, TargetsGroup: c.Node, Port: 30080, Targets: []sandbox.Target{{ID: w.workers.Nodes[0].ID, Port: 30080}},
	})
	w.SetLinger(0)
	w.Network.SetDNS(sandbox.DNSSpec{NoHostnames: true, Servers: []string{"10.0.0.53"}})

	w.foreign, w.silent = w.VPC(sandbox.VPCSpec{}).Group("shared", nil), w.Group("silent")
	w.Network.Associate(w.foreign)
	w.ClearRules(w.silent)
	w.AddRule(w.silent, sandbox.Egress("tcp", 443, 443, w.office))
	w.Network.ServiceInterface(sandbox.Lambda, sandbox.InterfaceSpec{Groups: []string{w.silent}})
	return w
}

// deleteCluster leaves a classic load balancer with an instance, beside a cluster that has a node group.
func (w richWorld) deleteCluster() {
	node := w.Network.Cluster("mall", sandbox.ClusterSpec{}).Managed("web", sandbox.PoolSpec{Nodes: 1}).Nodes[0].ID
	w.Cluster.Expose("old", sandbox.ExposeSpec{Controller: sandbox.LegacyController, Targets: []sandbox.Target{{ID: node}}})
	w.Cluster.DeleteLeavingPrimary()
}

// ask reads a data source with the given arguments, as JSON, and wants it to fail or not.
func (w richWorld) ask(source string, fails bool, arguments string) {
	w.T.Helper()
	all := schemas(w.T)
	got := w.read(w.configuredServer(all), source, w.parse(all.DataSourceSchemas[source], "{"+arguments+"}"))
	if failed(got) != fails {
		for _, d := range got {
			w.T.Log(d.Summary, d.Detail)
		}
		w.T.Errorf("{%s}: failed = %t", arguments, !fails)
	}
}

// command runs ekssg, which must be able to answer.
func (w richWorld) command(args ...string) {
	w.T.Helper()
	var said strings.Builder
	if code := command.Run(w.T.Context(), args, command.Console{Out: &said, Err: &said}, w.Settings()); code > 1 {
		w.T.Errorf("ekssg %v exits with %d:\n%s", args, code, &said)
	}
}

// block is the usual configuration of a resource, with each old text replaced by the new one that follows it.
func (w richWorld) block(resource string, oldNew ...string) string {
	return strings.NewReplacer(oldNew...).Replace(w.resources(`"shop"`)[resource])
}

// useSimply takes an object through an ordinary life, in which nothing may fail.
func (w richWorld) useSimply(object string) {
	switch object {
	case commandName:
		w.command("audit", "--all")
	case "ekssg_dependencies":
		w.deleteCluster()
		w.ask(object, false, `"cluster": "shop"`)
	case "ekssg_connectivity", "ekssg_audit", "ekssg_exposure":
		w.ask(object, false, `"cluster": "shop"`)
	default:
		root := w.Root(w.block(object))
		root.MustApply()
		if object == "ekssg_cleanup" {
			w.deleteCluster()
		}
		root.MustDestroy()
	}
}

// exercise takes an object through its whole life, and through the failures that cost calls of their own.
func (w richWorld) exercise(object string) {
	foreignFlow := fmt.Sprintf(`"flows": {"a": {"from": ["pools"], "to": [%q], "port": 80}}`, w.foreign)
	switch object {
	case commandName:
		w.command("audit", "--all")
		w.command("groups", "shop")
		w.command("why", "shop", "pools", w.foreign, "80")
		for _, kind := range []sandbox.DatabaseKind{sandbox.DBCluster, sandbox.DBProxy} {
			w.command("why", "shop", "pools", w.Network.Database(string(kind), sandbox.DatabaseSpec{Kind: kind}).Host, "5432")
		}
		w.command("who", "shop", "pools")
		w.command("rules", "shop")
		w.command("snapshot", "shop")
		w.deleteCluster()
		w.command("holders", "shop")
	case "ekssg_dependencies":
		w.ask(object, false, `"cluster": "shop"`)
		w.useSimply(object)
	case "ekssg_connectivity", "ekssg_audit", "ekssg_exposure":
		w.ask(object, true, `"cluster": "shoq"`)
		w.ask(object, false, `"cluster": "shop", `+foreignFlow)
	case "ekssg_primary_security_group", "ekssg_additional_security_groups", "ekssg_node_security_groups":
		w.ask(object, true, `"cluster": "shoq"`)
		w.ask(object, false, `"cluster": "shop"`)
	case "ekssg_cleanup":
		w.exerciseCleanup()
	default:
		root := w.Root(w.block(object, `"shop"`, `"shoq"`))
		root.MustFail("Did you mean")
		w.exerciseResource(object, root)
		root.MustDestroy()
	}
}

func (w richWorld) exerciseResource(resource string, root *kit.Root) {
	apply := func(oldNew ...string) {
		w.T.Helper()
		root.Configure(w.block(resource, oldNew...))
		root.MustApply()
	}
	switch resource {
	case "ekssg_tags":
		apply()
		root.Configure(w.block(resource, `"Obsolete"`, fmt.Sprintf("%q", w.Cluster.Key),
			"inherit_cluster_tags = true", fmt.Sprintf("security_group_ids = [%q]", w.Cluster.Node)))
		w.SetInterfaceGroups(w.workers.Nodes[0].ID, w.Cluster.Node, w.extra)
		root.MustFail("would break load balancers")
	case "ekssg_endpoint_access":
		apply(w.Cluster.Node, w.silent+`", "`+w.foreign)
		// A new claim on the same rules takes calls of its own.
		apply("services ", "claim_name = \"other\"\nservices ", w.Cluster.Node, w.silent)
	case "ekssg_access":
		apply(`"10.20.0.0/24"`, fmt.Sprintf("%q, %q", w.silent, w.foreign))
		apply("flows ", "claim_name = \"other\"\nflows ", `"10.20.0.0/24"`, fmt.Sprintf("%q", w.silent))
	case "ekssg_egress":
		apply(`"internet"`, fmt.Sprintf(`"internet", %q`, w.foreign))
	default:
		apply()
	}
}

func (w richWorld) exerciseCleanup() {
	c := w.Cluster
	c.Leak(sandbox.LeakSpec{Groups: []string{c.Node}})
	w.AddRule(w.extra, sandbox.Egress("tcp", 80, 80, c.Primary))
	root := w.Root(w.block("ekssg_cleanup", "cluster_name ", "revoke_references = true\ndelete_load_balancers = true\ncluster_name "))
	root.MustApply()
	w.Terminate(w.workers.Nodes[0].ID) // A balancer with a healthy target would be left.
	w.deleteCluster()
	root.MustDestroy()
}
