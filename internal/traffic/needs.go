package traffic

import (
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

// This file says what each workload must reach and serve. topology.Pool.WorkloadOf says which workload an interface has.
//
//	                          node   pods   Fargate pod   pods with their own groups
//	reach the API, endpoints  yes    yes    yes           if they choose
//	boot, serve the kubelet   yes    no     yes           no
//	look names up             yes    yes    yes           yes
//	serve DNS and webhooks    yes    yes    by default    if they choose
//	admit the node's probes   -      -      -             yes
//
// Auto Mode runs DNS on each node, so its pools neither ask nor answer across the network.

// sharesNodeGroups is true wherever any pod may be placed.
func (x *index) sharesNodeGroups(_ *End, s *class) bool {
	return s.workload != topology.OwnGroupPods
}

// runsPods leaves out, as well, the interfaces that the CNI leaves alone. They stay in their pool's place, since a
// user's flow may be meant for them.
func (x *index) runsPods(pool *End, s *class) bool {
	return x.sharesNodeGroups(pool, s) && !s.apart
}

// hostsAnyPod leaves out, as well, Fargate pods that a SecurityGroupPolicy has given other groups.
func (x *index) hostsAnyPod(pool *End, s *class) bool {
	return x.runsPods(pool, s) && (s.workload != topology.FargatePod || s.GroupIDs.Has(x.survey.Cluster.PrimaryID))
}

func runsKubelet(_ *End, s *class) bool {
	return s.workload == topology.NodeWorkload || s.workload == topology.FargatePod
}

func isInstance(_ *End, s *class) bool {
	return s.workload == topology.NodeWorkload
}

func hasOwnGroups(_ *End, s *class) bool {
	return s.workload == topology.OwnGroupPods
}

func asksDNS(pool *End, s *class) bool {
	return pool.Pool.Kind != topology.AutoMode && !s.apart
}

func (x *index) servesDNS(pool *End, s *class) bool {
	return asksDNS(pool, s) && x.hostsAnyPod(pool, s) && mayRunCoreDNS(pool.Pool)
}

var (
	kubeletPort = topology.OnePort(topology.TCP, 10250)
	nfsPort     = topology.OnePort(topology.TCP, 2049)
	dnsPorts    = []topology.Ports{topology.OnePort(topology.TCP, 53), topology.OnePort(topology.UDP, 53)}
	anyTCPPort  = topology.Ports{Protocol: topology.TCP, From: 1, To: topology.MaxPort}
	// podPorts are those that pods commonly listen on, and the kubelets' for metrics.
	podPorts = []topology.Ports{topology.OnePort(topology.TCP, 80), topology.HTTPS, {Protocol: topology.TCP, From: 1025, To: topology.MaxPort}, kubeletPort}
)
