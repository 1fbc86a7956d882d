package node

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"net/http"

	"github.com/dop251/goja"

	"primed/jsext/realm"
)

func httpModules() []realm.Module {
	return []realm.Module{
		{File: "http.ts", Name: "node:http"},
		{File: "https.ts", Name: "node:https"},
		{File: "http-agent.ts", Natives: httpDialNatives},
		{File: "http-server.ts", Natives: httpListenNatives},
		{File: "http-status.ts", Natives: func(*realm.Realm) realm.Natives { return realm.Natives{"statusText": http.StatusText} }},
	}
}

func httpDialNatives(r *realm.Realm) realm.Natives {
	return realm.Natives{"dial": func(to map[string]string, signal goja.Value) goja.Value {
		return offload(r, signal, func(ctx context.Context) (any, error) {
			conn, err := httpDial(ctx, to)
			if err != nil {
				return nil, httpFailure(err, "connect")
			}
			return wireNatives(r, conn), nil
		})
	}}
}

// httpDial connects as the Destination of http-agent.ts describes.
func httpDial(ctx context.Context, to map[string]string) (net.Conn, error) {
	dialer := &net.Dialer{}
	if from := to["localAddress"]; from != "" {
		ip := net.ParseIP(from)
		if ip == nil {
			return nil, &refusal{"TypeError", "ERR_INVALID_IP_ADDRESS", "Invalid IP address: " + from}
		}
		dialer.LocalAddr = &net.TCPAddr{IP: ip}
	}
	if to["servername"] == "" {
		return dialer.DialContext(ctx, to["network"], to["address"])
	}
	config := &tls.Config{ServerName: to["servername"], InsecureSkipVerify: to["verify"] == "false"} //nolint:gosec // the script's own choice
	if authorities := to["ca"]; authorities != "" {
		config.RootCAs = x509.NewCertPool()
		config.RootCAs.AppendCertsFromPEM([]byte(authorities))
	}
	if to["cert"] != "" {
		identity, err := tls.X509KeyPair([]byte(to["cert"]), []byte(to["key"]))
		if err != nil {
			return nil, err
		}
		config.Certificates = []tls.Certificate{identity}
	}
	return (&tls.Dialer{NetDialer: dialer, Config: config}).DialContext(ctx, to["network"], to["address"])
}

// httpFailure gives a failure to connect or listen the code that fetch would.
func httpFailure(err error, call string) error {
	if refused, ok := errors.AsType[*refusal](err); ok {
		return refused
	}
	code := fetchFailureCode(err)
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return &refusal{"Error", code, "getaddrinfo " + code + " " + lookup.Name}
	}
	if errnoOf(err) != errnoOf(nil) {
		return failed(err, call)
	}
	return &refusal{"Error", cmp.Or(code, "EPROTO"), err.Error()}
}

func httpListenNatives(r *realm.Realm) realm.Natives {
	return realm.Natives{
		"lookup": func(host string) goja.Value {
			return offload(r, nil, func(ctx context.Context) (any, error) {
				addresses, err := net.DefaultResolver.LookupHost(ctx, host)
				if err != nil {
					return nil, httpFailure(err, "listen")
				}
				return addresses[0], nil
			})
		},
		"listen": func(network, address string) goja.Value {
			listener, err := new(net.ListenConfig).Listen(r.Loop.Context(), network, address)
			throwIf(r, failed(err, "listen"))
			shut := func() { _ = listener.Close() } // it may be closed already
			r.Loop.OnStop(shut)                     // so that a socket file is gone before the process is
			forget := context.AfterFunc(r.Loop.Context(), shut)
			return scriptValue(r, realm.Natives{
				"local": httpEndpoint(listener.Addr()),
				"accept": func() goja.Value {
					return offload(r, nil, func(context.Context) (any, error) {
						conn, err := listener.Accept()
						if err != nil {
							return nil, failed(err, "accept")
						}
						return wireNatives(r, conn), nil
					})
				},
				"close": func() {
					forget()
					shut()
				},
			})
		},
	}
}
