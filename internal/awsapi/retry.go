package awsapi

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/smithy-go"
)

const (
	// defaultAttempts is one try and the 25 retries of hashicorp/aws.
	defaultAttempts = 26
	// fewAttempts is for what seldom heals: a wrong URL, a missing route, a bad token.
	fewAttempts = 3
	maxBackoff  = 10 * time.Second
)

func newRetryer(mode aws.RetryMode, attempts int) func() aws.Retryer {
	standard := func(o *retry.StandardOptions) {
		o.MaxAttempts = cmp.Or(attempts, defaultAttempts)
		o.MaxBackoff = maxBackoff
		// The SDK's retry budget would run out in the middle of a throttled apply.
		o.RateLimiter = ratelimit.None
	}
	return func() aws.Retryer {
		if mode == aws.RetryModeAdaptive {
			return impatient{retry.NewAdaptiveMode(func(o *retry.AdaptiveModeOptions) {
				o.StandardOptions = append(o.StandardOptions, standard)
			})}
		}
		return impatient{retry.NewStandard(standard)}
	}
}

// impatient gives up early on a server that cannot be connected to, and on a
// rejected web identity token, which the SDK retries as if it were throttling.
type impatient struct {
	aws.RetryerV2
}

func (r impatient) RetryDelay(attempt int, err error) (time.Duration, error) {
	var api smithy.APIError
	if attempt >= fewAttempts && (unreachable(err) || errors.As(err, &api) && api.ErrorCode() == codeBadIdentityToken) {
		return 0, err
	}
	return r.RetryerV2.RetryDelay(attempt, err)
}

// retriedKey finds, in a call's context, where to note that it was tried again.
type retriedKey struct{}

func (r impatient) GetRetryToken(ctx context.Context, err error) (func(error) error, error) {
	if retried, ok := ctx.Value(retriedKey{}).(*bool); ok {
		*retried = true
	}
	return r.RetryerV2.GetRetryToken(ctx, err)
}

// unreachable reports whether the request cannot have left this machine.
func unreachable(err error) bool {
	var op *net.OpError
	var certificate *tls.CertificateVerificationError
	return errors.As(err, &op) && (op.Op == "dial" || op.Op == "proxyconnect") ||
		errors.As(err, &certificate) || errors.Is(err, http.ErrSchemeMismatch)
}
