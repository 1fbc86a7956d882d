import { type PairsInit, pairsOf, tag } from "./pairs.ts";

export const TOKEN = /^[\w!#$%&'*+.^`|~-]+$/;

function keyOf(name: string): string {
  if (!TOKEN.test(name)) throw new TypeError(`"${name}" is an invalid header name.`);
  return `${name}`.toLowerCase();
}

/** The error leaves out the value, which may be a key. */
function checked(name: string, value: unknown): string {
  const text = `${value}`.replace(/^[\t\n\r ]+|[\t\n\r ]+$/g, "");
  if (/[\0\n\r\u0100-\uffff]/.test(text)) throw new TypeError(`The header "${name}" has an invalid header value.`);
  return text;
}

export let freeze: (headers: Headers) => void;

export class Headers {
  readonly #values = new Map<string, string[]>();
  #frozen = false;

  static {
    freeze = (headers) => {
      headers.#frozen = true;
    };
  }

  constructor(init: PairsInit = []) {
    const refuse = () => new TypeError("Headers constructor: expected name/value pair to be length 2");
    for (const [name, value] of pairsOf(init, refuse)) this.append(name, value);
  }

  #writable(): Map<string, string[]> {
    if (this.#frozen) throw new TypeError("immutable");
    return this.#values;
  }

  append(name: string, value: unknown): void {
    const key = keyOf(name);
    this.#writable().set(key, [...(this.#values.get(key) ?? []), checked(name, value)]);
  }

  set(name: string, value: unknown): void {
    this.#writable().set(keyOf(name), [checked(name, value)]);
  }

  delete(name: string): void {
    this.#writable().delete(keyOf(name));
  }

  get(name: string): string | null {
    const key = keyOf(name);
    return this.#values.get(key)?.join(key === "cookie" ? "; " : ", ") ?? null;
  }

  has(name: string): boolean {
    return this.#values.has(keyOf(name));
  }

  getSetCookie(): string[] {
    return [...(this.#values.get("set-cookie") ?? [])];
  }

  #pairs(): [string, string][] {
    return [...this.#values.keys()].sort().flatMap((key) => {
      const values = key === "set-cookie" ? this.getSetCookie() : [this.get(key) as string];
      return values.map((value): [string, string] => [key, value]);
    });
  }

  forEach(visit: (value: string, name: string, headers: Headers) => void, self?: unknown): void {
    for (const [name, value] of this.#pairs()) visit.call(self, value, name, this);
  }

  entries(): IterableIterator<[string, string]> {
    return this.#pairs().values();
  }

  keys(): IterableIterator<string> {
    return Array.from(this, (pair) => pair[0]).values();
  }

  values(): IterableIterator<string> {
    return Array.from(this, (pair) => pair[1]).values();
  }

  [Symbol.iterator](): IterableIterator<[string, string]> {
    return this.entries();
  }
}

tag({ Headers });
