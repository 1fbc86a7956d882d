import { once } from "node:events";
import Stream, { Duplex, PassThrough, Readable, Transform, Writable, finished, pipeline } from "node:stream";
import { buffer, json, text } from "node:stream/consumers";
import * as promises from "node:stream/promises";
import { inherits, promisify } from "node:util";

const pause = () => new Promise((resolve) => setTimeout(resolve, 2));
const watch = (stream, names, log = []) => { for (const name of names.split(" ")) stream.on(name, (v) => log.push(v === undefined ? name : `${name} ${v.code ?? v}`)); return log; };
const closed = (stream) => new Promise((resolve) => stream.on("close", resolve));
const sink = (log, options) => new Writable({ write(chunk, _, done) { log.push(String(chunk)); setImmediate(done); }, ...options });
const upper = () => new Transform({ transform: (chunk, _, done) => done(null, String(chunk).toUpperCase()), flush: (done) => done(null, "!") });
const idle = (options) => new Readable({ read() {}, ...options });

export default [
  () => [new PassThrough() instanceof Writable, new Duplex() instanceof Readable, idle() instanceof Writable, idle() instanceof Stream, Stream.Readable === Readable, idle().readableHighWaterMark, Readable({}).readable],
  async () => { const r = idle(), log = watch(r, "data end close"); r.push("a"); r.push("b"); r.push(null); await closed(r); return [log, r.readableEnded, r.destroyed, r.readable]; },
  () => { const r = idle(); r.push("abc"); r.push("def"); const first = `${r.read(2)}`; r.unshift("X"); return [first, r.read(9), `${r.read(3)}`, r.readableLength, `${r.read()}`]; },
  async () => { const r = idle().setEncoding("utf8"), log = watch(r, "data"); for (const byte of Buffer.from("ñ✓")) r.push(Buffer.of(byte)); r.push(null); await closed(r); return log; },
  async () => { const r = idle(), log = []; r.on("readable", () => log.push(`${r.read()}`)); r.push("a"); await pause(); r.push("b"); await pause(); r.push(null); await closed(r); return log; },
  async () => { let n = 0; const r = new Readable({ objectMode: true, highWaterMark: 3, read() { this.push(n++); } }); r.read(0); await pause(); return [n, r.readableLength]; },
  async () => { const r = idle(), log = watch(r, "pause resume data"); await pause(); r.pause(); r.push("x"); await pause(); log.push(r.isPaused()); r.resume(); await pause(); return log; },
  async () => { const log = [], w = sink(log, { highWaterMark: 3, final(done) { log.push("final"); done(); } }); watch(w, "drain finish close", log); log.push(w.write("ab"), w.write("cd"), w.writableLength); await once(w, "drain"); w.end("e", () => log.push("ended")); await closed(w); return log; },
  async () => { const log = [], w = sink(log, { writev(all, done) { log.push(all.length); done(); } }); w.cork(); w.write("a"); w.write("b"); w.uncork(); w.end(); await closed(w); return log; },
  async () => { const w = sink([]), log = watch(w, "error finish close"); w.end(); w.write("late", (e) => log.push(e.code)); await closed(w); return log; },
  async () => { const w = new Writable({ write: (_, __, done) => done(new Error("full")) }), log = watch(w, "error close"); w.write("a", (e) => log.push(e.message)); w.write("b", (e) => log.push(e.message)); await closed(w); return log; },
  () => sink([]).write(null),
  () => sink([]).write(5),
  () => new Writable().write("a"),
  async () => { const log = [], w = sink(log, { construct(done) { setTimeout(() => { log.push("open"); done(); }); } }); w.end("a"); await closed(w); return log; },
  async () => { let made = 0, lead = 0; const log = [], r = new Readable({ highWaterMark: 2, read() { lead = Math.max(lead, made - log.length); this.push(made++ < 40 ? "x" : null); } }); await once(r.pipe(sink(log, { highWaterMark: 2 })), "finish"); return [log.length, lead < 8]; },
  async () => { const r = idle(), [a, b] = [[], []], second = sink(b); r.pipe(sink(a)); r.pipe(second); r.push("1"); await pause(); r.unpipe(second); r.push("2"); await pause(); return [a, b]; },
  () => text(Readable.from(["a", "b"]).pipe(upper())),
  async () => { const p = new PassThrough({ highWaterMark: 2 }), room = [p.write("a"), p.write("bc"), p.write("d")]; p.end(); return [room, await text(p)]; },
  async () => { const log = []; await promisify(pipeline)(Readable.from("ab"), upper(), sink(log)); return log; },
  () => promises.pipeline([1, 2, 3], async function* (all) { for await (const n of all) yield n * 2; }, async (all) => { let sum = 0; for await (const n of all) sum += n; return sum; }),
  async () => { const r = idle(), w = sink([]); r.push("a"); const e = await promises.pipeline(r, new Transform({ transform: (_, __, done) => done(new Error("bad")) }), w).catch((e) => e); return [e.message, r.destroyed, w.destroyed]; },
  () => { const c = new AbortController(); setTimeout(() => c.abort()); return promises.pipeline(idle(), sink([]), { signal: c.signal }); },
  async () => { const w = sink([]); await promises.pipeline(Readable.from("a"), w, { end: false }); return w.writableEnded; },
  () => { const r = idle(); setTimeout(() => r.destroy()); return promises.finished(r); },
  async () => { const r = Readable.from([]).resume(); await closed(r); return new Promise((resolve) => finished(r, (e) => resolve([e]))); },
  async () => { let left = false; const r = Readable.from((function* () { try { for (;;) yield 1; } finally { left = true; } })()); for await (const _ of r) break; await pause(); return [r.destroyed, left]; },
  () => text(Readable.from((async function* () { yield "a"; throw new RangeError("r"); })())),
  () => Readable.from([1, 2, 3, 4, 5]).filter((n) => n % 2).map(async (n) => n * 10).drop(1).take(5).toArray(),
  async () => [await json(Readable.from(['{"a"', ":1}"])), await buffer(Readable.from([Buffer.of(1), "b"])), await Readable.from([1, 2]).reduce((a, b) => a + b)],
  () => { function Old() { Transform.call(this, { objectMode: true }); } inherits(Old, Transform); Old.prototype._transform = function (n, _, done) { this.push(n + 1); done(); }; return Readable.from([1, 2]).pipe(new Old()).toArray(); },
  async () => { const d = new Duplex({ allowHalfOpen: false, read() { this.push(null); }, write: (_, __, done) => done() }), log = watch(d, "end finish close"); await closed(d.resume()); return log; },
  () => text(Readable.fromWeb(Readable.toWeb(Readable.from([Buffer.from("we"), Buffer.from("b")])))),
  async () => { const log = []; await promises.pipeline(Readable.from(["a", "b"]), Writable.fromWeb(Writable.toWeb(sink(log)))); return log; },
  async () => { const p = new PassThrough({ objectMode: true }); for (let i = 0; i < 500; i++) p.write(i); const first = p.read(); p.unshift(first); return (await p.end().toArray()).every((n, i, all) => n === i && all.length === 500); },
  async () => { const r = idle(); r.push(Buffer.of(0xc3)); r.push(Buffer.of(0xb1, 0x61)); r.setEncoding("utf8"); return [r.readableLength, r.read()]; },
  async () => { class Late extends Transform { _transform(c, _, done) { done(null, c); } _final(done) { this.push("f"); done(); } _flush(done) { done(null, "l"); } } return text(new Late().end("a")); },
];
