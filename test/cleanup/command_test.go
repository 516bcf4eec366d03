package cleanup

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/command"
	"github.com/ekssg/terraform-provider-ekssg/internal/holders"
	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

// ekssg runs the command with input on standard input, wants this exit code, and returns its output and its messages.
func ekssg(w *kit.World, exit int, input string, args ...string) (out, said string) {
	w.T.Helper()
	var stdout, stderr strings.Builder
	if code := command.Run(w.T.Context(), args, command.Console{In: strings.NewReader(input), Out: &stdout, Err: &stderr}, w.Settings()); code != exit {
		w.T.Fatalf("ekssg %v exits with %d:\n%s%s", args, code, &stdout, &stderr)
	}
	return stdout.String(), stderr.String()
}

type shownHolder struct {
	HeldID              string `json:"held_id"`
	Kind, Owner, Remedy string
	Leaked              bool
	IDs                 []string
}

func holdersOf(w *kit.World, id string) []shownHolder {
	w.T.Helper()
	var answer struct{ Holders []shownHolder }
	out, _ := ekssg(w, 0, "", "holders", id, "--format", "json")
	w.Must(json.Unmarshal([]byte(out), &answer))
	return answer.Holders
}

func holding(all []shownHolder, id string) (ids topology.IDs) {
	for _, h := range all {
		if h.HeldID == id {
			ids = ids.With(h.IDs...)
		}
	}
	return ids
}

func TestHoldersSaysWhatHoldsASubnetOrAVPC(t *testing.T) {
	virtual(t, func(w *world) {
		v := w.VPC(sandbox.VPCSpec{})
		mall, first, second := v.Cluster("mall", sandbox.ClusterSpec{}), v.Subnets[0], v.Subnets[1]
		mall.DeleteLeavingPrimary()
		before := holding(holdersOf(w.World, first), first)
		leaked, elsewhere := mall.Leak(sandbox.LeakSpec{Subnet: first}), mall.Leak(sandbox.LeakSpec{Subnet: second})
		reserved := v.Interface(sandbox.InterfaceSpec{Subnet: first, Description: "aws-k8s-licence"})
		balancer := v.Balancer("groupless", sandbox.BalancerSpec{Type: sandbox.Network, Subnets: []string{first}})
		endpoint, own := v.Endpoint("sts", sandbox.EndpointSpec{}).ID, v.Group("own", nil)

		ofSubnet := holdersOf(w.World, " "+strings.ToUpper(first))
		kit.WantIDs(w.T, holding(ofSubnet, first), before.With(leaked, reserved, balancer.Interfaces[0], endpoint)...)
		for _, h := range ofSubnet {
			if isLeak := slices.Contains(h.IDs, leaked); h.HeldID != first || h.Leaked != isLeak || deletingCommand.MatchString(h.Remedy) != isLeak {
				w.T.Errorf("got %+v", h)
			}
		}
		ofVPC := holdersOf(w.World, v.ID)
		if direct := holding(ofVPC, v.ID); len(topology.NewIDs(first, second, mall.Primary, own).Without(direct)) > 0 || direct.Has(v.DefaultGroup) || direct.Has(w.c.Node) {
			w.T.Errorf("%s is held by %v", v.ID, direct)
		}
		if !holding(ofVPC, second).Has(elsewhere) {
			w.T.Errorf("%s is not among %+v", elsewhere, ofVPC)
		}
		text, _ := ekssg(w.World, 0, "", "holders", v.ID)
		for _, phrase := range []string{"held: " + v.ID, "held: " + first, "net/groupless", "ekssg holders mall", "Not checked"} {
			kit.WantPhrases(w.T, text, phrase)
		}
		w.WantWrites(0)
	})
}

func TestHoldersOfANetworkNamesWhatItCouldNotFindOrRead(t *testing.T) {
	virtual(t, func(w *world) {
		for _, id := range []string{"subnet-0123456789abcdef0", "vpc-0123456789abcdef0"} {
			_, said := ekssg(w.World, 2, "", "holders", id)
			kit.WantPhrases(w.T, said, "not found. "+id)
		}
		w.Deny("ec2:DescribeRouteTables")
		out, said := ekssg(w.World, 0, "", "holders", w.Network.ID)
		kit.WantPhrases(w.T, said+out, "Allow ec2:DescribeRouteTables", w.c.Primary)
	})
}

func TestASnapshotGivesTheSameHoldersOfItsNetwork(t *testing.T) {
	virtual(t, func(w *world) {
		w.Pool("web")
		w.leak(w.c.Node)
		w.Endpoint("sts")
		saved, _ := ekssg(w.World, 0, "", "snapshot", "shop")
		for _, id := range []string{w.Network.ID, w.Network.Subnets[0]} {
			live, _ := ekssg(w.World, 0, "", "holders", id)
			if offline, _ := ekssg(w.World, 0, saved, "holders", id, "--from", "-"); offline != live {
				w.T.Errorf("from AWS:\n%s\nfrom the snapshot:\n%s", live, offline)
			}
		}
		_, said := ekssg(w.World, 2, saved, "holders", "subnet-0123456789abcdef0", "--from", "-")
		kit.WantPhrases(w.T, said, "Not in the snapshot")
	})
}

func TestHoldersGivesTheOneStepThatFreesAGroupOfAKeptEgressRule(t *testing.T) {
	t.Parallel()
	w := kit.NewWorld(t, kit.Spec{})
	w.Pool("web", w.Cluster.Primary)
	database := w.Group("database")
	w.Network.ServiceInterface(sandbox.RDS, sandbox.InterfaceSpec{Groups: []string{database}})
	admits := w.AddRule(database, sandbox.Ingress("tcp", 5432, 5432, w.Cluster.Primary))
	root := w.Root(`
resource "ekssg_egress" "this" {
  cluster = "shop"
  keep    = { https = { to = ["internet"], port = 443 } }
}`)
	root.MustApply()

	// The apply that removes the database gets this far, and then cannot delete its group.
	w.RemoveRule(admits)
	w.DeleteInterface(holdersOf(w, database)[0].IDs[0])
	left := holdersOf(w, database)
	if len(left) != 1 || left[0].Kind != holders.Rule || left[0].Owner != "ekssg_egress" {
		t.Fatalf("got %+v", left)
	}
	kit.WantPhrases(t, left[0].Remedy, fmt.Sprintf("To free the group, revoke the rule: aws ec2 revoke-security-group-egress --group-id %s --security-group-rule-ids %s --region %s",
		w.Cluster.Primary, left[0].IDs[0], w.Region))

	w.RemoveRule(left[0].IDs[0])
	root.MustApply()
	if left = holdersOf(w, database); len(left) > 0 {
		t.Errorf("after the step and another apply, the group is held by %+v", left)
	}
}
