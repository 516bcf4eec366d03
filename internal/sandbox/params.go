package sandbox

import (
	"net/url"
	"strconv"
	"strings"
)

// param is a node in the tree that the query protocol flattens into keys like Filter.1.Value.2.
// A nil *param is an absent parameter, and its methods return zero values.
type param struct {
	value    string
	children map[string]*param
}

func parseParams(form url.Values) *param {
	root := &param{children: map[string]*param{}}
	for key := range form {
		node := root
		for part := range strings.SplitSeq(key, ".") {
			if node.children[part] == nil {
				node.children[part] = &param{children: map[string]*param{}}
			}
			node = node.children[part]
		}
		node.value = form.Get(key)
	}
	return root
}

func (p *param) child(name string) *param {
	if p == nil {
		return nil
	}
	return p.children[name]
}

func (p *param) has(name string) bool { return p.child(name) != nil }

func (p *param) text(name string) string {
	if c := p.child(name); c != nil {
		return c.value
	}
	return ""
}

// list reads both EC2's Name.N and the other services' Name.member.N.
func (p *param) list(name string) []*param {
	parent := p.child(name)
	if parent.has("member") {
		parent = parent.child("member")
	}
	var items []*param
	for i := 1; parent.has(strconv.Itoa(i)); i++ {
		items = append(items, parent.child(strconv.Itoa(i)))
	}
	return items
}

func (p *param) texts(name string) []string {
	var values []string
	for _, item := range p.list(name) {
		values = append(values, item.value)
	}
	return values
}
