package sandbox

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"sync"
	"time"
)

// Server is a running sandbox. It embeds the default account and region.
type Server struct {
	*Account

	// URL is the endpoint of every service.
	URL string

	http   *http.Server
	served chan error

	// mu guards every field below and every object of the cloud.
	mu sync.Mutex
	cloud
	identities map[string]identity
	order      *rand.Rand
	runs       map[int]*run
	lastRun    int
	calls      []*Call
	hooks      []*hook
	faults     []*Injected
	delay      time.Duration
	quirks     Quirks
	quotas     Quotas
	buckets    map[bucketKey]*bucket // nil while throttling is off
	replica    replica
}

// TB is the part of testing.TB that New needs.
type TB interface {
	Helper()
	Cleanup(func())
	Fatal(args ...any)
	Error(args ...any)
}

// New starts a sandbox that closes when the test ends.
func New(t TB) *Server {
	t.Helper()
	s, err := Start()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := s.Close(); err != nil {
			t.Error(err)
		}
	})
	return s
}

// Start serves an empty cloud on a free loopback port.
func Start() (*Server, error) {
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("starting the sandbox: %w", err)
	}
	s := &Server{
		URL:        "http://" + listener.Addr().String(),
		served:     make(chan error, 1),
		identities: map[string]identity{},
		runs:       map[int]*run{},
	}
	s.Account = s.In(DefaultAccount, DefaultRegion)
	s.SetSeed(1)
	s.SetQuotas(Quotas{})
	s.http = &http.Server{Handler: http.HandlerFunc(s.serve), ReadHeaderTimeout: time.Minute}
	go func() {
		s.served <- s.http.Serve(listener)
		close(s.served)
	}()
	return s, nil
}

// Close stops the server and drops its connections, which ends hung calls. Closing twice is harmless.
func (s *Server) Close() error {
	closeErr := s.http.Close()
	if err := <-s.served; !errors.Is(err, http.ErrServerClosed) {
		return errors.Join(closeErr, err)
	}
	return closeErr
}

// SetSeed restarts the shuffling of listings from seed.
func (s *Server) SetSeed(seed uint64) {
	defer s.lock()()
	s.order = rand.New(rand.NewPCG(seed, 0))
}

func (s *Server) lock() (unlock func()) {
	s.mu.Lock()
	return s.mu.Unlock
}

// serve takes one call through delay, hooks, faults and its operation. Nothing that waits holds the lock.
func (s *Server) serve(w http.ResponseWriter, httpRequest *http.Request) {
	r, err := decode(httpRequest)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	defer r.out.release()
	ctx := httpRequest.Context()

	if delay := s.begin(r); delay > 0 {
		select {
		case <-time.After(delay):
		case <-ctx.Done():
			s.abandon(r, "Canceled")
		}
	}
	s.runHooks(before, r.Call)

	var failure *apiError
	fault := s.faultFor(r)
	switch {
	case fault == nil || fault.Kind == ReplyLost:
		failure = s.execute(r)
	case fault.Kind == Hang:
		<-ctx.Done()
		s.abandon(r, "Hang")
	default:
		failure = fault.failure(r)
	}
	if failure != nil {
		r.Error = failure.code
		failure.encode(r, w.Header())
	}
	s.runHooks(after, r.Call)
	if fault != nil && fault.Kind == ReplyLost {
		s.abandon(r, "ReplyLost")
	}

	// The call ends before the client can see the reply, so a call that depends on it never overlaps it.
	s.end(r)
	r.send(w, failure)
}

// abandon drops the connection without a reply. It does not return.
func (s *Server) abandon(r *request, outcome string) {
	r.Error = outcome
	s.end(r)
	panic(http.ErrAbortHandler)
}

func (s *Server) execute(r *request) *apiError {
	defer s.lock()()
	if err := s.authenticate(r); err != nil {
		return err
	}
	op, known := operations[r.Action]
	if !known {
		return refuse("InvalidAction", "The action %s is not valid for this web service.", r.Action)
	}
	if err := s.throttle(r); err != nil {
		return err
	}
	if err := op.checkParameters(r, s.quirks); err != nil {
		return err
	}
	r.out.sparse = s.quirks.OmitOptional
	r.openEnvelope()
	if err := op.handle(s, r); err != nil {
		return err
	}
	r.closeEnvelope()
	return nil
}
