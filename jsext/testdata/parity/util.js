import util, { callbackify, format, inspect, isDeepStrictEqual, parseArgs, promisify, stripVTControlCharacters, styleText, types } from "node:util";
import { isDate } from "node:util/types";

class Point { x = 1; }
const range = (n, each = (i) => i) => Array.from({ length: n }, (_, i) => each(i));
const bare = (error) => Object.assign(error, { stack: `${error.name}: ${error.message}` });
const ring = (n) => { const o = { n }; o.self = [o]; return o; };
const options = { name: { type: "string", short: "n" }, loud: { type: "boolean", short: "l" }, tag: { type: "string", multiple: true, default: ["t"] } };

export default [
  ...[
    [-0, 5n, "it's", "a\n\x01", `'"`, Symbol("s"), null, undefined],
    { "a-b": 1, [Symbol("k")]: 2, get g() { return 1; }, set s(_) {}, f() {}, e: {}, l: [] },
    { a: { b: { c: { d: 1 }, e: [1], f: new Point(), g: {} } } },
    [new Point(), Point, class Sub extends Point {}, async () => {}, function* named() {}, Object.create(null), Object.assign(() => {}, { p: 1 })],
    [new Map([["k", { v: 1 }]]), new Set(), new WeakMap(), new Date(0), /x/g, new Number(1), new String("s")],
    [Buffer.from("hi"), new Uint16Array(2), new ArrayBuffer(2), Buffer.alloc(0)],
    [Promise.resolve(4), new Promise(() => {})],
    Object.assign([1, , , 4], { extra: true }),
    range(7), range(30, (i) => i * i), range(120), range(26, (i) => "abcdefgh".slice(i % 7)), range(8, (i) => ({ i })),
    Object.fromEntries(range(12, (i) => [`key${i}`, i])),
    ...range(6, (i) => ({ text: "x".repeat(50 + i * 2), n: 1 })),
    { long: `${"word ".repeat(20)}\nnext` },
    ring(1),
    { e: Object.assign(bare(new TypeError("bad", { cause: 3 })), { code: "E" }) },
    { [inspect.custom]: (depth) => `custom ${depth}` },
  ].map((value) => () => inspect(value)),
  () => [inspect({ a: { b: { c: { d: { e: 1 } } } } }, { depth: null }), inspect({ b: [1], a: 2 }, { compact: false, sorted: true }), inspect({ a: [1] }, false, 0)],
  () => [inspect({ n: 1, s: "s", u: undefined }, { colors: true }), inspect(range(3), { maxArrayLength: 1 }), inspect("abcd", { maxStringLength: 2 }), inspect({ a: "x".repeat(90) }, { breakLength: Infinity })],
  () => [format("%s %s %s %s", 1n, { a: { b: 1 } }, null, -0), format("%d %i %f %%", "2.5", 2.9, "x"), format("%j %O %c|", ring(), [1], "css"), format("%s"), format(1, "a", [2]), format("%s", { toString: () => "own" })],
  async () => [await promisify((a, done) => done(null, a + 1))(1), await promisify(setTimeout)(1, "v"), await promisify(Object.assign(() => {}, { [promisify.custom]: async () => "c" }))()],
  () => promisify((done) => done(new RangeError("r")))(),
  () => promisify(3),
  () => new Promise((resolve) => callbackify(() => Promise.reject(null))((e) => resolve(e.code))),
  () => [[NaN, NaN], [0, -0], [new Point(), { x: 1 }], [ring(1), ring(1)], [ring(1), ring(2)], [new Set([{}, 1]), new Set([1, {}])], [new Map([[{}, 1]]), new Map([[{}, 2]])], [[, 1], [undefined, 1]], [Buffer.of(1), Uint8Array.of(1)], [new Error("a"), new Error("b")], [new Date(1), new Date(1)], [{ a: undefined }, {}]].map(([a, b]) => isDeepStrictEqual(a, b)),
  () => [types.isPromise(Promise.resolve()), types.isProxy(new Proxy({}, {})), types.isProxy(null), types.isUint8Array(Buffer.of()), types.isTypedArray([]), types.isAsyncFunction(async () => {}), types.isNativeError(new TypeError()), isDate(new Date()), types.isBoxedPrimitive(1)],
  () => [stripVTControlCharacters("\x1b[1;31mred\x1b[0m \x1b]8;;http://a.test\x07link\x1b]8;;\x07"), styleText(["bold", "red"], "x", { validateStream: false })],
  () => styleText("plaid", "x"),
  () => parseArgs({ args: ["-lnAda", "file", "--tag=a", "--tag", "b", "--", "-x"], options, allowPositionals: true, tokens: true }),
  () => [parseArgs({ args: ["--no-loud"], options, allowNegative: true }), parseArgs({ args: ["--any", "--k=v", "p"], strict: false })],
  ...[["--what"], ["--name"], ["--name", "-l"], ["--loud=1"], ["stray"]].map((args) => () => parseArgs({ args, options })),
  () => { class Own extends Error { name = "Named"; } class QuietError extends Error {} return [new Own("m"), new QuietError("m"), Math].map((e) => inspect(e).split("\n")[0]); },
  () => [util.TextEncoder === TextEncoder, util.debuglog("quiet").enabled],
];
