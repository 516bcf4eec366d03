package paths

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/ekssg/terraform-provider-ekssg/internal/command"
	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/internal/snapshot"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

var record = flag.Bool("record", false, "save the snapshot fixture of the current format version")

// disturbances each change the world in one way that some answer shows.
var disturbances = []func(w world){
	func(w world) { w.ClearRules(w.Cluster.Additional) },
	func(w world) { w.Pool("both", w.Cluster.Primary, w.Cluster.Node) },
	func(w world) {
		w.StalePool("old", 2, []string{w.Cluster.Node}, []string{w.Cluster.Node, w.Group("new")})
	},
	func(w world) { w.Endpoint("ecr.api") },
	func(w world) { w.Network.Endpoint("s3", sandbox.EndpointSpec{Gateway: true}) },
	func(w world) {
		w.SetACLEntry(w.Network.DefaultACL, sandbox.ACLEntry{Number: 50, Deny: true, Protocol: "udp", From: 53, To: 53})
	},
	func(w world) {
		w.SetRoute(w.Network.MainRouteTable, "10.20.0.0/16", w.Network.Gateway(sandbox.TransitGateway))
		w.AddRule(w.Cluster.Additional, kit.HTTPS(w.PrefixList("office", sandbox.PrefixListSpec{CIDRs: []string{"10.20.0.0/24"}})))
	},
	func(w world) {
		alb := w.Network.Balancer("shop", sandbox.BalancerSpec{Groups: []string{w.Group("alb")}})
		w.Network.TargetGroup("nodes", sandbox.TargetGroupSpec{Balancer: alb.ARN, Port: 30080, Targets: []sandbox.Target{{ID: w.web.Nodes[0].ID}}})
	},
	func(w world) {
		w.BranchInterface(w.web.Nodes[0].ID, w.Group("pod"))
		w.DelegatePrefix(w.web.Nodes[1].ID)
	},
	func(w world) { w.Cluster.FargateProfile("jobs"); w.Cluster.FargatePod("jobs") },
	func(w world) {
		w.Cluster.Karpenter("spot", sandbox.PoolSpec{Nodes: 1, Groups: []string{w.Cluster.Node}})
	},
	func(w world) { w.Cluster.Leak(sandbox.LeakSpec{Groups: []string{w.Cluster.Node}}) },
	func(w world) { w.Cluster.Change(func(s *sandbox.ClusterSpec) { s.Addons = []string{"cert-manager"} }) },
	func(w world) { w.Deny("ec2:DescribeNatGateways") },
}

func (w world) fromSnapshot(content, line string) result {
	return w.ekssgOn(command.Console{In: strings.NewReader(content)}, strings.Fields(line+" --from -")...)
}

func TestAClusterGivesTheSameAnswersLiveAndFromItsSnapshot(t *testing.T) {
	t.Parallel()
	for seed := range uint64(12) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random, dual := rand.New(rand.NewPCG(seed, 1)), seed%3 == 0
			run(t, kit.Spec{VPC: sandbox.VPCSpec{IPv6: dual, Public: seed%4 == 1}, Cluster: sandbox.ClusterSpec{IPv6: dual}}, func(w world) {
				for _, disturb := range disturbances {
					if random.IntN(2) == 0 {
						disturb(w)
					}
				}
				saved := w.want(0, "snapshot shop").out
				if strings.Contains(saved, sandbox.SecretKey) || strings.Contains(saved, w.AccessKey) {
					w.T.Error("the snapshot holds credentials")
				}
				for _, line := range []string{
					"audit shop --format markdown", "audit shop --format json", "groups shop --format json", "holders shop --format json", "holders " + w.Cluster.Node,
					"why shop 10.20.0.0/24 control_plane 443 --format json", "why shop pools s3 443",
				} {
					live := w.ekssgOn(command.Console{}, strings.Fields(line)...)
					w.ResetCalls()
					if diff := cmp.Diff(live, w.fromSnapshot(saved, line), cmp.AllowUnexported(result{})); diff != "" || live.exit == 2 {
						w.T.Errorf("ekssg %s exits with %d, and differs:\n%s", line, live.exit, diff)
					}
					w.WantCalls("*", 0)
				}
			})
		})
	}
}

func fixture(version int) string {
	return filepath.Join("testdata", fmt.Sprintf("snapshot-v%d.json", version))
}

func TestEveryReleasedSnapshotOpens(t *testing.T) {
	run(t, kit.Spec{}, func(w world) {
		if *record {
			for _, disturb := range disturbances {
				disturb(w)
			}
			w.Must(os.WriteFile(fixture(snapshot.Version), []byte(w.want(0, "snapshot shop").out), 0o644))
		}
		for version := 1; version <= snapshot.Version; version++ {
			from := " --from " + fixture(version)
			text := w.want(1, "audit"+from, "BROKEN: shop").out
			for _, phrase := range []string{"ambiguous_cluster_tag", "stale_nodes", "partly_checked", "TCP 10260", "load_balancer/shop", "entry 50", "endpoint/ecr.api"} {
				kit.WantPhrases(w.T, text, phrase)
			}
			w.want(0, "why 10.20.0.0/24 control_plane 443"+from, "transit gateway")
			w.want(0, "groups"+from, "fargate/jobs has 1 node", "karpenter/spot", "self_managed/old", "Stale")
			w.want(0, "holders"+from, "VPC CNI")
		}
	})
}

