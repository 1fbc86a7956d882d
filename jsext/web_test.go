package jsext_test

import (
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strconv"
	"sync/atomic"
	"testing"
)

// site is a server for fetch. Its /endless route counts what it has sent, and the clients that it still has.
type site struct {
	url        string
	sent, open atomic.Int64
}

func newSite(t *testing.T) *site {
	s, routes := &site{}, http.NewServeMux()
	routes.HandleFunc("/echo", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintf(w, "%s %s [%s]", r.Method, body, r.Header.Get("Authorization"))
	})
	routes.HandleFunc("/go/{status}", func(w http.ResponseWriter, r *http.Request) {
		status, _ := strconv.Atoi(r.PathValue("status"))
		w.Header().Set("Location", r.URL.RawQuery)
		w.WriteHeader(status)
	})
	routes.HandleFunc("/zipped", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		zipper := gzip.NewWriter(w)
		fmt.Fprint(zipper, "unpacked")
		_ = zipper.Close()
	})
	routes.HandleFunc("/cut", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", "10")
		fmt.Fprint(w, "half")
	})
	routes.HandleFunc("/silent", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	routes.HandleFunc("/endless", func(w http.ResponseWriter, _ *http.Request) {
		s.open.Add(1)
		defer s.open.Add(-1)
		for block := make([]byte, 32<<10); ; s.sent.Add(int64(len(block))) {
			if _, err := w.Write(block); err != nil {
				return
			}
		}
	})
	server := httptest.NewServer(routes)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	s.url = server.URL
	return s
}

func TestFetch(t *testing.T) {
	closed := httptest.NewServer(nil)
	closed.Close()
	before := fmt.Sprintf(`const here = %q, other = %q, closed = %q;
		const text = async (path: string, init?: any) => (await fetch(here + path, init)).text();
		const post = { method: "POST", body: "é", headers: { authorization: "key" } };
		const why = (e: any) => [e.name, e.message, e.cause?.code ?? e.cause?.message].join("/");`, newSite(t).url, newSite(t).url, closed.URL)
	for name, c := range map[string]struct{ body, want string }{
		"sends a body":              {`return text("/echo", post)`, "POST é [key]"},
		"streams a body":            {`return text("/echo", { method: "PUT", duplex: "half", body: new Blob(["a", "b"]).stream() })`, "PUT ab []"},
		"fails with its upload":     {`return text("/echo", { method: "PUT", duplex: "half", body: new ReadableStream({ pull() { throw new Error("dry"); } }) }).catch(why)`, "TypeError/fetch failed/dry"},
		"turns a POST into a GET":   {`return text("/go/302?/echo", post)`, "GET  [key]"},
		"repeats a POST on 307":     {`return text("/go/307?/echo", post)`, "POST é [key]"},
		"keeps a key to its origin": {`return text("/go/307?" + other + "/echo", post)`, "POST é []"},
		"shows a redirect":          {`return (await fetch(here + "/go/301?/echo", { redirect: "manual" })).status`, "301"},
		"refuses a redirect":        {`return text("/go/301?/echo", { redirect: "error" }).catch(why)`, "TypeError/fetch failed/unexpected redirect"},
		"ends a redirect loop":      {`return text("/go/302").catch(why)`, "TypeError/fetch failed/redirect count exceeded"},
		"unzips":                    {`return text("/zipped")`, "unpacked"},
		"names a refusal":           {`return fetch(closed).catch(why)`, "TypeError/fetch failed/ECONNREFUSED"},
		"notices a cut body":        {`return text("/cut").catch(why)`, "TypeError/terminated/UND_ERR_SOCKET"},
		"obeys an earlier abort":    {`return text("/echo", { signal: AbortSignal.abort("early") }).catch(e => e)`, "early"},
		"aborts before the head":    {`return text("/silent", { signal: AbortSignal.timeout(5) }).catch(e => e.name)`, "TimeoutError"},
		"aborts inside the body": {
			`const c = new AbortController(), r = await fetch(here + "/endless", c); try { for await (const _ of r.body) c.abort(); } catch (e) { return e.name; }`,
			"AbortError",
		},
	} {
		t.Run(name, func(t *testing.T) { wantText(t, newWorld(t, false).run(before, c.body), c.want) })
	}
}

