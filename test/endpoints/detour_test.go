package endpoints

import (
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

// zonedEndpoints makes the endpoints that nodes need, for a private hosted zone to point at, and returns their group.
func (w *world) zonedEndpoints() string {
	gate := w.Group("zoned")
	w.AddRule(gate, kit.HTTPS(w.Network.CIDR))
	for _, service := range []string{"ec2", "ecr.api", "ecr.dkr"} {
		w.Network.Endpoint(service, sandbox.EndpointSpec{Groups: []string{gate}, NoPrivateDNS: true})
	}
	return gate
}

var isolated = kit.Spec{Bare: true, VPC: sandbox.VPCSpec{NoInternet: true}}

func TestEndpointsWithoutPrivateDNSAreKeptWhateverElseIs(t *testing.T) {
	inCluster(t, isolated, func(w *world) {
		gate := w.zonedEndpoints()
		w.routeTo("10.20.0.0/16", sandbox.TransitGateway)
		u := w.egress(flow("intranet", "", "10.20.0.0/16", 443))
		w.Must(u.apply())
		w.wantPassing(flow("services", "pools", gate, 443))
		u.wantSteady()
	})
}

func TestRefreshDoesNotForetellAFailureOfTheOldConfiguration(t *testing.T) {
	inCluster(t, kit.Spec{}, func(w *world) {
		old, u := w.Pool("old"), w.access("", flow("hook", "control_plane", "managed/old", 8080))
		w.Must(u.apply())
		old.Delete()
		if len(u.refresh()) == 0 {
			w.T.Error("the missing pool is no drift")
		}
		u.wantNoWarning()
		kit.WantPhrases(w.T, u.preview(), "will fail at apply", "managed/old")
	})
}

func TestAccessWarnsOfWhatItsRulesCannotDo(t *testing.T) {
	inCluster(t, kit.Spec{Cluster: sandbox.ClusterSpec{PublicOnly: true}}, func(w *world) {
		u := w.access("", flow("api", w.Group("bastion"), "control_plane", 443))
		w.Must(u.apply())
		kit.WantPhrases(w.T, u.warnings(), "may not do what is meant", "private access is off")
	})
}
