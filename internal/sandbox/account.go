package sandbox

import (
	"fmt"
	"net/http"
	"strings"
)

// The default account and region, and dummy keys that act in that account.
const (
	DefaultAccount = "111111111111"
	DefaultRegion  = "us-east-1"
	AccessKey      = accessKeyPrefix + DefaultAccount
	SecretKey      = "sandbox-dummy-secret"
)

const accessKeyPrefix = "SANDBOX"

// Account is one account in one region.
type Account struct {
	AccountID string
	Region    string
	// AccessKey acts in this account, in any region, together with SecretKey.
	AccessKey string

	s *Server
}

// scope is where an object lives, or where a call acts.
type scope struct{ account, region string }

// identity is who an access key stands for.
type identity struct{ account, arn, token string }

// In returns the given account and region, and makes the account's access key valid.
func (s *Server) In(accountID, region string) *Account {
	key := accessKeyPrefix + accountID
	s.AddAccessKey(key, accountID)
	return &Account{AccountID: accountID, Region: region, AccessKey: key, s: s}
}

// AddAccessKey makes one more key valid, so that a test can tell from the call log which credentials were used.
func (s *Server) AddAccessKey(key, accountID string) {
	defer s.lock()()
	s.identities[key] = identity{account: accountID, arn: "arn:aws:iam::" + accountID + ":user/sandbox"}
}

// ProviderBlock returns an ekssg provider block for this account and region, with any extra lines inside it.
func (a *Account) ProviderBlock(extra ...string) string {
	var b strings.Builder
	fmt.Fprintf(&b, "provider \"ekssg\" {\n  region     = %q\n  access_key = %q\n  secret_key = %q\n",
		a.Region, a.AccessKey, SecretKey)
	for _, line := range extra {
		b.WriteString("  " + line + "\n")
	}
	return b.String() + a.s.EndpointsBlock() + "}\n"
}

// EndpointsBlock returns only the endpoints block, for provider blocks with other credentials and for hashicorp/aws.
func (s *Server) EndpointsBlock() string {
	return fmt.Sprintf(`  endpoints {
    autoscaling          = %[1]q
    ec2                  = %[1]q
    eks                  = %[1]q
    elasticloadbalancing = %[1]q
    sts                  = %[1]q
  }
`, s.URL)
}

func (a *Account) scope() scope { return scope{a.AccountID, a.Region} }

func (at scope) partition() string {
	switch {
	case strings.HasPrefix(at.region, "cn-"):
		return "aws-cn"
	case strings.HasPrefix(at.region, "us-gov-"):
		return "aws-us-gov"
	}
	return "aws"
}

func (at scope) arn(service, resource string) string {
	return "arn:" + at.partition() + ":" + service + ":" + at.region + ":" + at.account + ":" + resource
}

func (s *Server) authenticate(r *request) *apiError {
	who, known := s.identities[r.AccessKey]
	if known && who.token == r.sessionToken || r.Action == "sts:AssumeRoleWithWebIdentity" {
		return nil
	}
	const invalidToken = "The security token included in the request is invalid."
	switch r.service {
	case "ec2":
		return &apiError{http.StatusUnauthorized, "AuthFailure", "AWS was not able to validate the provided access credentials"}
	case "eks":
		return &apiError{http.StatusForbidden, "UnrecognizedClientException", invalidToken}
	}
	return &apiError{http.StatusForbidden, "InvalidClientTokenId", invalidToken}
}
