package wire

import (
	"bufio"
	"io"
	"time"

	"primed/schema"
)

const (
	// singlePieces is how many of a reply's pieces are passed on one by one, however they arrive.
	singlePieces = 64
	// A stream that brings floodPieces within floodTime, far more than anyone can follow, is left
	// alone for up to gatherTime, because waking for each packet would cost more than all the rest.
	floodPieces = 32
	floodTime   = time.Millisecond
	gatherTime  = 3 * time.Millisecond
	// FloodBytes is how much of such a stream is taken at a time.
	FloodBytes = 256 << 10
)

// A Gatherer is a stream that can let its input pile up, for this long at most.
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
	// flood buffers the stream from its first flood on, and drained says that its last read was short.
	flood   *bufio.Reader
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
	b.stream, b.flood = nil, nil
}

func (b *batch) Read(p []byte) (int, error) {
	if b.flood != nil && b.flood.Buffered() > 0 {
		return b.flood.Read(p)
	}
	b.flush()
	if b.pieces-b.counted >= floodPieces {
		b.pace()
	}
	if b.flood == nil {
		return b.stream.Read(p)
	}
	n, err := b.flood.Read(p)
	b.drained = n+b.flood.Buffered() < FloodBytes/2
	return n, err
}

// pace takes the stream's rate, and lets a flood gather.
func (b *batch) pace() {
	pieces := b.pieces - b.counted
	if b.pieces > singlePieces && time.Since(b.since)*floodPieces < floodTime*time.Duration(pieces) {
		if b.flood == nil {
			b.flood = bufio.NewReaderSize(b.stream, FloodBytes)
		}
		if stream, ok := b.stream.(Gatherer); ok && b.drained {
			stream.Gather(gatherTime)
		}
	}
	b.counted, b.since = b.pieces, time.Now()
}
