package engine

import (
	"context"
	"errors"
	"regexp"
	"strings"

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

// Explain words any error of the engine for a user.
func Explain(err error) *topology.Problem {
	var problem *topology.Problem
	var call *awsapi.Error
	switch {
	case errors.As(err, &problem):
		return problem
	case errors.As(err, &call):
		return &topology.Problem{Title: callTitles[call.Class], Detail: strings.TrimSpace(Sentence(err.Error()) + " " + call.Advice()), Topic: call.Topic()}
	case errors.Is(err, context.DeadlineExceeded):
		return topology.Problemf("Timed out", "%s Run it again.", stoppedWhile(err, context.DeadlineExceeded)).About(topology.OutOfTime)
	case errors.Is(err, context.Canceled):
		return topology.Problemf("Interrupted", "%s Run it again.", stoppedWhile(err, context.Canceled))
	}
	return &topology.Problem{Title: "Operation failed", Detail: Sentence(err.Error())}
}

func stoppedWhile(err, cause error) string {
	return Sentence("stopped while " + strings.TrimSuffix(err.Error(), ": "+cause.Error()))
}

// Sentence gives an error's text a capital letter and a full stop. It capitalises only a plain word, so that an ID, an
// ARN, a file or an argument keeps its spelling.
func Sentence(text string) string {
	if plainFirstWord.MatchString(text) {
		text = strings.ToUpper(text[:1]) + text[1:]
	}
	return strings.TrimSuffix(text, ".") + "."
}

var plainFirstWord = regexp.MustCompile(`^[a-z][a-z']*[,;.]?( |$)`)
