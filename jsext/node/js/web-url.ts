import { coded } from "./errors.ts";
import { Pairs, type PairsInit, pairsOf, tag } from "./pairs.ts";
import { TextDecoder } from "./text.ts";

const PARTS = ["protocol", "username", "password", "host", "hostname", "port", "pathname", "search", "hash"] as const;
type Parts = Record<(typeof PARTS)[number] | "href", string>;

declare const native: {
  parse(text: string): Parts | null;
  resolve(text: string, base: string): Parts | null;
  change(href: string, part: string, value: string): Parts | null;
  toUnicode(host: string): string;
};

export const hostToUnicode = native.toUnicode;

function formDecode(text: string): string {
  return text.replaceAll("+", " ").replace(/(%[0-9a-f]{2})+/gi, (run) => {
    const bytes = Uint8Array.from(run.slice(1).split("%"), (digits) => Number.parseInt(digits, 16));
    return new TextDecoder("utf-8", { ignoreBOM: true }).decode(bytes);
  });
}

function formEncode(text: string): string {
  return encodeURIComponent(text.toWellFormed()).replace(/%20|[!'()~]/g, (found) =>
    found === "%20" ? "+" : `%${found.charCodeAt(0).toString(16).toUpperCase()}`,
  );
}

function parseQuery(query: string): [string, string][] {
  const fields = (query[0] === "?" ? query.slice(1) : query).split("&").filter(Boolean);
  return fields.map((field) => {
    const [name, ...value] = field.split("=");
    return [formDecode(name), formDecode(value.join("="))];
  });
}

export class URLSearchParams extends Pairs<string> {
  constructor(init?: string | PairsInit | null) {
    super();
    const refuse = () =>
      coded(TypeError, "ERR_INVALID_TUPLE", "Each query pair must be an iterable [name, value] tuple");
    Pairs.load(this, init && typeof init === "object" ? pairsOf(init, refuse) : parseQuery(`${init ?? ""}`));
  }

  get size(): number {
    return [...this].length;
  }

  override append(name: string, value: unknown): void {
    super.append(name, `${value}`);
  }

  override set(name: string, value: unknown): void {
    super.set(name, `${value}`);
  }

  sort(): void {
    Pairs.update(this, (list) => list.sort(([a], [b]) => Number(a > b) - Number(a < b)));
  }

  override toString(): string {
    return Array.from(this, (pair) => pair.map(formEncode).join("=")).join("&");
  }
}

function parse(input: unknown, base?: unknown): Parts | null {
  return base === undefined
    ? native.parse(`${input}`)
    : native.parse(`${base}`) && native.resolve(`${input}`, `${base}`);
}

function mustParse(input: unknown, base?: unknown): Parts {
  const parts = parse(input, base);
  if (parts) return parts;
  const given = base === undefined ? { input: `${input}` } : { input: `${input}`, base: `${base}` };
  throw Object.assign(coded(TypeError, "ERR_INVALID_URL", "Invalid URL"), given);
}

export class URL {
  declare protocol: string;
  declare username: string;
  declare password: string;
  declare host: string;
  declare hostname: string;
  declare port: string;
  declare pathname: string;
  declare search: string;
  declare hash: string;
  #parts: Parts;
  #params?: URLSearchParams;
  /** The parameters have changed since the parts were made. */
  #stale = false;

  static {
    for (const part of PARTS) {
      Object.defineProperty(URL.prototype, part, {
        enumerable: true,
        configurable: true,
        get(this: URL) {
          return this.#current()[part];
        },
        set(this: URL, value: unknown) {
          this.#parts = native.change(this.href, part, `${value}`) ?? this.#parts;
          if (part === "search") this.#loadParams();
        },
      });
    }
  }

  constructor(input: string | URL, base?: string | URL) {
    this.#parts = mustParse(input, base);
  }

  static canParse(input: string | URL, base?: string | URL): boolean {
    return parse(input, base) !== null;
  }

  static parse(input: string | URL, base?: string | URL): URL | null {
    return URL.canParse(input, base) ? new URL(input, base) : null;
  }

  #current(): Parts {
    if (this.#stale) this.#parts = native.change(this.#parts.href, "search", `${this.#params}`) ?? this.#parts;
    this.#stale = false;
    return this.#parts;
  }

  #loadParams(): void {
    this.#stale = false;
    if (!this.#params) return;
    Pairs.load(this.#params, parseQuery(this.#parts.search), () => {
      this.#stale = true;
    });
  }

  get href(): string {
    return this.#current().href;
  }

  set href(value: string) {
    this.#parts = mustParse(value);
    this.#loadParams();
  }

  get origin(): string {
    if (this.protocol === "blob:" && /^https?:/.test(this.pathname)) return URL.parse(this.pathname)?.origin ?? "null";
    return /^(https?|wss?|ftp):$/.test(this.protocol) ? `${this.protocol}//${this.host}` : "null";
  }

  get searchParams(): URLSearchParams {
    if (!this.#params) {
      this.#params = new URLSearchParams();
      this.#loadParams();
    }
    return this.#params;
  }

  toString(): string {
    return this.href;
  }

  toJSON(): string {
    return this.href;
  }

  [Symbol.for("nodejs.util.inspect.custom")](_: number, options: object, inspect: (...args: unknown[]) => string) {
    const names = ["href", "origin", ...PARTS.slice(0, -1), "searchParams", "hash"] as (keyof URL)[];
    return `URL ${inspect(Object.fromEntries(names.map((name) => [name, this[name]])), options)}`;
  }
}

tag({ URL, URLSearchParams });
