package endpoints

import (
	"fmt"
	"testing"
	"time"

	"github.com/ekssg/terraform-provider-ekssg/internal/engine/rules"
	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
	"github.com/ekssg/terraform-provider-ekssg/internal/traffic"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

func TestFlowsGetOneWriteForEachGroupAndDirection(t *testing.T) {
	inCluster(t, kit.Spec{}, func(w *world) {
		db, balancer := w.database("db"), w.Group("balancer")
		w.closeEgress(balancer)
		nodePorts := flow("nodeport", balancer, "pools", 30000)
		nodePorts.Ports.To = 32767
		flows := []traffic.Flow{
			flow("database", "pools", db, 5432), flow("runner", "172.20.0.0/24", "control_plane", 443),
			flow("webhook", "control_plane", "managed/web", 10260), nodePorts,
		}
		w.wantBlocked(flows...)
		unchanged, u := w.Unchanged(), w.access("", flows...)
		kit.WantPhrases(w.T, u.preview(), "Rule changes", db+": admit "+w.nodes+" on TCP 5432, for database")
		w.WantWrites(0)
		w.Must(u.apply())
		w.wantPassing(flows...)
		w.wantOurs(db, "in "+w.nodes+" TCP 5432")
		w.wantOurs(w.Cluster.Additional, "in 172.20.0.0/24 TCP 443")
		w.wantOurs(w.nodes, "in "+w.Cluster.Additional+" TCP 10260", "in "+balancer+" TCP 30000-32767")
		w.wantOurs(balancer, "out "+w.nodes+" TCP 30000-32767")
		w.WantWrites(4 + 1) // The last confirms the claims.
		u.wantSettled()
		w.Must(u.destroy())
		unchanged()
	})
}

func TestFlowsOfEveryKindOfAddress(t *testing.T) {
	inCluster(t, kit.Spec{VPC: sandbox.VPCSpec{IPv6: true}, Cluster: sandbox.ClusterSpec{IPv6: true}}, func(w *world) {
		w.closeEgress(w.nodes)
		offices := w.PrefixList("offices", sandbox.PrefixListSpec{CIDRs: []string{"192.0.2.0/24"}, MaxEntries: 5})
		syslog, everything := flow("syslog", "pools", "2001:db8:ffff::/48", 514), flow("partner", "pools", "198.51.100.7", 0)
		syslog.Ports.Protocol, everything.Ports = topology.UDP, topology.AllTraffic
		unchanged, u := w.Unchanged(), w.access("", syslog, everything, flow("ssh", offices, "pools", 22), flow("web", "pools", "internet", 443))
		w.Must(u.apply())
		w.wantOurs(w.nodes, "in "+offices+" TCP 22", "out 2001:db8:ffff::/48 UDP 514", "out 198.51.100.7/32 all traffic", "out 0.0.0.0/0 TCP 443", "out ::/0 TCP 443")
		w.WantWrites(2 + 1)
		u.wantSettled()
		w.Must(u.destroy())
		unchanged()
	})
}

func TestNarrowingAFlowNarrowsItsRuleWithoutAGap(t *testing.T) {
	inCluster(t, kit.Spec{}, func(w *world) {
		wide, narrow := flow("office", "172.20.0.0/16", "pools", 8000), flow("office", "172.20.1.0/24", "pools", 8080)
		wide.Ports.To = 9000
		other := narrow
		other.Name = "desk"
		u := w.access("", wide)
		w.Must(u.apply())
		w.guardPaths(narrow)
		for _, flows := range [][]traffic.Flow{{narrow}, {wide, other}, {other}} {
			u.spec.Flows = flows
			w.Must(u.apply())
			u.wantSettled()
			if len(flows) == 1 {
				w.wantOurs(w.nodes, "in 172.20.1.0/24 TCP 8080")
			}
		}
	})
}

func TestChoiceThatStillServesIsKept(t *testing.T) {
	inCluster(t, kit.Spec{Bare: true}, func(w *world) {
		first, second, db := w.Group("first"), w.Group("second"), w.database("db")
		w.Pool("batch", first, second)
		u := w.access("", flow("database", "managed/batch", db, 5432))
		w.Must(u.apply())
		w.Network.ServiceInterface(sandbox.RDS, sandbox.InterfaceSpec{Groups: []string{w.IngressRules(db)[0].Peer}})
		w.ResetCalls()
		u.wantSettled()
		w.Must(u.apply())
		w.WantWrites(0)
	})
}

// attachPrimary replaces a pool with one whose nodes carry the primary too.
func (w *world) attachPrimary(pool *sandbox.Pool, groups ...string) {
	pool.Delete()
	w.Pool(pool.Name, append(groups, w.Cluster.Primary)...)
}

func TestAttachingThePrimaryToNodesRevokesNothing(t *testing.T) {
	// Which of two rules a path uses follows the order of their groups' IDs, so several groups are tried.
	for earlier := range 4 {
		inCluster(t, bare, func(w *world) {
			for i := range earlier {
				w.Group(fmt.Sprint("earlier", i))
			}
			own, db := w.Group("own"), w.database("db")
			pool := w.Pool("apart", own)
			u := w.access("", flow("database", "pools", db, 5432), flow("webhook", "control_plane", "pools", 10260), flow("api", "pools", "control_plane", 443))
			w.Must(u.apply())
			w.attachPrimary(pool, own)
			w.ResetCalls()
			u.wantSettled()
			w.Must(u.apply())
			w.WantWrites(0)
		})
	}
}

func TestChangedFlowKeepsTheRulesThatItWouldGetAnyway(t *testing.T) {
	inCluster(t, kit.Spec{}, func(w *world) {
		own := w.Group("own")
		pool, u := w.Pool("apart", own), w.access("", flow("webhook", "control_plane", "managed/apart", 10260))
		w.Must(u.apply())
		w.attachPrimary(pool, own)
		for _, changed := range []traffic.Flow{flow("renamed", "control_plane", "managed/apart", 10260), flow("extended", "control_plane", "pools", 10260)} {
			u.spec.Flows[0] = changed
			w.Must(u.apply())
			w.wantOurs(own, "in "+w.Cluster.Additional+" TCP 10260")
			u.wantSettled()
		}
		u.spec.Flows[0] = flow("narrowed", "control_plane", "managed/web", 10260)
		w.Must(u.apply())
		w.wantOurs(own)
	})
}

func TestNewPoolIsDriftOnlyWhenItHasOtherGroups(t *testing.T) {
	inCluster(t, kit.Spec{}, func(w *world) {
		db, own := w.database("db"), w.Group("own")
		u := w.access("", flow("database", "pools", db, 5432))
		w.Must(u.apply())
		w.Pool("alike")
		u.wantSettled()
		w.Pool("apart", own)
		kit.WantPhrases(w.T, fmt.Sprint(u.refresh()), db+": admit "+own)
		w.Must(u.apply())
		w.wantOurs(db, "in "+w.nodes+" TCP 5432", "in "+own+" TCP 5432")
		w.ClearRules(db)
		u.refresh()
		kit.WantPhrases(w.T, u.warnings(), "vanished", db)
	})
}

func TestRuleOnASharedPrimarySaysWhatElseItOpens(t *testing.T) {
	for bare, warns := range map[bool]bool{true: true, false: false} {
		inCluster(t, kit.Spec{Bare: bare}, func(w *world) {
			u := w.access("", flow("runner", "172.20.0.0/24", "control_plane", 443))
			if text := u.preview(); kit.Phrases("opens more than its flow", "managed/web").MatchString(text) != warns {
				w.T.Errorf("bare is %t, and the plan says %s", bare, text)
			}
		})
	}
}

func TestFlowThatAnACLStillBlocksIsOpenedWithAWarning(t *testing.T) {
	inCluster(t, kit.Spec{}, func(w *world) {
		w.SetACLEntry(w.Network.DefaultACL, sandbox.ACLEntry{Number: 10, Deny: true, Protocol: "tcp", From: 22, To: 22, CIDR: sandbox.AnyIPv4})
		u := w.access("", flow("ssh", "172.20.0.0/24", "pools", 22))
		w.Must(u.apply())
		kit.WantPhrases(w.T, u.warnings(), "still blocked", "ssh", w.Network.DefaultACL)
		w.wantOurs(w.nodes, "in 172.20.0.0/24 TCP 22")
		u.wantSettled()
	})
}

func TestAccessRefusesBeforeAnyWrite(t *testing.T) {
	// Each case returns a flow, the phrases of its refusal, and a cure, if there is one.
	for name, build := range map[string]func(w *world, u *accessUser) (traffic.Flow, []string, func()){
		"the internet": func(_ *world, u *accessUser) (traffic.Flow, []string, func()) {
			return flow("web", "0.0.0.0/0", "pools", 80), []string{"web", "allow_public = true"}, func() { u.spec.AllowPublic = true }
		},
		"a mistyped pool": func(w *world, _ *accessUser) (traffic.Flow, []string, func()) {
			return flow("hook", "control_plane", "managed/wbe", 80), []string{"Place not found", "managed/web"}, func() { w.Pool("wbe") }
		},
		"only the default group": func(w *world, _ *accessUser) (traffic.Flow, []string, func()) {
			iface := w.Network.ServiceInterface(sandbox.RDS, sandbox.InterfaceSpec{Groups: []string{w.Network.DefaultGroup}})
			return flow("cache", "pools", iface, 6379), []string{"default group", "of its own"}, func() { w.SetInterfaceGroups(iface, w.Group("cache")) }
		},
		"only Firewall Manager's group": func(w *world, _ *accessUser) (traffic.Flow, []string, func()) {
			return flow("cache", "pools", w.database("FMManagedSecurityGroup-1"), 6379), []string{"Firewall Manager"}, nil
		},
		"the quota": func(w *world, u *accessUser) (traffic.Flow, []string, func()) {
			list := w.PrefixList("offices", sandbox.PrefixListSpec{CIDRs: []string{"192.0.2.0/24"}, MaxEntries: 55})
			return flow("ssh", list, "pools", 22), []string{w.nodes, "10 ingress rules", "55 more", "rules_per_group_quota"}, func() {
				w.SetQuotas(sandbox.Quotas{RulesPerGroup: 100})
				u.spec.RuleQuota = 100
			}
		},
		"S3 with unseen endpoints": func(w *world, _ *accessUser) (traffic.Flow, []string, func()) {
			w.Endpoint("s3")
			return flow("s3", "pools", "s3", 443), []string{"Cannot see", "ec2:DescribeVpcEndpoints"}, w.Deny("ec2:DescribeVpcEndpoints").Remove
		},
		"S3 without its prefix list": func(w *world, _ *accessUser) (traffic.Flow, []string, func()) {
			w.closeEgress(w.nodes)
			return flow("s3", "pools", "s3", 443), []string{"Cannot see", "ec2:DescribeManagedPrefixLists"}, w.Deny("ec2:DescribeManagedPrefixLists").Remove
		},
		"a gateway endpoint on no route table": func(w *world, _ *accessUser) (traffic.Flow, []string, func()) {
			w.closeEgress(w.nodes)
			w.Network.Endpoint("dynamodb", sandbox.EndpointSpec{Gateway: true, NoRoutes: true})
			return flow("tables", "pools", "endpoint/dynamodb", 443), []string{"prefix list of endpoint/dynamodb", "every address"}, nil
		},
		"unseen interfaces": func(w *world, _ *accessUser) (traffic.Flow, []string, func()) {
			return flow("hook", "control_plane", "pools", 80), []string{"Cannot see", "ec2:DescribeNetworkInterfaces"}, w.Deny("ec2:DescribeNetworkInterfaces").Remove
		},
	} {
		t.Run(name, func(t *testing.T) {
			inCluster(t, kit.Spec{}, func(w *world) {
				u := w.access("", flow("database", "pools", w.database("db"), 5432))
				refused, phrases, cure := build(w, u)
				u.spec.Flows = append(u.spec.Flows, refused)
				kit.WantPhrases(w.T, u.preview(), append([]string{"will fail at apply"}, phrases...)...)
				w.WantError(u.apply(), phrases...)
				if w.WantWrites(0); cure != nil {
					cure()
					w.Must(u.apply())
					w.wantPassing(u.spec.Flows...)
				}
			})
		})
	}
}

func TestFlowThatMustStayBlockedIsNotOpened(t *testing.T) {
	inCluster(t, kit.Spec{}, func(w *world) {
		shut := flow("shut", "internet", "pools", 22)
		shut.ExpectBlocked = true
		w.Must(w.access("", shut).apply())
		w.WantWrites(0)
	})
}

func TestApplyWaitsForAGroupThatIsTooNewForEC2(t *testing.T) {
	inCluster(t, kit.Spec{}, func(w *world) {
		db := w.Group("db")
		w.LagGroup(db, sandbox.Lag{Reads: 5 * time.Second, Writes: time.Minute})
		w.Must(w.access("", flow("database", "pools", db, 5432)).apply())
		w.wantOurs(db, "in "+w.nodes+" TCP 5432")
	})
	virtual(t, func(w *world) {
		w.LagGroup(w.gate, sandbox.Lag{Reads: 5 * time.Second, Writes: 30 * time.Second})
		w.LagGroup(w.nodes, sandbox.Lag{Writes: time.Minute})
		w.Must(w.user("", w.nodes).apply())
		w.wantSources(w.gate, 1, w.nodes)
	})
}

func TestGroupThatIsDeletedUnderAWriteIsNotWaitedFor(t *testing.T) {
	inCluster(t, kit.Spec{}, func(w *world) {
		db := w.Group("db")
		w.Once(authorize, func() { w.DeleteGroup(db) })
		w.WantError(w.access("", flow("database", "pools", db, 5432)).apply(), db, "InvalidGroup.NotFound")
		w.WantCalls(authorize, 1)
	})
}

func TestPlanWithoutChangesCostsTheSameInACrowdedVPC(t *testing.T) {
	var calls []int
	for _, strangers := range []int{0, 1200} {
		inCluster(t, kit.Spec{}, func(w *world) {
			crowd := w.Group("crowd")
			subnet := w.Network.Subnet("10.0.128.0/18")
			for range strangers {
				w.Network.ServiceInterface(sandbox.RDS, sandbox.InterfaceSpec{Groups: []string{crowd}, Subnet: subnet})
			}
			u := w.access("", flow("database", "pools", w.database("db"), 5432), flow("runner", "172.20.0.0/24", "control_plane", 443))
			w.Must(u.apply())
			w.ResetCalls()
			u.wantSettled()
			calls = append(calls, len(w.Calls()))
		})
	}
	if calls[0] != calls[1] || calls[0] > 22 {
		t.Errorf("a refresh made %v calls", calls)
	}
}

func TestImportedAccessTakesItsConfigurationWithoutAWrite(t *testing.T) {
	inCluster(t, kit.Spec{}, func(w *world) {
		w.closeEgress(w.nodes)
		u := w.access("blue", flow("database", "pools", w.database("db"), 5432), flow("runner", "172.20.0.0/24", "control_plane", 443))
		unchanged := w.Unchanged()
		w.Must(u.apply())
		w.ResetCalls()
		imported := w.access("green")
		_, err := rules.ImportAccess(w.T.Context(), w.Op(), &imported.spec)
		w.WantError(err, "Nothing to import", "green")
		imported.spec.ClaimName = "blue"
		state, err := rules.ImportAccess(w.T.Context(), w.Op(), &imported.spec)
		w.Must(err)
		imported.state = &state
		imported.wantSettled()
		imported.spec = u.spec
		w.Must(imported.apply())
		w.WantWrites(0)
		w.Must(imported.destroy())
		unchanged()
	})
}

func TestDroppingOneOfManyPlacesRevokesItsRule(t *testing.T) {
	inCluster(t, kit.Spec{}, func(w *world) {
		const six = "172.20.0.1 172.20.0.2 172.20.0.3 172.20.0.4 172.20.0.5 172.20.0.6 "
		u := w.access("", flow("api", six+"172.21.0.0/16", "control_plane", 443))
		w.Must(u.apply())
		u.spec.Flows[0] = flow("api", six+"172.21.0.1", "control_plane", 443)
		w.Must(u.apply())
		w.wantPassing(u.spec.Flows...)
		w.wantBlocked(flow("", "172.21.0.2", "control_plane", 443))
	})
}
