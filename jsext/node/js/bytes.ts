import { Buffer } from "./buffer.ts";
import { coded, wrongType } from "./errors.ts";

export type Data = string | ArrayBufferView | ArrayBuffer;

/** Returns an encoding's usual name, or undefined if there is no such encoding. */
export function encodingName(encoding: unknown): string | undefined {
  const name = String(encoding).toLowerCase();
  if (name === "utf8" || name === "utf-8") return "utf8";
  if (name === "binary") return "latin1";
  if (["utf-16le", "ucs2", "ucs-2"].includes(name)) return "utf16le";
  return ["hex", "base64", "base64url", "ascii", "latin1", "utf16le"].includes(name) ? name : undefined;
}

export function canonical(encoding?: string | null): string {
  const name = encoding ? encodingName(encoding) : "utf8";
  if (!name) throw coded(TypeError, "ERR_UNKNOWN_ENCODING", `Unknown encoding: ${encoding}`);
  return name;
}

/** Encodes text, and views anything else as a Buffer without copying it. */
export function bytesOf(data: Data, encoding?: string | null, name = "data"): Buffer {
  if (data instanceof Buffer) return data;
  if (typeof data === "string") return Buffer.from(data, encoding === "buffer" ? "utf8" : encoding);
  if (ArrayBuffer.isView(data)) return Buffer.from(data.buffer, data.byteOffset, data.byteLength);
  if (data instanceof ArrayBuffer) return Buffer.from(data);
  throw wrongType(name, "of type string or an instance of Buffer, TypedArray, or DataView", data);
}
