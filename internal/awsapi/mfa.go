package awsapi

import (
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"

	"github.com/ekssg/terraform-provider-ekssg/internal/topology"
)

// mfaSession is what STS and so the AWS CLI give a role by default. The SDK's 15 minutes could end during a run.
const mfaSession = time.Hour

// useMFA lets a profile's role ask for its code when the role is assumed, which a run that needs no credentials never does.
func (s Settings) useMFA(role *stscreds.AssumeRoleOptions) {
	if role.SerialNumber == nil {
		return
	}
	if role.Duration == 0 {
		role.Duration = mfaSession
	}
	serial := *role.SerialNumber
	role.TokenProvider = func() (string, error) { return s.AskMFACode(serial) }
}

// askOnce asks for each device's code once in a session. A wrong code then fails the run, and is not asked for again by
// every cluster and region. ask is nil where nobody can answer.
func askOnce(ask func(serial string) (string, error)) func(serial string) (string, error) {
	var answers sync.Map
	return func(serial string) (string, error) {
		answer, _ := answers.LoadOrStore(serial, sync.OnceValues(func() (string, error) { return mfaCode(ask, serial) }))
		return answer.(func() (string, error))()
	}
}

func mfaCode(ask func(serial string) (string, error), serial string) (string, error) {
	if ask == nil {
		return "", topology.Problemf("The profile needs an MFA code",
			"Its mfa_serial is %s, and there is no terminal to ask at. Give the code to the AWS CLI, and use its credentials without a profile: "+
				`eval "$(aws configure export-credentials --profile NAME --format env)"`, serial)
	}
	typed, err := ask(serial)
	if err != nil {
		return "", topology.Problemf("No MFA code", "The code for %s could not be read: %v.", serial, err)
	}
	// Authenticator apps show the digits in two groups.
	code := strings.Join(strings.Fields(typed), "")
	if !regexp.MustCompile(`^\d{6}$`).MatchString(code) {
		return "", topology.Problemf("No MFA code", "The code for %s has six digits. Run it again.", serial)
	}
	return code, nil
}
