import { numberMethod } from "./buffer-numbers.ts";
import { coded, inRange, invalidValue, wrongType } from "./errors.ts";

declare const native: {
  encode(text: string, encoding: string): ArrayBuffer;
  decode(bytes: Uint8Array, encoding: string): string;
  byteLength(text: string, encoding: string): number;
  isUtf8(bytes: Uint8Array): boolean;
  isAscii(bytes: Uint8Array): boolean;
  compare(a: Uint8Array, b: Uint8Array): number;
  /** The part may be one byte. A negative start counts from the end. */
  indexOf(bytes: Uint8Array, part: Uint8Array | number, start: number): number;
  lastIndexOf(bytes: Uint8Array, part: Uint8Array): number;
};

export const kMaxLength = 2 ** 31 - 1;
export const constants = { MAX_LENGTH: kMaxLength, MAX_STRING_LENGTH: 2 ** 29 - 24 };

/** Returns an encoding's usual name, or undefined if there is no such encoding. */
export function encodingName(encoding: unknown): string | undefined {
  const name = String(encoding).toLowerCase();
  if (name === "utf8" || name === "utf-8") return "utf8";
  if (name === "binary") return "latin1";
  if (["utf-16le", "ucs2", "ucs-2"].includes(name)) return "utf16le";
  return ["hex", "base64", "base64url", "ascii", "latin1", "utf16le"].includes(name) ? name : undefined;
}

export function canonical(encoding?: string | null): string {
  if (!encoding || encoding === "utf8") return "utf8";
  const name = encodingName(encoding);
  if (!name) throw coded(TypeError, "ERR_UNKNOWN_ENCODING", `Unknown encoding: ${encoding}`);
  return name;
}

type Pattern = string | number | Uint8Array;
type Source = string | ArrayBufferLike | ArrayLike<number> | { type: "Buffer"; data: number[] };

function bytesOf(pattern: Pattern, encoding?: string): Uint8Array {
  if (typeof pattern === "string") return Buffer.from(pattern, encoding);
  return pattern instanceof Uint8Array ? pattern : Uint8Array.of(pattern);
}

function checked(name: string, bytes: Uint8Array): Uint8Array {
  if (bytes instanceof Uint8Array) return bytes;
  throw wrongType(name, "an instance of Buffer or Uint8Array", bytes);
}

/** Uint8Array, less the members whose types Buffer changes. */
const Bytes: new (
  source: number | ArrayBufferLike | ArrayLike<number>,
  offset?: number,
  length?: number,
) => Uint8Array = Uint8Array as never;

class Buffer extends Bytes {
  static poolSize = 8192;

  constructor(source: Exclude<Source, { type: "Buffer" }> | number, offset?: number | string, length?: number) {
    if (typeof source === "string") super(native.encode(source, canonical(offset as string)));
    else super(source, offset as number, length);
  }

  static from(source: Source, encodingOrOffset?: string | number | null, length?: number): Buffer {
    if (typeof source === "string") return new Buffer(source, encodingOrOffset as string);
    if (source instanceof ArrayBuffer) {
      const offset = Number(encodingOrOffset) || 0;
      if (offset + (length ?? 0) <= source.byteLength) return new Buffer(source, offset, length);
      throw coded(RangeError, "ERR_BUFFER_OUT_OF_BOUNDS", "Attempt to access memory outside buffer bounds");
    }
    if (typeof source === "object" && source !== null) {
      if (source instanceof String) return Buffer.from(String(source), encodingOrOffset);
      if ("length" in source) return new Buffer(source);
      if ("data" in source && source.type === "Buffer") return new Buffer(source.data);
    }
    throw wrongType("first", "of type string or an instance of Buffer, ArrayBuffer, or Array", source);
  }

  static alloc(size: number, fill?: Pattern, encoding?: string): Buffer {
    const buffer = new Buffer(inRange("size", typeof size === "number" ? Math.trunc(size) : size, kMaxLength));
    return fill === undefined ? buffer : buffer.fill(fill, 0, buffer.length, encoding);
  }

  static allocUnsafe(size: number): Buffer {
    return Buffer.alloc(size);
  }

  static allocUnsafeSlow(size: number): Buffer {
    return Buffer.alloc(size);
  }

