import { joinParts, type Locales, Localized, oneOf, type Part, refuse } from "./intl-locale.ts";

export type NumberOptions = {
  style?: string;
  currency?: string;
  currencyDisplay?: string;
  currencySign?: string;
  notation?: string;
  compactDisplay?: string;
  signDisplay?: string;
  roundingMode?: string;
  roundingPriority?: string;
  roundingIncrement?: number;
  trailingZeroDisplay?: string;
  useGrouping?: boolean | string;
  minimumIntegerDigits?: number;
  minimumFractionDigits?: number;
  maximumFractionDigits?: number;
  minimumSignificantDigits?: number;
  maximumSignificantDigits?: number;
};

const CHOICES = {
  style: "decimal percent currency",
  currencyDisplay: "symbol code",
  currencySign: "standard",
  notation: "standard compact",
  compactDisplay: "short long",
  signDisplay: "auto never always exceptZero negative",
  roundingMode: "halfExpand trunc floor ceil expand",
  roundingPriority: "auto",
  roundingIncrement: "1",
  trailingZeroDisplay: "auto stripIfInteger",
};
const SYMBOLS: Record<string, string> = {
  ...{ USD: "$", EUR: "€", GBP: "£", JPY: "¥", INR: "₹", KRW: "₩", CNY: "CN¥", CAD: "CA$", AUD: "A$", BRL: "R$" },
  ...{ MXN: "MX$", NZD: "NZ$", HKD: "HK$", ILS: "₪", CHF: "", SEK: "", NOK: "", DKK: "", PLN: "", SGD: "" },
};
const SCALES = { short: ["", "K", "M", "B", "T"], long: ["", "thousand", "million", "billion", "trillion"] };

/** A magnitude of 0.digits × 10^point. Rounding the shortest decimal form, not the binary one, is what ICU does. */
type Decimal = { digits: string; point: number };

function decimalOf(value: number | bigint): Decimal {
  const [mantissa, exponent = 0] = `${value}`.replace(/^-/, "").split("e");
  const [whole, fraction = ""] = mantissa.split(".");
  const digits = (whole + fraction).replace(/^0+/, "");
  return { digits, point: digits ? digits.length - fraction.length + Number(exponent) : 1 };
}

function round({ digits, point }: Decimal, kept: number, mode: string): Decimal {
  if (kept >= digits.length || !digits) return { digits, point };
  const [head, tail] = [digits.slice(0, Math.max(kept, 0)), digits.slice(Math.max(kept, 0))];
  const up = mode === "halfExpand" ? kept >= 0 && tail[0] >= "5" : mode === "expand" && /[1-9]/.test(tail);
  const rounded = up ? `${BigInt(head || 0) + 1n}` : head;
  return { digits: rounded, point: rounded ? point - kept + rounded.length : 1 };
}

function digitCount(name: string, value: number | undefined, least: number, most: number): number | undefined {
  if (value === undefined || (value >= least && value <= most)) return value && Math.floor(value);
  throw new RangeError(`${name} value is out of range.`);
}

function resolve(given: NumberOptions): NumberOptions {
  const o: NumberOptions = {};
  for (const [name, choices] of Object.entries(CHOICES)) {
    const allowed = choices.split(" ");
    Reflect.set(o, name, oneOf(name, Reflect.get(given, name)?.toString(), ...allowed) ?? allowed[0]);
  }
  if (o.style === "currency" && !given.currency) throw new TypeError("Currency code is required with currency style.");
  if (o.style === "currency") o.currency = oneOf("currency", given.currency?.toUpperCase(), ...Object.keys(SYMBOLS));
  const compact = o.notation === "compact";
  const cents = o.currency && !compact && o.currency !== "JPY" && o.currency !== "KRW" ? 2 : 0;
  const least = digitCount("minimumFractionDigits", given.minimumFractionDigits, 0, 100);
  const most = digitCount("maximumFractionDigits", given.maximumFractionDigits, least ?? 0, 100);
  o.useGrouping = given.useGrouping ?? (compact ? "min2" : "auto");
  o.minimumIntegerDigits = digitCount("minimumIntegerDigits", given.minimumIntegerDigits, 1, 21) ?? 1;
  if (given.minimumSignificantDigits !== undefined || given.maximumSignificantDigits !== undefined) {
    const fewest = digitCount("minimumSignificantDigits", given.minimumSignificantDigits, 1, 21) ?? 1;
    o.minimumSignificantDigits = fewest;
    o.maximumSignificantDigits =
      digitCount("maximumSignificantDigits", given.maximumSignificantDigits, fewest, 21) ?? 21;
  } else if (!compact || least !== undefined || most !== undefined) {
    o.minimumFractionDigits = least ?? Math.min(cents, most ?? cents);
    o.maximumFractionDigits = most ?? Math.max(o.minimumFractionDigits, o.style === "decimal" ? 3 : cents);
  }
  return o;
}

