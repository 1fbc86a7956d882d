import { coded } from "./errors.ts";
import { Fifo } from "./fifo.ts";

export type Deferred<T> = { promise: Promise<T>; resolve(value: T): void; reject(reason: unknown): void };
export type Strategy<T> = { highWaterMark?: number; size?(chunk: T): number };

export const ignore = (): void => {};

/** Makes a promise whose rejection nobody has to handle. */
export function deferred<T = void>(): Deferred<T> {
  const made = (Promise as unknown as { withResolvers(): Deferred<T> }).withResolvers();
  made.promise.catch(ignore);
  return made;
}

export function invalidState(why: string): Error {
  return coded(TypeError, "ERR_INVALID_STATE", `Invalid state: ${why}`);
}

/** The chunks that wait in a stream, weighed by its strategy. */
export class Queue<T> {
  readonly #items = new Fifo<[chunk: T, size: number]>();
  #total = 0;
  readonly #mark: number;
  readonly #size?: (chunk: T) => number;

  constructor(strategy: Strategy<T> | undefined, mark: number) {
    this.#mark = Number(strategy?.highWaterMark ?? mark);
    this.#size = strategy?.size;
    if (!(this.#mark >= 0)) throw coded(RangeError, "ERR_INVALID_ARG_VALUE", "The highWaterMark is invalid");
  }

  get length(): number {
    return this.#items.length;
  }

  get room(): number {
    return this.#mark - this.#total;
  }

  push(chunk: T): void {
    const size = this.#size ? Number(this.#size.call(undefined, chunk)) : 1;
    if (!(size >= 0 && size < Infinity)) throw coded(RangeError, "ERR_INVALID_ARG_VALUE", "The size is invalid");
    this.#items.push([chunk, size]);
    this.#total += size;
  }

  shift(): T {
    const [chunk, size] = this.#items.shift();
    this.#total = this.length ? this.#total - size : 0;
    return chunk;
  }

  clear(): void {
    this.#items.drain();
    this.#total = 0;
  }
}
