package topology

import (
	"regexp"
	"strings"
)

// Selector chooses the groups or subnets that match any of its terms.
type Selector []SelectorTerm

// SelectorTerm has one of its fields set. Names and the values of tags may hold EC2's wildcards.
type SelectorTerm struct {
	ID, Name string
	Tags     Tags
}

func (t SelectorTerm) String() string {
	switch {
	case t.ID != "":
		return "id " + t.ID
	case t.Name != "":
		return "name " + t.Name
	}
	var pairs []string
	for _, key := range Keys(t.Tags) {
		pairs = append(pairs, key+"="+t.Tags[key])
	}
	return "tags " + strings.Join(pairs, " and ")
}

// Groups returns those of the groups that the selector chooses.
func (s Selector) Groups(groups Groups) IDs {
	return s.choose(Keys(groups), func(id string) (string, Tags) { return groups[id].Name, groups[id].Tags })
}

// Subnets returns those of the subnets that the selector chooses.
func (s Selector) Subnets(subnets map[string]Subnet) IDs {
	return s.choose(Keys(subnets), func(id string) (string, Tags) { return "", subnets[id].Tags })
}

func (s Selector) choose(ids IDs, describe func(id string) (name string, tags Tags)) IDs {
	var chosen []string
	for _, term := range s {
		namePattern, tagPatterns := wildcardPattern(term.Name), map[string]*regexp.Regexp{}
		for key, value := range term.Tags {
			tagPatterns[key] = wildcardPattern(value)
		}
		chosen = append(chosen, ids.Where(func(id string) bool {
			name, tags := describe(id)
			for key, pattern := range tagPatterns {
				if !tags.Has(key) || !pattern.MatchString(tags[key]) {
					return false
				}
			}
			return (term.ID == "" || term.ID == id) && (term.Name == "" || namePattern.MatchString(name))
		})...)
	}
	return NewIDs(chosen...)
}

// wildcards translates a filter's value once it is quoted. In EC2, * is any text, ? is at most one character, and a
// backslash makes either literal.
var wildcards = strings.NewReplacer(`\\\\`, `\\`, `\\\*`, `\*`, `\\\?`, `\?`, `\*`, `.*`, `\?`, `.?`)

// MatchesWildcards reports whether a text matches a pattern with the wildcards * and ?.
func MatchesWildcards(pattern, text string) bool {
	return wildcardPattern(pattern).MatchString(text)
}

func wildcardPattern(value string) *regexp.Regexp {
	return regexp.MustCompile(`(?s)^` + wildcards.Replace(regexp.QuoteMeta(strings.ToValidUTF8(value, "?"))) + `$`)
}
