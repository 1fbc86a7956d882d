package node

import (
	"net"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"primed/jsext/realm"
)

// A streamSocket is a TCP or Unix connection.
type streamSocket interface {
	net.Conn
	syscall.Conn
	CloseWrite() error
}

// connectionNatives makes the Connection of net-system.ts. It may be called off the loop.
func connectionNatives(r *realm.Realm, socket streamSocket) realm.Natives {
	finish := func() error {
		_ = socket.CloseWrite() // a peer that has gone is for the reading side to report
		return nil
	}
	natives := conduit{socket, socket, finish, socket.Close}.natives(r)
	natives["writeNow"] = func(data []byte) int { return writeNow(socket, data) }
	if tcp, ok := socket.(*net.TCPConn); ok {
		natives["local"], natives["remote"] = addressFields(tcp.LocalAddr()), addressFields(tcp.RemoteAddr())
		// As in Node, an option that cannot be set is no error.
		natives["setNoDelay"] = func(on bool) { _ = tcp.SetNoDelay(on) }
		natives["resetOnClose"] = func() { _ = tcp.SetLinger(0) }
		natives["setKeepAlive"] = func(on bool, seconds int) {
			_ = tcp.SetKeepAlive(on)
			if on && seconds > 0 {
				_ = tcp.SetKeepAlivePeriod(time.Duration(seconds) * time.Second)
			}
		}
	}
	return natives
}

// writeNow never waits. It leaves an error for the write of the remainder to meet.
func writeNow(socket syscall.Conn, data []byte) (taken int) {
	if raw, err := socket.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { taken, _ = unix.Write(int(fd), data) })
	}
	return max(taken, 0)
}

// addressFields is nil for all but TCP. An IPv4 peer of an IPv6 socket keeps its mapped form, as in Node.
func addressFields(address net.Addr) any {
	tcp, ok := address.(*net.TCPAddr)
	if !ok {
		return nil
	}
	ip, family := tcp.AddrPort().Addr(), "IPv6"
	if ip.Is4() {
		family = "IPv4"
	}
	return realm.Natives{"address": ip.String(), "family": family, "port": tcp.Port}
}
