package sandbox

import (
	"cmp"
	"fmt"
	"slices"
)

// cloud holds the objects of every account and region.
type cloud struct {
	// serial numbers the objects that saved states name. Everything else draws on serialAside, so that a VPC or a
	// test can gain objects without changing those IDs.
	serial, serialAside uint64
	aside               bool
	publicIPs           uint32
	events              []event             // by due time
	balancers           table[*balancer]    // by ARN
	targetGroups        table[*targetGroup] // by ARN
	networks            table[*network]
	databases           table[*database] // by ARN
	routeTables         table[*routeTable]
	acls                table[*acl]
	natGateways         table[*natGateway]
	subnets             table[*subnet]
	groups              table[*group]
	rules               table[*rule]
	prefixLists         table[*prefixList]
	interfaces          table[*networkInterface]
	instances           table[*instance]
	templates           table[*template]
	endpoints           table[*endpoint]
	clusters            table[*cluster]      // by ARN
	scalingGroups       table[*scalingGroup] // by ARN
	configurations      table[*configuration]
}

// unique returns 64 new bits. They are the same in every run, but sort in no useful order, like AWS's IDs.
func (c *cloud) unique() uint64 {
	var x uint64
	if c.aside {
		c.serialAside++
		x = 1<<63 | c.serialAside
	} else {
		c.serial++
		x = c.serial
	}
	x *= 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	return x ^ x>>27
}

func (c *cloud) newID(prefix string) string { return fmt.Sprintf("%s-0%016x", prefix, c.unique()) }

// lockAside takes the lock, and draws IDs from the second sequence until it is released.
func (s *Server) lockAside() (unlock func()) {
	release := s.lock()
	s.aside = true
	return func() {
		s.aside = false
		release()
	}
}

// derivedID is the ID of something that exists once for each of another object, such as an attachment.
func derivedID(prefix, of string) string { return prefix + of[len(prefixOf(of)):] }

func (c *cloud) newUUID() string {
	hex := fmt.Sprintf("%016x%016x", c.unique(), c.unique())
	return hex[:8] + "-" + hex[8:12] + "-" + hex[12:16] + "-" + hex[16:20] + "-" + hex[20:]
}

// Exists reports whether the ID or ARN names a group, rule, interface, endpoint, template, load balancer, target group
// or instance that has not been deleted or terminated.
func (s *Server) Exists(id string) bool {
	defer s.lock()()
	if node := s.instances.get(id); node != nil {
		return node.state != terminated
	}
	return s.groups.get(id) != nil || s.rules.get(id) != nil || s.interfaces.get(id) != nil ||
		s.endpoints.get(id) != nil || s.templates.get(id) != nil || s.balancers.get(id) != nil || s.targetGroups.get(id) != nil
}

// Quotas are the limits that API writes must respect. A zero field means AWS's default.
type Quotas struct {
	// RulesPerGroup is per direction and IP family; 60 by default.
	RulesPerGroup int
	// GroupsPerInterface is 5 by default.
	GroupsPerInterface int
}

// SetQuotas replaces the quotas of every account.
func (s *Server) SetQuotas(quotas Quotas) {
	defer s.lock()()
	s.quotas = Quotas{cmp.Or(quotas.RulesPerGroup, 60), cmp.Or(quotas.GroupsPerInterface, 5)}
}

// table finds objects by ID and lists them in order of creation, so that a seed alone decides a listing's order.
type table[T comparable] struct {
	index map[string]int
	rows  []T // zero where an object was removed
}

func (t *table[T]) add(id string, row T) {
	if _, taken := t.index[id]; taken {
		panic("sandbox: " + id + " already exists")
	}
	if t.index == nil {
		t.index = map[string]int{}
	}
	t.index[id] = len(t.rows)
	t.rows = append(t.rows, row)
}

func (t *table[T]) get(id string) (row T) {
	if i, found := t.index[id]; found {
		return t.rows[i]
	}
	return row
}

func (t *table[T]) must(id string) T {
	i, found := t.index[id]
	if !found {
		panic(fmt.Sprintf("sandbox: %q does not exist", id))
	}
	return t.rows[i]
}

func (t *table[T]) remove(id string) {
	if i, found := t.index[id]; found {
		clear(t.rows[i : i+1])
		delete(t.index, id)
	}
}

func (t *table[T]) where(keep func(T) bool) []T {
	var removed T
	var rows []T
	for _, row := range t.rows {
		if row != removed && keep(row) {
			rows = append(rows, row)
		}
	}
	return rows
}

func (t *table[T]) all() []T { return t.where(func(T) bool { return true }) }

// without returns a copy of items that lacks one of them.
func without[T comparable](items []T, unwanted T) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return item == unwanted })
}

func either[T any](condition bool, ifTrue, ifFalse T) T {
	if condition {
		return ifTrue
	}
	return ifFalse
}
