package sandbox

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var (
	roleARNPattern     = regexp.MustCompile(`^arn:([a-z-]+):iam::(\d{12}):role/(?:.*/)?([\w+=,.@-]{1,64})$`)
	sessionNamePattern = regexp.MustCompile(`^[\w+=,.@-]{2,64}$`)
)

func (s *Server) getCallerIdentity(r *request) *apiError {
	r.out.text("Account", r.Account)
	r.out.text("Arn", r.Caller)
	r.out.text("UserId", "SANDBOXUSER")
	return nil
}

func (s *Server) assumeRoleWithWebIdentity(r *request) *apiError {
	if r.args.text("WebIdentityToken") == "" {
		return r.invalidValue("The web identity token must not be empty")
	}
	return s.assumeRole(r)
}

// assumeRole lets anyone assume any role; a test refuses one with a Fault.
func (s *Server) assumeRole(r *request) *apiError {
	role, session := roleARNPattern.FindStringSubmatch(r.args.text("RoleArn")), r.args.text("RoleSessionName")
	if role == nil {
		return r.invalidValue("%s is invalid", r.args.text("RoleArn"))
	}
	if !sessionNamePattern.MatchString(session) {
		return r.invalidValue("Value '%s' at 'roleSessionName' failed to satisfy constraint: %s", session, sessionNamePattern)
	}
	seconds, err := strconv.Atoi(cmp.Or(r.args.text("DurationSeconds"), "3600"))
	if err != nil || seconds < 900 || seconds > 43200 {
		return r.invalidValue("Value at 'durationSeconds' failed to satisfy constraint: Member must be from 900 to 43200")
	}
	if seconds > 3600 && strings.Contains(r.Caller, ":assumed-role/") {
		return r.invalidValue("The requested DurationSeconds exceeds the 1 hour session limit for roles assumed by role chaining.")
	}

	r.IssuedKey = fmt.Sprintf("%sSESSION%d", accessKeyPrefix, len(s.identities))
	who := identity{
		account: role[2],
		arn:     fmt.Sprintf("arn:%s:sts::%s:assumed-role/%s/%s", role[1], role[2], role[3], session),
		token:   "sandbox-dummy-token-" + strconv.Itoa(len(s.identities)),
	}
	s.identities[r.IssuedKey] = who

	b := r.out
	b.in("Credentials", func() {
		b.text("AccessKeyId", r.IssuedKey)
		b.text("SecretAccessKey", SecretKey)
		b.text("SessionToken", who.token)
		b.text("Expiration", time.Now().Add(time.Duration(seconds)*time.Second).UTC().Format(time.RFC3339))
	})
	b.in("AssumedRoleUser", func() {
		b.text("Arn", who.arn)
		b.text("AssumedRoleId", "SANDBOXROLE:"+session)
	})
	return nil
}
