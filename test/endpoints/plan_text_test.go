package endpoints

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

// servedCluster is for a test that drives Terraform on a cluster with one pool.
func servedCluster(t *testing.T) *world {
	t.Helper()
	t.Parallel()
	w := &world{World: kit.NewWorld(t, kit.Spec{})}
	w.Pool("web")
	w.nodes = w.Cluster.Node
	return w
}

func accessBlock(name, flows string, lines ...string) string {
	return fmt.Sprintf("resource \"ekssg_access\" %q {\ncluster = \"shop\"\nflows = %s\n%s\n}\n", name, flows, strings.Join(lines, "\n"))
}

func TestMisspeltKeyFailsBeforeAnyCall(t *testing.T) {
	w := servedCluster(t)
	result := w.Root(accessBlock("this", `{ ssh = { from = ["10.20.0.0/24"], to = ["pools"], port = 22, expected = "blocked" } }`), `
resource "ekssg_egress" "this" {
  cluster = "shop"
  keep    = { logs = { to = ["192.0.2.7"], port = 514, protocl = "udp" } }
  drop    = { web = { to = ["192.0.2.7"], port = 8000, toport = 8100 } }
}
data "ekssg_audit" "this" {
  cluster = "shop"
  flows   = { api = { form = ["pools"], to = ["control_plane"], port = 443 } }
}`).MustFail()
	for _, key := range []string{"expect", "protocol", "to_port", "from"} {
		kit.WantPhrases(t, result.Stderr, fmt.Sprintf("Did you mean %q?", key))
	}
	w.WantCalls("*", 0)
}

func TestMisspeltKeyThatIsUnknownUntilApplyFailsBeforeAnyWrite(t *testing.T) {
	w := servedCluster(t)
	flows := `{"ssh": {"from": ["10.20.0.0/24"], "to": ["pools"], "port": 22, "expected": "blocked"}}`
	w.Root(later("flows", flows, 1), accessBlock("this", "jsondecode(terraform_data.flows.output)")).MustFail(`Did you mean "expect"?`)
	w.WantWrites(0)
}

func TestFlowsOfEveryTypeThatTerraformConvertsApplyAndPlanEmpty(t *testing.T) {
	w := servedCluster(t)
	db := w.database("db")
	root := w.Root(later("db", db, 1), fmt.Sprintf(`
variable "flows" {
  type = map(object({ from = set(string), to = list(string), port = optional(string, "1001"), protocol = optional(string), note = optional(string) }))
  default = { typed = { from = ["pools"], to = [%[1]q] }, off = null }
}`, db),
		accessBlock("typed", "var.flows"),
		accessBlock("none", "{}"),
		accessBlock("mixed", fmt.Sprintf(`{
  secret  = sensitive({ from = toset(["pools"]), to = [%[1]q], port = 1002, protocol = 6 })
  partly  = { from = [sensitive("pools"), null], to = [terraform_data.db.output], port = "1003", to_port = null }
  unknown = terraform_data.db.output == "" ? null : { from = ["pools"], to = [%[1]q], port = 1004 }
  off     = null
}`, db)))
	root.MustApply()
	in := "in " + w.nodes + " TCP "
	w.wantOurs(db, in+"1001", in+"1002", in+"1003", in+"1004")
	root.MustPlan(false)
}

func TestPlanShowsEveryRuleOfEveryResource(t *testing.T) {
	t.Parallel()
	w := &world{World: kit.NewWorld(t, kit.Spec{Bare: true})}
	w.Pool("web")
	db, primary := w.database("db"), w.Cluster.Primary
	config := `resource "ekssg_egress" "this" {
  cluster = "shop"
  keep    = { https = { to = ["internet"], port = 443 } }
}
`
	for port := 5001; port <= 5005; port += 2 {
		config += accessBlock(fmt.Sprint("p", port), fmt.Sprintf(`{ db = { from = ["pools"], to = [%q], port = %d } }`, db, port))
	}
	text := w.Root(config).MustPlan(true, "-no-color").Text()
	for port := 5001; port <= 5005; port += 2 {
		kit.WantPhrases(t, text, fmt.Sprintf("%s: admit %s on TCP %d", db, primary, port))
		// ekssg_egress keeps what the other resources admit.
		kit.WantPhrases(t, text, fmt.Sprintf("%s: allow egress to %s on TCP %d", primary, db, port))
	}
	kit.WantPhrases(t, text, "allow egress to 0.0.0.0/0 on TCP 443", "revoke")
}

func TestChangeOfTriggersPlansAFewLinesAndStillCoversANewPool(t *testing.T) {
	w := servedCluster(t)
	db := w.database("db")
	config := func(trigger string) string {
		flows := fmt.Sprintf(`{ for port in range(5000, 5024, 2) : port => { from = ["pools"], to = [%q], port = port } }`, db)
		return accessBlock("this", flows, "triggers = { pools = "+trigger+" }")
	}
	root := w.Root(config(`"web"`))
	root.MustApply()
	root.Configure(config(`"web,batch"`))
	text := root.MustPlan(true, "-no-color", "-out=plan").Text()
	kit.WantPhrases(t, text, "No rule is expected to change")
	for _, noise := range []string{"-> null", "claim_token", "claim_keys", "unsettled_until", "account_id"} {
		if strings.Contains(text, noise) {
			t.Errorf("the plan has %q:\n%s", noise, text)
		}
	}

	batch := w.Group("batch")
	w.Pool("batch", batch)
	kit.WantPhrases(t, root.MustApply("plan").Text(), "The state is one refresh behind", "To bring rules")
	w.wantPassing(flow("", "managed/batch", db, 5022))

	// The trigger is unknown at first and then turns out unchanged, and the refresh shows what the last apply withheld.
	root.Configure(later("pools", "web,batch", 1), config("terraform_data.pools.output"))
	root.MustPlan(true, "-out=plan")
	w.Pool("late", w.Group("late"))
	root.MustApply("plan")
	w.wantPassing(flow("", "managed/late", db, 5022))
	if rules := kit.Object[struct{ Rules []struct{} }](root, "ekssg_access.this").Rules; len(rules) < 24 {
		t.Errorf("the state has %d rules", len(rules))
	}
	root.MustDestroy("-refresh=false")
	w.wantOurs(db)
}

func TestStateRemembersAnEmptyPoolWithAndWithoutItsPrivatePart(t *testing.T) {
	w := servedCluster(t)
	db, own := w.database("db"), w.Group("own")
	pool := w.spot(own)
	root := w.Root(accessBlock("this", fmt.Sprintf(`{ db = { from = ["pools"], to = [%q], port = 5432 } }`, db)))
	root.MustApply()
	kit.WantPhrases(t, fmt.Sprint(kit.Object[map[string]any](root, "ekssg_access.this")["rules"]), "for pool karpenter/spot")
	pool.Delete()
	root.MustPlan(false)

	// The first releases wrote no private state.
	state, err := os.ReadFile(filepath.Join(root.Dir, "terraform.tfstate"))
	w.Must(err)
	released := regexp.MustCompile(`"private": "[^"]+"`).ReplaceAllString(string(state), `"private": ""`)
	if released == string(state) {
		t.Fatal("the state has no private part")
	}
	w.Must(root.WriteFile("terraform.tfstate", released))
	root.MustPlan(false)
}
