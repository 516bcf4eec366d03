package iampolicy

import (
	"regexp"
	"strings"
)

// Value is what is known of one condition key of a request.
type Value struct {
	// Text may have Unknown in it. It is empty for a key that the request is known not to have.
	Text string
	// Not is a text that the value is known not to be.
	Not string
}

// comparisons are the operators that can be decided, in lower case and without Not. ARN operators all take wildcards.
var comparisons = map[string]func(want, text string) Answer{
	"stringequals": equals, "stringequalsignorecase": equalsInAnyCase, "bool": equalsInAnyCase,
	"stringlike": like, "arnequals": like, "arnlike": like,
}

// meets judges one key of one operator of a condition.
func (r Request) meets(operator, key string, values []scalar) Answer {
	value, known := r.Context[strings.ToLower(key)]
	if !known {
		return Maybe
	}
	// Every key that is known has one value, so the set operators differ only when the key is absent.
	operator, forAll := strings.CutPrefix(strings.ToLower(operator), "forallvalues:")
	operator, forAny := strings.CutPrefix(operator, "foranyvalue:")
	operator, ifExists := strings.CutSuffix(operator, "ifexists")
	negated, absent := strings.Contains(operator, "not"), value.Text == ""
	compare := comparisons[strings.Replace(operator, "not", "", 1)]
	switch {
	case operator == "null":
		return anyOf(values, func(want scalar) Answer { return answerOf(strings.EqualFold(string(want), "true") == absent) })
	case absent:
		return answerOf(forAll || ifExists || negated && !forAny)
	case compare == nil:
		return Maybe
	}
	matches := anyOf(values, func(want scalar) Answer {
		if string(want) == value.Not {
			return No
		}
		return r.withVariables(string(want), value.Text, compare)
	})
	if negated {
		return matches.not()
	}
	return matches
}

var variable = regexp.MustCompile(`\$\{[^}]*\}`)

// withVariables compares after filling in policy variables. One whose value is not known could be any text.
func (r Request) withVariables(want, text string, compare func(want, text string) Answer) Answer {
	want = variable.ReplaceAllStringFunc(want, func(reference string) string {
		if value := r.Context[strings.ToLower(strings.Trim(reference, "${} "))]; value.Text != "" {
			return value.Text
		}
		return Unknown
	})
	return compare(want, text)
}
