package wire

import (
	"io"
	"net"
	"slices"
)

// A Body is a request's bytes, in pieces that other requests share and nobody changes.
type Body [][]byte

// Len returns the number of bytes.
func (b Body) Len() int64 {
	var total int64
	for _, piece := range b {
		total += int64(len(piece))
	}
	return total
}

// Open returns a reader of the bytes. It has the shape of [net/http.Request.GetBody].
func (b Body) Open() (io.ReadCloser, error) {
	pieces := net.Buffers(slices.Clone(b)) // reading consumes the list
	return io.NopCloser(&pieces), nil
}
