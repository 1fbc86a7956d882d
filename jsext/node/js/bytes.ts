import { Buffer } from "./buffer.ts";
import { wrongType } from "./errors.ts";

export type Data = string | ArrayBufferView | ArrayBuffer;

/** Encodes text, and views anything else as a Buffer without copying it. */
export function bytesOf(data: Data, encoding?: string | null, name = "data"): Buffer {
  if (data instanceof Buffer) return data;
  if (typeof data === "string") return Buffer.from(data, encoding === "buffer" ? "utf8" : encoding);
  if (ArrayBuffer.isView(data)) return Buffer.from(data.buffer, data.byteOffset, data.byteLength);
  if (data instanceof ArrayBuffer) return Buffer.from(data);
  throw wrongType(name, "of type string or an instance of Buffer, TypedArray, or DataView", data);
}
