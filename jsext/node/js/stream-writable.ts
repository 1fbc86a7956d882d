import { canonical } from "./buffer.ts";
import { bytesOf } from "./bytes.ts";
import { callable, type Loose } from "./callable.ts";
import { coded } from "./errors.ts";
import { Fifo } from "./fifo.ts";
import * as web from "./stream-adapters.ts";
import type { Callback, Options } from "./stream-base.ts";
import { attempt, begin, Destroyable, fail, later, notImplemented, report, retire, Side } from "./stream-base.ts";

type Write = { chunk: Loose; encoding: string; size: number; callback?: Callback };

const afterDestroy = (call: string) =>
  coded(Error, "ERR_STREAM_DESTROYED", `Cannot call ${call} after a stream was destroyed`);

export class WritableState extends Side {
  #stream: Writer;
  #pumping = false;
  #finalCalled = false;
  /** The writes whose callbacks are still owed. */
  #pending = 0;
  buffered = new Fifo<Write>();
  onFinished: Callback[] = [];
  decodeStrings: boolean;
  writing = false;
  corked = 0;
  needDrain = false;
  ending = false;
  finished = false;
  writable = true;

  constructor(stream: Writer, options: Options) {
    super(options, "writable");
    this.#stream = stream;
    this.decodeStrings = options.decodeStrings !== false;
  }

  add(write: Write): boolean {
    this.length += write.size;
    this.#pending++;
    this.buffered.push(write);
    this.proceed();
    const hasRoom = this.length < this.highWaterMark || this.length === 0;
    if (!hasRoom) this.needDrain = true;
    return hasRoom && !this.errored && !this.destroyed;
  }

