const bytes = (...values) => new Uint8Array(values);
const codes = (text) => [...text].map((c) => c.codePointAt(0));

export default [
  () => [...new TextEncoder().encode("añ\ud800😀")],
  () => [0, 2, 3, 6, 7, 20].map((size) => new TextEncoder().encodeInto("añ😀z", new Uint8Array(size))),
  () => { const d = new TextDecoder(); return [...bytes(0xef, 0xbb, 0xbf, 0xf0, 0x9f, 0x98, 0x80, 0xc3)].map((b) => d.decode(bytes(b), { stream: true })).concat(d.decode()); },
  () => [false, true].map((ignoreBOM) => codes(new TextDecoder("UTF8", { ignoreBOM }).decode(bytes(0xef, 0xbb, 0xbf, 65)))),
  () => codes(new TextDecoder().decode(bytes(0xe2, 0x82, 65, 0xc0, 0x80, 0xed, 0xa0, 0x80, 0xf0, 0x9f))),
  () => new TextDecoder("utf-8", { fatal: true }).decode(bytes(65, 0xff)),
  () => new TextDecoder("utf-8", { fatal: true }).decode(bytes(0xef, 0xbf, 0xbd).buffer),
  () => { const d = new TextDecoder("utf-16le"); return [d.decode(bytes(0xff, 0xfe, 0x3d, 0xd8, 0), { stream: true }), d.decode(bytes(0xde))]; },
  () => ["latin1", "utf-16be", "koi8-r", "cp1251", "iso-8859-2"].map((label) => [new TextDecoder(label).encoding, new TextDecoder(label).decode(bytes(0xe9, 0xb1))]),
  () => new TextDecoder("klingon"),
  () => new TextDecoder().decode("text"),
  () => [btoa("ab\xfe"), atob(" YW I= "), atob("YQ"), atob("")],
  () => btoa("Ω"),
  () => atob("YQ="),
  () => atob("YWJjZ"),
  () => { const a = { list: [1, , 3], set: new Set([{}]), re: /x/gi, n: 5n }; a.self = a; const b = structuredClone(a); return [b.self === b, b !== a, 1 in b.list, b.set.size, `${b.re}`, b.n]; },
  () => { const buffer = new ArrayBuffer(4); const [a, b] = structuredClone([new Uint8Array(buffer, 1, 2), new DataView(buffer)]); a[0] = 7; return [b.getUint8(1), new Uint8Array(buffer)[1], a.length]; },
  () => { const e = structuredClone(new RangeError("far", { cause: { why: 1 } })); return [e instanceof RangeError, e.message, e.cause]; },
  () => { class Point { x = 1; } return [structuredClone(new Point()) instanceof Point, structuredClone(JSON.parse('{"__proto__":{"a":1}}'))]; },
  () => structuredClone({ f() {} }),
  () => structuredClone(new WeakMap()),
  () => { const buffer = new ArrayBuffer(3); return [structuredClone(buffer, { transfer: [buffer] }).byteLength, buffer.byteLength]; },
  () => { const target = new EventTarget(); let seen; target.addEventListener("ping", (e) => { seen = e.detail; }); target.dispatchEvent(new CustomEvent("ping", { detail: [1] })); return [seen, new CustomEvent("x").detail]; },
];
