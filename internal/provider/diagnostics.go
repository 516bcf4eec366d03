package provider

import (
	"context"
	"errors"
	"strings"
	"unicode"

	"github.com/hashicorp/terraform-plugin-framework/diag"

	"github.com/ekssg/terraform-provider-ekssg/internal/awsapi"
	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

var callTitles = map[awsapi.Class]string{
	awsapi.Failed:         "AWS call failed",
	awsapi.Refused:        "AWS refused the request",
	awsapi.Denied:         "Access denied",
	awsapi.BadCredentials: "AWS rejected the credentials",
	awsapi.Unreachable:    "Cannot reach AWS",
	awsapi.TimedOut:       "Timed out",
	awsapi.Interrupted:    "Interrupted",
}

// addError turns an error from any other package into a diagnostic.
func addError(diags *diag.Diagnostics, err error) {
	var problem *topology.Problem
	var call *awsapi.Error
	switch {
	case err == nil:
	case errors.As(err, &problem):
		diags.AddError(problem.Title, problem.Detail)
	case errors.As(err, &call):
		diags.AddError(callTitles[call.Class], strings.TrimSpace(sentence(err.Error())+" "+call.Advice()))
	case errors.Is(err, context.DeadlineExceeded):
		diags.AddError("Timed out", sentence(waitedFor(err, context.DeadlineExceeded))+" Run it again, or raise the timeouts block.")
	case errors.Is(err, context.Canceled):
		diags.AddError("Interrupted", sentence(waitedFor(err, context.Canceled))+" Run it again.")
	default:
		diags.AddError("Operation failed", sentence(err.Error()))
	}
}

func waitedFor(err, cause error) string {
	return "stopped while " + strings.TrimSuffix(err.Error(), ": "+cause.Error())
}

func sentence(text string) string {
	runes := []rune(strings.TrimSuffix(text, ".") + ".")
	// An argument's name keeps its spelling.
	if first, _, _ := strings.Cut(text, " "); !strings.ContainsAny(first, "_:") {
		runes[0] = unicode.ToUpper(runes[0])
	}
	return string(runes)
}
