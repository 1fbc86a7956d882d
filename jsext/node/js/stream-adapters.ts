// Adapters between Node's streams and the web's.
import type { Loose } from "./callable.ts";
import type { Callback } from "./stream-base.ts";
import { finished } from "./stream-pipeline.ts";
import type { Readable } from "./stream-readable.ts";

/** Returns the options of a Readable that reads a ReadableStream. */
export function readFrom(source: Loose) {
  const reader = source.getReader();
  return {
    read(this: Readable): void {
      const push = ({ value, done }: IteratorResult<unknown>) => this.push(done ? null : value);
      reader.read().then(push, (error: Error) => this.destroy(error));
    },
    destroy(error: Error | null, done: Callback): void {
      const end = () => done(error);
      reader.cancel(error).then(end, end);
    },
  };
}

/** Returns the options of a Writable that writes to a WritableStream. */
export function writeTo(sink: Loose) {
  const writer = sink.getWriter();
  return {
    write: (chunk: unknown, _encoding: string, done: Callback): void => writer.write(chunk).then(() => done(), done),
    final: (done: Callback): void => writer.close().then(() => done(), done),
    destroy(error: Error | null, done: Callback): void {
      const end = () => done(error);
      writer.abort(error).then(end, end);
    },
  };
}

export function readableToWeb(source: Readable): Loose {
  const iterator = source[Symbol.asyncIterator]();
  source.on("error", () => {}); // the next pull reports it
  return new (globalThis as Loose).ReadableStream({
    async pull(controller: Loose) {
      const { value, done } = await iterator.next();
      if (done) controller.close();
      else controller.enqueue(value instanceof Buffer && !source.readableObjectMode ? new Uint8Array(value) : value);
    },
    cancel: (reason: unknown) => void source.destroy(reason),
  });
}

export function writableToWeb(sink: Loose): Loose {
  const awaited = (act: (done: Callback) => void) =>
    new Promise<void>((resolve, reject) => act((error) => (error ? reject(error) : resolve())));
  return new (globalThis as Loose).WritableStream({
    start: (controller: Loose) => void finished(sink, { readable: false }, (error) => error && controller.error(error)),
    write: (chunk: unknown) => awaited((done) => sink.write(chunk, done)),
    close: () => awaited((done) => sink.end(done)),
    abort: (reason: unknown) => void sink.destroy(reason),
  });
}
