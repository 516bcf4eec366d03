package paths

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/command"
	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

type commands struct {
	Remedy []string `json:"remedy_commands"`
	Undo   []string `json:"undo_commands"`
}

// errorCommands returns the commands of a broken cluster's errors, in the order in which to run them.
func (w world) errorCommands(flows string) (all commands) {
	w.T.Helper()
	r := w.ekssgOn(command.Console{In: strings.NewReader(flows)}, "audit", "shop", "--format", "json", "--flows", "-")
	if r.exit != command.Broken {
		w.T.Fatalf("the audit exits with %d: %s%s", r.exit, r.out, r.err)
	}
	for _, f := range decode[struct {
		Clusters []struct {
			Findings []struct {
				commands
				Severity string
			}
		}
	}](w, r).Clusters[0].Findings {
		if f.Severity == "error" {
			all.Remedy, all.Undo = append(all.Remedy, f.Remedy...), slices.Concat(f.Undo, all.Undo)
		}
	}
	return all
}

// perform does to the sandbox what AWS CLI lines would do to AWS. The acceptance tests run them with the real CLI.
func (w world) perform(lines []string) {
	w.T.Helper()
	for _, line := range lines {
		value := func(pattern string) string {
			if m := regexp.MustCompile(pattern).FindStringSubmatch(line); m != nil {
				return m[1]
			}
			return ""
		}
		number := func(pattern string) int {
			n, _ := strconv.Atoi(value(pattern)) // An absent number is zero.
			return n
		}
		group, table, acl, destination := value(`--group-id (\S+)`), value(`--route-table-id (\S+)`), value(`--network-acl-id (\S+)`), value(`cidr-block (\S+)`)
		rule := sandbox.Rule{
			Egress: strings.Contains(line, "-egress"), Protocol: value(`IpProtocol=([^,]+)`), From: number(`From(?:Port)?=(\d+)`), To: number(`To(?:Port)?=(\d+)`),
			Peer: value(`\[\{\w+=([^}]+)`),
		}
		entry := sandbox.ACLEntry{Number: number(`--rule-number (\d+)`), Egress: rule.Egress, Protocol: value(`--protocol (\S+)`), From: rule.From, To: rule.To, CIDR: destination}
		var tags []struct{ Key, Value string }
		if text := value(`--tags '(.*)'`); text != "" {
			w.Must(json.Unmarshal([]byte(text), &tags))
		}
		switch operation := value(`^aws ec2 (\S+) --region ` + w.Region + " "); strings.TrimSuffix(strings.TrimSuffix(operation, "-ingress"), "-egress") {
		case "authorize-security-group":
			w.AddRule(group, rule)
		case "revoke-security-group":
			rules := w.Rules(group)
			w.RemoveRule(rules[slices.IndexFunc(rules, func(r sandbox.Rule) bool {
				return r.Egress == rule.Egress && r.Protocol == rule.Protocol && r.From == rule.From && r.To == rule.To && r.Peer == rule.Peer
			})].ID)
		case "create-route", "replace-route":
			w.SetRoute(table, destination, strings.Replace(value(`gateway-id (\S+)`), `"$(aws`, w.Network.InternetGateway, 1))
		case "delete-route":
			w.RemoveRoute(table, destination)
		case "create-network-acl-entry":
			w.SetACLEntry(acl, entry)
		case "delete-network-acl-entry":
			w.RemoveACLEntry(acl, entry)
		case "create-tags":
			w.SetTags(value(`--resources (\S+)`), sandbox.Tags{tags[0].Key: tags[0].Value})
		case "delete-tags":
			w.DeleteTags(value(`--resources (\S+)`), tags[0].Key)
		default:
			w.T.Fatalf("cannot perform %s", line)
		}
	}
}

func (w world) deny(number int, egress bool, from, to int) {
	w.SetACLEntry(w.Network.DefaultACL, sandbox.ACLEntry{Number: number, Egress: egress, Deny: true, Protocol: "tcp", From: from, To: to})
}

func TestCommandsMendTheErrorsAndUndoGivesBackTheCloud(t *testing.T) {
	t.Parallel()
	for name, breakIt := range map[string]func(w world) (phrases []string){
		"a rule": func(w world) []string {
			w.ClearRules(w.Cluster.Additional)
			return []string{"authorize-security-group-ingress", "FromPort=443"}
		},
		"a tag": func(w world) []string {
			extra := w.Network.ManualGroup("extra", sandbox.Tags{w.Cluster.Key: "owned"})
			w.Pool("batch", w.Cluster.Node, extra)
			return []string{"delete-tags", extra}
		},
		"a default route, beside a private NAT gateway and one that does not work": func(w world) []string {
			stranded := w.Network.Subnet("10.0.250.0/24")
			w.Network.RouteTable(stranded)
			w.Network.NATGateway(sandbox.NATSpec{Subnet: stranded})
			w.Network.NATGateway(sandbox.NATSpec{Subnet: w.Network.PublicSubnet, Private: true})
			w.RemoveRoute(w.Network.MainRouteTable, sandbox.AnyIPv4)
			return []string{"create-route", "--nat-gateway-id " + w.Network.NAT.ID}
		},
		"the NAT gateway's route too": func(w world) []string {
			w.RemoveRoute(w.Network.MainRouteTable, sandbox.AnyIPv4)
			w.RemoveRoute(w.Network.PublicRouteTable, sandbox.AnyIPv4)
			return []string{"--nat-gateway-id", w.Network.PublicRouteTable, "describe-internet-gateways", w.Network.ID}
		},
		"a deny whose next number down is taken": func(w world) []string {
			w.deny(50, false, 10250, 10250)
			w.deny(49, false, 23, 23)
			return []string{"--ingress --rule-number 48", "--cidr-block 10.0.", "From=10250,To=10250"}
		},
		"a deny of the replies, behind one that must stay": func(w world) []string {
			w.deny(10, false, 3389, 3389)
			w.deny(90, false, 1024, 65535)
			return []string{"--rule-number 8"}
		},
		"an empty ACL on the nodes' subnets": func(w world) []string {
			w.Network.ACL(w.Network.Subnets)
			return []string{"--egress"}
		},
		"a route that hides an empty ACL": func(w world) []string {
			w.RemoveRoute(w.Network.MainRouteTable, sandbox.AnyIPv4)
			return []string{"create-route", w.Network.ACL([]string{w.Network.PublicSubnet})}
		},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, kit.Spec{}, func(w world) {
				phrases := breakIt(w)
				broken, found := w.Snapshot(), w.errorCommands("{}")
				w.WantWrites(0)
				kit.WantPhrases(w.T, strings.Join(found.Remedy, "\n"), phrases...)
				w.perform(found.Remedy)
				w.want(0, "audit shop")
				if w.perform(found.Undo); broken.Diff(w.Snapshot()) != "" {
					w.T.Errorf("undo leaves %s", broken.Diff(w.Snapshot()))
				}
			})
		})
	}
}

