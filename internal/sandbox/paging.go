package sandbox

import (
	"fmt"
	"math"
	"strconv"
)

// keptRuns bounds memory. A finished run cannot be dropped at once, as its last page may be retried.
const keptRuns = 1024

// fullPage is the most items that EC2 puts in a page.
const fullPage = 1000

// pageLimits are one operation's rules for its page size.
type pageLimits struct {
	min, max  int
	byDefault int    // zero: everything in one page
	clamp     bool   // a size above max is lowered, not refused
	notWith   string // the ID list that cannot be combined with a page size
}

// dialect is how one service spells paging.
type dialect struct{ size, token, nextToken, badToken, member string }

var dialects = map[string]dialect{
	"ec2":         {"MaxResults", "NextToken", "nextToken", "InvalidPaginationToken", "item"},
	"eks":         {"maxResults", "nextToken", "nextToken", "InvalidParameterException", ""},
	"autoscaling": {"MaxRecords", "NextToken", "NextToken", "InvalidNextToken", "member"},
	"rds":         {"MaxRecords", "Marker", "Marker", "InvalidParameterValue", ""},
	loadBalancing: {"PageSize", "Marker", "NextMarker", "ValidationError", "member"},
}

// listing is a result in its final order. Items are written when their page is asked for, so a run filters once.
type listing struct {
	size  int
	write func(b *body, i int)
}

// run is a listing that a client is paging through.
type run struct {
	listing
	action string
	at     scope
}

// cursor is what a next token holds.
type cursor struct {
	run, offset int
	afterEmpty  bool
}

const cursorFormat = "page-%d-%d-%t"

func shuffled[T any](s *Server, items []T, write func(*body, T)) listing {
	s.order.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
	return listing{len(items), func(b *body, i int) { write(b, items[i]) }}
}

// selected lists, in shuffled order, the items that an EC2 request selects.
func selected[T any](s *Server, r *request, sel selector[T], items []T, write func(*body, T)) (listing, *apiError) {
	items, err := sel.apply(r, items)
	return shuffled(s, items, write), err
}

// xmlPage writes one page of a listing as the element called name, and the next token if there is more.
func (s *Server) xmlPage(r *request, name string, limits pageLimits, list func() (listing, *apiError)) *apiError {
	member, token := dialects[r.service].member, dialects[r.service].nextToken
	r.out.open(name)
	next, err := s.page(r, limits, list, func(l listing, i int) { r.out.in(member, func() { l.write(r.out, i) }) })
	r.out.close(name)
	r.out.nonEmpty(token, next)
	return err
}

// page visits the items of the requested page, and returns the next token. Only a first page calls list.
func (s *Server) page(r *request, limits pageLimits, list func() (listing, *apiError), visit func(listing, int)) (string, *apiError) {
	size, err := limits.size(r)
	if err != nil {
		return "", err
	}
	if s.quirks.PageSize > 0 {
		size = min(size, s.quirks.PageSize)
	}
	current, at, err := s.resume(r, list)
	if err != nil {
		return "", err
	}
	at.afterEmpty = s.quirks.EmptyPages && !at.afterEmpty
	if !at.afterEmpty {
		for end := at.offset + min(size, current.size-at.offset); at.offset < end; at.offset++ {
			visit(current.listing, at.offset)
			r.pageDelay += s.pageDelay / fullPage
		}
		if at.offset == current.size {
			return "", nil
		}
	}
	if at.run == 0 {
		s.lastRun++
		at.run = s.lastRun
		s.runs[at.run] = current
		delete(s.runs, at.run-keptRuns)
	}
	return fmt.Sprintf(cursorFormat, at.run, at.offset, at.afterEmpty), nil
}

func (s *Server) resume(r *request, list func() (listing, *apiError)) (*run, cursor, *apiError) {
	var at cursor
	token := r.args.text(dialects[r.service].token)
	if token == "" {
		l, err := list()
		return &run{l, r.Action, r.scope()}, at, err
	}
	_, err := fmt.Sscanf(token, cursorFormat, &at.run, &at.offset, &at.afterEmpty)
	current := s.runs[at.run]
	if err != nil || current == nil || current.action != r.Action || current.at != r.scope() ||
		at.offset < 0 || at.offset > current.size {
		return nil, at, refuse(dialects[r.service].badToken, "The pagination token is invalid")
	}
	return current, at, nil
}

func (l pageLimits) size(r *request) (int, *apiError) {
	name := dialects[r.service].size
	if !r.args.has(name) {
		if l.byDefault == 0 {
			return math.MaxInt, nil
		}
		return l.byDefault, nil
	}
	if len(r.args.list(l.notWith)) > 0 {
		return 0, refuse("InvalidParameterCombination", "The parameter %s cannot be used with the parameter %s", l.notWith, name)
	}
	size, err := strconv.Atoi(r.args.text(name))
	if err != nil || size < l.min || size > l.max && !l.clamp {
		return 0, r.invalidValue("Value ( %s ) for parameter %s is invalid. Expecting a value from %d to %d.",
			r.args.text(name), name, l.min, l.max)
	}
	return min(size, l.max), nil
}
