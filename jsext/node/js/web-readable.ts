import { coded, wrongType } from "./errors.ts";
import { tag } from "./pairs.ts";
import { type PipeOptions, pipe, tee } from "./web-pipe.ts";
import { type Deferred, deferred, ignore, invalidState, Queue, type Strategy } from "./web-stream-core.ts";
import type { WritableStream } from "./web-writable.ts";

export type Read<T> = { value: T; done: false } | { value: undefined; done: true };
export type Source<T> = {
  type?: "bytes";
  start?(controller: ReadableStreamDefaultController<T>): unknown;
  pull?(controller: ReadableStreamDefaultController<T>): unknown;
  cancel?(reason: unknown): unknown;
};

/** What a stream shares with its controller and its reader. */
class Flow<T> {
  state: "readable" | "closed" | "errored" = "readable";
  reason: unknown;
  /** The source has closed, though chunks may still wait. */
  closing = false;
  disturbed = false;
  /** The reader's "closed", while there is a reader. */
  lock?: Deferred<void>;
  reads: Deferred<Read<T>>[] = [];
  readonly controller = new ReadableStreamDefaultController(this);
  #busy = true;
  #again = false;

  constructor(
    readonly source: Source<T>,
    readonly queue: Queue<T>,
  ) {
    this.#again = true;
    this.#after(source.start?.(this.controller));
  }

  #after(work: unknown): void {
    const goOn = () => {
      this.#busy = false;
      if (this.#again) this.pull();
    };
    Promise.resolve(work).then(goOn, (reason) => this.fail(reason));
  }

  pull(): void {
    if (this.state !== "readable" || this.closing || (!this.reads.length && this.queue.room <= 0)) return;
    this.#again = this.#busy;
    if (this.#busy) return;
    this.#busy = true;
    try {
      this.#after(this.source.pull?.(this.controller));
    } catch (reason) {
      this.fail(reason);
    }
  }

  read(): Promise<Read<T>> {
    this.disturbed = true;
    if (this.state === "errored") return Promise.reject(this.reason);
    if (this.state === "closed") return Promise.resolve({ value: undefined, done: true });
    const read = deferred<Read<T>>();
    if (this.queue.length) read.resolve({ value: this.queue.shift(), done: false });
    else this.reads.push(read);
    if (this.closing && !this.queue.length) this.finish();
    else this.pull();
    return read.promise;
  }

  finish(): void {
    this.state = "closed";
    for (const read of this.reads.splice(0)) read.resolve({ value: undefined, done: true });
    this.lock?.resolve();
  }

  fail(reason: unknown): void {
    if (this.state !== "readable") return;
    [this.state, this.reason] = ["errored", reason];
    this.queue.clear();
    for (const read of this.reads.splice(0)) read.reject(reason);
    this.lock?.reject(reason);
  }

  async cancel(reason: unknown): Promise<void> {
    this.disturbed = true;
    if (this.state === "errored") throw this.reason;
    if (this.state === "closed") return;
    this.queue.clear();
    this.finish();
    await this.source.cancel?.(reason);
  }
}

export class ReadableStreamDefaultController<T> {
  readonly #flow: Flow<T>;

  constructor(flow: Flow<T>) {
    this.#flow = flow;
  }

  get desiredSize(): number | null {
    const { state, queue } = this.#flow;
    return state === "errored" ? null : state === "closed" ? 0 : queue.room;
  }

  #open(): Flow<T> {
    if (this.#flow.closing || this.#flow.state !== "readable") throw invalidState("Controller is already closed");
    return this.#flow;
  }

  enqueue(chunk: T): void {
    const flow = this.#open();
    try {
      if (flow.reads.length) flow.reads.shift()?.resolve({ value: chunk, done: false });
      else flow.queue.push(chunk);
    } catch (reason) {
      flow.fail(reason);
      throw reason;
    }
    flow.pull();
  }

  close(): void {
    const flow = this.#open();
    flow.closing = true;
    if (!flow.queue.length) flow.finish();
  }

  error(reason?: unknown): void {
    this.#flow.fail(reason);
  }
}

let flowOf: <T>(stream: ReadableStream<T>) => Flow<T>;

/** Says whether a stream has been read from or cancelled. */
export const isDisturbed = (stream: ReadableStream<Uint8Array>): boolean => flowOf(stream).disturbed;

export class ReadableStreamDefaultReader<T> {
  #flow?: Flow<T>;
  #closed = deferred();

