package jsext_test

import (
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"
)

const netImports = `import net from "node:net"; import { once } from "node:events";`

// socketFile is short, since a socket's path has room for about a hundred bytes.
func socketFile(t *testing.T) string {
	t.Helper()
	dir, err := os.MkdirTemp("/tmp", "net") //nolint:usetesting // t.TempDir can be too long
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return filepath.Join(dir, "s.sock")
}

func TestAServerItsSocketsAndItsFileEndWithTheirGeneration(t *testing.T) {
	w, path := newWorld(t, false), socketFile(t)
	w.write("ext/t.ts", netImports+tool("t", fmt.Sprintf(
		`await once(net.createServer((s) => s.write("hi")).listen(%q), "listening"); return "up";`, path)))
	set := w.load()
	wantText(t, call(set, "t"), "up")
	conn, err := net.Dial("unix", path)
	must(t, err)
	defer conn.Close()
	must(t, conn.SetDeadline(time.Now().Add(time.Minute)))
	_, err = io.ReadFull(conn, make([]byte, len("hi")))
	must(t, err)

	set.Close("quit")
	_, err = os.Stat(path)
	equal(t, os.IsNotExist(err), true)
	_, err = io.ReadAll(conn)
	must(t, err)
}

func TestAnIdleClientSocketEndsWithItsGeneration(t *testing.T) {
	w, path := newWorld(t, false), socketFile(t)
	listener, err := net.Listen("unix", path)
	must(t, err)
	defer listener.Close()
	w.write("ext/t.ts", netImports+tool("t", fmt.Sprintf(
		`await new Promise((sent) => net.connect(%q).write("held", sent)); return "sent";`, path)))
	set := w.load()
	wantText(t, call(set, "t"), "sent")
	conn, err := listener.Accept()
	must(t, err)
	defer conn.Close()
	must(t, conn.SetDeadline(time.Now().Add(time.Minute)))

	set.Close("quit")
	heard, err := io.ReadAll(conn)
	must(t, err)
	equal(t, string(heard), "held")
}

// A name with an empty label is refused before any name server is asked.
func TestAHostWithNoAddressIsNotFound(t *testing.T) {
	wantText(t, newWorld(t, false).run(netImports,
		`const [e] = await once(net.connect(1, "no..name"), "error"); return e.message;`), "getaddrinfo ENOTFOUND no..name")
}

func TestSocketOptionsThatAreLackingThrowByName(t *testing.T) {
	for body, name := range map[string]string{
		`new net.Socket({ fd: 3 })`:      "option fd",
		`new net.Socket({ onread: {} })`: "option onread",
		`new net.BlockList()`:            "node:net.BlockList",
	} {
		t.Run(body, func(t *testing.T) {
			wantError(t, newWorld(t, false).run(netImports, body), name+" is not supported by primed")
		})
	}
}
