const sleep = (millis) => new Promise((done) => setTimeout(done, millis));

export default [
  async () => {
    const order = [];
    setTimeout((a) => order.push(a), 0, "timer");
    clearTimeout(setTimeout(() => order.push("cleared"), 0));
    clearTimeout(+setTimeout(() => order.push("cleared by number"), 0));
    queueMicrotask(() => order.push("microtask"));
    order.push("now");
    await sleep(5);
    return order;
  },
  () => new Promise((done) => { let n = 0; const timer = setInterval(() => { if (++n === 3) { clearInterval(timer); sleep(9).then(() => done(n)); } }, 1); }),
  () => new Promise((done) => setImmediate(done, "soon")),
  () => { const timer = setTimeout(() => {}, 1); return [timer.hasRef(), timer.unref().hasRef(), timer.ref() === timer]; },
  () => setTimeout("code"),
  () => {
    const controller = new AbortController(), { signal } = controller, heard = [], removed = () => heard.push("removed");
    const either = AbortSignal.any([new AbortController().signal, signal]);
    signal.addEventListener("abort", (event) => heard.push(event.type, event.target === signal, either.aborted), { once: true });
    signal.addEventListener("abort", removed);
    signal.removeEventListener("abort", removed);
    controller.abort("why");
    controller.abort("again");
    return [heard, signal.reason, either.reason, signal instanceof EventTarget];
  },
  () => AbortSignal.abort().throwIfAborted(),
  async () => { const signal = AbortSignal.timeout(1); await sleep(9); return [signal.reason.name, signal.reason.message, signal.reason instanceof DOMException]; },
  () => { const e = new DOMException("gone", "NotFoundError"); return [e.code, `${e}`, e instanceof Error, new DOMException().name]; },
  () => [typeof window, typeof setTimeout, "process" in globalThis, globalThis === global, process.browser, globalThis.Array === Array],
  () => { globalThis.mine = 1; const was = globalThis.Event; globalThis.Event = 2; const seen = [mine, Event]; globalThis.Event = was; return seen; },
  () => [Int16Array.name, Int16Array.BYTES_PER_ELEMENT, [...Int16Array.from([1, 2]).map((n) => -n)], new ArrayBuffer(4).slice(1).byteLength, ArrayBuffer.isView(Int16Array.of()), {} instanceof URL],
  async () => {
    const order = [];
    async function* inner() { try { yield 1; yield 2; } finally { await sleep(1); order.push("inner"); } }
    async function* outer() { try { yield* inner(); order.push("unreachable"); } finally { await 0; order.push("outer"); } }
    for (const make of [inner, outer]) for await (const n of make()) { order.push(n); break; }
    return order;
  },
  () => { const ring = [1]; ring.push(ring); return [ring.join(), "ab".repeat(2), "7".padStart(3, "0"), [[1, [2]]].flat(Infinity), JSON.parse('["\\"["]')]; },
];
