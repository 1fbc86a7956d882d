// What older and lower-level packages rely on.
import fs from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";
import threads from "node:worker_threads";

let count = 0;
const load = (source) => {
  const name = `./old${count++}.cjs`;
  fs.writeFileSync(name, source);
  return createRequire(path.resolve("main.js"))(name);
};
const cells = (Kind = Int32Array) => new Kind(new SharedArrayBuffer(16));

export default [
  () => load("undeclared = 3; module.exports = globalThis.undeclared"),
  () => load("'use strict'; alsoUndeclared = 3"),
  () => load("module.exports = (function () { return this === globalThis })()"),
  () => load("// A licence.\n'use strict'; module.exports = (function () { return typeof this })()"),
  () => load("module.exports = (function (a) { arguments[0] = 2; return a })(1)"),
  () => load("var frozen = Object.freeze({ a: 1 }); frozen.a = 2; 'text'.b = 1; module.exports = frozen"),
  () => load("class A { static f() { inClass = 1 } }; A.f()"),
  () => load("module.exports = [require('./old0.cjs'), require('path').sep]"),
  () => {
    Object.freeze({ a: 1 }).a = 2;
  },
  () => [Buffer("hé").toString("hex"), Buffer([1, 2]), Buffer(2), new Buffer("6869", "hex").toString()],
  () => [Buffer.name, Buffer(1) instanceof Buffer, Buffer.from("ab").subarray(1).constructor === Buffer],
  () => new Buffer[Symbol.species](Uint8Array.of(104, 105).buffer, 1, 1).toString(),
  () => [typeof MessagePort, {} instanceof MessagePort],
  () => new MessagePort(),
  () => [threads.isMainThread, threads.threadId, threads.parentPort, threads.workerData],
  () => {
    const marked = {};
    threads.markAsUncloneable(marked);
    return structuredClone([marked]);
  },
  () => [cells().buffer.byteLength, String(cells().buffer), SharedArrayBuffer.name],
  () => Object.getOwnPropertyDescriptor(SharedArrayBuffer.prototype, "byteLength").get.call(new ArrayBuffer(1)),
  () => {
    const start = Date.now();
    return [Atomics.wait(cells(), 0, 0, 20), Date.now() - start >= 19, Atomics.wait(cells(), 0, 1), Atomics.notify(cells(), 0)];
  },
  () => Atomics.wait(new Int32Array(1), 0, 0, 1),
  () => Atomics.load(cells(), 4),
  () => Atomics.load(cells(Float32Array), 0),
  () => {
    const bytes = cells(Uint8Array);
    return ["store", "add", "sub", "and", "or", "xor", "exchange", "load"].map((name, i) => Atomics[name](bytes, 1, 250 + i * 3));
  },
  () => {
    const wide = cells(BigInt64Array);
    return [Atomics.compareExchange(wide, 0, 0n, 5n), Atomics.compareExchange(wide, 0, 0n, 7n), Atomics.add(wide, 0, 1n), wide[0]];
  },
];
