/** An ordered list of names and values, the common part of URLSearchParams and FormData. */
export class Pairs<Value> {
  #list: [string, Value][] = [];
  #changed?: () => void;

  /** Replaces the content without reporting a change, and has later changes reported. */
  static load<Value>(pairs: Pairs<Value>, list: [string, Value][], changed?: () => void): void {
    pairs.#list = list;
    pairs.#changed = changed;
  }

  static update<Value>(pairs: Pairs<Value>, change: (list: [string, Value][]) => [string, Value][]): void {
    pairs.#list = change(pairs.#list);
    pairs.#changed?.();
  }

  append(name: string, value: Value): void {
    this.#list.push([`${name}`, value]);
    this.#changed?.();
  }

  set(name: string, value: Value): void {
    const first = this.#list.find(matching(name));
    if (first) first[1] = value;
    else this.#list.push([`${name}`, value]);
    Pairs.update(this, (list) => list.filter((pair) => pair[0] !== first?.[0] || pair === first));
  }

  delete(name: string, value?: string): void {
    const matches = matching(name, value);
    Pairs.update(this, (list) => list.filter((pair) => !matches(pair)));
  }

  get(name: string): Value | null {
    return this.#list.find(matching(name))?.[1] ?? null;
  }

  getAll(name: string): Value[] {
    return this.#list.filter(matching(name)).map((pair) => pair[1]);
  }

  has(name: string, value?: string): boolean {
    return this.#list.some(matching(name, value));
  }

  forEach(visit: (value: Value, name: string, pairs: this) => void, self?: unknown): void {
    for (const [name, value] of this) visit.call(self, value, name, this);
  }

  *entries(): Generator<[string, Value]> {
    for (let i = 0; i < this.#list.length; i++) yield [...this.#list[i]];
  }

  *keys(): Generator<string> {
    for (let i = 0; i < this.#list.length; i++) yield this.#list[i][0];
  }

  *values(): Generator<Value> {
    for (let i = 0; i < this.#list.length; i++) yield this.#list[i][1];
  }

  [Symbol.iterator](): Generator<[string, Value]> {
    return this.entries();
  }
}

function matching(name: string, value?: string): (pair: [string, unknown]) => boolean {
  return (pair) => pair[0] === `${name}` && (value === undefined || pair[1] === `${value}`);
}

export type PairsInit = Iterable<Iterable<unknown>> | Record<string, unknown>;

/** Reads a record or a sequence of pairs, and throws what refuse gives for anything that is not a pair. */
export function pairsOf(init: PairsInit, refuse: () => Error): [string, string][] {
  const items = Symbol.iterator in init ? [...(init as Iterable<Iterable<unknown>>)] : Object.entries(init);
  return items.map((item) => {
    const pair = typeof item === "object" && item ? [...item] : [];
    if (pair.length !== 2) throw refuse();
    return [`${pair[0]}`, `${pair[1]}`];
  });
}

/** Gives classes the names that Object.prototype.toString shows, by which libraries tell them apart. */
export function tag(classes: Record<string, { prototype: object }>): void {
  for (const value in classes) {
    Object.defineProperty(classes[value].prototype, Symbol.toStringTag, { value, configurable: true });
  }
}
