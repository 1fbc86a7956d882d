package rpc

import (
	"io"
	"sync"
)

// outboxBytes is how much may wait for a peer before senders block.
const outboxBytes = 128 << 10

// An outbox is the only writer of a connection. It gathers what arrives
// during one write into the next.
type outbox struct {
	to     io.Writer
	framer *framer
	broken func(error)

	mu      sync.Mutex
	changed sync.Cond
	waiting []byte
	// long follows waiting, and is a message's payload and then its end. Nothing is queued behind it.
	long    [][]byte
	writing bool
	err     error
}

func newOutbox(to io.Writer, framer *framer, broken func(error)) *outbox {
	o := &outbox{to: to, framer: framer, broken: broken}
	o.changed.L = &o.mu
	return o
}

// send queues one message, waiting while the outbox is full. The parts must never change.
func (o *outbox) send(parts ...[]byte) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	for (len(o.waiting) >= outboxBytes || o.long != nil) && o.err == nil {
		o.changed.Wait()
	}
	if o.err != nil {
		return o.err
	}
	o.waiting, o.long = o.framer.frame(o.waiting, parts...)
	if !o.writing {
		o.writing = true
		go o.write()
	}
	return nil
}

// write runs only while there is something to write, so an idle connection holds no buffer.
func (o *outbox) write() {
	var batch []byte
	for {
		o.mu.Lock()
		long := o.long
		batch, o.waiting, o.long = o.waiting, batch[:0], nil
		o.changed.Broadcast()
		if len(batch) == 0 || o.err != nil {
			o.waiting, o.writing = nil, false
			o.mu.Unlock()
			return
		}
		o.mu.Unlock()
		_, err := o.to.Write(batch)
		for ; err == nil && len(long) > 0; long = long[1:] {
			_, err = o.to.Write(long[0])
		}
		if err != nil {
			o.fail(err)
			o.broken(err)
		}
	}
}

// flush waits until all is written or the outbox has failed.
func (o *outbox) flush() {
	o.mu.Lock()
	defer o.mu.Unlock()
	for o.writing && o.err == nil {
		o.changed.Wait()
	}
}

func (o *outbox) fail(err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.err == nil {
		o.err = err
	}
	o.changed.Broadcast()
}
