package sandbox

import "slices"

type phase int

const (
	before phase = iota
	after
)

type hook struct {
	when   phase
	action string
	run    func(Call)
}

// Before runs fn before each call of an action takes effect; "" or a final * matches as in [Calls.Of]. No lock is
// held, so fn may change the cloud or block, and it runs concurrently for concurrent calls.
func (s *Server) Before(action string, fn func(Call)) (remove func()) {
	return s.addHook(&hook{before, action, fn})
}

// After is like Before, but runs once the call has taken effect or failed, and before the client gets the reply.
func (s *Server) After(action string, fn func(Call)) (remove func()) {
	return s.addHook(&hook{after, action, fn})
}

func (s *Server) addHook(h *hook) (remove func()) {
	defer s.lock()()
	s.hooks = append(s.hooks, h)
	return func() {
		defer s.lock()()
		s.hooks = without(s.hooks, h)
	}
}

func (s *Server) runHooks(when phase, call Call) {
	unlock := s.lock()
	hooks := slices.Clone(s.hooks)
	unlock()
	for _, h := range hooks {
		if h.when == when && actionMatches(h.action, call.Action) {
			h.run(call)
		}
	}
}
