// Written by `primed ext types`, which replaces it. Delete it if you install @types/node.
// biome-ignore-all lint/suspicious/noExplicitAny: what is not spelled out here must stay usable

declare module "node:test" {
  type Options = { skip?: boolean | string; todo?: boolean | string; timeout?: number };
  type Body = (t: TestContext, done: (error?: unknown) => void) => unknown;
  type Declare = {
    (name: string, body?: Body): Promise<void>;
    (name: string, options: Options, body?: Body): Promise<void>;
  };
  type Declarer = Declare & { skip: Declare; todo: Declare; only: Declare };
  type Hook = (body: Body) => void;
  type Callable = (...args: any[]) => any;

  export type Mock<F extends Callable> = F & {
    mock: {
      calls: { arguments: Parameters<F>; result: ReturnType<F>; error: unknown; this: unknown }[];
      callCount(): number;
      mockImplementation(implementation: F): void;
      mockImplementationOnce(implementation: F, onCall?: number): void;
      resetCalls(): void;
      restore(): void;
    };
  };
  export interface MockTracker {
    fn<F extends Callable = Callable>(original?: F, implementation?: F): Mock<F>;
    method<T extends object>(object: T, name: keyof T, implementation?: Callable): Mock<Callable>;
    restoreAll(): void;
    reset(): void;
  }
  export interface TestContext extends Record<"before" | "after" | "beforeEach" | "afterEach", Hook> {
    name: string;
    signal: AbortSignal;
    /** Its mocks are undone when the test ends. */
    mock: MockTracker;
    test: Declare;
    skip(reason?: string): void;
    todo(reason?: string): void;
    plan(count: number): void;
    diagnostic(message: string): void;
  }

  export const test: Declarer, it: Declarer, describe: Declarer, suite: Declarer;
  export const before: Hook, after: Hook, beforeEach: Hook, afterEach: Hook;
  export const mock: MockTracker;
  export default test;
}

// The other modules can be imported, but have no types.
declare module "node:*";

declare const process: { env: Record<string, string | undefined>; cwd(): string; [member: string]: any };
declare const Buffer: any;
declare const __dirname: string, __filename: string;
interface ImportMeta {
  dirname: string;
  filename: string;
}
