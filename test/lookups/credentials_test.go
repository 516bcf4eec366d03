package lookups

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

const (
	deployRole = "arn:aws:iam::111111111111:role/deploy"
	hubRole    = "arn:aws:iam::222222222222:role/team/hub"
	readPolicy = "arn:aws:iam::aws:policy/ReadOnlyAccess"
)

func assume(role string) string {
	return fmt.Sprintf("assume_role { role_arn = %q }\n", role)
}

func webIdentity(lines ...string) string {
	return "assume_role_with_web_identity {\n" + strings.Join(lines, "\n") + "\n}\n"
}

func profile(name, key string) string {
	return fmt.Sprintf("[%s]\naws_access_key_id = %s\naws_secret_access_key = %s\n", name, key, sandbox.SecretKey)
}

// useProfile takes the keys from the profile "work" of a config file.
func (w *world) useProfile(config string) {
	w.keys = fmt.Sprintf("profile = \" work \"\nshared_config_files = [%q]", w.file("config", config))
}

func (w *world) useProfileWithRole() {
	w.useProfile(profile("profile base", w.AccessKey) + "[profile work]\nsource_profile = base\nrole_arn = " + deployRole)
}

// assumed wants these STS calls in order, each signed with what the one before issued, and the last one's keys on everything else.
func assumed(params ...map[string]string) func(*testing.T, *world) {
	return func(t *testing.T, w *world) {
		t.Helper()
		chain := w.Calls().Of("sts:AssumeRole*")
		if len(chain) != len(params) {
			t.Fatalf("want %d roles assumed:\n%s", len(params), w.Calls())
		}
		for i, call := range chain {
			for name, want := range params[i] {
				if got := call.Params.Get(name); got != want {
					t.Errorf("role %d has %s = %q, want %q", i, name, got, want)
				}
			}
			if i > 0 && call.AccessKey != chain[i-1].IssuedKey {
				t.Errorf("role %d was assumed with %s", i, call.AccessKey)
			}
		}
		w.wantOnlyKey(t, chain[len(chain)-1].IssuedKey)
	}
}

