import type { Loose } from "./callable.ts";
import { checkFunction } from "./errors.ts";
import { ambient, within } from "./timers.ts";

declare const native: { follow(ambient: object): void };

native.follow(ambient);

type Act = (...args: Loose[]) => Loose;

/** Frames are never changed, so each callback can keep the one that it was made in. */
const extended = (key: object, store: unknown) => new Map(ambient.frame ?? []).set(key, store);

export class AsyncLocalStorage<T> {
  /** disable() replaces the key, which leaves all earlier stores behind. */
  #key = {};

  static bind(act: Act): Act {
    return AsyncResource.bind(act);
  }

  static snapshot(): Act {
    return AsyncResource.bind((act: Act, ...args: unknown[]) => act(...args));
  }

  getStore(): T | undefined {
    return ambient.frame?.get(this.#key) as T | undefined;
  }

  run(store: T | undefined, act: Act, ...args: unknown[]): Loose {
    return within(extended(this.#key, store), () => act(...args));
  }

  exit(act: Act, ...args: unknown[]): Loose {
    return this.run(undefined, act, ...args);
  }

  enterWith(store: T): void {
    ambient.frame = extended(this.#key, store);
    queueMicrotask(() => {}); // the end of a microtask clears the frame, which must not reach the next job
  }

  disable(): void {
    this.#key = {};
  }
}

export class AsyncResource {
  #frame = ambient.frame;

  static bind(act: Act, _type?: string, self?: unknown): Act {
    return new AsyncResource().bind(act, self);
  }

  runInAsyncScope(act: Act, self?: unknown, ...args: unknown[]): Loose {
    return within(this.#frame, () => act.apply(self, args));
  }

  bind(act: Act, self?: unknown): Act {
    checkFunction("fn", act);
    const resource = this;
    return function (this: unknown, ...args) {
      return resource.runInAsyncScope(act, self ?? this, ...args);
    };
  }

  /** There are no hooks to tell. */
  emitDestroy(): this {
    return this;
  }
}
