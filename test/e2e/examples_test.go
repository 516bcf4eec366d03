package e2e

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

const examples = "../../examples"

func example(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(examples, name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// objectNames asks the provider for its data sources and resources.
func objectNames(t *testing.T) []string {
	t.Helper()
	result, err := kit.NewRoot(t, "").Run(t.Context(), "providers", "schema", "-json")
	if err != nil {
		t.Fatal(err)
	}
	var schemas tfjson.ProviderSchemas
	if err := json.Unmarshal([]byte(result.Stdout), &schemas); err != nil {
		t.Fatal(err)
	}
	var names []string
	for _, provider := range schemas.Schemas {
		names = slices.AppendSeq(slices.AppendSeq(names, maps.Keys(provider.ResourceSchemas)), maps.Keys(provider.DataSourceSchemas))
	}
	slices.Sort(names)
	return names
}

func TestEveryObjectHasAnExample(t *testing.T) {
	t.Parallel()
	for _, name := range objectNames(t) {
		if found, _ := filepath.Glob(filepath.Join(examples, "*", name, "*.tf")); len(found) != 1 {
			t.Errorf("%s has the examples %v, want one", name, found)
		}
	}
}

// moduleOutputs stands in for terraform-aws-modules/eks, which the objects' examples refer to.
const moduleOutputs = `
resource "terraform_data" "this" {}
output "cluster_arn" { value = terraform_data.this.id }
output "node_security_group_id" { value = terraform_data.this.id }
output "self_managed_node_groups" { value = { workers = { launch_template_latest_version = 1 } } }
`

// Examples that use hashicorp/aws are validated by make testacc, which installs it.
func TestExamplesThatNeedNoDownloadAreValid(t *testing.T) {
	t.Parallel()
	roots, _ := filepath.Glob(filepath.Join(examples, "*", "*.tf"))
	snippets, _ := filepath.Glob(filepath.Join(examples, "*", "*", "*.tf"))
	if len(roots) == 0 || len(snippets) == 0 {
		t.Fatal("no examples found")
	}
	usesAWS := regexp.MustCompile(`"hashicorp/aws"|"aws_`)
	for _, path := range slices.Concat(roots, snippets) {
		name, _ := filepath.Rel(examples, path)
		text := example(t, name)
		if usesAWS.MatchString(text) {
			continue
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			root := kit.NewRoot(t, "")
			files := map[string]string{"main.tf": text, "module.tf": `module "eks" { source = "./eks" }`, "eks/main.tf": moduleOutputs}
			if strings.Contains(text, "required_providers") {
				files["versions.tf"] = ""
			}
			for name, content := range files {
				if err := root.WriteFile(name, content); err != nil {
					t.Fatal(err)
				}
			}
			if _, err := root.Run(t.Context(), "get"); err != nil {
				t.Fatal(err)
			}
			if result, err := root.Validate(t.Context()); err != nil || len(result.Diagnostics) > 0 {
				t.Errorf("%+v, %v", result, err)
			}
		})
	}
}