func TestRoles(t *testing.T) {
	t.Parallel()
	play(t, nil, scenario{
		name: "a chain is assumed in order with every option",
		arrange: func(w *world) {
			w.more = assume(hubRole) + fmt.Sprintf(`assume_role {
role_arn = " %s "
session_name = "ci"
duration = "45m"
external_id = "shared-word"
source_identity = "jane"
policy = "{}"
policy_arns = [%q, null]
tags = { Team = "payments" }
transitive_tag_keys = ["Team"]
}`, deployRole, readPolicy)
		},
		check: assumed(map[string]string{"RoleArn": hubRole}, map[string]string{
			"RoleArn": deployRole, "RoleSessionName": "ci", "DurationSeconds": "2700", "ExternalId": "shared-word", "SourceIdentity": "jane",
			"Policy": "{}", "PolicyArns.member.1.arn": readPolicy, "Tags.member.1.Key": "Team", "Tags.member.1.Value": "payments",
			"TransitiveTagKeys.member.1": "Team",
		}),
	}, scenario{
		name: "a denied link is named, and the keys before it are not used instead",
		arrange: func(w *world) {
			w.more = assume(hubRole) + assume(deployRole)
			w.Inject(sandbox.Fault{Action: "sts:AssumeRole", Nth: 2, Repeat: sandbox.Always})
		},
		fails: []string{"Access denied", deployRole, "sts:AssumeRole was denied"}, check: calls("eks:*", 0),
	}, scenario{
		name:    "a lone block with a blank role warns",
		arrange: func(w *world) { w.more = assume("") },
		warns:   []string{"No role to assume"}, check: signedWith(sandbox.AccessKey),
	}, scenario{
		name:    "a chain with a blank role is refused",
		arrange: func(w *world) { w.more = assume(hubRole) + assume("") },
		fails:   []string{"No role to assume"}, check: calls("*", 0),
	}, scenario{
		name: "a web identity needs no keys and starts a chain",
		arrange: func(w *world) {
			w.keys = webIdentity(`role_arn = "`+hubRole+`"`, `web_identity_token = "a.b.c"`, `session_name = "ci"`,
				`duration = "2h"`, `policy = "{}"`, `policy_arns = ["`+readPolicy+`"]`) + assume(deployRole)
		},
		check: assumed(map[string]string{
			"RoleArn": hubRole, "WebIdentityToken": "a.b.c", "RoleSessionName": "ci", "DurationSeconds": "7200", "Policy": "{}", "PolicyArns.member.1.arn": readPolicy,
		}, map[string]string{"RoleArn": deployRole}),
	}, scenario{
		name: "a token file may end in a newline",
		arrange: func(w *world) {
			w.keys = webIdentity(`role_arn = "`+deployRole+`"`, fmt.Sprintf("web_identity_token_file = %q", w.file("token", "a.b.c\n")))
		},
		check: assumed(map[string]string{"WebIdentityToken": "a.b.c"}),
	}, scenario{
		name: "a missing token file is named",
		arrange: func(w *world) {
			w.more = webIdentity(`role_arn = "`+deployRole+`"`, `web_identity_token_file = "absent.jwt"`)
		},
		fails: []string{"Cannot read the web identity token", "absent.jwt"}, check: calls("*", 0),
	}, scenario{
		name:    "a web identity without a token is refused",
		arrange: func(w *world) { w.more = webIdentity(`role_arn = "` + deployRole + `"`) },
		fails:   []string{"The web identity is incomplete", "assume_role_with_web_identity"}, check: calls("*", 0),
	}, scenario{
		name: "a rejected token is tried three times, not for minutes",
		arrange: func(w *world) {
			w.keys = webIdentity(`role_arn = "`+deployRole+`"`, `web_identity_token = "a.b.c"`)
			w.Inject(sandbox.Fault{Kind: sandbox.Refused, Code: "InvalidIdentityToken", Message: "Incorrect token audience", Repeat: sandbox.Always})
		},
		fails: []string{"AWS rejected the credentials", "sts:AssumeRoleWithWebIdentity", "Incorrect token audience"}, check: calls("*", 3),
	})
}

func TestKeysAndProfiles(t *testing.T) {
	t.Parallel()
	play(t, nil, scenario{
		name: "the last of several credentials files wins, and nulls and blanks are ignored",
		arrange: func(w *world) {
			w.AddAccessKey("LATER", w.AccountID)
			w.keys = fmt.Sprintf(`shared_credentials_files = [%q, null, "", " %s "]`,
				w.file("first", profile("default", "EARLIER")), w.file("second", profile("default", "LATER")))
		},
		check: signedWith("LATER"),
	}, scenario{
		name: "a profile supplies keys and region",
		arrange: func(w *world) {
			w.region = ""
			w.useProfile(profile("profile work", w.AccessKey) + "region = " + w.Region)
		},
	}, scenario{
		name:    "a profile's role is assumed at the block's STS endpoint",
		arrange: (*world).useProfileWithRole,
		check:   assumed(map[string]string{"RoleArn": deployRole}),
	}, scenario{
		name: "a profile's denied role names the action",
		arrange: func(w *world) {
			w.useProfileWithRole()
			w.Deny("sts:AssumeRole")
		},
		fails: []string{"Access denied", "profile", "Allow sts:AssumeRole"},
	}, scenario{
		name: "a profile with MFA fails at once, with the cure",
		arrange: func(w *world) {
			w.useProfile(profile("profile base", w.AccessKey) + "[profile work]\nsource_profile = base\nmfa_serial = jane\nrole_arn = " + deployRole)
		},
		fails: []string{"needs an MFA code", "aws configure export-credentials"}, check: calls("*", 0),
	}, scenario{
		name:    "an absent profile is named",
		arrange: func(w *world) { w.useProfile(profile("default", w.AccessKey)) },
		fails:   []string{"Cannot load the AWS configuration", "work"}, check: calls("*", 0),
	}, scenario{
		name:    "a credential process's output is not quoted",
		arrange: func(w *world) { w.useProfile("[profile work]\ncredential_process = echo " + sandbox.SecretKey) },
		fails:   []string{"No AWS credentials", "credential_process"},
	}, scenario{
		name:    "an access key alone is refused",
		arrange: func(w *world) { w.keys = `access_key = "ALONE"` },
		fails:   []string{"Incomplete credentials"}, check: calls("*", 0),
	}, scenario{
		name:    "the session token is sent",
		arrange: func(w *world) { w.more = `token = "not-of-these-keys"` },
		fails:   []string{"AWS rejected the credentials", "eks:DescribeCluster", "Renew or correct"}, check: calls("*", 1),
	})
}

