package main

import (
	"fmt"
	"strings"
	"testing"
)

func TestParametersThatSpanLinesReachAnotherNodeWhole(t *testing.T) {
	w := world(t)
	p := newPair(w, nil)
	request := `{"jsonrpc":"2.0","id":1,"method":"tool.call","params":{
		"sessionId": "s", "name": "write",
		"arguments": {"path": "note.txt",
			"content": "one\ntwo"}}}`
	framed := fmt.Sprintf("Content-Length: %d\r\n\r\n%s", len(request), request)
	stdout, _ := w.Pipe(strings.NewReader(framed), 0, "--mode", "rpc", "--connect", "--socket", p.other.Socket)
	contains(t, stdout, `"isError":false`)
	equal(t, w.Read("note.txt"), "one\ntwo")
}
