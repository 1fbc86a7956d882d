import { coded, inRange, outOfRange, wrongType } from "./errors.ts";

declare const native: {
  encode(text: string, encoding: string): ArrayBuffer;
  decode(bytes: Uint8Array, encoding: string): string;
  compare(a: Uint8Array, b: Uint8Array): number;
  indexOf(bytes: Uint8Array, part: Uint8Array): number;
  lastIndexOf(bytes: Uint8Array, part: Uint8Array): number;
};

export const kMaxLength = 2 ** 31 - 1;
export const constants = { MAX_LENGTH: kMaxLength, MAX_STRING_LENGTH: 2 ** 29 - 24 };

const ENCODINGS = new Map([
  ...["utf8", "hex", "base64", "base64url", "ascii", "latin1", "utf16le"].map((name) => [name, name] as const),
  ["utf-8", "utf8"],
  ["binary", "latin1"],
  ["utf-16le", "utf16le"],
  ["ucs2", "utf16le"],
  ["ucs-2", "utf16le"],
]);

function canonical(encoding?: string | null): string {
  const name = ENCODINGS.get(String(encoding || "utf8").toLowerCase());
  if (!name) throw coded(TypeError, "ERR_UNKNOWN_ENCODING", `Unknown encoding: ${encoding}`);
  return name;
}

type Pattern = string | number | Uint8Array;
type Source = string | ArrayBufferLike | ArrayLike<number> | { type: "Buffer"; data: number[] };

function bytesOf(pattern: Pattern, encoding?: string): Uint8Array {
  if (typeof pattern === "string") return Buffer.from(pattern, encoding);
  return pattern instanceof Uint8Array ? pattern : Uint8Array.of(pattern);
}

/** Uint8Array, less the members whose types Buffer changes. */
const Bytes: new (
  source: number | ArrayBufferLike | ArrayLike<number>,
  offset?: number,
  length?: number,
) => Uint8Array = Uint8Array as never;

export class Buffer extends Bytes {
  static from(source: Source, encodingOrOffset?: string | number | null, length?: number): Buffer {
    if (typeof source === "string") return new Buffer(native.encode(source, canonical(encodingOrOffset as string)));
    if (source instanceof ArrayBuffer) return new Buffer(source, encodingOrOffset as number, length);
    if (typeof source === "object" && source !== null) {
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

  static concat(parts: readonly Uint8Array[], length = parts.reduce((sum, part) => sum + part.length, 0)): Buffer {
    const joined = Buffer.alloc(length);
    let offset = 0;
    for (const part of parts) {
      if (!(part instanceof Uint8Array)) throw wrongType("list", "an array of Buffer or Uint8Array", part);
      offset += Buffer.prototype.copy.call(part, joined, offset);
    }
    return joined;
  }

  static byteLength(value: string | ArrayBufferView | ArrayBuffer, encoding?: string): number {
    return (typeof value === "string" ? native.encode(value, canonical(encoding)) : value).byteLength;
  }

  static isBuffer(value: unknown): value is Buffer {
    return value instanceof Buffer;
  }

  static isEncoding(encoding: unknown): boolean {
    return typeof encoding === "string" && ENCODINGS.has(encoding.toLowerCase());
  }

  static compare(a: Uint8Array, b: Uint8Array): number {
    return native.compare(a, b);
  }

  override toString(encoding?: string, start = 0, end = this.length): string {
    return native.decode(this.subarray(Math.max(start, 0), Math.max(end, 0)), canonical(encoding));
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
    return native.compare(this.subarray(start, end), other.subarray(otherStart, otherEnd));
  }

  copy(target: Uint8Array, targetStart = 0, start = 0, end = this.length): number {
    const part = this.subarray(start, end).subarray(0, Math.max(target.length - targetStart, 0));
    if (part.length > 0) target.set(part, targetStart);
    return part.length;
  }

  write(text: string, ...rest: (number | string | undefined)[]): number {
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
    if (bytes.length <= 1) return super.fill(bytes[0] ?? 0, offset, limit);
    for (let i = offset; i < limit; i++) this[i] = bytes[(i - offset) % bytes.length];
    return this;
  }

  override indexOf(pattern: Pattern, ...rest: (number | string | undefined)[]): number {
    const { offset = 0, encoding } = placement(rest);
    const tail = this.subarray(offset);
    const found = native.indexOf(tail, bytesOf(pattern, encoding));
    return found < 0 ? -1 : found + this.length - tail.length;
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
  const [offset, limit] = args.map((arg) => (typeof arg === "number" ? arg : undefined));
  return { offset, limit, encoding: canonical(args.find((arg) => typeof arg === "string")) };
}

/** Adds readNAME and writeNAME in both byte orders, on DataView's methods for a type. */
function addNumberMethods(name: string, type: string, size: number): void {
  const methods = Buffer.prototype as unknown as Record<string, unknown>;
  const view = (buffer: Buffer, offset: number) => {
    const start = buffer.byteOffset + inRange("offset", offset, buffer.length - size);
    return new DataView(buffer.buffer, start, size) as unknown as Record<string, (...args: unknown[]) => unknown>;
  };
  const bits = BigInt(size * 8);
  const [min, max] = type.includes("Uint") ? [0n, 2n ** bits - 1n] : [-(2n ** (bits - 1n)), 2n ** (bits - 1n) - 1n];
  for (const order of size === 1 ? [""] : ["LE", "BE"]) {
    function read(this: Buffer, offset = 0): unknown {
      return view(this, offset)[`get${type}`](0, order === "LE");
    }
    function write(this: Buffer, value: number | bigint, offset = 0): number {
      if (!type.startsWith("Float") && (value < min || value > max)) throw outOfRange("value", min, max, value);
      view(this, offset)[`set${type}`](0, value, order === "LE");
      return offset + size;
    }
    for (const spelling of [name, name.replace("UInt", "Uint")]) {
      methods[`read${spelling}${order}`] = read;
      methods[`write${spelling}${order}`] = write;
    }
  }
}

for (const size of [1, 2, 4, 8]) {
  const big = size === 8 ? "Big" : "";
  addNumberMethods(`${big}Int${size * 8}`, `${big}Int${size * 8}`, size);
  addNumberMethods(`${big}UInt${size * 8}`, `${big}Uint${size * 8}`, size);
}
addNumberMethods("Float", "Float32", 4);
addNumberMethods("Double", "Float64", 8);
