package jsext_test

import (
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"
)

const httpImports = `import http from "node:http"; import https from "node:https";
	const outcome = (start) => new Promise((done) => start()
		.on("response", (res) => res.on("data", (chunk) => done(String(chunk))))
		.on("error", (error) => done(error.code))).catch((error) => error.message);`

func TestHTTPSTrustsWhomItIsToldTo(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "private") }))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	for options, want := range map[string]string{
		`{ ca: [] }`:                         "DEPTH_ZERO_SELF_SIGNED_CERT",
		`{}`:                                 "DEPTH_ZERO_SELF_SIGNED_CERT",
		`{ ca }`:                             "private",
		`{ ca: [Buffer.from(ca)] }`:          "private",
		`{ agent: new https.Agent({ ca }) }`: "private",
		`{ ca, servername: "other.test" }`:   "ERR_TLS_CERT_ALTNAME_INVALID",
		`{ rejectUnauthorized: false }`:      "private",
		`{ checkServerIdentity() {} }`:       "the request option checkServerIdentity is not supported by primed",
		`{ lookup() {} }`:                    "the request option lookup is not supported by primed",
		`{ createConnection() {} }`:          "the request option createConnection is not supported by primed",
		`{ agent: new (class extends https.Agent { addRequest() {} })() }`:       "an Agent with its own addRequest is not supported by primed",
		`{ agent: new (class extends https.Agent { createConnection() {} })() }`: "an Agent whose createConnection makes a socket of its own is not supported by primed",
	} {
		t.Run(options, func(t *testing.T) {
			script := fmt.Sprintf(`const ca = %q; return outcome(() => https.get(%q, %s));`, ca, server.URL, options)
			wantText(t, newWorld(t, false).run(httpImports, script), want)
		})
	}
}

func TestHTTPUpgradesAndTLSServersAreRefusedByName(t *testing.T) {
	for script, want := range map[string]string{
		`http.createServer().on("upgrade", () => {})`: `"upgrade" event`,
		`https.createServer()`:                        "createServer",
	} {
		t.Run(script, func(t *testing.T) { wantError(t, newWorld(t, false).run(httpImports, script), want) })
	}
}

// dialScriptServer connects to a server that answers with each request's path, except that of /wait.
func dialScriptServer(t *testing.T) (conn net.Conn, stop func()) {
	t.Helper()
	w := newWorld(t, false)
	w.write("ext/t.ts", httpImports+tool("t", `
		const server = http.createServer((req, res) => req.url === "/wait" ? res.flushHeaders() : res.end("<" + req.url + ">"));
		await new Promise((up) => server.listen(0, "127.0.0.1", up));
		return "127.0.0.1:" + server.address().port;`))
	set := w.load()
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", call(set, "t").Content.Text())
	must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	must(t, conn.SetDeadline(time.Now().Add(20*time.Second)))
	return conn, func() { set.Close("quit") }
}

func TestHTTPServerAnswersWhatArrivesInOrder(t *testing.T) {
	for sent, want := range map[string]string{
		"POST /a HTTP/1.1\r\nHost: h\r\nContent-Length: 2\r\n\r\nhi\r\nGET /b HTTP/1.1\r\nHost: h\r\nConnection: close\r\n\r\n": "200 OK </a> 200 OK </b>",
		"GET /old HTTP/1.0\r\n\r\n":                               "200 OK </old>",
		"GET / HTTP/1.1\r\n\r\n":                                  "400 Bad",
		"GET / HTTP/1.1\r\nHost: h\r\nContent-Length : 1\r\n\r\n": "400 Bad",
		"nonsense\r\n\r\n":                                        "400 Bad",
	} {
		t.Run(want, func(t *testing.T) {
			conn, _ := dialScriptServer(t)
			_, err := io.WriteString(conn, sent)
			must(t, err)
			got, err := io.ReadAll(conn)
			must(t, err)
			equal(t, strings.Join(regexp.MustCompile(`\d00 (OK|Bad)|<.*?>`).FindAllString(string(got), -1), " "), want)
		})
	}
}

func TestHTTPServerAndItsConnectionsEndWithTheExtension(t *testing.T) {
	conn, stop := dialScriptServer(t)
	_, err := io.WriteString(conn, "GET /wait HTTP/1.1\r\nHost: h\r\n\r\n")
	must(t, err)
	_, err = conn.Read(make([]byte, 1))
	must(t, err)
	stop()
	_, err = io.ReadAll(conn)
	must(t, err)
	eventually(t, "the port closes", func() bool {
		again, err := new(net.Dialer).DialContext(t.Context(), "tcp", conn.RemoteAddr().String())
		if err == nil {
			_ = again.Close()
		}
		return err != nil
	})
}

// The server answers before it has read anything, so the answer races the end of the request's write.
func TestARequestFinishesBeforeItsResponseHoweverQuick(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	var serving sync.WaitGroup
	defer serving.Wait()
	defer listener.Close()
	serving.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_, _ = io.WriteString(conn, "HTTP/1.1 204 No Content\r\n\r\n")
			_, _ = io.Copy(io.Discard, conn) // until the client hangs up
			conn.Close()
		}
	})
	result := newWorld(t, false).run(`import http from "node:http"; import { once } from "node:events";`, fmt.Sprintf(`
		let early = 0;
		for (let i = 0; i < 30; i++) {
			const request = http.get("http://%s"), [response] = await once(request, "response");
			if (!request.writableFinished) early++;
			response.resume();
		}
		return String(early);`, listener.Addr()))
	equal(t, result.Content.Text(), "0")
}

func TestTheRefusalOfAnUploadDoesNotWaitForItsEnd(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	var serving sync.WaitGroup
	defer serving.Wait()
	defer listener.Close()
	serving.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			defer conn.Close() // with nothing read
			_, _ = io.WriteString(conn, "HTTP/1.1 413 Too Large\r\nContent-Length: 0\r\n\r\n")
		}
	})
	result := newWorld(t, false).run(`import http from "node:http"; import { once } from "node:events";`, fmt.Sprintf(`
		const request = http.request("http://%s", { method: "POST" });
		request.write("a short start");
		request.end(Buffer.alloc(16 << 20));
		const [response] = await once(request, "response");
		return String([response.statusCode, request.writableFinished]);`, listener.Addr()))
	equal(t, result.Content.Text(), "413,false")
}
