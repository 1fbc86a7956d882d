const frames = (e) => e.stack.split("\n").slice(1).map((line) => /^ {4}at (\S+) \(.*\.js:\d+:\d+\)$/.exec(line)?.[1]);
const re = (source, flags) => new RegExp(source, flags);

export default [
  () => { function maker() { return new TypeError("bad"); } const e = maker(); return [e.stack.split("\n")[0], frames(e)[0], Object.keys(e), e instanceof Error, e.constructor === TypeError]; },
  () => { class Mine extends Error { constructor() { super("m"); } } function raise() { return new Mine(); } return [frames(raise()).includes("raise"), raise() instanceof Mine]; },
  () => { const o = { name: "N", message: "m" }; function inner() { Error.captureStackTrace(o, inner); } function outer() { inner(); } outer(); return [o.stack.split("\n")[0], frames(o)[0]]; },
  () => { const before = Error.prepareStackTrace; Error.prepareStackTrace = (_, sites) => sites; const [site] = new Error().stack; Error.prepareStackTrace = before; return [site.getFileName().endsWith(".js"), site.getLineNumber()]; },
  () => { try { null.x; } catch (e) { return [e instanceof TypeError, Object.getPrototypeOf(TypeError) === Error, Error("called").message]; } },
  () => { class Late extends Error { #name = "Late"; get name() { return this.#name; } } const e = new Late("m"); const heading = e.stack.split("\n")[0]; e.stack = "mine"; return [heading, e.stack, Object.keys(e)]; },
  () => { const e = new Error("first"); e.message = "second"; const before = e.stack; e.message = "third"; return [before.split("\n")[0], e.stack === before]; },
  async () => [await Array.fromAsync([Promise.resolve(1), 2], async (x, i) => x + i), await Array.fromAsync({ length: 1, 0: "a" })],
  () => [typeof Symbol.dispose, typeof Symbol.asyncDispose, typeof WebGLProgram],
  () => [Object.groupBy([1, 2, 3], (x) => x % 2), [...Map.groupBy([1, 2], (x) => x > 1)], Object.keys(Promise.withResolvers())],
  () => [[...new Set([1, 2]).symmetricDifference(new Set([2, 3]))], [1, 2, 3].values().drop(1).map((x) => x * 2).toArray(), "\ud800".isWellFormed()],
  () => { const o = {}; const registry = new FinalizationRegistry(() => {}); registry.register(o, 1, o); return [new WeakRef(o).deref() === o, registry.unregister(o), registry.unregister(o)]; },
  () => new WeakRef(1),
  () => { const m = /(?<word>b+)(x)?(c)/d.exec("😀abbc"); return [m.indices, m.indices.groups, /a/dg.flags, /a/d instanceof RegExp]; },
  () => [..."😀a😀a".matchAll(/(.)a/dgu)].map((m) => m.indices),
  () => ["aBé1".match(/[\p{L}--[a-z]]/gv), "abc123".match(/[\w&&[^\d]&&[b-z]]+/v)[0], "abx-".match(/[\q{ab|a}x\-]/gv), "a,b".split(/[,]/v), `${/[a]/v}`],
  () => ["👩‍🚀", "🇳🇴", "👋🏿", "#️⃣", "❤️", "❤", "1", "ab"].map((text) => /^\p{RGI_Emoji}$/v.test(text)),
  () => [/^[\p{Default_Ignorable_Code_Point}\p{Control}\p{Mark}\p{Surrogate}]+$/v.test("\u200d\u0301"), /\p{Script=Han}/v.test("字")],
  () => re("a", "uv"),
  () => [RegExp("a", "g").flags, re(/b/i).flags, /c/.constructor === RegExp, "a1b".split(re("\\d"))],
  () => { const a = [1]; a.push(a); return [`${a}`, a.join.name, Array(3).fill(0), Object.setPrototypeOf({}, new Proxy({ x: 1 }, {})).x]; },
  () => { const kept = []; const P = new Proxy(function named() {}, { apply: (_, self, args) => kept.push(args), construct: (_, args, made) => (kept.push(args), { own: made === P }) }); P(1, 2); const made = new P(3, 4); P(5, 6); return [kept, made, P.name, typeof P]; },
  () => { const kept = [], handler = Object.freeze({ apply(_, self, args) { kept.push(args, this === handler); } }); const { proxy } = Proxy.revocable(() => {}, handler); proxy(1, 2); proxy(3, 4); return [kept, typeof Function.prototype.toString.call(proxy)]; },
];
