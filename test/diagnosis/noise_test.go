package diagnosis

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/audit"
	"github.com/ekssg/terraform-provider-ekssg/internal/command"
	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

// ekssg runs the command, and returns its output and exit code.
func (w *world) ekssg(args ...string) (string, int) {
	var out, problems strings.Builder
	exit := command.Run(w.T.Context(), args, command.Console{Out: &out, Err: &problems}, w.Settings())
	return out.String(), exit
}

func TestAHealthyModuleClusterPrintsAtMostTwelveLinesAndKeepsItsFindingsInJSON(t *testing.T) {
	t.Parallel()
	virtual(t, kit.Spec{}, func(w *world) {
		w.RemoveRule(w.nodeToNode)
		text, exit := w.ekssg("audit", "shop")
		if exit != command.Fine || strings.Count(text, "\n") > 12 || !strings.Contains(text, "0 errors and 0 warnings") {
			t.Errorf("exit %d:\n%s", exit, text)
		}
		full, _ := w.ekssg("audit", "shop", "--info")
		kit.WantPhrases(t, full, `resource "ekssg_egress"`, `resource "ekssg_access"`)

		var answer struct {
			Clusters []struct {
				Findings   []struct{ Key string }
				NotChecked []string `json:"not_checked"`
			}
		}
		text, _ = w.ekssg("audit", "shop", "--format", "json")
		w.Must(json.Unmarshal([]byte(text), &answer))
		var found []string
		for _, f := range answer.Clusters[0].Findings {
			found = append(found, f.Key)
		}
		if kit.WantIDs(t, found, "control_plane_ports", "open_egress", "restricted_path/pod"); !slices.Contains(answer.Clusters[0].NotChecked, "network policies") {
			t.Errorf("got %s", text)
		}
	})
}

func TestEveryAnswerEndsWithOneLineOfWhatWasNotChecked(t *testing.T) {
	t.Parallel()
	virtual(t, kit.Spec{}, func(w *world) {
		w.Network.Cluster("mall", sandbox.ClusterSpec{})
		w.Endpoint("ec2")
		w.SetRoute(w.Network.MainRouteTable, "172.16.0.0/12", w.Network.Gateway(sandbox.TransitGateway))
		w.Deny("ec2:DescribeNetworkAcls")
		answers := []string{w.audit().Summary()}
		for _, line := range []string{"shop", "shop --info", "shop --format markdown", "--all", "shop gone"} {
			text, _ := w.ekssg(strings.Fields("audit " + line)...)
			answers = append(answers, strings.TrimSpace(text))
		}
		for _, text := range answers {
			last := text[strings.LastIndex(text, "\n")+1:]
			if kit.WantPhrases(t, last, "Not checked: network policies", "transit gateways", "network ACLs"); strings.Count(text, "Not checked") != 1 {
				t.Errorf("got:\n%s", text)
			}
		}
	})
}

func TestTheModulesUnusedGroupIsOnlyInfoOnAutoMode(t *testing.T) {
	t.Parallel()
	virtual(t, kit.Spec{}, func(w *world) {
		w.web.Delete()
		w.Cluster.AutoMode("general-purpose", sandbox.PoolSpec{Nodes: 1})
		if len(withCode(w.wantProblems(), audit.UnattachedGroup)) != 1 {
			t.Error("want the finding as info")
		}
		w.Cluster.Managed("plain", sandbox.PoolSpec{Nodes: 1})
		w.only(audit.UnattachedGroup)
	})
}

func TestAnAPIThatShutsOutTheNodesIsNotSaidToAdmitThem(t *testing.T) {
	t.Parallel()
	virtual(t, kit.Spec{}, func(w *world) {
		w.makePrivate()
		w.only(audit.IsolatedAPI)
		w.ClearRules(w.Cluster.Additional)
		w.only(audit.BlockedPath)
	})
}
