package rpc

import (
	"bufio"
	"bytes"
	"io"
	"slices"

	"primed/schema"
)

// Relay copies a peer's messages, after a notification of its own in the framing that the peer turns out to use.
func Relay(to io.Writer, from io.Reader, method string, params schema.JSON) error {
	var seen bytes.Buffer
	f := &framer{in: bufio.NewReader(io.TeeReader(io.LimitReader(from, 64<<10), &seen)), limit: schema.MaxMessageBytes}
	_, _ = f.firstLine() // whatever is wrong with it, the server says
	opening, rest := f.frame(nil, notification(method, params)...)
	opening = append(opening, slices.Concat(rest...)...)
	_, err := io.Copy(to, io.MultiReader(bytes.NewReader(opening), bytes.NewReader(bytes.TrimPrefix(seen.Bytes(), []byte(byteOrderMark))), from))
	return err
}
