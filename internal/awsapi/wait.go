package awsapi

import (
	"context"
	"fmt"
	"time"
)

const (
	firstPause = 100 * time.Millisecond
	longPause  = 3 * time.Second
)

// Check reports whether what is being waited for has happened.
type Check func() (done bool, err error)

// Await repeats check, with growing pauses, until it is done or ctx ends.
func Await(ctx context.Context, what string, check Check) error {
	for pause := firstPause; ; pause = min(2*pause, longPause) {
		if done, err := check(); done || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("waiting for %s: %w", what, ctx.Err())
		case <-time.After(pause):
		}
	}
}

// Confirm waits until check holds twice running. One good read is not enough:
// the next may go to a replica that has not seen the write.
func Confirm(ctx context.Context, what string, check Check) error {
	return Await(ctx, what, func() (bool, error) {
		if done, err := check(); !done || err != nil {
			return false, err
		}
		return check()
	})
}

// Linger is Await for something that may never happen. It gives up without an
// error after patience, or sooner so as to leave the caller half of ctx's time.
func Linger(ctx context.Context, patience time.Duration, check Check) error {
	if deadline, ok := ctx.Deadline(); ok {
		patience = min(patience, time.Until(deadline)/2)
	}
	brief, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var failure error
	err := Await(brief, "AWS to catch up", func() (done bool, _ error) {
		done, failure = check()
		return done, failure
	})
	if failure == nil && ctx.Err() == nil {
		return nil
	}
	return err
}
