import { once } from "node:events";
import fs from "node:fs";
import fsp from "node:fs/promises";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";

const called = (run, ...args) => new Promise((done) => run(...args, (e, ...results) => done([e?.code ?? e, ...results])));

export default [
  async () => [await fsp.writeFile("poem", "one\ntwo\n"), await fsp.appendFile(Buffer.from("poem"), "three"), await fsp.readFile(pathToFileURL("poem"), "utf8"), fs.promises === fsp],
  () => fsp.stat("gone"),
  () => fsp.readFile({}),
  () => fs.readFile("poem"),
  () => called(fs.readFile, "poem", { signal: AbortSignal.abort() }),
  async () => [await called(fs.mkdir, "a"), await called(fs.mkdir, "a"), await called(fs.readdir, "a"), await promisify(fs.exists)("a")],
  async () => { const fd = fs.openSync("poem"); return [await called(fs.read, fd, Buffer.alloc(3), 0, 3, 4), await promisify(fs.read)(fd, Buffer.alloc(1), 0, 1, 0), await called(fs.close, fd)]; },
  async () => {
    const file = await fsp.open("held", "w+");
    const seen = [await file.write("abcdef"), await file.truncate(4), (await file.stat()).size, await file.read(Buffer.alloc(2), 0, 2, 1), await file.sync()];
    await file.close();
    return [...seen, file.fd, await file.stat().catch((e) => e.code)];
  },
  async () => { const lines = []; for await (const line of (await fsp.open("poem")).readLines()) lines.push(line); return lines; },
  async () => [await fsp.writeFile("a/parts", Readable.from(["x", "y"])), await fsp.readFile("a/parts", "utf8")],
  async () => [await fsp.cp("a", "skipped", { recursive: true, filter: async () => false }), fs.existsSync("skipped"), await fsp.cp("a", "b", { recursive: true }), await fsp.readdir("b")],
  async () => { const names = []; for await (const entry of await fsp.opendir("b")) names.push([entry.name, entry.isFile()]); return names; },
  async () => (await Promise.all(Array.from({ length: 1500 }, () => fsp.readFile("poem")))).length,
  async () => { const stats = await fsp.stat("poem", { bigint: true }); return [stats.size, typeof stats.mtimeNs, stats.isFile()]; },
  async () => { const parts = []; for await (const part of fs.createReadStream("poem", { start: 1, end: 5, highWaterMark: 2, encoding: "utf8" })) parts.push(part); return parts; },
  async () => { const out = fs.createWriteStream("copy"); await pipeline(fs.createReadStream("poem"), out); return [out.bytesWritten, fs.readFileSync("copy", "utf8")]; },
  async () => { const seen = [], out = fs.createWriteStream("copy", { flags: "a" }); for (const name of ["open", "ready", "finish"]) out.on(name, () => seen.push(name)); out.end("!"); await once(out, "close"); return seen; },
  () => once(fs.createReadStream("gone"), "data"),
  async () => { const watcher = fs.watch("b"); fs.writeFileSync("b/new", ""); const first = await once(watcher, "change"); watcher.close(); return first; },
  () => fs.watch("gone"),
  async () => { const size = await new Promise((done) => fs.watchFile("later", { interval: 5 }, (now) => (now.size ? done(now.size) : fs.writeFileSync("later", "12")))); fs.unwatchFile("later"); return size; },
  async () => [await fsp.rm("b", { recursive: true }), await fsp.access("b").catch((e) => e.code)],
  async () => { const out = fs.createWriteStream("many", { start: 0 }); for (let i = 0; i < 500; i++) out.write(`${i},`); await new Promise((done) => out.end(done)); return [out.bytesWritten, fs.readFileSync("many", "utf8").slice(-12)]; },
];
