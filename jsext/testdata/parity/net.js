import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import { Duplex } from "node:stream";
import { pipeline } from "node:stream/promises";

const host = "127.0.0.1";
const all = async (stream) => { let text = ""; for await (const chunk of stream) text += chunk; return text; };
const closed = (emitter) => new Promise((done) => emitter.once("close", done));
const events = (socket) => new Promise((done) => {
  const seen = [];
  for (const name of ["lookup", "connect", "ready", "timeout", "end", "finish"]) socket.on(name, () => seen.push(`${name} ${socket.readyState}`));
  socket.on("data", (chunk) => seen.push(`data ${chunk}`));
  socket.on("error", (e) => seen.push([e.name, e.code, e.syscall, e.message.replace(/:\d+$/, ":PORT")]));
  socket.on("close", (failed) => done([...seen, failed, socket.bytesRead, socket.pending]));
});
const echo = (socket) => socket.on("error", () => {}).pipe(socket);
// Runs use with a server on loopback, which must then close.
async function serving(handler, use, options = {}) {
  const server = net.createServer(options, handler).listen(0, host);
  await once(server, "listening");
  const to = { host, port: server.address().port };
  try { return await use(to, server); } finally { await new Promise((done) => server.close(done)); }
}
// A client's own port is taken, and nothing listens there.
const refusing = (use) => serving(echo, async (to) => {
  const holder = net.connect(to);
  await once(holder, "connect");
  try { return await use(holder.localPort); } finally { holder.destroy(); }
});
// A socket's path has room for about a hundred bytes.
async function inShortFolder(use) {
  const [before, folder] = [process.cwd(), fs.mkdtempSync("/tmp/net")];
  process.chdir(folder);
  try { return await use(); } finally { process.chdir(before); fs.rmSync(folder, { recursive: true }); }
}
const answering = (...addresses) => (_host, _options, done) => setImmediate(done, null, addresses.map((address) => ({ address, family: 4 })));
const failure = async (server) => { const [e] = await once(server, "error"); return [e.code, e.syscall, e.address, e.message.replace(/:\d+$/, ":PORT"), server.listening]; };

