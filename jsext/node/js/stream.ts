import type { Loose } from "./callable.ts";
import { lacking } from "./errors.ts";
import * as promises from "./stream/promises.ts";
import { addAbortSignal, defaultMarks, Stream } from "./stream-base.ts";
import { Duplex, PassThrough, Transform } from "./stream-duplex.ts";
import * as joining from "./stream-pipeline.ts";
import { Readable } from "./stream-readable.ts";
import { Writable } from "./stream-writable.ts";

const PROMISIFIED = Symbol.for("nodejs.util.promisify.custom");

export const pipeline = Object.assign(joining.pipeline, { [PROMISIFIED]: promises.pipeline });
export const finished = Object.assign(joining.finished, { [PROMISIFIED]: promises.finished });
export { addAbortSignal, Duplex, PassThrough, Readable, Stream, Transform, Writable };

export default Object.assign(Stream, {
  Stream,
  Readable,
  Writable,
  Duplex,
  Transform,
  PassThrough,
  pipeline,
  finished,
  addAbortSignal,
  promises: { pipeline: promises.pipeline, finished: promises.finished },
  compose: lacking("node:stream.compose"),
  duplexPair: lacking("node:stream.duplexPair"),
  isDisturbed: Readable.isDisturbed,
  isErrored: (stream: Loose): boolean => Boolean(stream?.errored),
  isReadable: (stream: Loose): boolean | null => stream?.readable ?? null,
  isWritable: (stream: Loose): boolean | null => stream?.writable ?? null,
  getDefaultHighWaterMark: (objectMode?: boolean): number => defaultMarks[objectMode ? "objects" : "bytes"],
  setDefaultHighWaterMark(objectMode: boolean, mark: number): void {
    defaultMarks[objectMode ? "objects" : "bytes"] = mark;
  },
});
