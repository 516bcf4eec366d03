package awsapi

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	ststypes "github.com/aws/aws-sdk-go-v2/service/sts/types"
	"github.com/aws/smithy-go"

	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

// RoleSession is what the two ways of assuming a role share.
type RoleSession struct {
	ARN, Name, Policy string
	PolicyARNs        []string
	Duration          time.Duration
}

// Role is one link of an assume_role chain.
type Role struct {
	RoleSession
	ExternalID, SourceIdentity string
	Tags                       topology.Tags
	TransitiveTagKeys          []string
}

// WebIdentity is a role assumed with an OIDC token.
type WebIdentity struct {
	RoleSession
	Token, TokenFile string
}

// authenticate returns credentials that have been fetched once, so that a failure is told apart from a failure of the first call.
func (s Settings) authenticate(ctx context.Context, cfg aws.Config) (aws.CredentialsProvider, error) {
	if s.WebIdentity != nil {
		provider, err := s.WebIdentity.provider(sts.NewFromConfig(cfg, s.stsOptions))
		if err != nil {
			return nil, err
		}
		cfg.Credentials = cached(provider)
	}
	if _, err := cfg.Credentials.Retrieve(ctx); err != nil {
		return nil, s.credentialsError(ctx, err)
	}
	for _, role := range s.Roles {
		cfg.Credentials = cached(stscreds.NewAssumeRoleProvider(sts.NewFromConfig(cfg, s.stsOptions), role.ARN, role.apply))
		if _, err := cfg.Credentials.Retrieve(ctx); err != nil {
			return nil, fmt.Errorf("assuming role %s: %w", role.ARN, newError("sts:AssumeRole", err, s.redactor()))
		}
	}
	return cfg.Credentials, nil
}

// cached renews a role's credentials a minute early, so that none expire on their way to AWS during a long run.
func cached(provider aws.CredentialsProvider) aws.CredentialsProvider {
	return aws.NewCredentialsCache(provider, func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = time.Minute })
}

// processFailed stands in for the SDK's message, which quotes the process's output and so the secret.
const processFailed = "The profile's credential_process failed or printed something other than credentials"

func (s Settings) credentialsError(ctx context.Context, err error) error {
	var (
		problem   *topology.Problem
		process   *processcreds.ProviderError
		operation *smithy.OperationError
	)
	switch {
	case errors.As(err, &problem):
		return problem
	case ctx.Err() != nil:
		return fmt.Errorf("fetching AWS credentials: %w", ctx.Err())
	case errors.As(err, &process):
		return topology.Problemf("No AWS credentials", "%s. Run it by hand to see why.", processFailed)
	case strings.Contains(err.Error(), "EC2 IMDS"):
		return topology.Problemf("No AWS credentials",
			"None were found in the environment, the shared files or instance metadata. Set AWS_PROFILE, for example.").About(topology.NoCredentials)
	case errors.As(err, &operation) && operation.ServiceID == sts.ServiceID:
		return fmt.Errorf("assuming the role of the profile or web identity: %w", newError("sts:"+operation.OperationName, err, s.redactor()))
	case strings.Contains(err.Error(), "SSO"):
		return topology.Problemf("No AWS credentials", "%s. If the session has ended, run: aws sso login", tidy(err.Error(), s.redactor()))
	}
	return topology.Problemf("No AWS credentials", "%s.", tidy(err.Error(), s.redactor()))
}

func (r Role) apply(o *stscreds.AssumeRoleOptions) {
	o.RoleSessionName, o.Duration = r.Name, r.Duration
	o.Policy, o.PolicyARNs = optional(r.Policy), r.policies()
	o.ExternalID, o.SourceIdentity = optional(r.ExternalID), optional(r.SourceIdentity)
	o.TransitiveTagKeys = r.TransitiveTagKeys
	for _, key := range topology.Keys(r.Tags) {
		o.Tags = append(o.Tags, ststypes.Tag{Key: new(key), Value: new(r.Tags[key])})
	}
}

func (r RoleSession) policies() []ststypes.PolicyDescriptorType {
	var policies []ststypes.PolicyDescriptorType
	for _, arn := range r.PolicyARNs {
		policies = append(policies, ststypes.PolicyDescriptorType{Arn: new(arn)})
	}
	return policies
}

type identityToken string

func (t identityToken) GetIdentityToken() ([]byte, error) {
	return []byte(t), nil
}

// identityTokenFile is read at each renewal, since whoever issues the token rotates it.
type identityTokenFile string

func (f identityTokenFile) GetIdentityToken() ([]byte, error) {
	token, err := os.ReadFile(string(f))
	if err != nil {
		return nil, topology.Problemf("Cannot read the web identity token", "The file could not be read: %v. Check its path.", err).
			About(topology.UnreadableWebIdentityToken)
	}
	return bytes.TrimSpace(token), nil
}

func (w WebIdentity) provider(client *sts.Client) (aws.CredentialsProvider, error) {
	arn := cmp.Or(w.ARN, os.Getenv("AWS_ROLE_ARN"))
	file := cmp.Or(w.TokenFile, os.Getenv("AWS_WEB_IDENTITY_TOKEN_FILE"))
	if arn == "" || w.Token+file == "" {
		return nil, topology.Problemf("The web identity is incomplete",
			"It needs a role and a token, which AWS_ROLE_ARN and AWS_WEB_IDENTITY_TOKEN_FILE can supply.").About(topology.IncompleteWebIdentity)
	}
	var token stscreds.IdentityTokenRetriever = identityToken(w.Token)
	if w.Token == "" {
		token = identityTokenFile(expandPath(file))
	}
	return stscreds.NewWebIdentityRoleProvider(client, arn, token, func(o *stscreds.WebIdentityRoleOptions) {
		o.RoleSessionName, o.Duration = cmp.Or(w.Name, os.Getenv("AWS_ROLE_SESSION_NAME")), w.Duration
		o.Policy, o.PolicyARNs = optional(w.Policy), w.policies()
	}), nil
}

// redactor hides the secrets that we were given, should a server echo one.
func (s Settings) redactor() *strings.Replacer {
	secrets := []string{s.SecretKey, s.Token, os.Getenv("AWS_SECRET_ACCESS_KEY"), os.Getenv("AWS_SESSION_TOKEN")}
	if s.WebIdentity != nil {
		secrets = append(secrets, s.WebIdentity.Token)
	}
	var pairs []string
	for _, secret := range secrets {
		// Dummy keys such as "test" are also ordinary words.
		if len(secret) >= 12 {
			pairs = append(pairs, secret, "[redacted]")
		}
	}
	return strings.NewReplacer(pairs...)
}

func optional(s string) *string {
	if s == "" {
		return nil
	}
	return &s
}
