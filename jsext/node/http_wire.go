package node

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/http"

	"github.com/dop251/goja"
	"golang.org/x/net/http/httpguts"
	"golang.org/x/text/encoding/charmap"

	"primed/jsext/realm"
)

// maxHeadBytes is Node's limit on a message's first line and headers.
const maxHeadBytes = 16 << 10

// An httpWire is an HTTP/1 connection. net/http checks and unframes what arrives. Scripts get each
// head as it was sent and write their own, since Node keeps the order and case of headers.
type httpWire struct {
	input *bufio.Reader
	body  io.Reader
}

// wireNatives is a conduit that reads the body of the last message, and writes to the connection.
func wireNatives(r *realm.Realm, conn net.Conn) realm.Natives {
	w := &httpWire{input: bufio.NewReaderSize(conn, maxHeadBytes), body: http.NoBody}
	finish := conn.(interface{ CloseWrite() error }).CloseWrite
	natives := conduit{reader: w, writer: conn, finish: finish, close: conn.Close}.natives(r)
	natives["local"], natives["remote"] = addressFields(conn.LocalAddr()), addressFields(conn.RemoteAddr())
	natives["head"] = func(answering string) goja.Value {
		return offload(r, nil, func(context.Context) (any, error) { return w.next(answering) })
	}
	return natives
}

func (w *httpWire) Read(into []byte) (int, error) { return w.body.Read(into) }

// next reads the head of a response to the method answering, or of a request if that is empty.
// It gives nil if the peer has hung up. The last body must have been read to its end.
func (w *httpWire) next(answering string) (any, error) {
	head, err := w.peekHead()
	switch {
	case errors.Is(err, io.EOF):
		return nil, nil
	case errors.Is(err, bufio.ErrBufferFull):
		return nil, &refusal{"Error", "HPE_HEADER_OVERFLOW", "Parse Error: Header overflow"}
	case err != nil:
		return nil, failed(err, "read")
	}
	text, _ := charmap.ISO8859_1.NewDecoder().String(string(head)) // every byte has a meaning
	last, err := w.parse(answering)
	if err != nil {
		return nil, &refusal{"Error", "HPE_INVALID_CONSTANT", "Parse Error: " + err.Error()}
	}
	return realm.Natives{"text": text, "last": last, "empty": w.body == http.NoBody}, nil
}

// parse consumes a head, and reports whether the peer means its message to be the last.
func (w *httpWire) parse(answering string) (last bool, err error) {
	if answering == "" {
		request, err := http.ReadRequest(w.input)
		if err != nil {
			return false, err
		}
		for name := range request.Header {
			if !httpguts.ValidHeaderFieldName(name) {
				return false, errors.New("invalid header name")
			}
		}
		w.body = request.Body
		return request.Close, nil
	}
	response, err := http.ReadResponse(w.input, &http.Request{Method: answering}) //nolint:bodyclose // it ends with the connection
	if err != nil {
		return false, err
	}
	w.body = response.Body
	return response.Close, nil
}

// peekHead waits until a whole head is buffered, and skips blank lines before it.
func (w *httpWire) peekHead() ([]byte, error) {
	for seen := 0; ; {
		if _, err := w.input.Peek(seen + 1); err != nil {
			return nil, err
		}
		buffered, _ := w.input.Peek(w.input.Buffered()) // they are there
		rest := bytes.TrimLeft(buffered, "\r\n")
		_, _ = w.input.Discard(len(buffered) - len(rest)) // as are these
		length := 0
		for line := range bytes.Lines(rest) {
			if string(line) == "\r\n" || string(line) == "\n" {
				return rest[:length], nil
			}
			length += len(line)
		}
		seen = len(rest)
	}
}
