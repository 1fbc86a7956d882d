package node

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"github.com/dop251/goja"
	"golang.org/x/sys/unix"

	"primed/jsext/realm"
)

func netModules() []realm.Module {
	return []realm.Module{
		{File: "dns.ts", Name: "node:dns"},
		{File: "dns/promises.ts", Name: "node:dns/promises", Natives: dnsNatives},
		{File: "net.ts", Name: "node:net"},
		{File: "net-address.ts", Natives: func(*realm.Realm) realm.Natives { return realm.Natives{"ipVersion": ipVersion} }},
		{File: "net-system.ts", Natives: socketNatives},
	}
}

// ipVersion is 4, 6, or 0 for what is no IP address.
func ipVersion(text string) int {
	const zoneCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-.:"
	switch ip, err := netip.ParseAddr(text); {
	case err != nil || strings.Trim(ip.Zone(), zoneCharacters) != "":
		return 0
	case ip.Is4():
		return 4
	}
	return 6
}

// An Endpoint is a Unix socket's path, or else an IP address, which may be empty, and a port.
type Endpoint struct {
	Path, IP string
	Port     int
}

func (e Endpoint) networkAndAddress() (network, address string) {
	if e.Path != "" {
		return "unix", e.Path
	}
	network = "tcp"
	if ipVersion(e.IP) == 4 {
		network = "tcp4" // or 0.0.0.0 would take IPv6 too
	}
	return network, net.JoinHostPort(e.IP, strconv.Itoa(e.Port))
}

// sockets are the connections and listeners of one realm. Only the loop touches listeners.
type sockets struct {
	realm     *realm.Realm
	listeners map[net.Listener]struct{}
}

func socketNatives(r *realm.Realm) realm.Natives {
	s := sockets{r, map[net.Listener]struct{}{}}
	r.Loop.OnStop(func() { // so that socket files are gone before the process is
		for listener := range s.listeners {
			_ = listener.Close() // it may be closed already
		}
	})
	return realm.Natives{"dial": s.dial, "listen": s.listen}
}

// dial has no time limit of its own if milliseconds is 0.
func (s sockets) dial(to, from Endpoint, milliseconds int, signal goja.Value) goja.Value {
	dialer := net.Dialer{KeepAlive: -1, Timeout: time.Duration(milliseconds) * time.Millisecond}
	if from != (Endpoint{}) {
		dialer.LocalAddr = &net.TCPAddr{IP: net.ParseIP(from.IP), Port: from.Port}
	}
	network, address := to.networkAndAddress()
	return offload(s.realm, signal, func(ctx context.Context) (any, error) {
		conn, err := dialer.DialContext(ctx, network, address)
		if err != nil {
			return nil, failed(err, "connect")
		}
		return connectionNatives(s.realm, conn.(streamSocket)), nil
	})
}

// listen accepts connections as bare sockets, or as the wires of an HTTP server.
func (s sockets) listen(at Endpoint, ipv6Only, forHTTP bool) goja.Value {
	r, config := s.realm, net.ListenConfig{KeepAlive: -1}
	config.SetMultipathTCP(false)
	network, address := at.networkAndAddress()
	if ipv6Only && network == "tcp" {
		network = "tcp6"
	}
	listener, err := config.Listen(r.Loop.Context(), network, address)
	if errors.Is(err, unix.ENOENT) {
		err = unix.EACCES // libuv's code for a folder that is missing
	}
	throwIf(r, failed(err, "listen"))
	s.listeners[listener] = struct{}{}
	forget := context.AfterFunc(r.Loop.Context(), func() { _ = listener.Close() }) // also if a job is stuck
	return scriptValue(r, realm.Natives{
		"address": addressFields(listener.Addr()),
		"accept": func() goja.Value {
			return offload(r, nil, func(context.Context) (any, error) {
				conn, err := listener.Accept()
				if err != nil {
					return nil, failed(err, "accept")
				}
				if forHTTP {
					return wireNatives(r, conn), nil
				}
				return connectionNatives(r, conn.(streamSocket)), nil
			})
		},
		"close": func() {
			forget()
			delete(s.listeners, listener)
			_ = listener.Close() // the script has given it up
		},
	})
}
