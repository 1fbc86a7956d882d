import { Buffer as Imported, isAscii, isUtf8 } from "node:buffer";

const encodings = ["utf8", "UTF-8", "hex", "base64", "base64url", "latin1", "ascii", "utf16le"];

export default [
  () => encodings.map((encoding) => Buffer.from([0xfb, 0xff, 0x41, 0x00, 0xc3]).toString(encoding)),
  () => encodings.map((encoding) => [...Buffer.from("4a6b-_ é", encoding)]),
  () => [Buffer.from("\ud800"), Buffer.from([0xf0, 0x9f, 0x98, 0x41]).toString(), Buffer.from("YQ==YQ", "base64"), Buffer.from("abc", "hex")],
  () => [Imported === Buffer, Buffer.isBuffer(new Uint8Array(1)), Buffer.alloc(1) instanceof Uint8Array, new Uint8Array(1).constructor === Uint8Array],
  () => [Buffer.byteLength("🙂é"), Buffer.byteLength("YWI=", "base64"), Buffer.isEncoding("ucs2"), Buffer.isEncoding("x")],
  () => [Buffer.alloc(5, "ab"), Buffer.alloc(2, 257), Buffer.alloc(4).fill("ff", 1, 3, "hex"), Buffer.from(JSON.parse(JSON.stringify(Buffer.from("a"))))],
  () => [Buffer.concat([Buffer.from("ab"), new Uint8Array([1])]), Buffer.concat([Buffer.from("abc")], 2), Buffer.concat([])],
  () => { const whole = Buffer.from("abcd"), part = whole.slice(1, -1); part[0] = 90; return [`${whole}`, Buffer.isBuffer(part), whole.toString("utf8", 2, 3)]; },
  () => { const b = Buffer.alloc(4); return [b.write("a€€"), b.write("€", 2), b.write("ff", 3, "hex"), b]; },
  () => { const b = Buffer.from("abcabc"); return [b.indexOf("c"), b.indexOf("c", 3), b.indexOf(97, -3), b.lastIndexOf("ab"), b.lastIndexOf("ab", 2), b.includes("x")]; },
  () => [Buffer.compare(Buffer.from("a"), Buffer.from("b")), Buffer.from("a").equals(Buffer.from("a")), Buffer.from("abc").copy(Buffer.alloc(3), 1)],
  () => { const b = Buffer.alloc(12).subarray(4); return [b.writeInt16LE(-2), b.writeUInt32BE(7, 2), b.readUint8(1), b.readBigUInt64BE(), b.writeDoubleLE(0.5), b.readDoubleLE()]; },
  () => Buffer.alloc(1).writeUInt8(256),
  () => Buffer.alloc(4).readUInt32LE(1),
  () => Buffer.from(7),
  () => Buffer.from("a", "klingon"),
  () => { const b = Buffer.alloc(8); return [b.writeIntBE(-70000, 1, 3), b.readIntBE(1, 3), b.readUIntLE(0, 6), b.writeBigInt64LE(-2n), b.readInt32LE(4), b.writeFloatBE(1.5), b.readFloatBE()]; },
  () => [Buffer.from("abcd").swap16(), Buffer.from("abcd").swap32(), Buffer.copyBytesFrom(Uint16Array.of(1, 2, 3), 1, 1), Buffer.alloc(8).fill("xyz", 1)],
  () => [isUtf8(Buffer.from("ñ")), isUtf8(Buffer.of(0xc3)), isAscii(Buffer.from("ñ")), Buffer.concat([Buffer.of(1)], 2)],
  () => Buffer.alloc(3).swap16(),
  () => Buffer.alloc(1).readInt16BE(),
  () => Buffer.alloc(8).readUIntBE(0, 7),
  () => Buffer.alloc(1).equals("a"),
  () => Buffer.alloc(1).fill("zz", "hex"),
  () => Buffer.from(new ArrayBuffer(2), 3),
  () => Buffer.byteLength(1),
  () => [new Buffer("6869", "hex"), Buffer.name],
];
