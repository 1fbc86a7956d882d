import { tag } from "./pairs.ts";
import { type Deferred, deferred, invalidState, Queue, type Strategy } from "./web-stream-core.ts";

export type Sink<T> = {
  start?(controller: WritableStreamDefaultController): unknown;
  write?(chunk: T, controller: WritableStreamDefaultController): unknown;
  close?(): unknown;
  abort?(reason: unknown): unknown;
};

/** What a stream shares with its controller and its writer. The sink does one thing at a time. */
class Drain<T> {
  state: "writable" | "closed" | "errored" = "writable";
  reason: unknown;
  locked = false;
  ready = deferred();
  readonly closed = deferred();
  readonly aborter = new AbortController();
  readonly controller = new WritableStreamDefaultController(this.aborter.signal, (reason) => this.fail(reason));
  #closing = false;
  /** Settles when the sink has done all that it was asked. */
  #idle: Promise<unknown>;

  constructor(
    readonly sink: Sink<T>,
    readonly queue: Queue<T>,
  ) {
    if (queue.room > 0) this.ready.resolve();
    this.#idle = Promise.resolve(sink.start?.(this.controller)).catch((reason) => this.fail(reason));
  }

  #inTurn(step: () => Promise<void>): Promise<void> {
    const done = this.#idle.then(() => (this.state === "errored" ? Promise.reject(this.reason) : step()));
    this.#idle = done.catch((reason) => this.fail(reason));
    return done;
  }

  write(chunk: T): Promise<void> {
    if (this.state === "errored") return Promise.reject(this.reason);
    if (this.#closing) return Promise.reject(invalidState("WritableStream is closed"));
    const hadRoom = this.queue.room > 0;
    try {
      this.queue.push(chunk);
    } catch (reason) {
      this.fail(reason);
    }
    if (hadRoom && this.queue.room <= 0) this.ready = deferred();
    return this.#inTurn(async () => {
      await this.sink.write?.(chunk, this.controller);
      this.queue.shift();
      if (this.queue.room > 0) this.ready.resolve();
    });
  }

  close(): Promise<void> {
    if (this.#closing || this.state !== "writable") return Promise.reject(invalidState("WritableStream is closed"));
    this.#closing = true;
    this.ready.resolve();
    return this.#inTurn(async () => {
      await this.sink.close?.();
      this.state = "closed";
      this.closed.resolve();
    });
  }

  async abort(reason: unknown): Promise<void> {
    if (this.state !== "writable") return;
    this.aborter.abort(reason);
    this.fail(reason);
    await this.#idle;
    if (this.state !== ("closed" as string)) await this.sink.abort?.(reason);
  }

  fail(reason: unknown): void {
    if (this.state !== "writable") return;
    [this.state, this.reason] = ["errored", reason];
    this.ready.reject(reason);
    this.ready = this.closed;
    this.closed.reject(reason);
  }
}

export class WritableStreamDefaultController {
  constructor(
    readonly signal: AbortSignal,
    readonly error: (reason?: unknown) => void,
  ) {}
}

let drainOf: <T>(stream: WritableStream<T>) => Drain<T>;

export class WritableStreamDefaultWriter<T> {
  readonly #drain: Drain<T>;
  #released?: Deferred<void>;

  constructor(stream: WritableStream<T>) {
    this.#drain = drainOf(stream);
    if (this.#drain.locked) throw invalidState("WritableStream is locked");
    this.#drain.locked = true;
  }

  get closed(): Promise<void> {
    return (this.#released ?? this.#drain.closed).promise;
  }

  get ready(): Promise<void> {
    return (this.#released ?? this.#drain.ready).promise;
  }

  get desiredSize(): number | null {
    const { state, queue } = this.#drain;
    return state === "errored" ? null : state === "closed" ? 0 : queue.room;
  }

  write(chunk: T): Promise<void> {
    return this.#released?.promise ?? this.#drain.write(chunk);
  }

  close(): Promise<void> {
    return this.#released?.promise ?? this.#drain.close();
  }

  abort(reason?: unknown): Promise<void> {
    return this.#released?.promise ?? this.#drain.abort(reason);
  }

  releaseLock(): void {
    if (this.#released) return;
    this.#released = deferred();
    this.#released.reject(invalidState("Writer has been released"));
    this.#drain.locked = false;
  }
}

export class WritableStream<T = unknown> {
  readonly #drain: Drain<T>;

  static {
    drainOf = (stream) => stream.#drain;
  }

  constructor(sink: Sink<T> = {}, strategy?: Strategy<T>) {
    this.#drain = new Drain(sink, new Queue(strategy, 1));
  }

  get locked(): boolean {
    return this.#drain.locked;
  }

  getWriter(): WritableStreamDefaultWriter<T> {
    return new WritableStreamDefaultWriter(this);
  }

  close(): Promise<void> {
    return this.locked ? Promise.reject(invalidState("WritableStream is locked")) : this.#drain.close();
  }

  abort(reason?: unknown): Promise<void> {
    return this.locked ? Promise.reject(invalidState("WritableStream is locked")) : this.#drain.abort(reason);
  }
}

tag({ WritableStream, WritableStreamDefaultWriter, WritableStreamDefaultController });
