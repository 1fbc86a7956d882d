import type { Loose } from "./callable.ts";
import * as terminal from "./colors.ts";
import * as equality from "./equality.ts";
import * as errors from "./errors.ts";
import * as showing from "./inspect.ts";
import typeTests from "./util/types.ts";
import * as args from "./util-args.ts";

const PROMISIFIED = Symbol.for("nodejs.util.promisify.custom");

export function promisify(original: Loose): (...args: Loose[]) => Promise<Loose> {
  errors.checkFunction("original", original);
  function promised(this: unknown, ...given: unknown[]) {
    return new Promise((resolve, reject) => {
      original.call(this, ...given, (error: unknown, value: unknown) => (error ? reject(error) : resolve(value)));
    });
  }
  const made = original[PROMISIFIED] ?? Object.defineProperties(promised, Object.getOwnPropertyDescriptors(original));
  errors.checkFunction("util.promisify.custom", made);
  return Object.defineProperty(made, PROMISIFIED, { value: made, configurable: true });
}
promisify.custom = PROMISIFIED;

function callbackify(original: Loose): (...args: Loose[]) => void {
  errors.checkFunction("original", original);
  return function (this: unknown, ...given) {
    const callback = given.pop();
    errors.checkFunction("last", callback);
    const falsy = (reason: unknown) =>
      Object.assign(errors.coded(Error, "ERR_FALSY_VALUE_REJECTION", "Promise was rejected with falsy value"), {
        reason,
      });
    original.apply(this, given).then(
      (value: unknown) => queueMicrotask(() => callback.call(this, null, value)),
      (reason: unknown) => queueMicrotask(() => callback.call(this, reason || falsy(reason))),
    );
  };
}

function inherits(child: Loose, parent: Loose): void {
  errors.checkFunction("ctor", child);
  errors.checkFunction("superCtor", parent);
  Object.defineProperty(child, "super_", { value: parent, writable: true, configurable: true });
  Object.setPrototypeOf(child.prototype, parent.prototype);
}

function deprecate(original: Loose, message: string): unknown {
  let warned = false;
  function deprecated(this: unknown, ...given: unknown[]): unknown {
    if (!warned) console.warn(`DeprecationWarning: ${message}`);
    warned = true;
    return new.target ? Reflect.construct(original, given, new.target) : original.apply(this, given);
  }
  return Object.assign(Object.setPrototypeOf(deprecated, original), { prototype: original.prototype });
}

function debuglog(section: string): unknown {
  const name = section.toUpperCase();
  const wanted = (process.env.NODE_DEBUG ?? "").toUpperCase().split(",");
  const enabled = wanted.some((each) => (each.endsWith("*") ? name.startsWith(each.slice(0, -1)) : each === name));
  const log = (...given: unknown[]) => {
    if (enabled) console.error(`${name} ${process.pid}: ${showing.format(...given)}`);
  };
  return Object.assign(log, { enabled });
}

/** As in Node when the output is not a terminal, text stays plain unless options or FORCE_COLOR say otherwise. */
function styleText(format: string | string[], text: string, options?: Loose): string {
  if (typeof text !== "string") throw errors.wrongType("text", "of type string", text);
  const names = [format].flat().filter((name) => name !== "none");
  for (const name of names) if (!Object.hasOwn(terminal.colors, name)) throw errors.invalidValue("format", name);
  const forced = ["", "1", "2", "3", "true"].includes(process.env.FORCE_COLOR as string);
  const shown = options?.validateStream === false || options?.stream?.isTTY || forced;
  return shown ? names.reduceRight(terminal.paint, text) : text;
}

const inspect = Object.defineProperties(showing.inspect, {
  custom: { value: showing.custom },
  defaultOptions: { get: () => showing.defaultOptions, set: (given) => Object.assign(showing.defaultOptions, given) },
  styles: { value: showing.styles },
  colors: { get: () => terminal.colors },
});

export default {
  inspect,
  format: showing.format,
  formatWithOptions: showing.formatWithOptions,
  promisify,
  callbackify,
  inherits,
  deprecate,
  debuglog,
  debug: debuglog,
  styleText,
  parseArgs: (config?: args.Config) => args.parseArgs(config),
  isDeepStrictEqual: (a: unknown, b: unknown): boolean => equality.deepEqual(a, b, "strict"),
  isArray: Array.isArray,
  toUSVString: (text: unknown): string => Buffer.from(String(text)).toString(),
  aborted: (signal: AbortSignal) => new Promise<void>((resolve) => errors.whenAborted(signal, () => resolve())),
  stripVTControlCharacters(text: string): string {
    if (typeof text !== "string") throw errors.wrongType("str", "of type string", text);
    return terminal.stripEscapes(text);
  },
  get types() {
    return typeTests;
  },
  get TextEncoder() {
    return (globalThis as Loose).TextEncoder;
  },
  get TextDecoder() {
    return (globalThis as Loose).TextDecoder;
  },
};
