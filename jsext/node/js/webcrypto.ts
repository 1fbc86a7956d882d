import { bytesOf, type Data } from "./bytes.ts";
import { createHash } from "./crypto-hash.ts";

declare const native: { fill(bytes: Uint8Array): void; complete(object: object, label: string): void };

export function fill<T extends Uint8Array>(bytes: T): T {
  native.fill(bytes);
  return bytes;
}

function randomUUID(): string {
  const bytes = fill(new Uint8Array(16));
  bytes[6] = (bytes[6] & 0x0f) | 0x40; // the version
  bytes[8] = (bytes[8] & 0x3f) | 0x80; // the variant
  let text = "";
  for (let i = 0; i < 16; i++)
    text += (i >= 4 && i <= 10 && i % 2 === 0 ? "-" : "") + (bytes[i] + 256).toString(16).slice(1);
  return text;
}

function getRandomValues<T extends ArrayBufferView>(array: T): T {
  if (!/(Int|Uint)\w+Array/.test(Object.prototype.toString.call(array))) {
    throw new DOMException("The data argument must be an integer-type TypedArray", "TypeMismatchError");
  }
  if (array.byteLength > 65536)
    throw new DOMException("The requested length exceeds 65,536 bytes", "QuotaExceededError");
  fill(new Uint8Array(array.buffer, array.byteOffset, array.byteLength));
  return array;
}

const subtle = {
  async digest(algorithm: string | { name: string }, data: Exclude<Data, string>): Promise<ArrayBufferLike> {
    const name = typeof algorithm === "string" ? algorithm : algorithm.name;
    if (!/^SHA-(1|256|384|512)$/i.test(name))
      throw new DOMException("Unrecognized algorithm name", "NotSupportedError");
    return (createHash(name).update(bytesOf(data)).digest() as Uint8Array).buffer;
  },
};
native.complete(subtle, "crypto.subtle");

export const crypto = { subtle, randomUUID, getRandomValues };
