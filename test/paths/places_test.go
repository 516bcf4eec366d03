package paths

import (
	"strings"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/command"
	"github.com/ekssg/terraform-provider-ekssg/internal/engine"
	"github.com/ekssg/terraform-provider-ekssg/internal/engine/inspect"
	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
	"github.com/ekssg/terraform-provider-ekssg/internal/traffic"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

const apiURL = "https://0123ABCD.gr7.us-west-2.eks.amazonaws.com"

func (w world) arn(service, resource string) string {
	return "arn:aws:" + service + ":" + w.Region + ":" + w.AccountID + ":" + resource
}

func (w world) survey() *topology.Survey {
	survey, err := inspect.Survey(w.T.Context(), w.Op(), w.Target(), nil)
	w.Must(err)
	return survey
}

func TestAPlaceAsPeopleHaveItIsThePlaceWithThatID(t *testing.T) {
	run(t, kit.Spec{Cluster: sandbox.ClusterSpec{Endpoint: apiURL}}, func(w world) {
		orders := w.Network.Group("orders-20250101120000000000000001", sandbox.Tags{"Name": "Order store"})
		w.database(orders)
		w.In(w.AccountID, w.Region).VPC(sandbox.VPCSpec{}).Group("orders", nil)
		front := w.Network.Balancer("front", sandbox.BalancerSpec{Groups: []string{w.Group("front")}})
		w.Cluster.FargateProfile("jobs")
		pod := w.Cluster.FargatePod("jobs")
		full := w.survey()
		node, network := full.Instances[1], traffic.New(t.Context(), full)
		podName := "fargate-ip-" + strings.ReplaceAll(network.Ends(w.flow(pod, pod, topology.HTTPS).To[0])[0].Interfaces()[0].Addresses[0].String(), ".", "-")
		for want, spellings := range map[string][]string{
			orders:                {"group/orders", "Group/order STORE", "group/orders-20250101120000000000000001", w.arn("ec2", "security-group/"+orders)},
			node.ID:               {node.DNSName, strings.ToUpper(node.DNSName) + ".", strings.Split(node.DNSName, ".")[0], node.ID + "." + w.Region + ".compute.internal", w.arn("ec2", "instance/"+node.ID)},
			pod:                   {podName + "." + w.Region + ".compute.internal", w.arn("ec2", "network-interface/"+pod)},
			"load_balancer/front": {front.ARN, front.DNSName, "dualstack." + front.DNSName + ".", "https://" + front.DNSName + ":8443/health?x=1"},
			"control_plane":       {w.Cluster.ARN, apiURL},
			"managed/web":         {w.arn("eks", "nodegroup/shop/web/0a1b")},
			"fargate/jobs":        {w.arn("eks", "fargateprofile/shop/jobs/0a1b")},
			w.Network.Subnets[0]:  {w.arn("ec2", "subnet/"+w.Network.Subnets[0])},
		} {
			reference := network.Paths(w.flow("managed/web", want, topology.HTTPS))[0]
			for _, text := range spellings {
				flow := w.flow("managed/web", text, topology.HTTPS)
				narrow, err := inspect.SurveyFor(w.T.Context(), w.Op(), w.Target(), traffic.Places([]traffic.Flow{flow}))
				w.Must(err)
				for _, survey := range []*topology.Survey{full, narrow} {
					got := traffic.New(t.Context(), survey).Paths(flow)[0]
					if got.To.Name != want || got.Verdict != reference.Verdict || len(got.To.Interfaces()) != len(reference.To.Interfaces()) {
						w.T.Errorf("%s gives\n%s\nwant\n%s", text, describe(got), describe(reference))
					}
				}
			}
		}
		w.want(1, "why shop "+front.DNSName+" "+node.DNSName+" 30080", "BLOCKED", "load_balancer/front to "+node.ID, "authorize-security-group-ingress")
		w.want(0, "who shop group/orders", "can be reached by nothing")
	})
}

func TestAPlaceThatIsAmbiguousOrElsewhereIsRefused(t *testing.T) {
	run(t, kit.Spec{Cluster: sandbox.ClusterSpec{Endpoint: apiURL}}, func(w world) {
		blue, green := w.Network.Group("blue", sandbox.Tags{"Name": "db"}), w.Network.Group("green", sandbox.Tags{"Name": "db"})
		current := w.Network.Balancer("front", sandbox.BalancerSpec{})
		classic := w.Network.Balancer("front", sandbox.BalancerSpec{Type: sandbox.Classic})
		group := w.arn("ec2", "security-group/"+blue)
		for text, phrases := range map[string][]string{
			"group/db":            {"could be any of", min(blue, green), max(blue, green)},
			"group/bleu":          {"there is no security group group/bleu"},
			"load_balancer/front": {"could be any of", current.DNSName, classic.DNSName},
			current.ARN + "0":     {"there is no load balancer"},
			strings.Replace(group, w.Region, "ap-south-1", 1):      {"it is in ap-south-1"},
			strings.Replace(group, w.AccountID, "999999999999", 1): {"account 999999999999"},
			w.arn("eks", "nodegroup/blog/web/0a1b"):                {"of cluster blog"},
			w.arn("ec2", "instance/"+blue):                         {"is not the ARN of"},
			"ip-10-9-9-9.ec2.internal":                             {"there is no node"},
			"ffff.gr7.us-west-2.eks.amazonaws.com":                 {"is at 0123abcd"},
			"shop.example.com":                                     {"never looked up in DNS"},
		} {
			w.want(2, "why shop pools "+text+" 443", phrases...)
		}
		w.want(1, "why shop pools "+w.arn("elasticloadbalancing", "loadbalancer/front")+" 443", "load_balancer/front")
	})
}

func TestOnlyTheCommandFindsADatabaseByItsHostNameOrARN(t *testing.T) {
	run(t, kit.Spec{}, func(w world) {
		group := w.Group("orders")
		orders := w.Network.Database("orders", sandbox.DatabaseSpec{Kind: sandbox.DBCluster, Groups: []string{group}})
		w.want(1, "why shop pools "+orders.ReaderHost+" 5432", "BLOCKED", "--group-id "+group)
		flows := command.Console{In: strings.NewReader(`{"db": {"from": ["pools"], "to": ["` + orders.Host + `"], "port": 5432}}`)}
		if r := w.ekssgOn(flows, "audit", "shop", "--flows", "-"); r.exit != 1 || !strings.Contains(r.out, `to = ["`+group+`"]`) {
			w.T.Errorf("the HCL does not name the database by its group:\n%s%s", r.out, r.err)
		}
		w.AddRule(group, sandbox.Ingress("tcp", 5432, 5432, w.Cluster.Node))
		w.want(0, "why shop pools "+orders.ARN+" 5432", "ALLOWED")
		if r := w.want(2, "why shop pools postgres://app:hunter2@x"+orders.Host+":5432/app 5432", "no such database"); strings.Contains(r.err, "hunter2") {
			w.T.Errorf("the password is repeated: %s", r.err)
		}
		settings := w.Settings()
		settings.Databases = nil
		_, _, err := inspect.Connectivity(w.T.Context(), engine.New(settings, kit.Silent{}).Op(), w.Target(), traffic.Options{Flows: []traffic.Flow{w.flow("pools", orders.Host, topology.HTTPS)}})
		if err == nil || !strings.Contains(err.Error(), "Only the ekssg command") {
			w.T.Errorf("without RDS the error is %v", err)
		}
		w.Deny("rds:*")
		w.want(2, "why shop pools "+orders.Host+" 5432", "UNKNOWN", "rds:DescribeDB")
	})
}

func TestAccessIsGrantedToAGroupByItsNameAndNotToALookAlike(t *testing.T) {
	t.Parallel()
	w := world{World: kit.NewWorld(t, kit.Spec{})}
	w.Pool("web")
	orders, lookAlike := w.Group("orders"), w.Network.Group("old", sandbox.Tags{"Name": "orders"})
	w.database(orders)
	w.database(lookAlike)
	root := w.Root(`resource "ekssg_access" "this" {
		cluster = "shop"
		flows   = { orders = { from = ["pools"], to = ["group/orders"], port = 5432 } }
	}`)
	root.MustApply()
	w.want(0, "why shop pools "+orders+" 5432")
	w.want(0, "why shop pools "+lookAlike+" all --expect blocked")
	root.MustDestroy()
	w.want(1, "why shop pools "+orders+" 5432")
}

func TestASnapshotHoldsTheDatabasesThatItsFlowsName(t *testing.T) {
	run(t, kit.Spec{}, func(w world) {
		host := w.Network.Database("orders", sandbox.DatabaseSpec{Groups: []string{w.Group("orders")}}).Host
		for flows, want := range map[string]string{"{}": "UNKNOWN", `{"db": {"from": ["pools"], "to": ["` + host + `"], "port": 5432}}`: "BLOCKED"} {
			saved := w.ekssgOn(command.Console{In: strings.NewReader(flows)}, "snapshot", "shop", "--flows", "-").out
			kit.WantPhrases(w.T, w.ekssgOn(command.Console{In: strings.NewReader(saved)}, "why", "--from", "-", "pools", host, "5432").out, want)
		}
	})
}
