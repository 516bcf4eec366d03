package awsapi

import (
	"context"
	"errors"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/middleware"
)

// DefaultConcurrency is how many calls a Session has under way at most, unless Settings say otherwise.
const DefaultConcurrency = 32

// slots is a Session's one limit on concurrent calls.
type slots chan struct{}

// limit takes a slot for each attempt, so a call that is backing off keeps no other waiting.
func (s slots) limit(stack *middleware.Stack) error {
	return stack.Finalize.Insert(middleware.FinalizeMiddlewareFunc("TakeSlot",
		func(ctx context.Context, in middleware.FinalizeInput, next middleware.FinalizeHandler) (middleware.FinalizeOutput, middleware.Metadata, error) {
			select {
			case s <- struct{}{}:
				defer func() { <-s }()
			case <-ctx.Done():
				return middleware.FinalizeOutput{}, middleware.Metadata{}, ctx.Err()
			}
			return next.HandleFinalize(ctx, in)
		}), "Retry", middleware.After)
}

const (
	// optionalDials and optionalAttempts bound the failures, throttling aside, of a call that the caller can do without.
	optionalDials, optionalAttempts = 2, 3
	optionalReplyTime               = 20 * time.Second
)

type optionalKey struct{}

// Optional marks the calls made with the returned context as ones that the caller can do without. They give up within
// seconds on a service that cannot be reached or keeps failing, so that the rest of the answer is not held up.
func Optional(ctx context.Context) context.Context {
	return context.WithValue(ctx, optionalKey{}, true)
}

// failFast must be added before slots.limit, so that the wait for a slot does not count as the wait for a reply.
func failFast(stack *middleware.Stack) error {
	// The SDK builds a stack for each call.
	failures := 0
	return stack.Finalize.Insert(middleware.FinalizeMiddlewareFunc("FailFast",
		func(ctx context.Context, in middleware.FinalizeInput, next middleware.FinalizeHandler) (middleware.FinalizeOutput, middleware.Metadata, error) {
			if ctx.Value(optionalKey{}) == nil {
				return next.HandleFinalize(ctx, in)
			}
			ctx, cancel := context.WithTimeout(ctx, optionalReplyTime)
			defer cancel()
			out, metadata, err := next.HandleFinalize(ctx, in)
			if err == nil || throttled(err) {
				return out, metadata, err
			}
			if failures++; failures >= optionalAttempts || failures >= optionalDials && unreachable(err) {
				err = lastTry{err}
			}
			return out, metadata, err
		}), "Retry", middleware.After)
}

func throttled(err error) bool {
	var api smithy.APIError
	if !errors.As(err, &api) {
		return false
	}
	_, found := retry.DefaultThrottleErrorCodes[api.ErrorCode()]
	return found
}

// lastTry is a failure that the SDK must not retry.
type lastTry struct{ error }

func (e lastTry) Unwrap() error      { return e.error }
func (lastTry) RetryableError() bool { return false }
