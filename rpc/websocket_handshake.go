package rpc

import (
	"bufio"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"time"

	"github.com/coder/websocket"

	"primed/schema"
)

// Subprotocol is the WebSocket subprotocol that a server agrees to if it is offered.
const Subprotocol = "primed"

// HandshakeTimeout is how long either end of a WebSocket waits for it to open.
const HandshakeTimeout = 10 * time.Second

// AcceptWebSocket upgrades a request to a transport for [NewConn], or answers it with the reason why not.
// The caller must have checked its credentials and its Origin.
func AcceptWebSocket(response http.ResponseWriter, request *http.Request) (io.ReadWriteCloser, error) {
	w := new(wire)
	library, err := websocket.Accept(wiredResponse{response, w}, request, &websocket.AcceptOptions{
		Subprotocols: []string{Subprotocol}, InsecureSkipVerify: true, OnPingReceived: w.mayPong,
	})
	if err != nil {
		return nil, err
	}
	return newWebSocket(library, w), nil
}

// A wiredResponse puts a wire on the connection that is taken from it.
type wiredResponse struct {
	http.ResponseWriter
	wire *wire
}

func (r wiredResponse) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffers, err := http.NewResponseController(r.ResponseWriter).Hijack()
	if err != nil {
		return nil, nil, err
	}
	r.wire.attach(conn, conn)
	buffers.Writer.Reset(r.wire)
	return wiredConn{conn, r.wire}, buffers, nil
}

type wiredConn struct {
	net.Conn
	wire *wire
}

func (c wiredConn) Read(p []byte) (int, error)  { return c.wire.Read(p) }
func (c wiredConn) Write(p []byte) (int, error) { return c.wire.Write(p) }
func (c wiredConn) Close() error                { return c.wire.Close() }

// DialWebSocket opens a transport for [NewConn] to a ws:// or wss:// URL. ctx governs only the handshake, and config may be nil.
// The token goes to that URL alone: through no proxy, and after no redirect.
func DialWebSocket(ctx context.Context, url, token string, config *tls.Config) (io.ReadWriteCloser, error) {
	ctx, cancel := context.WithTimeout(ctx, HandshakeTimeout)
	defer cancel()
	w := new(wire)
	library, response, err := websocket.Dial(ctx, url, &websocket.DialOptions{ //nolint:bodyclose // the library owns it
		HTTPClient: &http.Client{
			Transport:     wiredTransport{&http.Transport{TLSClientConfig: config, DisableKeepAlives: true, TLSHandshakeTimeout: HandshakeTimeout}, w},
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
		HTTPHeader:     http.Header{"Authorization": {"Bearer " + token}},
		OnPingReceived: w.mayPong,
	})
	switch {
	case err == nil:
		return newWebSocket(library, w), nil
	case response != nil && response.StatusCode == http.StatusUnauthorized:
		return nil, schema.Invalid.Errorf("connect to %s: the token was refused; use the daemon's PRIMED_TOKEN", url)
	}
	return nil, fmt.Errorf("connect to %s: %w", url, err)
}

// A wiredTransport puts a wire on the connection that a response hands over.
type wiredTransport struct {
	http.RoundTripper
	wire *wire
}

func (t wiredTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	var below net.Conn
	trace := &httptrace.ClientTrace{GotConn: func(got httptrace.GotConnInfo) { below = got.Conn }}
	response, err := t.RoundTripper.RoundTrip(request.WithContext(httptrace.WithClientTrace(request.Context(), trace)))
	if err != nil {
		return nil, err
	}
	if conn, ok := response.Body.(io.ReadWriteCloser); ok {
		t.wire.attach(conn, below)
		response.Body = t.wire
	}
	return response, nil
}
