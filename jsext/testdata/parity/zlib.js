import { Readable } from "node:stream";
import { buffer, text } from "node:stream/consumers";
import { promisify } from "node:util";
import zlib from "node:zlib";

const sample = "ñ and more, ".repeat(20000);
const packed = zlib.gzipSync(sample);

export default [
  () => [["gzip", "gunzip"], ["deflate", "inflate"], ["deflateRaw", "inflateRaw"], ["gzip", "unzip"], ["deflate", "unzip"]].map(([pack, unpack]) => `${zlib[`${unpack}Sync`](zlib[`${pack}Sync`](sample))}` === sample),
  () => [`${zlib.inflateSync(Buffer.from("789c4b4c4a0600024d0127", "hex"))}`, zlib.gunzipSync(zlib.gzipSync("")), packed.length < 2000, zlib.gzipSync(sample, { level: 0 }).length > sample.length, zlib.crc32("abc")],
  () => `${zlib.gunzipSync(Buffer.concat([zlib.gzipSync("a"), zlib.gzipSync("b"), Buffer.alloc(3)]))}`,
  () => zlib.gunzipSync("plain"),
  () => zlib.gunzipSync(packed.subarray(0, 40)),
  () => `${zlib.gunzipSync(zlib.gzipSync("cut").subarray(0, -4), { finishFlush: zlib.constants.Z_SYNC_FLUSH })}`,
  () => zlib.gunzipSync(Buffer.from(packed).fill(0, packed.length - 8)),
  () => zlib.gunzipSync(packed, { maxOutputLength: 1000 }),
  () => zlib.gzipSync("a", { level: 12 }),
  async () => (await promisify(zlib.gunzip)(await promisify(zlib.gzip)(sample, { level: 1 }))).length,
  () => promisify(zlib.inflate)("plain"),
  async () => (await text(Readable.from([sample, "end"]).pipe(zlib.createGzip()).pipe(zlib.createGunzip()))) === `${sample}end`,
  async () => (await buffer(Readable.from([...packed].map((byte) => Buffer.of(byte))).pipe(zlib.createUnzip()))).length,
  () => text(zlib.createGunzip().end(packed.subarray(0, 40))),
  () => new Promise((resolve) => { const z = zlib.createDeflate(); z.pipe(zlib.createInflate()).once("data", (d) => resolve(`${d}`)); z.write("early"); z.flush(); }),
  async () => { const z = zlib.createGunzip().end(packed); await new Promise((resolve) => setTimeout(resolve, 10)); return z.readableLength < 150000; },
];
