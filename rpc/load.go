package rpc

import "sync"

// A connection is not read while this much of its work is unanswered.
const (
	maxOpenRequests = 16_384
	maxOpenBytes    = 256 << 20
)

// A load counts a connection's unanswered requests.
type load struct {
	mu       sync.Mutex
	changed  sync.Cond
	requests int
	bytes    int
	lifted   bool
}

func newLoad() *load {
	l := &load{}
	l.changed.L = &l.mu
	return l
}

// add counts a request, once there is room for it.
func (l *load) add(size int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for (l.requests >= maxOpenRequests || l.bytes >= maxOpenBytes) && !l.lifted {
		l.changed.Wait()
	}
	l.requests++
	l.bytes += size
}

func (l *load) remove(size int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.requests--
	l.bytes -= size
	l.changed.Broadcast()
}

// drain waits until every request is answered.
func (l *load) drain() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for l.requests > 0 && !l.lifted {
		l.changed.Wait()
	}
}

// lift ends all waiting, for good.
func (l *load) lift() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lifted = true
	l.changed.Broadcast()
}
