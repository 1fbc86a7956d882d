import { ReadableStream as Imported } from "node:stream/web";

const all = (stream) => Array.fromAsync(stream);
const tick = () => new Promise((done) => setTimeout(done, 1));

export default [
  () => Imported === ReadableStream,
  async () => { let n = 0; const s = new ReadableStream({ pull: (c) => c.enqueue(n++) }, { highWaterMark: 3 }); await tick(); const ahead = n; await s.getReader().read(); await tick(); return [ahead, n]; },
  async () => { let why = "none"; const s = new ReadableStream({ pull: (c) => c.enqueue(1), cancel(reason) { why = reason; } }); for await (const _ of s) break; return [why, s.locked]; },
  () => all(new ReadableStream({ pull() { throw new RangeError("x"); } })),
  () => { const s = new ReadableStream(); s.getReader(); s.getReader(); },
  () => new ReadableStream({ start(c) { c.close(); c.enqueue(1); } }),
  () => { const reader = new ReadableStream().getReader(); const read = reader.read(); reader.releaseLock(); return read; },
  () => Promise.all(ReadableStream.from([1, 2, 3]).tee().map(all)),
  async () => { let why; const [a, b] = new ReadableStream({ cancel(reason) { why = reason; } }).tee(); await Promise.all([a.cancel("a"), b.cancel("b")]); return why; },
  () => all(ReadableStream.from("abc").pipeThrough(new TransformStream({ transform(x, c) { if (x !== "b") { c.enqueue(x); c.enqueue(x); } }, flush: (c) => c.enqueue("!") }))),
  () => all(ReadableStream.from(["x\ud83d", "\ude00"]).pipeThrough(new TextEncoderStream()).pipeThrough(new TextDecoderStream())),
  () => all(ReadableStream.from([1, 2, 3]).pipeThrough(new TransformStream({ transform: (x, c) => (x < 2 ? c.enqueue(x) : c.terminate()) }))),
  () => all(ReadableStream.from([1]).pipeThrough(new TransformStream({ transform() { throw new URIError("x"); } }))),
  async () => { let n = 0; new ReadableStream({ pull: (c) => c.enqueue(n++) }).pipeThrough(new TransformStream()); await tick(); return n; },
  async () => { const log = []; const w = new WritableStream({ async write(x) { await tick(); log.push(x); }, close: () => log.push("closed") }, new CountQueuingStrategy({ highWaterMark: 2 })).getWriter(); w.write(1); w.write(2); log.push(w.desiredSize); await w.ready; log.push("ready"); await w.close(); return log; },
  async () => { let why; const failed = await new ReadableStream({ pull: (c) => c.enqueue(1), cancel(reason) { why = reason; } }).pipeTo(new WritableStream({ write() { throw "full"; } })).catch((e) => e); return [failed, why]; },
  async () => { const log = []; const c = new AbortController(); const done = new ReadableStream({ cancel: (r) => log.push(`cancel ${r}`) }).pipeTo(new WritableStream({ abort: (r) => log.push(`abort ${r}`) }), c); c.abort("stop"); return [await done.catch((e) => e), log.sort()]; },
  () => { const h = new Headers([["B", " 1 "], ["a", "x"], ["b", 2], ["Set-Cookie", "p"], ["set-cookie", "q"]]); return [[...h], h.get("B"), h.getSetCookie(), h.get("none")]; },
  () => new Headers({ a: "x\r\ny: z" }),
  () => new Headers({ "a b": "x" }),
  async () => { const b = new Blob(["né", new Uint8Array([33]), new Blob(["?"])], { type: "Text/X" }); return [b.size, b.type, await b.slice(-2).text(), (await all(b.stream())).length > 0, new File([], "f", { lastModified: 4 }).lastModified]; },
  async () => { const r = new Response("once"); const copy = r.clone(); return [await r.text(), r.bodyUsed, await r.text().catch((e) => e.name), await copy.text(), [...r.headers]]; },
  async () => { const r = new Response(ReadableStream.from([new Uint8Array([49]), new Uint8Array([50])])); return [await r.clone().json(), await r.text(), r.body.locked]; },
  async () => { const f = new FormData(); f.append('q"', "a\nb"); f.append("up", new Blob([new Uint8Array([255, 0])], { type: "x/y" }), "é.bin"); const back = await new Response(f).formData(); const up = back.get("up"); return [[...back.keys()], back.get('q"'), up.name, up.type, [...(await up.bytes())]]; },
  async () => { const a = new Request("http://h.test/#f", { method: "post", body: new URLSearchParams({ a: "b c" }) }); const b = new Request(a.clone(), { redirect: "manual" }); return [b.method, b.url, b.redirect, [...b.headers], await b.text(), a.bodyUsed]; },
  () => new Request("http://h.test/", { body: "x" }),
  () => new Request("http://h.test/", { method: "PUT", body: new ReadableStream() }),
  () => new Response("x", { status: 204 }),
  () => new Response(null, { status: 99 }),
  async () => [await Response.json({ a: 1 }, { status: 404 }).text(), Response.error().type, Response.redirect("http://h.test", 307).headers.get("location"), new Response().body],
  async () => { const r = await fetch("data:text/x;base64,aGk%3D"); return [r.headers.get("content-type"), await r.text()]; },
  () => fetch("/relative"),
];
