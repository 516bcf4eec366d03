package audit

import (
	"fmt"

	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
	"github.com/ekssg/terraform-provider-ekssg/internal/traffic"
)

func (a *auditor) hairpins() []Finding {
	var findings []Finding
	for i := range a.LoadBalancers {
		if balancer := &a.LoadBalancers[i]; traffic.Hairpins(balancer) {
			findings = append(findings, Finding{
				subject: balancer.Name, Affected: topology.IDs{"load_balancer/" + balancer.Name},
				Message: fmt.Sprintf("The internal load balancer %s keeps its clients' addresses and has targets in the cluster. "+
					"A connection from a pod times out whenever the load balancer sends it back to that pod's node.", balancer.Name),
				Advice: "If pods call it, set preserve_client_ip.enabled=false on its target groups, or have them call the Service directly.",
			})
		}
	}
	return findings
}
