type Callable = (...args: unknown[]) => unknown;
type Call = { arguments: unknown[]; result: unknown; error: unknown; target: unknown; this: unknown };
type Options = { times?: number; getter?: boolean; setter?: boolean };

class MockFunction {
  #calls: Call[] = [];
  readonly #once = new Map<number, Callable>();
  readonly proxy: Callable & { mock: MockFunction };

  constructor(
    private readonly original: Callable,
    private implementation: Callable,
    private readonly times: number,
    private readonly undo?: () => void,
  ) {
    this.proxy = new Proxy(original, {
      apply: (_, self, args) => this.#record(args, self, undefined, (next) => Reflect.apply(next, self, args)),
      construct: (_, args, target) =>
        this.#record(args, undefined, original, (next) => Reflect.construct(next, args, target)),
      get: (target, key) => (key === "mock" ? this : Reflect.get(target, key)),
    }) as Callable & { mock: MockFunction };
  }

  #record<T>(args: unknown[], self: unknown, target: unknown, invoke: (next: Callable) => T): T {
    const index = this.#calls.length;
    const next = this.#once.get(index) ?? this.implementation;
    this.#once.delete(index);
    if (index + 1 === this.times) this.restore();
    const call: Call = { arguments: args, result: undefined, error: undefined, target, this: self };
    try {
      const result = invoke(next);
      call.result = result;
      if (target) call.this = result;
      return result;
    } catch (error) {
      call.error = error;
      throw error;
    } finally {
      this.#calls.push(call);
    }
  }

  get calls(): Call[] {
    return [...this.#calls];
  }
  callCount(): number {
    return this.#calls.length;
  }
  resetCalls(): void {
    this.#calls = [];
  }
  mockImplementation(implementation: Callable): void {
    this.implementation = implementation;
  }
  mockImplementationOnce(implementation: Callable, onCall = this.#calls.length): void {
    this.#once.set(onCall, implementation);
  }
  restore(): void {
    if (this.undo) this.undo();
    else this.implementation = this.original;
  }
}

function functionsAndOptions(args: unknown[]): [Callable[], Options] {
  return [
    args.filter((arg) => typeof arg === "function") as Callable[],
    args.find((arg) => typeof arg === "object") ?? {},
  ];
}

export class MockTracker {
  #mocks: MockFunction[] = [];

  #track(mock: MockFunction): Callable {
    this.#mocks.push(mock);
    return mock.proxy;
  }

  fn(...args: unknown[]): Callable {
    // biome-ignore lint/complexity/useArrowFunction: a mock can be called with new
    const [[original = function () {}, implementation = original], { times = Infinity }] = functionsAndOptions(args);
    return this.#track(new MockFunction(original, implementation, times));
  }

  method(object: object, key: string | symbol, ...args: unknown[]): Callable {
    const [[implementation], { times = Infinity, getter, setter }] = functionsAndOptions(args);
    const own = Object.getOwnPropertyDescriptor(object, key);
    let found = own;
    for (let holder = object; !found && holder; holder = Object.getPrototypeOf(holder)) {
      found = Object.getOwnPropertyDescriptor(holder, key);
    }
    const part = getter ? "get" : setter ? "set" : "value";
    const original: unknown = part === "value" ? Reflect.get(object, key) : found?.[part];
    if (typeof original !== "function") {
      throw Object.assign(new TypeError(`The argument 'methodName' must be a method. Received ${String(original)}`), {
        code: "ERR_INVALID_ARG_VALUE",
      });
    }
    const undo = () => void (own ? Object.defineProperty(object, key, own) : Reflect.deleteProperty(object, key));
    const mock = this.#track(new MockFunction(original as Callable, implementation ?? original, times, undo));
    const base = part === "value" ? { writable: true, enumerable: found?.enumerable } : found;
    Object.defineProperty(object, key, { ...base, configurable: true, [part]: mock });
    return mock;
  }

  getter(object: object, key: string | symbol, implementation?: Callable): Callable {
    return this.method(object, key, implementation, { getter: true });
  }
  setter(object: object, key: string | symbol, implementation?: Callable): Callable {
    return this.method(object, key, implementation, { setter: true });
  }
  restoreAll(): void {
    for (const mock of this.#mocks.toReversed()) mock.restore();
  }
  reset(): void {
    this.restoreAll();
    this.#mocks = [];
  }
  get timers(): never {
    throw new Error("node:test.mock.timers is not supported by primed");
  }
  module(): never {
    throw new Error("node:test.mock.module is not supported by primed");
  }
}
