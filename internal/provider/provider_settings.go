package provider

import (
	"cmp"
	"slices"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/ekssg/terraform-provider-ekssg/internal/awsapi"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

type providerModel struct {
	Region            types.String       `tfsdk:"region"`
	Profile           types.String       `tfsdk:"profile"`
	AccessKey         types.String       `tfsdk:"access_key"`
	SecretKey         types.String       `tfsdk:"secret_key"`
	Token             types.String       `tfsdk:"token"`
	ConfigFiles       types.List         `tfsdk:"shared_config_files"`
	CredentialFiles   types.List         `tfsdk:"shared_credentials_files"`
	AllowedAccounts   types.List         `tfsdk:"allowed_account_ids"`
	ForbiddenAccounts types.List         `tfsdk:"forbidden_account_ids"`
	MaxRetries        *int               `tfsdk:"max_retries"`
	RetryMode         types.String       `tfsdk:"retry_mode"`
	FIPS              *bool              `tfsdk:"use_fips_endpoint"`
	DualStack         *bool              `tfsdk:"use_dualstack_endpoint"`
	CABundle          types.String       `tfsdk:"custom_ca_bundle"`
	SkipIMDS          *bool              `tfsdk:"skip_metadata_api_check"`
	Roles             []roleModel        `tfsdk:"assume_role"`
	WebIdentity       []webIdentityModel `tfsdk:"assume_role_with_web_identity"`
	Endpoints         []endpointsModel   `tfsdk:"endpoints"`
}

type roleSessionModel struct {
	ARN        types.String `tfsdk:"role_arn"`
	Name       types.String `tfsdk:"session_name"`
	Duration   types.String `tfsdk:"duration"`
	Policy     types.String `tfsdk:"policy"`
	PolicyARNs types.List   `tfsdk:"policy_arns"`
}

type roleModel struct {
	roleSessionModel
	ExternalID        types.String `tfsdk:"external_id"`
	SourceIdentity    types.String `tfsdk:"source_identity"`
	Tags              types.Map    `tfsdk:"tags"`
	TransitiveTagKeys types.List   `tfsdk:"transitive_tag_keys"`
}

type webIdentityModel struct {
	roleSessionModel
	Token     types.String `tfsdk:"web_identity_token"`
	TokenFile types.String `tfsdk:"web_identity_token_file"`
}

type endpointsModel struct {
	AutoScaling   types.String `tfsdk:"autoscaling"`
	LoadBalancing types.String `tfsdk:"elasticloadbalancing"`
	EC2           types.String `tfsdk:"ec2"`
	EKS           types.String `tfsdk:"eks"`
	STS           types.String `tfsdk:"sts"`
}

func (m providerModel) settings(diags *diag.Diagnostics) awsapi.Settings {
	s := awsapi.Settings{
		Region: word(m.Region), Profile: name(m.Profile),
		AccessKey: name(m.AccessKey), SecretKey: name(m.SecretKey), Token: name(m.Token),
		ConfigFiles: files(m.ConfigFiles), CredentialFiles: files(m.CredentialFiles),
		AllowedAccounts: names(m.AllowedAccounts), ForbiddenAccounts: names(m.ForbiddenAccounts),
		MaxRetries: m.MaxRetries, RetryMode: word(m.RetryMode),
		FIPS: m.FIPS, DualStack: m.DualStack, SkipIMDS: m.SkipIMDS, CABundle: name(m.CABundle),
	}
	if (s.AccessKey == "") != (s.SecretKey == "") || s.AccessKey == "" && s.Token != "" {
		diags.AddAttributeError(path.Root("access_key"), "Incomplete credentials", "Set access_key and secret_key together; token needs both.")
	}
	for i, role := range m.Roles {
		at := path.Root("assume_role").AtListIndex(i).AtName("role_arn")
		switch {
		case name(role.ARN) != "":
			s.Roles = append(s.Roles, awsapi.Role{
				RoleSession: role.session(), ExternalID: name(role.ExternalID), SourceIdentity: name(role.SourceIdentity),
				Tags: textMap(role.Tags), TransitiveTagKeys: topology.NewIDs(texts(role.TransitiveTagKeys)...),
			})
		case len(m.Roles) == 1:
			diags.AddAttributeWarning(at, "No role to assume", "This assume_role block has no role_arn, so the credentials are used as they are.")
		default:
			diags.AddAttributeError(at, "No role to assume", "Every assume_role block of a chain needs a role_arn.")
		}
	}
	for _, web := range m.WebIdentity {
		s.WebIdentity = &awsapi.WebIdentity{RoleSession: web.session(), Token: name(web.Token), TokenFile: name(web.TokenFile)}
	}
	for _, e := range m.Endpoints {
		s.Endpoints = awsapi.Endpoints{
			LoadBalancing: cmp.Or(name(e.LoadBalancing), s.Endpoints.LoadBalancing),
			AutoScaling:   cmp.Or(name(e.AutoScaling), s.Endpoints.AutoScaling), EC2: cmp.Or(name(e.EC2), s.Endpoints.EC2),
			EKS: cmp.Or(name(e.EKS), s.Endpoints.EKS), STS: cmp.Or(name(e.STS), s.Endpoints.STS),
		}
	}
	return s
}

// files keeps the order, in which a later file wins, and drops blanks, which would hide the default file.
func files(list types.List) []string {
	return slices.DeleteFunc(each(list, name), func(file string) bool { return file == "" })
}

func (m roleSessionModel) session() awsapi.RoleSession {
	// The validator has refused a malformed duration; an absent one is zero.
	duration, _ := time.ParseDuration(name(m.Duration))
	return awsapi.RoleSession{ARN: name(m.ARN), Name: name(m.Name), Policy: name(m.Policy), PolicyARNs: names(m.PolicyARNs), Duration: duration}
}