func TestAccountGuards(t *testing.T) {
	t.Parallel()
	guard := func(lines string) func(*world) { return func(w *world) { w.more = lines } }
	play(t, nil, scenario{
		name:    "an allowed account passes",
		arrange: guard(`allowed_account_ids = [" 111111111111 ", null, "333333333333"]`), check: calls("sts:GetCallerIdentity", 1),
	}, scenario{
		name:    "an account that is not forbidden passes",
		arrange: guard(`forbidden_account_ids = ["333333333333"]`),
	}, scenario{
		name:    "an account that is not allowed stops before EKS",
		arrange: guard(`allowed_account_ids = ["333333333333"]`),
		fails:   []string{"AWS account not allowed", "111111111111", "333333333333", "allowed_account_ids"}, check: calls("eks:*", 0),
	}, scenario{
		name:    "the guard judges the last role, not the keys",
		arrange: guard(`forbidden_account_ids = ["222222222222"]` + "\n" + assume(hubRole)),
		fails:   []string{"AWS account not allowed", otherAccount, "forbidden_account_ids"}, check: calls("eks:*", 0),
	}, scenario{
		name: "an account that cannot be checked does not pass",
		arrange: func(w *world) {
			w.more = `forbidden_account_ids = ["333333333333"]`
			w.Deny("sts:GetCallerIdentity")
		},
		fails: []string{"Access denied", "Checking the account"}, check: calls("eks:*", 0),
	})
}

func TestEnvironmentFillsInWhatTheBlockLeavesOut(t *testing.T) {
	t.Parallel()
	const ambient = "AMBIENT"
	env := []string{"AWS_REGION=" + sandbox.DefaultRegion, "AWS_ACCESS_KEY_ID=" + ambient, "AWS_SECRET_ACCESS_KEY=" + sandbox.SecretKey, "AWS_MAX_ATTEMPTS=1"}
	play(t, env, scenario{
		name: "keys and region, also where the block has blanks",
		arrange: func(w *world) {
			w.AddAccessKey(ambient, w.AccountID)
			w.region, w.keys = `region = ""`, `profile = ""`
		},
		check: signedWith(ambient),
	}, scenario{
		name: "the block's keys win", check: signedWith(sandbox.AccessKey),
	}, scenario{
		name:    "the block's profile wins",
		arrange: func(w *world) { w.useProfile(profile("profile work", w.AccessKey)) }, check: signedWith(sandbox.AccessKey),
	}, scenario{
		name:    "attempts",
		arrange: func(w *world) { w.Inject(sandbox.Fault{Kind: sandbox.ServerError}) },
		fails:   []string{"AWS call failed", "eks:DescribeCluster"}, check: calls("*", 1),
	})
}

func TestWebIdentityFromTheEnvironment(t *testing.T) {
	t.Parallel()
	token := "AWS_WEB_IDENTITY_TOKEN_FILE=" + writeFile(t, "token", "a.b.c")
	want := assumed(map[string]string{"RoleArn": deployRole, "WebIdentityToken": "a.b.c"})
	play(t, []string{token}, scenario{
		name: "the token only", arrange: func(w *world) { w.keys = webIdentity(`role_arn = "` + deployRole + `"`) }, check: want,
	})
	play(t, []string{token, "AWS_ROLE_ARN=" + deployRole},
		scenario{name: "an empty block", arrange: func(w *world) { w.keys = webIdentity() }, check: want},
		scenario{name: "no block", arrange: func(w *world) { w.keys = "" }, check: want})
}

