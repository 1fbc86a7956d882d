import type { Loose } from "./callable.ts";
import { paint } from "./colors.ts";
import { columns, fits, quote } from "./inspect-layout.ts";

declare const native: {
  /** Gives "pending", "fulfilled" or "rejected" with the result, or null for what is no promise. */
  promiseState(value: object): [string, unknown] | null;
};

export const custom = Symbol.for("nodejs.util.inspect.custom");

export const defaultOptions = {
  showHidden: false,
  depth: 2 as number | null,
  colors: false,
  customInspect: true,
  maxArrayLength: 100 as number | null,
  maxStringLength: 10000 as number | null,
  breakLength: 80,
  compact: 3 as boolean | number,
  sorted: false as boolean | ((a: string, b: string) => number),
  getters: false,
  numericSeparator: false,
};
export type InspectOptions = Partial<typeof defaultOptions>;

export const styles: Record<string, string> = {
  special: "cyan",
  number: "yellow",
  bigint: "yellow",
  boolean: "yellow",
  undefined: "grey",
  null: "bold",
  string: "green",
  symbol: "green",
  date: "magenta",
  regexp: "red",
};

/** Deeper values are cut off whatever the options say, since a stack overflow cannot be caught. */
const MAX_DEPTH = 250;

/** Shows a value as Node does. */
export function inspect(
  value: unknown,
  options?: InspectOptions | boolean,
  depth?: number | null,
  colors = false,
): string {
  const given = typeof options === "object" ? options : { showHidden: options, depth, ...(colors && { colors }) };
  const settings: Loose = { ...defaultOptions };
  for (const [name, setting] of Object.entries(given ?? {})) if (setting !== undefined) settings[name] = setting;
  return new Printer(settings).show(value, 0);
}

/** How an object is shown, apart from its named properties. */
interface Shape {
  /** What comes before the brackets. */
  head: string;
  /** Whether the head is enough for an object without properties. */
  standsAlone?: boolean;
  isList?: boolean;
  entries?: () => string[];
}

const more = (count: number, what: string): string => `... ${count} more ${what}${count > 1 ? "s" : ""}`;
const isListed = (value: object, key: PropertyKey): boolean => Object.prototype.propertyIsEnumerable.call(value, key);
const isIndex = (key: string | symbol): boolean => typeof key === "string" && String(Number(key) >>> 0) === key;

function className(value: object): string | null {
  for (let link: Loose = value; link; link = Object.getPrototypeOf(link)) {
    const made = Object.getOwnPropertyDescriptor(link, "constructor")?.value;
    if (typeof made === "function" && made.name && Object.prototype.isPrototypeOf.call(made.prototype ?? {}, value)) {
      return String(made.name);
    }
  }
  return Object.getPrototypeOf(value) ? "Object" : null;
}

function functionHead(value: Loose): string {
  const name = typeof value.name === "string" ? value.name : "";
  if (!Function.prototype.toString.call(value).startsWith("class")) {
    return `[${value[Symbol.toStringTag] ?? "Function"}${name ? `: ${name}` : " (anonymous)"}]`;
  }
  const parent = Object.getPrototypeOf(value)?.name;
  return `[class ${name || "(anonymous)"}${parent ? ` extends ${parent}` : ""}]`;
}

function errorHead(error: Error, name: string | null, indent: number): string {
  let stack = String(error.stack || Error.prototype.toString.call(error)).replaceAll("\n\tat ", "\n    at ");
  // The stack is made before a subclass's constructor can set the name.
  const called = error.name === "Error" && name?.endsWith("Error") ? name : String(error.name);
  if (/^Error\b/.test(stack)) stack = called + stack.slice("Error".length);
  stack = stack.includes("\n    at ") ? stack.trimEnd() : `[${stack.trimEnd()}]`;
  return stack.replaceAll("\n", `\n${" ".repeat(indent)}`);
}

function hex(bytes: Uint8Array): string {
  const shown = Array.from(bytes.subarray(0, 50), (byte) => byte.toString(16).padStart(2, "0"));
  return (bytes.length > 50 ? [...shown, more(bytes.length - 50, "byte")] : shown).join(" ");
}

class Printer {
  #options: typeof defaultOptions;
  #ancestors: object[] = [];
  #cycles: object[] = [];
  #indent = 0;
  /** The level of the object that was last opened, which tells how much is nested in its parents. */
  #lastLevel = 0;

  constructor(options: typeof defaultOptions) {
    this.#options = options;
  }

  #style = (text: string, kind: string): string => (this.#options.colors ? paint(text, styles[kind]) : text);

