package awsapi

import (
	"cmp"
	"crypto/tls"
	"errors"
	"net"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
)

const (
	// defaultAttempts is one try and the 25 retries of hashicorp/aws.
	defaultAttempts = 26
	// dialAttempts is low because a wrong URL or a missing route does not heal.
	dialAttempts = 3
	maxBackoff   = 10 * time.Second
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
			return impatientDialer{retry.NewAdaptiveMode(func(o *retry.AdaptiveModeOptions) {
				o.StandardOptions = append(o.StandardOptions, standard)
			})}
		}
		return impatientDialer{retry.NewStandard(standard)}
	}
}

// impatientDialer gives up early on a server that cannot be connected to.
type impatientDialer struct {
	aws.RetryerV2
}

func (r impatientDialer) RetryDelay(attempt int, err error) (time.Duration, error) {
	if attempt >= dialAttempts && unreachable(err) {
		return 0, err
	}
	return r.RetryerV2.RetryDelay(attempt, err)
}

// unreachable reports whether the request cannot have left this machine.
func unreachable(err error) bool {
	var op *net.OpError
	var certificate *tls.CertificateVerificationError
	return errors.As(err, &op) && (op.Op == "dial" || op.Op == "proxyconnect") || errors.As(err, &certificate)
}
