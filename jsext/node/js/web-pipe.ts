import { ReadableStream, type ReadableStreamDefaultController } from "./web-readable.ts";
import { deferred, ignore, invalidState } from "./web-stream-core.ts";
import type { WritableStream } from "./web-writable.ts";

export type PipeOptions = {
  preventClose?: boolean;
  preventAbort?: boolean;
  preventCancel?: boolean;
  signal?: AbortSignal;
};

export async function pipe<T>(from: ReadableStream<T>, to: WritableStream<T>, options: PipeOptions = {}) {
  if (from.locked || to.locked) throw invalidState("The stream is locked");
  const { preventClose, preventAbort, preventCancel, signal } = options;
  const [reader, writer] = [from.getReader(), to.getWriter()];
  const outcome = deferred<unknown>();
  let written: Promise<void> | undefined;
  let ending = false;
  /** The first cause to end the pipe decides, once what was read has been written. */
  function end(action: () => Promise<unknown>): void {
    if (!ending) outcome.resolve(Promise.resolve(written).then(action));
    ending = true;
  }
  const fail = (abort: boolean, cancel: boolean) => (reason: unknown) =>
    end(async () => {
      await Promise.all([abort && writer.abort(reason), cancel && reader.cancel(reason)]);
      throw reason;
    });
  const onAbort = () => fail(!preventAbort, !preventCancel)(signal?.reason);
  const targetFailed = fail(false, !preventCancel);
  if (signal?.aborted) onAbort();
  signal?.addEventListener("abort", onAbort);
  reader.closed.catch(fail(!preventAbort, false));
  writer.closed.then(() => targetFailed(invalidState("Destination WritableStream is closed")), targetFailed);
  async function copy(): Promise<void> {
    for (await writer.ready; !ending; await writer.ready) {
      const read = await reader.read();
      if (read.done) end(async () => preventClose || writer.close());
      else written = writer.write(read.value).catch(ignore);
    }
  }
  copy().catch(ignore); // one of the two "closed" promises has the same reason
  try {
    await outcome.promise;
  } finally {
    signal?.removeEventListener("abort", onAbort);
    reader.releaseLock();
    writer.releaseLock();
  }
}

export function tee<T>(stream: ReadableStream<T>): [ReadableStream<T>, ReadableStream<T>] {
  const reader = stream.getReader();
  const open = new Map<number, ReadableStreamDefaultController<T>>();
  const reasons: unknown[] = [];
  const cancelled = deferred<unknown>();
  let reading: Promise<void> | undefined;
  async function readOnce(): Promise<void> {
    const read = await reader.read();
    reading = undefined;
    for (const controller of open.values()) read.done ? controller.close() : controller.enqueue(read.value);
    if (read.done) open.clear();
  }
  const branch = (i: number) =>
    new ReadableStream<T>({
      start: (controller) => void open.set(i, controller),
      pull: () => (reading ??= readOnce()),
      cancel(reason) {
        reasons[i] = reason;
        if (open.delete(i) && !open.size) cancelled.resolve(reader.cancel(reasons));
        return cancelled.promise;
      },
    });
  reader.closed.then(cancelled.resolve, (reason) => {
    for (const controller of open.values()) controller.error(reason);
    cancelled.resolve(undefined);
  });
  return [branch(0), branch(1)];
}
