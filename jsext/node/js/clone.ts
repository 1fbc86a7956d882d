const ERRORS = ["EvalError", "RangeError", "ReferenceError", "SyntaxError", "TypeError", "URIError"];
const UNCLONEABLE = /^(Promise|Weak(Map|Set|Ref)|Symbol|(Async)?Generator|URL(SearchParams)?|\w+Stream|.* Iterator)$/;

/** What worker_threads.markAsUncloneable was given. */
export const uncloneable = new WeakSet<object>();

type Fields = Record<string, unknown>;
type Global = Record<string, new (...args: unknown[]) => object>;

function refuse(what: string): never {
  throw new DOMException(`${what} could not be cloned.`, "DataCloneError");
}

/** Copies what an object is, without its members. */
function shellOf(value: object, kind: string, copy: <T>(value: T) => T): object {
  const classes = globalThis as unknown as Global;

  if (value instanceof Error) {
    if (value instanceof DOMException) return new DOMException(value.message, value.name);
    return Object.assign(new classes[ERRORS.includes(value.name) ? value.name : "Error"](value.message), {
      stack: value.stack,
    });
  }
  if (kind === "Date" || kind === "RegExp") return new classes[kind](value);
  if (kind === "Map" || kind === "Set") return new classes[kind]();
  if (kind === "ArrayBuffer") return (value as ArrayBuffer).slice(0);
  if (kind === "Blob" || kind === "File") return value; // they cannot change
  if (/^(Boolean|Number|String|BigInt)$/.test(kind)) return Object(value.valueOf());
  if (ArrayBuffer.isView(value)) {
    return new classes[kind](copy(value.buffer), value.byteOffset, (value as Uint8Array).length ?? value.byteLength);
  }
  return UNCLONEABLE.test(kind) ? refuse(`#<${kind}>`) : {};
}

export function structuredClone<T>(root: T, options?: { transfer?: Iterable<unknown> }): T {
  const copies = new Map<object, object>();
  function copy<V>(value: V): V {
    if (typeof value === "function" || typeof value === "symbol") refuse(String(value));
    if (typeof value !== "object" || value === null) return value;
    if (uncloneable.has(value)) refuse("A marked object");
    let made = copies.get(value);
    if (!made) {
      if (Array.isArray(value)) made = new Array(value.length);
      else if (Object.getPrototypeOf(value) === Object.prototype) made = {};
      else made = shellOf(value, Object.prototype.toString.call(value).slice(8, -1), copy);
      copies.set(value, made);
    }
    return made as V;
  }
  function put(target: object, key: string, value: unknown, enumerable: boolean): void {
    Object.defineProperty(target, key, { value: copy(value), writable: true, configurable: true, enumerable });
  }
  const result = copy(root);
  // The map grows while it is walked, so depth costs no stack.
  copies.forEach((made, value) => {
    if (Array.isArray(made) || Object.getPrototypeOf(made) === Object.prototype) {
      Object.keys(value).forEach((key) => {
        const member = (value as Fields)[key];
        if (key === "__proto__") put(made, key, member, true);
        else (made as Fields)[key] = typeof member === "string" || typeof member === "number" ? member : copy(member);
      });
    } else if (made instanceof Map) for (const [key, item] of value as typeof made) made.set(copy(key), copy(item));
    else if (made instanceof Set) for (const item of value as typeof made) made.add(copy(item));
    else if (value instanceof Error && "cause" in value) put(made, "cause", value.cause, false);
  });
  for (const moved of options?.transfer ?? []) {
    if (!(moved instanceof ArrayBuffer))
      throw new DOMException("Found invalid object in transferList", "DataCloneError");
    (moved as unknown as { transfer(): void }).transfer();
  }
  return result;
}
