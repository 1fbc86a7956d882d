import { type Locales, Localized, oneOf, refuse } from "./intl-locale.ts";

type Compare = (a: string, b: string) => number;
type Options = { numeric?: boolean; sensitivity?: string; ignorePunctuation?: boolean; caseFirst?: string };

declare const native: { comparer(locale: string, numeric: boolean, noAccents: boolean, noCase: boolean): Compare };

/** Making a comparer is slow, and a sort by localeCompare asks for one at every step. */
const comparers = new Map<string, Compare>();

function comparer(locale: string, options: Options): Compare {
  const { numeric, ignorePunctuation, caseFirst } = options;
  const sensitivity = oneOf("sensitivity", options.sensitivity, "base", "accent", "case", "variant");
  if (caseFirst === "upper") refuse('the Intl option caseFirst: "upper"');
  const noAccents = sensitivity === "base" || sensitivity === "case";
  const compare = native.comparer(
    locale,
    Boolean(numeric),
    noAccents,
    sensitivity === "base" || sensitivity === "accent",
  );
  if (!ignorePunctuation && sensitivity !== "case") return compare;
  // Accents weigh in the comparison of case too, so they have to go first.
  const dropped = new RegExp(`[${ignorePunctuation ? "\\p{P}\\s" : ""}${noAccents ? "\\p{Mn}" : ""}]`, "gu");
  const strip = (text: string) => `${text}`.normalize("NFD").replace(dropped, "");
  return (a, b) => compare(strip(a), strip(b));
}

export class Collator extends Localized {
  static override known = /./;
  readonly compare: Compare;
  readonly #options: Options;

  constructor(locales?: Locales, options: Options = {}) {
    super(locales);
    const { sensitivity = "variant", ignorePunctuation = false, numeric = false, caseFirst = "false" } = options;
    this.#options = { sensitivity, ignorePunctuation, numeric, caseFirst };
    this.compare = comparer(this.locale, options);
  }

  override resolvedOptions(): object {
    return { locale: this.locale, usage: "sort", ...this.#options };
  }
}

function localeCompare(this: string, that: string, locales?: Locales, options?: Options): number {
  if (this == null) throw new TypeError("String.prototype.localeCompare called on null or undefined");
  const { numeric, sensitivity, ignorePunctuation, caseFirst } = options ?? {};
  const key = locales || options ? `${locales} ${numeric} ${sensitivity} ${ignorePunctuation} ${caseFirst}` : "";
  let compare = comparers.get(key);
  if (!compare) {
    compare = new Collator(locales, options).compare;
    comparers.set(key, compare);
  }
  return compare(this, that);
}

export { localeCompare as "String.prototype.localeCompare" };
