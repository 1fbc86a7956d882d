import { Readable, Writable } from "node:stream";
import { Buffer } from "./buffer.ts";
import { inRange } from "./errors.ts";
import { type Mode, type PathLike, runLater, toOptions, toPath } from "./fs-calls.ts";
import { operations } from "./fs-operations.ts";
import { callBack } from "./system-errors.ts";

type Handle = { fd: number; close(): Promise<void> };
type Done = (error?: Error | null) => void;
export type StreamOptions = {
  encoding?: string;
  flags?: string | number;
  mode?: Mode;
  fd?: number | Handle | null;
  autoClose?: boolean;
  emitClose?: boolean;
  start?: number;
  end?: number;
  highWaterMark?: number;
  flush?: boolean;
  signal?: AbortSignal;
};

/** The file under a stream. Its calls run one after another, so that none outlives the descriptor. */
class Backing {
  fd: number | null;
  readonly path?: string;
  #options: StreamOptions;
  #last: Promise<unknown> = Promise.resolve();

  constructor(path: PathLike, options: StreamOptions) {
    if (options.start !== undefined) inRange("start", options.start, Number.MAX_SAFE_INTEGER);
    this.#options = options;
    this.fd = (typeof options.fd === "object" ? options.fd?.fd : options.fd) ?? null;
    if (this.fd === null) this.path = toPath(path);
  }

  open(stream: { emit(event: string, ...args: unknown[]): unknown }, defaultFlags: string, done: Done): void {
    if (this.path === undefined) return void done();
    callBack(
      runLater(operations.open(this.path, this.#options.flags ?? defaultFlags, this.#options.mode)),
      (error, fd) => {
        this.fd = fd ?? null;
        done(error);
        if (error) return;
        stream.emit("open", fd);
        stream.emit("ready");
      },
    );
  }

  use<T>(work: (fd: number) => Promise<T>, done: (error: Error | null, result?: T) => void): void {
    const run = () => work(this.fd as number);
    const result = this.#last.then(run, run);
    this.#last = result;
    callBack(result, done);
  }

  close(cause: Error | null, done: Done): void {
    const { fd: given, flush } = this.#options;
    const close = async (fd: number | null) => {
      this.fd = null;
      if (fd === null) return;
      try {
        if (flush && !cause) await runLater(operations.fsync(fd));
      } finally {
        await (given && typeof given === "object" ? given.close() : runLater(operations.close(fd)));
      }
    };
    this.use(close, (error) => done(cause ?? error));
  }
}

const settings = ({ highWaterMark = 65536, emitClose, signal, autoClose = true }: StreamOptions) => ({
  highWaterMark,
  emitClose,
  signal,
  autoDestroy: autoClose,
});

export class ReadStream extends Readable {
  readonly path?: string;
  bytesRead = 0;
  #file: Backing;
  #start?: number;
  #length: number;

  constructor(path: PathLike, given?: StreamOptions | string) {
    const options = toOptions<StreamOptions>(given);
    const file = new Backing(path, options);
    const { start, end = Number.POSITIVE_INFINITY } = options;
    if (start !== undefined) inRange("start", start, end);
    super({ ...settings(options), encoding: options.encoding });
    this.#file = file;
    this.path = file.path;
    this.#start = start;
    this.#length = end - (start ?? 0) + 1;
  }

  get fd(): number | null {
    return this.#file.fd;
  }
  get pending(): boolean {
    return this.fd === null;
  }

  override _construct(done: Done): void {
    this.#file.open(this, "r", done);
  }

  override _read(size: number): void {
    const buffer = Buffer.alloc(Math.min(size, this.#length - this.bytesRead));
    const position = this.#start === undefined ? null : this.#start + this.bytesRead;
    this.#file.use(
      (fd) => runLater(operations.read(fd, buffer, { position })),
      (error, count = 0) => {
        this.bytesRead += count;
        if (error) this.destroy(error);
        else this.push(count > 0 ? buffer.subarray(0, count) : null);
      },
    );
  }

  override _destroy(error: Error | null, done: Done): void {
    this.#file.close(error, done);
  }

  close(callback?: () => void): void {
    whenClosed(this, callback);
    this.destroy();
  }
}

export class WriteStream extends Writable {
  readonly path?: string;
  bytesWritten = 0;
  #file: Backing;
  #start?: number;

  constructor(path: PathLike, given?: StreamOptions | string) {
    const options = toOptions<StreamOptions>(given);
    const file = new Backing(path, options);
    super({ ...settings(options), defaultEncoding: options.encoding });
    this.#file = file;
    this.path = file.path;
    this.#start = options.start;
  }

  get fd(): number | null {
    return this.#file.fd;
  }
  get pending(): boolean {
    return this.fd === null;
  }

  override _construct(done: Done): void {
    this.#file.open(this, "w", done);
  }

  override _write(chunk: Uint8Array, _encoding: string, done: Done): void {
    const position = this.#start === undefined ? null : this.#start + this.bytesWritten;
    this.#file.use(
      (fd) => runLater(operations.write(fd, chunk, { position })),
      (error, count = 0) => {
        this.bytesWritten += count;
        done(error);
      },
    );
  }

  override _writev(writes: { chunk: Uint8Array }[], done: Done): void {
    this._write(Buffer.concat(writes.map(({ chunk }) => chunk)), "buffer", done);
  }

  override _destroy(error: Error | null, done: Done): void {
    this.#file.close(error, done);
  }

  close(callback?: () => void): void {
    whenClosed(this, callback);
    this.end(() => this.destroy());
  }
}

function whenClosed(stream: ReadStream | WriteStream, callback?: () => void): void {
  if (!callback) return;
  if (stream.closed) queueMicrotask(callback);
  else stream.once("close", callback);
}

export const createReadStream = (path: PathLike, options?: StreamOptions | string) => new ReadStream(path, options);
export const createWriteStream = (path: PathLike, options?: StreamOptions | string) => new WriteStream(path, options);
