import url from "node:url";

const parts = (u) => ["href", "origin", "protocol", "username", "password", "host", "hostname", "port", "pathname", "search", "hash"].map((name) => u[name]);

export default [
  ...["HTTP://me:p w@BÜcher.test:80/a/./b/../c d?q='é'#x y", "http://0x7f.1:8080", "http://[::FFFF:1.2.3.4]/", "file:///C|/x", "mailto:a@b.test", "git+ssh://git@host.test/a.git", " ws:\\\\h\t.test\\p?", "blob:https://h.test/id", "nope", "http://a b/", "http://h:99999", ""].map((text) => () => parts(new URL(text))),
  () => ["", "?z", "#z", "//o.test", "/r", "../../.."].map((ref) => new URL(ref, "https://h.test/a/b?q#f").href),
  () => [URL.canParse("x"), URL.canParse("x", "a://b/"), URL.parse("x"), URL.canParse("a:b", "")],
  () => { const u = new URL("http://h.test/"); Object.assign(u, { protocol: "https", port: 443, pathname: "a b?", hash: "k", search: "a=1", username: "u@" }); u.port = "junk"; return [u, u.searchParams.get("a")]; },
  () => { const u = new URL("http://h.test/?a=1"); const p = u.searchParams; p.delete("a"); const bare = u.href; u.search = "b=2"; p.append("c", 3); return [bare, u.href, p.size]; },
  () => { const p = new URLSearchParams("?b=%zz+%E2%82&a=1=2&&a&c=%F0%9F%98%80"); p.sort(); return [[...p], `${p}`, p.has("a", ""), p.getAll("a"), p.get("none")]; },
  () => { const p = new URLSearchParams([["k", 1], ["j", "~*!'()"], ["k", 2]]); p.set("k", null); return [`${p}`, `${new URLSearchParams({ u: undefined })}`, `${new URLSearchParams(p)}`, Object.prototype.toString.call(p)]; },
  () => new URLSearchParams([["lonely"]]),
  () => ["/t/50% é?.ts", "/dir/", "/a\\b\n[c]~"].map((file) => [url.pathToFileURL(file).href, url.fileURLToPath(url.pathToFileURL(file))]),
  ...["http://h.test/", "file://h.test/x", "file:///a%2Fb"].map((text) => () => url.fileURLToPath(text)),
  ...["HTTP://u:p%40@H.test:81/p a?x=1&x=2#h", "/just/path?q", "http://[::1]", "mailto:a@b.test", "//h.test/x"].map((text) => () => url.parse(text)),
  () => url.parse("/p?x=1&x=2", true).query,
  () => [url.format({ protocol: "https", hostname: "h.test", port: 1, pathname: "p", query: { a: [1, 2] } }), url.format(new URL("https://u:p@xn--bcher-kva.test/?a#b"), { auth: false, fragment: false, unicode: true })],
  () => [url.resolve("/a/b", "c"), url.resolve("a/b", "c"), url.resolve("http://h.test/a", "/b"), url.domainToASCII("bücher.test"), url.urlToHttpOptions(new URL("http://u:p@[::1]:2/a?b"))],
];
