package topology

import "regexp"

var (
	// terraformSuffix is what Terraform appends to a name_prefix.
	terraformSuffix = regexp.MustCompile(`[-_]?\d{18}[0-9a-f]{8}$`)
	// stackSuffix is what CloudFormation appends to the names in eksctl's stacks, and EKS to a remote access group.
	stackSuffix = regexp.MustCompile(`^(eksctl-.+)-[0-9A-Za-z]{12,13}$|^(eks-remoteAccess)-[0-9a-f-]{36}$`)
)

// LastingName drops the generated end of a name, which changes when the object is made again.
func LastingName(name string) string {
	return stackSuffix.ReplaceAllString(terraformSuffix.ReplaceAllString(name, ""), "$1$2")
}

// HasTerraformSuffix reports whether Terraform generated the end of a name.
func HasTerraformSuffix(name string) bool {
	return terraformSuffix.MatchString(name)
}
