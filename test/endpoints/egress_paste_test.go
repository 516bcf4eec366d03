package endpoints

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

func TestEntriesWorkAsTerraformPrintsThem(t *testing.T) {
	t.Parallel()
	w := &world{World: kit.NewWorld(t, kit.Spec{})}
	w.Pool("web")
	w.routeTo("10.0.0.0/8", sandbox.TransitGateway)
	bastion := w.server("bastion", w.Cluster.Primary).ID
	config := func(keep, drop string) string {
		return fmt.Sprintf("resource \"ekssg_egress\" \"this\" {\ncluster = %q\nkeep = {\n%s\n}\ndrop = {\n%s\n}\n}\n", w.Cluster.Name, keep, drop)
	}
	root := w.Root(config("", ""))
	result, _ := root.Apply(t.Context())
	entries := regexp.MustCompile(`(?m)^  \w+ = \{ .* \}$`).FindAllString(result.Stderr, -1)
	if w.WantWrites(0); len(entries) != 4 || !strings.Contains(entries[1], bastion) {
		t.Fatalf("want two entries for keep and two for drop in:\n%s", result.Stderr)
	}
	root.Configure(config(entries[1], entries[2]))
	root.MustApply()
	w.wantPassing(flow("", bastion, "internet", 443))
	w.wantBlocked(flow("", bastion, "10.50.0.5", 22))
	root.MustPlan(false)
}
