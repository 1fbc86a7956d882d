import { Buffer } from "./buffer.ts";
import { bytesOf } from "./bytes.ts";
import { callable, type Loose } from "./callable.ts";
import { coded } from "./errors.ts";
import { type Listener, listen } from "./events.ts";
import { Fifo } from "./fifo.ts";
import * as web from "./stream-adapters.ts";
import { begin, Destroyable, fail, later, notImplemented, type Options, report, retire, Side } from "./stream-base.ts";
import * as iteration from "./stream-iteration.ts";
import { StringDecoder } from "./string_decoder.ts";

export class ReadableState extends Side {
  #stream: Reader;
  #announced = false;
  #filling = false;
  buffer = new Fifo<Loose>();
  pipes: Loose[] = [];
  /** The destinations that are full. */
  blocked = new Set<unknown>();
  flowing: boolean | null = null;
  reading = false;
  /** Whether a consumer waits for the next "readable". */
  needReadable = false;
  resumeScheduled = false;
  endEmitted = false;
  dataEmitted = false;
  readable = true;
  decoder: StringDecoder | null = null;

  constructor(stream: Reader, options: Options) {
    super(options, "readable");
    this.#stream = stream;
    if (options.encoding) this.decoder = new StringDecoder(options.encoding);
  }

  get encoding(): string | null {
    return this.decoder?.encoding ?? null;
  }

  get hasRoom(): boolean {
    return !this.ended && (this.length < this.highWaterMark || this.length === 0);
  }