// editedFixture returns a saved snapshot after edit has changed its survey.
func (w world) editedFixture(version int, edit func(survey map[string]any)) string {
	text, err := os.ReadFile(fixture(version))
	w.Must(err)
	var file map[string]any
	w.Must(json.Unmarshal(text, &file))
	edit(file["survey"].(map[string]any))
	text, err = json.Marshal(file)
	w.Must(err)
	return string(text)
}

// reverse reverses every list in a JSON value, but for an interface's addresses, of which the first is the primary.
func reverse(value any) {
	switch value := value.(type) {
	case []any:
		slices.Reverse(value)
		for _, item := range value {
			reverse(item)
		}
	case map[string]any:
		for key, item := range value {
			if !strings.EqualFold(key, "addresses") {
				reverse(item)
			}
		}
	}
}

func TestTheOrderOfASnapshotsListsDecidesNothing(t *testing.T) {
	run(t, kit.Spec{}, func(w world) {
		for version := 1; version <= snapshot.Version; version++ {
			want := w.fromSnapshot(w.editedFixture(version, func(map[string]any) {}), "audit --format json")
			got := w.fromSnapshot(w.editedFixture(version, func(survey map[string]any) { reverse(survey) }), "audit --format json")
			if diff := cmp.Diff(want, got, cmp.AllowUnexported(result{})); diff != "" || !strings.Contains(got.out, "entry 50") {
				w.T.Errorf("version %d, reversed:\n%s", version, diff)
			}
		}
	})
}

func TestAPartThatASnapshotLacksIsUnreadAndANullOneIsEmpty(t *testing.T) {
	parts := map[string]topology.Part{
		"acls": topology.PartACLs, "routeTables": topology.PartRoutes, "loadBalancers": topology.PartLoadBalancers, "addons": topology.PartAddons,
		"groups": topology.PartGroups, "rules": topology.PartRules, "subnets": topology.PartSubnets, "endpoints": topology.PartEndpoints,
		"interfaces": topology.PartInterfaces, "prefixLists": topology.PartPrefixLists, "s3ListId": topology.PartRouteLists,
		"pools|instances": topology.PartNodes,
	}
	run(t, kit.Spec{}, func(w world) {
		for version := 1; version <= snapshot.Version; version++ {
			for keys, part := range parts {
				for _, absent := range []bool{true, false} {
					content := w.editedFixture(version, func(survey map[string]any) {
						for key := range survey {
							if regexp.MustCompile("(?i)^(" + keys + ")$").MatchString(key) {
								if survey[key] = nil; absent {
									delete(survey, key)
								}
							}
						}
					})
					saved, err := snapshot.Read(strings.NewReader(content))
					w.Must(err)
					said := slices.ContainsFunc(saved.Survey.Gaps, func(gap topology.Gap) bool { return gap.Part == part })
					if saved.Survey.Saw(part) == absent || said != absent {
						w.T.Errorf("version %d, %s absent: %t; the gaps are %v", version, keys, absent, saved.Survey.Gaps)
					}
				}
			}
		}
		kit.WantPhrases(w.T, w.want(1, "audit --format json --from "+fixture(1)).out, "endpoint policies", "Take a new snapshot")
		kit.WantPhrases(w.T, w.fromSnapshot(w.editedFixture(1, func(survey map[string]any) { delete(survey, "Gaps") }), "audit").err, "damaged")
	})
}

func TestAFileThatIsNoWholeSnapshotIsRefusedWithItsCause(t *testing.T) {
	run(t, kit.Spec{}, func(w world) {
		good := w.want(0, "snapshot shop").out
		for content, want := range map[string]string{
			"": "Not a snapshot", "hello": "Not a snapshot", "[1]": "Not a snapshot", `{"version": 4, "terraform_version": "1.5.7"}`: "Not a snapshot",
			good[:len(good)/2]: "cut short", good + good: "damaged",
			strings.Replace(good, `"version":2`, `"version":3`, 1):   "newer ekssg",
			strings.Replace(good, `"subnets":`, `"subnet":`, 1):      `unknown field "subnet"`,
			strings.Replace(good, `"10.0.0.0/18"`, `"10.0.0/18"`, 1): "damaged",
			strings.Replace(good, `"ingress"`, `"Ingress "`, 1):      `found "Ingress "`,
			`{"format": "ekssg-snapshot", "version": 1}`:             "names no cluster",
		} {
			if r := w.fromSnapshot(content, "audit"); r.exit != 2 || r.out != "" || !strings.Contains(r.err, want) {
				w.T.Errorf("%.40q gives %+v, want %q", content, r, want)
			}
		}
		kit.WantPhrases(w.T, w.fromSnapshot(good, "groups blog").err, "another cluster", w.Cluster.ARN)

		huge := filepath.Join(w.T.TempDir(), "huge.json")
		w.Must(os.WriteFile(huge, nil, 0o600))
		w.Must(os.Truncate(huge, snapshot.MaxSize+1))
		w.want(2, "audit --from "+huge, "too large", "512 MiB")

		fromPowerShell, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(good)
		if w.Must(err); w.fromSnapshot(fromPowerShell, "audit") != w.fromSnapshot(good, "audit") {
			w.T.Error("a snapshot in UTF-16 reads differently")
		}
	})
}
