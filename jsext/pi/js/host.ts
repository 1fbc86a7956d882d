// The bridge between this layer's modules and the session.

import type { ExtensionContext } from "./types.ts";

export interface Registered<Value> {
  name: string;
  /** The entry file of the extension that added it. */
  path: string;
  value: Value;
}

interface Host {
  /** Asks the session for something that takes no time. It throws the service's error. */
  call<Result = undefined>(service: string, argument?: unknown): Result;
  /** Asks the session for something that may take a while. The signal cancels it. */
  request<Result = undefined, Progress = never>(
    service: string,
    argument?: unknown,
    signal?: AbortSignal,
    onProgress?: (progress: Progress) => void,
  ): Promise<Result>;
  /** Adds to what an extension has registered, and returns what removes it. Go can read `info`. */
  register(path: string, kind: string, name: string, info: unknown, value: unknown): () => void;
  /** Lists the registrations of a kind, with this name unless it is empty, in the order of loading. */
  registered<Value>(kind: string, name: string): Registered<Value>[];
  /** Makes a ctx. Members can be set on it. */
  context(signal: AbortSignal | undefined): ExtensionContext;
  /** Tells clients of something thrown that no caller gets. */
  report(path: string, thrown: unknown): void;
  /** Returns the object that the tool of this name was registered with, if an extension did. */
  definition<Definition>(name: string): Definition | undefined;
}

declare const native: Host;

export const host = native;