  add(chunk: Loose, front: boolean): void {
    if (this.flowing && this.length === 0 && !this.sync && this.#stream.listenerCount("data") > 0) this.deliver(chunk);
    else {
      this.length += this.objectMode ? 1 : chunk.length;
      if (front) this.buffer.unshift(chunk);
      else this.buffer.push(chunk);
      if (this.needReadable) this.announce();
    }
  }

  deliver(chunk: unknown): void {
    this.dataEmitted = true;
    this.#stream.emit("data", chunk);
  }

  /** Emits "readable" soon, once for any number of calls. */
  announce(): void {
    this.needReadable = false;
    if (this.#announced) return;
    this.#announced = true;
    later(() => {
      this.#announced = false;
      this.announceNow();
    });
  }

  announceNow(): void {
    if (!this.destroyed && !this.errored && (this.length > 0 || this.ended)) this.#stream.emit("readable");
    this.needReadable = !this.flowing && !this.ended && this.length <= this.highWaterMark;
    this.flow();
  }

  flow(): void {
    while (this.flowing && this.#stream.read() !== null);
  }

  /** Reads ahead soon, up to the high-water mark. */
  fill(): void {
    if (this.#filling || !this.constructed) return;
    this.#filling = true;
    later(() => {
      for (let before = -1; before !== this.length && !this.reading && this.hasRoom; ) {
        before = this.length;
        this.#stream.read(0);
      }
      this.#filling = false;
    });
  }

  proceed(): void {
    if (this.needReadable) this.fill();
  }

  /** Says how much a read of size can take now. */
  available(size: number | undefined): number {
    if (this.length === 0 || size === 0) return 0;
    if (this.objectMode) return 1;
    if (size === undefined) return this.flowing ? this.buffer.first.length : this.length;
    if (size <= this.length) return size;
    return this.ended ? this.length : 0;
  }

  take(size: number): unknown {
    this.length -= size;
    if (this.objectMode) return this.buffer.shift();
    const parts = [];
    for (let left = size; left > 0; ) {
      const first = this.buffer.first;
      if (first.length <= left) parts.push(this.buffer.shift());
      else {
        parts.push(first.slice(0, left));
        this.buffer.first = first.slice(left);
      }
      left -= first.length;
    }
    if (parts.length === 1) return parts[0];
    return this.decoder ? parts.join("") : Buffer.concat(parts);
  }

  finish(): void {
    later(() => {
      if (this.endEmitted || this.errored || this.closeEmitted || this.length > 0) return;
      this.endEmitted = true;
      const stream: Loose = this.#stream;
      stream.emit("end");
      if (stream.allowHalfOpen === false && stream.writable) later(() => stream.writable && stream.end());
      else retire(stream);
    });
  }
}

function accept(stream: Reader, given: Loose, encoding: string | undefined, front: boolean): boolean {
  const state = stream._readableState;
  if (!front || given === null) state.reading = false;
  if (given === null) {
    if (state.ended) return false;
    const rest = state.decoder?.end();
    if (rest) state.add(rest, false);
    state.ended = true;
    if (state.sync) state.announce();
    else state.announceNow();
    return false;
  }
  let chunk = given;
  try {
    if (!state.objectMode) chunk = convert(state, given ?? "", encoding ?? state.defaultEncoding, front);
  } catch (error) {
    fail(stream, error);
    return false;
  }
  if (state.objectMode || chunk.length > 0) {
    if (front && state.endEmitted) {
      fail(stream, coded(Error, "ERR_STREAM_UNSHIFT_AFTER_END_EVENT", "stream.unshift() after end event"));
    } else if (!front && state.ended)
      fail(stream, coded(Error, "ERR_STREAM_PUSH_AFTER_EOF", "stream.push() after EOF"));
    else if (state.destroyed || state.errored) return false;
    else state.add(state.objectMode && state.decoder && !front ? state.decoder.write(chunk) : chunk, front);
  }
  state.fill();
  return state.hasRoom;
}

function convert(state: ReadableState, chunk: Loose, encoding: string, front: boolean): string | Buffer {
  if (typeof chunk === "string" && encoding === state.encoding) return chunk;
  const bytes = bytesOf(chunk, encoding, "chunk");
  if (!state.decoder) return bytes;
  return front ? bytes.toString(state.decoder.encoding) : state.decoder.write(bytes);
}

export class Reader extends Destroyable {
  declare _readableState: ReadableState;
  declare readonly readableEnded: boolean;
  declare readonly readableLength: number;
  declare readonly readableHighWaterMark: number;
  declare readonly readableObjectMode: boolean;
  declare readonly readableEncoding: string | null;

  get readable(): boolean {
    const state = this._readableState;
    return Boolean(state?.readable) && !state.destroyed && !state.errorEmitted && !state.endEmitted;
  }

  set readable(readable: boolean) {
    if (this._readableState) this._readableState.readable = readable;
  }

  get readableFlowing(): boolean | null {
    return this._readableState.flowing;
  }

  set readableFlowing(flowing: boolean | null) {
    this._readableState.flowing = flowing;
  }

  _read(_size: number): void {
    throw notImplemented("_read");
  }

  push(chunk: unknown, encoding?: string): boolean {
    return accept(this, chunk, encoding, false);
  }

  unshift(chunk: unknown, encoding?: string): boolean {
    return accept(this, chunk, encoding, true);
  }

  read(size?: number): Loose {
    const state = this._readableState;
    if (size !== undefined && size > state.highWaterMark) state.highWaterMark = 2 ** Math.ceil(Math.log2(size));
    const left = state.length - state.available(size);
    const wanted = state.needReadable || left === 0 || left < state.highWaterMark;
    if (wanted && state.constructed && !(state.ended || state.reading || state.destroyed || state.errored)) {
      state.reading = state.sync = true;
      if (state.length === 0) state.needReadable = true;
      try {
        this._read(state.highWaterMark);
      } catch (error) {
        fail(this, error);
      }
      state.sync = false;
    }
    const amount = state.available(size);
    const chunk = amount > 0 ? state.take(amount) : null;
    if (chunk === null || state.length === 0) state.needReadable = state.length <= state.highWaterMark;
    if (state.length === 0 && state.ended) state.finish();
    if (chunk !== null && !state.errorEmitted && !state.closeEmitted) state.deliver(chunk);
    return chunk;
  }

  setEncoding(encoding?: string): this {
    const state = this._readableState;
    const decoder = new StringDecoder(encoding);
    state.decoder = decoder;
    state.length = 0;
    for (const chunk of state.buffer.drain()) {
      const text = decoder.write(chunk);
      if (!text) continue;
      state.buffer.push(text);
      state.length += state.objectMode ? 1 : text.length;
    }
    return this;
  }

  override on(name: string | symbol, listener: Listener): this {
    super.on(name, listener);
    const state = this._readableState;
    if (name === "data" && state.flowing !== false) this.resume();
    if (name === "readable" && !state.endEmitted && this.listenerCount(name) === 1) {
      state.flowing = false;
      state.needReadable = true;
      if (state.length > 0) state.announce();
      else if (!state.reading) later(() => this.read(0));
    }
    return this;
  }

  override addListener(name: string | symbol, listener: Listener): this {
    return Reader.prototype.on.call(this, name, listener) as this;
  }

  override removeListener(name: string | symbol, listener: Listener): this {
    super.removeListener(name, listener);
    if (name !== "readable") return this;
    later(() => {
      if (this.listenerCount("readable") > 0 || this._readableState.flowing) return;
      if (this.listenerCount("data") > 0 || this._readableState.resumeScheduled) this.resume();
      else this._readableState.flowing = null;
    });
    return this;
  }

  resume(): this {
    const state = this._readableState;
    if (state.flowing) return this;
    state.flowing = this.listenerCount("readable") === 0;
    if (state.resumeScheduled) return this;
    state.resumeScheduled = true;
    later(() => {
      if (!state.reading) this.read(0);
      state.resumeScheduled = false;
      this.emit("resume");
      state.flow();
    });
    return this;
  }

  pause(): this {
    if (this._readableState.flowing === false) return this;
    this._readableState.flowing = false;
    this.emit("pause");
    return this;
  }

  isPaused(): boolean {
    return this._readableState.flowing === false;
  }

  override pipe<T>(destination: T, options?: { end?: boolean }): T {
    connect(this, destination, options?.end !== false);
    return destination;
  }

  unpipe(destination?: Loose): this {
    const state = this._readableState;
    const leaving = state.pipes.filter((each) => !destination || each === destination);
    state.pipes = state.pipes.filter((each) => !leaving.includes(each));
    if (leaving.length > 0 && state.pipes.length === 0) this.pause();
    for (const each of leaving) each.emit("unpipe", this);
    return this;
  }

  wrap(old: Loose): this {
    this._read = () => old.resume?.();
    listen(old, {
      data: (chunk) => this.push(chunk) || old.pause?.(),
      end: () => this.push(null),
      error: (error) => fail(this, error),
    });
    return this;
  }

  iterator(options?: { destroyOnReturn?: boolean }): AsyncGenerator<Loose> {
    return iteration.chunks(this, options?.destroyOnReturn !== false);
  }

  [Symbol.asyncIterator](): AsyncGenerator<Loose> {
    return iteration.chunks(this, true);
  }
}

function connect(source: Reader, sink: Loose, ends: boolean): void {
  const state = source._readableState;
  const leave = () => source.unpipe(sink);
  const end = () => (ends && sink.fd !== 1 && sink.fd !== 2 ? sink.end() : leave());
  const block = () => {
    state.blocked.add(sink);
    source.pause();
  };
  const unblock = () =>
    state.blocked.delete(sink) && state.blocked.size === 0 && state.pipes.length > 0 && source.resume();
  const failed = (error: Error) => {
    leave();
    if (sink.listenerCount("error") === 0) sink.emit("error", error);
  };
  state.pipes.push(sink);
  const leaveSource = listen(source, { end, data: (chunk) => sink.write(chunk) === false && block() });
  const leaveSink = listen(sink, {
    drain: unblock,
    close: leave,
    finish: leave,
    unpipe(from) {
      if (from !== source) return;
      leaveSource();
      leaveSink();
      sink.removeListener("error", failed);
      unblock();
    },
  });
  sink.prependListener?.("error", failed);
  if (state.endEmitted) later(end);
  sink.emit("pipe", source);
  if (sink.writableNeedDrain) block();
  else source.resume();
}

report(Reader.prototype, {
  readableEnded: (stream) => stream._readableState.endEmitted,
  readableLength: (stream) => stream._readableState.length,
  readableHighWaterMark: (stream) => stream._readableState.highWaterMark,
  readableObjectMode: (stream) => stream._readableState.objectMode,
  readableEncoding: (stream) => stream._readableState.encoding,
  readableDidRead: (stream) => stream._readableState.dataEmitted,
  readableAborted: (stream) => Boolean(stream.destroyed || stream.errored) && !stream.readableEnded,
});

for (const name of "map filter flatMap drop take toArray forEach reduce some every find".split(" ")) {
  (Reader.prototype as Loose)[name] = function (this: Reader, ...args: unknown[]) {
    return (iteration.operators as Loose)[name](this, ...args);
  };
}

const Base = callable("Readable", Reader, (self, options?: Options) => {
  self._readableState = new ReadableState(self, options ?? {});
  begin(self, options ?? {}, ["read"]);
});

export type Readable = Reader;
export const Readable = Object.assign(Base, {
  from: (source: Loose, options?: Options): Reader => iteration.from(source, options),
  fromWeb: (source: Loose, options?: Options): Reader => new Base({ ...options, ...web.readFrom(source) }),
  toWeb: (source: Reader): Loose => web.readableToWeb(source),
  isDisturbed: (stream: Loose): boolean => Boolean(stream.readableDidRead || stream.readableAborted),
});
