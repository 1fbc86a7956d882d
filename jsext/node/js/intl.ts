import * as collator from "./intl-collator.ts";
import * as date from "./intl-date.ts";
import { canonicalLocales } from "./intl-locale.ts";
import * as number from "./intl-number.ts";
import * as phrases from "./intl-phrases.ts";
import * as segmenter from "./intl-segmenter.ts";

const intl = { getCanonicalLocales: (locales?: string | string[]) => canonicalLocales(locales) };

/** Has a class load when it is first named. The three oldest may be called without new. */
function offer(name: string, module: object, callable = false): void {
  const set = (value: unknown) => Object.defineProperty(intl, name, { value, writable: true });
  function get(): unknown {
    const type = Reflect.get(module, name);
    function either(...args: unknown[]) {
      return Reflect.construct(type, args, new.target ?? type);
    }
    either.prototype = type.prototype;
    return Reflect.get(set(callable ? Object.setPrototypeOf(either, type) : type), name);
  }
  Object.defineProperty(intl, name, { get, set, configurable: true });
}

offer("Collator", collator, true);
offer("DateTimeFormat", date, true);
offer("NumberFormat", number, true);
offer("ListFormat", phrases);
offer("PluralRules", phrases);
offer("RelativeTimeFormat", phrases);
offer("Segmenter", segmenter);

export { intl as Intl };
