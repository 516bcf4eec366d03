package sandbox

import (
	"slices"
	"strconv"
)

// TemplateData is one version of a launch template. Set at most one field: they are the three places for groups.
type TemplateData struct {
	Groups []string
	// GroupNames are resolved in the VPC at launch.
	GroupNames []string
	Interfaces []TemplateInterface
}

// TemplateInterface is a network interface in a launch template. The primary is card 0, device 0.
type TemplateInterface struct {
	Card, Device int
	Groups       []string
	// PublicIP, when set on the primary interface, overrides the subnet's setting.
	PublicIP *bool
	// ID names an interface that exists. It is only described: the sandbox launches nothing with it.
	ID string
}

// TemplateRef names a launch template and a version: a number, "$Latest", "$Default", or empty for the default.
type TemplateRef struct{ ID, Version string }

type template struct {
	id, name       string
	owner          scope
	versions       []TemplateData
	defaultVersion int
	hidden         bool
}

// Template creates a launch template with data as version 1, and returns its ID.
func (v *VPC) Template(name string, data TemplateData) string {
	defer v.s.lock()()
	return v.addTemplate(name, data).id
}

// AddTemplateVersion adds a version and returns its number. The default version stays.
func (s *Server) AddTemplateVersion(templateID string, data TemplateData) int {
	defer s.lock()()
	return s.templates.must(templateID).addVersion(data)
}

// SetDefaultVersion chooses the version that "$Default" means.
func (s *Server) SetDefaultVersion(templateID string, version int) {
	defer s.lock()()
	t := s.templates.must(templateID)
	t.defaultVersion = t.mustResolve(strconv.Itoa(version))
}

// DeleteTemplate deletes a launch template. Pools and instances go on naming it.
func (s *Server) DeleteTemplate(templateID string) {
	defer s.lock()()
	s.templates.remove(s.templates.must(templateID).id)
}

func (v *VPC) addTemplate(name string, data TemplateData) *template {
	t := &template{id: v.s.newID("lt"), name: name, owner: v.at}
	t.defaultVersion = t.addVersion(data)
	v.s.templates.add(t.id, t)
	return t
}

func (t *template) addVersion(data TemplateData) int {
	data = TemplateData{slices.Clone(data.Groups), slices.Clone(data.GroupNames), slices.Clone(data.Interfaces)}
	for i := range data.Interfaces {
		data.Interfaces[i].Groups = slices.Clone(data.Interfaces[i].Groups)
	}
	t.versions = append(t.versions, data)
	return len(t.versions)
}

func (t *template) resolve(version string) (number int, found bool) {
	switch version {
	case "", "$Default":
		return t.defaultVersion, true
	case "$Latest":
		return len(t.versions), true
	}
	number, err := strconv.Atoi(version)
	return number, err == nil && number >= 1 && number <= len(t.versions)
}

func (t *template) mustResolve(version string) int {
	number, found := t.resolve(version)
	if !found {
		panic("sandbox: " + t.id + " has no version " + version)
	}
	return number
}

func (d TemplateData) namesGroups() bool {
	return len(d.Groups)+len(d.GroupNames) > 0 ||
		slices.ContainsFunc(d.Interfaces, func(i TemplateInterface) bool { return len(i.Groups) > 0 })
}

// interfacesOf returns the interfaces that an instance launched from data gets, the primary first.
func (v *VPC) interfacesOf(data TemplateData) []TemplateInterface {
	primary := TemplateInterface{Groups: slices.Clone(data.Groups)}
	if len(data.GroupNames) > 0 {
		named := v.s.groups.where(func(g *group) bool { return g.net == v.net && slices.Contains(data.GroupNames, g.name) })
		primary.Groups = append(primary.Groups, sortedIDs(named)...)
	}
	var others []TemplateInterface
	for _, eni := range data.Interfaces {
		if eni.Card == 0 && eni.Device == 0 {
			primary.Groups, primary.PublicIP = append(primary.Groups, eni.Groups...), eni.PublicIP
		} else {
			others = append(others, eni)
		}
	}
	return append([]TemplateInterface{primary}, others...)
}
