package model

import (
	"crypto/tls"
	"net"
	"net/http"
	"net/http/httptrace"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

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

// Gather implements [wire.Gatherer]. A short read does not show that nothing more
// has arrived, so the kernel is asked, or a stream would fall behind by d at every read.
func (f *inflow) Gather(d time.Duration) {
	socket := f.socket()
	if socket == nil {
		time.Sleep(d)
		return
	}
	_ = socket.Control(func(fd uintptr) { // after any failure, the stream is just read sooner
		wakeAt := func(bytes int) { _ = unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_RCVLOWAT, bytes) }
		wakeAt(wire.FloodBytes / 2)
		defer wakeAt(1)
		_, _ = unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, int(d.Milliseconds()))
	})
}

// socket returns the response's connection, or nil if other replies share it.
func (f *inflow) socket() (raw syscall.RawConn) {
	conn := f.conn
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn()
	}
	if socket, ok := conn.(syscall.Conn); ok && f.ProtoMajor == 1 {
		raw, _ = socket.SyscallConn()
	}
	return raw
}
