// Shared memory with one thread to share it. Packages use it to sleep without yielding.

declare const native: { sleep(millis: number): void };

const lengthOf = Object.getOwnPropertyDescriptor(ArrayBuffer.prototype, "byteLength")?.get as () => number;

// biome-ignore lint/suspicious/noShadowRestrictedNames: this is that global
export class SharedArrayBuffer extends ArrayBuffer {
  /** Packages tell the two kinds of buffer apart by whether this throws. */
  override get byteLength(): number {
    if (!(this instanceof SharedArrayBuffer)) throw new TypeError("The receiver is not a SharedArrayBuffer");
    return lengthOf.call(this);
  }
}
Object.defineProperty(SharedArrayBuffer, "name", { value: "SharedArrayBuffer" }); // esbuild renames the class
Object.defineProperty(SharedArrayBuffer.prototype, Symbol.toStringTag, { value: "SharedArrayBuffer" });

/** Any array of integers. The operators used here work alike on those of bigints. */
type Cells = Int32Array;

function load(cells: Cells, index = 0): number {
  if (!/^(Big)?(Int|Uint)\d+Array$/.test(cells?.[Symbol.toStringTag])) {
    throw new TypeError("The argument is not an integer typed array");
  }
  if (cells[index] === undefined) throw new RangeError("Invalid atomic access index");
  return cells[index];
}

const update =
  (next: (old: number, value: number) => number) =>
  (cells: Cells, index: number, value: number): number => {
    const old = load(cells, index);
    cells[index] = next(old, asCell(cells, value));
    return old;
  };

const asCell = (cells: Cells, value: number): number => (cells.constructor as Int32ArrayConstructor).of(value)[0];

// biome-ignore lint/suspicious/noShadowRestrictedNames: this is that global
export const Atomics = {
  load,
  add: update((old, value) => old + value),
  sub: update((old, value) => old - value),
  and: update((old, value) => old & value),
  or: update((old, value) => old | value),
  xor: update((old, value) => old ^ value),
  exchange: update((_, value) => value),
  store(cells: Cells, index: number, value: number): number {
    load(cells, index);
    cells[index] = value;
    return typeof value === "bigint" ? value : Math.trunc(value) || 0;
  },
  compareExchange(cells: Cells, index: number, expected: number, value: number): number {
    const old = load(cells, index);
    if (old === asCell(cells, expected)) cells[index] = value;
    return old;
  },
  isLockFree: (size: number): boolean => [1, 2, 4, 8].includes(size),
  notify(cells: Cells, index: number): number {
    load(cells, index);
    return 0;
  },
  wait(cells: Cells, index: number, expected: number, timeout?: number): "not-equal" | "timed-out" {
    if (!(cells?.buffer instanceof SharedArrayBuffer)) throw new TypeError("The argument is not a shared typed array");
    if (load(cells, index) !== asCell(cells, expected)) return "not-equal";
    if (!(Number(timeout) < 2 ** 31)) throw new Error("Atomics.wait without a timeout is not supported by primed");
    native.sleep(Math.max(Number(timeout), 0));
    return "timed-out";
  },
  [Symbol.toStringTag]: "Atomics",
};
