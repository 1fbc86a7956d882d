const MAX_ITEMS = 100;

/** Shows a value in Node's notation, on one line. */
export function inspect(value: unknown, options?: { depth?: number | null }): string {
  return show(value, options?.depth === null ? Infinity : (options?.depth ?? 2), []);
}

/** Fills in the first argument's %s, %d, %i, %f, %j, %o, %O and %c, and appends the other arguments. */
export function format(...args: unknown[]): string {
  const plain = (value: unknown) => (typeof value === "string" ? value : inspect(value));
  const [template, ...rest] = args;
  if (typeof template !== "string" || rest.length === 0) return args.map(plain).join(" ");
  const filled = template.replace(/%[sdifjoOc%]/g, (mark) => {
    if (mark === "%%") return "%";
    if (rest.length === 0) return mark;
    const value = rest.shift();
    if (mark === "%s") return plain(value);
    if (mark === "%c") return "";
    if (mark === "%j") return JSON.stringify(value);
    if (mark === "%o" || mark === "%O" || typeof value === "bigint") return inspect(value);
    if (mark === "%i") return String(Number.parseInt(String(value), 10));
    return String(mark === "%f" ? Number.parseFloat(String(value)) : Number(value));
  });
  return [filled, ...rest.map(plain)].join(" ");
}

function quote(text: string): string {
  const escaped = JSON.stringify(text).slice(1, -1).replaceAll('\\"', '"');
  return text.includes("'") && !text.includes('"') ? `"${escaped}"` : `'${escaped.replaceAll("'", "\\'")}'`;
}

function show(value: unknown, depth: number, ancestors: object[]): string {
  if (typeof value === "string") return quote(value);
  if (typeof value === "bigint") return `${value}n`;
  if (typeof value === "function") {
    const { name } = value;
    return name && typeof name === "string" ? `[Function: ${name}]` : "[Function (anonymous)]";
  }
  if (typeof value !== "object" || value === null) return Object.is(value, -0) ? "-0" : String(value);
  if (ancestors.includes(value)) return "[Circular]";
  if (value instanceof Date) return Number.isNaN(value.getTime()) ? "Invalid Date" : value.toISOString();
  if (value instanceof RegExp) return String(value);
  const name: string = Object.getPrototypeOf(value)?.constructor?.name || "Object";
  if (depth < 0) return `[${name}]`;
  const inner = (member: unknown) => show(member, depth - 1, [...ancestors, value]);
  if (Array.isArray(value)) return enclose("[", items(value, value.length, inner), "]");
  if (value instanceof Set) return enclose(`${name}(${value.size}) {`, items(value, value.size, inner), "}");
  if (value instanceof Map) {
    const pairs = items(value, value.size, ([key, member]) => `${inner(key)} => ${inner(member)}`);
    return enclose(`${name}(${value.size}) {`, pairs, "}");
  }
  if (ArrayBuffer.isView(value) && !(value instanceof DataView)) {
    const numbers = value as Uint8Array;
    return enclose(`${name}(${numbers.length}) [`, items(numbers, numbers.length, inner), "]");
  }
  const fields = properties(value, inner);
  if (!(value instanceof Error)) return enclose(name === "Object" ? "{" : `${name} {`, fields, "}");
  if (value.cause !== undefined) fields.push(`[cause]: ${inner(value.cause)}`);
  const stack = String(value.stack ?? value).trimEnd();
  return fields.length > 0 ? enclose(`${stack} {`, fields, "}") : stack;
}

function enclose(open: string, parts: string[], close: string): string {
  return parts.length > 0 ? `${open} ${parts.join(", ")} ${close}` : open + close;
}

function items<T>(values: Iterable<T>, count: number, each: (value: T) => string): string[] {
  const parts: string[] = [];
  for (const value of values) {
    if (parts.length === MAX_ITEMS) return [...parts, `... ${count - MAX_ITEMS} more items`];
    parts.push(each(value));
  }
  return parts;
}

/** Lists own properties without running their getters. */
function properties(object: object, each: (value: unknown) => string): string[] {
  return Object.keys(object).map((key) => {
    const property = Object.getOwnPropertyDescriptor(object, key);
    return `${/^[A-Za-z_]\w*$/.test(key) ? key : quote(key)}: ${property?.get ? "[Getter]" : each(property?.value)}`;
  });
}
