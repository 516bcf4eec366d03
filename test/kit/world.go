package kit

import (
	"cmp"
	"context"
	"testing"
	"testing/synctest"

	"github.com/ekssg/terraform-provider-ekssg/internal/awsapi"
	"github.com/ekssg/terraform-provider-ekssg/internal/awsapi/rdsapi"
	"github.com/ekssg/terraform-provider-ekssg/internal/engine"
	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

// Spec says how a world differs from the usual one.
type Spec struct {
	// Name is the cluster's. It is "shop" by default.
	Name    string
	VPC     sandbox.VPCSpec
	Cluster sandbox.ClusterSpec
	// Bare leaves out the module's two groups, so the cluster has only its primary.
	Bare bool
	// VPCOwner is another account, which owns the VPC and shares it with the cluster's.
	VPCOwner string
}

// World is a cluster without nodes, in a sandbox of its own. Its IDs are the same on every run.
type World struct {
	*sandbox.Server
	T *testing.T
	// Network is the VPC as the cluster's account has it, and OwnerNetwork as its owner does.
	Network, OwnerNetwork *sandbox.VPC
	// Cluster has no Additional or Node group in a bare world.
	Cluster *sandbox.Module

	inMemory bool
}

// NewWorld builds a world on a loopback port, where Terraform can reach it.
func NewWorld(t *testing.T, spec Spec) *World {
	t.Helper()
	return spec.build(&World{Server: sandbox.New(t), T: t})
}

// InMemory builds a world that only the engine can reach. It works inside a synctest bubble.
func InMemory(t *testing.T, spec Spec) *World {
	t.Helper()
	return spec.build(&World{Server: sandbox.InMemory(t), T: t, inMemory: true})
}

// Virtual runs test in virtual time, on a world in memory. The test must use the world's T, and cannot start subtests.
func Virtual(t *testing.T, spec Spec, test func(w *World)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { test(InMemory(t, spec)) })
}

func (spec Spec) build(w *World) *World {
	if spec.VPCOwner == "" {
		w.Network = w.VPC(spec.VPC)
		w.OwnerNetwork = w.Network
	} else {
		w.OwnerNetwork = w.In(spec.VPCOwner, w.Region).VPC(spec.VPC)
		w.Network = w.OwnerNetwork.SharedWith(w.Account)
	}
	if name := cmp.Or(spec.Name, "shop"); spec.Bare {
		w.Cluster = &sandbox.Module{Cluster: w.Network.Cluster(name, spec.Cluster)}
	} else {
		w.Cluster = w.Network.ModuleCluster(name, spec.Cluster)
	}
	return w
}

// Group adds an untagged security group.
func (w *World) Group(name string) string {
	return w.Network.Group(name, nil)
}

// Pool adds a managed node group of two nodes. They carry the given groups, or else the module's group for nodes, or
// in a bare world the primary.
func (w *World) Pool(name string, groups ...string) *sandbox.Pool {
	if len(groups) == 0 && w.Cluster.Node != "" {
		groups = []string{w.Cluster.Node}
	}
	return w.Cluster.Managed(name, sandbox.PoolSpec{Nodes: 2, Secondary: 1, Groups: groups})
}

// StalePool adds an Auto Scaling group whose nodes carry the groups before, and whose launch template now has those after.
func (w *World) StalePool(name string, nodes int, before, after []string) *sandbox.Pool {
	template := w.Network.Template(name, sandbox.TemplateData{Groups: before})
	pool := w.Cluster.SelfManaged(name, sandbox.PoolSpec{Nodes: nodes, Template: template, Version: "$Latest"})
	w.AddTemplateVersion(template, sandbox.TemplateData{Groups: after})
	return pool
}

// Endpoint adds an interface endpoint with a group of its own that admits the sources on TCP 443, and returns that group.
func (w *World) Endpoint(service string, sources ...string) string {
	group := w.Group(service + "-endpoint")
	for _, source := range sources {
		w.AddRule(group, HTTPS(source))
	}
	w.Network.Endpoint(service, sandbox.EndpointSpec{Groups: []string{group}})
	return group
}

// HTTPS is an ingress rule for TCP 443.
func HTTPS(source string) sandbox.Rule {
	return sandbox.Ingress("tcp", 443, 443, source)
}

// Settings lead an engine to the sandbox, in its default account and region.
func (w *World) Settings() awsapi.Settings {
	settings := awsapi.Settings{
		Region: w.Region, AccessKey: w.AccessKey, SecretKey: sandbox.SecretKey,
		Endpoints: awsapi.Endpoints{AutoScaling: w.URL, EC2: w.URL, LoadBalancing: w.URL, EKS: w.URL, RDS: w.URL, STS: w.URL},
		Databases: rdsapi.NewReader,
	}
	if w.inMemory {
		settings.Transport = w.Transport()
	}
	return settings
}

// Engine stands for a new provider process. Operations of one engine know of each other, as those of one apply do.
func (w *World) Engine() *engine.Engine {
	return engine.New(w.Settings(), Silent{})
}

// Op starts an operation in an engine of its own.
func (w *World) Op() *engine.Op {
	return w.Engine().Op()
}

// Target names the cluster.
func (w *World) Target() engine.Target {
	return engine.Target{Cluster: topology.ClusterRef{Name: w.Cluster.Name}}
}

// Root makes a root module from config, with the sandbox's provider block unless config has its own.
func (w *World) Root(config ...string) *Root {
	w.T.Helper()
	root := newServedRoot(w.T)
	root.providerBlock = w.ProviderBlock()
	root.Configure(config...)
	return root
}

// Silent is the engine's observer for a test that wants no reports.
type Silent struct{}

func (Silent) Call(context.Context, awsapi.Call) {}
func (Silent) Log(context.Context, string)       {}
func (Silent) Progress(context.Context, string)  {}
