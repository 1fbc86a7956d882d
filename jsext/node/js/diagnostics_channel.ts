// Channels between packages. primed's own modules publish on none.

import { throwLater } from "./errors.ts";

type Name = string | symbol;
type Subscriber = (message: unknown, name: Name) => void;
type Context = { result?: unknown; error?: unknown };
type Traced = (...args: unknown[]) => unknown;

export class Channel {
  #subscribers: Subscriber[] = [];

  constructor(readonly name: Name) {}

  get hasSubscribers(): boolean {
    return this.#subscribers.length > 0;
  }

  subscribe(subscriber: Subscriber): void {
    this.#subscribers = [...this.#subscribers, subscriber];
  }

  unsubscribe(subscriber: Subscriber): boolean {
    const at = this.#subscribers.indexOf(subscriber);
    this.#subscribers = this.#subscribers.filter((_, i) => i !== at);
    return at >= 0;
  }

  publish(message: unknown): void {
    for (const subscriber of this.#subscribers) {
      try {
        subscriber(message, this.name);
      } catch (error) {
        throwLater(error);
      }
    }
  }

  runStores(message: unknown, run: Traced, self?: unknown, ...args: unknown[]): unknown {
    this.publish(message);
    return run.apply(self, args);
  }

  bindStore(): never {
    throw new Error("node:diagnostics_channel.Channel.bindStore is not supported by primed");
  }
}

const channels = new Map<Name, Channel>();

export function channel(name: Name): Channel {
  const found = channels.get(name) ?? new Channel(name);
  channels.set(name, found);
  return found;
}

export const hasSubscribers = (name: Name): boolean => channels.get(name)?.hasSubscribers ?? false;
export const subscribe = (name: Name, subscriber: Subscriber): void => channel(name).subscribe(subscriber);
export const unsubscribe = (name: Name, subscriber: Subscriber): boolean => channel(name).unsubscribe(subscriber);

const stages = ["start", "end", "asyncStart", "asyncEnd", "error"] as const;
type Stages<T> = Record<(typeof stages)[number], T>;

export function tracingChannel(name: string | Stages<Channel>) {
  const of = Object.fromEntries(
    stages.map((stage) => [stage, typeof name === "string" ? channel(`tracing:${name}:${stage}`) : name[stage]]),
  ) as Stages<Channel>;
  const heard = () => stages.some((stage) => of[stage].hasSubscribers);

  function fail(context: Context, error: unknown): never {
    context.error = error;
    of.error.publish(context);
    throw error;
  }

  function around<T>(context: Context, run: () => T): T {
    of.start.publish(context);
    try {
      return run();
    } catch (error) {
      return fail(context, error);
    } finally {
      of.end.publish(context);
    }
  }

  return {
    ...of,
    get hasSubscribers(): boolean {
      return heard();
    },
    subscribe(subscribers: Partial<Stages<Subscriber>>): void {
      for (const stage of stages) if (subscribers[stage]) of[stage].subscribe(subscribers[stage]);
    },
    unsubscribe(subscribers: Partial<Stages<Subscriber>>): boolean {
      return stages.map((stage) => !subscribers[stage] || of[stage].unsubscribe(subscribers[stage])).every(Boolean);
    },
    traceSync(run: Traced, context: Context = {}, self?: unknown, ...args: unknown[]): unknown {
      if (!heard()) return run.apply(self, args);
      return around(context, () => Object.assign(context, { result: run.apply(self, args) }).result);
    },
    tracePromise(run: Traced, context: Context = {}, self?: unknown, ...args: unknown[]): unknown {
      if (!heard()) return run.apply(self, args);
      return around(context, () => Promise.resolve(run.apply(self, args)))
        .then(
          (result) => Object.assign(context, { result }).result,
          (error) => fail(context, error),
        )
        .finally(() => {
          of.asyncStart.publish(context);
          of.asyncEnd.publish(context);
        });
    },
    traceCallback(): never {
      throw new Error("node:diagnostics_channel.TracingChannel.traceCallback is not supported by primed");
    },
  };
}
