package awsapi

import (
	"cmp"
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/sts"
)

// loginEndpoints gives the clients that fetch a profile's credentials, those of STS, SSO, SSO OIDC and Sign-In, the
// endpoints that the AWS CLI would use. The SDK makes those clients before it has read AWS_ENDPOINT_URL or the profile's
// endpoint_url, and its older kind of resolver is the one hook that reaches them all.
type loginEndpoints struct {
	// sts is the provider block's endpoint.
	sts string
	// sources are filled in once the configuration is loaded, which is before any call.
	sources []any
}

//nolint:staticcheck // The resolver that replaces this one can be given only to clients that we make ourselves.
func (l *loginEndpoints) ResolveEndpoint(service, region string, _ ...any) (aws.Endpoint, error) {
	url := l.configured(service)
	if service == sts.ServiceID {
		url = cmp.Or(l.sts, url)
	}
	if url == "" {
		return aws.Endpoint{}, &aws.EndpointNotFoundError{}
	}
	return aws.Endpoint{URL: url, SigningRegion: region, Source: aws.EndpointSourceCustom}, nil
}

// configured follows the AWS CLI's order: the environment before the profile, and in each the service's own URL first.
// The SDK's getters never fail.
func (l *loginEndpoints) configured(service string) string {
	ctx := context.Background()
	if ignore, _, _ := config.GetIgnoreConfiguredEndpoints(ctx, l.sources); ignore {
		return ""
	}
	var urls []string
	for _, source := range l.sources {
		switch source := source.(type) {
		case config.EnvConfig:
			own, _, _ := source.GetServiceBaseEndpoint(ctx, service)
			urls = append(urls, own, source.BaseEndpoint)
		case config.SharedConfig:
			own, _, _ := source.GetServiceBaseEndpoint(ctx, service)
			urls = append(urls, own, source.BaseEndpoint)
		}
	}
	return cmp.Or(urls...)
}