  static copyBytesFrom(view: Uint8Array, offset = 0, length = view.length): Buffer {
    return new Buffer(Uint8Array.prototype.slice.call(view, offset, offset + length).buffer);
  }

  static concat(parts: readonly Uint8Array[], length?: number): Buffer {
    if (!Array.isArray(parts)) throw wrongType("list", "an instance of Array", parts);
    const total = parts.reduce((sum, part) => sum + checked("list", part).length, 0);
    const joined = Buffer.alloc(length ?? total);
    const size = joined.length;
    for (let i = 0, offset = 0; i < parts.length && offset < size; offset += parts[i++].length) {
      joined.set(total > size ? parts[i].subarray(0, size - offset) : parts[i], offset);
    }
    return joined;
  }

  static byteLength(value: string | ArrayBufferView | ArrayBuffer, encoding?: string): number {
    if (typeof value === "string") return native.byteLength(value, (encoding && encodingName(encoding)) || "utf8");
    if (ArrayBuffer.isView(value) || value instanceof ArrayBuffer) return value.byteLength;
    throw wrongType("string", "of type string or an instance of Buffer or ArrayBuffer", value);
  }

  static isBuffer(value: unknown): value is Buffer {
    return value instanceof Buffer;
  }

  static isEncoding(encoding: unknown): boolean {
    return typeof encoding === "string" && encodingName(encoding) !== undefined;
  }

  static compare(a: Uint8Array, b: Uint8Array): number {
    return native.compare(checked("buf1", a), checked("buf2", b));
  }

  override toString(encoding?: string, start = 0, end = this.length): string {
    const whole = start === 0 && end === this.length;
    return native.decode(whole ? this : this.subarray(Math.max(start, 0), Math.max(end, 0)), canonical(encoding));
  }

  override toLocaleString(): string {
    return this.toString();
  }

  swap16(): this {
    return swap(this, 2);
  }

  swap32(): this {
    return swap(this, 4);
  }

  swap64(): this {
    return swap(this, 8);
  }

  toJSON(): { type: "Buffer"; data: number[] } {
    return { type: "Buffer", data: Array.from(this) };
  }

  /** Shares memory, unlike Uint8Array's. */
  override slice(start?: number, end?: number): Buffer & Uint8Array<ArrayBuffer> {
    return this.subarray(start, end) as never;
  }

  equals(other: Uint8Array): boolean {
    return this.compare(other) === 0;
  }

  compare(other: Uint8Array, otherStart?: number, otherEnd?: number, start?: number, end?: number): number {
    return native.compare(this.subarray(start, end), checked("target", other).subarray(otherStart, otherEnd));
  }

  copy(target: Uint8Array, targetStart = 0, start = 0, end = this.length): number {
    const room = Math.max(checked("target", target).length - inRange("targetStart", targetStart, kMaxLength), 0);
    const part = this.subarray(inRange("sourceStart", start, this.length), end).subarray(0, room);
    if (part.length > 0) target.set(part, targetStart);
    return part.length;
  }

  write(text: string, ...rest: (number | string | undefined)[]): number {
    if (typeof text !== "string") throw wrongType("string", "of type string", text);
    const { offset, limit = this.length, encoding } = placement(rest);
    const bytes = Buffer.from(text, encoding);
    let length = Math.min(bytes.length, limit, this.length - inRange("offset", offset ?? 0, this.length));
    // No character is written in part.
    if (encoding === "utf8") while (length > 0 && (bytes[length] & 0xc0) === 0x80) length--;
    if (encoding === "utf16le") length -= length % 2;
    return bytes.copy(this, offset, 0, length);
  }

  override fill(pattern: Pattern, ...rest: (number | string | undefined)[]): this {
    const { offset = 0, limit = this.length, encoding } = placement(rest);
    const bytes = bytesOf(pattern, encoding);
    const part = this.subarray(inRange("offset", offset, kMaxLength), inRange("end", limit, this.length));
    if (bytes.length === 0 && pattern !== "") throw invalidValue("value", pattern);
    if (bytes.length <= 1) return super.fill(bytes[0] ?? 0, offset, limit);
    part.set(bytes.subarray(0, part.length));
    for (let done = bytes.length; done < part.length; done *= 2) part.copyWithin(done, 0, done);
    return this;
  }

