const NUMBERS = [0, -0.0004, 0.5, 1.005, 12.345, 999.9996, 1234, 99999, 999999, -7654321.891, 1e21, 1e-7, NaN, 10n ** 20n];
const numbers = (options) => () => NUMBERS.map((n) => n.toLocaleString("en-US", options)).join(" | ");
const DATES = [new Date("2031-09-04T00:05:09.045Z"), new Date("2019-12-25T17:30:00Z")];
const dates = (options, locales = ["en-US", "en-GB", "en-CA"]) => () => locales.flatMap((l) => DATES.map((d) => d.toLocaleString(l, { timeZone: "UTC", ...options }))).join(" | ");
const WORDS = ["x10", "X2", "x2", "éa", "Eb", "ea", "_z", "x02", "x0", "x", "1.10", "1.9", "z"];
const segments = (granularity, text) => [...new Intl.Segmenter("en", { granularity }).segment(text)].map((s) => [s.segment, s.index, s.isWordLike]);

export default [
  ...[undefined, { maximumFractionDigits: 2 }, { minimumFractionDigits: 2, useGrouping: false }, { maximumSignificantDigits: 2 }, { minimumSignificantDigits: 3, maximumSignificantDigits: 4 }, { style: "percent" }, { style: "currency", currency: "usd" }, { style: "currency", currency: "JPY", signDisplay: "exceptZero" }, { notation: "compact" }, { notation: "compact", compactDisplay: "long", maximumFractionDigits: 1 }, { minimumIntegerDigits: 2, roundingMode: "floor", maximumFractionDigits: 1 }].map(numbers),
  () => Intl.NumberFormat("en", { style: "currency", currency: "CHF" }).formatToParts(-1234.5),
  () => (1).toLocaleString("en", { minimumFractionDigits: 3, maximumFractionDigits: 1 }),
  () => (1).toLocaleString("en_US"),
  dates({}, ["en-US", "en-GB", "en-CA", "sv-SE"]),
  ...["full", "long", "medium", "short"].map((style) => dates({ dateStyle: style, timeStyle: style })),
  ...[{ month: "short", day: "numeric" }, { weekday: "long", year: "numeric", month: "long", day: "numeric" }, { weekday: "short", month: "short", day: "2-digit", hour: "2-digit", minute: "2-digit" }, { year: "numeric", month: "2-digit", day: "2-digit" }, { year: "numeric", month: "long" }, { hour: "2-digit", minute: "2-digit", second: "2-digit", hour12: false }, { hour: "numeric", minute: "2-digit", hour12: true }, { hour: "numeric", minute: "2-digit" }, { weekday: "short", hour: "numeric" }, { minute: "2-digit", second: "2-digit", fractionalSecondDigits: 2 }].map((o) => dates(o)),
  ...["America/Denver", "Asia/Kolkata", "Europe/Oslo"].map((timeZone) => dates({ timeZone, timeZoneName: "short" })),
  () => [DATES[1].toLocaleDateString("en-US", { timeZone: "UTC" }), DATES[1].toLocaleTimeString("en-US", { timeZone: "UTC" }), new Date(NaN).toLocaleString(), Intl.DateTimeFormat("en", { timeZone: "utc" }).resolvedOptions().timeZone],
  dates({ timeZone: "Mars/Olympus" }),
  ...[undefined, { numeric: true }, { sensitivity: "base" }, { numeric: true, sensitivity: "base" }, { ignorePunctuation: true }].map((options) => () => WORDS.toSorted((a, b) => a.localeCompare(b, "en", options)).join(" ")),
  () => ["base", "accent", "case", "variant"].map((sensitivity) => ["A", "á", "b"].map((other) => new Intl.Collator("en", { sensitivity }).compare("a", other))),
  () => ["de", "sv"].map((locale) => "ä".localeCompare("z", locale)),
  () => [segments("grapheme", "e\u0301🇳🇴\r\n👩‍🚀"), segments("word", "It's 3.5, ok?"), segments("sentence", "One. Two?"), new Intl.Segmenter().segment("a😀").containing(2)],
  () => ["cardinal", "ordinal"].map((type) => [0, 1, 1.5, 2, 11, 23, 101].map((n) => new Intl.PluralRules("en", { type }).select(n))),
  ...["long", "short", "narrow"].map((style) => () => ["second", "days", "quarter", "year"].flatMap((unit) => [-1, 0, 1500].map((n) => new Intl.RelativeTimeFormat("en", { style, numeric: "auto" }).format(n, unit))).join(" | ")),
  () => ["conjunction", "disjunction", "unit"].flatMap((type) => ["long", "short", "narrow"].flatMap((style) => ["ab", "abc"].map((list) => new Intl.ListFormat("en", { type, style }).format([...list])))).join(" | "),
];
