// Runs the tests of one file, one at a time and in the order declared.
import assert from "node:assert";
import { MockTracker } from "./mock.ts";

declare const native: {
  /** The default limit in milliseconds, or 0 if no tests are being run. */
  timeout: number;
  /** Says what runs now, so that it can be blamed if it never yields. */
  running(name: string, site: Error, timeout: number): void;
  report(name: string, status: string, note: string, error: unknown, site: Error): void;
  done(): void;
};

export type Body = (context: TestContext, done: (error?: unknown) => void) => unknown;
export type Options = { skip?: boolean | string; todo?: boolean | string; timeout?: number; plan?: number };
export type HookKind = "before" | "after" | "beforeEach" | "afterEach";
type Hook = { body: Body; timeout?: number };
type Failure = { error: unknown };

export class Test {
  readonly hooks: Record<HookKind, Hook[]> = { before: [], after: [], beforeEach: [], afterEach: [] };
  readonly context = new TestContext(this);
  readonly controller = new AbortController();
  readonly site = new Error();
  readonly fullName: string;
  readonly timeout: number;
  failure?: Failure;
  checks = 0;
  /** Settles once the children that have been declared are over. */
  private children: Promise<void>;
  private release = () => {};
  private over = false;

  constructor(
    readonly name: string,
    readonly options: Options,
    readonly parent?: Test,
  ) {
    this.fullName = parent?.parent ? `${parent.fullName} > ${name}` : name;
    this.timeout = Math.min(options.timeout ?? parent?.timeout ?? native.timeout, 2 ** 31 - 1);
    this.children = new Promise((resolve) => {
      this.release = resolve;
    });
  }

  /** Declares a test, or a group whose body runs at once. */
  add(group: boolean, args: unknown[], forced?: Options): Promise<void> {
    if (!native.timeout) throw new Error("node:test only runs under primed ext test");
    const body = args.find((arg) => typeof arg === "function") as Body | undefined;
    const options = { ...(args.find((arg) => typeof arg === "object") as Options | undefined), ...forced };
    const child = new Test(typeof args[0] === "string" ? args[0] : body?.name || "<anonymous>", options, this);
    if (this.over) child.failure = { error: new Error("it was declared after its parent had finished") };
    const declared = group && !options.skip ? child.declare(body) : undefined;
    this.children = this.children.then(() => child.run(group ? () => declared : body, group));
    return this.children;
  }

  private declare(body?: Body): Promise<unknown> {
    const outer = scope.current;
    scope.current = this;
    const declared = (async () => body?.(this.context, () => {}))().catch((error) => this.fail(error));
    scope.current = outer;
    return declared;
  }

  fail(error: unknown): void {
    this.failure ??= { error };
  }

  private async run(body: Body | undefined, group: boolean): Promise<void> {
    const parent = this.parent as Test;
    const outer = scope.current;
    if (!this.options.skip) {
      await parent.runHooks(parent.hooks.before.splice(0));
      this.failure ??= parent.failure;
      scope.current = this;
      if (!group) await this.runHooks(parent.inherited("beforeEach"));
      if (!group) this.release();
      if (body && !this.failure) await this.attempt({ body });
      await this.drain();
      const { plan } = this.options;
      if (plan !== undefined && plan !== this.checks)
        this.fail(new Error(`plan expected ${plan} assertions but received ${this.checks}`));
      if (!group) await this.runHooks(parent.inherited("afterEach"));
      await this.runHooks(this.hooks.after);
      this.context.mock.reset();
      this.controller.abort();
      scope.current = outer;
    }
    if (!group || this.failure || this.options.skip) this.report();
    parent.announce(parent.timeout);
  }

  /** Lets the children run, and waits for those that they declare too. */
  async drain(): Promise<void> {
    this.release();
    for (let last: unknown; last !== this.children; ) {
      last = this.children;
      await last;
    }
    this.over = true;
  }

  start(): void {
    this.release();
  }

  report(): void {
    const { skip, todo } = this.options;
    const status = skip && !this.failure ? "skip" : todo ? "todo" : this.failure ? "fail" : "pass";
    const note = [skip, todo].find((reason) => typeof reason === "string") ?? "";
    native.report(this.fullName, status, note, this.failure?.error, this.site);
  }

  private inherited(kind: "beforeEach" | "afterEach"): Hook[] {
    const outer = this.parent?.inherited(kind) ?? [];
    return kind === "beforeEach" ? [...outer, ...this.hooks[kind]] : [...this.hooks[kind], ...outer];
  }

  async runHooks(hooks: Hook[]): Promise<void> {
    for (const hook of hooks) await this.attempt(hook);
  }

  private announce(timeout: number): void {
    native.running(this.fullName, this.site, timeout);
  }

  private async attempt({ body, timeout = this.timeout }: Hook): Promise<void> {
    this.announce(timeout);
    let timer: ReturnType<typeof setTimeout> | undefined;
    try {
      await new Promise((resolve, reject) => {
        timer = setTimeout(() => reject(`timed out after ${timeout} ms`), timeout);
        const result = body.call(this.context, this.context, (error) => (error ? reject(error) : resolve(undefined)));
        Promise.resolve(result).then(body.length < 2 ? resolve : undefined, reject);
      });
    } catch (error) {
      this.fail(error);
    } finally {
      clearTimeout(timer);
    }
  }
}

export class TestContext {
  readonly mock = new MockTracker();
  readonly #test: Test;

  constructor(test: Test) {
    this.#test = test;
  }

  get name(): string {
    return this.#test.name;
  }
  get fullName(): string {
    return this.#test.fullName;
  }
  get signal(): AbortSignal {
    return this.#test.controller.signal;
  }
  /** node:assert, counting towards the plan. */
  get assert(): unknown {
    return new Proxy(assert as unknown as Record<string, (...args: unknown[]) => unknown>, {
      get:
        (checks, name: string) =>
        (...args: unknown[]) => {
          this.#test.checks++;
          return checks[name](...args);
        },
    });
  }

  test = (...args: unknown[]): Promise<void> => {
    this.#test.checks++;
    return this.#test.add(false, args);
  };
  skip(reason?: string): void {
    this.#test.options.skip = reason || true;
  }
  todo(reason?: string): void {
    this.#test.options.todo = reason || true;
  }
  plan(count: number): void {
    this.#test.options.plan = count;
  }
  diagnostic(message: string): void {
    console.log(message);
  }
  before = hookOf("before", () => this.#test);
  after = hookOf("after", () => this.#test);
  beforeEach = hookOf("beforeEach", () => this.#test);
  afterEach = hookOf("afterEach", () => this.#test);
}

export function hookOf(kind: HookKind, owner: () => Test): (body: Body, options?: Options) => void {
  return (body, options) => void owner().hooks[kind].push({ body, timeout: options?.timeout });
}

const root = new Test("(file)", {});
// The file may await a test, so they cannot wait for its end.
root.start();

/** Where a test or a hook that is declared now belongs. */
export const scope = { current: root };

/** Called once the file has been evaluated, with what it threw. */
export async function finish(...thrown: unknown[]): Promise<void> {
  await root.drain();
  await root.runHooks(root.hooks.after);
  if (thrown.length > 0) root.fail(thrown[0]);
  if (root.failure) root.report();
  setTimeout(native.done, 0); // after any unhandled rejection has been noticed
}
