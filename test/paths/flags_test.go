package paths

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/command"
	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

func TestAFlowThatExpectsToBeBlockedFailsWhenAnyPartPasses(t *testing.T) {
	run(t, kit.Spec{}, func(w world) {
		extra := w.Group("extra")
		w.Pool("batch", w.Cluster.Node, extra)
		const line = "why shop control_plane pools 20-23 --expect Blocked"
		if r := w.want(0, line, "BLOCKED"); strings.Contains(r.out, "Fix") || strings.Contains(r.out, "aws ec2") {
			w.T.Errorf("it says how to open the flow:\n%s", r.out)
		}
		w.AddRule(extra, sandbox.Ingress("tcp", 22, 22, w.Cluster.Additional))
		w.want(1, line, "ALLOWED", "allowed: control_plane to managed/batch", "blocked: control_plane to managed/web")
		w.want(2, "why shop pools pools 22 --expect shut", "allowed or blocked")
	})
}

func TestWarningsFailAnAuditOnlyOnRequest(t *testing.T) {
	run(t, kit.Spec{}, func(w world) {
		w.want(0, "audit shop --ignore isolated_api --fail-on warning")
		w.AddRule(w.Cluster.Node, sandbox.Ingress("tcp", 22, 22, sandbox.AnyIPv4))
		w.want(0, "audit shop", "2 warnings")
		w.want(1, "audit shop --fail-on Warning", "2 warnings", "--fail-on")
		w.want(2, "audit shop --fail-on info", "error or warning")
	})
}

func TestSeveralProfilesGiveEachClusterOnceAndARefusalHidesNothing(t *testing.T) {
	const other = "222222222222"
	file := filepath.Join(t.TempDir(), "credentials")
	run(t, kit.Spec{}, func(w world) {
		blog := w.In(other, w.Region).VPC(sandbox.VPCSpec{}).ModuleCluster("blog", sandbox.ClusterSpec{})
		blog.Managed("web", sandbox.PoolSpec{Nodes: 1, Groups: []string{blog.Node}})
		w.ClearRules(blog.Additional)
		w.AddAccessKey("OTHER", other)
		var text strings.Builder
		for name, key := range map[string]string{"a": w.AccessKey, "twin": w.AccessKey, "b": "OTHER"} {
			fmt.Fprintf(&text, "[%s]\naws_access_key_id = %s\naws_secret_access_key = %s\n", name, key, sandbox.SecretKey)
		}
		w.Must(os.WriteFile(file, []byte(text.String()), 0o600))
		settings := w.Settings()
		settings.AccessKey, settings.SecretKey, settings.CredentialFiles = "", "", []string{file}
		for line, want := range map[string]string{
			"--all --profile a --profile b --profile twin": "1: shop A, blog B",
			"--all --profile gone --profile a":             "2:   failed, shop A",
			"shop none --profile a --profile b":            "2: shop A, none  failed",
			blog.ARN + " --profile a --profile b":          "1: blog B",
			blog.ARN + " shop --profile a --profile twin":  "2: shop A, blog B failed",
			"none --profile b":                             "2: none B failed",
			"shop --profile a --profile a":                 "0: shop A",
		} {
			var out strings.Builder
			exit := command.Run(w.T.Context(), strings.Fields("audit --format json "+line), command.Console{Out: &out, Err: &out}, settings)
			var rows []string
			for _, c := range decode[struct {
				Clusters []struct{ Cluster, Account, Error string }
			}](w, result{out: out.String()}).Clusters {
				rows = append(rows, c.Cluster+" "+map[string]string{w.AccountID: "A", other: "B"}[c.Account]+map[bool]string{true: " failed"}[c.Error != ""])
			}
			if got := fmt.Sprintf("%d: %s", exit, strings.Join(rows, ", ")); got != want {
				w.T.Errorf("%s gives %q, want %q", line, got, want)
			}
			if exit == 1 {
				kit.WantPhrases(w.T, out.String(), "--region "+w.Region+" --profile b ")
			}
		}
		w.want(2, "why shop pools pools 53 --profile a --profile b", "more than one --profile")
	})
}
