import { type DateOptions, expandStyles, isNamed, patternFor } from "./intl-date-patterns.ts";
import { joinParts, type Locales, Localized, oneOf, type Part, refuse } from "./intl-locale.ts";

type Zone = (millis: number) => [abbreviation: string, offsetSeconds: number];

declare const native: { zone(name: string): Zone | null; localZone(): string };

const MONTHS = "January February March April May June July August September October November December".split(" ");
const WEEKDAYS = "Sunday Monday Tuesday Wednesday Thursday Friday Saturday".split(" ");
const REGIONS: Record<string, string> = { E: "Eastern", C: "Central", M: "Mountain", P: "Pacific", AK: "Alaska" };
const DATE = { year: "numeric", month: "numeric", day: "numeric" };
const TIME = { hour: "numeric", minute: "numeric", second: "numeric" };

const hasDate = (o: DateOptions) => o.weekday || o.year || o.month || o.day || o.dateStyle;
const hasTime = (o: DateOptions) => o.hour || o.minute || o.second || o.fractionalSecondDigits || o.timeStyle;
const twoDigits = (value: number | string) => `${value}`.padStart(2, "0").slice(-2);

function check(o: DateOptions): void {
  for (const name of ["dateStyle", "timeStyle"] as const) oneOf(name, o[name], "full", "long", "medium", "short");
  for (const name of ["year", "day", "hour", "minute", "second"] as const) oneOf(name, o[name], "numeric", "2-digit");
  oneOf("month", o.month, "numeric", "2-digit", "long", "short", "narrow");
  oneOf("weekday", o.weekday, "long", "short", "narrow");
  oneOf("hourCycle", o.hourCycle, "h11", "h12", "h23", "h24");
  oneOf("timeZoneName", o.timeZoneName, "short", "long", "shortOffset", "longOffset");
  if ((o.dateStyle || o.timeStyle) && (o.weekday || o.year || o.month || o.day || o.hour || o.minute || o.second)) {
    throw new TypeError("Can't set single fields when dateStyle or timeStyle is used");
  }
}

function zoneName(style: string | undefined, locale: string, abbreviation: string, offset: number): string {
  const american = offset < 0 && /^en(-US|-CA)?$/.test(locale) && /^(AK|[ECMP])([SD])T$/.exec(abbreviation);
  const european = /^sv|GB/.test(locale) && /^([CEW]ES?T|BST)$/.test(abbreviation);
  if (style === "short" && (american || european || /^(UTC|GMT|HST)$/.test(abbreviation))) return abbreviation;
  if (style === "long") {
    if (american) return `${REGIONS[american[1]]} ${american[2] === "S" ? "Standard" : "Daylight"} Time`;
    return abbreviation === "UTC" ? "Coordinated Universal Time" : refuse(`the long name of the zone ${abbreviation}`);
  }
  const [hours, minutes] = [Math.floor(Math.abs(offset) / 3600), Math.floor(Math.abs(offset) / 60) % 60];
  const start = offset < 0 ? "GMT-" : "GMT+";
  if (style === "longOffset") return `${start}${twoDigits(hours)}:${twoDigits(minutes)}`;
  return start + hours + (minutes ? `:${twoDigits(minutes)}` : "");
}

export class DateTimeFormat extends Localized {
  static override known = /^(en(-(US|GB|CA))?|sv(-SE)?)$/;
  readonly #options: DateOptions;
  readonly #pattern: string[];
  readonly #zone: Zone;
  readonly format = (date?: Date | number): string => joinParts(this.formatToParts(date));

  constructor(locales?: Locales, options: DateOptions = {}) {
    super(locales);
    check(options);
    const o = expandStyles(hasDate(options) || hasTime(options) ? options : { ...options, ...DATE }, this.locale);
    const [continental, { hour12 }] = [/^sv|GB/.test(this.locale), o];
    if (hour12 === undefined) o.hourCycle ??= continental ? "h23" : "h12";
    else o.hourCycle = hour12 ? "h12" : "h23";
    if (o.timeZone?.toUpperCase() === "UTC") o.timeZone = "UTC";
    const zone = native.zone(o.timeZone ?? "");
    if (!zone) throw new RangeError(`Invalid time zone specified: ${o.timeZone}`);
    [this.#options, this.#zone, this.#pattern] = [o, zone, patternFor(o, this.locale).split(/[{}]/)];
  }

  formatToParts(date: Date | number = Date.now()): Part[] {
    const millis = new Date(Number(date)).getTime();
    if (Number.isNaN(millis)) throw new RangeError("Invalid time value");
    const zone = this.#zone(millis);
    const wall = new Date(millis + zone[1] * 1000);
    const parts = this.#pattern.map((piece, i) => {
      if (i % 2 === 0) return { type: "literal", value: piece };
      const type = piece.replace("2", "");
      const value =
        type === "timeZoneName" ? zoneName(this.#options[type], this.locale, ...zone) : this.#field(type, wall);
      return { type, value: type === piece ? `${value}` : twoDigits(value) };
    });
    return parts.filter((part) => part.value);
  }

  #field(type: string, wall: Date): string | number {
    const o = this.#options;
    const name = (long: string, style?: string) =>
      long.slice(0, style === "long" ? undefined : style === "short" ? 3 : 1);
    const [hour, month] = [wall.getUTCHours(), wall.getUTCMonth()];
    switch (type) {
      case "weekday":
        return name(WEEKDAYS[wall.getUTCDay()], o.weekday);
      case "year":
        return wall.getUTCFullYear();
      case "month":
        if (month === 8 && o.month === "short" && this.locale === "en-GB") return "Sept";
        return isNamed(o.month) ? name(MONTHS[month], o.month) : month + 1;
      case "day":
        return wall.getUTCDate();
      case "hour":
        return { h11: hour % 12, h12: hour % 12 || 12, h24: hour || 24 }[o.hourCycle as string] ?? hour;
      case "minute":
        return wall.getUTCMinutes();
      case "second":
        return wall.getUTCSeconds();
      case "fractionalSecond":
        return `${wall.getUTCMilliseconds()}`.padStart(3, "0").slice(0, o.fractionalSecondDigits);
      default:
        return ({ "en-GB": ["am", "pm"], "en-CA": ["a.m.", "p.m."] }[this.locale] ?? ["AM", "PM"])[hour < 12 ? 0 : 1];
    }
  }

  override resolvedOptions(): object {
    const {
      hourCycle,
      timeZone = native.localZone().replace("Etc/UTC", "UTC") || undefined,
      ...fields
    } = this.#options;
    const cycle = fields.hour && { hourCycle, hour12: hourCycle === "h11" || hourCycle === "h12" };
    return { locale: this.locale, calendar: "gregory", numberingSystem: "latn", timeZone, ...cycle, ...fields };
  }
}

/** Makes a method of Date, which shows the standard fields unless the options name some that count. */
function method(counts: (options: DateOptions) => unknown, standard: DateOptions) {
  return function (this: Date, locales?: Locales, options: DateOptions = {}): string {
    if (Number.isNaN(this.getTime())) return "Invalid Date";
    return new DateTimeFormat(locales, counts(options) ? options : { ...options, ...standard }).format(this);
  };
}

const both = method((o) => hasDate(o) || hasTime(o), { ...DATE, ...TIME });
const dateOnly = method(hasDate, DATE);
const timeOnly = method(hasTime, TIME);

export {
  both as "Date.prototype.toLocaleString",
  dateOnly as "Date.prototype.toLocaleDateString",
  timeOnly as "Date.prototype.toLocaleTimeString",
};
