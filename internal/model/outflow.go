package model

import (
	"context"
	"io"
	"net"
	"sync"
	"time"
)

// outflowBytes is how much of a long request goes out in one write.
const outflowBytes = 256 << 10

var outflowBuffers = sync.Pool{New: func() any { return new([outflowBytes]byte) }}

// An outflow is a connection that takes a long body in few writes. Each request holds the whole conversation.
type outflow struct{ *net.TCPConn }

func dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: 30 * time.Second}).DialContext(ctx, network, address)
	if tcp, ok := conn.(*net.TCPConn); ok {
		return outflow{tcp}, nil
	}
	return conn, err
}

// ReadFrom is how net/http sends a body without TLS.
func (o outflow) ReadFrom(body io.Reader) (int64, error) {
	buffer := outflowBuffers.Get().(*[outflowBytes]byte)
	defer outflowBuffers.Put(buffer)
	return io.CopyBuffer(struct{ io.Writer }{o.TCPConn}, body, buffer[:])
}