export default [
  () => ["10.2.3.4", "10.2.3.04", "10.2.3", "256.1.1.1", "::", "fe80::2%en0", "fe80::2%a/b", "::ffff:10.2.3.4", "1::2::3", "[::1]", " ::1", "", undefined, 7].map(net.isIP),
  () => [net.isIPv4("10.0.0.1"), net.isIPv4("::2"), net.isIPv6("::2"), net.connect === net.createConnection],
  () => { const s = new net.Socket(); return [s instanceof Duplex, s.pending, s.connecting, s.readyState, s.address(), s.allowHalfOpen, s.bytesWritten, s.remotePort, net.createServer().address()]; },
  () => serving(echo, (to) => events(net.connect(to).end("early"))),
  () => serving((s) => s.end("bye"), (to) => events(net.connect(String(to.port), host))),
  () => serving((s) => { s.write("last"); s.destroy(); }, (to) => all(net.connect(to))),
  () => serving((s) => s.end(), (to) => closed(net.connect(to))),
  () => serving((s) => { let text = ""; s.on("data", (c) => { text += c; }).on("end", () => setTimeout(() => s.end(text.toUpperCase()), 5)); }, (to) => events(net.connect(to).end("half")), { allowHalfOpen: true }),
  () => serving((s) => s.end(), async (to, server) => {
    const heard = once(server, "connection").then(([s]) => all(s));
    const s = net.connect({ ...to, allowHalfOpen: true }).resume();
    await once(s, "end");
    return [s.readyState, s.end("after").readyState, await heard];
  }),
  () => serving((s) => s.end(), async (to) => { const s = net.connect(to); await closed(s); return new Promise((done) => s.write("x", (e) => done(e.code))); }),
  () => serving(echo, async (to) => { const s = net.connect(to).setEncoding("utf8"); const room = s.write("ü".repeat(3e6)); s.end(); return [room, (await all(s)).length, s.bytesRead, s.bytesWritten]; }),
  () => serving(echo, async (to) => { let text = ""; await pipeline(["a", "b"], net.connect(to), async (s) => { text = await all(s); }); return text; }),
  () => serving(echo, async (to, server) => {
    const s = net.connect(to).setNoDelay().setKeepAlive(true, 2000).unref().ref();
    const [[peer]] = await Promise.all([once(server, "connection"), once(s, "connect")]);
    const count = await new Promise((done) => server.getConnections((_, n) => done(n)));
    const seen = [count, Object.keys(s.address()), { ...server.address(), port: 0 }, s.remoteAddress, s.remoteFamily, s.localAddress, s.remotePort === to.port, peer.remotePort === s.localPort, peer.server === server];
    s.destroy();
    return seen;
  }),
  () => serving(echo, (to) => { const s = net.connect(to, () => s.setTimeout(10, () => s.end())); return events(s); }),
  () => serving(echo, async (to) => { const s = net.connect({ ...to, timeout: 10 }); await once(s, "timeout"); return [s.timeout, s.destroyed, s.destroy().destroyed]; }),
  () => serving(echo, (to) => { const stop = new AbortController(); return events(net.connect({ ...to, signal: stop.signal }, () => setImmediate(() => stop.abort()))); }),
  () => serving(echo, (to) => events(net.connect(to).destroy())),
  () => serving((s) => s.once("data", () => s.resetAndDestroy()), (to) => { const s = net.connect(to); s.write("x"); return events(s); }),
  () => serving((s) => s.end("again"), async (to) => { const s = net.connect(to); await events(s); return events(s.removeAllListeners("end").connect(to)).then((seen) => seen.filter((e) => /^data/.test(e))); }),
  () => refusing((port) => events(net.connect(port, host))),
  () => refusing((port) => new Promise((done) => net.connect(port, host).on("error", () => {}).write("x", (e) => done(e.code)))),
  () => serving(echo, ({ port }) => events(net.connect({ port, lookup: answering(host) }).end())),
  () => events(net.connect({ port: 1, host: "gone.test", lookup: (_h, _o, done) => setImmediate(done, Object.assign(new Error("unknown"), { code: "ENOTFOUND" })) })),
  () => inShortFolder(() => events(net.connect("absent.sock"))),
  () => inShortFolder(async () => {
    const server = net.createServer(echo).listen("a.sock");
    const seen = [server.address(), fs.statSync("a.sock").isSocket(), await events(net.connect({ path: "a.sock" }).end("local")), await failure(net.createServer().listen({ path: "a.sock" }))];
    await closed(server.close());
    return [...seen, fs.existsSync("a.sock")];
  }),
  () => inShortFolder(() => failure(net.createServer().listen("no/a.sock"))),
  () => inShortFolder(async () => { fs.writeFileSync("kept", "text"); return [await failure(net.createServer().listen("kept")), fs.readFileSync("kept", "utf8")]; }),
  () => serving(echo, (to) => failure(net.createServer().listen(to))),
  () => serving(echo, (to, server) => server.listen(to)),
  () => new Promise((done) => net.createServer().close((e) => done(e.code))),
  () => new Promise((done) => {
    const seen = [], server = net.createServer((s) => { seen.push("connection"); s.on("end", () => seen.push("end")); });
    server.listen(0, host, 8, () => { const s = net.connect(server.address().port, host, () => { seen.push("connect"); server.close(() => done([...seen, server.address()])); s.end(); }); });
  }),
  async () => { const stop = new AbortController(), server = net.createServer().listen({ host, port: 0, signal: stop.signal }, () => stop.abort()); await closed(server); return server.listening; },
  () => serving(echo, async (to, server) => {
    server.maxConnections = 1;
    const first = net.connect(to);
    await once(server, "connection");
    const [[drop]] = await Promise.all([once(server, "drop"), closed(net.connect(to))]);
    first.end();
    return drop.remoteAddress;
  }),
  () => serving((s) => s.end(String(s.isPaused())).resume(), (to) => all(net.connect(to)), { pauseOnConnect: true }),
  () => serving(echo, (to) => Promise.all(Array.from({ length: 30 }, (_, i) => all(net.connect(to).end(`${i}`))))),
  () => refusing((port) => serving((s) => s.end("second try"), (to) => new Promise((done) => {
    let text = "";
    const s = net.connect(port, host).once("error", () => s.once("close", () => s.connect(to)));
    s.on("data", (chunk) => { text += chunk; }).on("end", () => done(text));
  }))),
  () => refusing((port) => events(net.connect({ port, lookup: answering(host, host) })).then((seen) => seen.find(Array.isArray)[1])),
  () => { const s = new net.Socket(); s.write("x"); return once(s, "error").then(([e]) => e.code); },
  () => net.connect(),
  () => net.connect(70000, host),
  () => net.connect({ host, port: true }),
  () => net.createServer().listen(-1, host),
  () => net.createServer().listen({}),
  () => new net.Socket().setTimeout(-1),
];
