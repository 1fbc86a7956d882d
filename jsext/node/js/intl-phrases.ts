import { joinParts, type Locales, Localized, oneOf, type Part } from "./intl-locale.ts";
import { NumberFormat, type NumberOptions } from "./intl-number.ts";

const AMERICAN = /^en(-US)?$/;

export class PluralRules extends Localized {
  readonly #ordinal: boolean;
  readonly #number: NumberFormat;

  constructor(locales?: Locales, options: NumberOptions & { type?: string } = {}) {
    super(locales);
    this.#ordinal = oneOf("type", options.type, "cardinal", "ordinal") === "ordinal";
    this.#number = new NumberFormat("en", options);
  }

  select(value: number): string {
    const text = this.#number.format(Math.abs(value));
    if (!this.#ordinal) return text === "1" ? "one" : "other";
    const ending = /1\d$|\./.test(text) ? 0 : Number(text.at(-1));
    return ["other", "one", "two", "few"][ending] ?? "other";
  }
}

/** For each unit: its short singular and plural, its narrow form, and its words for -1, 0 and 1 if they are special. */
const UNITS: Record<string, string[]> = {
  second: ["sec.", "sec.", "s", "", "now", ""],
  minute: ["min.", "min.", "m", "", "this minute", ""],
  hour: ["hr.", "hr.", "h", "", "this hour", ""],
  day: ["day", "days", "d", "yesterday", "today", "tomorrow"],
  week: ["wk.", "wk.", "w"],
  month: ["mo.", "mo.", "mo"],
  quarter: ["qtr.", "qtrs.", "q"],
  year: ["yr.", "yr.", "y"],
};

export class RelativeTimeFormat extends Localized {
  static override known = AMERICAN;
  readonly #style: string;
  readonly #auto: boolean;

  constructor(locales?: Locales, options: { style?: string; numeric?: string } = {}) {
    super(locales);
    this.#style = oneOf("style", options.style, "long", "short", "narrow") ?? "long";
    this.#auto = oneOf("numeric", options.numeric, "always", "auto") === "auto";
  }

  format(input: number, units: string): string {
    const [value, unit] = [Number(input), `${units}`.replace(/s$/, "")];
    if (!Number.isFinite(value) || !Object.hasOwn(UNITS, unit)) throw new RangeError(`Invalid time: ${input} ${units}`);
    const [short, shorts, narrow, ...special] = UNITS[unit];
    const [one, many] = this.#style === "long" ? [unit, `${unit}s`] : [short, shorts];
    const words = special.length ? special : [`last ${one}`, `this ${one}`, `next ${one}`];
    if (this.#auto && words[value + 1]) return words[value + 1];
    const count = new NumberFormat().format(Math.abs(value));
    const amount = this.#style === "narrow" ? count + narrow : `${count} ${count === "1" ? one : many}`;
    return value < 0 || Object.is(value, -0) ? `${amount} ago` : `in ${amount}`;
  }
}

export class ListFormat extends Localized {
  static override known = AMERICAN;
  readonly #comma: string;
  readonly #word: string;

  constructor(locales?: Locales, options: { style?: string; type?: string } = {}) {
    super(locales);
    const style = oneOf("style", options.style, "long", "short", "narrow") ?? "long";
    const type = oneOf("type", options.type, "conjunction", "disjunction", "unit") ?? "conjunction";
    this.#comma = type === "unit" && style === "narrow" ? " " : ", ";
    this.#word = type === "disjunction" ? "or " : type === "unit" ? "" : ({ long: "and ", short: "& " }[style] ?? "");
  }

  formatToParts(list: Iterable<string> = []): Part[] {
    const items = [...list];
    const last = (items.length === 2 && this.#word ? " " : this.#comma) + this.#word;
    return items.flatMap((value, i) => {
      if (typeof value !== "string") throw new TypeError(`Iterable yielded ${value} which is not a string`);
      const before = i ? [{ type: "literal", value: i === items.length - 1 ? last : this.#comma }] : [];
      return [...before, { type: "element", value }];
    });
  }

  format(list?: Iterable<string>): string {
    return joinParts(this.formatToParts(list));
  }
}
