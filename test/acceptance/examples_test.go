//go:build acceptance

package acceptance_test

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"
)

// moduleOutputs stands in for terraform-aws-modules/eks, which would have to be downloaded.
const moduleOutputs = `
resource "terraform_data" "this" {}
output "cluster_arn" { value = terraform_data.this.id }
output "node_security_group_id" { value = terraform_data.this.id }
`

var eksModule = regexp.MustCompile(`(?ms)^module "eks" \{$.*?^\}$`)

// The arguments of the module itself are the one thing in examples/ that no test checks.
func TestExamplesThatUseHashicorpAWSAreValid(t *testing.T) {
	for _, name := range []string{"attach-groups", "complete"} {
		paths, err := filepath.Glob(filepath.Join("..", "..", "examples", name, "*.tf"))
		if err != nil || len(paths) == 0 {
			t.Fatalf("examples/%s has no files: %v", name, err)
		}
		files := map[string]string{"eks/main.tf": moduleOutputs}
		for _, path := range paths {
			text, err := os.ReadFile(path)
			check(t, err)
			files[filepath.Base(path)] = eksModule.ReplaceAllString(string(text), `module "eks" { source = "./eks" }`)
		}
		root, err := tools.NewWorkspace(files)
		check(t, err)
		_, err = root.Init(t.Context())
		check(t, err)
		if result, err := root.Validate(t.Context()); err != nil || len(result.Diagnostics) > 0 {
			t.Errorf("examples/%s: %+v, %v", name, result, err)
		}
	}
}
