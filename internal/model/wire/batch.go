package wire

import (
	"io"
	"time"

	"primed/schema"
)

const (
	// singlePieces is how many of a reply's pieces are passed on one by one, however they arrive.
	singlePieces = 64
	// A stream that brings floodPieces within floodTime, far more than anyone can follow, is left
	// alone for gatherTime, because waking for each packet would cost more than all the rest.
	floodPieces = 32
	floodTime   = time.Millisecond
	gatherTime  = 3 * time.Millisecond
)

// A Gatherer is a stream that can let its input pile up for a while.
type Gatherer interface {
	Gather(time.Duration)
}

// A batch joins the neighbouring pieces of a long reply that arrive together.
// It passes them on before the stream is read again, so none waits for the network.
type batch struct {
	emit func(schema.Delta)
	// stream is nil unless one is being read.
	stream io.Reader
	pieces int

	// held says whose the text is.
	held schema.Delta
	text []byte

	// The rate is that of the pieces past counted, which have come since then.
	counted int
	since   time.Time
	// drained says that the last read took all that had arrived.
	drained bool
}

func (b *batch) add(d schema.Delta) {
	if b.pieces++; d.Index != b.held.Index {
		b.flush()
	}
	if b.stream == nil || b.pieces <= singlePieces {
		b.emit(d)
		return
	}
	b.held, b.text = d, append(b.text, d.Delta...)
}

func (b *batch) flush() {
	if len(b.text) > 0 {
		b.held.Delta, b.text = string(b.text), b.text[:0]
		b.emit(b.held)
	}
}

func (b *batch) end() {
	b.flush()
	b.stream = nil
}

func (b *batch) Read(p []byte) (int, error) {
	b.flush()
	if b.pieces-b.counted >= floodPieces {
		if stream, ok := b.stream.(Gatherer); ok && b.drained && b.pieces > singlePieces && time.Since(b.since) < floodTime {
			stream.Gather(gatherTime)
		}
		b.counted, b.since = b.pieces, time.Now()
	}
	n, err := b.stream.Read(p)
	b.drained = n < len(p)
	return n, err
}
