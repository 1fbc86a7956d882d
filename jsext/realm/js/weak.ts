declare const native: {
  weaken(target: object): () => object | undefined;
  whenGone(target: object, callback: () => void): void;
};

function mustBeObject(target: unknown): void {
  if (Object(target) !== target) throw new TypeError(`Invalid weak target: ${String(target)}`);
}

/** Targets that were made or read lately. They stay until the code that is running has ended. */
const kept = new Set<object>();

function keep<T extends object | undefined>(target: T): T {
  if (!target) return target;
  if (!kept.size) setImmediate(() => kept.clear());
  kept.add(target);
  return target;
}

// biome-ignore lint/suspicious/noShadowRestrictedNames: this is that global
export class WeakRef {
  readonly #read: () => object | undefined;

  constructor(target: object) {
    mustBeObject(target);
    this.#read = native.weaken(keep(target));
  }

  deref(): object | undefined {
    return keep(this.#read());
  }

  get [Symbol.toStringTag](): string {
    return "WeakRef";
  }
}

// biome-ignore lint/suspicious/noShadowRestrictedNames: this is that global
export class FinalizationRegistry {
  readonly #cleanup: (held: unknown) => void;
  readonly #pending = new Set<() => void>();
  readonly #byToken = new WeakMap<object, Set<() => void>>();

  constructor(cleanup: (held: unknown) => void) {
    if (typeof cleanup !== "function") throw new TypeError("FinalizationRegistry: cleanup must be callable");
    this.#cleanup = cleanup;
  }

  register(target: object, held: unknown, token?: object): void {
    mustBeObject(target);
    const siblings = (token && this.#byToken.get(token)) || new Set();
    if (token) this.#byToken.set(token, siblings);
    native.whenGone(target, this.#callback(held, siblings));
  }

  /** It is made apart from register, so that it closes over neither the target nor the token. */
  #callback(held: unknown, siblings: Set<() => void>): () => void {
    const callback = () => {
      siblings.delete(callback);
      if (this.#pending.delete(callback)) this.#cleanup.call(undefined, held);
    };
    this.#pending.add(callback);
    siblings.add(callback);
    return callback;
  }

  unregister(token: object): boolean {
    mustBeObject(token);
    const callbacks = [...(this.#byToken.get(token) ?? [])];
    this.#byToken.delete(token);
    return callbacks.filter((callback) => this.#pending.delete(callback)).length > 0;
  }

  get [Symbol.toStringTag](): string {
    return "FinalizationRegistry";
  }
}
