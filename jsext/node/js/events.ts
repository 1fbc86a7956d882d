import { callable, type Loose } from "./callable.ts";
import { checkFunction, coded, lacking, outOfRange, whenAborted } from "./errors.ts";
import { Fifo } from "./fifo.ts";
import { inspect } from "./inspect.ts";

type Name = string | symbol;
export type Listener = ((...args: Loose[]) => unknown) & { listener?: Listener };

export const errorMonitor = Symbol("events.errorMonitor");
export const captureRejectionSymbol = Symbol.for("nodejs.rejection");
const CAPTURES = Symbol("kCapture");

class Emitter {
  /** As in Node, where packages read it, one listener stands alone. Lists are replaced, never changed. */
  declare _events: Record<Name, Listener | Listener[] | undefined>;
  declare _eventsCount: number;
  declare _maxListeners: number | undefined;

  on(name: Name, listener: Listener): this {
    return add(this, name, listener, false);
  }

  addListener(name: Name, listener: Listener): this {
    return add(this, name, listener, false);
  }

  prependListener(name: Name, listener: Listener): this {
    return add(this, name, listener, true);
  }

  once(name: Name, listener: Listener): this {
    return this.on(name, singleUse(this, name, listener));
  }

  prependOnceListener(name: Name, listener: Listener): this {
    return this.prependListener(name, singleUse(this, name, listener));
  }

  removeListener(name: Name, listener: Listener): this {
    checkFunction("listener", listener);
    const all = listed(this, name);
    const at = all.findLastIndex((each) => each === listener || each.listener === listener);
    if (at < 0) return this;
    store(this, name, all.toSpliced(at, 1));
    if (this._events.removeListener) this.emit("removeListener", name, all[at].listener ?? listener);
    return this;
  }

  off(name: Name, listener: Listener): this {
    return this.removeListener(name, listener);
  }

  removeAllListeners(name?: Name): this {
    const others = () => Reflect.ownKeys(this._events ?? {}).filter((each) => each !== "removeListener");
    for (const each of name === undefined ? [...others(), "removeListener"] : [name]) {
      for (const listener of listed(this, each).toReversed()) this.removeListener(each, listener);
    }
    return this;
  }

  emit(name: Name, ...args: unknown[]): boolean {
    if (name === "error" && this._events?.[errorMonitor]) this.emit(errorMonitor, ...args);
    const only = this._events?.[name];
    if (typeof only === "function" && !(this as Loose)[CAPTURES]) {
      only.apply(this, args);
      return true;
    }
    return emitToAll(this, name, args);
  }

  listeners(name: Name): Listener[] {
    return listed(this, name).map((each) => each.listener ?? each);
  }

  rawListeners(name: Name): Listener[] {
    return listed(this, name).slice();
  }

  listenerCount(name: Name, listener?: Listener): number {
    const all = listed(this, name);
    return listener ? all.filter((each) => each === listener || each.listener === listener).length : all.length;
  }

  eventNames(): Name[] {
    return Reflect.ownKeys(this._events ?? {});
  }

  setMaxListeners(limit: number): this {
    if (!(limit >= 0)) throw outOfRange("setMaxListeners", 0, Infinity, limit);
    this._maxListeners = limit;
    return this;
  }

  getMaxListeners(): number {
    return getMaxListeners(this);
  }
}

function listed(emitter: Emitter, name: Name): Listener[] {
  const entry = emitter._events?.[name];
  return typeof entry === "function" ? [entry] : (entry ?? []);
}

function emitToAll(emitter: Emitter, name: Name, args: unknown[]): boolean {
  const all = listed(emitter, name);
  if (name === "error" && all.length === 0) throw unhandled(args[0]);
  for (let i = 0; i < all.length; i++) {
    const result = all[i].apply(emitter, args);
    if (result && (emitter as Loose)[CAPTURES] && name !== "error") capture(emitter, result, name, args);
  }
  return all.length > 0;
}

function store(emitter: Emitter, name: Name, all: Listener[]): void {
  emitter._events ??= Object.create(null);
  emitter._eventsCount = (emitter._eventsCount ?? 0) + Number(all.length > 0) - Number(name in emitter._events);
  if (all.length === 0) delete emitter._events[name];
  else emitter._events[name] = all.length === 1 ? all[0] : all;
}

function add<T extends Emitter>(emitter: T, name: Name, listener: Listener, first: boolean): T {
  checkFunction("listener", listener);
  if (emitter._events?.newListener) emitter.emit("newListener", name, listener.listener ?? listener);
  const all = listed(emitter, name);
  store(emitter, name, first ? [listener].concat(all) : all.concat(listener));
  return emitter;
}

function singleUse(emitter: Emitter, name: Name, listener: Listener): Listener {
  checkFunction("listener", listener);
  let used = false;
  const wrapper = (...args: unknown[]) => {
    if (used) return;
    used = true;
    emitter.removeListener(name, wrapper);
    return listener.apply(emitter, args);
  };
  wrapper.listener = listener;
  return wrapper;
}

function unhandled(error: unknown): Error {
  if (error instanceof Error) return error;
  return Object.assign(coded(Error, "ERR_UNHANDLED_ERROR", `Unhandled error. (${inspect(error)})`), { context: error });
}

