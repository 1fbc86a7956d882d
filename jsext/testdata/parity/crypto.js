import node, { createCipheriv, createDecipheriv, createHash, createHmac, hkdfSync, pbkdf2, pbkdf2Sync, randomBytes, randomInt, scryptSync, timingSafeEqual } from "node:crypto";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { promisify } from "node:util";

const key = Buffer.alloc(32, "key"), iv = Buffer.alloc(16, "iv");
const parts = (cipher, ...pieces) => [...pieces.map((piece) => cipher.update(piece)), cipher.final()].map((b) => b.toString("hex"));
const sealed = (nonce) => { const c = createCipheriv("aes-256-gcm", key, nonce).setAAD(Buffer.from("head")); return [parts(c, "short", "and then more than a block").join(""), c.getAuthTag()]; };
const open = (nonce, [body, tag]) => { const d = createDecipheriv("aes-256-gcm", key, nonce).setAAD(Buffer.from("head")).setAuthTag(tag); return d.update(body, "hex", "utf8") + d.final("utf8"); };

export default [
  () => ["md5", "SHA1", "sha224", "sha-256", "sha384", "sha512", "sha512-256", "sha3-256"].map((name) => createHash(name).update("ñ").update("00", "hex").update(Uint16Array.of(9)).digest("base64url")),
  () => { const h = createHash("md5").update("a"), copy = h.copy(); return [h.update("b").digest(), copy.digest("hex"), node.hash("sha1", "")]; },
  () => { const h = createHash("md5"); h.digest(); h.update("a"); },
  () => createHash("md5").update(1),
  () => [createHmac("sha256", key).update("m").digest("hex"), createHmac("md5", "").digest("hex")],
  () => createHash("nothing"),
  () => createHmac("nothing", key),
  async () => { const h = createHash("sha1"); await pipeline(Readable.from(["a", "b"]), h); return h.digest("hex"); },
  () => createHash("sha1").setEncoding("hex").end("ab").read(),
  async () => [pbkdf2Sync("p", "s", 10, 8, "sha1"), await promisify(pbkdf2)("p", "s", 10, 40, "sha256"), scryptSync("p", "s", 8, { N: 16 }), Buffer.from(hkdfSync("sha256", "k", "s", "i", 8))],
  () => pbkdf2Sync("p", "s", 0, 8, "sha1"),
  () => ["aes-256-cbc", "aes-256-ctr"].map((name) => parts(createCipheriv(name, key, iv), "ten bytes.", "ten bytes.")),
  () => parts(createDecipheriv("aes-256-cbc", key, iv), Buffer.from(parts(createCipheriv("aes-256-cbc", key, iv), "exactly 16 bytes").join(""), "hex")),
  () => parts(createDecipheriv("aes-256-cbc", key, iv), iv),
  () => parts(createDecipheriv("aes-256-cbc", key, iv), "odd"),
  () => [iv, iv.subarray(4)].map((nonce) => [sealed(nonce), open(nonce, sealed(nonce))]),
  () => open(iv, [sealed(iv)[0], iv]),
  () => parts(createDecipheriv("aes-256-gcm", key, iv), "no tag"),
  () => createCipheriv("aes-128-cbc", key, iv),
  () => createCipheriv("aes-256-cbc", key, "short"),
  async () => Buffer.concat(await Readable.from(["a", "b"]).pipe(createCipheriv("aes-256-cbc", key, iv)).toArray()),
  () => [timingSafeEqual(key, key), timingSafeEqual(iv, key.subarray(16))],
  () => timingSafeEqual(key, iv),
  async () => [randomBytes(16).equals(randomBytes(16)), (await promisify(randomBytes)(3)).length, randomInt(5, 6), node.randomFillSync(Buffer.alloc(20), 2, 16).readUInt16LE(18), randomBytes(0)],
  () => randomInt(3, 3),
  () => [/^[\da-f]{8}-[\da-f]{4}-4[\da-f]{3}-[89ab][\da-f]{3}-[\da-f]{12}$/.test(node.randomUUID()), crypto.getRandomValues(new Uint32Array(4)).some(Boolean), node.webcrypto === crypto],
  async () => Buffer.from(await crypto.subtle.digest({ name: "SHA-256" }, key)).toString("hex"),
  () => { try { crypto.getRandomValues(new Float32Array(1)); } catch (e) { return e.name; } },
  () => scryptSync("p", "s", 8, { N: 2 ** 24 }),
];