  constructor(stream: ReadableStream<T>) {
    const flow = flowOf(stream);
    if (flow.lock) throw invalidState("ReadableStream is locked");
    [this.#flow, flow.lock] = [flow, this.#closed];
    if (flow.state === "closed") this.#closed.resolve();
    if (flow.state === "errored") this.#closed.reject(flow.reason);
  }

  get closed(): Promise<void> {
    return this.#closed.promise;
  }

  read(): Promise<Read<T>> {
    return this.#flow?.read() ?? Promise.reject(invalidState("The reader is not attached to a stream"));
  }

  cancel(reason?: unknown): Promise<void> {
    return this.#flow?.cancel(reason) ?? Promise.reject(invalidState("The reader is not attached to a stream"));
  }

  releaseLock(): void {
    const flow = this.#flow;
    if (!flow) return;
    const released = invalidState("Reader released");
    if (flow.state !== "readable") this.#closed = deferred();
    for (const waiter of [this.#closed, ...flow.reads.splice(0)]) waiter.reject(released);
    this.#flow = flow.lock = undefined;
  }
}

export class ReadableStream<T = unknown> {
  readonly #flow: Flow<T>;

  static {
    flowOf = (stream) => stream.#flow;
  }

  constructor(source: Source<T> = {}, strategy?: Strategy<T>) {
    const bytes = source.type === "bytes";
    const weights = bytes ? { ...strategy, size: (chunk: T) => (chunk as Uint8Array).byteLength } : strategy;
    this.#flow = new Flow(source, new Queue(weights, bytes ? 0 : 1));
  }

  static from<T>(items: Iterable<T> | AsyncIterable<T>): ReadableStream<Awaited<T>> {
    const open = (items as AsyncIterable<T>)?.[Symbol.asyncIterator] ?? (items as Iterable<T>)?.[Symbol.iterator];
    if (!open) throw coded(TypeError, "ERR_ARG_NOT_ITERABLE", `${items} must be iterable`);
    const iterator = open.call(items);
    const source: Source<Awaited<T>> = {
      async pull(controller) {
        const { value, done } = await iterator.next();
        if (done) controller.close();
        else controller.enqueue(await value);
      },
      cancel: (reason) => iterator.return?.(reason),
    };
    return new ReadableStream(source, { highWaterMark: 0 });
  }

  get locked(): boolean {
    return this.#flow.lock !== undefined;
  }

  cancel(reason?: unknown): Promise<void> {
    return this.locked ? Promise.reject(invalidState("ReadableStream is locked")) : this.#flow.cancel(reason);
  }

  getReader(options?: { mode?: "byob" }): ReadableStreamDefaultReader<T> {
    if (options?.mode) throw new TypeError("ReadableStreamBYOBReader is not supported by primed");
    return new ReadableStreamDefaultReader(this);
  }

  pipeTo(target: WritableStream<T>, options?: PipeOptions): Promise<void> {
    return pipe(this, target, options);
  }

  pipeThrough<R>(pair: { writable: WritableStream<T>; readable: ReadableStream<R> }, options?: PipeOptions) {
    if (!pair?.writable) throw wrongType("transform.writable", "an instance of WritableStream", pair?.writable);
    if (this.locked || pair.writable.locked) throw invalidState("The stream is locked");
    pipe(this, pair.writable, options).catch(ignore);
    return pair.readable;
  }

  tee(): [ReadableStream<T>, ReadableStream<T>] {
    return tee(this);
  }

  values(options?: { preventCancel?: boolean }): AsyncIterableIterator<T> {
    const reader = this.getReader();
    let finished = false;
    const finish = () => {
      finished = true;
      reader.releaseLock();
    };
    return {
      async next() {
        let read: Read<T> | undefined;
        try {
          read = finished ? { value: undefined, done: true } : await reader.read();
          return read;
        } finally {
          if (!read || read.done) finish();
        }
      },
      async return(value) {
        const cancelled = finished || options?.preventCancel || reader.cancel(value);
        finish();
        await cancelled;
        return { value, done: true };
      },
      [Symbol.asyncIterator]() {
        return this;
      },
    };
  }

  [Symbol.asyncIterator](options?: { preventCancel?: boolean }): AsyncIterableIterator<T> {
    return this.values(options);
  }
}

tag({ ReadableStream, ReadableStreamDefaultReader, ReadableStreamDefaultController });