func TestAnUnreadBodyIsHeldBackAndEndsOnceDropped(t *testing.T) {
	w, s := newWorld(t, false), newSite(t)
	w.write("ext/a.ts", `let path = "/endless";`+
		tool("a", fmt.Sprintf(`const { status } = await fetch(%q + path); path = "/echo"; return status;`, s.url)))
	set := w.load()
	wantText(t, call(set, "a"), "200")
	eventually(t, "the connection to close", func() bool {
		call(set, "a") // the engine's stack keeps the latest values until it is used again
		runtime.GC()
		return s.open.Load() == 0
	})
	equal(t, s.sent.Load() < 64<<20, true)
}

func TestAKeptBodyEndsWithItsGeneration(t *testing.T) {
	w, s := newWorld(t, false), newSite(t)
	w.write("ext/a.ts", tool("a", fmt.Sprintf(`globalThis.kept = await fetch("%s/endless"); return "held";`, s.url)))
	set := w.load()
	wantText(t, call(set, "a"), "held")
	equal(t, s.open.Load(), 1)
	set.Close("quit")
	eventually(t, "the connection to close", func() bool { return s.open.Load() == 0 })
}

func TestWeakTargetsAreCollected(t *testing.T) {
	w := newWorld(t, false)
	w.write("ext/a.ts", `let note = "";
		const registry = new FinalizationRegistry(held => { note = held; });
		const weak = (() => { const target = {}; registry.register(target, "gone"); return new WeakRef(target); })();`+
		tool("a", `return note && note + " " + weak.deref();`))
	set := w.load()
	eventually(t, "the target to go", func() bool {
		runtime.GC()
		return call(set, "a").Content.Text() == "gone undefined"
	})
}

func TestAGlobalThatIsLackingIsNotDefined(t *testing.T) {
	wantError(t, newWorld(t, false).run("", `if (typeof WebSocket === "undefined") new WebSocket("ws://");`), "WebSocket is not defined")
}

func TestUsingDisposes(t *testing.T) {
	wantText(t, newWorld(t, false).run("", `const log: string[] = [];
		{ using a = { [Symbol.dispose]() { log.push("a"); } }; await using b = { async [Symbol.asyncDispose]() { log.push("b"); } }; }
		return log.join();`), "b,a")
}

func TestALocaleThatIsLackingIsRefusedByName(t *testing.T) {
	wantError(t, newWorld(t, false).run("", `return (1.5).toLocaleString("fr-FR");`), "fr-FR in Intl.NumberFormat is not supported")
}

func TestBuiltInsThatWouldOverflowOrExhaustMemoryThrow(t *testing.T) {
	const deep = `let a: any = []; for (let i = 0; i < 2e4; i++) a = [a]; `
	for body, want := range map[string]string{
		`const o = {}; Object.setPrototypeOf(o, new Proxy(o, {})); o.x;`:                         "Cyclic",
		`const o = {}; Reflect.setPrototypeOf(new Proxy(o, {}), new Proxy(o, {})); o.x;`:         "Cyclic",
		`const h: any = {}, p: any = new Proxy({}, h); h.__proto__ = Object.create(p); p.x;`:     "Cyclic",
		`let p = {}; const h = Object.create(null); for (;;) p = new Proxy(p, new Proxy(p, h));`: "call stack",
		deep + `String(a);`:                                     "call stack",
		`Array(2 ** 32 - 1).join("ab");`:                        "Invalid string length",
		`new ArrayBuffer(1).transfer(2 ** 44);`:                 "allocation failed",
		`const e: any = new Error(); e.message = e; String(e);`: "call stack",
		`Array(2 ** 32 - 1).fill(0);`:                           "Invalid array length",
		`Array(2 ** 32 - 1).toSorted();`:                        "Invalid array length",
		`Array.from({ length: 2 ** 31 });`:                      "Invalid array length",
	} {
		t.Run(body, func(t *testing.T) { wantError(t, newWorld(t, false).run("", body), want) })
	}
}
