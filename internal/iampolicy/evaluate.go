package iampolicy

import (
	"cmp"
	"fmt"
	"strings"
)

// Answer is a truth value of three-valued logic. In this order, "and" is min and "or" is max.
type Answer int

// The answers.
const (
	No Answer = iota
	Maybe
	Yes
)

func (a Answer) String() string {
	return [...]string{"no", "maybe", "yes"}[a]
}

func (a Answer) not() Answer {
	return Yes - a
}

func answerOf(truth bool) Answer {
	if truth {
		return Yes
	}
	return No
}

func anyOf[T any](items []T, test func(T) Answer) Answer {
	answer := No
	for _, item := range items {
		answer = max(answer, test(item))
	}
	return answer
}

// Request is a call by a role. Its texts have Unknown in place of each part that cannot be seen.
type Request struct {
	Action, Resource string
	// Account is the caller's, and is empty when that is not known.
	Account string
	// Context holds the condition keys of which something is known, in lower case.
	Context map[string]Value
}

// Decision says whether a policy allows a request.
type Decision struct {
	Allowed Answer
	// DeniedBy names the statement that denies it outright. It is empty when it is only that none allows it.
	DeniedBy string
}

// Decide applies IAM's rule: some statement must allow the request, and none may deny it.
func (d Document) Decide(r Request) Decision {
	allowed, denied := No, No
	for i, s := range d.Statement {
		switch applies := s.appliesTo(r); {
		case s.allows():
			allowed = max(allowed, applies)
		case applies == Yes:
			return Decision{Allowed: No, DeniedBy: cmp.Or(s.Sid, fmt.Sprint(i+1))}
		default:
			denied = max(denied, applies)
		}
	}
	return Decision{Allowed: min(allowed, denied.not())}
}

func (s statement) allows() bool {
	return strings.EqualFold(s.Effect, "Allow")
}

func (s statement) appliesTo(r Request) Answer {
	action := func(pattern string) Answer { return like(strings.ToLower(pattern), strings.ToLower(r.Action)) }
	resource := func(pattern string) Answer { return r.withVariables(pattern, r.Resource, like) }
	applies := min(element(s.Action, s.NotAction, action), element(s.Resource, s.NotResource, resource))
	if s.Principal != nil {
		applies = min(applies, anyOf(s.Principal.AWS, r.isBy))
	}
	if s.NotPrincipal != nil {
		applies = min(applies, anyOf(s.NotPrincipal.AWS, r.isBy).not())
	}
	for operator, tests := range s.Condition {
		for key, values := range tests {
			applies = min(applies, r.meets(operator, key, values))
		}
	}
	return applies
}

// element judges an element such as Action together with its Not form.
func element(listed, excepted []string, matches func(string) Answer) Answer {
	if listed != nil {
		return anyOf(listed, matches)
	}
	return anyOf(excepted, matches).not()
}

// isBy reports whether a principal of a statement is the caller.
func (r Request) isBy(principal string) Answer {
	account, name := principal, "root"
	if parts := strings.SplitN(principal, ":", 6); len(parts) == 6 {
		account, name = parts[4], parts[5]
	}
	switch {
	case principal == "*":
		return Yes
	case r.Account == "", strings.HasPrefix(principal, "AROA"):
		// AWS may show a role by its unique ID, which says nothing of its account.
		return Maybe
	case like(account, r.Account) == No, strings.HasPrefix(name, "user/"):
		return No
	case name == "root":
		return Yes
	}
	return Maybe
}
