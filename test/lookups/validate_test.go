package lookups

import (
	"fmt"
	"strings"
	"testing"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

// badInput is a configuration in which one line is at fault. LINE in within stands for it, and NAME for a unique name.
type badInput struct {
	within, line, phrase string
}

func badInputs() []badInput {
	const (
		primary    = "data \"ekssg_primary_security_group\" \"NAME\" {\nLINE\n}"
		additional = "data \"ekssg_additional_security_groups\" \"NAME\" {\nLINE\n}"
		nodes      = "data \"ekssg_node_security_groups\" \"NAME\" {\nLINE\n}"
		paths      = "data \"ekssg_connectivity\" \"NAME\" {\ncluster = \"demo\"\nLINE\n}"
		manyIDs    = `flatten([for a in range(100) : [for b in range(100) : format("sg-%08d", a * 100 + b)]])`
		regional   = "data \"ekssg_primary_security_group\" \"NAME\" {\ncluster = \"arn:aws:eks:us-east-1:111111111111:cluster/demo\"\nLINE\n}"
		sync       = "resource \"ekssg_node_sync\" \"NAME\" {\ncluster = \"arn:aws:eks:us-east-1:111111111111:cluster/demo\"\nLINE\n}"
		tags       = "resource \"ekssg_tags\" \"NAME\" {\ncluster = \"demo\"\ncluster_groups = []\ntags = { a = \"b\" }\nLINE\n}"
		provider   = "provider \"ekssg\" {\nalias = \"NAME\"\nLINE\n}\ndata \"ekssg_primary_security_group\" \"NAME\" {\nprovider = ekssg.NAME\ncluster = \"demo\"\n}"
	)
	block := func(within, name string) string { return strings.Replace(within, "LINE", name+" {\nLINE\n}", 1) }
	role, web := block(provider, "assume_role"), block(provider, "assume_role_with_web_identity")
	huge := strings.Repeat("x", 100_000)
	return []badInput{
		{primary, `cluster = null`, "cluster is required, but it is missing or null"},
		{paths, `destinations = { db = { security_group_ids = ["sg-01234567"], port = null } }`, `Destination "db": port is required`},
		{primary, `cluster = " "`, "not a cluster name"},
		{primary, `cluster = "my cluster"`, "not a cluster name"},
		{additional, `cluster = "-demo"`, "not a cluster name"},
		{nodes, `cluster = "demo/../other"`, "not a cluster name"},
		{primary, `cluster = "` + huge[:101] + `"`, "1 to 100"},
		{primary, `cluster = "` + huge + `"`, "1 to 100"},
		{primary, `cluster = "arn:aws:ecs:us-east-1:111111111111:cluster/demo"`, "not the ARN of an EKS cluster"},
		{primary, `cluster = "arn:aws:eks:us-east-1:1111:cluster/demo"`, "not the ARN of an EKS cluster"},
		{nodes, `cluster = "arn:aws:eks:us-east-1:111111111111:nodegroup/demo/web/1"`, "not the ARN of an EKS cluster"},
		{primary, `cluster = "arn:` + huge + `"`, "not the ARN of an EKS cluster"},
		{regional, `region = "eu-west-1"`, "Conflicting regions"},
		{block(regional, "timeouts"), `read = "soon"`, "Time Duration"},
		{sync, `region = "eu-west-1"`, "Conflicting regions"},
		{sync, `pools = ["workers"]`, "pool key"},
		{sync, `pools = [for i in range(501) : "managed/${i}"]`, "at most 500"},
		{tags, `security_group_ids = ["sg-xyz"]`, "security group ID"},
		{tags, `security_group_ids = ["` + huge + `"]`, "security group ID"},
		{tags, `security_group_ids = ["sg-0123456789ab"]`, "security group ID"},
		{tags, `security_group_ids = ` + manyIDs, "security_group_ids has 10000 elements. An argument takes at most 500"},
		{tags, `triggers = merge([for a in range(21) : { for b in range(1000) : "${a}/${b}" => b }]...)`, "triggers holds 21000 values in all"},
		{block(sync, "timeouts"), `read = "10ms"`, "timeouts.read is 10ms, so every later plan would time out"},
		{block(sync, "timeouts"), `delete = "0s"`, "timeouts.delete is 0s, which leaves no time"},
		{block(regional, "timeouts"), `read = "-1m"`, "leaves no time"},
		{paths, `webhook_ports = [443.5]`, "webhook_ports takes only whole numbers, and 443.5 is not one"},
		{paths, `destinations = { db = { security_group_ids = ["sg-01234567"], port = 1e30 } }`, `port takes only small whole numbers`},
		{provider, `max_retries = 0.5`, "max_retries takes only whole numbers"},
		{provider, `region = "us-east-1a"`, "not a region"},
		{provider, `region = "` + huge + `"`, "not a region"},
		{provider, `allowed_account_ids = ["1111"]`, "account ID"},
		{provider, `forbidden_account_ids = [""]`, "account ID"},
		{provider, `max_retries = -1`, "between 0 and 1000"},
		{provider, `retry_mode = "legacy"`, "adaptive, standard"},
		{block(provider, "endpoints"), `eks = "127.0.0.1:4566"`, "https://"},
		{role, `role_arn = "deploy"`, "role ARN"},
		{role, `role_arn = "arn:aws:iam::111111111111:user/jane"`, "role ARN"},
		{role, `role_arn = "` + deployRole + huge + `"`, "role ARN"},
		{role, `duration = "5m"`, "15m to 12h"},
		{role, `session_name = "two words"`, "session name"},
		{role, `external_id = "` + huge + `"`, "external ID"},
		{role, `source_identity = "two words"`, "source identity"},
		{role, `policy = "{"`, "JSON"},
		{role, `policy_arns = ["ReadOnlyAccess"]`, "policy ARN"},
		{web, `role_arn = "deploy"`, "role ARN"},
		{strings.Replace(web, "LINE", "web_identity_token_file = \"token\"\nLINE", 1), `web_identity_token = "a.b.c"`, "web_identity_token_file"},
	}
}

func TestBadInputFailsValidateOnTheAttributeAtFault(t *testing.T) {
	t.Parallel()
	root, inputs := kit.NewServedRoot(t), badInputs()
	for i, input := range inputs {
		if err := root.WriteFile(fileOf(i), strings.NewReplacer("NAME", fmt.Sprint("c", i), "LINE", input.line).Replace(input.within)); err != nil {
			t.Fatal(err)
		}
	}
	report, err := root.Validate(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	for i, input := range inputs {
		t.Run(fmt.Sprintf("%.60s", input.line), func(t *testing.T) {
			before, _, _ := strings.Cut(input.within, "LINE")
			var own []tfjson.Diagnostic
			for _, d := range report.Diagnostics {
				if d.Range == nil || d.Range.Filename != fileOf(i) {
					continue
				}
				own = append(own, d)
				if want := strings.Count(before, "\n") + 1; d.Range.Start.Line != want {
					t.Errorf("the error is on line %d, want %d", d.Range.Start.Line, want)
				}
			}
			wantOne(t, own, tfjson.DiagnosticSeverityError, []string{input.phrase})
		})
	}
}
