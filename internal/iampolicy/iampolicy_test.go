package iampolicy

import (
	"math/rand/v2"
	"path"
	"strings"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

var shop = topology.Cluster{ARN: "arn:aws:eks:eu-west-1:111111111111:cluster/shop", Account: "111111111111", Region: "eu-west-1", VPCID: "vpc-1"}

func judge(cluster topology.Cluster, service string, statements ...string) Verdict {
	endpoint := topology.Endpoint{ID: "vpce-1", VPCID: "vpc-1", Service: "com.amazonaws." + cluster.Region + "." + service}
	return ForNodes(cluster, endpoint, `{"Version": "2012-10-17", "Statement": [`+strings.Join(statements, ",")+`]}`)
}

// allow and deny are statements for everyone and everything, less what the elements replace.
func allow(elements string) string { return statementWith("Allow", elements) }
func deny(elements string) string  { return statementWith("Deny", elements) }

func statementWith(effect, elements string) string {
	text := `{"Effect": "` + effect + `"`
	for _, name := range []string{"Principal", "Action", "Resource"} {
		if !strings.HasPrefix(elements, `"`+name) && !strings.Contains(elements, `, "`+name) && !strings.Contains(elements, `"Not`+name) {
			text += `, "` + name + `": "*"`
		}
	}
	return strings.TrimSuffix(text+", "+elements, ", ") + "}"
}

func when(operator, key, value string) string {
	return `"Condition": {"` + operator + `": {"` + key + `": ` + value + `}}`
}

func TestPoliciesAreJudgedByIAMsRules(t *testing.T) {
	t.Parallel()
	const layers = `"arn:aws:s3:::prod-eu-west-1-starport-layer-bucket/*"`
	all, otherVPCs := allow(""), deny(when("StringNotEquals", "aws:SourceVpc", `"vpc-1"`))
	for _, test := range []struct {
		service    string
		statements []string
		want       Answer
	}{
		{"ecr.api", []string{all}, Yes},
		{"ecr.api", nil, No},
		{"ecr.api", []string{otherVPCs}, No},
		{"ecr-fips.api", []string{otherVPCs}, No},
		{"ecr.api", []string{otherVPCs, all}, Yes},
		{"sts", []string{otherVPCs}, Yes},
		{"ecr.api", []string{all, deny(when("StringNotEquals", "aws:sourcevpc", `["vpc-2", "vpc-3"]`))}, No},
		{"ecr.api", []string{allow(`"Action": "ECR:get*Toke?"`)}, Yes},
		{"ecr.api", []string{allow(`"Resource": "arn:aws:ecr:*:*:repository/*"`)}, No},
		{"ecr.dkr", []string{allow(`"Resource": "arn:aws:ecr:*:*:repository/*"`)}, Yes},
		{"ecr.dkr", []string{allow(`"Resource": "arn:aws:ecr:eu-west-1:111111111111:repository/*"`)}, Maybe},
		{"ecr.dkr", []string{allow(`"Resource": "arn:aws:ecr:us-east-1:111111111111:repository/*"`)}, No},
		{"ecr.dkr", []string{allow(`"Action": ["ecr:BatchGetImage"]`)}, No},
		{"ecr.dkr", []string{allow(`"NotAction": "ecr:Delete*"`)}, Yes},
		{"ecr.dkr", []string{all, deny(`"NotAction": ["ecr:Describe*"]`)}, No},
		{"ecr.dkr", []string{allow(`"Principal": {"AWS": "*"}`)}, Yes},
		{"ecr.dkr", []string{allow(`"Principal": {"AWS": ["111111111111"]}`)}, Yes},
		{"ecr.dkr", []string{allow(`"Principal": {"AWS": "arn:aws:iam::111111111111:role/nodes"}`)}, Maybe},
		{"ecr.dkr", []string{allow(`"Principal": {"AWS": "arn:aws:iam::222222222222:root"}`)}, No},
		{"ecr.dkr", []string{allow(`"Principal": {"Service": "lambda.amazonaws.com"}`)}, No},
		{"ecr.dkr", []string{all, deny(`"NotPrincipal": {"AWS": "222222222222"}`)}, No},
		{"ecr.dkr", []string{allow(when("StringEquals", "aws:PrincipalOrgID", `"o-1"`))}, Maybe},
		{"ecr.dkr", []string{all, deny(when("StringNotEquals", "aws:PrincipalOrgID", `"o-1"`))}, Maybe},
		{"ecr.dkr", []string{allow(`"Action": "s3:*", ` + when("StringEquals", "aws:PrincipalOrgID", `"o-1"`))}, No},
		{"ecr.dkr", []string{allow(when("ArnLike", "aws:PrincipalArn", `"arn:aws:iam::${aws:PrincipalAccount}:role/*"`))}, Yes},
		{"ecr.dkr", []string{allow(when("StringEquals", "aws:SourceVpce", `"vpce-*"`))}, No},
		{"ecr.dkr", []string{allow(when("ForAnyValue:StringLikeIfExists", "aws:SourceVpce", `"vpce-*"`))}, Yes},
		{"ecr.dkr", []string{all, deny(when("Bool", "aws:SecureTransport", `false`))}, Yes},
		{"ecr.dkr", []string{allow(when("IpAddress", "aws:SourceIp", `"10.0.0.0/8"`))}, No},
		{"ecr.dkr", []string{allow(when("IpAddressIfExists", "aws:SourceIp", `"10.0.0.0/8"`))}, Yes},
		{"ecr.dkr", []string{all, deny(when("NotIpAddress", "aws:SourceIp", `"10.0.0.0/8"`))}, No},
		{"ecr.dkr", []string{all, deny(when("Null", "aws:SourceVpc", `"true"`))}, Yes},
		{"ecr.dkr", []string{allow(when("SomethingNew", "aws:SourceVpc", `1`))}, Maybe},
		{"ecr.dkr", []string{`{"Effect": `}, Maybe},
		{"s3", []string{allow(`"Resource": ["arn:aws:s3:::shop", "arn:aws:s3:::shop/*"]`)}, No},
		{"s3", []string{allow(`"Action": "s3:GetObject", "Resource": ` + layers)}, Yes},
		{"s3", []string{allow(`"Resource": "arn:aws:s3:::prod-eu-west-1-starport-layer-bucket"`)}, No},
		{"s3", []string{allow(`"Resource": "arn:aws:s3:::${aws:PrincipalTag/bucket}/*"`)}, Maybe},
		{"s3", []string{all, deny(`"NotResource": "arn:aws:s3:::shop/*"`)}, No},
		{"s3", []string{all, deny(`"NotResource": ` + layers)}, Yes},
		{"s3", []string{allow(when("StringEquals", "s3:ResourceAccount", `"111111111111"`))}, No},
		{"s3", []string{allow(when("StringEquals", "aws:ResourceAccount", `["111111111111", "222222222222"]`))}, Maybe},
		{"s3", []string{allow(when("StringEquals", "aws:PrincipalAccount", `"111111111111"`))}, Maybe},
		{"ec2", []string{allow(`"Action": "ec2:Describe*"`)}, No},
		{"ec2", []string{all, deny(`"Action": "ec2:CreateVolume"`)}, Yes},
	} {
		got := judge(shop, test.service, test.statements...)
		if got.Allowed != test.want || (got.Reason == "") != (test.want == Yes) || (got.Cure != "") != (test.want == No) {
			t.Errorf("%s with %s: got %+v, want %s", test.service, test.statements, got, test.want)
		}
	}
}

func TestTheStatementInACureLetsNodesStart(t *testing.T) {
	t.Parallel()
	china := topology.Cluster{ARN: "arn:aws-cn:eks:cn-north-1:111111111111:cluster/shop", Account: "111111111111", Region: "cn-north-1", IPv6: true}
	for _, cluster := range []topology.Cluster{shop, china} {
		for _, service := range []string{"ecr.api", "ecr.dkr", "s3", "ec2"} {
			other := allow(`"Action": "logs:*"`)
			_, cure, _ := strings.Cut(judge(cluster, service, other).Cure, "add the statement ")
			if got := judge(cluster, service, other, strings.TrimSuffix(cure, ".")); got.Allowed != Yes {
				t.Errorf("%s with %s: got %+v", service, cure, got)
			}
		}
	}
	if cure := judge(china, "s3").Cure; !strings.Contains(cure, "arn:aws-cn:s3:::prod-cn-north-1-starport-layer-bucket/*") {
		t.Errorf("got %s", cure)
	}
}

func TestADenialIsCuredWhereItStands(t *testing.T) {
	t.Parallel()
	if cure := judge(shop, "ecr.api", allow(""), deny(`"Sid": "NoLogin"`)).Cure; !strings.Contains(cure, "NoLogin") || strings.Contains(cure, "add the statement") {
		t.Errorf("got %s", cure)
	}
}

func TestAMatchThatIsCertainHoldsForEveryUnknownPart(t *testing.T) {
	t.Parallel()
	r := rand.New(rand.NewPCG(1, 2))
	word := func(letters string, longest int) string {
		text := make([]byte, r.IntN(longest+1))
		for i := range text {
			text[i] = letters[r.IntN(len(letters))]
		}
		return string(text)
	}
	for range 3000 {
		pattern, text := word("ab*?", 5), word("aab"+Unknown, 4)
		got := like(pattern, text)
		for range 10 {
			actual := text
			for strings.Contains(actual, Unknown) {
				actual = strings.Replace(actual, Unknown, word("ab", 3), 1)
			}
			if matches, _ := path.Match(pattern, actual); got == answerOf(!matches) || got == Maybe && actual == text {
				t.Fatalf("%q against %q gives %s, but %t against %q", pattern, text, got, matches, actual)
			}
		}
	}
}
