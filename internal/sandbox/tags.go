package sandbox

import "maps"

// Tags maps keys to values.
type Tags = map[string]string

// Tags returns a copy of the tags of a group, rule, instance, interface or subnet. It is never nil.
func (s *Server) Tags(id string) Tags {
	defer s.lock()()
	return merged(s.mustTags(id).now)
}

// SetTags adds or overwrites tags of a group, rule, instance, interface or subnet. Reserved keys are allowed.
func (s *Server) SetTags(id string, tags Tags) {
	defer s.lock()()
	current := s.mustTags(id)
	current.force(merged(current.now, tags))
}

// DeleteTags removes keys from a group, rule, instance, interface or subnet.
func (s *Server) DeleteTags(id string, keys ...string) {
	defer s.lock()()
	current := s.mustTags(id)
	current.force(withoutKeys(current.now, keys))
}

func (c *cloud) mustTags(id string) *versioned[Tags] {
	if r := c.rules.get(id); r != nil {
		return &r.tags
	}
	if node := c.instances.get(id); node != nil {
		return &node.tags
	}
	if eni := c.interfaces.get(id); eni != nil {
		return &eni.tags
	}
	if sub := c.subnets.get(id); sub != nil {
		return &sub.tags
	}
	return &c.groups.must(id).tags
}

// merged returns a new map in which later layers win.
func merged(layers ...Tags) Tags {
	tags := Tags{}
	for _, layer := range layers {
		maps.Copy(tags, layer)
	}
	return tags
}

func withoutKeys(tags Tags, keys []string) Tags {
	tags = merged(tags)
	for _, key := range keys {
		delete(tags, key)
	}
	return tags
}
