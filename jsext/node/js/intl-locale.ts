declare const native: { canonical(name: string): string };

export type Locales = string | string[] | undefined;
export type Part = { type: string; value: string };

export function canonicalLocales(locales: Locales): string[] {
  const names = [locales ?? []].flat().map((name) => {
    const canonical = native.canonical(`${name}`);
    if (!canonical) throw new RangeError(`Invalid language tag: ${name}`);
    return canonical;
  });
  return [...new Set(names)];
}

export function refuse(what: string): never {
  throw new RangeError(`${what} is not supported by primed`);
}

export function joinParts(parts: Part[]): string {
  return parts.map((part) => part.value).join("");
}

/** Returns an option's value, which must be undefined or one of those allowed. */
export function oneOf<T extends string>(name: string, value: T | undefined, ...allowed: T[]): T | undefined {
  return value === undefined || allowed.includes(value) ? value : refuse(`the Intl option ${name}: "${value}"`);
}

/** The common part of Intl's classes: the first locale asked for that the class knows. It never takes another. */
export class Localized {
  /** A pattern of the locales known. */
  static known = /^en(-(US|GB|CA))?$/;
  readonly #locale: string;

  constructor(locales: Locales) {
    const asked = locales === "default" ? [] : canonicalLocales(locales);
    const known = asked.length ? asked.find((name) => new.target.known.test(name)) : "en-US";
    this.#locale = known ?? refuse(`the locale ${asked.join(", ")} in Intl.${new.target.name}`);
  }

  static supportedLocalesOf(locales: Locales): string[] {
    // biome-ignore lint/complexity/noThisInStatic: each subclass knows its own
    return canonicalLocales(locales).filter((name) => this.known.test(name));
  }

  protected get locale(): string {
    return this.#locale;
  }

  resolvedOptions(): object {
    return { locale: this.#locale };
  }
}
