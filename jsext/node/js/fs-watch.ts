import { EventEmitter } from "node:events";
import { Buffer } from "./buffer.ts";
import { aborted, throwLater, whenAborted, wrongType } from "./errors.ts";
import { type PathLike, runLater, runNow, toOptions, toPath } from "./fs-calls.ts";
import { Stats, statIfPresent } from "./fs-stats.ts";
import paths from "./path.ts";

type Scanner = { next(): Promise<[event: string, name: string][]>; close(): void };
declare const native: { watch(root: string, shown: string, recursive: boolean): Scanner };

type WatchOptions = { recursive?: boolean; encoding?: string | null; signal?: AbortSignal };
type Listener = (...args: never[]) => void;

/** No watcher keeps primed running, so ref and unref have nothing to change. */
class Watcher extends EventEmitter {
  #stop?: () => void;

  constructor(stop: () => void) {
    super();
    this.#stop = stop;
  }

  get closed(): boolean {
    return !this.#stop;
  }

  close(): void {
    if (!this.#stop) return;
    this.#stop();
    this.#stop = undefined;
    queueMicrotask(() => this.emit("close"));
  }

  ref(): this {
    return this;
  }
  unref(): this {
    return this;
  }
}

const scan = (path: PathLike, options: WatchOptions) =>
  native.watch(paths.resolve(toPath(path)), toPath(path), Boolean(options.recursive));
const nameAs = (name: string, { encoding }: WatchOptions) => (encoding === "buffer" ? Buffer.from(name) : name);

export function watch(path: PathLike, given?: WatchOptions | string | Listener, listener?: Listener): Watcher {
  const options = typeof given === "function" ? {} : toOptions<WatchOptions>(given);
  const scanner = scan(path, options);
  const watcher = new Watcher(scanner.close);
  if (typeof given === "function") watcher.on("change", given);
  else if (listener) watcher.on("change", listener);
  watcher.once(
    "close",
    whenAborted(options.signal, () => watcher.close()),
  );
  const report = async () => {
    const found = await scanner.next();
    if (!watcher.closed) report().catch(throwLater);
    for (const [event, name] of found) if (!watcher.closed) watcher.emit("change", event, nameAs(name, options));
  };
  report().catch(throwLater);
  return watcher;
}

/** The watch of node:fs/promises. */
export async function* changes(path: PathLike, given?: WatchOptions | string) {
  const options = toOptions<WatchOptions>(given);
  const scanner = scan(path, options);
  const forget = whenAborted(options.signal, () => scanner.close());
  try {
    while (!options.signal?.aborted) {
      for (const [eventType, name] of await scanner.next()) yield { eventType, filename: nameAs(name, options) };
    }
    throw aborted(options.signal);
  } finally {
    forget();
    scanner.close();
  }
}

const polled = new Map<string, Watcher>();

function poll(file: string, interval: number): Watcher {
  const absent = new Stats(new Array(13).fill(0));
  function* look() {
    try {
      return (yield* statIfPresent(file, true)) ?? absent;
    } catch {
      return absent;
    }
  }
  let previous = runNow(look());
  const timer = setTimeout(async () => {
    const [before, now] = [previous, await runLater(look())];
    previous = now;
    timer.refresh();
    const same = now.ctimeMs === before.ctimeMs && now.size === before.size && now.ino === before.ino;
    if (!same && !watcher.closed) watcher.emit("change", now, before);
  }, interval).unref();
  const watcher = new Watcher(() => {
    clearTimeout(timer);
    polled.delete(file);
  });
  polled.set(file, watcher);
  if (previous === absent) setImmediate(() => watcher.emit("change", absent, absent));
  return watcher;
}

export function watchFile(path: PathLike, ...rest: unknown[]): Watcher {
  const listener = rest.pop();
  if (typeof listener !== "function") throw wrongType("listener", "of type function", listener);
  const file = paths.resolve(toPath(path));
  const watcher = polled.get(file) ?? poll(file, (rest[0] as { interval?: number } | undefined)?.interval ?? 5007);
  return watcher.on("change", listener as Listener);
}

export function unwatchFile(path: PathLike, listener?: Listener): void {
  const watcher = polled.get(paths.resolve(toPath(path)));
  if (listener) watcher?.off("change", listener);
  if (!listener || watcher?.listenerCount("change") === 0) watcher?.close();
}
