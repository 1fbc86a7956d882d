// Buffer's methods that read and write numbers.
import { coded, inRange, outOfRange } from "./errors.ts";

type View = Record<string, (...args: unknown[]) => never>;

function place(bytes: Uint8Array, offset: number, size: number): number {
  if (bytes.length >= size) return inRange("offset", offset, bytes.length - size);
  throw coded(RangeError, "ERR_BUFFER_OUT_OF_BOUNDS", "Attempt to access memory outside buffer bounds");
}

function checkSize(size: number): number {
  if (inRange("byteLength", size, 6) === 0) throw outOfRange("byteLength", 1, 6, size);
  return size;
}

/** For whole numbers of up to six bytes. Without a size, the caller gives one. */
function integer(writes: boolean, signed: boolean, little: boolean, fixed: number) {
  function read(this: Uint8Array, offset = 0, given = 0): number {
    const size = fixed || checkSize(given);
    place(this, offset, size);
    let value = 0;
    for (let i = 0; i < size; i++) value = value * 256 + this[offset + (little ? size - 1 - i : i)];
    return signed && value >= 256 ** size / 2 ? value - 256 ** size : value;
  }
  function write(this: Uint8Array, value: number, offset = 0, given = 0): number {
    const size = fixed || checkSize(given);
    const min = signed ? -(256 ** size) / 2 : 0;
    if (value < min || value > min + 256 ** size - 1) throw outOfRange("value", min, min + 256 ** size - 1, value);
    place(this, offset, size);
    for (let i = 0, rest = Math.trunc(value); i < size; i++, rest = Math.floor(rest / 256)) {
      this[offset + (little ? i : size - 1 - i)] = rest & 255;
    }
    return offset + size;
  }
  return writes ? write : read;
}

/** For what DataView has a type for. */
function viewed(writes: boolean, type: string, little: boolean) {
  const size = type === "Float32" ? 4 : 8;
  const view = (bytes: Uint8Array, offset: number) =>
    new DataView(bytes.buffer, bytes.byteOffset + place(bytes, offset, size), size) as unknown as View;
  const min = type === "BigInt64" ? -(2n ** 63n) : 0n;
  const max = min + 2n ** 64n - 1n;
  function read(this: Uint8Array, offset = 0): number | bigint {
    return view(this, offset)[`get${type}`](0, little);
  }
  function write(this: Uint8Array, value: number | bigint, offset = 0): number {
    if (type.startsWith("Big") && (value < min || value > max)) throw outOfRange("value", min, max, value);
    view(this, offset)[`set${type}`](0, value, little);
    return offset + size;
  }
  return writes ? write : read;
}

/** Makes the method that a name such as readUInt16LE describes. */
export function numberMethod(name: string): (this: Uint8Array, ...args: never[]) => unknown {
  const [writes, little, signed] = [name.startsWith("write"), name.endsWith("LE"), !name.includes("U")];
  if (name.includes("Big")) return viewed(writes, signed ? "BigInt64" : "BigUint64", little);
  if (name.includes("Float")) return viewed(writes, "Float32", little);
  if (name.includes("Double")) return viewed(writes, "Float64", little);
  return integer(writes, signed, little, Number(name.replace(/\D/g, "")) / 8);
}