export class NumberFormat extends Localized {
  readonly #options: NumberOptions;
  readonly format = (value: number | bigint | string): string => joinParts(this.formatToParts(value));

  constructor(locales?: Locales, options: NumberOptions = {}) {
    super(locales);
    this.#options = resolve(options);
    const { currency, notation } = this.#options;
    if (/GB|CA/.test(this.locale) && (currency || notation === "compact")) refuse(`this format in ${this.locale}`);
  }

  formatToParts(input: number | bigint | string): Part[] {
    const { style, currency, currencyDisplay, signDisplay } = this.#options;
    const value = typeof input === "bigint" ? input : Number(input);
    const negative = value < 0 || Object.is(value, -0);
    let body: Part[];
    if (Number.isNaN(value)) body = [{ type: "nan", value: "NaN" }];
    else if (value === Infinity || value === -Infinity) body = [{ type: "infinity", value: "∞" }];
    else body = this.#magnitude(decimalOf(value), negative);
    const parts: Part[] = [];
    const hidesZero = (signDisplay === "exceptZero" || signDisplay === "negative") && !/[1-9∞]/.test(joinParts(body));
    if (signDisplay !== "never" && !hidesZero) {
      if (negative) parts.push({ type: "minusSign", value: "-" });
      else if (signDisplay === "always" || signDisplay === "exceptZero") parts.push({ type: "plusSign", value: "+" });
    }
    if (currency) {
      const symbol = currencyDisplay === "symbol" && SYMBOLS[currency];
      parts.push({ type: "currency", value: symbol || currency });
      if (!symbol) parts.push({ type: "literal", value: "\u00a0" });
    }
    return [...parts, ...body, ...(style === "percent" ? [{ type: "percentSign", value: "%" }] : [])];
  }

  #magnitude(exact: Decimal, negative: boolean): Part[] {
    const o = this.#options;
    if (o.style === "percent" && exact.digits) exact.point += 2;
    const directed: Record<string, string> = {
      floor: negative ? "expand" : "trunc",
      ceil: negative ? "trunc" : "expand",
    };
    const mode = directed[o.roundingMode as string] ?? o.roundingMode;
    const scaleOf = (point: number) => (o.notation === "compact" ? Math.min(Math.max(point - 1, 0) / 3, 4) | 0 : 0);
    const whole = exact.point - 3 * scaleOf(exact.point);
    const kept = o.maximumFractionDigits === undefined ? Math.max(whole, 2) : whole + o.maximumFractionDigits;
    const rounded = round(exact, o.maximumSignificantDigits ?? kept, mode);
    const scale = scaleOf(rounded.point);
    const parts = this.#digits({ digits: rounded.digits, point: rounded.point - 3 * scale });
    if (scale && o.compactDisplay === "long") parts.push({ type: "literal", value: " " });
    if (scale) parts.push({ type: "compact", value: SCALES[o.compactDisplay as "short"][scale] });
    return parts;
  }

  #digits({ digits, point }: Decimal): Part[] {
    const o = this.#options;
    const integer = (point > 0 ? digits.slice(0, point).padEnd(point, "0") : "").padStart(
      o.minimumIntegerDigits ?? 1,
      "0",
    );
    let fraction = (point < 0 ? "0".repeat(-point) + digits : digits.slice(point)).replace(/0+$/, "");
    if (fraction || o.trailingZeroDisplay === "auto") {
      const significant = o.minimumSignificantDigits;
      fraction = fraction.padEnd(significant ? significant - point : (o.minimumFractionDigits ?? 0), "0");
    }
    const grouped = o.useGrouping && (o.useGrouping !== "min2" || integer.length > 4);
    const parts: Part[] = [];
    for (const value of grouped ? integer.split(/(?=(?:\d{3})+$)/) : [integer]) {
      if (parts.length) parts.push({ type: "group", value: "," });
      parts.push({ type: "integer", value });
    }
    if (fraction) parts.push({ type: "decimal", value: "." }, { type: "fraction", value: fraction });
    return parts;
  }

  override resolvedOptions(): object {
    return { locale: this.locale, numberingSystem: "latn", ...this.#options };
  }
}

let plain: NumberFormat | undefined;

function localized(this: number | bigint, locales?: Locales, options?: NumberOptions): string {
  if (options || (locales !== undefined && locales !== "en-US"))
    return new NumberFormat(locales, options).format(this.valueOf());
  plain ??= new NumberFormat();
  return plain.format(this.valueOf());
}

export { localized as "Number.prototype.toLocaleString", localized as "BigInt.prototype.toLocaleString" };
