package client

import (
	"context"
	"crypto/tls"
	"io"
	"strings"

	"primed/rpc"
)

// WebSocket returns an [Options.Dial] for a daemon's ws:// or wss:// URL. Its context governs
// only the handshake. With a nil config, the system's roots are trusted.
func WebSocket(url, token string, config *tls.Config) func(context.Context) (io.ReadWriteCloser, error) {
	return func(ctx context.Context) (io.ReadWriteCloser, error) {
		return rpc.DialWebSocket(ctx, url, strings.TrimSpace(token), config)
	}
}