  show(value: Loose, level: number): string {
    if (Object(value) !== value) return this.#primitive(value);
    const depth = this.#options.depth ?? Infinity;
    if (this.#options.customInspect && typeof value[custom] === "function" && value.constructor?.prototype !== value) {
      const options = { ...this.#options, depth: depth - level, stylize: this.#style };
      const shown = value[custom](depth - level, options, inspect);
      if (typeof shown === "string") return shown.replaceAll("\n", `\n${" ".repeat(this.#indent)}`);
      if (shown !== value) return this.show(shown, level);
    }
    if (this.#ancestors.includes(value)) {
      return this.#style(`[Circular *${this.#cycles.indexOf(value) + 1 || this.#cycles.push(value)}]`, "special");
    }
    const name = className(value);
    const shape = this.#shape(value, name, level);
    const keys = this.#keys(value);
    if (keys.length === 0 && shape.standsAlone) return shape.head;
    if (keys.length === 0 && !shape.entries) return `${shape.head}${shape.head && " "}${shape.isList ? "[]" : "{}"}`;
    if (level > Math.min(depth, MAX_DEPTH)) return this.#style(`[${name ?? "Object: null prototype"}]`, "special");
    this.#ancestors.push(value);
    this.#lastLevel = level;
    this.#indent += 2;
    const [items, fields] = [shape.entries?.() ?? [], keys.map((key) => this.#field(value, key, level + 1))];
    this.#indent -= 2;
    this.#ancestors.pop();
    const { sorted } = this.#options;
    const entries = items.concat(fields);
    if (sorted && !shape.isList) entries.sort(sorted === true ? undefined : sorted);
    return this.#arrange(value, shape, entries, level);
  }

  #arrange(value: Loose, { head, isList }: Shape, entries: string[], level: number): string {
    const page = { ...this.#options, indent: this.#indent };
    const cycle = this.#cycles.indexOf(value) + 1;
    const before = [cycle && this.#style(`<ref *${cycle}>`, "special"), head].filter(Boolean);
    const [opening, closing] = [[...before, isList ? "[" : "{"].join(" "), isList ? "]" : "}"];
    let rows = entries;
    if (isList && entries.length > 6 && page.compact !== true && page.compact) {
      const numeric = entries.every((_, i) => typeof value[i] === "number" || typeof value[i] === "bigint");
      rows = columns(entries, entries.length > (page.maxArrayLength ?? Infinity), numeric, page);
    }
    const shallow = page.compact === true || this.#lastLevel - level < Number(page.compact);
    if (rows === entries && shallow && fits(entries, opening, page))
      return `${opening} ${entries.join(", ")} ${closing}`;
    const line = `\n${" ".repeat(this.#indent)}`;
    return `${opening}${line}  ${rows.join(`,${line}  `)}${line}${closing}`;
  }

  #primitive(value: unknown): string {
    if (typeof value === "string") return this.#text(value);
    let text = Object.is(value, -0) ? "-0" : String(value);
    if (this.#options.numericSeparator)
      text = text.replace(/^-?\d+/, (whole) => whole.replace(/\B(?=(\d{3})+$)/g, "_"));
    return this.#style(typeof value === "bigint" ? `${text}n` : text, value === null ? "null" : typeof value);
  }

  #text(whole: string): string {
    const { maxStringLength, breakLength, compact } = this.#options;
    const text = whole.slice(0, maxStringLength ?? Infinity);
    const wraps = compact !== true && text.length > Math.max(16, breakLength - this.#indent - 4);
    const lines = wraps ? (text.match(/[^\n]*\n|[^\n]+/g) as string[]) : [text];
    const shown = lines.map((line) => this.#style(quote(line), "string")).join(` +\n${" ".repeat(this.#indent + 2)}`);
    return text.length < whole.length ? shown + more(whole.length - text.length, "character") : shown;
  }

  #shape(value: Loose, name: string | null, level: number): Shape {
    const tag = value[Symbol.toStringTag];
    const hasTag = typeof tag === "string" && tag !== "" && tag !== name && !isListed(value, Symbol.toStringTag);
    const title = (size = "") => `${name ?? "[Object: null prototype]"}${size}${hasTag ? ` [${tag}]` : ""}`;
    const inner = (member: unknown) => this.show(member, level + 1);
    const alone = (head: string, kind = ""): Shape => ({ head: this.#style(head, kind), standsAlone: true });
    if (typeof value === "function") return alone(functionHead(value), "special");
    if (value instanceof Error) return alone(errorHead(value, name, this.#indent));
    if (value instanceof RegExp) return alone(String(value), "regexp");
    if (value instanceof Date) return alone(Number.isNaN(+value) ? "Invalid Date" : value.toISOString(), "date");
    if (name === "Buffer" && value instanceof Uint8Array) return alone(`<Buffer ${hex(value)}>`);
    if (Array.isArray(value) || (ArrayBuffer.isView(value) && "length" in value)) {
      const list = value as unknown[];
      const entries = list.length > 0 ? () => this.#elements(list, level + 1) : undefined;
      return { head: name === "Array" ? "" : title(`(${list.length})`), isList: true, entries };
    }
    if (value instanceof Set || value instanceof Map) {
      const each = value instanceof Set ? inner : (pair: Loose) => `${inner(pair[0])} => ${inner(pair[1])}`;
      const entries = value.size > 0 ? () => this.#members([...value], each) : undefined;
      return { head: title(`(${value.size})`), entries };
    }
    const holding = (entries: () => string[]): Shape => ({ head: title(), entries });
    if (value instanceof WeakSet || value instanceof WeakMap) return holding(() => ["<items unknown>"]);
    if (value instanceof ArrayBuffer) {
      return holding(() => [
        `[Uint8Contents]: <${hex(new Uint8Array(value))}>`,
        `[byteLength]: ${inner(value.byteLength)}`,
      ]);
    }
    const promise = value instanceof Promise && native.promiseState(value);
    if (promise && promise[0] === "pending") return holding(() => [this.#style("<pending>", "special")]);
    if (promise) return holding(() => [(promise[0] === "rejected" ? "<rejected> " : "") + inner(promise[1])]);
    if ([Number, String, Boolean, BigInt, Symbol].some((box) => value instanceof box)) {
      return alone(`[${name}: ${inspect(value.valueOf())}]`, typeof value.valueOf());
    }
    if (Object.prototype.toString.call(value) === "[object Arguments]") return { head: "[Arguments]" };
    return { head: name === "Object" && !hasTag ? "" : title() };
  }

  #members(all: unknown[], each: (member: unknown) => string): string[] {
    const shown = all.slice(0, this.#options.maxArrayLength ?? Infinity).map(each);
    return shown.length < all.length ? [...shown, more(all.length - shown.length, "item")] : shown;
  }

  #elements(list: unknown[], level: number): string[] {
    const shown: string[] = [];
    let i = 0;
    while (i < list.length && shown.length < (this.#options.maxArrayLength ?? Infinity)) {
      if (Object.hasOwn(list, i)) {
        shown.push(this.show(list[i++], level));
        continue;
      }
      const next = Number(Object.keys(list).find((key) => isIndex(key) && Number(key) > i) ?? list.length);
      shown.push(this.#style(`<${next - i} empty item${next - i > 1 ? "s" : ""}>`, "undefined"));
      i = next;
    }
    return i < list.length ? [...shown, more(list.length - i, "item")] : shown;
  }

  #keys(value: Loose): (string | symbol)[] {
    if (ArrayBuffer.isView(value)) return []; // listing a large one's keys would cost more than all else
    const indexed = Array.isArray(value) || value instanceof String;
    const keys = Reflect.ownKeys(value).filter(
      (key) => !(indexed && isIndex(key)) && (this.#options.showHidden || isListed(value, key)),
    );
    if (!(value instanceof Error)) return keys;
    const told = (key: Loose) =>
      key === "name" || key === "stack" || (key === "message" && value.stack?.includes(value.message));
    const related = ["cause", "errors"].filter((key) => Object.hasOwn(value, key) && !keys.includes(key));
    return [...keys.filter((key) => !told(key)), ...related];
  }

  #field(owner: Loose, key: string | symbol, level: number): string {
    const { value, get, set, enumerable } = Object.getOwnPropertyDescriptor(owner, key) ?? {};
    let label = `[${typeof key === "symbol" ? this.#style(String(key), "symbol") : key}]`;
    if (enumerable && typeof key === "string")
      label = /^[A-Za-z_]\w*$/.test(key) ? key : this.#style(quote(key), "string");
    if (!get && !set) return `${label}: ${this.show(value, level)}`;
    const kind = [get && "Getter", set && "Setter"].filter(Boolean).join("/");
    const result = get && this.#options.getters ? `: ${this.show(owner[key], level)}` : "";
    return `${label}: ${this.#style(`[${kind}${result}]`, "special")}`;
  }
}

/** Fills in the first argument's %s, %d, %i, %f, %j, %o, %O and %c, and appends the other arguments. */
export function format(...args: unknown[]): string {
  return formatWithOptions({}, ...args);
}

export function formatWithOptions(options: InspectOptions, ...args: unknown[]): string {
  const plain = (value: unknown) => (typeof value === "string" ? value : inspect(value, options));
  const [template, ...rest] = args;
  if (typeof template !== "string" || rest.length === 0) return args.map(plain).join(" ");
  const filled = template.replace(/%[sdifjoOc%]/g, (mark) => {
    if (mark === "%%") return "%";
    return rest.length === 0 ? mark : convert(mark[1], rest.shift(), options);
  });
  return [filled, ...rest.map(plain)].join(" ");
}

function convert(verb: string, value: Loose, options: InspectOptions): string {
  switch (verb) {
    case "c":
      return "";
    case "O":
      return inspect(value, options);
    case "o":
      return inspect(value, { ...options, showHidden: true, depth: 4 });
    case "j":
      try {
        return JSON.stringify(value);
      } catch (error) {
        if (String(error).includes("circular")) return "[Circular]";
        throw error;
      }
    case "s": {
      const builtIn = (method: unknown) => typeof method !== "function" || String(method).includes("[native code]");
      const isText = typeof value === "string" || typeof value === "function" || !builtIn(value?.toString);
      return isText ? String(value) : inspect(value, { ...options, depth: 0, colors: false });
    }
  }
  if (typeof value === "symbol") return "NaN";
  if (verb === "f") return inspect(Number.parseFloat(value));
  if (typeof value === "bigint") return inspect(value);
  return inspect(verb === "i" ? Number.parseInt(value, 10) : Number(value));
}
