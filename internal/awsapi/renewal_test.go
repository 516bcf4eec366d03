package awsapi

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
)

func TestAFailedRenewalDoesNotQuoteTheProcess(t *testing.T) {
	cause := fmt.Errorf("get identity: %w", &processcreds.ProviderError{Err: errors.New("parse failed of process output: hunter2")})
	err := newError("ec2:CreateTags", cause, strings.NewReplacer())
	if text := err.Error(); strings.Contains(text, "hunter2") || !strings.Contains(text, "credential_process") || err.Class != BadCredentials {
		t.Errorf("got class %d: %s", err.Class, text)
	}
}