function capture(emitter: Loose, result: Loose, name: Name, args: unknown[]): void {
  result.then?.(undefined, (error: unknown) => {
    if (emitter[captureRejectionSymbol]) emitter[captureRejectionSymbol](error, name, ...args);
    else emitter.emit("error", error);
  });
}

/** Listens to an EventEmitter or an EventTarget, and returns what stops listening. */
export function listen(source: Loose, listeners: Record<Name, Listener>): () => void {
  const [on, off] = source.on ? ["on", "removeListener"] : ["addEventListener", "removeEventListener"];
  const names = Reflect.ownKeys(listeners);
  for (const name of names) source[on](name, listeners[name]);
  return () => {
    for (const name of names) source[off](name, listeners[name]);
  };
}

export function once(source: Loose, name: Name, options?: { signal?: AbortSignal }): Promise<Loose[]> {
  let unlisten: (() => void) | undefined;
  let unwatch: (() => void) | undefined;
  return new Promise((resolve, reject) => {
    const settle = (how: Listener, value: unknown) => {
      unlisten?.();
      unwatch?.();
      how(value);
    };
    const fail = (error: unknown) => settle(reject, error);
    unlisten = listen(source, {
      ...(source.on && { error: fail }),
      [name]: (...args: unknown[]) => settle(resolve, args),
    });
    unwatch = whenAborted(options?.signal, fail);
  });
}

type OnOptions = { signal?: AbortSignal; close?: Name[]; highWaterMark?: number };

export function on(source: Loose, name: Name, options: OnOptions = {}): AsyncIterableIterator<Loose[]> {
  return queued<Loose[]>(source, options, (receive) => ({ [name]: (...args: unknown[]) => receive([args]) }));
}

/** Is `on`, for the items that the listeners which feeds makes pass on. */
export function queued<T>(
  source: Loose,
  options: OnOptions,
  feeds: (receive: (items: T[]) => void) => Record<Name, Listener>,
) {
  const queue = new Fifo<T>();
  const waiting: (() => void)[] = [];
  let failure: { error: unknown } | undefined;
  let [done, paused] = [false, false];
  let unwatch: (() => void) | undefined;
  const finish = () => {
    done = true;
    unlisten();
    unwatch?.();
    for (const wake of waiting.splice(0)) wake();
  };
  const fail = (error: unknown) => {
    failure = { error };
    finish();
  };
  const receive = (items: T[]) => {
    if (queue.pushAll(items) > (options.highWaterMark ?? Infinity) && !paused) {
      paused = true;
      source.pause();
    }
    if (waiting.length > 0) for (const wake of waiting.splice(0, items.length)) wake();
  };
  const closers = Object.fromEntries((options.close ?? []).map((each) => [each, finish]));
  const unlisten = listen(source, { ...closers, ...(source.on && { error: fail }), ...feeds(receive) });
  unwatch = whenAborted(options.signal, fail);
  if (failure) throw failure.error;
  const awaitNext = async (): Promise<IteratorResult<T>> => {
    while (queue.length === 0 && !done) {
      if (paused) {
        paused = false;
        source.resume();
      } else await new Promise<void>((wake) => waiting.push(wake));
    }
    if (queue.length > 0) return { value: queue.shift() as T, done: false };
    const thrown = failure;
    failure = undefined;
    if (thrown) throw thrown.error;
    return { value: undefined, done: true };
  };
  return {
    next: () => (queue.length > 0 ? Promise.resolve({ value: queue.shift() as T, done: false }) : awaitNext()),
    async return() {
      finish();
      return { value: undefined, done: true };
    },
    [Symbol.asyncIterator]() {
      return this;
    },
  } as AsyncIterableIterator<T>;
}

/** The limit is kept and reported, but passing it brings no warning. */
export function setMaxListeners(limit: number, ...targets: object[]): void {
  if (targets.length === 0) EventEmitter.defaultMaxListeners = limit;
  for (const target of targets) Emitter.prototype.setMaxListeners.call(target, limit);
}

export function getMaxListeners(target: { _maxListeners?: number }): number {
  return target._maxListeners ?? EventEmitter.defaultMaxListeners;
}

export function addAbortListener(signal: AbortSignal, listener: Listener): object {
  if (signal.aborted) queueMicrotask(listener);
  return { [(Symbol as Loose).dispose]: listen(signal, { abort: listener }) };
}

const Base = callable("EventEmitter", Emitter, (self: Loose, options?: { captureRejections?: boolean }) => {
  if (!Object.hasOwn(self, "_events")) Object.assign(self, { _events: Object.create(null), _eventsCount: 0 });
  self._maxListeners ||= undefined;
  self[CAPTURES] = Boolean(options?.captureRejections ?? EventEmitter.captureRejections);
});

export type EventEmitter = Emitter;
export const EventEmitter = Object.assign(Base, {
  EventEmitter: Base,
  EventEmitterAsyncResource: lacking("node:events.EventEmitterAsyncResource"),
  defaultMaxListeners: 10,
  captureRejections: false,
  captureRejectionSymbol,
  errorMonitor,
  once,
  on,
  setMaxListeners,
  getMaxListeners,
  addAbortListener,
  getEventListeners: (emitter: Emitter, name: Name): Listener[] => emitter.listeners(name),
  listenerCount: (emitter: Emitter, name: Name): number => emitter.listenerCount(name),
});

export default EventEmitter;