  /** Starts the writes that can start, and then the finish if that is all that is left. */
  proceed(): void {
    if (this.#pumping || !this.constructed) return;
    this.#pumping = true;
    try {
      while (this.buffered.length > 0 && !(this.writing || this.corked || this.errored || this.destroyed)) {
        this.#start(this.#stream._writev ? this.buffered.drain() : [this.buffered.shift()]);
      }
    } finally {
      this.#pumping = false;
    }
    if (this.#pending === 0) this.finishIfWritten();
  }

  #start(writes: Write[]): void {
    let called = false;
    const done: Callback = (error) => {
      if (called) return fail(this.#stream, coded(Error, "ERR_MULTIPLE_CALLBACK", "Callback called multiple times"));
      called = true;
      this.writing = false;
      for (const write of writes) this.length -= write.size;
      if (error) this.errored ??= error;
      if (this.sync) return later(() => this.#settle(writes, error));
      this.proceed();
      this.#settle(writes, error);
    };
    this.writing = this.sync = true;
    if (writes.length > 1) this.#stream._writev?.(writes, done);
    else this.#stream._write(writes[0].chunk, writes[0].encoding, done);
    this.sync = false;
  }

  #settle(writes: Write[], error?: Error): void {
    if (this.needDrain && this.length === 0 && !(error || this.ending || this.destroyed)) {
      this.needDrain = false;
      this.#stream.emit("drain");
    }
    this.#pending -= writes.length;
    for (const write of writes) write.callback?.(error ?? null);
    if (error || this.destroyed) this.abandon();
    if (error) fail(this.#stream, error);
    else this.proceed();
  }

  finishIfWritten(): void {
    if (!this.ending || !this.constructed || this.writing || this.buffered.length > 0) return;
    if (this.#finalCalled || this.errored || this.destroyed) return;
    const stream = this.#stream;
    const finish = () => {
      if (this.errored || (this.destroyed && this.closeEmitted)) return;
      this.finished = true;
      for (const callback of this.onFinished.splice(0)) callback(null);
      stream.emit("finish");
      retire(stream);
    };
    this.#finalCalled = true;
    attempt(
      (done) => (stream._final ? stream._final(done) : done()),
      (error) => {
        if (error) return fail(stream, error);
        if (this.destroyed) return;
        stream.emit("prefinish");
        later(finish);
      },
    );
  }

  /** Fails the callbacks of what will now never be written. */
  abandon(): void {
    later(() => {
      if (this.writing) return;
      for (const write of this.buffered.drain()) {
        this.length -= write.size;
        write.callback?.(this.errored ?? afterDestroy("write"));
      }
      for (const callback of this.onFinished.splice(0)) callback(this.errored ?? afterDestroy("end"));
    });
  }
}

export class Writer extends Destroyable {
  declare _writableState: WritableState;
  declare readonly writableEnded: boolean;
  declare readonly writableFinished: boolean;
  declare readonly writableLength: number;
  declare readonly writableHighWaterMark: number;
  declare readonly writableNeedDrain: boolean;
  _writev?(writes: { chunk: Loose; encoding: string }[], done: Callback): void;
  _final?(done: Callback): void;

  get writable(): boolean {
    const state = this._writableState;
    return Boolean(state?.writable) && !state.destroyed && !state.errored && !state.ending;
  }

  set writable(writable: boolean) {
    if (this._writableState) this._writableState.writable = writable;
  }

  _write(chunk: Loose, encoding: string, done: Callback): void {
    if (!this._writev) throw notImplemented("_write");
    this._writev([{ chunk, encoding }], done);
  }

  write(chunk: unknown, encoding?: string | Callback | null, callback?: Callback): boolean {
    if (typeof encoding === "function") return enqueue(this, chunk, undefined, encoding);
    return enqueue(this, chunk, encoding, callback);
  }

  end(...args: Loose[]): this {
    const state = this._writableState;
    const callback: Callback | undefined = args.find((arg) => typeof arg === "function");
    const [chunk, encoding] = args.map((arg) => (arg === callback ? undefined : arg));
    if (chunk != null) enqueue(this, chunk, encoding);
    if (callback && state.finished) {
      later(() => callback(coded(Error, "ERR_STREAM_ALREADY_FINISHED", "Cannot call end after a stream was finished")));
    } else if (callback) state.onFinished.push(callback);
    if (state.destroyed || state.errored) state.abandon();
    else state.ending = state.ended = true;
    state.corked = 0;
    state.proceed();
    state.finishIfWritten();
    return this;
  }

  cork(): void {
    this._writableState.corked++;
  }

  uncork(): void {
    if (this._writableState.corked > 0) this._writableState.corked--;
    this._writableState.proceed();
  }

  setDefaultEncoding(encoding: string): this {
    this._writableState.defaultEncoding = canonical(encoding);
    return this;
  }
}

function enqueue(stream: Writer, chunk: Loose, named?: string | null, callback?: Callback): boolean {
  const state = stream._writableState;
  if (chunk === null) throw coded(TypeError, "ERR_STREAM_NULL_VALUES", "May not write null values to stream");
  const write = { chunk, encoding: named || state.defaultEncoding, size: 1, callback };
  if (!state.objectMode) {
    if (typeof chunk !== "string" || state.decodeStrings) {
      write.chunk = bytesOf(chunk, write.encoding, "chunk");
      write.encoding = "buffer";
    }
    write.size = write.chunk.length;
  }
  if (!state.ending && !state.destroyed) return state.add(write);
  const error = state.ending ? coded(Error, "ERR_STREAM_WRITE_AFTER_END", "write after end") : afterDestroy("write");
  later(() => callback?.(error));
  fail(stream, error);
  return false;
}

report(Writer.prototype, {
  writableEnded: (stream) => stream._writableState.ending,
  writableFinished: (stream) => stream._writableState.finished,
  writableLength: (stream) => stream._writableState.length,
  writableHighWaterMark: (stream) => stream._writableState.highWaterMark,
  writableObjectMode: (stream) => stream._writableState.objectMode,
  writableCorked: (stream) => stream._writableState.corked,
  writableNeedDrain: (stream) => stream.writable && stream._writableState.needDrain,
  writableAborted: (stream) => Boolean(stream.destroyed || stream.errored) && !stream.writableFinished,
});

const Base = callable("Writable", Writer, (self, options?: Options) => {
  self._writableState = new WritableState(self, options ?? {});
  begin(self, options ?? {}, ["write", "writev", "final"]);
});

// A Duplex descends from Readable, and must pass for a Writable too.
Object.defineProperty(Base, Symbol.hasInstance, {
  value(this: Loose, value: Loose): boolean {
    if (this === Base && value?._writableState instanceof WritableState) return true;
    return Object.prototype.isPrototypeOf.call(this.prototype, value);
  },
});

export type Writable = Writer;
export const Writable = Object.assign(Base, {
  fromWeb: (sink: Loose, options?: Options): Writer => new Base({ ...options, ...web.writeTo(sink) }),
  toWeb: (sink: Writer): Loose => web.writableToWeb(sink),
});
