package diagnosis

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/audit"
	"github.com/ekssg/terraform-provider-ekssg/internal/command"
	"github.com/ekssg/terraform-provider-ekssg/internal/engine/inspect"
	"github.com/ekssg/terraform-provider-ekssg/internal/reach"
	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
	"github.com/ekssg/terraform-provider-ekssg/internal/traffic"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

func (w *world) why(from, to string, ports topology.Ports) reach.Verdict {
	_, exit := w.ekssg("why", "shop", from, to, fmt.Sprintf("%s/%d-%d", ports.Protocol, ports.From, ports.To))
	return map[int]reach.Verdict{command.Fine: reach.Allowed, command.Broken: reach.Blocked, command.CouldNotRun: reach.Unknown}[exit]
}

// audited is what an audit's errors say of the paths that match.
func audited(report audit.Report, match func(*traffic.Path) bool) (verdict reach.Verdict) {
	for code, meaning := range map[audit.Code]reach.Verdict{audit.NotVisible: reach.Unknown, audit.BlockedPath: reach.Blocked} {
		if slices.ContainsFunc(withCode(report, code), func(f audit.Finding) bool { return slices.ContainsFunc(f.Paths, match) }) {
			verdict = max(verdict, meaning)
		}
	}
	return verdict
}

// breakNetworkAtRandom adds the faults that no security group causes.
func (w *world) breakNetworkAtRandom(r *rand.Rand) {
	faults := []func(){
		func() { w.RemoveRoute(w.Network.MainRouteTable, sandbox.AnyIPv4) },
		func() {
			w.SetACLEntry(w.Network.DefaultACL, sandbox.ACLEntry{Number: 10, Deny: true, CIDR: "10.0.64.0/18"})
		},
		func() { w.Endpoint("ecr.dkr", "10.0.0.0/19", "10.0.64.0/18", "10.0.128.0/17") },
		func() {},
	}
	faults[r.IntN(len(faults))]()
}

func TestWhyAuditAndConnectivityAgreeOnEveryFlow(t *testing.T) {
	t.Parallel()
	seen := map[reach.Verdict]int{}
	for seed := range *generatedClusters / 2 {
		virtual(t, kit.Spec{}, func(w *world) {
			r := rand.New(rand.NewPCG(seed, 1))
			places := append(w.breakAtRandom(r), "pools", "managed/web", "control_plane", "internet", "10.0.0.0/24", w.Cluster.Node)
			w.breakNetworkAtRandom(r)
			w.options.Flows, w.options.NoRemedies = nil, true
			for i := range 5 {
				from, to := places[r.IntN(len(places))], places[r.IntN(len(places))]
				w.options.Flows = append(w.options.Flows, w.flow(fmt.Sprint("f", i), from, to, []int32{53, 443, 8080, 10250}[r.IntN(4)]))
			}
			report := w.audit()
			_, connectivity, err := inspect.Connectivity(w.T.Context(), w.Op(), w.Target(), traffic.Options{Flows: w.options.Flows})
			w.Must(err)
			compare := func(from, to string, ports topology.Ports, match func(*traffic.Path) bool) {
				var listed reach.Verdict
				for _, path := range connectivity.Paths {
					if match(&path) {
						listed = max(listed, path.Verdict)
					}
				}
				if seen[listed]++; w.why(from, to, ports) != listed || audited(report, match) != listed {
					w.T.Errorf("seed %d, %s from %s to %s: connectivity says %s, why %s and the audit %s", seed, ports, from, to, listed, w.why(from, to, ports), audited(report, match))
				}
			}
			for _, flow := range w.options.Flows {
				compare(flow.From[0].Name, flow.To[0].Name, flow.Ports, func(p *traffic.Path) bool { return p.Flow == flow.Name })
			}
			// A built-in path is a flow too.
			for _, path := range connectivity.Paths {
				if path.From.Name == "managed/web" && !path.Advisory && (path.Purpose == traffic.API || path.Purpose == traffic.AWSService) {
					compare(path.From.Name, path.To.Name, path.Ports, func(p *traffic.Path) bool {
						return p.Purpose == path.Purpose && p.From.Name == path.From.Name && p.To.Name == path.To.Name
					})
				}
			}
		})
	}
	if seen[reach.Allowed] == 0 || seen[reach.Blocked] == 0 {
		t.Errorf("the flows were only %v", seen)
	}
}

// probe is traffic of which some part gets through.
type probe struct {
	from, to string
	port     int32
}

func (w *world) passing(places []string, ports []int32) map[probe]bool {
	network, open := traffic.New(w.T.Context(), w.survey()), map[probe]bool{}
	for _, from := range places {
		for _, to := range places {
			for _, port := range ports {
				flow := w.flow("probe", from, to, port)
				flow.ExpectBlocked = true
				if slices.ContainsFunc(network.Paths(flow), func(p traffic.Path) bool { return p.Verdict == reach.Allowed }) {
					open[probe{from, to, port}] = true
				}
			}
		}
	}
	return open
}

func TestACureMendsItsFindingAndOpensNothingElse(t *testing.T) {
	t.Parallel()
	cures := 0
	for seed := range *generatedClusters / 2 {
		virtual(t, kit.Spec{}, func(w *world) {
			w.breakAtRandom(rand.New(rand.NewPCG(seed, 2)))
			// The bystander admits everything and calls everything, so any rule that is too wide shows.
			bystander := w.manual("bystander", nil)
			w.AddRule(bystander, everything(sandbox.AnyIPv4))
			w.Network.ServiceInterface(sandbox.Lambda, sandbox.InterfaceSpec{Groups: []string{bystander}, Subnet: w.Network.Subnets[2]})
			places, ports := []string{"pools", "control_plane", "internet", bystander}, []int32{22, 53, 443, 5432, 8080, 10250}
			before := w.passing(places, ports)
			for _, f := range w.audit().Findings {
				if !strings.Contains(f.HCL, `"ekssg_access"`) {
					continue
				}
				cures++
				w.paste([]audit.Finding{f})
				after := w.passing(places, ports)
				for p := range after {
					meant := slices.ContainsFunc(f.Paths, func(path *traffic.Path) bool {
						// A rule for the internet cannot leave out the VPC's own addresses.
						outsider := p.from == bystander || p.from == "internet" || (p.to == bystander || p.to == "internet") && path.To.Kind != traffic.InternetPlace
						return !outsider && path.Ports.Contains(topology.OnePort(topology.TCP, p.port))
					})
					if !before[p] && !meant {
						w.T.Errorf("seed %d: the cure of %s opens %v:\n%s", seed, f.Key, p, f.HCL)
					}
				}
				if before = after; slices.Contains(keys(w.audit().Findings), f.Key) {
					w.T.Errorf("seed %d: %s outlasts its cure:\n%s", seed, f.Key, f.HCL)
				}
			}
		})
	}
	if cures < 5 {
		t.Errorf("only %d cures were tried", cures)
	}
}
