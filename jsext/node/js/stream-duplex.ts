import { callable, type Loose } from "./callable.ts";
import { lacking } from "./errors.ts";
import * as web from "./stream-adapters.ts";
import { begin, type Callback, notImplemented, type Options } from "./stream-base.ts";
import { Readable, ReadableState } from "./stream-readable.ts";
import { WritableState, Writer } from "./stream-writable.ts";

// biome-ignore lint/suspicious/noUnsafeDeclarationMerging: Writer's members are copied in below
class TwoWay extends Readable {
  declare allowHalfOpen: boolean;
}

interface TwoWay extends Omit<Writer, keyof Readable | "_write" | "_final" | "_writev" | "write" | "end"> {
  _write(chunk: Loose, encoding: string, done: Callback): void;
  _writev?(writes: { chunk: Loose; encoding: string }[], done: Callback): void;
  _final?(done: Callback): void;
  write(chunk: unknown, encoding?: string | Callback | null, callback?: Callback): boolean;
  end(...args: Loose[]): this;
}

Object.defineProperties(TwoWay.prototype, Object.getOwnPropertyDescriptors(Writer.prototype));

const Base = callable("Duplex", TwoWay, (self, given?: Options) => {
  const options = given ?? {};
  self._readableState = new ReadableState(self, options);
  self._writableState = new WritableState(self, options);
  self.allowHalfOpen = options.allowHalfOpen !== false;
  if (options.readable === false) Object.assign(self._readableState, { ended: true, endEmitted: true });
  if (options.writable === false) Object.assign(self._writableState, { ending: true, ended: true, finished: true });
  begin(self, options, ["read", "write", "writev", "final"]);
});

export type Duplex = TwoWay;
export const Duplex = Object.assign(Base, {
  /** Readable's would be inherited, and give a stream that cannot be written. */
  from: lacking("node:stream.Duplex.from"),
  toWeb: (stream: TwoWay): Loose => ({ readable: web.readableToWeb(stream), writable: web.writableToWeb(stream) }),
  fromWeb(pair: Loose, options?: Options): TwoWay {
    const [reading, writing] = [web.readFrom(pair.readable), web.writeTo(pair.writable)];
    const destroy = (error: Error, done: Callback) => reading.destroy(error, () => writing.destroy(error, done));
    return new Base({ ...options, ...reading, ...writing, destroy });
  },
});

/** The callback of the write that waits for its output to be read. */
const HELD = Symbol("held");

class Transformer extends Duplex {
  _flush?(done: Callback): void;

  _transform(_chunk: Loose, _encoding: string, _done: Callback): void {
    throw notImplemented("_transform");
  }

  override _write(chunk: Loose, encoding: string, done: Callback): void {
    const output = this._readableState;
    const before = output.length;
    this._transform(chunk, encoding, (error, value) => {
      if (error) return done(error);
      if (value != null) this.push(value);
      if (this.writableEnded || output.ended || output.length === before || output.hasRoom) done();
      else (this as Loose)[HELD] = done;
    });
  }

  override _read(): void {
    const held = (this as Loose)[HELD];
    (this as Loose)[HELD] = undefined;
    held?.();
  }

  override _final(done: Callback): void {
    const end: Callback = (error, value) => {
      if (error) return done(error);
      if (value != null) this.push(value);
      this.push(null);
      done();
    };
    if (this._flush) this._flush(end);
    else end();
  }
}

export type Transform = Transformer;
export const Transform = callable("Transform", Transformer, (self, options?: Options) => {
  Reflect.apply(Duplex, self, [options]);
  self._readableState.sync = false;
  if (options?.transform) self._transform = options.transform;
  if (options?.flush) self._flush = options.flush;
  // A stream with a _final of its own is still flushed and ended.
  self.on("prefinish", () => {
    if (self._final === Transformer.prototype._final) return;
    Transformer.prototype._final.call(self, (error) => error && self.destroy(error));
  });
});

class Passer extends Transform {
  override _transform(chunk: Loose, _encoding: string, done: Callback): void {
    done(null, chunk);
  }
}

export type PassThrough = Passer;
export const PassThrough = callable("PassThrough", Passer, (self, options?: Options) => {
  Reflect.apply(Transform, self, [options]);
});