func TestInstanceMetadataIsAskedUnlessSkipped(t *testing.T) {
	t.Parallel()
	var fetches atomic.Int32
	metadata := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Aws-Ec2-Metadata-Token-Ttl-Seconds", "600")
		reply := "runner"
		if strings.HasSuffix(r.URL.Path, "/runner") {
			fetches.Add(1)
			reply = fmt.Sprintf(`{"Code":"Success","AccessKeyId":%q,"SecretAccessKey":%q,"Expiration":%q}`,
				sandbox.AccessKey, sandbox.SecretKey, time.Now().Add(time.Hour).Format(time.RFC3339))
		}
		if _, err := io.WriteString(w, reply); err != nil {
			t.Error(err)
		}
	}))
	defer metadata.Close()
	play(t, []string{"AWS_EC2_METADATA_SERVICE_ENDPOINT=" + metadata.URL, "AWS_EC2_METADATA_DISABLED=false"},
		scenario{name: "asked", arrange: func(w *world) { w.keys = "" }},
		scenario{name: "skipped", arrange: func(w *world) { w.keys = "skip_metadata_api_check = true" }, fails: []string{"No AWS credentials"}})
	if fetches.Load() != 1 {
		t.Errorf("credentials were fetched %d times, want once", fetches.Load())
	}
}

func TestNoCallIsMadeUntilAnObjectNeedsOne(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	root := w.Root(w.ProviderBlock(`allowed_account_ids = ["111111111111"]`, assume(deployRole)) + `
resource "terraform_data" "cluster" { input = "demo" }
data "ekssg_primary_security_group" "this" { cluster = terraform_data.cluster.output }
data "ekssg_additional_security_groups" "this" { cluster = terraform_data.cluster.output }
resource "ekssg_node_sync" "this" { cluster = terraform_data.cluster.output }
`)
	root.MustPlan(true, "-out=plan")
	calls("*", 0)(t, w)
	root.MustApply("plan")
	calls("sts:AssumeRole", 1)(t, w)
	calls("sts:GetCallerIdentity", 1)(t, w)
}

func TestUnknownArgumentNeverFallsBackToAmbientCredentials(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	config := func(generation int, objects string) string {
		return fmt.Sprintf(`
resource "terraform_data" "role" {
  input            = %q
  triggers_replace = %d
}
provider "ekssg" {
  assume_role { role_arn = terraform_data.role.output }
%s
}
%s`, deployRole, generation, w.endpoints, objects)
	}
	const objects = `
resource "ekssg_node_sync" "this" { cluster = "demo" }
data "ekssg_primary_security_group" "this" {
  cluster    = "demo"
  depends_on = [terraform_data.role]
}`
	root := kit.NewBinaryRoot(t, config(1, `data "ekssg_primary_security_group" "this" { cluster = "demo" }`))
	root.Env = append(root.Env, "AWS_REGION="+w.Region, "AWS_ACCESS_KEY_ID="+w.AccessKey, "AWS_SECRET_ACCESS_KEY="+sandbox.SecretKey)
	root.MustFail("configuration is not known yet", "depends_on")
	calls("*", 0)(t, w)

	root.Configure(config(1, objects))
	root.MustApply()
	assumed(map[string]string{"RoleArn": deployRole})(t, w)

	w.ResetCalls()
	root.Configure(config(2, objects))
	if plan := root.MustPlan(true).Text(); !strings.Contains(plan, "Not refreshed") || strings.Contains(plan, "ekssg_node_sync.this will be") {
		t.Errorf("want the resource kept, with a warning:\n%s", plan)
	}
	calls("*", 0)(t, w)
}
