package sandbox

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	maxFilters      = 50
	maxFilterValues = 200
	maxFilterLength = 255
)

// patterns are the values of one filter, any of which may match.
type patterns struct {
	exact map[string]bool
	globs []*regexp.Regexp
}

// compilePatterns follows EC2: * is any run, ? is zero or one character, and a backslash escapes these and itself.
func compilePatterns(values []string) patterns {
	p := patterns{exact: map[string]bool{}}
	for _, value := range values {
		if !strings.ContainsAny(value, `*?\`) {
			p.exact[value] = true
			continue
		}
		var expr strings.Builder
		for chars := []rune(value); len(chars) > 0; chars = chars[1:] {
			switch {
			case chars[0] == '*':
				expr.WriteString(".*")
			case chars[0] == '?':
				expr.WriteString(".?")
			case chars[0] == '\\' && len(chars) > 1 && strings.ContainsRune(`*?\`, chars[1]):
				chars = chars[1:]
				fallthrough
			default:
				expr.WriteString(regexp.QuoteMeta(string(chars[0])))
			}
		}
		p.globs = append(p.globs, regexp.MustCompile("(?s)^"+expr.String()+"$"))
	}
	return p
}

func (p patterns) match(value string) bool {
	return p.exact[value] || slices.ContainsFunc(p.globs, func(glob *regexp.Regexp) bool { return glob.MatchString(value) })
}

func (p patterns) matchKey(tags Tags) bool {
	for key := range tags {
		if p.match(key) {
			return true
		}
	}
	return false
}

// selector says how one EC2 listing is narrowed.
type selector[T any] struct {
	// filters are by name.
	filters map[string]func(T, patterns) bool
	// tags, if set, enables the tag:KEY filters.
	tags func(T) Tags

	// idParam is the parameter that lists IDs, and id gives an item's.
	idParam string
	id      func(T) string
	// notFound is the error for an ID in that list that names nothing.
	notFound func(id string) *apiError
}

// apply narrows items, which it may overwrite, by the request's ID list and filters.
func (sel selector[T]) apply(r *request, items []T) ([]T, *apiError) {
	tests, err := sel.compile(r)
	if err != nil {
		return nil, err
	}
	if ids := r.args.texts(sel.idParam); len(ids) > 0 {
		found := make(map[string]bool, len(ids))
		for _, id := range ids {
			found[id] = false
		}
		items = slices.DeleteFunc(items, func(item T) bool {
			_, wanted := found[sel.id(item)]
			if wanted {
				found[sel.id(item)] = true
			}
			return !wanted
		})
		if i := slices.IndexFunc(ids, func(id string) bool { return !found[id] }); i >= 0 {
			return nil, sel.notFound(ids[i])
		}
	}
	for _, test := range tests {
		items = slices.DeleteFunc(items, func(item T) bool { return !test(item) })
	}
	return items, nil
}

func (sel selector[T]) compile(r *request) ([]func(T) bool, *apiError) {
	if err := checkFilterLimits(r); err != nil {
		return nil, err
	}
	var tests []func(T) bool
	for _, filter := range r.args.list("Filter") {
		name, values := filter.text("Name"), compilePatterns(filter.texts("Value"))
		key, byTag := strings.CutPrefix(name, "tag:")
		switch test, known := sel.filters[name]; {
		case known:
			tests = append(tests, func(item T) bool { return test(item, values) })
		case byTag && sel.tags != nil:
			tests = append(tests, func(item T) bool {
				value, present := sel.tags(item)[key]
				return present && values.match(value)
			})
		default:
			return nil, r.invalidValue("The filter '%s' is invalid", name)
		}
	}
	return tests, nil
}

func checkFilterLimits(r *request) *apiError {
	filters, total := r.args.list("Filter"), 0
	for _, filter := range filters {
		name, values := filter.text("Name"), filter.texts("Value")
		if len(values) == 0 {
			return r.invalidValue("The filter '%s' has no values", name)
		}
		if slices.ContainsFunc(values, func(v string) bool { return utf8.RuneCountInString(v) > maxFilterLength }) {
			return r.invalidValue("A value of the filter '%s' is longer than %d characters", name, maxFilterLength)
		}
		total += len(values)
	}
	code := "FilterLimitExceeded"
	if r.name == "DescribeVpcEndpoints" {
		code = "InvalidParameterValue"
	}
	if len(filters) > maxFilters {
		return refuse(code, "The maximum number of filters specified on a single call is %d", maxFilters)
	}
	if total > maxFilterValues {
		return refuse(code, "The maximum number of filter values specified on a single call is %d", maxFilterValues)
	}
	return nil
}
