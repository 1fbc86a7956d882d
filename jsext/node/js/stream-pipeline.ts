import type { Loose } from "./callable.ts";
import { checkFunction, coded, whenAborted, wrongType } from "./errors.ts";
import { listen } from "./events.ts";
import { type Callback, later, sideOf } from "./stream-base.ts";
import { Duplex } from "./stream-duplex.ts";
import { Readable } from "./stream-readable.ts";
import { Writable } from "./stream-writable.ts";

export type Watch = { readable?: boolean; writable?: boolean; signal?: AbortSignal; end?: boolean };

const PREMATURE = "ERR_STREAM_PREMATURE_CLOSE";

/** Calls back once, when a stream has ended, failed or closed early. Returns what removes its listeners. */
export function finished(stream: Loose, options: Watch | Callback | undefined, callback?: Callback): () => void {
  if (typeof options === "function") return finished(stream, {}, options);
  checkFunction("callback", callback);
  if (typeof stream?.on !== "function") throw wrongType("stream", "an instance of Stream", stream);
  const side = sideOf(stream);
  const [reads, writes] = [Boolean(stream._readableState || stream.readable), typeof stream.write === "function"];
  let reading = (options?.readable ?? reads) && !stream.readableEnded;
  let writing = (options?.writable ?? writes) && !stream.writableFinished;
  const wholly = (options?.readable ?? reads) === reads && (options?.writable ?? writes) === writes;
  const awaitsClose = wholly && side?.autoDestroy && side.emitClose;
  let unwatch: (() => void) | undefined;
  let called = false;
  const done: Callback = (...error) => {
    if (called) return;
    called = true;
    unwatch?.();
    callback?.apply(stream, error);
  };
  const progress = () => !reading && !writing && !awaitsClose && done();
  const close = () => {
    if (side?.errored) done(side.errored);
    else if (reading || writing) done(coded(Error, PREMATURE, "Premature close"));
    else done();
  };
  const unlisten = listen(stream, {
    error: done,
    close,
    end() {
      reading = false;
      progress();
    },
    finish() {
      writing = false;
      progress();
    },
  });
  later(side?.closeEmitted || side?.errorEmitted ? close : progress);
  unwatch = whenAborted(options?.signal, (error) => later(() => done(error)));
  return () => {
    called = true;
    unlisten();
    unwatch?.();
  };
}

/** Makes a Node stream of a web stream or an iterable. */
function asStream(stage: Loose): Loose {
  if (typeof stage?.on === "function") return stage;
  if (stage?.getWriter) return Writable.fromWeb(stage);
  return stage?.writable?.getWriter ? Duplex.fromWeb(stage) : Readable.from(stage);
}

export function pipeline(...args: Loose[]): Loose {
  const callback = args.pop();
  checkFunction("streams[stream.length - 1]", callback);
  return run(args, {}, callback);
}

/** Joins stages, destroys them all if one fails, and returns the last. */
export function run(given: Loose[], options: Watch, callback: Callback): Loose {
  const stages: Loose[] = given.length === 1 && Array.isArray(given[0]) ? given[0] : given;
  if (stages.length < 2) throw coded(TypeError, "ERR_MISSING_ARGS", 'The "streams" argument must be specified');
  const controller = new AbortController();
  const open = new Set<Loose>();
  let failure: Loose;
  let result: unknown;
  const abort = (error: Error) => {
    if (!failure || (failure.code === PREMATURE && error !== failure)) failure = error;
    for (const stream of open) stream.destroy?.(error);
    controller.abort();
  };
  const settle = (stage: unknown, error?: Error) => {
    open.delete(stage);
    if (error) abort(error);
    if (open.size > 0) return;
    unwatch();
    later(() => callback(failure, result));
  };
  let previous: Loose;
  stages.forEach((stage, i) => {
    const [isCall, isLast] = [typeof stage === "function", i === stages.length - 1];
    const made = isCall ? stage(...(previous ? [previous] : []), { signal: controller.signal }) : stage;
    if (isLast && typeof made?.then === "function") {
      open.add(made);
      const keep = (value: unknown) => {
        result = value;
        settle(made);
      };
      made.then(keep, (error: Error) => settle(made, error));
      return;
    }
    const stream = asStream(made);
    const isFed = i > 0 && !isCall;
    const staysOpen = isLast && isFed && (options.end === false || stream.fd === 1 || stream.fd === 2);
    if (isFed) previous.pipe(stream, { end: !staysOpen });
    if (isLast && isCall) stream.resume();
    if (staysOpen) stream.once("error", abort);
    else {
      open.add(stream);
      finished(stream, { readable: !isLast || isCall, writable: isFed }, (error) => settle(stream, error));
    }
    previous = stream;
  });
  const unwatch = whenAborted(options.signal, abort);
  return previous;
}
