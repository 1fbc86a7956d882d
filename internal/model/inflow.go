package model

import (
	"crypto/tls"
	"net"
	"net/http"
	"net/http/httptrace"
	"syscall"
	"time"

	"primed/internal/model/wire"
)

// An inflow is a response's body, with the connection that brings it.
type inflow struct {
	*http.Response
	conn net.Conn
}

// watch returns a request that tells the inflow of its connection.
func (f *inflow) watch(request *http.Request) *http.Request {
	trace := &httptrace.ClientTrace{GotConn: func(got httptrace.GotConnInfo) { f.conn = got.Conn }}
	return request.WithContext(httptrace.WithClientTrace(request.Context(), trace))
}

func (f *inflow) Read(p []byte) (int, error) { return f.Body.Read(p) }

// Gather implements [wire.Gatherer].
func (f *inflow) Gather(d time.Duration) {
	if f.ProtoMajor == 1 { // otherwise other replies share the connection
		f.wakeAt(wire.FloodBytes)
		defer f.wakeAt(1)
	}
	time.Sleep(d)
}

// wakeAt sets how many bytes must have arrived before the kernel says so. Go's
// poller wakes a thread each time that it does, even if nobody is reading.
func (f *inflow) wakeAt(bytes int) {
	conn := f.conn
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn()
	}
	if socket, ok := conn.(syscall.Conn); ok {
		if raw, err := socket.SyscallConn(); err == nil {
			_ = raw.Control(func(fd uintptr) { _ = syscall.SetsockoptInt(int(fd), syscall.SOL_SOCKET, syscall.SO_RCVLOWAT, bytes) })
		}
	}
}
