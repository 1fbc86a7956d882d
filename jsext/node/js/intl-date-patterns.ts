import { refuse } from "./intl-locale.ts";

export type DateOptions = {
  dateStyle?: string;
  timeStyle?: string;
  weekday?: string;
  era?: string;
  year?: string;
  month?: string;
  day?: string;
  dayPeriod?: string;
  hour?: string;
  minute?: string;
  second?: string;
  fractionalSecondDigits?: number;
  timeZoneName?: string;
  timeZone?: string;
  hour12?: boolean;
  hourCycle?: string;
};

/** Text with fields in braces. A field that ends in 2 is padded to two digits. */
type Pattern = string;

const join = (separator: string, ...pieces: (string | false | undefined)[]) => pieces.filter(Boolean).join(separator);
const field = (name: string, style?: string, padded = style === "2-digit") => style && `{${name}${padded ? 2 : ""}}`;

export const isNamed = (style?: string): boolean => style === "long" || style === "short" || style === "narrow";

/** Replaces dateStyle and timeStyle with the fields that they mean. */
export function expandStyles(o: DateOptions, locale: string): DateOptions {
  const { dateStyle, timeStyle } = o;
  const fields = { ...o };
  if (dateStyle) {
    const month = { short: "numeric", medium: "short" }[dateStyle] ?? "long";
    const year = dateStyle === "short" && /^en(-US)?$/.test(locale) ? "2-digit" : "numeric";
    Object.assign(fields, { year, month, day: "numeric", weekday: dateStyle === "full" ? "long" : undefined });
  }
  if (timeStyle) {
    const timeZoneName = { full: "long", long: "short" }[timeStyle];
    Object.assign(fields, { hour: "numeric", minute: "2-digit", timeZoneName });
    if (timeStyle !== "short") fields.second = "2-digit";
  }
  return fields;
}

function datePattern(o: DateOptions, locale: string): Pattern {
  const [weekday, year] = [field("weekday", o.weekday), field("year", o.year)];
  const british = locale === "en-GB";
  if (isNamed(o.month)) {
    const day = field("day", o.day);
    if (british) return join(year ? ", " : " ", weekday, join(" ", day, "{month}", year));
    return join(", ", weekday, day ? join(", ", `{month} ${day}`, year) : join(" ", "{month}", year));
  }
  if (!o.month) return join(" ", field("day", o.day), year, weekday);
  const padded = (!/^en(-US)?$/.test(locale) && Boolean(o.day || o.year)) || undefined;
  const [month, day] = [field("month", o.month, padded), field("day", o.day, padded)];
  if (british) return join(", ", weekday, join("/", day, month, year));
  return join(", ", weekday, /^sv|CA/.test(locale) ? join("-", year, month, day) : join("/", month, day, year));
}

function timePattern(o: DateOptions, locale: string): Pattern {
  const twelve = o.hourCycle === "h11" || o.hourCycle === "h12";
  const bare =
    /^sv|GB/.test(locale) && (o.minute === "2-digit" || o.timeZoneName) && !o.timeStyle && o.hour12 === undefined;
  const clock = join(
    ":",
    field("hour", o.hour, o.hour === "2-digit" || !(twelve || bare)),
    field("minute", o.minute, Boolean(o.hour || o.second)),
    field("second", o.second, Boolean(o.hour || o.minute)),
  );
  const exact = join(/^sv/.test(locale) ? "," : ".", clock, Boolean(o.fractionalSecondDigits) && "{fractionalSecond}");
  return join(" ", exact, o.hour && twelve && "{dayPeriod}", o.timeZoneName && "{timeZoneName}");
}

export function patternFor(o: DateOptions, locale: string): Pattern {
  if (o.era || o.dayPeriod) refuse(`the Intl option ${o.era ? "era" : "dayPeriod"}`);
  const swedish = /^sv/.test(locale);
  if (swedish && (o.weekday || isNamed(o.month) || o.hourCycle !== "h23")) refuse(`a date with words in ${locale}`);
  const weekdayAlone = locale !== "en-GB" && o.weekday && !o.month && !o.day && !o.year;
  const between = swedish || weekdayAlone ? " " : o.month === "long" ? " at " : ", ";
  return join(between, datePattern(o, locale), timePattern(o, locale));
}
