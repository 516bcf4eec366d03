package review

import (
	"strings"

	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
	"github.com/ekssg/terraform-provider-ekssg/internal/wiring"
)

// makerOf says who made a rule, by its marks and those of its groups. Every maker that it names would put the rule back.
func makerOf(rule topology.Rule, groups topology.Groups) topology.Maker {
	group, peer := groups[rule.GroupID], groups[rule.PeerID]
	switch owner := group.MadeBy(); {
	case wiring.Managed(rule):
		return topology.Maker(wiring.MadeBy(rule))
	case group.IsPrimary() && (rule.AllowsAllEgress() || rule.Ports == topology.AllTraffic && rule.PeerID == group.ID):
		return topology.MadeByEKS
	// These reconcile the whole of a group that they made.
	case owner != topology.MadeByUnknown && owner != topology.MadeByEksctl && !group.IsPrimary():
		return owner
	case rule.Tags.Has(topology.AutoModeClusterKey), rule.Direction == topology.Ingress && peer.MadeBy() == topology.MadeByAutoMode,
		strings.HasPrefix(rule.Description, "eks.amazonaws.com/targetGroupBinding"):
		return topology.MadeByAutoMode
	case strings.HasPrefix(rule.Description, "elbv2.k8s.aws/targetGroupBinding"), rule.Tags.Has(topology.ControllerClusterKey):
		return topology.MadeByController
	case strings.HasPrefix(rule.Description, "kubernetes.io/rule/nlb/"),
		rule.Direction == topology.Ingress && rule.Description == "" && peer.MadeBy() == topology.MadeByLegacyController:
		return topology.MadeByLegacyController
	}
	return topology.MadeByUnknown
}
