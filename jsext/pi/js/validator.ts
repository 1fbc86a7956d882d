// primed's JSON Schema validator, for the packages that offer one.

export interface Fault {
  path: string[];
  keyword: string;
  message: string;
}

export interface Checker {
  faults(value: unknown): Fault[];
  /** Returns a copy with the coercions that a tool's arguments get. */
  coerce(value: unknown): unknown;
}

declare const native: { compile(schema: unknown): Checker };

type Fields = Record<string, unknown>;

export const isObject = (value: unknown): value is Fields =>
  typeof value === "object" && value !== null && !Array.isArray(value);

const hasNoJSON = (value: unknown): boolean =>
  typeof value === "number"
    ? !Number.isFinite(value)
    : ["undefined", "function", "symbol", "bigint"].includes(typeof value);

/** Values are judged as JSON carries them. One that it cannot carry fits only a schema that asks nothing. */
export function checker(schema: unknown): Checker {
  const compiled = native.compile(schema);
  const asks = (): boolean =>
    !isObject(schema) || ["type", "const", "enum", "anyOf", "oneOf", "allOf", "not", "$ref"].some((k) => k in schema);
  return {
    faults(value) {
      if (!hasNoJSON(value)) return compiled.faults(value);
      const got = typeof value === "number" ? value : typeof value;
      return asks() ? [{ path: [], keyword: "type", message: `must be a JSON value, got ${got}` }] : [];
    },
    coerce: (value) => (hasNoJSON(value) ? value : compiled.coerce(value)),
  };
}

export function pointer(path: string[]): string {
  return path.map((step) => `/${step.replaceAll("~", "~0").replaceAll("/", "~1")}`).join("");
}

/** Compares by content, whatever the order of keys. */
export function equal(a: unknown, b: unknown): boolean {
  if (typeof a !== "object" || typeof b !== "object" || !a || !b) return a === b;
  const keys = Object.keys(a);
  return (
    Array.isArray(a) === Array.isArray(b) &&
    keys.length === Object.keys(b).length &&
    keys.every((key) => Object.hasOwn(b, key) && equal((a as Fields)[key], (b as Fields)[key]))
  );
}
