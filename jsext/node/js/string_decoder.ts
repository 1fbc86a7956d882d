import { Buffer, canonical } from "./buffer.ts";
import { bytesOf } from "./bytes.ts";
import { callable } from "./callable.ts";

/** Counts the bytes at the end that may be the start of a character. */
function unfinished(bytes: Uint8Array, encoding: string): number {
  const { length } = bytes;
  if (encoding.startsWith("base64")) return length % 3;
  if (encoding === "utf16le") return (length % 2) + ((bytes[length - (length % 2) - 1] & 0xfc) === 0xd8 ? 2 : 0);
  if (encoding !== "utf8") return 0;
  for (let have = 1; have <= Math.min(3, length); have++) {
    const byte = bytes[length - have];
    const need = Math.clz32(~(byte << 24)); // the leading ones
    if (need !== 1) return need > have && need <= 4 ? have : 0;
  }
  return 0;
}

class Decoder {
  declare encoding: string;
  declare held: Buffer | undefined;

  write(chunk: string | ArrayBufferView): string {
    if (typeof chunk === "string") return chunk;
    const bytes = this.held ? Buffer.concat([this.held, bytesOf(chunk)]) : bytesOf(chunk);
    const whole = bytes.length - unfinished(bytes, this.encoding);
    this.held = whole < bytes.length ? Buffer.from(bytes.subarray(whole)) : undefined;
    return bytes.toString(this.encoding, 0, whole);
  }

  end(chunk?: string | ArrayBufferView): string {
    const text = (chunk === undefined ? "" : this.write(chunk)) + (this.held?.toString(this.encoding) ?? "");
    this.held = undefined;
    return text;
  }
}

export type StringDecoder = Decoder;
export const StringDecoder = callable("StringDecoder", Decoder, (self, encoding?: string | null) => {
  self.encoding = canonical(encoding);
});
