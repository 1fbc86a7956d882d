import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import net from "node:net";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";

const host = "127.0.0.1";
const all = async (stream) => { let text = ""; for await (const chunk of stream) text += chunk; return text; };
const serving = (handler, use) => async () => {
  const server = http.createServer(handler).listen(0, host);
  await once(server, "listening");
  const { port } = server.address();
  try {
    return JSON.parse(JSON.stringify(await use({ host, port }, server)).replaceAll(`:${port}`, ":PORT"));
  } finally {
    server.closeAllConnections();
    await new Promise((done) => server.close(done));
  }
};
const answer = async (req) => { const [res] = await once(req, "response"); return [res.statusCode, res.statusMessage, res.rawHeaders, await all(res)]; };
const watch = (emitter, names) => new Promise((done) => {
  const seen = [];
  for (const name of names) emitter.on(name, (e) => seen.push(name === "error" ? [e.code, e.message] : name));
  emitter.on("close", () => done(seen));
});
const undated = (handler) => (req, res) => { res.sendDate = false; return handler(req, res); };
const echo = undated(async (req, res) => res.end(JSON.stringify([req.method, req.url, req.rawHeaders, req.socket.remoteAddress, await all(req)]).replace(/:\d{4,5}/, "")));
const body = async (req) => (await answer(req))[3];
const code = (act) => { try { act(); } catch (e) { return e.code; } };
const silent = () => {};

export default [
  () => [http.STATUS_CODES, http.METHODS],
  serving(echo, ({ port }) => answer(http.get(`http://ann:p%40ss@${host}:${port}/a?b=%20`, { headers: { "x-Two": ["1", "2"] } }))),
  serving(echo, (to) => body(http.request({ ...to, method: "put", agent: false }).end("é"))),
  serving(echo, (to) => { const req = http.request({ ...to, method: "POST" }); Readable.from(["a", "b"]).pipe(req); return body(req); }),
  serving(echo, (to) => { const req = http.request({ ...to, method: "POST", headers: { Expect: "100-continue" } }); return body(req.on("continue", () => req.end("go"))); }),
  serving((req, res) => pipeline(req, res), async (to) => (await body(http.request({ ...to, method: "POST" }).end("z".repeat(3e6)))).length),
  serving(undated((_, res) => res.writeHead(302, "Elsewhere", { Location: "/b", "content-encoding": "gzip" }).end("raw")), (to) => answer(http.get(to))),
  serving(undated((req, res) => { res.statusCode = Number(req.url.slice(1)); res.end("text"); }), async (to) => [await answer(http.get({ ...to, path: "/204" })), await answer(http.get({ ...to, path: "/404", method: "HEAD" }))]),
  serving(undated((_, res) => res.writeHead(200, ["Set-Cookie", "a", "Set-Cookie", "b", "Vary", "x", "Vary", "y", "ETag", "1", "ETag", "2"]).end()), async (to) => (await once(http.get(to), "response"))[0].headers),
  serving((_, res) => { const early = [code(() => res.setHeader("a b", "")), code(() => res.setHeader("a", "x\r\ny: z")), code(() => res.writeHead(7)), res.headersSent]; res.flushHeaders(); res.end(String([early, res.headersSent, code(() => res.setHeader("a", "b"))])); }, (to) => body(http.get(to))),
  serving((_, res) => res.write("data: 1\n\n"), async (to, server) => {
    const req = http.get(to), [[, out], [res]] = await Promise.all([once(server, "request"), once(req, "response")]);
    const [first] = await once(res, "data"), ends = [watch(out, ["finish"]), watch(res, ["aborted", "error", "end"]), watch(req, ["error"])];
    req.destroy();
    return [String(first), await Promise.all(ends), res.complete];
  }),
  serving((_, res) => res.write("half", () => res.destroy()), async (to) => watch((await once(http.get(to), "response"))[0].resume(), ["aborted", "error", "end"])),
  serving((req) => req.socket.destroy(), (to) => watch(http.get(to), ["response", "error"])),
  serving(echo, (to) => watch(http.get(to, (res) => res.resume()), ["socket", "response", "error"])),
  serving(silent, (to) => { const req = http.get({ ...to, timeout: 30 }), seen = watch(req, ["timeout", "error"]); req.on("timeout", () => req.destroy()); return seen; }),
  serving(silent, (to) => watch(http.get({ ...to, signal: AbortSignal.timeout(20) }), ["error"])),
  serving(silent, (to) => watch(http.get({ ...to, signal: AbortSignal.abort() }), ["error"])),
  serving(silent, async (to, server) => { await once(server.close(), "close"); return watch(http.get(to), ["finish", "error"]); }),
  serving(silent, async (to) => { const [e] = await once(http.createServer().listen(to), "error"); return [e.code, e.syscall, e.message]; }),
  serving(echo, async (to) => (await answer(http.get({ ...to, headers: { big: "x".repeat(16500) } })))[0]),
  serving((req, res) => res.end(req.url), async ({ port }) => { const texts = []; for (const path of "abc") texts.push(await (await fetch(`http://${host}:${port}/${path}`, { method: "POST", body: "unread" })).text()); return texts; }),
  serving(silent, (to, server) => { server.on("request", (_, res) => { res.end("bye"); server.close(); server.closeAllConnections(); }); return body(http.get(to)); }),
  serving(echo, (to) => { class Pinned extends http.Agent { createConnection(options, done) { return super.createConnection({ ...options, ...to }, done); } } return body(http.get({ host, port: to.port, agent: new Pinned() })); }),
  async () => { const server = http.createServer(echo).listen("web.sock"); const text = await body(http.get({ socketPath: "web.sock" })); const at = server.address(); await once(server.close(), "close"); return [at, text, server.listening]; },
  serving(async (req, res) => { for await (const _ of req) break; res.writeHead(413).end("enough"); }, (to) => { const req = http.request({ ...to, method: "POST" }).on("error", silent); req.write("more"); return body(req); }),
  () => new Promise((done) => http.createServer().close((e) => done(e.code))),
  serving(silent, (to) => [{ path: "/a b" }, { method: "G T" }, { protocol: "https:" }, { headers: { a: undefined } }].map((bad) => code(() => http.request({ ...to, ...bad })))),
  () => [new https.Agent() instanceof http.Agent, https.globalAgent.defaultPort, new http.Agent({ maxSockets: 3 }).maxSockets, code(() => http.createServer().listen(70000, host))],
  serving((_, res) => res.end(), async (_, server) => [server instanceof net.Server, Boolean(server._handle), Object.keys(server.address())]),
];