func TestABlackholeIsPointedAtTheNATGatewayThatIsLeft(t *testing.T) {
	run(t, kit.Spec{}, func(w world) {
		spare := w.Network.NATGateway(sandbox.NATSpec{Subnet: w.Network.PublicSubnet})
		w.DeleteNATGateway(w.Network.NAT.ID)
		w.want(1, "audit shop", "aws ec2 replace-route", spare.ID, "aws ec2 delete-route")
		w.perform(w.errorCommands("{}").Remedy)
		w.want(0, "audit shop")
	})
}

func TestNoCommandGuessesOrOpensWhatShouldStayShut(t *testing.T) {
	t.Parallel()
	for name, breakIt := range map[string]func(w world) (flows string){
		"no NAT gateway": func(w world) string {
			w.DeleteNATGateway(w.Network.NAT.ID)
			return "{}"
		},
		"other tables go by a transit gateway": func(w world) string {
			w.SetRoute(w.Network.RouteTable(), sandbox.AnyIPv4, w.Network.Gateway(sandbox.TransitGateway))
			w.RemoveRoute(w.Network.MainRouteTable, sandbox.AnyIPv4)
			return "{}"
		},
		"no number below the deny": func(w world) string {
			w.deny(1, false, 10250, 10250)
			return "{}"
		},
		"a flow that should stay blocked": func(w world) string {
			w.RemoveRoute(w.Network.MainRouteTable, sandbox.AnyIPv4)
			return `{"mail": {"from": ["pools"], "to": ["internet"], "port": 25, "expect": "blocked"}}`
		},
		"a flow from the internet": func(w world) string {
			w.deny(50, false, 22, 22)
			return `{"ssh": {"from": ["internet"], "to": ["pools"], "port": 22}}`
		},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, kit.Spec{}, func(w world) {
				if found := w.errorCommands(breakIt(w)); len(found.Remedy)+len(found.Undo) > 0 {
					w.T.Errorf("got %q", found)
				}
			})
		})
	}
}

func TestWhyOpensEveryLayerButNoStrangersGroup(t *testing.T) {
	run(t, kit.Spec{}, func(w world) {
		orders, subnet := w.Group("orders"), w.Network.Subnet("10.0.250.0/24")
		w.Network.ServiceInterface(sandbox.RDS, sandbox.InterfaceSpec{Groups: []string{orders}, Subnet: subnet})
		ask := func(exit int, from, to string) []string {
			w.T.Helper()
			return decode[commands](w, w.want(exit, fmt.Sprintf("why shop %s %s 5432 --format json", from, to))).Remedy
		}
		if got := slices.Concat(ask(1, "pools", subnet), ask(1, "internet", "pools")); len(got) > 0 {
			w.T.Errorf("got %q", got)
		}
		w.Network.ACL([]string{subnet})
		w.perform(ask(1, "pools", orders))
		ask(0, "pools", orders)
		w.want(0, "why shop pools "+orders+" 22 --expect blocked", "Network ACLs: blocked")
	})
}

func TestARouteLeadsToTheNATGatewayOfItsZoneOrToTheGatewayEndpoint(t *testing.T) {
	run(t, kit.Spec{}, func(w world) {
		away := w.Network.Subnets[slices.IndexFunc(w.Network.Subnets, func(id string) bool { return w.Zone(id) != w.Zone(w.Network.PublicSubnet) })]
		var public string
		for i := 240; public == "" || w.Zone(public) != w.Zone(away); i++ {
			public = w.Network.Subnet(fmt.Sprintf("10.0.%d.0/24", i))
		}
		w.SetRoute(w.Network.RouteTable(public), sandbox.AnyIPv4, w.Network.InternetGateway)
		near, table := w.Network.NATGateway(sandbox.NATSpec{Subnet: public}), w.Network.RouteTable(away)
		w.want(1, "why shop "+away+" internet 443", "create-route", table, "--nat-gateway-id "+near.ID)

		s3 := w.Network.Endpoint("s3", sandbox.EndpointSpec{Gateway: true, RouteTables: []string{w.Network.MainRouteTable}})
		w.want(1, "why shop "+away+" s3 443", "--vpc-endpoint-id "+s3.ID+" --add-route-table-ids "+table, "--remove-route-table-ids "+table)
	})
}
