package endpoints

import (
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
	"github.com/ekssg/terraform-provider-ekssg/internal/wiring"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

func TestEndpointWhosePortsAreNotKnownIsLeftToAFlow(t *testing.T) {
	for _, kind := range []string{"Resource", "ServiceNetwork"} {
		inCluster(t, kit.Spec{}, func(w *world) {
			group := w.Group("lattice")
			endpoint := w.Network.Endpoint("", sandbox.EndpointSpec{Type: kind, Groups: []string{group}})
			u := w.user("", w.nodes)
			u.spec.Endpoints = wiring.WantedEndpoints{IDs: topology.IDs{endpoint.ID}}
			w.Must(u.apply())
			kit.WantPhrases(w.T, u.warnings(), endpoint.ID, "ports are not known", "ekssg_access", `to = ["`+endpoint.ID+`"]`)
			w.WantWrites(0)

			w.Must(w.access("", flow("db", w.nodes, endpoint.ID, 5432)).apply())
			w.wantOurs(group, "in "+w.nodes+" TCP 5432")
		})
	}
}

func TestEndpointGroupThatAStrangerCarriesTakesNoRuleUnlessItIsNamed(t *testing.T) {
	virtual(t, func(w *world) {
		w.Network.ServiceInterface(sandbox.RDS, sandbox.InterfaceSpec{Groups: []string{w.gate}})
		u := w.user("", w.nodes)
		w.WantError(u.apply(), w.gate, "eni-", "database", "endpoint_security_group_id")
		w.WantWrites(0)

		own := w.Group("own")
		w.SetEndpointGroups(w.ecr.ID, w.gate, own)
		w.Must(u.apply())
		w.wantSources(own, 1, w.nodes)
		w.wantSources(w.gate, 0)

		u.spec.GroupID = w.gate
		w.Must(u.apply())
		w.wantSources(w.gate, 1, w.nodes)
	})
}

func TestEgressKeepsNothingForIngressThatTheSameApplyRevokes(t *testing.T) {
	for _, destroyed := range []bool{false, true} {
		inCluster(t, kit.Spec{Bare: true}, func(w *world) {
			db, cache := w.database("db"), w.database("cache")
			open, closed := w.access("", flow("db", "pools", db, 5432)), w.egress(keepHTTPS)
			w.Must(open.apply())
			w.Must(closed.apply())
			open.engine = w.Engine()
			closed.engine = open.engine
			if open.spec.Flows[0] = flow("cache", "pools", cache, 6379); destroyed {
				w.together(open.destroy, closed.apply)
			} else {
				w.together(open.apply, closed.apply)
			}
			closed.engine = nil
			closed.wantSettled()
		})
	}
}
