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

/** Tells whether a schema takes a value that JSON cannot carry. */
function admits(schema: unknown, value: unknown): boolean {
  if (!isObject(schema)) return schema === true;
  if (Array.isArray(schema.anyOf)) return schema.anyOf.some((branch) => admits(branch, value));
  if (typeof value !== "number" && (schema.type === "void" ? "undefined" : schema.type) === typeof value) return true;
  return !["type", "const", "enum", "oneOf", "allOf", "not", "$ref"].some((keyword) => keyword in schema);
}

/** Rewrites typebox's types for absent values as schemas that no JSON fits. */
function withinJSON(schema: unknown): unknown {
  const text = JSON.stringify(schema, (_key, part) => {
    if (part?.type === "bigint" || part?.type === "bytes" || part?.type === "function" || part?.type === "symbol")
      throw new Error(`Checking values of the type ${part.type} is not supported by primed`);
    return part?.type === "undefined" || part?.type === "void" ? { not: {} } : part;
  });
  return text && JSON.parse(text);
}

function compile(schema: unknown): Checker {
  try {
    return native.compile(schema);
  } catch {
    return native.compile(withinJSON(schema)); // too slow to do for every schema
  }
}

/** Values are judged as JSON carries them. */
export function checker(schema: unknown): Checker {
  const compiled = compile(schema);
  return {
    faults(value) {
      if (!hasNoJSON(value)) return compiled.faults(value);
      const got = typeof value === "number" ? value : typeof value;
      return admits(schema, value) ? [] : [{ path: [], keyword: "type", message: `must not be ${got}` }];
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