  override indexOf(pattern: Pattern, ...rest: (number | string | undefined)[]): number {
    const { offset = 0, encoding } = placement(rest);
    return native.indexOf(this, typeof pattern === "number" ? pattern : bytesOf(pattern, encoding), offset);
  }

  override lastIndexOf(pattern: Pattern, ...rest: (number | string | undefined)[]): number {
    const { offset = this.length, encoding } = placement(rest);
    const bytes = bytesOf(pattern, encoding);
    const start = offset < 0 ? this.length + offset : offset;
    return start < 0 ? -1 : native.lastIndexOf(this.subarray(0, start + bytes.length), bytes);
  }

  override includes(pattern: Pattern, ...rest: (number | string | undefined)[]): boolean {
    return this.indexOf(pattern, ...rest) >= 0;
  }
}

/** Reads the arguments [offset[, limit]][, encoding]. */
function placement(args: unknown[]): { offset?: number; limit?: number; encoding: string } {
  const number = (at: number) => (typeof args[at] === "number" ? args[at] : undefined);
  const encoding = typeof args[0] === "string" ? args[0] : typeof args[1] === "string" ? args[1] : args[2];
  return { offset: number(0), limit: number(1), encoding: canonical(typeof encoding === "string" ? encoding : "") };
}

function swap<T extends Uint8Array>(bytes: T, size: number): T {
  if (bytes.length % size !== 0) {
    throw coded(RangeError, "ERR_INVALID_BUFFER_SIZE", `Buffer size must be a multiple of ${size * 8}-bits`);
  }
  for (let at = 0; at < bytes.length; at += size) bytes.subarray(at, at + size).reverse();
  return bytes;
}

// Most scripts use none of the number methods, so each is made by its first call.
const methods = Buffer.prototype as unknown as Record<string, (...args: never[]) => unknown>;
function addNumberMethod(name: string): void {
  let method: (typeof methods)[string] | undefined;
  methods[name] = function (this: Buffer, ...args) {
    method ??= numberMethod(name);
    return method.apply(this, args);
  };
}
const NUMBER_TYPES = "Int UInt Uint Int16 UInt16 Uint16 Int32 UInt32 Uint32 BigInt64 BigUInt64 BigUint64 Float Double";
["read", "write"].forEach((verb) => {
  ["Int8", "UInt8", "Uint8"].forEach((type) => void addNumberMethod(verb + type));
  NUMBER_TYPES.split(" ").forEach((type) => {
    addNumberMethod(`${verb}${type}LE`);
    addNumberMethod(`${verb}${type}BE`);
  });
});

/** The class as scripts see it, which older packages call without new. */
const PublicBuffer = function (...args: unknown[]) {
  return Reflect.construct(Buffer, args, new.target ?? Buffer);
} as unknown as typeof Buffer;
type PublicBuffer = Buffer;
// Packages such as safer-buffer copy these by enumeration.
const STATICS =
  "poolSize from alloc allocUnsafe allocUnsafeSlow copyBytesFrom concat byteLength isBuffer isEncoding compare";
STATICS.split(" ").forEach((name) => void Reflect.set(PublicBuffer, name, Reflect.get(Buffer, name)));
Object.defineProperties(Object.setPrototypeOf(PublicBuffer, Uint8Array), {
  name: { value: "Buffer" },
  prototype: { value: Buffer.prototype },
  [Symbol.species]: { value: Buffer },
});
Buffer.prototype.constructor = PublicBuffer;

export { PublicBuffer as Buffer };

const viewOf = (data: Uint8Array | ArrayBuffer) =>
  data instanceof ArrayBuffer ? new Buffer(data) : checked("input", data);
const web = globalThis as unknown as Record<string, unknown>;

export default {
  Buffer: PublicBuffer,
  kMaxLength,
  kStringMaxLength: constants.MAX_STRING_LENGTH,
  INSPECT_MAX_BYTES: 50,
  constants,
  isUtf8: (data: Uint8Array | ArrayBuffer): boolean => native.isUtf8(viewOf(data)),
  isAscii: (data: Uint8Array | ArrayBuffer): boolean => native.isAscii(viewOf(data)),
  get atob() {
    return web.atob;
  },
  get btoa() {
    return web.btoa;
  },
  get Blob() {
    return web.Blob;
  },
  get File() {
    return web.File;
  },
};
