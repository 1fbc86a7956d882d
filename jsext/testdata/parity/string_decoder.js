import { StringDecoder } from "node:string_decoder";

const byByte = (encoding, bytes) => { const d = new StringDecoder(encoding); return [...[...bytes].map((b) => d.write(Buffer.of(b))), d.end()]; };

export default [
  () => byByte("utf-8", Buffer.from("añ✓🙂")),
  () => byByte(undefined, [0xe2, 0x9c, 0x41, 0xff, 0xf0, 0x9f]),
  () => { const d = new StringDecoder("ucs2"), bytes = Buffer.from("a🙂b", "utf16le"); return [d.write(bytes.subarray(0, 4)), d.write(bytes.subarray(4, 7)), d.end(bytes.subarray(7))]; },
  () => ["base64", "base64url", "hex", "latin1"].map((encoding) => byByte(encoding, [251, 255, 1, 2])),
  () => new StringDecoder("morse"),
  () => new StringDecoder().write(1),
];
