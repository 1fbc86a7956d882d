// Streams over Go's pipes, sockets and message bodies.

import { Buffer } from "./buffer.ts";
import { callBack, reworded } from "./system-errors.ts";

/** One read and one write may be under way at a time. A read gives undefined at the end. */
export type Conduit = {
  read(): Promise<ArrayBuffer | undefined>;
  write(data: Uint8Array): Promise<void>;
  finish(): Promise<void>;
  close(): void;
  /** A pipe as another child can be given it. */
  file?: object;
};

export type Done = (error?: Error | null) => void;
type Source = { destroyed: boolean; push(chunk: Uint8Array | null): unknown; destroy(error?: Error): unknown };

/** Reads one chunk into a stream. */
export function pull(
  conduit: Conduit,
  stream: Source,
  describe = (cause: Error): Error => reworded(cause, "read"),
): void {
  callBack(conduit.read(), (error, chunk) => {
    if (stream.destroyed) return;
    if (error) stream.destroy(describe(error));
    else stream.push(chunk ? Buffer.from(chunk) : null);
  });
}

/** Tells a stream how a write went. One that its own destruction cut short is no error. */
export function settle(writing: Promise<void>, stream: { destroyed: boolean }, done: Done): void {
  callBack(writing, (error) => done(error && !stream.destroyed ? reworded(error, "write") : null));
}
