import type { Loose } from "./callable.ts";

/** Strict compares prototypes and uses Object.is. Loose uses ==. Partial lets the first value have more than the second. */
export type Mode = "strict" | "loose" | "partial";

const isObject = (value: unknown): boolean => typeof value === "object" && value !== null;
const tag = (value: unknown): string => Object.prototype.toString.call(value);

export function deepEqual(first: unknown, second: unknown, mode: Mode): boolean {
  /** The pairs being compared, which count as equal when a cycle leads back to them. */
  const open = new Map<unknown, unknown[]>();

  function same(a: Loose, b: Loose): boolean {
    if (Object.is(a, b)) return true;
    // biome-ignore lint/suspicious/noDoubleEquals: it is what loose means
    if (!isObject(a) || !isObject(b)) return mode === "loose" && !isObject(a) && !isObject(b) && a == b;
    if (tag(a) !== tag(b) || (mode === "strict" && Object.getPrototypeOf(a) !== Object.getPrototypeOf(b))) return false;
    const partners = open.get(a) ?? [];
    if (partners.includes(b)) return true;
    open.set(a, [...partners, b]);
    const equal = sameContents(a, b) && sameFields(a, b);
    open.set(a, partners);
    return equal;
  }

  function sameContents(a: Loose, b: Loose): boolean {
    if (Array.isArray(a)) return mode === "partial" ? inOrder(a, b) : a.length === b.length;
    if (a instanceof Date) return Object.is(+a, +b);
    if (a instanceof RegExp) return String(a) === String(b) && a.lastIndex === b.lastIndex;
    if (a instanceof ArrayBuffer || ArrayBuffer.isView(a)) return bytes(a).equals(bytes(b));
    if (a instanceof Set || a instanceof Map) return (mode === "partial" || a.size === b.size) && sameMembers(a, b);
    if (a instanceof WeakMap || a instanceof WeakSet) return false;
    if (a instanceof Error)
      return ["name", "message", "cause", "errors"].every((key) => same((a as Loose)[key], b[key]));
    if (tag(a) === "[object URL]") return a.href === b.href;
    return ![Number, String, Boolean, BigInt, Symbol].some((box) => a instanceof box) || same(a.valueOf(), b.valueOf());
  }

  function inOrder(all: unknown[], some: unknown[]): boolean {
    let found = 0;
    for (const each of all) if (found < some.length && same(each, some[found])) found++;
    return found === some.length;
  }

  /** Pairs off the members that both have under one key, and then the rest by search. */
  function sameMembers(a: Loose, b: Loose): boolean {
    const unpaired = (own: Loose, other: Loose) =>
      [...own.entries()].filter(([key, value]) => !other.has(key) || (own.get && !Object.is(value, other.get(key))));
    const candidates = unpaired(a, b);
    return unpaired(b, a).every(([key, value]) => {
      const at = candidates.findIndex((each) => same(each[0], key) && (!a.get || same(each[1], value)));
      return at >= 0 && candidates.splice(at, 1);
    });
  }

  function sameFields(a: Loose, b: Loose): boolean {
    if (ArrayBuffer.isView(a) || (mode === "partial" && Array.isArray(a))) return true;
    const wanted = keys(b);
    if (mode !== "partial" && keys(a).length !== wanted.length) return false;
    return wanted.every((key) => listed(a, key) && same(a[key], b[key]));
  }

  function keys(value: object): (string | symbol)[] {
    const symbols = mode === "loose" ? [] : Object.getOwnPropertySymbols(value).filter((key) => listed(value, key));
    return [...Object.keys(value), ...symbols];
  }

  return same(first, second);
}

const listed = (value: object, key: PropertyKey): boolean => Object.prototype.propertyIsEnumerable.call(value, key);
const bytes = (data: Loose) => Buffer.from(data.buffer ?? data, data.byteOffset, data.byteLength);
