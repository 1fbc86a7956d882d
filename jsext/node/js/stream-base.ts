// What readable and writable streams share: construction, failure and destruction.
import { callable, type Loose } from "./callable.ts";
import { coded, invalidValue, whenAborted } from "./errors.ts";
import { EventEmitter } from "./events.ts";

export type Callback = (error?: Loose, value?: Loose) => void;

export interface Options {
  highWaterMark?: number;
  objectMode?: boolean;
  encoding?: string | null;
  autoDestroy?: boolean;
  emitClose?: boolean;
  signal?: AbortSignal;
  [other: string]: Loose;
}

export const defaultMarks = { bytes: 65536, objects: 16 };

/** The state of one side of a stream. Its members have Node's names, since packages read them. */
export class Side {
  objectMode: boolean;
  highWaterMark: number;
  autoDestroy: boolean;
  emitClose: boolean;
  defaultEncoding: string;
  length = 0;
  ended = false;
  /** Whether the stream's own _read or _write is on the stack. */
  sync = true;
  constructed = true;
  destroyed = false;
  closed = false;
  closeEmitted = false;
  errored: Error | null = null;
  errorEmitted = false;

  constructor(options: Options, side: "readable" | "writable") {
    this.objectMode = Boolean(options.objectMode || options[`${side}ObjectMode`]);
    const usual = this.objectMode ? defaultMarks.objects : defaultMarks.bytes;
    const mark = options.highWaterMark ?? options[`${side}HighWaterMark`] ?? usual;
    if (!Number.isInteger(mark) || mark < 0) throw invalidValue("options.highWaterMark", mark);
    this.highWaterMark = mark;
    this.autoDestroy = options.autoDestroy !== false;
    this.emitClose = options.emitClose !== false;
    this.defaultEncoding = options.defaultEncoding ?? "utf8";
  }
}

const CONSTRUCTED = Symbol("constructed");

export const later = (act: () => void): void => queueMicrotask(act);
export const sideOf = (stream: Loose): Side => stream._writableState ?? stream._readableState;

function mark(stream: Loose, changes: Partial<Side>): void {
  for (const side of [stream._readableState, stream._writableState]) if (side) Object.assign(side, changes);
}

class Legacy extends EventEmitter {
  /** For streams that only emit "data" and "end". */
  pipe<T>(destination: T, options?: { end?: boolean }): T {
    const [source, sink]: Loose[] = [this, destination];
    source.on("data", (chunk: unknown) => sink.write(chunk) === false && source.pause?.());
    sink.on("drain", () => source.resume?.());
    if (options?.end !== false) source.once("end", () => sink.end());
    sink.emit("pipe", source);
    return destination;
  }
}

export const Stream = callable("Stream", Legacy, (self, options?: Options) => {
  Reflect.apply(EventEmitter, self, [options]);
});

export class Destroyable extends Stream {
  _construct?(done: Callback): void;

  get destroyed(): boolean {
    return sideOf(this)?.destroyed ?? false;
  }

  set destroyed(destroyed: boolean) {
    mark(this, { destroyed });
  }

  get closed(): boolean {
    return sideOf(this)?.closed ?? false;
  }

  get errored(): Error | null {
    return sideOf(this)?.errored ?? null;
  }

  destroy(error?: Loose, callback?: Callback): this {
    const side = sideOf(this);
    if (side.destroyed) {
      callback?.();
      return this;
    }
    mark(this, { destroyed: true, errored: side.errored ?? error ?? null });
    (this as Loose)._writableState?.abandon();
    if (side.constructed) close(this, error, callback);
    else this.once(CONSTRUCTED, (failure) => close(this, error ?? failure, callback));
    return this;
  }

  _destroy(error: Error | null, done: Callback): void {
    done(error);
  }
}

/** Runs one of a stream's own methods, and calls done once with what it reports or throws. */
export function attempt(method: (done: Callback) => void, done: Callback): void {
  let called = false;
  const first: Callback = (error) => {
    if (called) return;
    called = true;
    done(error);
  };
  try {
    method(first);
  } catch (error) {
    first(error);
  }
}

function close(stream: Destroyable, cause: Error | undefined, callback?: Callback): void {
  const side = sideOf(stream);
  attempt(
    (done) => stream._destroy(cause || null, done),
    (error) => {
      mark(stream, { closed: true, errored: side.errored ?? error ?? null });
      callback?.(error);
      if (error) later(() => emitError(stream, error));
      later(() => {
        mark(stream, { closeEmitted: true });
        if (side.emitClose) stream.emit("close");
      });
    },
  );
}

function emitError(stream: Destroyable, error: Error): void {
  if (sideOf(stream).errorEmitted) return;
  mark(stream, { errorEmitted: true });
  stream.emit("error", error);
}

export function fail(stream: Destroyable, error: Loose): void {
  const side = sideOf(stream);
  if (side.autoDestroy) stream.destroy(error);
  else if (!side.destroyed) {
    mark(stream, { errored: side.errored ?? error });
    later(() => emitError(stream, error));
  }
}

/** Destroys a stream of which each side has come to its end. */
export function retire(stream: Loose): void {
  const { _readableState: reading, _writableState: writing } = stream;
  if (sideOf(stream).autoDestroy && (reading?.endEmitted ?? true) && (writing?.finished ?? true)) stream.destroy();
}

/** Finishes making a stream whose sides are in place: takes its methods from options, and runs _construct. */
export function begin(stream: Loose, options: Options, methods: string[]): void {
  Reflect.apply(Stream, stream, [options]);
  for (const name of ["construct", "destroy", ...methods]) {
    if (typeof options[name] === "function") stream[`_${name}`] = options[name];
  }
  if (stream._construct) {
    mark(stream, { constructed: false });
    const constructed: Callback = (error) => {
      mark(stream, { constructed: true });
      if (sideOf(stream).destroyed) stream.emit(CONSTRUCTED, error);
      else if (error) fail(stream, error);
      else for (const side of [stream._readableState, stream._writableState]) side?.proceed();
    };
    later(() => attempt((done) => stream._construct((error: unknown) => later(() => done(error))), constructed));
  }
  if (options.signal) addAbortSignal(options.signal, stream);
}

export function addAbortSignal<T extends Destroyable>(signal: AbortSignal, stream: T): T {
  const unwatch = whenAborted(signal, (error) => stream.destroy(error));
  return stream.once("close", unwatch);
}

export function notImplemented(method: string): Error {
  return coded(Error, "ERR_METHOD_NOT_IMPLEMENTED", `The ${method}() method is not implemented`);
}

/** Gives a class a getter for each entry, as Node has a great many that only report state. */
export function report<T>(prototype: T, getters: Record<string, (stream: T) => unknown>): void {
  for (const name of Object.keys(getters)) {
    Object.defineProperty(prototype, name, {
      configurable: true,
      get() {
        return getters[name](this);
      },
    });
  }
}
