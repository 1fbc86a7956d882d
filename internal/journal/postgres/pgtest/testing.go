package pgtest

import (
	"errors"
	"sync"
	"testing"

	"primed/internal/prereq"
)

// quick trades safety against a power cut, which no test causes, for speed.
func quick() []string { return []string{"fsync=off", "shared_buffers=32MB", "max_connections=300"} }

// Start gives a test a server of its own, which takes about a second. Without
// PostgreSQL it ends the test as [prereq.Need] does.
func Start(t testing.TB) *Server {
	t.Helper()
	s, err := Launch(quick()...)
	need(t, err)
	t.Cleanup(s.Close)
	return s
}

func need(t testing.TB, err error) {
	t.Helper()
	if errors.Is(err, ErrMissing) {
		prereq.Need(t, prereq.PostgreSQL, err)
	}
	if err != nil {
		t.Fatal(err)
	}
}

// Shared is one server for the tests that neither stop nor freeze it. The zero
// value starts it at the first use, and TestMain closes it.
type Shared struct {
	once   sync.Once
	server *Server
	err    error
}

// URL returns the URL of an empty schema. It skips or fails as [Start] does.
func (s *Shared) URL(t testing.TB) string {
	t.Helper()
	s.once.Do(func() { s.server, s.err = Launch(quick()...) })
	need(t, s.err)
	url, err := s.server.Schema()
	need(t, err)
	return url
}

// Close stops the server if it was started.
func (s *Shared) Close() {
	if s.server != nil {
		s.server.Close()
	}
}
