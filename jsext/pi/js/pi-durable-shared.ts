// What the parts of pi-durable share: the installed extensions, and the way to refuse.

import type { Context, Entry, Extension } from "./pi-durable-types.ts";

declare const native: {
  /** Returns the entry file that is being loaded, if one is. */
  loading(): Entry | undefined;
  unsupported(name: string): unknown;
};

export const { loading, unsupported } = native;

/** A session is one conversation. */
export const conversationId = 1;

/** By name. Each entry file has its own copy of what it imports, so the name is what makes two the same. */
export const installed = new Map<string, Entry & { extension: Extension; removals: (() => void)[] }>();

export const extensions = (): Extension[] => Array.from(installed.values(), ({ extension }) => extension);

export const contextOf = (abortSignal: AbortSignal | undefined): Context => ({ abortSignal, value: () => undefined });

const refusals = new Map<string, object>();

/** Adds the members, named with spaces between, that throw when they are used. They are inherited, as each phase makes such objects. */
export function lacking<T extends object>(label: string, names: string, members: T): T {
  const key = `${label} ${names}`;
  if (!refusals.has(key)) {
    const refuse = (name: string) => [name, { get: () => unsupported(`pi-durable's ${label}.${name}`) }];
    refusals.set(key, Object.defineProperties({}, Object.fromEntries(names.split(" ").map(refuse))));
  }
  return Object.setPrototypeOf(members, refusals.get(key) as object);
}
