package node

import (
	"bytes"
	"context"
	"errors"
	"io"

	"github.com/dop251/goja"

	"primed/jsext/realm"
)

const chunkBytes = 64 << 10

// A conduit is a pipe, a socket or a message's body, as conduit.ts makes streams of it.
type conduit struct {
	reader io.Reader
	writer io.Writer
	// finish tells the other side that nothing more will be written.
	finish func() error
	close  func() error
}

// natives gives a script the conduit, which is closed when the loop stops. One read and one write may be under way at a time.
func (c conduit) natives(r *realm.Realm) realm.Natives {
	forget := context.AfterFunc(r.Loop.Context(), func() { _ = c.close() }) // nobody is left to tell
	var buffer []byte
	return realm.Natives{
		"read": func() goja.Value {
			return offload(r, nil, func(context.Context) (any, error) {
				if buffer == nil {
					buffer = make([]byte, chunkBytes)
				}
				n, err := c.reader.Read(buffer)
				for n == 0 && err == nil {
					n, err = c.reader.Read(buffer)
				}
				switch {
				case n > 0: // an error comes again with the next read
					return bytes.Clone(buffer[:n]), nil
				case errors.Is(err, io.EOF):
					return nil, nil
				}
				return nil, failed(err, "read")
			})
		},
		"write": func(data []byte) goja.Value {
			data = bytes.Clone(data)
			return offload(r, nil, func(context.Context) (any, error) {
				_, err := c.writer.Write(data)
				return nil, failed(err, "write")
			})
		},
		"finish": func() goja.Value {
			return offload(r, nil, func(context.Context) (any, error) { return nil, failed(c.finish(), "shutdown") })
		},
		"close": func() {
			if forget() {
				_ = c.close() // the script has given it up
			}
		},
	}
}
